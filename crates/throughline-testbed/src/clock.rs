//! A clock that a test can move forward in another process, such as a host.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use tempfile::TempDir;

use crate::server::output_of;

/// Runs at the speed of real time, plus the jumps that [`FakeClock::advance`] makes. It moves both
/// the time of day and the monotonic clock, through the library `preload.c`. It needs Linux.
pub struct FakeClock {
    directory: TempDir,
    skipped_seconds: Mutex<u64>,
}

impl Default for FakeClock {
    fn default() -> Self {
        let clock = Self { directory: TempDir::new().unwrap(), skipped_seconds: Mutex::default() };
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/src/preload.c");
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        output_of(compiler.args(["-shared", "-fPIC", source, "-o"]).arg(clock.library()));
        clock.advance(0);
        clock
    }
}

impl FakeClock {
    /// Puts the command's process on this clock.
    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("LD_PRELOAD", self.library()).env("PRELOAD_SWITCHES", self.directory.path())
    }

    /// Jumps forward. The timers that this makes due fire within a few real milliseconds.
    pub fn advance(&self, seconds: u64) {
        let mut skipped = self.skipped_seconds.lock().unwrap();
        *skipped += seconds;
        let [next, switch] = ["next", "skipped"].map(|name| self.directory.path().join(name));
        symlink(skipped.to_string(), &next).unwrap();
        std::fs::rename(next, switch).unwrap();
    }

    /// Runs `work` with the clock stopped, so that no timeout can fire however slow the machine is.
    pub fn stopped<T>(&self, work: impl FnOnce() -> T) -> T {
        let switch = self.directory.path().join("stopped");
        symlink("on", &switch).unwrap();
        let result = work();
        std::fs::remove_file(switch).unwrap();
        result
    }

    fn library(&self) -> PathBuf {
        self.directory.path().join("preload.so")
    }
}
