//! Collects the decisions that commit together.
//!
//! Before the commit, each call in them either gets a slot or is logged as deferred. So after a
//! crash the log tells which calls may have been made.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use throughline_engine::mask::Mask;
use throughline_engine::run::{Attempt, Call, Decision, Deferred, Effect, Input, Secret};
use throughline_platform::budget::{CONNECTION_BYTES, Permit, Share};
use throughline_protocol::{ApiError, ErrorCode, Failure, Spending, Timestamp};
use throughline_store::{Deferral, Records, StoreError};

use super::events::Watches;
use crate::state::{LoadedRun, OverBudget};
use crate::{Runtime, Secrets, records};

const LARGE_CALL_BYTES: usize = CONNECTION_BYTES + (64 << 10);

pub(crate) struct PendingCommit {
    runtime: Arc<Runtime>,
    /// Boxed, since it is large and passes through several futures for each commit.
    pub(super) loaded: Box<LoadedRun>,
    pub(super) now: Timestamp,
    pub(super) records: Records,
    pub(super) calls: Vec<ReadyCall>,
    pub(super) atomic_calls: Vec<Attempt>,
    pub(super) wake_at: Option<Timestamp>,
    /// What the run's account held before these decisions, if the run has one.
    pub(super) account: Option<Spending>,
    /// The run's watches as the store has them.
    pub(super) watches: Watches,
    /// Calls that cannot be rendered before their secrets are read.
    awaiting_secrets: Vec<Call>,
    /// The slots of deferred calls that have been dispatched, until their requests are rendered.
    slots: BTreeMap<Attempt, Permit>,
    pub(super) dispatches: u64,
    pub(super) deferrals: u64,
}

/// A call to make once the decisions have committed.
pub(super) struct ReadyCall {
    pub call: Call,
    /// The mask for a model's streamed text.
    pub mask: Option<Arc<Mask>>,
    /// The secrets that a redirect must not pass on.
    pub secrets: Vec<Secret>,
    /// The call's slot, or the reason why its request could not be rendered.
    pub slot: Result<Permit, Failure>,
}

impl PendingCommit {
    pub(super) fn new(runtime: Arc<Runtime>, loaded: Box<LoadedRun>, now: Timestamp) -> Self {
        let watches = if loaded.progress.is_some() { loaded.run.watches() } else { Watches::new() };
        Self {
            runtime,
            watches,
            loaded,
            now,
            records: Records::default(),
            calls: Vec::new(),
            atomic_calls: Vec::new(),
            wake_at: None,
            account: None,
            awaiting_secrets: Vec::new(),
            slots: BTreeMap::new(),
            dispatches: 0,
            deferrals: 0,
        }
    }

    pub(super) fn record_spending(&mut self, account: Spending) {
        self.account = Some(account);
        let decision = self.loaded.run.record_spending(account, self.now);
        self.add(decision);
    }

    /// Completes the steps whose events the previous commit published. This comes before any other decision.
    pub(super) fn complete_publishes(&mut self) {
        if let Some(last) = self.loaded.last_published.take() {
            let decision = self.loaded.run.complete_publishes(last, self.now);
            self.add(decision);
        }
    }

    /// Offers the run the events that are staged for it. This comes after every other decision.
    pub(super) fn publish(&mut self, salts: &BTreeMap<Attempt, i64>) {
        if !salts.is_empty() {
            let decision = self.loaded.with_run(|run| run.publish(salts, self.now));
            self.add(decision);
        }
    }

    /// Decides one input. Returns the engine's refusal, if any.
    pub(super) fn decide(&mut self, input: &Input) -> Option<ApiError> {
        let decision = self.loaded.with_run(|run| run.decide(input, self.now));
        self.add(decision)
    }

    pub(super) fn add(&mut self, decision: Decision) -> Option<ApiError> {
        records::push_records(&mut self.records, self.loaded.run.plan(), &decision.records);
        self.atomic_calls.extend(decision.atomic_calls);
        self.wake_at = decision.wake_at;
        let mut waiting = Vec::new();
        for call in decision.calls {
            match call.effect {
                Effect::NeedsSecrets(_) => self.awaiting_secrets.push(call),
                _ => waiting.extend(self.find_slot(call)),
            }
        }
        self.defer(waiting);
        decision.refusal
    }

    /// Gives the call a slot. If none is free, drops its request and returns what to defer.
    fn find_slot(&mut self, call: Call) -> Option<(Attempt, Deferred)> {
        let (tenant, bytes) =
            (self.loaded.tenant(), call.effect.size().saturating_add(CONNECTION_BYTES));
        let request =
            if let Effect::Execute(request) = &call.effect { Some(request) } else { None };
        let share = match request.and_then(|request| request.url()) {
            Some(url) => Share::of_origin(tenant, &url),
            None => Share::named(tenant, (&self.loaded.run.plan().id, call.attempt.task.node)),
        };
        // A small call does not wait behind large ones to the same origin.
        let share =
            if bytes > LARGE_CALL_BYTES { Share::named(tenant, share.group) } else { share };
        let granted = self.slots.remove(&call.attempt);
        let Some(slot) = granted.or_else(|| self.runtime.world.budget.calls.try_take(share, bytes))
        else {
            let (queue, bytes) =
                (self.runtime.deferred.queue_for(share), bytes.try_into().unwrap_or(u32::MAX));
            return Some((call.attempt, Deferred { queue, bytes }));
        };
        let streams = request.is_some_and(|request| request.streams());
        let mask = streams.then(|| Arc::clone(self.loaded.run.mask()));
        let secrets = self.loaded.run.secrets_at_risk(&call.effect);
        self.calls.push(ReadyCall { call, mask, secrets, slot: Ok(slot) });
        None
    }

    fn defer(&mut self, calls: Vec<(Attempt, Deferred)>) {
        if !calls.is_empty() {
            self.deferrals += calls.len() as u64;
            let decision = self.loaded.run.defer(calls, self.now);
            records::push_records(&mut self.records, self.loaded.run.plan(), &decision.records);
            self.wake_at = self.wake_at.into_iter().chain(decision.wake_at).min();
        }
    }

    /// Dispatches the deferred calls for which a slot is free. `granted` is a slot that was
    /// reserved for this run.
    pub(super) fn dispatch(&mut self, mut granted: Option<Permit>) {
        let (world, mut full, mut attempts) = (&self.runtime.world, BTreeSet::new(), Vec::new());
        for (attempt, &Deferred { queue, bytes }) in self.loaded.run.deferred_calls() {
            if full.contains(&queue) || world.tasks.is_draining() {
                continue;
            }
            let (share, bytes) =
                (Share { tenant: self.loaded.tenant(), group: queue }, bytes as usize);
            let fits = granted.take_if(|slot| slot.share() == share && slot.bytes() >= bytes);
            match fits.or_else(|| world.budget.calls.try_take(share, bytes)) {
                Some(slot) => {
                    self.slots.insert(attempt, slot);
                    attempts.push(attempt);
                }
                None => drop(full.insert(queue)),
            }
        }
        if !attempts.is_empty() {
            self.dispatches += attempts.len() as u64;
            self.decide(&Input::Dispatch { attempts });
        }
    }

    /// Renders the calls that need secrets, and makes the run's permit cover all that will be written.
    pub(super) async fn finish(mut self) -> Result<Result<Self, OverBudget>, StoreError> {
        if !self.awaiting_secrets.is_empty() {
            self = Box::pin(self.render_with_secrets()).await?;
        }
        Ok(self.loaded.resize_permit(self.records.bytes()).map(|()| self))
    }

    async fn render_with_secrets(mut self) -> Result<Self, StoreError> {
        let (runtime, bytes) = (Arc::clone(&self.runtime), self.loaded.run.log_bytes());
        let names = BTreeSet::from_iter(self.awaiting_secrets.iter().flat_map(secrets_of));
        let values = Secrets::new(&runtime.world)
            .read(self.loaded.tenant(), names)
            .await
            .map_err(unreadable);
        let render = move || {
            values.iter().for_each(|secrets| self.mask_secrets(secrets.clone()));
            let calls = std::mem::take(&mut self.awaiting_secrets).into_iter();
            let waiting = calls.filter_map(|call| self.render(call, &values)).collect();
            self.defer(waiting);
            self
        };
        runtime.blocking.run(bytes, render).await
    }

    fn mask_secrets(&mut self, secrets: Vec<Secret>) {
        if self.loaded.run.calls_in_flight().next().is_some() {
            let decision = self.loaded.run.mask_secrets(secrets, self.now);
            records::push_records(&mut self.records, self.loaded.run.plan(), &decision.records);
        }
    }

    fn render(
        &mut self,
        call: Call,
        secrets: &Result<Vec<Secret>, Failure>,
    ) -> Option<(Attempt, Deferred)> {
        if !self.loaded.run.awaits(call.attempt) {
            return None;
        }
        let rendered = secrets.as_ref().map_err(Failure::clone).and_then(|secrets| {
            let effect =
                self.loaded.with_run(|run| run.render_with_secrets(call.attempt, secrets))?;
            effect.derived_secret(secrets).into_iter().for_each(|one| self.mask_secrets(vec![one]));
            Ok(effect)
        });
        match rendered {
            Ok(effect) => self.find_slot(Call { effect, ..call }),
            Err(failure) => {
                self.calls.push(ReadyCall {
                    call,
                    mask: None,
                    secrets: Vec::new(),
                    slot: Err(failure),
                });
                None
            }
        }
    }

    /// The run's place in the queue of its first deferred call. A run that has just had a call
    /// dispatched goes to the back, so that a long loop cannot starve other runs.
    pub(super) fn deferral(&self) -> Option<Deferral> {
        let (_, &Deferred { queue, bytes }) = self.loaded.run.deferred_calls().next()?;
        let earlier = self.loaded.progress.and_then(|progress| progress.deferred);
        let unserved = earlier.filter(|earlier| earlier.queue == queue && self.dispatches == 0);
        Some(Deferral { queue, bytes, since: unserved.map_or(self.now, |earlier| earlier.since) })
    }
}

fn secrets_of(call: &Call) -> &[String] {
    if let Effect::NeedsSecrets(names) = &call.effect { names } else { &[] }
}

/// The cause can name the database, so it goes to the operator and not into the run.
fn unreadable(error: StoreError) -> Failure {
    tracing::warn!("a call's secrets could not be read: {error}");
    let message = "the call's secrets could not be read";
    Failure::transient(ErrorCode::ServiceUnavailable, "secret-unreadable", message)
}
