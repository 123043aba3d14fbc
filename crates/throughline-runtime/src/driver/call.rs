//! Makes one call of a run, from the commit that asked for it to the result that ends it.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use throughline_engine::mask::Mask;
use throughline_engine::run::{Attempt, Call, CallResult, Effect, Input, Secret};
use throughline_engine::steps::api::RateLimit;
use throughline_platform::budget::Reservation;
use throughline_platform::telemetry::Traced;
use throughline_platform::telemetry::metrics::CallOutcome;
use throughline_protocol::{ErrorCode, Failure, TraceContext};
use tokio::sync::{Notify, oneshot};

use super::pending::ReadyCall;
use super::staged::Staged;
use super::{Driver, Results};
use crate::executors::{self, CallContext, Turn};

/// Streamed text is committed at most this often, which bounds what one answer writes.
const CHUNK_INTERVAL: Duration = Duration::from_millis(50);

/// A reply of up to this size fits in the memory that its call's slot already covers.
const SMALL_REPLY_BYTES: usize = 8 << 10;

/// A model's streamed text that is not yet committed.
#[derive(Default)]
struct StreamedText {
    /// The text that has not been flushed to the driver, and the number of bytes before it.
    waiting: Mutex<(String, usize)>,
    arrived: Notify,
}

/// How a call ended, if it did not fail.
enum CallEnd {
    Made(CallResult),
    Staged(Box<Staged>),
}

impl Results {
    fn push(&mut self, attempt: Attempt, end: Result<CallEnd, Failure>) {
        let result = match end {
            Ok(CallEnd::Staged(staged)) => return drop(self.staged.insert(attempt, *staged)),
            Ok(CallEnd::Made(result)) => Ok(result),
            Err(failure) => Err(failure),
        };
        self.inputs.push(Input::CallEnded { attempt, result });
    }
}

impl Driver {
    /// Starts a call in a task of its own. Dropping the returned sender aborts it.
    ///
    /// A host that is shutting down skips a call that is `repeatable`, and recovery makes it later.
    /// Any other call is still made, since recovery would take it to be in doubt.
    pub(super) fn spawn_call(
        self: &Arc<Self>,
        ready: ReadyCall,
        trace: Option<TraceContext>,
        repeatable: bool,
    ) -> oneshot::Sender<()> {
        let (keep, aborted) = oneshot::channel();
        let (driver, tasks) = (Arc::clone(self), &self.runtime.world.tasks);
        let drain_guard = (!repeatable || !tasks.is_draining()).then(|| tasks.drain_guard());
        tasks.spawn(async move {
            let ReadyCall { call, mask, secrets, slot } = ready;
            let (attempt, kind) = (call.attempt, call.effect.kind());
            let mut permits = slot.map(|slot| {
                let replies = &driver.runtime.world.budget.replies;
                let reply = Reservation::new(replies, slot.share(), SMALL_REPLY_BYTES);
                (Some(slot), reply)
            });
            let making = async {
                let (_, reservation) = permits.as_mut().map_err(|failure| failure.clone())?;
                driver.make_call(call, trace, mask, &secrets, reservation).await
            };
            let result = tokio::select! {
                biased;
                _ = aborted => return,
                result = AssertUnwindSafe(making).catch_unwind(), if drain_guard.is_some() => {
                    result.unwrap_or_else(|_| Err(crashed()))
                }
            };
            if let Some(kind) = kind {
                driver.count_call(kind, &result);
            }
            // Frees the slot for the run's next call, unless it still pays for a staged write.
            if let Ok((slot, _)) = &mut permits {
                slot.take_if(|_| !matches!(result, Ok(CallEnd::Staged(_))));
            }
            driver.new_results.lock().push(attempt, result);
            driver.commit_results().await;
            drop((drain_guard, permits));
        });
        keep
    }

    fn count_call(&self, kind: &'static str, result: &Result<CallEnd, Failure>) {
        let outcome = match result {
            Ok(CallEnd::Made(CallResult::Executed(reply))) => executors::outcome(reply),
            Ok(_) => CallOutcome::Succeeded,
            Err(failure) if RateLimit::is_postponement(failure) => return,
            Err(_) => CallOutcome::Failed,
        };
        self.runtime.call_counts.inc((kind, outcome));
        tracing::debug!(run = %self.id, %kind, %outcome, "a call ended");
    }

    /// The rarer paths are boxed, or they would enlarge the future of every call.
    async fn make_call(
        self: &Arc<Self>,
        call: Call,
        trace: Option<TraceContext>,
        mask: Option<Arc<Mask>>,
        secrets: &[Secret],
        reservation: &mut Reservation,
    ) -> Result<CallEnd, Failure> {
        let attempt = call.attempt;
        let request = match call.effect {
            Effect::Execute(request) => request,
            Effect::Publish(ref event) => {
                let write = self.prepare_event(event)?;
                return Ok(CallEnd::Staged(Box::new(Staged { call, write, child: None })));
            }
            Effect::Child(ref request) => {
                let (start, write) = Box::pin(self.prepare_child(request, reservation)).await?;
                return Ok(CallEnd::Staged(Box::new(Staged { call, write, child: Some(start) })));
            }
            Effect::NeedsSecrets(_) => {
                let message = "the call's secrets have not been read";
                return Err(Failure::permanent(ErrorCode::InternalError, "no-executor", message));
            }
        };
        let streamed = StreamedText::default();
        let sink = |text: &str| {
            if !text.is_empty() {
                streamed.waiting.lock().0.push_str(text);
                streamed.arrived.notify_one();
            }
        };
        let context = CallContext {
            world: &self.runtime.world,
            executors: &self.runtime.executors,
            tenant: &self.tenant,
            run: &self.id,
            turn: if call.was_postponed { Turn::Returning } else { Turn::First },
            timeout: call.timeout,
            has_own_timeout: call.has_own_timeout,
            egress: &Traced(&*self.runtime.world.egress, trace.as_ref()),
            reservation,
            secrets,
            mask: mask.as_deref(),
            sink: &sink,
        };
        let result = tokio::select! {
            biased;
            result = executors::execute(request, context) => result,
            never = self.commit_streamed(attempt, &streamed) => match never {},
        };
        self.flush_streamed(attempt, &streamed);
        result.map(|reply| CallEnd::Made(CallResult::Executed(reply)))
    }

    /// Commits streamed text as it arrives. Each commit is a task of its own, since this future is
    /// dropped when the call ends, perhaps in the middle of one.
    async fn commit_streamed(
        self: &Arc<Self>,
        attempt: Attempt,
        streamed: &StreamedText,
    ) -> Infallible {
        loop {
            streamed.arrived.notified().await;
            self.flush_streamed(attempt, streamed);
            let _ = self.runtime.world.tasks.spawn(Arc::clone(self).commit_results()).await;
            tokio::time::sleep(CHUNK_INTERVAL).await;
        }
    }

    fn flush_streamed(&self, attempt: Attempt, streamed: &StreamedText) {
        let (text, before) = &mut *streamed.waiting.lock();
        if !text.is_empty() {
            let (offset, text) = (*before, std::mem::take(text));
            *before += text.len();
            self.new_results.lock().inputs.push(Input::Streamed { attempt, offset, text });
        }
    }
}

/// The result of a call that panicked. Without one, the run would wait for it until the next restart.
fn crashed() -> Failure {
    let message = "the call met a fault in the host; see the host's log";
    Failure::transient(ErrorCode::InternalError, "call-crashed", message)
}
