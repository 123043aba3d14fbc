//! A pass's own database, which is removed when it is dropped.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use url::Url;

use crate::usage::{Usage, cpu_of};

pub enum Database {
    Sqlite(TempDir),
    Postgres { server: Url, name: String, empty_bytes: u64 },
}

impl Database {
    pub fn sqlite(parent: &Path) -> Result<Self> {
        scratch_directory(parent).map(Self::Sqlite)
    }

    pub fn postgres(server: &str) -> Result<Self> {
        let server = Url::parse(server).context("--db must be a postgres:// URL")?;
        let name = format!("throughline_bench_{:016x}", rand::random::<u64>());
        psql(&server, &format!("CREATE DATABASE {name}"))?;
        let empty_bytes = postgres_bytes(&server, &name)?;
        Ok(Self::Postgres { server, name, empty_bytes })
    }

    /// What the host takes as `--db`.
    pub fn location(&self) -> OsString {
        match self {
            Self::Sqlite(directory) => directory.path().join("throughline.db").into(),
            Self::Postgres { server, name, .. } => {
                let mut url = server.clone();
                url.set_path(name);
                url.as_str().into()
            }
        }
    }

    /// The database's part of the usage. SQLite's work is the host's own.
    pub fn usage(&self) -> Result<Usage> {
        let Self::Postgres { server, name, .. } = self else { return Ok(Usage::default()) };
        let wal_bytes = psql(server, "SELECT pg_current_wal_lsn() - '0/0'")?.trim().parse()?;
        let local = format!(
            "SELECT pid FROM pg_stat_activity WHERE datname = '{name}'
             AND coalesce(client_addr << '127.0.0.0/8' OR client_addr = '::1', true)"
        );
        let processes = psql(server, &local)?;
        let times = processes.split_whitespace().filter_map(|id| cpu_of(id.parse().ok()?).ok());
        let database_cpu = times.reduce(|sum, time| sum + time);
        Ok(Usage { database_cpu, wal_bytes: Some(wal_bytes), ..Usage::default() })
    }

    /// All that the host has stored, its schema included.
    pub fn bytes(&self) -> Result<u64> {
        match self {
            Self::Sqlite(directory) => bytes_under(directory.path()),
            Self::Postgres { server, name, empty_bytes } => {
                Ok(postgres_bytes(server, name)?.saturating_sub(*empty_bytes))
            }
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if let Self::Postgres { server, name, .. } = self
            && let Err(error) = psql(server, &format!("DROP DATABASE {name} WITH (FORCE)"))
        {
            eprintln!("warning: the database {name} is left behind: {error:#}");
        }
    }
}

pub fn scratch_directory(parent: &Path) -> Result<TempDir> {
    TempDir::with_prefix_in("throughline-bench-", parent)
        .with_context(|| format!("cannot make a directory in {}", parent.display()))
}

pub fn bytes_under(path: &Path) -> Result<u64> {
    match path.is_dir() {
        true => path.read_dir()?.map(|entry| bytes_under(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}

fn postgres_bytes(server: &Url, name: &str) -> Result<u64> {
    Ok(psql(server, &format!("SELECT pg_database_size('{name}')"))?.trim().parse()?)
}

fn psql(server: &Url, statement: &str) -> Result<String> {
    let output = Command::new("psql")
        .args(["--no-psqlrc", "--no-password", "--tuples-only"])
        .args(["--dbname", server.as_str(), "--command", statement])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run psql")?;
    ensure!(output.status.success(), "psql could not run {statement}");
    Ok(String::from_utf8(output.stdout)?)
}
