//! Creating, reading, listing and pausing runs.

use crate::sources::{ASLEEP, CALL, GATE, NOOP};
use crate::support::*;

#[test]
fn the_links_of_a_new_run_lead_to_it_and_both_spellings_of_its_id_work() {
    let host = Host::start();
    host.register("test", NOOP);
    let created = host.post("/runs", json!({"workflowId": "test"})).is(201);
    let (id, url) = (text(&created["runId"]), text(&created["statusUrl"]));
    assert_eq!(url, format!("/runs/{}", id.replace('/', "~2F")));
    assert_eq!(host.stream(text(&created["eventsUrl"])).last().unwrap().event, "run.completed");
    assert_eq!(host.get(url).is(200)["runId"], id);
    assert_eq!(host.get(&url.replace("~2F", "%2F")).is(200)["runId"], id);
    host.get(&url.replace("default~2F", "")).invalid();
    host.get(&url.replace("~2F", "%252F")).invalid();
    host.post(&format!("{url}:pause/cancel"), json!({})).invalid();
}

#[test]
fn what_the_host_does_not_offer_is_refused_and_not_ignored() {
    let (host, mock) = (Host::start(), Mock::start());
    host.register("test", NOOP);
    let create = |key: &str, value| host.post("/runs", json!({"workflowId": "test", key: value}));
    assert_eq!(create("callbackUrl", json!(mock.url)).invalid().details()["field"], "callbackUrl");
    create("mode", json!("eval")).refused(422, "capability_not_provided");
    create("tenantId", json!("other")).refused(403, "forbidden");
    create("configurable", json!({"version": 1, "ai": {"provider": "nobody"}})).invalid();
    let forced = host.with("openwop-force-engine-version", "1");
    forced
        .post("/runs", json!({"workflowId": "test"}))
        .refused(403, "force_engine_version_forbidden");
    assert_eq!(host.run_ids().len(), 0);

    create("tenantId", json!("default")).is(201);
    create("configurable", json!({"version": 1, "ai": null, "budget": null})).is(201);
}

#[test]
fn the_etag_changes_exactly_when_the_snapshot_does() {
    let host = Host::start();
    let run = host.launch("steps: {gate: {type: approval, title: Go on?, quorum: 2}}", json!({}));
    run.until("node.suspended");
    let waiting = run.get("");
    let etag = waiting.header("etag").unwrap();
    let cached = run.with("if-none-match", etag);
    assert!(etag.starts_with('"'), "{etag} is not strong");
    assert_eq!(cached.get("").is(304), Value::Null);

    run.decide("gate", "accept").is(200);
    assert_eq!(run.get("").text, waiting.text);
    cached.get("").is(304);

    run.by(&host.person("second")).decide("gate", "accept").is(200);
    let completed = cached.get("");
    assert_eq!(completed.is(200)["status"], "completed");
    assert_ne!(completed.header("etag"), Some(etag));
    run.with_unknown_id().with("if-none-match", "*").get("").refused(404, "not_found");
}

/// Follows `nextCursor` to the end, and returns the ids on each page.
fn pages(client: &Client, query: &str) -> Vec<Vec<String>> {
    let (mut pages, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("/runs?{query}{cursor}")).is(200);
        wire::check(&page, "runs*:array nextCursor:text");
        items(&page["runs"]).iter().for_each(wire::check_snapshot);
        pages.push(items(&page["runs"]).iter().map(|run| text(&run["runId"]).to_owned()).collect());
        let Some(next) = page["nextCursor"].as_str() else { return pages };
        cursor = format!("&cursor={next}");
    }
}

#[test]
fn the_list_is_newest_first_and_pages_under_its_filters() {
    let host = Host::start();
    host.register("waits", GATE);
    host.register("ends", NOOP);
    let start = |n: usize| host.start_run(["ends", "waits"][n % 2], json!({})).id;
    let mut newest_first: Vec<_> = (0..6).map(start).collect();
    newest_first.reverse();
    let waiting: Vec<_> = newest_first.iter().step_by(2).cloned().collect();

    assert_eq!(pages(&host, "limit=4"), [&newest_first[..4], &newest_first[4..]]);
    assert_eq!(pages(&host, "limit=3").len(), 2);
    assert_eq!(pages(&host, "limit=99999999999999999999&tag=ignored"), [newest_first]);
    assert_eq!(pages(&host, "limit=2&workflowId=waits").concat(), waiting);
    assert_eq!(pages(&host, "limit=1&status=waiting-approval").concat(), waiting);
    assert_eq!(pages(&host, "workflowId=waits&status=completed").concat().len(), 0);
    assert_eq!(pages(&host, "workflowId=unknown").concat().len(), 0);
}

#[test]
fn a_page_is_full_though_runs_leave_its_status_while_it_is_read() {
    let host = Host::start();
    host.register("waits", ASLEEP);
    host.register("ends", NOOP);
    let [a, b, c] = [(); 3].map(|()| {
        let running = host.start_run("waits", json!({})).id;
        (0..3).for_each(|_| drop(host.start_run("ends", json!({})).ended()));
        running
    });
    // The rows as a list would have read them just before those runs ended.
    host.database.execute("UPDATE $runs SET status = 'running'");
    assert_eq!(pages(&host, "limit=2&status=running"), [vec![c, b], vec![a]]);
}

#[test]
fn a_page_is_clamped_to_the_advertised_size_and_new_runs_do_not_shift_the_next() {
    let host = Host::start();
    let most = host.get("/.well-known/openwop").is(200)["runList"]["maxPageSize"].as_u64().unwrap();
    let oldest = host.launch(NOOP, json!({}));
    concurrently(most as usize, |_| host.start_run("test", json!({})));
    let page = host.get("/runs?limit=1000").is(200);
    assert_eq!(items(&page["runs"]).len() as u64, most);
    host.start_run("test", json!({}));
    assert_eq!(pages(&host, &format!("cursor={}", text(&page["nextCursor"]))), [[oldest.id]]);
}

#[test]
fn the_list_refuses_a_cursor_that_it_did_not_issue() {
    let host = Host::start();
    for id in ["one", "two"] {
        host.register(id, NOOP);
        host.start_run(id, json!({}));
    }
    let cursor = |path| text(&host.get(path).is(200)["nextCursor"]).to_owned();
    let (ours, another_lists) = (cursor("/runs?limit=1"), cursor("/api/workflows?limit=1"));
    for cursor in ["12", "not-a-cursor", &ours[1..], &another_lists] {
        host.get(&format!("/runs?cursor={cursor}")).invalid().saying("cursor");
    }
    host.tenant("other").get(&format!("/runs?cursor={ours}")).invalid();
    for query in ["limit=0", "limit=-1", "limit=ten", "status=done"] {
        host.get(&format!("/runs?{query}")).invalid();
    }
}

#[test]
fn dedup_admits_one_active_run_for_each_scope() {
    let host = Host::start();
    host.register("test", ASLEEP);
    let enforcing = host.with("openwop-dedup", "enforce");
    let body = |scope| json!({"workflowId": "test", "scopeId": scope});

    let replies = concurrently(8, |_| enforcing.post("/runs", body("order-1")));
    assert_eq!(host.run_ids().len(), 1);
    assert_eq!(replies.iter().filter(|reply| reply.status == 201).count(), 1);
    for reply in replies.iter().filter(|reply| reply.status != 201) {
        assert!(reply.refused(409, "run_already_active").header("retry-after").is_some());
    }

    let retrying = enforcing.keyed(&fresh_key());
    host.restart();
    retrying.post("/runs", body("order-1")).refused(409, "run_already_active");
    host.run_named(&host.run_ids()[0]).cancel().is(200);
    retrying.create(body("order-1"));

    host.create(body("order-1"));
    host.create(body("order-2"));
    enforcing.post("/runs", body("order-2")).refused(409, "run_already_active");
    enforcing.create(body("order-3"));
    let other = host.tenant("other").with("openwop-dedup", "enforce");
    other.register("test", ASLEEP);
    other.create(body("order-1"));
}

#[test]
fn a_draining_pause_lets_the_call_finish_and_starts_nothing_more() {
    let (host, mock) = (Host::start(), Mock::start());
    let source = format!(
        "steps: {{call: {{type: http, url: '{}'}}, next: {{type: noop, after: call}}}}",
        mock.url
    );
    let run = host.launch(&source, json!({}));
    let call = mock.next();
    run.post(":pause", json!({"reason": "a look"})).is(202);
    assert_eq!(run.status(), "paused");
    call.answer(Answer::status(200));
    assert_eq!(run.until("run.paused")["reason"], "a look");
    assert_eq!(types(&run.log())[2..], ["node.completed", "run.paused"]);

    host.restart();
    assert_eq!(run.status(), "paused");
    run.post(":resume", json!({})).is(202);
    assert_eq!(run.steps_with("node.completed"), ["call", "next"]);
    assert_eq!(mock.requests().len(), 1);
}

#[test]
fn an_immediate_pause_cuts_the_call_and_a_resume_makes_it_again() {
    let (host, mock) = (Host::start(), Mock::start());
    let run = host.launch(CALL, json!({"url": mock.url}));
    let cut = mock.next();
    run.post(":pause", json!({"drainPolicy": "at-once"})).invalid().saying("immediate");
    run.post(":pause", json!({"drainPolicy": "immediate"})).is(202);
    cut.until_abandoned();
    let paused =
        json!({"drainPolicy": "immediate", "interruptedNodeId": "call", "interruptedAttempt": 1});
    assert_eq!(run.until("run.paused"), paused);

    run.post(":resume", json!({})).is(202);
    let again = mock.next().answer(Answer::status(200));
    assert_eq!(again.header("idempotency-key"), mock.requests()[0].header("idempotency-key"));
    let after_start =
        ["run.paused", "run.resumed", "node.started", "node.completed", "run.completed"];
    assert_eq!(types(&run.ended())[2..], after_start);
}

#[test]
fn a_waiting_run_cannot_be_paused_and_a_paused_one_can_be_cancelled() {
    let host = Host::start();
    let waiting = host.launch(GATE, json!({})).suspended();
    let details = waiting.post(":pause", json!({})).refused(409, "run_state_conflict").details();
    assert_eq!(details["runStatus"], "waiting-approval");
    let paused = host.launch(ASLEEP, json!({}));
    paused.post(":pause", json!({})).is(202);
    paused.cancel().is(200);
    assert_eq!(paused.status(), "cancelled");
}
