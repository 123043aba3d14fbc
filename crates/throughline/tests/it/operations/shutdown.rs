//! What a stop lets finish, and what it leaves to the next process.

use super::*;
use crate::sources::{ASLEEP, CALL};

const LONG_SHUTDOWN: [&str; 2] = ["--shutdown-timeout", "1h"];

fn begin_to_stop(host: &Host) {
    host.signal("TERM");
    let is_unready = |reply: &Reply| reply.status == 503;
    // A connection that is made just as the host begins to stop is closed as idle.
    let ask = || host.begin("GET", "/readyz", "").reply_within(DEADLINE).filter(is_unready);
    eventually("the host to be unready", ask).saying("stopping");
}

#[test]
fn work_under_way_finishes_and_new_work_is_left_to_the_next_process() {
    let (host, shop, endpoint) = (host(&LONG_SHUTDOWN, &[]), Mock::start(), Endpoint::holding());
    let source = "
inputs: {url: string}
steps:
  first: {type: http, url: '{{ inputs.url }}/first'}
  second: {type: http, after: first, url: '{{ inputs.url }}/second'}";
    let subscription = Subscription::with(&host, &endpoint, json!({}));
    let (run, event) = (host.launch(source, json!({"url": shop.url})), publish(&host));
    let (call, delivery) = (shop.next(), endpoint.next());
    let mut stream = run.stream("");
    let challenged = Mock::start();
    let request = subscribe_request(&challenged.url, json!({})).to_string();
    let (request, challenge) = (host.begin("POST", "/eep/subscribe", request), challenged.next());

    begin_to_stop(&host);
    for refusal in [host.get("/runs"), host.get("/eep/events")] {
        refusal.refused(503, "service_unavailable");
        assert_eq!(refusal.header("retry-after"), Some("1"));
    }
    host.get("/healthz").is(200);
    call.answer(Answer::status(200));
    stream.until("node.completed");
    if let Database::Postgres(database) = &*host.database {
        assert_eq!(database.sql("SELECT count(*) FROM throughline.live_nodes"), "1");
    }
    delivery.answer(Answer::status(204));
    let echo = challenge.request.line.split("hub.challenge=").nth(1).unwrap().to_owned();
    challenge.answer(Answer::status(200).body("text/plain", echo.split('&').next().unwrap()));
    request.reply().is(201);
    let outcome = host.finish();
    assert_eq!((outcome.code, &*outcome.stderr, shop.requests().len()), (Some(0), "", 1));

    host.restart();
    assert_eq!(shop.next().answer(Answer::status(200)).line, "GET /second");
    run.outputs();
    assert_eq!(outcomes(&subscription.attempts("")), ["1 delivered 204"]);
    assert_eq!(endpoint.ids(), [event]);
}

#[test]
fn a_call_that_may_not_be_repeated_is_made_rather_than_left_in_doubt() {
    let (host, shop) = (host(&LONG_SHUTDOWN, &[]), Mock::start());
    let source = "
inputs: {url: string}
steps:
  first: {type: http, url: '{{ inputs.url }}'}
  pay: {type: http, after: first, method: POST, url: '{{ inputs.url }}', at_most_once: true}";
    let run = host.launch(source, json!({"url": shop.url}));
    let first = shop.next();
    begin_to_stop(&host);
    first.answer(Answer::status(200));
    shop.next().answer(Answer::status(200));
    host.finish().succeeded();
    host.restart();
    assert_eq!(run.status(), "completed");
}

#[test]
fn a_request_that_waits_is_answered_and_an_idle_connection_is_closed() {
    let host = host(&LONG_SHUTDOWN, &[]);
    host.register("test", ASLEEP);
    let _idle = std::net::TcpStream::connect(host.url().trim_start_matches("http://")).unwrap();
    let waiting = host.begin("POST", "/api/workflows/test/run?timeout=1h", "");
    let polled = host.start_run("test", json!({})).path("/events/poll?afterSequence=99&timeout=60");
    let poll = host.begin("GET", &polled, "");
    until_metric(&host, "requests_waiting", 2);
    host.stop().succeeded();
    assert_eq!(waiting.reply().is(202)["status"], "running");
    assert_eq!(poll.reply().is(200)["events"], json!([]));
}

#[test]
fn the_wait_ends_at_its_limit_or_at_a_second_signal() {
    for limit in ["1ms", "1h"] {
        let (host, shop) = (host(&["--shutdown-timeout", limit], &[]), Mock::start());
        let run = host.launch(CALL, json!({"url": shop.url}));
        let _never_answered = shop.next();
        if limit == "1h" {
            begin_to_stop(&host);
        }
        let outcome = host.stop();
        outcome.succeeded();
        assert_contains(&outcome.stderr, "work under way");
        host.restart();
        shop.next().answer(Answer::status(200));
        run.outputs();
    }
}
