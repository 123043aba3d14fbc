//! The invariants of runs that can be checked only after every run has ended.

use std::collections::BTreeMap;
use std::sync::Arc;

use throughline_json::Value;
use throughline_protocol::{EventId, RunStatus};
use throughline_store::{Entry, Progress, Record, RunFilter, RunRow, RunStore};

use super::clients::Acknowledged;
use super::workflows::CHILDREN;
use crate::host::Host;
use crate::network::Reply;
use crate::recorder::Counter;
use crate::webhooks::support::PAID;

pub struct Runs {
    /// Every run's row, by the run's key.
    rows: BTreeMap<i64, RunRow>,
    /// Every entry that was committed.
    log: Vec<Arc<Entry>>,
    has_triggers: bool,
}

fn text_at(line: Record, pointer: &str) -> Option<String> {
    Some(line.payload.parse::<Value>().unwrap().pointer(pointer)?.as_str()?.to_owned())
}

fn is_idle(row: &RunRow) -> bool {
    let Progress { status, wake_at, calling, .. } = row.progress;
    status.is_terminal() && wake_at.is_none() && !calling
}

impl Runs {
    pub async fn observe(host: &Host) -> Self {
        let rows = host.db.store.runs(&host.tenant, RunFilter::default(), usize::MAX).await;
        Self {
            rows: rows.unwrap().into_iter().map(|row| (row.id.key, row)).collect(),
            log: host.db.journal().clone(),
            has_triggers: host.setup.lock().has_triggers,
        }
    }

    pub fn are_idle(&self) -> bool {
        self.rows.values().all(is_idle) && self.unhandled_events().is_empty()
    }

    pub async fn check(&self, host: &Host, acknowledged: &[Acknowledged]) {
        for row in self.rows.values() {
            assert!(is_idle(row), "a run never finishes: {row:?}");
            let folded = host.runtime().read(row, |run| (run.status(), run.next_sequence())).await;
            let stored = (row.progress.status, row.progress.next_sequence);
            assert_eq!(folded.unwrap().unwrap(), stored, "a run is not its log");
            self.what_may_have_been_done_is_undone_in_reverse(host, row);
            self.a_parent_ends_as_its_children_did(host, row);
        }
        self.each_run_was_asked_for_once(acknowledged);
        acknowledged.iter().for_each(|acks| self.acknowledged_requests_took_effect(acks));
        assert_eq!(self.unhandled_events(), [], "a trigger passes over events in silence");
        self.queued_runs_are_admitted_in_order();
        let budget = host.world().budget;
        assert_eq!(
            (budget.calls.usage().used, budget.replies.usage().used),
            (0, 0),
            "a permit outlives its call"
        );
        assert!(budget.runs.usage().waiters == 0, "a run waits for memory for ever");
        let calls = host.network.trace.lock();
        assert_eq!(calls.iter().find(|call| call.ended.is_none()), None, "a call outlives its run");
    }

    fn lines<'a>(&'a self, row: &RunRow, kind: &'a str) -> impl Iterator<Item = Record<'a>> {
        let key = row.id.key;
        let own = self.log.iter().filter(move |entry| entry.run.is_some_and(|run| run.key == key));
        own.flat_map(|entry| entry.records.iter()).filter(move |line| line.kind == kind)
    }

    /// The lines of one kind in the runs that the trigger started, each with its run's key.
    fn triggered<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = (i64, Record<'a>)> {
        let own = self.log.iter().filter(|entry| &*entry.source.name == "echo");
        let lines =
            own.flat_map(|entry| entry.records.iter().map(|line| (entry.run.unwrap().key, line)));
        lines.filter(move |(_, line)| line.kind == kind)
    }

    fn children<'a>(&'a self, row: &'a RunRow) -> impl Iterator<Item = &'a RunRow> {
        self.lines(row, "node.dispatched").map(|line| {
            let id = text_at(line, "/childRunId").unwrap();
            self.rows.values().find(|row| row.id.to_string() == id).expect("a child is not stored")
        })
    }

    fn each_run_was_asked_for_once(&self, acknowledged: &[Acknowledged]) {
        let children = self.rows.values().flat_map(|row| self.children(row)).map(|row| row.id.key);
        let triggered = self.triggered("run.started").map(|(key, _)| key);
        let asked = acknowledged.iter().map(|acks| acks.run.key).chain(children).chain(triggered);
        let mut asked = Vec::from_iter(asked);
        asked.sort_unstable();
        assert!(self.rows.keys().eq(&asked), "a run is lost or doubled: {:#?}", self.rows);
    }

    fn acknowledged_requests_took_effect(&self, acks: &Acknowledged) {
        let row = &self.rows[&acks.run.key];
        let is_cancelled = row.progress.status == RunStatus::Cancelled;
        assert!(is_cancelled || !acks.is_cancelled, "an acknowledged cancel is lost: {acks:?}");
        let reviews = self.lines(row, "interrupt.resolved").filter(|line| line.subject == "review");
        let resolvers =
            reviews.map(|line| text_at(line, "/resolvedBy/subjectId").unwrap_or_default());
        let resolvers = Vec::from_iter(resolvers);
        assert!(
            resolvers.len() <= 1 && (acks.approved_by.is_empty() || resolvers == acks.approved_by),
            "an approval has the wrong winner: {resolvers:?}, {acks:?}"
        );
    }

    /// The network knows which calls were served. A step that started, and whose call a crash kept
    /// from being sent, is undone too, since its run cannot tell.
    fn what_may_have_been_done_is_undone_in_reverse(&self, host: &Host, row: &RunRow) {
        let has_to_undo =
            &*row.workflow.name == "saga" && row.progress.status != RunStatus::Completed;
        let started = self.lines(row, "node.started");
        let mut undone =
            Vec::from_iter(started.filter_map(|line| line.subject.strip_suffix(":compensate")));
        undone.dedup();
        let trace = host.network.trace.lock();
        let is_owed = |step: &&str| {
            let calls = trace.iter().filter(|call| call.run == row.id && call.step == *step);
            let (refused, served): (Vec<_>, Vec<_>) =
                calls.partition(|call| call.answer == Some(Reply::Status(404)));
            let starts =
                self.lines(row, "node.started").filter(|line| line.subject == *step).count();
            let is_heard = self.lines(row, "node.failed").any(|line| line.subject == *step);
            let was_plainly_refused = starts == 1 && refused.len() == 1 && is_heard;
            !served.is_empty() || (starts > 0 && !was_plainly_refused && undone.contains(step))
        };
        let owed =
            Vec::from_iter(["pay", "book"].into_iter().filter(|step| has_to_undo && is_owed(step)));
        assert_eq!(undone, owed, "the wrong steps of {} are undone", row.id);
    }

    /// A parent's outcome follows from its children's, so no fault of the store or a node fails it.
    fn a_parent_ends_as_its_children_did(&self, host: &Host, row: &RunRow) {
        let (name, status) = (&*row.workflow.name, row.progress.status);
        let ends = Vec::from_iter(self.children(row).map(|child| child.progress.status));
        let is_explained = match (name, status) {
            ("parent", RunStatus::Completed) => {
                host.recorder.count(Counter::RunTreeCompleted);
                ends == [status; CHILDREN]
            }
            ("child", RunStatus::Completed) => ends == [status],
            ("parent" | "child", RunStatus::Failed) => ends.contains(&status),
            ("leaf", RunStatus::Failed) => self.lines(row, "node.failed").any(|line| {
                line.subject == "pay" && *host.network.replies.lock() != [Reply::Status(200)]
            }),
            _ => true,
        };
        assert!(is_explained, "{} is {status}, and its children are {ends:?}", row.id);
    }

    /// The events that have neither started a run nor been reported as pruned.
    fn unhandled_events(&self) -> Vec<EventId> {
        let ids = |kind, pointer| {
            self.triggered(kind)
                .filter_map(move |(_, line)| EventId::parse(&text_at(line, pointer)?))
        };
        let fired = Vec::from_iter(ids("run.started", "/metadata/trigger/event"));
        assert!(fired.is_sorted_by(|a, b| a < b), "a trigger fires twice or out of order");
        let pruned = Vec::from_iter(ids("run.failed", "/error/details/through"));
        // A report covers the events from the last that fired before it.
        let is_reported = |event: &EventId| {
            let next_fired = fired.iter().find(|fired| *fired > event);
            pruned
                .iter()
                .any(|through| through >= event && next_fired.is_none_or(|next| through < next))
        };
        let invoices = self.log.iter().filter(|entry| &*entry.source.name == "invoices");
        let paid =
            invoices.flat_map(|entry| entry.events()).filter(|event| event.record.kind == PAID);
        let owed = paid.map(|event| event.id()).filter(|_| self.has_triggers);
        owed.filter(|event| !fired.contains(event) && !is_reported(event)).collect()
    }

    fn queued_runs_are_admitted_in_order(&self) {
        let keys = |kind| Vec::from_iter(self.triggered(kind).map(|(key, _)| key));
        assert_eq!(keys("admitted"), keys("queued"), "a run jumps its queue");
    }
}
