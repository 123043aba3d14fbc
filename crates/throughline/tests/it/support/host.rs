//! A `throughline serve` of one test's own.

use std::ffi::OsStr;
use std::ops::Deref;
use std::sync::{Arc, Mutex};

use throughline_testbed::FakeClock;

use super::{Client, Database, Outcome, Process, Workspace};

/// Dereferences to a client with the admin key of the tenant `default`. Dropping it kills it.
pub struct Host {
    process: Mutex<Option<Process>>,
    admin: Client,
    flags: Vec<String>,
    variables: Vec<(String, String)>,
    /// The arguments of a `ulimit` command to run before the host starts.
    ulimit: Option<String>,
    clock: Option<FakeClock>,
    workspace: Workspace,
    pub database: Arc<Database>,
}

impl Host {
    pub const ADMIN_KEY: &str = "the-admin-key-of-a-test";

    /// A host whose steps may call a [`Mock`](super::Mock).
    pub fn start() -> Self {
        Self::with_flags(&["--allow-egress", "127.0.0.1/32"])
    }

    pub fn in_test_mode() -> Self {
        Self::with_flags(&["--allow-egress", "127.0.0.1/32", "--test-mode"])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        Self::on(Database::new(), flags)
    }

    /// Hosts that are given the same PostgreSQL database are nodes of one cluster.
    pub fn on(database: impl Into<Arc<Database>>, flags: &[&str]) -> Self {
        Self::with_variables(database, flags, &[])
    }

    pub fn with_variables(
        database: impl Into<Arc<Database>>,
        flags: &[&str],
        variables: &[(&str, &str)],
    ) -> Self {
        Self::new(database.into(), flags, variables, None)
    }

    /// Starts a host under a resource limit, such as `-n 256`.
    pub fn under_ulimit(ulimit: &str, flags: &[&str], variables: &[(&str, &str)]) -> Self {
        Self::new(Database::new().into(), flags, variables, Some(ulimit.to_owned()))
    }

    fn new(
        database: Arc<Database>,
        flags: &[&str],
        variables: &[(&str, &str)],
        ulimit: Option<String>,
    ) -> Self {
        let host = Self {
            process: Mutex::default(),
            admin: Client::new("", Self::ADMIN_KEY),
            flags: flags.iter().map(|flag| flag.to_string()).collect(),
            variables: variables.iter().map(|&(name, value)| (name.into(), value.into())).collect(),
            workspace: Workspace::new(),
            ulimit,
            clock: None,
            database,
        };
        host.restart();
        host
    }

    /// Restarts the host on a clock that [`Host::advance_clock`] can move.
    pub fn with_fake_clock(mut self) -> Self {
        self.clock = Some(FakeClock::default());
        self.restart();
        self
    }

    pub fn advance_clock(&self, seconds: u64) {
        self.clock.as_ref().expect("the host is on the real clock").advance(seconds);
    }

    /// See [`FakeClock::stopped`].
    pub fn while_clock_is_stopped<T>(&self, work: impl FnOnce() -> T) -> T {
        self.clock.as_ref().expect("the host is on the real clock").stopped(work)
    }

    /// `kill -9`. The nodes of a cluster then wait for the lease to end, but a lone host does not.
    pub fn kill(&self) {
        let was_running = self.process.lock().unwrap().take().is_some();
        if was_running && Arc::strong_count(&self.database) == 1 {
            self.database.end_leases();
        }
    }

    /// Sends the signal with this name, such as `STOP`.
    pub fn signal(&self, name: &str) {
        self.process.lock().unwrap().as_ref().unwrap().signal(name);
    }

    /// The id of its process.
    pub fn id(&self) -> u32 {
        self.process.lock().unwrap().as_ref().unwrap().id()
    }

    /// The peak resident memory of the host's process, in bytes.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak.unwrap().trim().parse::<usize>().unwrap() << 10
    }

    #[cfg(target_os = "linux")]
    #[track_caller]
    pub fn assert_peak_under(&self, mib: usize) {
        let peak = self.peak_memory() >> 20;
        println!("the host took {peak} MiB");
        assert!(peak < mib, "the host took {peak} MiB, and may take {mib}");
    }

    /// `kill -TERM`. Unless a flag says otherwise, the host gives its calls one second.
    pub fn stop(&self) -> Outcome {
        self.signal("TERM");
        self.finish()
    }

    /// Waits for the process to end.
    pub fn finish(&self) -> Outcome {
        let process = self.process.lock().unwrap().take().unwrap();
        process.finish()
    }

    /// Kills the host if it runs, and starts it on the same data. Its clients follow it to its
    /// new port.
    pub fn restart(&self) {
        self.restart_with(&self.flags);
    }

    /// [`Host::restart`], with these flags in place of its own until the next restart.
    pub fn restart_with(&self, flags: &[impl AsRef<OsStr>]) {
        self.kill();
        let mut command = self.workspace.command(&[]);
        if let Some(ulimit) = &self.ulimit {
            command = self.workspace.program("sh");
            command.args([
                "-c",
                &format!(r#"ulimit {ulimit} && exec "$0" "$@""#),
                Workspace::BINARY,
            ]);
        }
        if let Some(clock) = &self.clock {
            clock.apply(&mut command);
        }
        command.args(["serve", "--listen", "127.0.0.1:0"]);
        self.database.configure(&mut command).args(flags);
        command.env("THROUGHLINE_SHUTDOWN_TIMEOUT", "1s").envs(self.variables.clone());
        let mut process = Process::spawn(command.env("THROUGHLINE_API_KEY", Self::ADMIN_KEY));
        let first_line = process.stdout.line().expect("the host did not start");
        self.admin.move_to(first_line.rsplit(' ').next().unwrap());
        *self.process.lock().unwrap() = Some(process);
    }

    /// Runs another command on this host's database.
    pub fn command(&self, args: &[&str]) -> Outcome {
        Process::spawn(self.database.configure(&mut self.workspace.command(args))).finish()
    }

    /// A client with a key from `keys create`, which gets these flags. It is an admin's unless they
    /// say what it may do.
    pub fn key(&self, flags: &[&str]) -> Client {
        let has_rights = flags.iter().any(|flag| ["--role", "--scopes", "--source"].contains(flag));
        let role: &[&str] = if has_rights { &[] } else { &["--role", "admin"] };
        let made = self.command(&[&["keys", "create"], role, flags].concat());
        self.admin.with_api_key(made.succeeded().trim())
    }

    pub fn tenant(&self, name: &str) -> Client {
        self.key(&["--tenant", name])
    }

    pub fn person(&self, name: &str) -> Client {
        self.key(&["--name", name])
    }
}

impl Deref for Host {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.admin
    }
}
