//! How runs get started, and how many go on at once.

pub mod counts;
mod cycles;
mod events;
mod limits;
mod replies;
mod schedules;
pub mod webhooks;

use crate::support::*;

/// Waits until the workflow has at least this many runs, and gives them all, oldest first.
#[track_caller]
pub fn runs_of(client: &Client, workflow: &str, least: usize) -> Vec<Run> {
    eventually("runs of a trigger", || {
        let page = client.get(&format!("/runs?workflowId={workflow}&limit=100")).is(200);
        let runs =
            items(&page["runs"]).iter().rev().map(|run| client.run_named(text(&run["runId"])));
        Some(runs.collect::<Vec<_>>()).filter(|runs| runs.len() >= least)
    })
}

#[track_caller]
pub fn triggers_of(client: &Client, workflow: &str) -> Vec<Value> {
    items(&client.get(&format!("/api/workflows/{workflow}/triggers")).is(200)["triggers"]).to_vec()
}

/// The counts of the workflow's first trigger, by reason.
#[track_caller]
pub fn counts_of(client: &Client, workflow: &str) -> Value {
    let counts = triggers_of(client, workflow)[0]["counts"].take();
    items(&counts).iter().map(|it| (text(&it["reason"]).to_owned(), it["count"].clone())).collect()
}

#[track_caller]
fn last_message(client: &Client, workflow: &str, reason: &str) -> String {
    let counts = triggers_of(client, workflow)[0]["counts"].take();
    text(&items(&counts).iter().find(|it| it["reason"] == reason).unwrap()["message"]).to_owned()
}

#[track_caller]
pub fn until_caught_up(client: &Client, workflow: &str) {
    let is_caught_up = || triggers_of(client, workflow).iter().all(|it| it["caught_up"] != false);
    eventually("a trigger to catch up", || is_caught_up().then_some(()));
}

/// Publishes an event of the source `shop` for each of `data`.
#[track_caller]
pub fn publish_each(client: &Client, kind: &str, data: impl IntoIterator<Item = Value>) {
    let events = data.into_iter().map(|data| json!({"source": "shop", "type": kind, "data": data}));
    client.post("/api/events", events.collect()).is(201);
}

pub const ON_PAID: &str = "
inputs: {n: {type: number, required: true}}
triggers:
  paid:
    type: event
    source: shop
    types: [shop.paid.*]
    when: not trigger.data.test | default(false)
    inputs: {n: '{{ trigger.data.n }}'}
steps: {only: {type: noop}}
outputs: {n: '{{ inputs.n }}'}";

pub const EVERY_SECOND: &str = "
inputs: {at: {type: string, required: true}}
triggers:
  tick:
    type: schedule
    cron: '* * * * * *'
    timezone: Asia/Kolkata
    inputs: {at: '{{ trigger.local_time }}'}
steps: {only: {type: noop}}
outputs: {at: '{{ inputs.at }}'}";

/// Its runs go on until the approval `gate` is decided.
pub fn gated_every_second(overlap: &str) -> String {
    let trigger = format!("type: schedule, cron: '* * * * * *', overlap: {overlap}");
    format!("triggers: {{tick: {{{trigger}}}}}\nsteps: {{gate: {{type: approval}}}}")
}

pub const ONE_FOR_EACH_CUSTOMER: &str = "
inputs: {customer: string}
concurrency: {key: inputs.customer, limit: 1}
steps: {gate: {type: approval}}";
