//! `/metrics`.

use super::*;
use crate::sources::{ASLEEP, CALL};

#[test]
fn runs_calls_commits_and_requests_are_counted_by_outcome() {
    let (host, shop) = (host(&[], &[]), Mock::start());
    let run = host.launch(CALL, json!({"url": shop.url}));
    shop.next().answer(Answer::status(503));
    drop(shop.next());
    shop.next().answer(Answer::status(200));
    run.outputs();
    let run = host.start_run("test", json!({"url": shop.url}));
    shop.next().answer(Answer::status(404));
    run.error();
    host.launch(ASLEEP, json!({})).cancel().is(200);
    host.anonymous().get("/eep/events").is(401);
    for (series, count) in [
        ("runs_started_total", 3),
        (r#"runs_ended_total{outcome="completed"}"#, 1),
        (r#"runs_ended_total{outcome="failed"}"#, 1),
        (r#"runs_ended_total{outcome="cancelled"}"#, 1),
        (r#"calls_total{kind="http",outcome="succeeded"}"#, 1),
        (r#"calls_total{kind="http",outcome="bad_status"}"#, 2),
        (r#"calls_total{kind="http",outcome="failed"}"#, 1),
        (r#"requests_total{surface="api",status="2xx"}"#, 2),
        (r#"requests_total{surface="eep",status="4xx"}"#, 1),
    ] {
        until_metric(&host, series, count);
    }
    let commits = metric(&host, r#"commits_total{outcome="committed"}"#);
    assert!(commits >= 10.0 && metric(&host, "commit_seconds_count") >= commits);
    assert!(metric(&host, "commit_seconds_sum") > 0.0);
}

#[test]
fn the_backlog_ages_until_its_event_is_delivered_or_given_up() {
    let host = host(&["--test-mode", "--retry-schedule", "1ms"], &[]);
    let endpoint = Endpoint::holding();
    let subscription = Subscription::new(&host, &endpoint);
    let age = || metric(&host, "backlog_age_seconds");
    assert_eq!(age(), 0.0);
    publish(&host);
    let held = endpoint.next();
    let first = eventually("a backlog", || Some(age()).filter(|age| *age > 0.0));
    eventually("an older backlog", || (age() > first).then_some(()));
    assert!(age() < 2.0 * DEADLINE.as_secs_f64());
    held.answer(Answer::status(204));
    until_metric(&host, "backlog_age_seconds", 0);

    endpoint.answer(500);
    publish(&host);
    for outcome in ["delivered", "failed", "undeliverable"] {
        until_metric(&host, &format!(r#"deliveries_total{{outcome="{outcome}"}}"#), 1);
    }
    until_metric(&host, "backlog_age_seconds", 0);
    subscription.act("/pause").is(200);
    until_metric(&host, "subscriptions_paused", 1);
}

#[test]
fn a_delivery_that_awaits_a_retry_is_backlog_after_a_restart_too() {
    let host = host(&["--test-mode", "--retry-schedule", "1h"], &[]);
    let endpoint = Endpoint::answering(500);
    let subscription = Subscription::new(&host, &endpoint);
    publish(&host);
    subscription.until_logged(1);
    host.restart();
    eventually("a backlog", || (metric(&host, "backlog_age_seconds") > 0.0).then_some(()));
}

#[test]
fn only_the_operator_may_scrape_and_no_request_adds_a_series() {
    let host = host(&[], &[]);
    let series = || {
        let page = host.get("/metrics");
        assert_contains(page.header("content-type").unwrap(), "text/plain; version=0.0.4");
        Vec::from_iter(page.text.lines().map(|line| line.rsplit_once(' ').unwrap().0.to_owned()))
    };
    let (before, acme) = (series(), host.tenant("acme"));
    acme.launch(ASLEEP, json!({}));
    publish(&acme);
    acme.send("BREW", "/no/such/route", "").is(404);
    assert_eq!(series(), before);

    acme.get("/metrics").refused(403, "forbidden");
    host.key(&["--scopes", "runs:read"]).get("/metrics").refused(403, "forbidden");
    host.anonymous().get("/metrics").is(401);
    host.with_api_key(METRICS_TOKEN).get("/runs").is(401);
    let without_token = Host::start();
    without_token.anonymous().get("/metrics").is(401);
    without_token.with("authorization", "Bearer ").get("/metrics").is(401);
}
