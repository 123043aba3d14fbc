//! Comparing two runs, event by event.

use serde::Serialize;
use throughline_events::AsRunEvent;
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ApiError, BoundId, RunId, Scope};
use throughline_runtime::FoldedRun;
use throughline_store::{Entry, Event};

use crate::auth::no_such_run;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

/// The members of payloads that are ids or times of one run, and would differ between any two.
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

/// The members of a snapshot that are compared.
const STATE: &[&str] = &["status", "error", "variables", "channels", "nodeStates"];

pub(super) async fn diff(request: ApiRequest) -> HttpResult {
    let (caller, id) = request.authorize_run_id(Scope::RunsRead).await?;
    let (runtime, tenant) = (&request.app.runtime, caller.tenant());
    request.app.world.store.run(tenant, &id).await?.ok_or_else(no_such_run)?;
    let missing = || ApiError::invalid_field("against", "`against` must name the other run");
    let against =
        caller.run_id(&BoundId::parse_segment(&request.query("against").ok_or_else(missing)?)?)?;
    let [a, b] = runtime.read_logs(tenant, [&id, &against]).await?.ok_or_else(no_such_run)?;
    let (a, b) = (runtime.fold(a).await?, runtime.fold(b).await?);

    let event_diffs = event_differences(&a, &b);
    Ok(Reply::ok(&Diff {
        a: id,
        b: against,
        diverged_at_seq: event_diffs.first().map(|first| first.seq),
        event_diffs,
        state_diff: state_differences(&a, &b),
        truncated: !(a.run.status().is_terminal() && b.run.status().is_terminal()),
    })
    .cast())
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Diff {
    a: RunId,
    b: RunId,
    diverged_at_seq: Option<u32>,
    event_diffs: Vec<Difference>,
    state_diff: Object,
    truncated: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Difference {
    seq: u32,
    op: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    a_event: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    b_event: Option<Value>,
}

fn event_differences(a: &FoldedRun, b: &FoldedRun) -> Vec<Difference> {
    let [mut ours, mut theirs] = [a, b].map(|side| side.log.entries.iter().flat_map(Entry::events));
    let mut differences = Vec::new();
    for seq in 0_u32.. {
        let (one, other) = (ours.next(), theirs.next());
        let op = match (&one, &other) {
            (None, None) => break,
            (Some(one), Some(other)) if are_alike(one, other) => continue,
            (Some(_), Some(_)) => "changed",
            (Some(_), None) => "removed",
            (None, Some(_)) => "added",
        };
        let [a_event, b_event] = [(a, one), (b, other)].map(|(side, event)| {
            json::parse_stored(AsRunEvent(&side.log.row.id, event?).to_string()).ok()
        });
        differences.push(Difference { seq, op, a_event, b_event });
    }
    differences
}

fn are_alike(Event { record: one, .. }: &Event, Event { record: other, .. }: &Event) -> bool {
    (one.kind, one.subject) == (other.kind, other.subject)
        && (one.payload == other.payload
            || json::values_equal(&essence(one.payload), &essence(other.payload)))
}

fn essence(payload: &str) -> Value {
    let mut members: Object = json::from_str(payload).unwrap_or_default();
    members.retain(|name, _| !RUN_SPECIFIC.contains(&name.as_str()));
    if let Some(Value::Object(outputs)) = members.get_mut("outputs") {
        outputs.shift_remove("childRunId");
    }
    members.into()
}

fn state_differences(a: &FoldedRun, b: &FoldedRun) -> Object {
    let [a, b] = [a, b].map(|side| json!(side.run.snapshot()));
    let differing = STATE.iter().filter(|key| !json::values_equal(&a[*key], &b[*key]));
    differing.map(|key| ((*key).to_owned(), json!({"a": a[key], "b": b[key]}))).collect()
}
