//! Comparing two runs, event by event.

use std::collections::BTreeMap;

use throughline_events::AsRunEvent;
use throughline_json::{self as json, Object, Value};
use throughline_protocol::ApiError;
use throughline_protocol::api::forks::*;
use throughline_runtime::FoldedRun;
use throughline_store::{Entry, Event};

use super::no_such_run;
use crate::{Caller, Service};

/// The members of payloads that hold ids or times, and so differ between any two runs.
const RUN_SPECIFIC: &[&str] = &[
    "runId",
    "interruptId",
    "key",
    "compensationId",
    "childRunId",
    "durationMs",
    "delayMs",
    "writtenAt",
];

impl Service {
    pub async fn diff_runs(
        &self,
        caller: &Caller,
        run: &str,
        query: &DiffQuery,
    ) -> Result<RunDiff, ApiError> {
        let id = self.authorize_run::<DiffRuns>(caller, run).await?.id;
        let missing = || ApiError::invalid_field("against", "`against` must name the other run");
        let against = query.against.as_deref().ok_or_else(missing)?;
        let against = caller.authorize_run_id::<DiffRuns>(against)?;
        let logs = self.runtime.read_logs(caller.tenant(), [&id, &against]).await?;
        let [a, b] = logs.ok_or_else(no_such_run)?;
        let (a, b) = (self.runtime.fold(a).await?, self.runtime.fold(b).await?);

        let event_diffs = diff_events(&a, &b);
        Ok(RunDiff {
            a: id,
            b: against,
            diverged_at_seq: event_diffs.first().map(|first| first.seq),
            event_diffs,
            state_diff: diff_states(&a, &b),
            truncated: !(a.run.status().is_terminal() && b.run.status().is_terminal()),
        })
    }
}

fn diff_events(a: &FoldedRun, b: &FoldedRun) -> Vec<EventDiff> {
    let [mut ours, mut theirs] = [a, b].map(|side| side.log.entries.iter().flat_map(Entry::events));
    let mut diffs = Vec::new();
    for seq in 0_u32.. {
        let (one, other) = (ours.next(), theirs.next());
        let op = match (&one, &other) {
            (None, None) => break,
            (Some(one), Some(other)) if are_equivalent(one, other) => continue,
            (Some(_), Some(_)) => DiffOp::Changed,
            (Some(_), None) => DiffOp::Removed,
            (None, Some(_)) => DiffOp::Added,
        };
        let [a_event, b_event] = [(a, one), (b, other)].map(|(side, event)| {
            let event =
                json::parse_stored(AsRunEvent(&side.log.row.id, event?).to_string()).ok()?;
            json::from_value(&event).ok()
        });
        diffs.push(EventDiff { seq, op, a_event, b_event });
    }
    diffs
}

fn are_equivalent(Event { record: one, .. }: &Event, Event { record: other, .. }: &Event) -> bool {
    (one.kind, one.subject) == (other.kind, other.subject)
        && (one.payload == other.payload
            || json::values_equal(&normalize(one.payload), &normalize(other.payload)))
}

/// A payload without its run-specific members.
fn normalize(payload: &str) -> Value {
    let mut members: Object = json::from_str(payload).unwrap_or_default();
    members.retain(|name, _| !RUN_SPECIFIC.contains(&name.as_str()));
    if let Some(Value::Object(outputs)) = members.get_mut("outputs") {
        outputs.shift_remove("childRunId");
    }
    members.into()
}

fn diff_states(a: &FoldedRun, b: &FoldedRun) -> BTreeMap<ComparedMember, ValueDiff> {
    let snapshots = [a, b].map(|side| json::to_value(&side.run.snapshot()));
    let diffs = ComparedMember::ALL.iter().filter_map(|member| {
        let [a, b] = snapshots.each_ref().map(|snapshot| snapshot[member.as_str()].clone());
        (!json::values_equal(&a, &b)).then_some((*member, ValueDiff { a, b }))
    });
    diffs.collect()
}
