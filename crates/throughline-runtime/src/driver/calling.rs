//! One call of a run, from the commit that asked for it to the input that ends it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_engine::run::{Answer, Attempt, Call, Effect, Input};
use throughline_protocol::json::Object;
use throughline_protocol::{ErrorCode, Failure};
use throughline_store::StoreError;
use tokio::sync::Notify;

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
    pub(super) async fn make_call(self: &Arc<Self>, mut call: Call) -> Result<Answer, Failure> {
        let (attempt, mut mask) = (call.attempt, Mask::default());
        match &call.effect {
            Effect::Publish(event) => return self.prepare_event(&call, event),
            Effect::Child(request) => return self.prepare_child(&call, request).await,
            _ => {}
        }
        if let Effect::Sealed(names) = &call.effect {
            let secrets = self.reveal(names).await.map_err(unreadable)?;
            mask = Mask::new(secrets.values().filter_map(|value| value.as_str()));
            let unsealed = self.unseal(attempt, secrets).await;
            call.effect = unsealed.map_err(|failure| mask.failure(failure))?;
        }
        let pieces = Pieces::default();
        let sink = |text: &str| {
            pieces.waiting.lock().0.push_str(text);
            pieces.arrived.notify_one();
        };
        let result = tokio::select! {
            biased;
            result = self.runtime.caller.call(self.tenant.key, &self.id, call, &mask, sink) => result,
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

/// The cause can name the database, so it goes to the operator and not into the run.
fn unreadable(error: StoreError) -> Failure {
    tracing::warn!("a call's secrets could not be read: {error}");
    let message = "the call's secrets could not be read";
    Failure::transient(ErrorCode::ServiceUnavailable, "secret-unreadable", message)
}
