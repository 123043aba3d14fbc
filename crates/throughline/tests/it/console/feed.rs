//! Events and subscriptions, for an operator and for one customer.

use super::*;
use crate::sources::NOOP;

fn publish(host: &Client, source: &str, kind: &str, count: usize) -> Vec<String> {
    let events = vec![json!({"source": source, "type": format!("com.example.{kind}.paid")}); count];
    let reply = host.post("/api/events", events.into()).is(201);
    items(&reply["ids"]).iter().map(|id| text(id).to_owned()).collect()
}

fn subscribe(host: &Client, source: &str, url: &str) -> String {
    let terms =
        json!({"source": source, "types": ["com.example.order.*"], "url": url, "owner": source});
    format!("/subscriptions/{}", text(&host.post("/api/subscriptions", terms).is(201)["id"]))
}

fn customer(host: &Host, name: &str) -> Client {
    host.key(&["--name", name, "--source", name])
}

#[test]
fn history_pages_backwards_through_exactly_what_the_api_shows() {
    let host = Host::start();
    host.register("test", NOOP);
    publish(&host, "acme", "order", 30);
    for _ in 0..60 {
        host.start_run("test", json!({}));
    }
    publish(&host, "globex", "order", 2);
    let readers = [
        (Client::clone(&host), 272),
        (host.key(&["--scopes", "read:events"]), 32),
        (host.key(&["--scopes", "read:events", "--source", "acme", "--source", "test"]), 30),
    ];
    for (reader, count) in readers {
        let history = reader.get("/eep/events?limit=1000").is(200);
        let expected: Vec<_> =
            items(&history["events"]).iter().rev().map(|event| text(&event["id"])).collect();
        let pages = Browser::of(&reader).pages("/events").concat();
        assert_eq!(all_between(&pages, r#"href="/console/events/"#, "?"), expected);
        assert_eq!(expected.len(), count);
    }
}

#[test]
fn a_confined_key_reaches_only_its_own_entity() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let run = host.launch(NOOP, json!({}));
    let (acme, _globex) = (Browser::of(&customer(&host, "acme")), customer(&host, "globex"));
    let foreign_event = publish(&host, "globex", "order", 1).remove(0);
    let [own, foreign] = ["acme", "globex"].map(|source| subscribe(&host, source, &endpoint.url));
    assert_eq!(destination(&acme.get("")), "/events");
    for path in ["/events", "/subscriptions", &own] {
        assert_lacks(&acme.page(path), "globex");
    }
    for path in [
        "/runs",
        &page_of(&run),
        "/workflows",
        "/workflows/test",
        "/approvals",
        "/events?source=globex",
    ] {
        assert_refused(&acme.get(path), 403, "confined");
    }
    assert_refused(&acme.get(&format!("/events/{foreign_event}")), 404, "may not see it");
    assert_refused(&acme.get(&foreign), 404, "no such subscription");
    for action in ["pause", "resume", "test", "redeliver", "recover"] {
        assert_refused(&acme.submit(&foreign, &[("action", action)]), 404, "no such subscription");
    }
    let asked = acme.act(&own, &[("action", "redeliver"), ("event", &foreign_event)]);
    assert_contains(&acme.page(&asked), "Not all could be queued");

    acme.act(&own, &[("action", "test")]);
    assert_eq!(
        endpoint.next().answer(Answer::status(200)).json()["type"],
        "com.eep.subscription.test"
    );
}

#[test]
fn the_backlog_counts_matching_events_and_a_skip_leaves_a_gap() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let _acme = customer(&host, "acme");
    let (admin, path) = (Browser::of(&host), subscribe(&host, "acme", &endpoint.url));
    let backlog = || between(&admin.page(&path), r#"id="backlog">"#, "<");
    admin.act(&path, &[("action", "pause")]);
    assert_eq!(backlog(), "0");
    publish(&host, "acme", "invoice", 40);
    publish(&host, "acme", "order", 110);
    assert_eq!(backlog(), "110");
    assert_contains(&admin.page("/subscriptions"), ">110<");

    admin.act(&path, &[("action", "skip")]);
    assert_contains(&admin.page(&path), "110 events were skipped");
    assert_eq!(backlog(), "0");
    publish(&host, "acme", "order", 1);
    endpoint.next().answer(Answer::status(500));
    eventually("the attempt", || {
        admin.page(&path).contains("500 Internal Server Error").then_some(())
    });
    assert_eq!(backlog(), "1", "a delivery that awaits its retry");
}

#[test]
fn a_subscriptions_page_offers_only_the_actions_that_would_succeed() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let owner = host.post("/api/keys", json!({"name": "acme", "sources": ["acme"]})).is(201);
    let (admin, path) = (Browser::of(&host), subscribe(&host, "acme", &endpoint.url));
    let buttons = || all_between(&admin.page(&path), r#"<button id=""#, "\"");
    let redeliverable = || all_between(&admin.page(&path), r#"name="event" value=""#, "\"");
    assert_eq!(buttons(), ["test", "pause"]);

    let events = publish(&host, "acme", "order", 1);
    endpoint.next().answer(Answer::status(200));
    eventually("the attempt", || (redeliverable() == events).then_some(()));
    let other_types = json!({"types": ["com.example.invoice.*"]}).to_string();
    host.send("PATCH", &format!("/api{path}"), other_types).is(200);
    assert_contains(&admin.page(&path), &events[0]);
    assert!(redeliverable().is_empty(), "the event no longer matches");

    admin.act(&path, &[("action", "pause")]);
    assert_eq!(buttons(), ["test", "resume"]);
    host.delete(&format!("/api/keys/{}", text(&owner["id"]))).is(204);
    assert!(buttons().is_empty(), "without a key, not even a test event may be sent");
    assert_contains(&admin.page(&path), "no live key named");
    assert_refused(&admin.submit(&path, &[("action", "resume")]), 403, "no live key named");
}

#[test]
fn a_long_backlog_stays_exact_as_it_grows_drains_and_changes_its_types() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let _acme = customer(&host, "acme");
    let (admin, path) = (Browser::of(&host), subscribe(&host, "acme", &endpoint.url));
    let patch =
        |change: Value| host.send("PATCH", &format!("/api{path}"), change.to_string()).is(200);
    let counted = || {
        let shown = || between(&admin.page(&path), r#"id="backlog">"#, "<");
        eventually("the count", || Some(shown()).filter(|count| !count.starts_with("at least")))
    };
    patch(json!({"ordered": true}));
    admin.act(&path, &[("action", "pause")]);
    for _ in 0..6 {
        publish(&host, "acme", "order", 2);
        publish(&host, "acme", "invoice", 1000);
    }
    assert_eq!(counted(), "12");
    publish(&host, "acme", "order", 3);
    assert_eq!(counted(), "15");

    admin.act(&path, &[("action", "resume")]);
    for left in (10..15).rev() {
        endpoint.next().answer(Answer::status(200));
        eventually("the count to fall", || (counted() == left.to_string()).then_some(()));
    }
    let held = endpoint.next();
    admin.act(&path, &[("action", "pause")]);
    held.answer(Answer::status(200));
    eventually("the count to fall", || (counted() == "9").then_some(()));
    patch(json!({"types": ["com.example.*"]}));
    assert_eq!(counted(), "4,009");
}

#[test]
fn the_console_the_api_and_the_command_line_filter_subscriptions_alike() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let sources = ["acme", "globex", "initech", "umbrella"];
    let paths = sources.map(|source| {
        customer(&host, source);
        subscribe(&host, source, &format!("{}/Hooks/{}", endpoint.url, source.len()))
    });
    let [healthy, failing, paused, ended] =
        paths.each_ref().map(|path| path.rsplit('/').next().unwrap());
    host.post(&format!("/api{}/pause", paths[2]), json!({})).is(200);
    host.delete(&format!("/api{}", paths[3])).is(204);
    publish(&host, "globex", "order", 1);
    endpoint.next().answer(Answer::status(500));
    let admin = Browser::of(&host);
    eventually("the failure", || admin.page(&paths[1]).contains("is failing").then_some(()));

    let workspace = Workspace::new();
    for (name, value, expected) in [
        ("q", "hooks", &[failing, paused, healthy][..]),
        ("q", "hooks/7", &[paused]),
        ("q", healthy, &[healthy]),
        ("source", "globex", &[failing]),
        ("source", "glob", &[]),
        ("health", "failing", &[failing]),
        ("health", "healthy", &[healthy]),
        ("health", "ended", &[ended]),
    ] {
        let path = format!("/subscriptions?{name}={value}");
        assert_eq!(all_between(&admin.page(&path), r#"<tr id=""#, "\""), expected, "{path}");
        let flag = if name == "q" { "--search".to_owned() } else { format!("--{name}") };
        let mut list = workspace.command(&["subscriptions", "list", &flag, value]);
        list.env("THROUGHLINE_URL", host.url()).env("THROUGHLINE_API_KEY", Host::ADMIN_KEY);
        let printed = Process::spawn(&mut list).finish().succeeded().to_owned();
        let replied = host.get(&format!("/api{path}")).text;
        for id in [healthy, failing, paused, ended] {
            assert_eq!(
                [printed.contains(id), replied.contains(id)],
                [expected.contains(&id); 2],
                "{path}"
            );
        }
    }
    host.get("/api/subscriptions?health=fine").invalid().saying("failing");
}
