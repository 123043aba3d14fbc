//! Runs a step's JavaScript. A script has no I/O, and a fresh QuickJS runtime to itself.

mod collation;
mod exact;
mod lanes;
mod pool;
mod sandbox;
mod worker;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use throughline_engine::steps::script::Program;
use throughline_json::{self as json, Object};
use throughline_platform::budget::Reservation;
use throughline_protocol::{ErrorCode, Failure, RunId};
use tokio_util::sync::CancellationToken;

use self::lanes::Lanes;
use self::pool::Pool;
pub use self::sandbox::compile;
pub use self::worker::{WORKER_COMMAND, serve_as_worker};

/// Where a host's scripts run. Nothing is started before the first script. Clones share it.
#[derive(Clone)]
pub struct Scripts(Arc<Place>);

enum Place {
    Workers(Pool),
    Threads(Lanes),
    Inline,
}

impl Scripts {
    /// In processes of this same program, which must answer [`WORKER_COMMAND`] by calling
    /// [`serve_as_worker`]. One is killed the moment that its script is late or unwanted.
    pub fn in_own_workers() -> io::Result<Self> {
        // On Linux this stays the running version even after an upgrade replaces the file.
        let linux = cfg!(target_os = "linux").then(|| Ok("/proc/self/exe".into()));
        let program = linux.unwrap_or_else(std::env::current_exe)?;
        Ok(Self(Arc::new(Place::Workers(Pool::new(program)))))
    }

    /// On threads, for a host inside another program. A late script fails on time, but one that is
    /// busy in costly built-ins keeps its thread and its turn until QuickJS next looks up.
    pub fn on_threads() -> Self {
        Self(Arc::new(Place::Threads(Lanes::new())))
    }

    /// While the caller waits, so that a simulation on one thread replays exactly.
    pub fn inline() -> Self {
        Self(Arc::new(Place::Inline))
    }

    /// Tenants take turns, and so do a tenant's runs. Waiting for a turn does not count against
    /// `timeout`. Dropping the future stops the script.
    pub(crate) async fn run(
        &self,
        run: &RunId,
        job: Program,
        timeout: Duration,
        reservation: &mut Reservation,
    ) -> Result<Object, Failure> {
        let text = match &*self.0 {
            Place::Workers(pool) => pool.run(run, &job, timeout, reservation).await,
            Place::Threads(lanes) => run_on_thread(lanes, run, job, timeout, reservation).await,
            Place::Inline => {
                let began = std::time::Instant::now();
                let outcome = sandbox::run_until(&job, move || began.elapsed() > timeout);
                if began.elapsed() > timeout { Err(late(timeout)) } else { outcome }
            }
        }?;
        read_output(text)
    }
}

impl std::fmt::Debug for Scripts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Scripts").finish_non_exhaustive()
    }
}

async fn run_on_thread(
    lanes: &Lanes,
    run: &RunId,
    job: Program,
    timeout: Duration,
    reservation: &mut Reservation,
) -> Result<String, Failure> {
    let turn = lanes.slow.enter(run).await;
    let unwanted = CancellationToken::new();
    let _stop_on_drop = unwanted.clone().drop_guard();
    let running = tokio::task::spawn_blocking(move || {
        (sandbox::run_until(&job, move || unwanted.is_cancelled()), turn)
    });
    let ended = tokio::time::timeout(timeout, running).await.map_err(|_| late(timeout))?;
    let (outcome, _turn) = ended.map_err(lost)?;
    with_room(outcome, reservation).await
}

/// To be awaited during the script's turn, so that few results are in memory without a permit.
async fn with_room(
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

fn late(timeout: Duration) -> Failure {
    let message = format!("the script did not end within {}", humantime::format_duration(timeout));
    Failure::permanent(ErrorCode::NodeConfigInvalid, "timeout", message)
}

/// The host's fault, and not the script's.
fn lost(cause: impl std::fmt::Display) -> Failure {
    let message = format!("the script's worker failed: {cause}");
    Failure::transient(ErrorCode::InternalError, "script-worker", message)
}
