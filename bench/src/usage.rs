//! What a pass cost, as the kernel and the database count it.

use std::ops::Sub;
use std::time::Duration;

use anyhow::{Context, Result};

/// Totals so far. A figure that does not apply, or cannot be read, is absent.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub host_cpu: Duration,
    /// The processor time of PostgreSQL's processes for this database, if they are on this machine.
    pub database_cpu: Option<Duration>,
    pub wal_bytes: Option<u64>,
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        let database_cpu = self.database_cpu.zip(earlier.database_cpu);
        Self {
            host_cpu: self.host_cpu.saturating_sub(earlier.host_cpu),
            database_cpu: database_cpu.map(|(now, then)| now.saturating_sub(then)),
            wal_bytes: self.wal_bytes.zip(earlier.wal_bytes).map(|(now, then)| now - then),
        }
    }
}

/// The processor time that a process has had, in user and in system mode.
pub fn cpu_of(process: u32) -> Result<Duration> {
    /// Linux reports hundredths of a second, whatever its own clock.
    const TICK: Duration = Duration::from_millis(10);
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat"))?;
    let (_, after_name) = stat.rsplit_once(") ").context("a process's stat has no name")?;
    let ticks = after_name.split(' ').skip(11).take(2).map(str::parse::<u32>);
    Ok(TICK * ticks.sum::<Result<u32, _>>()?)
}
