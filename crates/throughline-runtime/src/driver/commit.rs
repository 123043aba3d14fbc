//! Commits what has been decided, and only then acts on it.

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::run::{Attempt, Call, Decision, Input};
use throughline_feed::World;
use throughline_protocol::{ApiError, Timestamp};
use throughline_store::{Change, CommitError, Expected, Firing, Lines, RunWrite};

use super::{Driver, Held, Loaded, errands};
use crate::{Outcome, ReceiptFor, queue, records};

/// A node that took this long over a commit may have been frozen, and have lost the run meanwhile.
/// It is well below the lease.
const SLOW_COMMIT: Duration = Duration::from_secs(2);

/// Decisions that commit together.
pub(super) struct Stretch {
    /// Boxed, since it is large and passes through several futures for each commit.
    loaded: Box<Loaded>,
    now: Timestamp,
    lines: Lines,
    calls: Vec<Call>,
    joined: Vec<Attempt>,
    wake_at: Option<Timestamp>,
    pub firing: Option<Firing>,
}

impl Stretch {
    pub fn new(loaded: Box<Loaded>, now: Timestamp) -> Self {
        Self {
            loaded,
            now,
            lines: Lines::default(),
            calls: Vec::new(),
            joined: Vec::new(),
            wake_at: None,
            firing: None,
        }
    }

    /// Returns the refusal, if the engine turns the input down.
    pub fn decide(&mut self, input: &Input) -> Option<ApiError> {
        let decision = self.loaded.run.decide(input, self.now);
        self.add(decision)
    }

    pub fn add(&mut self, decision: Decision) -> Option<ApiError> {
        records::push_records(&mut self.lines, self.loaded.run.plan(), &decision.records);
        self.calls.extend(decision.calls);
        self.joined.extend(decision.joined);
        self.wake_at = decision.wake_at;
        decision.refusal
    }
}

impl Driver {
    pub(super) async fn commit(
        self: &Arc<Self>,
        held: &mut Held,
        stretch: Stretch,
        receipt: Option<&ReceiptFor>,
    ) -> Result<Outcome, CommitError> {
        let Stretch { mut loaded, now, lines, mut calls, joined, wake_at, firing } = stretch;
        let wake_at = errands::with_reminder(&loaded.run, wake_at, now);
        let progress = records::progress_of(&loaded.run, wake_at);
        let outcome = Outcome { status: progress.status, at: now };
        let receipt = receipt.and_then(|receipt| receipt(outcome));
        if !lines.is_empty() || loaded.progress != Some(progress) || receipt.is_some() {
            let (id, workflow, expected) =
                (self.id.clone(), loaded.workflow.clone(), loaded.expected);
            let elsewhere = loaded.foreign_calls.settle(&loaded.run);
            let spans = loaded.trace.as_mut().map(|trace| trace.follow(&loaded.run, &lines, now));
            let queueing = queue::queueing(&loaded.run, expected);
            let tags = records::tags_of(&loaded.run, expected);
            let own = RunWrite {
                id,
                workflow,
                expected,
                progress,
                lines,
                elsewhere,
                firing,
                queueing,
                tags,
                summary: None,
                parent: None,
            };
            let mut write = self.join(own, &joined);
            loaded.trace.iter().for_each(|trace| trace.mark(&mut write));
            let change = Change { tenant: self.tenant.clone(), time: now, write, receipt };
            loaded.run.name_events(&self.runtime.world.apply(change).await?.events);
            spans.into_iter().flatten().for_each(|span| self.runtime.world.export(span));
            loaded.expected = expected.next();
            loaded.progress = Some(progress);
            if queueing.is_some() {
                self.runtime.alarm.ring_by(now);
            }
        }

        held.results.clear();
        self.settle_prepared(&loaded.run, &joined);
        self.run_errands_later(held, &loaded.run);
        if !calls.is_empty() && self.may_have_lost(&loaded, now).await {
            calls.clear();
            self.tick_later();
        }
        held.calls.retain(|attempt, _| loaded.run.awaits(*attempt));
        for call in calls.into_iter().filter(|call| loaded.run.awaits(call.attempt)) {
            let unit = call.attempt.unit;
            let trace = loaded.trace.as_ref().map(|trace| trace.for_call(&loaded.run, unit));
            let may_wait = !loaded.run.plan().is_at_most_once(unit.node);
            held.calls.insert(call.attempt, self.begin_call(call, trace, may_wait));
        }
        // The store can admit a queued run at any time, so no copy of one is current.
        held.loaded = Some(loaded).filter(|loaded| !loaded.run.is_queued());
        match wake_at {
            Some(due) if due <= now => self.go_on_later(),
            Some(due) => self.runtime.alarm.ring_by(due),
            None => {}
        }
        Ok(outcome)
    }

    /// Keeps a node that wakes from a freeze from starting calls that another has long since made.
    async fn may_have_lost(&self, loaded: &Loaded, decided_at: Timestamp) -> bool {
        let World { store, clock, .. } = &self.runtime.world;
        if store.cluster().is_none() || clock.now().since(decided_at) < SLOW_COMMIT {
            return false;
        }
        let stored = store.run(&self.tenant, &self.id).await;
        !matches!((stored, loaded.expected), (Ok(Some(row)), Expected::Version(version)) if row.version == version)
    }
}
