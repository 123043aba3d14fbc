//! One call of a run, from the commit that asked for it to the input that ends it.

use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use parking_lot::Mutex;
use throughline_engine::run::{Answer, Attempt, Call, Effect, Input};
use throughline_feed::telemetry::metrics::{CallKind, CallOutcome};
use throughline_json::Object;
use throughline_protocol::{ErrorCode, Failure, TraceContext};
use throughline_store::StoreError;
use tokio::sync::{Notify, oneshot};

use super::Driver;
use crate::Secrets;
use crate::executors::mask::Mask;

/// Streamed text is committed at most this often, which bounds what one answer writes.
const CHUNK_INTERVAL: Duration = Duration::from_millis(50);

/// Streamed text on its way to the log.
#[derive(Default)]
struct Pieces {
    /// What has not been handed to the run, and how many bytes came before it.
    waiting: Mutex<(String, usize)>,
    arrived: Notify,
}

impl Driver {
    /// Dropping the result aborts the call. A host that is about to stop leaves a call that
    /// `may_wait` to its successor; any other would then be in doubt, and so is still made.
    pub(super) fn begin_call(
        self: &Arc<Self>,
        call: Call,
        trace: Option<TraceContext>,
        may_wait: bool,
    ) -> oneshot::Sender<()> {
        let (keep, aborted) = oneshot::channel();
        let (driver, tasks) = (Arc::clone(self), &self.runtime.world.tasks);
        let busy = (!may_wait || !tasks.is_draining()).then(|| tasks.busy());
        tasks.spawn(async move {
            let (attempt, mut kind) = (call.attempt, None);
            let result = tokio::select! {
                biased;
                _ = aborted => return,
                result = AssertUnwindSafe(driver.make_call(call, trace, &mut kind)).catch_unwind(),
                    if busy.is_some() => result.unwrap_or_else(|_| Err(crashed())),
            };
            if let Some(kind) = kind {
                driver.count_call(kind, &result);
            }
            driver.results.lock().push(Input::CallEnded { attempt, result });
            driver.go_on().await;
            drop(busy);
        });
        keep
    }

    fn count_call(&self, kind: CallKind, result: &Result<Answer, Failure>) {
        let outcome = match result {
            Ok(Answer::Http(reply)) if !reply.status.is_success() => CallOutcome::BadStatus,
            Ok(Answer::Ai(reply)) if reply.result.is_err() => CallOutcome::Failed,
            Ok(_) => CallOutcome::Succeeded,
            Err(_) => CallOutcome::Failed,
        };
        self.runtime.world.telemetry.metrics.calls.of(kind).of(outcome).add(1);
        tracing::debug!(run = %self.id, %kind, %outcome, "a call ended");
    }

    /// Sets `kind` as soon as it is known, which for a sealed call is once it has been rendered.
    /// The rarer paths are boxed, or every call would carry and copy the room that they need.
    async fn make_call(
        self: &Arc<Self>,
        mut call: Call,
        trace: Option<TraceContext>,
        kind: &mut Option<CallKind>,
    ) -> Result<Answer, Failure> {
        *kind = kind_of(&call.effect);
        let (attempt, mut mask) = (call.attempt, Mask::default());
        match &call.effect {
            Effect::Publish(event) => return self.prepare_event(&call, event),
            Effect::Child(request) => return Box::pin(self.prepare_child(&call, request)).await,
            _ => {}
        }
        if let Effect::Sealed(names) = &call.effect {
            let secrets = self.reveal(names).await.map_err(unreadable)?;
            mask = Mask::new(secrets.values().filter_map(|value| value.as_str()));
            let unsealed = Box::pin(self.unseal(attempt, secrets)).await;
            call.effect = unsealed.map_err(|failure| mask.failure(failure))?;
            *kind = kind_of(&call.effect);
        }
        let pieces = Pieces::default();
        let sink = |text: &str| {
            pieces.waiting.lock().0.push_str(text);
            pieces.arrived.notify_one();
        };
        let result = tokio::select! {
            biased;
            result = self.runtime.caller.call(self.tenant.key, &self.id, call, trace.as_ref(), &mask, sink) => result,
            never = self.relay(attempt, &pieces) => match never {},
        };
        self.hand_over(attempt, &pieces);
        result
    }

    async fn reveal(&self, names: &[String]) -> Result<Object, StoreError> {
        let (secrets, mut values) = (Secrets::new(&self.runtime.world), Object::new());
        for name in names {
            let value = secrets.reveal(self.tenant.key, name).await?;
            values.extend(value.map(|value| (name.clone(), value.into())));
        }
        Ok(values)
    }

    /// The state is gone only after a commit that failed. Every later one renders the same request.
    async fn unseal(&self, attempt: Attempt, secrets: Object) -> Result<Effect, Failure> {
        if let Some(loaded) = &self.turn.lock().await.loaded {
            return loaded.run.unseal(attempt, secrets);
        }
        let stored = self.runtime.load(&self.tenant, &self.id).await.map_err(unreadable)?;
        let gone = || Failure::permanent(ErrorCode::NotFound, "run-gone", "the run is gone");
        stored.ok_or_else(gone)?.1.unseal(attempt, secrets)
    }

    /// Commits text as it comes. Each commit is a task of its own, since the call may end in the
    /// middle of one.
    async fn relay(self: &Arc<Self>, attempt: Attempt, pieces: &Pieces) -> Infallible {
        loop {
            pieces.arrived.notified().await;
            self.hand_over(attempt, pieces);
            let _ = self.runtime.world.tasks.spawn(Arc::clone(self).go_on()).await;
            tokio::time::sleep(CHUNK_INTERVAL).await;
        }
    }

    fn hand_over(&self, attempt: Attempt, pieces: &Pieces) {
        let (text, before) = &mut *pieces.waiting.lock();
        if !text.is_empty() {
            let offset = *before;
            *before += text.len();
            self.results.lock().push(Input::Streamed {
                attempt,
                offset,
                text: std::mem::take(text),
            });
        }
    }
}

fn kind_of(effect: &Effect) -> Option<CallKind> {
    match effect {
        Effect::Http(_) => Some(CallKind::Http),
        Effect::Ai(_) => Some(CallKind::Ai),
        Effect::Script(_) => Some(CallKind::Script),
        Effect::Publish(_) => Some(CallKind::Publish),
        Effect::Child(_) => Some(CallKind::Workflow),
        Effect::Sealed(_) => None,
    }
}

/// Without an ending, the run would wait for a call that panicked until the next restart.
fn crashed() -> Failure {
    let message = "the call met a fault in the host; see the host's log";
    Failure::transient(ErrorCode::InternalError, "call-crashed", message)
}

/// The cause can name the database, so it goes to the operator and not into the run.
fn unreadable(error: StoreError) -> Failure {
    tracing::warn!("a call's secrets could not be read: {error}");
    let message = "the call's secrets could not be read";
    Failure::transient(ErrorCode::ServiceUnavailable, "secret-unreadable", message)
}
