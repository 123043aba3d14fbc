//! Runs a step's JavaScript. A script has no I/O, and a fresh QuickJS runtime to itself.

mod collation;
mod exact;
mod pool;
mod sandbox;
mod slots;
mod worker;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use throughline_engine::steps::script::Program;
use throughline_json::{self as json, Object};
use throughline_platform::budget::Reservation;
use throughline_protocol::{ErrorCode, Failure};
use tokio_util::sync::CancellationToken;

use self::pool::Pool;
pub use self::sandbox::compile;
use self::slots::Slots;
pub use self::worker::{WORKER_COMMAND, serve_as_worker};
use super::CallContext;

/// Where a host's scripts run. Nothing is started before the first script. Clones share it.
#[derive(Clone)]
pub struct Scripts(Arc<Backend>);

enum Backend {
    Workers(Pool),
    Threads(Slots),
    Inline,
}

impl Scripts {
    /// Runs scripts in processes of this same program, which must answer [`WORKER_COMMAND`] by
    /// calling [`serve_as_worker`]. One is killed the moment that its script is late or unwanted.
    pub fn in_own_workers() -> io::Result<Self> {
        // On Linux this stays the running version even after an upgrade replaces the file.
        let linux = cfg!(target_os = "linux").then(|| Ok("/proc/self/exe".into()));
        let program = linux.unwrap_or_else(std::env::current_exe)?;
        Ok(Self(Arc::new(Backend::Workers(Pool::new(program)))))
    }

    /// Runs scripts on threads, for a host inside another program. A late script fails on time, but
    /// one that is busy in costly built-ins keeps its thread and its slot until QuickJS next checks
    /// for an interrupt.
    pub fn on_threads() -> Self {
        Self(Arc::new(Backend::Threads(Slots::new())))
    }

    /// Runs scripts on the caller's thread, so that a simulation on one thread replays exactly.
    pub fn inline() -> Self {
        Self(Arc::new(Backend::Inline))
    }
}

impl std::fmt::Debug for Scripts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scripts").finish_non_exhaustive()
    }
}

/// Slots are shared fairly among tenants, and among a tenant's runs. Waiting for a slot does not count
/// against the timeout. Dropping the future stops the script.
pub(super) async fn run(job: Program, context: CallContext<'_>) -> Result<Object, Failure> {
    let text = match &*context.executors.scripts.0 {
        Backend::Workers(pool) => pool.run(&job, context).await,
        Backend::Threads(slots) => run_on_thread(slots, job, context).await,
        Backend::Inline => {
            let (began, timeout) = (std::time::Instant::now(), context.timeout);
            let outcome = sandbox::run_until(&job, move || began.elapsed() > timeout);
            if began.elapsed() > timeout { Err(timed_out(timeout)) } else { outcome }
        }
    };
    read_output(text?)
}

async fn run_on_thread(
    slots: &Slots,
    job: Program,
    context: CallContext<'_>,
) -> Result<String, Failure> {
    let CallContext { run, timeout, reservation, .. } = context;
    let slot = slots.slow.acquire(run).await;
    let cancelled = CancellationToken::new();
    let _stop_on_drop = cancelled.clone().drop_guard();
    let running = tokio::task::spawn_blocking(move || {
        (sandbox::run_until(&job, move || cancelled.is_cancelled()), slot)
    });
    let ended = tokio::time::timeout(timeout, running).await.map_err(|_| timed_out(timeout))?;
    let (outcome, _slot) = ended.map_err(worker_failed)?;
    reserve_for(outcome, reservation).await
}

/// Grows the reservation to cover a result. The script must still hold its slot, so that few
/// results are in memory without a permit.
async fn reserve_for(
    outcome: Result<String, Failure>,
    reservation: &mut Reservation,
) -> Result<String, Failure> {
    reservation.grow_to(outcome.as_ref().map_or(0, String::len)).await;
    outcome
}

fn read_output(text: String) -> Result<Object, Failure> {
    let value = json::parse(text)
        .map_err(|error| bad_output(format!("the script's result cannot be stored: {error}")))?;
    json::storable_size(&value).map_err(|why| bad_output(format!("the script's result {why}")))?;
    match value {
        json::Value::Object(object) => Ok(object),
        other => Err(not_an_object(json::kind(&other))),
    }
}

fn not_an_object(kind: &str) -> Failure {
    bad_output(format!(
        "the script returned {kind}; end it with an object, as in `return {{total}}`"
    ))
}

fn bad_output(message: String) -> Failure {
    Failure::permanent(ErrorCode::NodeConfigInvalid, "script-output", message)
}

fn timed_out(timeout: Duration) -> Failure {
    let message = format!("the script did not end within {}", humantime::format_duration(timeout));
    Failure::permanent(ErrorCode::NodeConfigInvalid, "timeout", message)
}

/// A failure that is the host's fault, and not the script's.
fn worker_failed(cause: impl std::fmt::Display) -> Failure {
    let message = format!("the script's worker failed: {cause}");
    Failure::transient(ErrorCode::InternalError, "script-worker", message)
}
