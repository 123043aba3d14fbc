//! `POST /api/runs/{run}/retry`

use super::*;
use crate::sources::{ASLEEP, NOOP};

const PAY: &str = "
inputs: {shop: string}
steps:
  order: {type: http, url: '{{ inputs.shop }}/order'}
  pay: {type: http, after: order, url: '{{ inputs.shop }}/pay', json: '{{ run.id }}', retry: 1}";

/// Answers `/pay` with these statuses in turn, and all else with 200.
fn shop_paying(statuses: &'static [u16]) -> Mock {
    let (shop, mut statuses) = (Mock::start(), statuses.iter());
    shop.script(move |request| {
        let status = request.line.ends_with("/pay").then(|| statuses.next()).flatten();
        Some(Answer::status(*status.unwrap_or(&200)))
    });
    shop
}

#[test]
fn a_call_gets_a_new_key_only_while_it_is_known_to_have_had_no_effect() {
    let (host, shop) = (Host::start(), shop_paying(&[402, 500, 401]));
    let declined = host.launch(PAY, json!({"shop": shop.url}));
    let unknown = retry(&host, &declined);
    let still_unknown = retry(&host, &unknown);
    let paid = retry(&host, &still_unknown);
    assert_eq!(paid.steps_with("node.completed"), ["order", "pay"]);
    assert_eq!(paid.snapshot()["parentRunId"], still_unknown.id);

    let sent = keys(&shop, "/pay");
    assert!(sent[0] != sent[1] && sent[1..] == [&*sent[1]; 3], "{sent:?}");
    let bodies = Vec::from_iter(shop.requests()[1..].iter().map(Request::json));
    assert_eq!(bodies, [&declined, &unknown, &unknown, &unknown].map(|run| json!(run.id)));
    assert_eq!(effects(&declined), ["order 1 completed", "pay 1 released"]);
    assert_eq!(effects(&unknown), ["pay 2 claimed"]);
    assert_eq!(
        paid.get("/effects").is(200)["effects"][0]["effectId"],
        format!("default/{}", sent[1])
    );
    replayed(&host, &paid);
}

#[test]
fn finished_steps_and_iterations_are_kept_and_aborted_calls_keep_their_keys() {
    let (host, shop) = (Host::start(), Mock::start());
    let source = "
inputs: {shop: string}
steps:
  quick: {type: http, url: '{{ inputs.shop }}/quick'}
  slow: {type: http, url: '{{ inputs.shop }}/slow'}
  each: {type: http, after: quick, for_each: range(5), concurrency: 2, url: '{{ inputs.shop }}/{{ item }}'}
outputs: {each: \"{{ steps.each.results | map(attribute='body') }}\"}";
    shop.script(|request| {
        ["GET /quick", "GET /0", "GET /2"]
            .contains(&&*request.line)
            .then(|| Answer::json(json!("first")))
    });
    let failed = host.launch(source, json!({"shop": shop.url}));
    let mut held = [(); 3].map(|()| shop.next());
    held.sort_by_key(|held| held.request.line.clone());
    let [_one, three, _slow] = held;
    shop.script(|_| Some(Answer::json(json!("second"))));
    three.answer(Answer::status(422));

    let outputs = retry(&host, &failed).outputs();
    assert_eq!(outputs["each"], json!(["first", "second", "first", "second", "second"]));
    for (path, calls, distinct) in [
        ("/quick", 1, 1),
        ("/slow", 2, 1),
        ("/0", 1, 1),
        ("/1", 2, 1),
        ("/2", 1, 1),
        ("/3", 2, 2),
        ("/4", 1, 1),
    ] {
        let mut sent = keys(&shop, path);
        assert_eq!(sent.len(), calls, "{path}");
        sent.dedup();
        assert_eq!(sent.len(), distinct, "{path}");
    }
}

#[test]
fn of_many_retries_of_one_run_exactly_one_is_made() {
    let (host, shop) = (Host::start(), shop_paying(&[402]));
    let failed = host.launch(PAY, json!({"shop": shop.url}));
    let log = failed.ended();
    let (made, refused): (Vec<_>, Vec<_>) = concurrently(8, |_| try_retry(&host, &failed))
        .into_iter()
        .partition(|reply| reply.status == 201);
    let [made] = &made[..] else { panic!("{made:?}") };
    let id = made.json()["runId"].take();
    host.run_named(text(&id)).outputs();
    host.restart();
    for reply in refused.iter().chain([&try_retry(&host, &failed)]) {
        assert_eq!(reply.refused(409, "run_state_conflict").details()["successorRunId"], id);
    }
    assert_eq!((keys(&shop, "/pay").len(), failed.ended()), (2, log));
}

#[test]
fn the_waiting_route_still_answers_for_a_run_that_was_retried() {
    let host = Host::start();
    host.register("test", "steps: {no: {type: fail}}");
    let keyed = host.keyed(&fresh_key());
    let first = keyed.post("/api/workflows/test/run", json!({})).is(200);
    retry(&host, &host.run_named(text(&first["runId"])));
    assert_eq!(keyed.post("/api/workflows/test/run", json!({})).is(200), first);
}

#[test]
fn only_a_failed_run_that_undid_nothing_is_retried() {
    let host = Host::start();
    let reason = |run: &Run| {
        try_retry(&host, run).refused(409, "run_state_conflict").details()["reason"].take()
    };
    let (completed, asleep) = (host.launch(NOOP, json!({})), host.launch(ASLEEP, json!({})));
    assert_eq!([&completed, &asleep].map(reason), ["not-failed"; 2]);
    asleep.cancel().is(200);
    assert_eq!(reason(&asleep), "not-failed");

    let undone = host.launch(
        "steps: {a: {type: noop, compensate: {type: noop}}, b: {type: fail, after: a}}",
        json!({}),
    );
    undone.error();
    assert_eq!(reason(&undone), "compensated");
    try_retry(&host, &undone.with_unknown_id()).refused(404, "not_found");
    try_retry(&host.tenant("other"), &undone).refused(403, "id_tenant_mismatch");
    try_retry(&host.key(&["--scopes", "runs:read"]), &undone).refused(403, "forbidden");
}

#[test]
fn a_callback_url_that_the_failed_run_handed_out_reaches_its_retry() {
    let (host, shop) = (Host::start(), shop_paying(&[402, 402]));
    let source = "
inputs: {shop: string}
steps:
  order: {type: http, url: '{{ inputs.shop }}/order', json: \"{{ callback_url('shipped') }}\"}
  pay: {type: http, after: order, url: '{{ inputs.shop }}/pay'}
  shipped: {type: wait_for_event, after: pay}";
    let run = retry(&host, &retry(&host, &host.launch(source, json!({"shop": shop.url}))));
    let url = shop.requests()[0].json();
    let path = &text(&url)[text(&url).find("/callbacks/").unwrap()..];
    let reply = host.anonymous().post(path, json!({"parcel": 7}));
    assert!((200..300).contains(&reply.status), "{reply:?}");
    assert_eq!(run.outputs()["payload"], json!({"parcel": 7}));
}

#[test]
fn a_retry_and_another_run_are_never_live_in_one_exclusive_scope() {
    let host = Host::start();
    host.register("test", crate::sources::GATE);
    let request = json!({"workflowId": "test", "scopeId": "order-7"});
    let alone = host.with("openwop-dedup", "enforce");
    let failed = alone.create(request.clone()).suspended();
    failed.decide("gate", "reject").is(200);

    let rival = alone.create(request.clone());
    try_retry(&host, &failed).refused(409, "run_already_active");
    rival.cancel().is(200);
    retry(&host, &failed);
    alone.post("/runs", request.clone()).refused(409, "run_already_active");

    let sharing = host.create(request).suspended();
    sharing.decide("gate", "reject").is(200);
    retry(&host, &sharing);
}
