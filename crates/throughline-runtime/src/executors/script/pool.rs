//! The host's side of the worker processes.

use std::io;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::Stdio;
use std::sync::{Arc, Once, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::steps::script::Program;
use throughline_json as json;
use throughline_protocol::Failure;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{Instant, timeout};

use super::slots::Slots;
use super::{WORKER_COMMAND, reserve_for, timed_out, worker_failed};
use crate::executors::CallContext;

/// How long a script may hold a quick slot. Most take a hundredth of this.
const QUICK: Duration = Duration::from_millis(50);

/// A worker that has had no script for this long is let go.
const IDLE: Duration = Duration::from_secs(30);

const START_TIMEOUT: Duration = Duration::from_secs(10);

/// Workers that await a script, and since when. The one that was used last is taken first.
type Idle = Mutex<Vec<(Worker, Instant)>>;

pub(super) struct Pool {
    program: PathBuf,
    slots: Slots,
    idle: Arc<Idle>,
    sweeping: Once,
}

impl Pool {
    pub fn new(program: PathBuf) -> Self {
        Self { program, slots: Slots::new(), idle: Arc::default(), sweeping: Once::new() }
    }

    /// A script that outlasts its quick slot moves to a slow one. If none is free, the script is
    /// killed, and starts again when its turn comes: it has no effects, so nobody can tell.
    ///
    /// Only a worker whose script was quick is used again. Any other may hold much memory.
    pub async fn run(&self, job: &Program, context: CallContext<'_>) -> Result<String, Failure> {
        let CallContext { run, timeout: limit, reservation, .. } = context;
        let quick_turn = self.slots.quick.acquire(run).await;
        let mut worker = self.worker().await?;
        let process = worker.process.id();
        let quickly = {
            let mut running = pin!(worker.run(job));
            match timeout(QUICK.min(limit), &mut running).await {
                Ok(answer) => Some(answer?),
                Err(_) if limit <= QUICK => return Err(timed_out(limit)),
                Err(_) => match self.slots.slow.try_acquire(run) {
                    Some(_slow_turn) => {
                        drop(quick_turn);
                        lower_priority(process);
                        let ended = timeout(limit - QUICK, running).await;
                        return reserve_for(ended.map_err(|_| timed_out(limit))??, reservation)
                            .await;
                    }
                    None => None,
                },
            }
        };
        if let Some(outcome) = quickly {
            self.idle.lock().push((worker, Instant::now()));
            return reserve_for(outcome, reservation).await;
        }
        drop((worker, quick_turn));

        let _slow_turn = self.slots.slow.acquire(run).await;
        let mut worker = self.worker().await?;
        lower_priority(worker.process.id());
        let outcome = timeout(limit, worker.run(job)).await.map_err(|_| timed_out(limit))??;
        reserve_for(outcome, reservation).await
    }

    async fn worker(&self) -> Result<Worker, Failure> {
        self.sweeping.call_once(|| drop(tokio::spawn(sweep(Arc::downgrade(&self.idle)))));
        let mut idle = std::iter::from_fn(|| self.idle.lock().pop());
        if let Some(worker) = idle.find_map(|(worker, _)| worker.if_alive()) {
            return Ok(worker);
        }
        let started = timeout(START_TIMEOUT, Worker::start(&self.program)).await;
        started
            .unwrap_or_else(|elapsed| Err(elapsed.into()))
            .map_err(|error| worker_failed(format_args!("it did not start: {error}")))
    }
}

async fn sweep(idle: Weak<Idle>) {
    loop {
        tokio::time::sleep(IDLE).await;
        let Some(idle) = idle.upgrade() else { return };
        idle.lock().retain(|(_, since)| since.elapsed() < IDLE);
    }
}

/// Leaves the host and quick scripts three times a slow script's share of a busy core.
#[cfg(unix)]
fn lower_priority(process: Option<u32>) {
    use rustix::process::{Pid, getpriority_process, setpriority_process};
    if let Some(pid) = process.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
        let _ = getpriority_process(Some(pid)).and_then(|n| setpriority_process(Some(pid), n + 5));
    }
}

#[cfg(not(unix))]
fn lower_priority(_process: Option<u32>) {}

/// A worker process. Dropping this kills it.
struct Worker {
    process: Child,
    jobs: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    async fn start(program: &Path) -> io::Result<Self> {
        let mut command = Command::new(program);
        // The host's environment holds its keys. A fixed zone makes dates the same on every node.
        command.arg(WORKER_COMMAND).env_clear().env("TZ", "UTC0");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        // In a group of its own, it is not ended by a Ctrl-C that the host is still acting on.
        #[cfg(unix)]
        command.arg0("throughline").process_group(0);
        let mut process = command.kill_on_drop(true).spawn()?;
        let pipes = process.stdin.take().zip(process.stdout.take());
        let (jobs, answers) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let mut worker = Self { process, jobs, answers: BufReader::new(answers) };
        worker.read_line(1).await?;
        Ok(worker)
    }

    fn if_alive(mut self) -> Option<Self> {
        matches!(self.process.try_wait(), Ok(None)).then_some(self)
    }

    /// The outer error is the worker's, and the inner one the script's.
    async fn run(&mut self, job: &Program) -> Result<Result<String, Failure>, Failure> {
        let line = json::to_text(job) + "\n";
        self.jobs.write_all(line.as_bytes()).await.map_err(worker_failed)?;
        // Quoting at most doubles the result, and a failure's message is short.
        let longest = 2 * MAX_OUTPUT_BYTES + (16 << 10);
        json::from_slice(&self.read_line(longest).await.map_err(worker_failed)?)
            .map_err(worker_failed)
    }

    async fn read_line(&mut self, longest: usize) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.answers).take(longest as u64).read_until(b'\n', &mut line).await?;
        if line.ends_with(b"\n") {
            return Ok(line);
        }
        self.process.start_kill()?;
        Err(io::Error::other(format!("it ended with {}", self.process.wait().await?)))
    }
}
