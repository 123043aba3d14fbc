//! Rate limits, and shedding a tenant's flood.

use super::*;
use crate::sources::ASLEEP;

#[test]
fn a_key_past_its_rate_is_told_when_to_return_and_no_other_is() {
    let host = host(&["--rate-limit", "3/1h"], &[]);
    host.get("/runs").is(200);
    host.get("/eep/events").is(200);
    publish(&host);
    let by_query = host.anonymous().get(&format!("/eep/stream?api_key={}", Host::ADMIN_KEY));
    let refusals = [host.get("/runs"), host.post("/api/events", event(json!({}))), by_query];
    for refusal in &refusals {
        refusal.refused(429, "rate_limited");
        let seconds: u32 = refusal.header("retry-after").unwrap().parse().unwrap();
        assert!((3000..=3600).contains(&seconds), "{seconds}");
        assert_eq!(refusal.header("ratelimit-policy"), Some(r#""requests"; q=3; w=3600"#));
    }
    assert!(refusals[2].json()["did_rate_limit_key"].is_string());
    host.get("/readyz").is(200);
    assert_eq!(host.get("/metrics").status, 200);
    assert_eq!(history(&host.person("other"), "source=shop").len(), 1);
    until_metric(&host, r#"requests_total{surface="api",status="429"}"#, 1);
}

#[test]
fn a_rate_that_makes_no_sense_is_refused() {
    for rate in ["100", "0/1s", "5/10ms", "5/2d", "many/1s"] {
        assert_contains(&failed_start(&["--rate-limit", rate], &[]).stderr, "such as 100/1s");
    }
}

#[test]
fn a_flood_is_shed_for_its_own_tenant_alone() {
    let host = host(&["--max-requests", "2"], &[]);
    let (acme, slow) = (host.tenant("acme"), Mock::start());
    // Each stays under way until the endpoint answers its challenge.
    let flood = [1, 2].map(|number| {
        let request = subscribe_request(&format!("{}/{number}", slow.url), json!({}));
        (acme.begin("POST", "/eep/subscribe", request.to_string()), slow.next())
    });
    for shed in [acme.post("/api/events", event(json!({}))), acme.get("/eep/events")] {
        shed.refused(503, "service_unavailable").saying("too many requests");
        assert_eq!(shed.header("retry-after"), Some("1"));
    }
    publish(&host);
    acme.get("/.well-known/openwop").is(200);
    assert_eq!(metric(&host, "requests_shed_total"), 2.0);

    // A client that hangs up leaves no load behind either.
    let [(answered, challenge), (abandoned, _held)] = flood;
    challenge.answer(Answer::status(404));
    answered.reply();
    drop(abandoned);
    until_metric(&host, "requests_under_way", 0);
    assert_eq!(history(&acme, "limit=9").len(), 0);
}

#[test]
fn streams_and_waiting_requests_are_no_load() {
    let host = host(&["--max-requests", "1"], &[]);
    let run = host.launch(ASLEEP, json!({}));
    let _open = (run.stream(""), host.stream("/eep/stream"), crate::pulse::Socket::open(&host));
    let waiting = host.begin("POST", "/api/workflows/test/run", "");
    until_metric(&host, "requests_waiting", 1);
    let poll = host.begin("GET", &run.path("/events/poll?afterSequence=99"), "");
    until_metric(&host, "requests_waiting", 2);
    publish(&host);
    for id in host.run_ids() {
        host.run_named(&id).cancel().is(200);
    }
    assert_eq!(
        [&waiting.reply().is(200)["status"], &poll.reply().is(200)["status"]],
        ["cancelled"; 2]
    );
}
