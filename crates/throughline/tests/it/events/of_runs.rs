//! `GET /eep/events`: the tenant's feed, which holds the same events as the runs' logs.

use crate::sources::{GATE, NOOP};
use crate::support::*;

/// Follows `next_cursor` to the end.
fn pages(client: &Client, query: &str) -> Vec<Vec<Value>> {
    let (mut pages, mut since) = (Vec::new(), String::new());
    loop {
        let page = client.get(&format!("/eep/events?{query}{since}")).is(200);
        wire::check(&page, "events*:array next_cursor:text");
        pages.push(items(&page["events"]).to_vec());
        let Some(cursor) = page.get("next_cursor") else { return pages };
        assert_eq!(*cursor, items(&page["events"]).last().unwrap()["id"]);
        since = format!("&since={}", text(cursor));
    }
}

/// The run events inside the feed's events.
fn run_events(client: &Client, query: &str) -> Vec<Value> {
    pages(client, query).concat().iter().map(|event| event["data"].clone()).collect()
}

fn ended_run(client: &Client, workflow_id: &str) -> Vec<Value> {
    client.register(workflow_id, NOOP);
    client.start_run(workflow_id, json!({})).ended()
}

#[test]
fn pages_of_any_size_give_the_runs_log() {
    let host = Host::start();
    let run = host.launch("steps: {gate: {type: approval, title: Go on?, quorum: 2}}", json!({}));
    for voter in [&*host, &host.person("second")] {
        run.by(voter).decide("gate", "accept").is(200);
    }
    let log = run.ended();
    host.restart();
    for limit in 1..=log.len() + 1 {
        let query = format!("limit={limit}");
        assert_eq!(run_events(&host, &query), log);
        assert_eq!(pages(&host, &query).len(), log.len().div_ceil(limit));
    }
    for senseless in ["limit=0", "limit=-3", "limit=many", "limit=99999999999999999999"] {
        assert_eq!(pages(&host, senseless).len(), 1);
    }
}

#[test]
fn a_run_event_is_a_cloud_event_from_its_workflow() {
    let host = Host::with_flags(&["--public-url", "https://flows.example"]);
    let run = host.launch(NOOP, json!({}));
    let started = run.ended().remove(0);
    let mut event = pages(&host, "").concat().remove(0);
    event.as_object_mut().unwrap().retain(|key, _| key != "eep_actor_type");
    let expected = json!({
        "specversion": "1.0", "datacontenttype": "application/json", "eep_version": "0.1",
        "id": started["eventId"], "time": started["timestamp"], "subject": run.id,
        "source": "did:web:flows.example:u:default:test",
        "type": "dev.openwop.event.run.started", "data": started,
    });
    assert_eq!(event, expected);
}

#[test]
fn since_is_exclusive_until_is_inclusive_and_source_takes_a_name_or_a_did() {
    let host = Host::with_flags(&["--public-url", "https://flows.example"]);
    let [first, second] = ["first", "second"].map(|id| ended_run(&host, id));
    let id = |event: &Value| text(&event["eventId"]).to_owned();
    let range = format!("since={}&until={}", id(&first[2]), id(&second[1]));
    assert_eq!(run_events(&host, &range), [&first[3..], &second[..=1]].concat());
    assert_eq!(run_events(&host, &format!("since={}", id(second.last().unwrap()))).len(), 0);
    assert_eq!(run_events(&host, "source=second&limit=3"), second);
    assert_eq!(run_events(&host, "source=did:web:flows.example:u:default:first"), first);
}

#[test]
fn a_reader_that_follows_concurrent_runs_misses_nothing() {
    let host = Host::start();
    let (writers, runs_each) = (6, 8);
    let first = ended_run(&host, "test");
    let followed = concurrently(writers + 1, |thread| {
        if thread < writers {
            (0..runs_each).for_each(|_| drop(host.start_run("test", json!({}))));
            return Vec::new();
        }
        let mut seen = first.clone();
        for _ in 0..2 * writers * runs_each {
            let path =
                format!("/eep/events?limit=3&since={}", text(&seen.last().unwrap()["eventId"]));
            seen.extend(
                items(&host.get(&path).is(200)["events"]).iter().map(|event| event["data"].clone()),
            );
        }
        seen
    });
    let all = run_events(&host, "limit=1000");
    assert_eq!(all.len(), first.len() * (writers * runs_each + 1));
    assert!(all.starts_with(&followed[writers]));
}

#[test]
fn a_cursor_that_is_unknown_or_another_tenants_is_410_naming_the_oldest_event() {
    let host = Host::start();
    let gone = |query: &str| {
        let reply = host.get(&format!("/eep/events?{query}"));
        reply
            .refused(410, "retention_window_exceeded")
            .json()
            .get("oldest_retained_event_id")
            .cloned()
    };
    assert_eq!(gone("since=evt_1"), Some(Value::Null));
    let (ours, theirs) = (ended_run(&host, "test"), ended_run(&host.tenant("other"), "test"));
    for cursor in ["evt_1", text(&theirs[1]["eventId"])] {
        for parameter in ["since", "until"] {
            assert_eq!(gone(&format!("{parameter}={cursor}")).as_ref(), Some(&ours[0]["eventId"]));
        }
    }
}

#[test]
fn run_events_are_hidden_from_a_key_that_may_not_read_runs() {
    let host = Host::start();
    let log = host.launch(GATE, json!({})).suspended().log();
    assert_eq!(run_events(&host.key(&["--scopes", "read:events,runs:read"]), ""), log);
    // A confined key may not read runs, even those of a workflow that has its entity's name.
    for flags in [["--scopes", "read:events"], ["--source", "another"], ["--source", "test"]] {
        let key = host.key(&flags);
        assert_eq!(key.get("/eep/events").is(200), json!({"events": []}));
        let hidden = key.get(&format!("/eep/events?since={}", text(&log[0]["eventId"]))).is(410);
        assert_eq!(hidden["oldest_retained_event_id"], Value::Null);
    }
}

#[test]
fn errors_are_eeps_own() {
    let host = Host::start();
    host.anonymous().get("/eep/events").refused(401, "unauthorized");
    host.key(&["--scopes", "runs:read"]).get("/eep/events").refused(403, "insufficient_scope");
    host.with("eep-version", "0.1").get("/eep/events").is(200);
    let reply = host.with("eep-version", "9.9").get("/eep/events");
    let problem = reply.refused(505, "eep_version_not_supported").json();
    assert_eq!(
        (text(&problem["requested_version"]), &problem["supported_versions"]),
        ("9.9", &json!(["0.1"]))
    );
}
