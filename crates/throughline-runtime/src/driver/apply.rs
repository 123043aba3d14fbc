//! Applies one input to a run: loads the run, has the engine decide, and commits. A conflict starts
//! that over, and any other failure is retried in the background.

use std::error::Error;
use std::sync::Arc;

use throughline_engine::run::Input;
use throughline_platform::world::Backoff;
use throughline_protocol::ApiError;
use throughline_store::{CommitError, StoreError};

use super::events::Events;
use super::{Driver, PendingCommit, State};
use crate::state::remote_calls::RemoteCallOwners;
use crate::state::{LoadedRun, OverBudget};
use crate::{IdempotencyRecordFor, Outcome, no_such_run, records};

/// How often an input is decided again because another change came first.
const CONFLICT_RETRIES: usize = 8;

/// The outer error is a failure of the store, and the inner one the engine's refusal of the input.
type Applied = Result<Result<Outcome, ApiError>, CommitError>;

enum Decided {
    /// With the engine's refusal of the input, if any.
    Input(PendingCommit, Option<ApiError>),
    /// The run has yet to look for events that come before the input and the calls' results.
    Watches(PendingCommit),
}

impl Driver {
    /// Applies `input` and any results that are waiting. After a failure the results are retried in
    /// the background, but `input` is the caller's to send again.
    pub(super) async fn apply(
        self: &Arc<Self>,
        state: &mut State,
        input: &Input,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Applied {
        let mut retries = 0..CONFLICT_RETRIES;
        let applied = loop {
            match self.apply_once(state, input, idempotency_record).await {
                Err(CommitError::Conflict(conflict))
                    if retries.next().is_some() && self.resolve_conflict(state, &conflict) => {}
                applied => break applied,
            }
        };
        match &applied {
            Ok(_) => {}
            Err(CommitError::Store(error @ StoreError::Damaged(_))) => {
                tracing::error!(run = %self.id, "the run cannot go on: {error}");
            }
            Err(error) => self.schedule_reload(state, error),
        }
        applied
    }

    async fn apply_once(
        self: &Arc<Self>,
        state: &mut State,
        input: &Input,
        idempotency_record: Option<&IdempotencyRecordFor>,
    ) -> Applied {
        let (pending, refusal) = loop {
            let Some((loaded, recovery)) = self.load(state).await? else {
                *state = State::default();
                return Ok(Err(no_such_run()));
            };
            match self.decide(state, loaded, recovery, input).await? {
                Ok(Decided::Input(pending, refusal)) => break (pending, refusal),
                Ok(Decided::Watches(pending)) => {
                    let results = std::mem::take(&mut state.results);
                    let committed = Box::pin(self.commit(state, pending, None, None)).await;
                    state.results = results;
                    committed?;
                }
                // The run has outgrown its memory permit, and is loaded again under a larger one.
                Err(OverBudget(needed)) => state.weight = Some(needed),
            }
        };
        // A refused input can still leave records to commit, from timers that were due.
        let idempotency_record = idempotency_record.filter(|_| refusal.is_none());
        state.awaits_recovery = false;
        let outcome = self.commit(state, pending, None, idempotency_record).await?;
        Ok(refusal.map_or(Ok(outcome), Err))
    }

    /// Takes the run from the cache, or else folds its log. Also returns the inputs that its row
    /// calls for: recovery if its process died or nobody is making one of its calls, and admission
    /// if its queue has let it in.
    async fn load(
        &self,
        state: &mut State,
    ) -> Result<Option<(Box<LoadedRun>, Vec<Input>)>, StoreError> {
        let mut cached = self.runtime.cache.take(self.key());
        let may_be_stale = std::mem::take(&mut state.may_be_stale);
        if let Some(loaded) =
            cached.take_if(|loaded| loaded.is_current && !may_be_stale && !state.awaits_recovery)
        {
            return Ok(Some((loaded, Vec::new())));
        }
        let loading = Box::pin(self.runtime.load(&self.tenant, &self.id, cached, state.weight));
        let Some((row, mut loaded)) = loading.await? else { return Ok(None) };
        loaded.remote_calls = RemoteCallOwners::of(&loaded.run, &row.call_owners);
        let alive: Vec<_> =
            state.calls.keys().copied().chain(loaded.remote_calls.attempts()).collect();
        let has_lost_calls = loaded.run.calls_in_flight().any(|call| !alive.contains(&call));
        state.awaits_recovery |= row.orphaned || has_lost_calls;
        let recover = state.awaits_recovery.then_some(Input::Recover { alive });
        let admit = records::is_admitted(row.progress).then_some(Input::Admit);
        Ok(Some((loaded, recover.into_iter().chain(admit).collect())))
    }

    /// Gives the engine the run's events, `earlier`, the calls' results, and then `input`. Returns all
    /// its decisions as one commit.
    async fn decide(
        &self,
        state: &mut State,
        loaded: Box<LoadedRun>,
        mut earlier: Vec<Input>,
        input: &Input,
    ) -> Result<Result<Decided, OverBudget>, StoreError> {
        let account = self.runtime.read_account(&self.tenant, &loaded.run).await?;
        let results = &mut state.results;
        results.append(&mut self.new_results.lock());
        earlier.extend(results.inputs.iter().cloned().chain(results.child_starts()));
        // Every input fires the timers that are due, so a tick adds nothing to a result.
        let is_redundant = matches!(input, Input::Tick) && !results.inputs.is_empty();
        let input = (!is_redundant).then(|| input.clone());
        let (event_salts, slot) = (results.event_salts(), state.slot.take());

        let bytes =
            loaded.run.log_bytes() + earlier.iter().chain(&input).map(Input::size).sum::<usize>();
        let now = self.runtime.world.clock.now();
        let mut pending = PendingCommit::new(Arc::clone(&self.runtime), loaded, now);
        if !pending.watches.is_empty() || pending.loaded.run.must_catch_up(now) {
            pending.complete_publishes();
            pending = match Box::pin(self.take_events(pending)).await? {
                Ok((pending, Events::Taken)) => pending,
                Ok((pending, Events::AwaitCommit)) => {
                    return Ok(pending.finish().await?.map(Decided::Watches));
                }
                Err(over) => return Ok(Err(over)),
            };
        }
        let decide = move || {
            pending.complete_publishes();
            if let Some(account) = account {
                pending.record_spending(account);
            }
            for input in &earlier {
                pending.decide(input);
            }
            let refusal = input.and_then(|input| pending.decide(&input));
            pending.dispatch(slot);
            pending.publish(&event_salts);
            (pending, refusal)
        };
        let (pending, refusal) = self.runtime.blocking.run(bytes, decide).await?;
        Ok(pending.finish().await?.map(|pending| Decided::Input(pending, refusal)))
    }

    /// A commit that failed may or may not have happened. This starts a task that reloads the run
    /// until it can, and goes on from whatever the log then holds.
    pub(super) fn schedule_reload(self: &Arc<Self>, state: &mut State, cause: &dyn Error) {
        if std::mem::replace(&mut state.is_reloading, true) {
            return;
        }
        tracing::warn!(run = %self.id, "the run will be tried again: {cause}");
        let driver = Arc::clone(self);
        self.runtime.world.tasks.spawn(async move {
            let mut backoff = Backoff::default();
            loop {
                backoff.wait().await;
                let mut state = driver.lock_fresh(None).await;
                let applied = driver.apply(&mut state, &Input::Tick, None).await;
                if matches!(applied, Ok(_) | Err(CommitError::Store(StoreError::Damaged(_)))) {
                    state.is_reloading = false;
                    return;
                }
            }
        });
    }
}
