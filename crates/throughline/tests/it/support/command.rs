//! Running commands, each in a directory of its own and with none of the caller's settings.

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use tempfile::TempDir;

use super::{DEADLINE, assert_contains};

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// A working directory, which is deleted on drop.
pub struct Workspace(TempDir);

impl Workspace {
    pub const BINARY: &str = env!("CARGO_BIN_EXE_throughline");

    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        std::fs::write(self.path().join(name), content).unwrap();
        self
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper.starts_with("THROUGHLINE_")
                || upper.starts_with("OTEL_")
                || upper.ends_with("_PROXY")
            {
                command.env_remove(name);
            }
        }
        command.current_dir(self.path());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(Self::BINARY);
        command.args(args);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(&mut self.command(args))
    }

    /// Runs `throughline` to its end, with nothing on standard input.
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.spawn(args).finish()
    }
}

/// A running command, which gets `kill -9` on drop.
pub struct Process {
    child: Child,
    pub stdout: Lines,
    pub stderr: Lines,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let stdout = Lines::of(child.stdout.take().unwrap());
        let stderr = Lines::of(child.stderr.take().unwrap());
        Self { child, stdout, stderr }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Sends the signal with this name, such as `TERM`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        // On a busy machine, threads run on for a while after the signal is sent.
        if name == "STOP" {
            waitid(WaitId::Pid(Pid::from_child(&self.child)), WaitIdOptions::STOPPED).unwrap();
        }
    }

    /// Closes standard input and waits for the end.
    pub fn finish(mut self) -> Outcome {
        drop(self.child.stdin.take());
        let (stdout, stderr) = (self.stdout.all(), self.stderr.all());
        Outcome { code: self.child.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("the command's standard error:\n{}", self.stderr.all());
        }
    }
}

/// A command's standard output or standard error, read line by line.
pub struct Lines {
    lines: Receiver<String>,
    seen: String,
}

impl Lines {
    fn of(pipe: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(pipe)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(line))
        });
        Self { lines, seen: String::new() }
    }

    /// The next line, or `None` once the command has closed this output.
    pub fn line(&mut self) -> Option<String> {
        let line = self.lines.recv_timeout(DEADLINE);
        assert!(line != Err(RecvTimeoutError::Timeout), "the command hangs after: {}", self.seen);
        line.inspect(|line| self.seen.extend([line, "\n"])).ok()
    }

    /// Reads on to the next line that holds `part`, and returns all the output so far.
    pub fn until(&mut self, part: &str) -> &str {
        while let Some(line) = self.line() {
            if line.contains(part) {
                return &self.seen;
            }
        }
        panic!("`{part}` is not in: {}", self.seen)
    }

    fn all(&mut self) -> String {
        while self.line().is_some() {}
        self.seen.clone()
    }
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended the command.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts exit code 0, and returns standard output.
    #[track_caller]
    pub fn succeeded(&self) -> &str {
        assert_eq!(self.code, Some(0), "{self:#?}");
        &self.stdout
    }

    /// Asserts exit code 1, and returns standard error.
    #[track_caller]
    pub fn failed(&self) -> &str {
        assert_eq!(self.code, Some(1), "{self:#?}");
        &self.stderr
    }

    /// Asserts that the command failed and printed one line, which holds each of `parts`.
    #[track_caller]
    pub fn failed_in_one_line(&self, parts: &[&str]) {
        assert_eq!((self.failed().lines().count(), &*self.stdout), (1, ""), "{self:#?}");
        for part in parts {
            assert_contains(&self.stderr, part);
        }
    }
}
