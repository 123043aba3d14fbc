# shellcheck shell=bash
# What the scripts share. It is sourced from the repository's root.

# Stops with advice unless the command succeeds: need "ADVICE" COMMAND...
need() {
  local advice=$1
  shift
  if ! "$@" >/dev/null 2>&1; then
    echo "error: this needs $advice" >&2
    exit 1
  fi
}

# Whether the machine has what this Debian package provides, from that package or elsewhere.
has_package() {
  case $1 in
  build-essential) command -v "${CC:-cc}" ;;
  iproute2) command -v ip ;;
  nodejs) command -v node ;;
  postgresql) command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' ;;
  python3-venv) python3 -c 'import ensurepip' ;;
  *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# Installs the Debian packages that are missing, or stops with advice if it may not.
need_packages() {
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
  for package; do has_package "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || apt=(sudo --non-interactive "${apt[@]}")
  if "${apt[@]}" --version >/dev/null 2>&1; then
    echo "installing ${missing[*]}" >&2
    "${apt[@]}" update -qq && "${apt[@]}" install -qq --no-install-recommends "${missing[@]}" || true
  fi
  for package in "${missing[@]}"; do
    need "$package; on Debian, apt-get install $package" has_package "$package"
  done
}

need_toolchains() {
  need "Rust 1.95 or later; see https://rustup.rs" cargo --version
  need "a C compiler, for SQLite; on Debian, apt-get install build-essential" "${CC:-cc}" --version
  need "Python 3.11 or later with venv; on Debian, apt-get install python3-venv" \
    python3 -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))'
}

# Puts an environment with these requirements first on the PATH: use_venv NAME REQUIREMENTS
use_venv() {
  local venv=$PWD/target/venv-$1 requirements=$2
  if ! cmp -s "$requirements" "$venv/installed.txt" || ! "$venv/bin/python" -c ''; then
    python3 -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
      -r "$requirements"
    cp "$requirements" "$venv/installed.txt"
  fi
  PATH=$venv/bin:$PATH
}

# Installs a directory's locked Node packages in target/node-NAME: install_node_packages NAME DIRECTORY
install_node_packages() {
  local into=$PWD/target/node-$1 lock=$2/package-lock.json
  cmp -s "$lock" "$into/installed.json" && return 0
  mkdir -p "$into"
  cp "$2/package.json" "$lock" "$into"
  npm ci --prefix "$into" --ignore-scripts --no-audit --no-fund --loglevel=error
  cp "$lock" "$into/installed.json"
}

# Runs two commands at once, and fails if either does: run_both "FIRST" "SECOND"
# The output of the first is held back until the second has ended, so that the two do not mix.
run_both() {
  local first second failed=()
  held_output=$(mktemp)
  trap stop_jobs EXIT
  # Job control gives each command a process group, by which `stop_jobs` reaches its children.
  set -m
  $1 </dev/null >"$held_output" 2>&1 &
  first=$!
  $2 </dev/null &
  second=$!
  set +m
  wait "$second" || failed+=("$2")
  wait "$first" || failed+=("$1")
  cat "$held_output"
  rm "$held_output"
  ((${#failed[@]})) || return 0
  printf 'error: %s failed\n' "${failed[@]}" >&2
  return 1
}

# Interrupts the jobs, so that they can clean up, and then kills whatever they left running.
stop_jobs() {
  local group groups
  groups=$(jobs -p)
  for group in $groups; do kill -INT -- "-$group" 2>/dev/null || true; done
  wait
  for group in $groups; do kill -KILL -- "-$group" 2>/dev/null || true; done
  rm -f "$held_output"
}
