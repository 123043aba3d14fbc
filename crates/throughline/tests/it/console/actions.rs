//! What a page offers is what the API accepts.

use throughline_protocol::api::forks::{ForkMode, ForkRequest};
use throughline_protocol::api::runs::NewRun;
use throughline_service::runs::StartHeaders;
use throughline_service::{Caller, Input, Service, Settings};

use super::*;
use crate::sources::{ASLEEP, GATE, NOOP};

const FAILS: &str = "steps: {stop: {type: fail}}";
const CALLS_CHILD: &str = "steps: {sub: {type: workflow, workflow: child}}";
const FOUR_EYES: &str = "
steps:
  gate: {type: approval, self_approval: false}
  pay: {type: noop, after: gate}";

/// `reserve` is undone by a call to `inputs.undo`, once `wait` is rejected or cancelled.
const UNDOABLE: &str = "
inputs: {undo: string}
steps:
  reserve: {type: noop, compensate: {type: http, url: '{{ inputs.undo }}'}}
  wait: {type: approval, after: reserve}";

/// `step` is "Fork from this step". Each change comes twice, so that its result is tried too.
const ACTIONS: [&str; 11] = [
    "replay", "branch", "step", "retry", "retry", "pause", "pause", "resume", "resume", "cancel",
    "cancel",
];

/// The forms that a run's page has: each action, and the event that a fork from the step starts at.
fn offered(browser: &Browser, run: &Run) -> (Vec<String>, Option<String>) {
    let page = browser.get(&page_of(run)).text;
    let (head, step_form) = page.split_once(r#"<form id="again-"#).unwrap_or((&page, ""));
    let from = all_between(step_form, r#"name="from" value=""#, "\"").pop();
    let mut actions = all_between(head, r#"name="action" value=""#, "\"");
    actions.extend(from.is_some().then(|| "step".to_owned()));
    (actions, from)
}

fn is_accepted(client: &Client, run: &Run, action: &str, from: u64) -> bool {
    let reply = match action {
        "replay" => client.post(&run.path(":fork"), json!({"mode": "replay"})),
        "branch" => client.post(&run.path(":fork"), json!({"mode": "branch", "fromSeq": 0})),
        "step" => client.post(&run.path(":fork"), json!({"mode": "branch", "fromSeq": from})),
        "retry" => client.post(&format!("/api{}", run.path("/retry")), json!({})),
        "cancel" => run.by(client).cancel(),
        _ => client.post(&run.path(&format!(":{action}")), json!({})),
    };
    assert!(reply.status < 500, "{}", reply.text);
    reply.status < 300
}

/// Checks the first page against `expected`, and then tries every action, looking at the page first.
#[track_caller]
fn walk(case: &str, client: &Client, run: &Run, expected: &str) {
    let browser = Browser::of(client);
    assert_eq!(offered(&browser, run).0.join(" "), expected, "{case}");
    // The page selects the step that started last. A compensation is no step to fork from.
    let log = run.get("/events/poll?timeout=1").json();
    let starts = log["events"].as_array().into_iter().flatten();
    let latest = starts.rev().find(|event| event["type"] == "node.started");
    let latest = latest.filter(|event| !text(&event["nodeId"]).ends_with(":compensate"));
    let latest = latest.and_then(|event| event["sequence"].as_u64());
    for action in ACTIONS {
        let (actions, from) = offered(&browser, run);
        let from = from.map(|from| from.parse().unwrap()).or(latest);
        // Cancelling twice is accepted and changes nothing, so the page leaves it out.
        let is_repeat = action == "cancel" && run.get("").json()["status"] == "cancelling";
        if !is_repeat && (action != "step" || from.is_some()) {
            let is_offered = actions.iter().any(|offer| offer == action);
            let is_accepted = is_accepted(client, run, action, from.unwrap_or(0));
            assert_eq!(is_offered, is_accepted, "{case}: {action}");
        }
    }
}

fn fork(host: &Client, run: &Run, path: &str, body: Value) -> Run {
    let path = if path == "/retry" { format!("/api{}", run.path(path)) } else { run.path(path) };
    host.run_named(text(&host.post(&path, body).is(201)["runId"]))
}

#[test]
fn a_runs_page_offers_exactly_what_the_api_accepts_in_each_state() {
    let (host, api) = (Host::start(), Mock::start());
    api.script(|request| (request.line == "GET /quick").then(|| Answer::status(204)));
    let start = |source| host.launch(source, json!({}));
    let ended = |run: Run| (run.ended(), run).1;
    let undoing = |path: &str| {
        host.launch(UNDOABLE, json!({"undo": format!("{}/{path}", api.url)})).suspended()
    };
    let check = |case, run: Run, expected| walk(case, &host, &run, expected);

    check("running", start(ASLEEP), "pause branch replay cancel step");
    let paused = start(ASLEEP);
    paused.post(":pause", json!({})).is(202);
    check("paused", paused, "resume branch replay cancel step");
    check("waiting", start(GATE).suspended(), "branch replay cancel step");
    check("completed", ended(start(NOOP)), "branch replay step");
    check("failed", ended(start(FAILS)), "branch replay retry step");

    let one_at_a_time = &format!("concurrency: {{limit: 1}}\n{ASLEEP}");
    let _first = start(one_at_a_time);
    check("queued", start(one_at_a_time), "branch replay cancel");

    let retried = ended(start(FAILS));
    let retry = ended(fork(&host, &retried, "/retry", json!({})));
    check(
        "a replay",
        fork(&host, &retry, ":fork", json!({"mode": "replay"})),
        "branch replay step",
    );
    check("already retried", retried, "branch replay step");
    check("a retry that failed", retry, "branch replay retry step");

    let child_of =
        |parent: &Run| host.run_named(text(&parent.until("node.dispatched")["childRunId"]));
    host.register("child", FAILS);
    check(
        "a failed child",
        ended(child_of(&ended(start(CALLS_CHILD)))),
        "branch replay retry step",
    );
    host.register("child", ASLEEP);
    let parent = start(CALLS_CHILD);
    let child = child_of(&parent);
    parent.cancel().is(200);
    check("a cancelled child", ended(child), "branch replay step");

    let undone = undoing("quick");
    undone.decide("wait", "reject").is(200);
    check("undone", ended(undone), "branch replay step");
    let failing = undoing("held");
    failing.decide("wait", "reject").is(200);
    check("failed, and undoing", failing, "branch replay step");
    let cancelling = undoing("held");
    cancelling.cancel().is(200);
    check("cancelled, and undoing", cancelling, "branch replay");

    let approved = start(FOUR_EYES).suspended();
    approved.by(&host.person("bob")).decide("gate", "accept").is(200);
    check("past an approval that holds for one run", ended(approved), "branch replay");

    host.register("scoped", GATE);
    let alone = host.with("openwop-dedup", "enforce");
    let in_scope = || alone.create(json!({"workflowId": "scoped", "scopeId": "order-7"}));
    let rejected = in_scope().suspended();
    rejected.decide("gate", "reject").is(200);
    let (rejected, rival) = (ended(rejected), in_scope());
    walk("while another run has its scope", &host, &rejected, "branch replay step");
    rival.cancel().is(200);
    check("once its scope is free", rejected, "branch replay retry step");

    let orphan = ended(start(FAILS));
    host.delete("/api/workflows/test").is(204);
    check("of a deleted workflow", orphan, "replay");

    let erased = ended(start(FAILS));
    host.delete(&format!("/api{}", erased.path(""))).is(204);
    check("erased", erased, "");
}

#[test]
fn a_runs_page_offers_exactly_what_the_api_accepts_from_each_key() {
    let host = Host::start();
    for (scopes, on_running, on_failed) in [
        (json!(["runs:read"]), "", ""),
        (json!(["runs:read", "runs:cancel"]), "pause cancel", ""),
        (json!(["runs:read", "runs:create"]), "branch replay step", "branch replay retry step"),
    ] {
        let key = host.post("/api/keys", json!({"scopes": scopes})).is(201);
        let (client, case) = (host.with_api_key(text(&key["key"])), scopes.to_string());
        walk(&case, &client, &host.launch(ASLEEP, json!({})), on_running);
        walk(&case, &client, &host.launch(FAILS, json!({})), on_failed);
    }
}

#[test]
fn an_approvals_page_has_a_form_exactly_for_those_whose_answer_is_taken() {
    let host = Host::start();
    let (ann, bob) = (host.person("ann"), host.person("bob"));
    let (viewer, stranger) = (host.key(&["--role", "viewer"]), host.tenant("other"));
    let visitors = [Some(&*host), Some(&ann), Some(&bob), Some(&viewer), Some(&stranger), None];
    for (settings, query, expected) in [
        ("title: Go on?", "", [true, true, true, true, true, true]),
        ("title: Go on?", "?intent=inspect", [false; 6]),
        ("title: Go on?", "?expires_in=0", [false; 6]),
        ("approvers: [ann]", "", [false, true, false, false, false, false]),
        ("quorum: 2", "", [true, true, true, false, false, false]),
        ("self_approval: false", "", [false, true, true, false, false, false]),
    ] {
        let source =
            format!("steps: {{gate: {{type: approval, actions: [accept, ask], {settings}}}}}");
        let run = host.launch(&source, json!({})).suspended();
        let page = link_page(&host, &run, query);
        for (visitor, expected) in visitors.into_iter().zip(expected) {
            let browser = visitor.map_or_else(|| Browser::anonymous(&host), Browser::of);
            let has_form = browser.page(&page).contains(r#"value="accept""#);
            // A question passes the same checks as a vote, and leaves the approval open.
            let reply = browser.submit(&page, &[("action", "ask"), ("comment", "Why?")]);
            assert_eq!((has_form, reply.status == 303), (expected, expected), "{settings}{query}");
        }
    }
}

/// No page has a button for it, so this asks the service itself.
#[test]
fn the_service_says_that_a_run_can_be_erased_exactly_when_it_can() {
    wait("the service", async {
        let service = Service::start(world_in_memory(), Settings::default());
        let tenant = service.world.store.ensure_tenant("default").await.unwrap();
        let admin = Caller::local(tenant, "admin");
        let start = async |id: &str, source: &str| {
            let workflow =
                throughline_engine::definition::load(source.as_bytes(), Some(id)).unwrap();
            let workflows = &service.runtime.workflows;
            workflows.register(admin.tenant(), &workflow, String::new(), |_| None).await.unwrap();
            let run =
                Input::of(&NewRun { workflow_id: Some(id.to_owned()), ..NewRun::default() }, None);
            let created = service.create_run(&admin, StartHeaders::default(), run).await.unwrap();
            created.decode().unwrap().run_id.url_form()
        };
        let (live, source) = (start("slow", ASLEEP).await, start("quick", NOOP).await);
        let request =
            ForkRequest { mode: ForkMode::Replay, from_seq: None, run_options_overlay: None };
        let replay = service.fork_run(&admin, &source, Input::of(&request, None)).await.unwrap();
        let replay = replay.decode().unwrap().run_id.url_form();

        for (run, expected) in [(&live, false), (&source, false), (&replay, true), (&source, true)]
        {
            let said = service.get_run_details(&admin, run).await.unwrap().actions.erase;
            let erased = service.erase_run(&admin, run, Input::of(&(), None)).await;
            assert_eq!((said, erased.is_ok()), (expected, expected), "{run}");
        }
        service.world.stop().await;
    });
}
