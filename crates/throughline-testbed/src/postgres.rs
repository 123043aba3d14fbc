//! A PostgreSQL server, and the databases on it.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use crate::server::{Server, ServerDirectory, find, free_port, output_of};

/// Clones share the server.
#[derive(Clone)]
pub struct Postgres(Arc<Instance>);

struct Instance {
    server: Mutex<Option<Server>>,
    directory: ServerDirectory,
    port: u16,
    settings: Vec<String>,
    databases: AtomicU32,
}

impl Postgres {
    /// The password of the role `app`, which owns each test's database and has no other privilege.
    pub const PASSWORD: &str = "a-test-password";

    /// The one server that the whole test process shares. No test stops it, so it does not sync.
    pub fn shared() -> Self {
        const SETTINGS: [&str; 5] = [
            "fsync=off",
            "full_page_writes=off",
            "autovacuum=off",
            "max_connections=500",
            // The default, SCRAM, makes each connection cost several times as much.
            "password_encryption=md5",
        ];
        static SHARED: LazyLock<Postgres> = LazyLock::new(|| Postgres::start(&SETTINGS, &[]));
        SHARED.clone()
    }

    /// A server with these settings, and these files in its data directory.
    pub fn start(settings: &[&str], files: &[(&str, &str)]) -> Self {
        let directory = ServerDirectory::new();
        let mut initdb = directory.command(program("initdb"));
        initdb.args([
            "--pgdata=data",
            "--username=postgres",
            "--encoding=UTF8",
            "--auth=trust",
            "--no-sync",
        ]);
        output_of(&mut initdb);
        // A plain password is the cheapest login. The tests of TLS and of PgBouncer use SCRAM.
        directory.write(
            "data/pg_hba.conf",
            "host all postgres 127.0.0.1/32 trust\nhost all app 127.0.0.1/32 password",
        );
        for (name, content) in files {
            directory.write(&format!("data/{name}"), content);
        }
        let port = free_port();
        let fixed =
            ["listen_addresses=127.0.0.1", "unix_socket_directories=", &format!("port={port}")];
        let settings = fixed.iter().chain(settings).map(|setting| format!("--{setting}")).collect();
        let postgres = Self(Arc::new(Instance {
            server: Mutex::default(),
            directory,
            port,
            settings,
            databases: AtomicU32::new(0),
        }));
        postgres.restart();
        postgres.administer(&format!("CREATE ROLE app LOGIN PASSWORD '{}'", Self::PASSWORD));
        postgres
    }

    pub fn port(&self) -> u16 {
        self.0.port
    }

    /// Ends the server with no checkpoint, so that it must recover from its write-ahead log.
    pub fn crash(&self) {
        drop(self.0.server.lock().unwrap().take());
    }

    pub fn restart(&self) {
        self.crash();
        let args: Vec<_> =
            ["-D", "data"].into_iter().chain(self.0.settings.iter().map(String::as_str)).collect();
        let started = self.0.directory.start(
            &program("postgres"),
            &args,
            "ready to accept connections",
            "QUIT",
        );
        *self.0.server.lock().unwrap() =
            Some(started.unwrap_or_else(|log| panic!("PostgreSQL did not start:\n{log}")));
    }

    /// A new, empty database.
    pub fn database(&self) -> PostgresDatabase {
        let name = format!("test_{}", self.0.databases.fetch_add(1, Ordering::Relaxed));
        // Copying files is the fastest way, and the only one before version 15.
        let version =
            std::fs::read_to_string(self.0.directory.path.join("data/PG_VERSION")).unwrap();
        let strategy = if version.trim() >= "15" { "STRATEGY FILE_COPY" } else { "" };
        self.administer(&format!("CREATE DATABASE {name} OWNER app {strategy}"));
        PostgresDatabase { server: self.clone(), name }
    }

    fn administer(&self, sql: &str) {
        output_of(self.psql("postgres").args(["--command", sql]));
    }

    fn client(&self, name: &str, database: &str) -> Command {
        let mut command = Command::new(program(name));
        command.args(["--host=127.0.0.1", "--username=postgres", "--dbname", database]);
        command.arg(format!("--port={}", self.0.port));
        command
    }

    fn psql(&self, database: &str) -> Command {
        let mut command = self.client("psql", database);
        command.args([
            "--no-psqlrc",
            "--quiet",
            "--tuples-only",
            "--no-align",
            "--set=ON_ERROR_STOP=1",
        ]);
        command
    }
}

/// A database, which is dropped from its server when this value is dropped.
pub struct PostgresDatabase {
    pub server: Postgres,
    name: String,
}

impl PostgresDatabase {
    pub fn url(&self) -> String {
        self.url_through(self.server.port())
    }

    /// The database's URL by way of a proxy that listens on this port.
    pub fn url_through(&self, port: u16) -> String {
        format!("postgres://app:{}@127.0.0.1:{port}/{}", Postgres::PASSWORD, self.name)
    }

    /// Runs statements as the superuser, and returns what they select.
    pub fn sql(&self, sql: &str) -> String {
        output_of(self.server.psql(&self.name).args(["--command", sql])).trim().to_owned()
    }

    /// Every row. Bytes are written as text where they can be.
    pub fn dump(&self) -> String {
        let mut pg_dump = self.server.client("pg_dump", &self.name);
        let dump = output_of(pg_dump.arg("--data-only").env("PGOPTIONS", "-c bytea_output=escape"));
        // Meta-commands can hold a key that is new for each dump.
        dump.split_inclusive('\n')
            .filter(|line| !line.contains("restrict ") || !line.starts_with('\\'))
            .collect()
    }

    /// Restores a dump that is made with these flags, both as the role `app`.
    pub fn dump_into(&self, empty: &Self, flags: &[&str]) {
        let file = format!("{}.sql", self.name);
        let run = |name, args: &[&str]| {
            output_of(self.server.0.directory.command(program(name)).args(args))
        };
        run("pg_dump", &[flags, &["--file", &file, &self.url()]].concat());
        run("psql", &["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", &file, &empty.url()]);
    }

    /// Runs a statement in a transaction that stays open until the result is dropped.
    pub fn hold(&self, sql: &str) -> impl Send + use<> {
        let mut psql = self.server.psql(&self.name);
        let mut child = psql.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
        writeln!(input, "BEGIN; {sql}; SELECT 'held';").unwrap();
        assert!(BufReader::new(output).lines().any(|line| line.unwrap() == "held"), "{sql} failed");
        std::thread::spawn(move || child.wait());
        input
    }
}

impl Drop for PostgresDatabase {
    fn drop(&mut self) {
        let sql = format!("DROP DATABASE {} WITH (FORCE)", self.name);
        let _ = self.server.psql("postgres").args(["--command", &sql]).output();
    }
}

/// Debian keeps the server's programs off the `PATH`.
fn program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut directories: Vec<_> = versions.map(|version| version.path().join("bin")).collect();
    directories.sort_by(|one, other| other.cmp(one));
    find(name, directories, "postgresql")
}
