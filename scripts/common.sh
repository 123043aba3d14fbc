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

# Installs a Debian package unless the command succeeds, or stops with advice if it may not:
# need_package NAME COMMAND...
need_package() {
  local package=$1 install=(env DEBIAN_FRONTEND=noninteractive apt-get)
  shift
  "$@" >/dev/null 2>&1 && return
  ((EUID == 0)) || install=(sudo --non-interactive "${install[@]}")
  if "${install[@]}" --version >/dev/null 2>&1; then
    echo "installing $package" >&2
    "${install[@]}" update -qq && "${install[@]}" install -qq --no-install-recommends "$package" || true
  fi
  need "$package; on Debian, apt-get install $package" "$@"
}

has_postgresql() { command -v initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb'; }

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
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$requirements"
    cp "$requirements" "$venv/installed.txt"
  fi
  PATH=$venv/bin:$PATH
}
