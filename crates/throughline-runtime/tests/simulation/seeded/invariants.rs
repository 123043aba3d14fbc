//! The invariants that are checked at each commit and each call. The checker reads the log as an
//! outsider would, and shares no code with the engine's fold.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_json::Value;
use throughline_protocol::{EventId, EventType, Position, RunStatus, Timestamp};
use throughline_store::{Appended, Change, EntityKey, Entry, NodeId, Record};

use super::workflows::SECRET;
use crate::database::Observer;
use crate::leases::Leases;
use crate::network::Reply::{Reset, Status};
use crate::network::{CALL_TIMEOUT, RecordedCall};
use crate::recorder::{Counter, Recorder};

/// A record of this kind, whose payload holds this text, raises this counter.
const RECORD_COUNTERS: &[(&str, &str, Counter)] = &[
    ("run.started", "", Counter::Run),
    ("run.completed", "", Counter::Completed),
    ("run.failed", "", Counter::Failed),
    ("run.failed", "events-pruned", Counter::TriggerOvertaken),
    ("run.cancelled", "", Counter::Cancelled),
    ("run.cancelled", "parentRunId", Counter::ChildCancelled),
    ("cap.breached", "", Counter::RunTimedOut),
    ("lost", "", Counter::CallLost),
    ("deferred", "", Counter::Deferred),
    ("workflow.restored", "", Counter::Restored),
    ("draining", "", Counter::DrainingPause),
    ("node.retried", "", Counter::Retry),
    ("compensation.started", "", Counter::Compensation),
    ("interrupt.requested", "call-outcome", Counter::InDoubt),
    (".paused", "delivery_failures", Counter::PausedForFailures),
    (".paused", "no_live_key", Counter::PausedWithoutKey),
];

pub struct InvariantChecker {
    recorder: Arc<Recorder>,
    model: Mutex<Model>,
}

#[derive(Default)]
struct Model {
    head: Position,
    events_by_source: BTreeMap<EntityKey, i64>,
    runs: BTreeMap<i64, Run>,
    keys: BTreeSet<String>,
    /// The run that the scenario's only queue has admitted.
    admitted: Option<i64>,
}

#[derive(Default)]
struct Run {
    events: u32,
    end: Option<RunStatus>,
    /// Whether a pause has ever cut its calls short.
    was_cut: bool,
    steps: BTreeMap<String, Step>,
    /// The event that its last record published.
    published: Option<EventId>,
}

/// A step, or one iteration of a loop.
#[derive(Debug, Default)]
struct Step {
    starts: usize,
    resends: usize,
    is_settled: bool,
    has_completed: bool,
    retry_at: Timestamp,
    sleeps_until: Timestamp,
    /// When its interrupt times out.
    deadline: Option<Timestamp>,
    calls: Vec<Call>,
}

#[derive(Debug)]
struct Call {
    number: usize,
    /// How often the step had started when this was made.
    start: usize,
    has_succeeded: bool,
}

impl InvariantChecker {
    pub fn new(recorder: &Arc<Recorder>) -> Self {
        Self { recorder: Arc::clone(recorder), model: Mutex::default() }
    }

    fn record(&self, node: NodeId, entry: &Entry, line: Record) {
        let Record { private, kind, subject, payload } = line;
        self.recorder.log(|| {
            let run = entry.run.map(|run| format!(" run {}", run.key)).unwrap_or_default();
            let (position, source) = (entry.position.0, &entry.source.name);
            format!("node {} commits {position} {source}{run}: {kind} {subject} {payload}", node.0)
        });
        if !private {
            self.recorder.count(Counter::Event);
        }
        let seen = RECORD_COUNTERS
            .iter()
            .filter(|(suffix, text, _)| kind.ends_with(suffix) && payload.contains(text));
        seen.for_each(|(.., counter)| self.recorder.count(*counter));
        assert!(!payload.contains(SECRET), "a secret is in the log: {line:?}");
    }
}

impl Observer for InvariantChecker {
    fn committed(&self, node: NodeId, change: &Change, appended: &[Appended]) {
        let model = &mut *self.model.lock();
        for Appended { entry, .. } in appended {
            entry.records.iter().for_each(|line| self.record(node, entry, line));
            model.append(entry);
        }
        for write in change.write.runs() {
            let (run, stored) = (&model.runs[&write.id.key], write.progress);
            let end = Some(stored.status).filter(|status| status.is_terminal());
            assert_eq!(
                (end, stored.next_sequence),
                (run.end, run.events),
                "a row disagrees with its log"
            );
        }
        model.check_publishing(appended);
    }

    fn called(&self, call: &RecordedCall, earlier: &[RecordedCall], leases: &Leases) {
        let Model { runs, keys, .. } = &mut *self.model.lock();
        let run = runs.entry(call.run.key).or_default();
        let undone = call.step.strip_suffix(":compensate").map(|step| &run.steps[step]);
        let may_overtake_its_effect = undone.is_some_and(|step| !step.has_completed);
        let step = run.steps.entry(call.step.clone()).or_default();
        assert!(step.calls.len() < step.starts, "a call comes before its commit: {call:?}");
        let may_be_sent = call.step != "charge" || step.calls.len() <= step.resends;
        assert!(may_be_sent, "an at_most_once call is repeated unasked: {call:?}");

        if let Some(last) = step.calls.last().map(|last| &earlier[last.number]) {
            assert_eq!(call.key, last.key, "a step's key changes: {call:?}");
            let has_failed = match last.answer {
                Some(Status(404)) => may_overtake_its_effect,
                Some(answer) => matches!(answer, Status(503) | Reset),
                None => last.ended >= Some(last.began + CALL_TIMEOUT),
            };
            // So no fault of the store loses a reply, or cuts a call short in order to repeat it.
            let has_lapsed = leases.has_lapsed(last.node) || leases.has_lapsed(call.node);
            let has_cause = has_failed || run.was_cut || has_lapsed;
            assert!(has_cause, "a call is repeated without a cause: {last:?}, {call:?}");
            // The signal of a pause takes a while to reach another node.
            let may_overlap = last.node != call.node && (run.was_cut || has_lapsed);
            assert!(last.ended.is_some() || may_overlap, "two calls overlap: {last:?}, {call:?}");
        } else {
            assert!(keys.insert(call.key.clone()), "two steps share a key: {call:?}");
        }
        step.calls.push(Call { number: call.number, start: step.starts, has_succeeded: false });
    }

    fn answered(&self, call: &RecordedCall) {
        if call.answer != Some(Status(200)) {
            return;
        }
        let mut model = self.model.lock();
        let step = model.runs.get_mut(&call.run.key).unwrap().steps.get_mut(&call.step).unwrap();
        if step.calls.iter().any(|other| other.has_succeeded) {
            self.recorder.count(Counter::DuplicateResult);
        }
        let own = step.calls.iter_mut().find(|own| own.number == call.number).unwrap();
        own.has_succeeded = true;
        if own.start < step.starts {
            self.recorder.count(Counter::LateResult);
        }
    }
}

impl Model {
    fn append(&mut self, entry: &Entry) {
        let events = entry.records.events();
        let first = entry.events().next().map_or(entry.position, |event| event.position());
        assert!(first > self.head, "the feed grows elsewhere than at its end: {entry:?}");
        self.head = entry.position;
        let of_source = self.events_by_source.entry(entry.source.key).or_default();
        assert_eq!(entry.source_seq, *of_source, "an entity's numbers have a gap: {entry:?}");
        *of_source += i64::from(events);

        let Some(mark) = entry.run else { return };
        let run = self.runs.entry(mark.key).or_default();
        assert_eq!(mark.sequence, run.events, "a run's numbers have a gap: {entry:?}");
        run.events += events;
        for line in entry.records.iter() {
            run.read(line, entry.time);
            if line.kind == "admitted" {
                assert_eq!(self.admitted.replace(mark.key), None, "two runs are admitted at once");
            }
        }
        self.admitted.take_if(|key| *key == mark.key && run.end.is_some());
    }
}

impl Run {
    fn read(&mut self, line: Record, time: Timestamp) {
        assert!(self.end.is_none() || line.private, "an event follows a run's end: {line:?}");
        self.end = self.end.or(EventType::parse(line.kind).and_then(EventType::terminal_status));
        self.was_cut |= line.kind == "run.paused" && line.payload.contains(r#""immediate""#);
        if !line.subject.is_empty() {
            self.steps.entry(line.subject.to_owned()).or_default().read(line, time);
        }
    }
}

impl Step {
    fn read(&mut self, line: Record, time: Timestamp) {
        let field =
            |pointer| line.payload.parse::<Value>().unwrap().pointer_mut(pointer).map(Value::take);
        let after = |pointer| Some(time + Duration::from_millis(field(pointer)?.as_u64()?));
        match line.kind {
            "node.started" | "pass" => {
                assert!(!self.is_settled, "a settled step starts again: {line:?}");
                assert!(time >= self.retry_at, "an early retry: {line:?}");
                self.starts += 1;
            }
            "node.retried" => {
                self.retry_at = after("/delayMs").unwrap();
                self.resends += usize::from(line.payload.contains("declared-failed"));
            }
            "sleep" => {
                self.sleeps_until = throughline_json::from_value(&field("/until").unwrap()).unwrap()
            }
            "interrupt.requested" => self.deadline = after("/timeoutMs"),
            "interrupt.resolved" => {
                let is_due = self.deadline.take().is_some_and(|deadline| time >= deadline);
                let is_timeout = line.payload.contains(r#""action":"timeout""#);
                assert_eq!(
                    is_timeout, is_due,
                    "the wrong side wins a race with a timeout: {line:?}"
                );
            }
            "node.completed" | "passed" => {
                self.settle(line);
                self.has_completed = true;
                assert!(time >= self.sleeps_until, "a sleep ends early: {line:?}");
                if let Some(number) = field("/outputs/body/call") {
                    let call = self.calls.iter().find(|call| number == call.number);
                    let counts = |call: &Call| call.has_succeeded && call.start == self.starts;
                    assert!(
                        call.is_some_and(counts),
                        "a stale result is taken: {line:?}, {self:?}"
                    );
                }
            }
            "node.failed" | "node.skipped" | "node.cancelled" => self.settle(line),
            _ => {}
        }
    }

    fn settle(&mut self, line: Record) {
        assert!(!std::mem::replace(&mut self.is_settled, true), "a step ends twice: {line:?}");
    }
}

impl Model {
    /// A step's event commits with the step's private record, and the run's next record completes
    /// the step with that event's id.
    fn check_publishing(&mut self, appended: &[Appended]) {
        let events = appended.iter().flat_map(|appended| appended.entry.events());
        let mut ids =
            events.filter(|event| event.record.kind == "order.paid").map(|event| event.id());
        for Appended { entry, .. } in appended {
            let Some(run) = entry.run.and_then(|run| self.runs.get_mut(&run.key)) else { continue };
            for line in entry.records.iter() {
                let completes = (line.kind, line.subject) == ("node.completed", "announce");
                let published = run.published.take();
                assert_eq!(completes, published.is_some(), "an event and its step come apart");
                let names_it = published.is_none_or(|id| line.payload.contains(&id.to_string()));
                assert!(names_it, "a step names another event");
                if line.kind == "published" {
                    run.published = Some(ids.next().expect("a step's event is missing"));
                }
            }
        }
        assert_eq!(ids.next(), None, "an event commits without its step");
    }
}
