//! A server process with a directory of its own.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// PostgreSQL and PgBouncer refuse to run as root, so root runs them as this user.
const NOBODY: u32 = 65534;

/// A shell that cleans up when its standard input closes, so even if the test process is killed.
struct Guard(Child);

impl Drop for Guard {
    fn drop(&mut self) {
        drop(self.0.stdin.take());
        let _ = self.0.wait();
    }
}

pub(crate) struct ServerDirectory {
    pub path: PathBuf,
    _remover: Guard,
}

impl ServerDirectory {
    pub fn new() -> Self {
        let path = tempfile::TempDir::with_prefix("throughline-testbed-").unwrap().keep();
        chown_to_server_user(&path);
        let mut remover = Command::new("sh");
        // The second try comes after a server that was still writing has gone.
        remover.args(["-c", r#"read _; rm -rf "$0" || { sleep 2; rm -rf "$0"; }"#]).arg(&path);
        remover.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { path, _remover: Guard(remover.spawn().unwrap()) }
    }

    /// Writes a file that only the server can read.
    pub fn write(&self, name: &str, content: &str) {
        let path = self.path.join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        chown_to_server_user(&path);
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.path).env("LC_ALL", "C");
        if rustix::process::getuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    /// Starts a server, and waits for its log to say `ready`. The error is the log of one that
    /// ended instead.
    pub fn start(
        &self,
        program: &Path,
        args: &[&str],
        ready: &str,
        fatal_signal: &str,
    ) -> Result<Server, String> {
        let script = r#"exec 3<&0; "$0" "$@" & server=$!
                        { read _ <&3; kill -$SIGNAL $server; } 2>/dev/null & wait $server"#;
        let mut command = self.command("sh");
        command
            .args(["-c", script])
            .arg(program)
            .args(args)
            .env("SIGNAL", fatal_signal)
            .process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap());
        let (server, mut seen) = (Server { _guard: Guard(child) }, String::new());
        while log.read_line(&mut seen).unwrap() > 0 {
            if seen.contains(ready) {
                std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
                return Ok(server);
            }
        }
        Err(seen)
    }
}

/// Dropping it ends the server as a crash would.
pub(crate) struct Server {
    _guard: Guard,
}

fn chown_to_server_user(path: &Path) {
    if rustix::process::getuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
}

/// A free port below the ephemeral ones, so that no connection takes it while its server restarts.
pub(crate) fn free_port() -> u16 {
    let ports = std::iter::repeat_with(|| rand::random_range(10_000..30_000));
    ports.take(100).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// Looks in `directories`, and then on the `PATH`.
pub(crate) fn find(program: &str, directories: Vec<PathBuf>, package: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = directories
        .into_iter()
        .chain(std::env::split_paths(&path))
        .map(|directory| directory.join(program));
    candidates.find(|candidate| candidate.is_file()).unwrap_or_else(|| {
        panic!("these tests need `{program}`; on Debian, apt-get install {package}")
    })
}

pub(crate) fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
