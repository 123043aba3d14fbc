//! What must hold after any decision about any run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use throughline_engine::run::{Attempt, Call, Decision, Effect, Run, TaskId};
use throughline_engine::steps::Request;
use throughline_json::{self as json, Value};
use throughline_protocol::{EventType, RunId, RunStatus, Timestamp};

use crate::harness::StoredRecord;

pub struct InvariantChecker {
    /// A second copy of the run, folded from the log alone.
    folded: Run,
    end: Option<RunStatus>,
    events: u32,
    is_paused: bool,
    active: BTreeSet<String>,
    settled: BTreeSet<String>,
    children: Vec<RunId>,
    deferred: Vec<Attempt>,
    latest_calls: BTreeMap<TaskId, Call>,
    /// Each ETag with its snapshot, oldest first.
    snapshots: Vec<(String, String)>,
}

impl InvariantChecker {
    pub fn of(run: &Run) -> Self {
        Self {
            folded: Run::empty(run.id().clone(), Arc::clone(run.plan())),
            end: None,
            events: 0,
            is_paused: false,
            active: BTreeSet::new(),
            settled: BTreeSet::new(),
            children: Vec::new(),
            deferred: Vec::new(),
            latest_calls: BTreeMap::new(),
            snapshots: Vec::new(),
        }
    }

    pub fn follow(&mut self, records: &[StoredRecord]) {
        for record in records {
            self.record_is_in_order(record);
            self.folded
                .fold(
                    record.kind,
                    &record.step,
                    record.payload.as_str().into(),
                    record.sealed.as_deref(),
                    record.time,
                )
                .unwrap();
        }
    }

    pub fn check(
        &mut self,
        run: &Run,
        records: &[StoredRecord],
        decision: &Decision,
        now: Timestamp,
    ) {
        self.follow(records);
        assert!(self.folded == *run, "the log folds to another state");
        assert_eq!(run.next_sequence(), self.events);
        assert_eq!(Some(run.status()).filter(|status| status.is_terminal()), self.end);
        self.calls_are_announced_once_and_never_vary(run, &decision.calls);
        self.etag_changes_exactly_with_the_snapshot(run);
        for (step, _) in run.open_interrupts() {
            let refusal = run.find_interrupt(step, None, now).err();
            assert!(refusal.is_none(), "{step} is listed as waiting, and says {refusal:?}");
        }

        let is_outstanding = run.calls_in_flight().next().is_some()
            || run.deferred_calls().next().is_some()
            || decision.wake_at.is_some()
            || self.children.iter().any(|child| run.task_awaiting(child).is_some())
            || run.open_interrupts().next().is_some()
            || matches!(run.status(), RunStatus::Paused | RunStatus::Pending);
        assert_eq!(is_outstanding, self.end.is_none(), "only a live run waits, and always does");
        let spins = records.is_empty() && decision.wake_at.is_some_and(|due| due <= now);
        assert!(!spins, "the run asks to be woken in the past, and has made no progress");
    }

    fn record_is_in_order(&mut self, record: &StoredRecord) {
        let StoredRecord { kind, private, step, .. } = record;
        if *kind == "callback" {
            return;
        }
        assert_eq!(self.end, None, "{kind} follows the terminal event");
        assert!(!self.settled.contains(step), "{kind} follows the end of {step}");
        let payload: Value = json::from_str(&record.payload).unwrap();
        self.children.extend(json::from_value::<RunId>(&payload["childRunId"]).ok());
        if *kind == "reopened" {
            let notification = format!("{step}:notify");
            self.active.remove(&notification);
            self.settled.remove(&notification);
        }
        let looping = self.folded.plan().task_named(step).filter(|task| task.child.is_some());
        let looping = looping.map(|pass| &self.folded.plan().nodes[pass.node].id);
        if let Some(looping) = looping {
            assert!(self.active.contains(looping), "{kind} {step} lies outside its loop");
            assert!(*kind != "pass" || !self.is_paused, "{step} starts during a pause");
            if matches!(*kind, "passed" | "node.failed") {
                self.settled.insert(step.clone());
            }
        }
        assert_eq!(self.events == 0, *kind == "run.started");
        assert_eq!(*private, EventType::parse(kind).is_none());
        let Some(event) = EventType::parse(kind) else { return };
        self.events += 1;
        match event {
            _ if looping.is_some() => {}
            EventType::RunPaused | EventType::RunResumed => {
                assert_eq!(self.is_paused, event == EventType::RunResumed, "a stray {kind}");
                self.is_paused = !self.is_paused;
            }
            EventType::NodeStarted => {
                assert!(!self.is_paused, "{step} starts during a pause");
                self.active.insert(step.clone());
            }
            EventType::NodeCompleted
            | EventType::NodeFailed
            | EventType::NodeCancelled
            | EventType::NodeSkipped => {
                let had_started = self.active.remove(step);
                assert_eq!(had_started, event != EventType::NodeSkipped, "{kind} {step}");
                self.settled.insert(step.clone());
            }
            _ => self.end = event.terminal_status(),
        }
        for step in payload["loopback"]["rearmed"].as_array().into_iter().flatten() {
            let is_its_own = |id: &String| id.split(':').next() == step.as_str();
            assert!(!self.active.iter().any(is_its_own), "{step} is sent back while under way");
            self.settled.retain(|id| !is_its_own(id));
        }
        if self.end.is_some() {
            assert!(self.active.is_empty(), "{kind} leaves {:?} open", self.active);
        }
    }

    fn calls_are_announced_once_and_never_vary(&mut self, run: &Run, calls: &[Call]) {
        for call in calls {
            assert!(run.awaits(call.attempt), "nobody awaits {call:?}");
            if let Effect::Execute(Request::Http(request)) = &call.effect {
                assert!(request.headers.contains_key("idempotency-key"));
            }
            if let Some(earlier) = self.latest_calls.insert(call.attempt.task, call.clone()) {
                let was_deferred = self.deferred.contains(&call.attempt);
                assert!(earlier.attempt < call.attempt || was_deferred, "{call:?} is made twice");
                assert_eq!(
                    earlier.effect == call.effect,
                    earlier.attempt.round == call.attempt.round
                );
            }
        }
        self.deferred = run.deferred_calls().map(|(attempt, _)| attempt).collect();
        let mut slots = BTreeSet::new();
        for awaited in run.calls_in_flight() {
            assert!(slots.insert(awaited.slot()), "two calls in flight share a slot");
            let announced = self.latest_calls.get(&awaited.task).map(|call| call.attempt);
            assert_eq!(announced, Some(awaited), "the run awaits a call that it never asked for");
        }
    }

    fn etag_changes_exactly_with_the_snapshot(&mut self, run: &Run) {
        let (etag, snapshot) = (run.etag(), json::to_text(&run.snapshot()));
        match self.snapshots.last() {
            Some((previous, shown)) if *shown == snapshot => {
                assert_eq!(*previous, etag, "the ETag changed, and the snapshot did not");
            }
            _ => {
                let is_reused = self.snapshots.iter().any(|(earlier, _)| *earlier == etag);
                assert!(!is_reused, "the ETag {etag} stands for two snapshots");
                self.snapshots.push((etag, snapshot));
            }
        }
    }
}
