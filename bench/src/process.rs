//! A process that the benchmark started, as the kernel counts it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::TIMEOUT;
use crate::usage::cpu_of;

/// A child process, which is killed when it is dropped.
pub struct Process(Child);

/// Resident memory.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub now_kib: u64,
    pub peak_kib: u64,
}

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.spawn();
        Ok(Self(child.with_context(|| format!("cannot run {}", command.get_program().display()))?))
    }

    /// Reads the first line of standard output, which must be piped.
    pub async fn first_line(&mut self) -> Result<String> {
        let stdout = self.0.stdout.take().context("its output is not piped")?;
        let reading = tokio::task::spawn_blocking(|| BufReader::new(stdout).lines().next());
        let line = tokio::time::timeout(TIMEOUT, reading).await.context("it stayed silent")??;
        Ok(line.context("it exited")??)
    }

    pub fn memory(&self) -> Result<Memory> {
        memory_of(self.id())
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn cpu(&self) -> Result<Duration> {
        cpu_of(self.id())
    }

    /// Sends SIGTERM, and waits for the process to end.
    pub async fn stop(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.0), Signal::TERM)?;
        let asked = Instant::now();
        loop {
            if let Some(status) = self.0.try_wait()? {
                ensure!(status.success(), "the process stopped with {status}");
                return Ok(());
            }
            ensure!(asked.elapsed() < TIMEOUT, "the process did not stop on SIGTERM");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

pub fn memory_of(process: u32) -> Result<Memory> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let kib = |label| -> Result<u64> {
        let value = status.lines().find_map(|line| line.strip_prefix(label)?.strip_suffix("kB"));
        Ok(value.context("the process has exited")?.trim().parse()?)
    };
    Ok(Memory { now_kib: kib("VmRSS:")?, peak_kib: kib("VmHWM:")? })
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
