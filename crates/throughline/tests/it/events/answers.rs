//! What an endpoint can ask of the host by its answer, and what the log keeps of that.

use super::helpers::*;

#[test]
fn retry_after_holds_back_every_request_even_across_a_restart() {
    let (host, endpoint) = (publisher().with_fake_clock(), Endpoint::healthy());
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({}));
    endpoint.on_delivery(|_| Some(Answer::status(429).header("retry-after", "3600")));
    let mut events = vec![publish(&host)];
    let refused = subscription.until_logged(1).remove(0);
    let hold = span(&refused["timestamp"], &subscription.view()["held_until"]).as_secs();
    assert!((3600..3660).contains(&hold), "{hold}");

    endpoint.answer(204);
    events.extend(publish_many(&host, 20));
    host.restart();
    assert_eq!(
        subscription.act("/recover").is(202)["held_until"],
        subscription.view()["held_until"]
    );
    // Only a test event goes out during the hold.
    let test = subscription.test();
    assert_eq!(endpoint.ids(), [events[0].clone(), test]);
    host.kill();
    host.advance_clock(3660);
    host.restart();
    endpoint.receive(23);
    assert_same_ids(&endpoint.ids()[2..], &events);
    assert_eq!(subscription.view().get("held_until"), None);
}

#[test]
fn a_new_url_ends_the_hold_of_the_old_one() {
    let (host, old, new) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    let subscription = Subscription::by_operator(&host, &old.url, json!({}));
    old.on_delivery(|_| Some(Answer::status(503).header("retry-after", "3600")));
    let event = publish(&host);
    subscription.until_logged(1);
    subscription.patch(json!({"url": new.url})).is(200);
    new.receive_event(&event);
}

#[test]
fn a_410_pauses_the_subscription_and_loses_nothing() {
    let (host, endpoint) = (publisher(), Endpoint::answering(410));
    let subscription = Subscription::new(&host, &endpoint);
    let mut events = vec![publish(&host)];
    assert_eq!(subscription.until_status("paused")["reason"], "endpoint_gone");
    events.push(publish(&host));
    assert_eq!(subscription.act("/recover").is(202)["status"], "paused");
    assert_eq!(endpoint.ids(), events[..1]);

    endpoint.answer(204);
    subscription.act("/resume").is(200);
    endpoint.receive(3);
    assert_same_ids(&endpoint.ids()[1..], &events);
}

#[test]
fn the_log_keeps_the_first_kib_of_a_failing_answer_without_the_subscriptions_headers() {
    let (host, endpoint) = (publisher_without_retries(), Endpoint::healthy());
    let headers = json!({"headers": {"authorization": "Bearer hunter2-hunter2"}});
    let subscription = Subscription::by_operator(&host, &endpoint.url, headers);
    let long = format!("x{}", "é".repeat(40_000));
    for (index, (status, body, kept)) in [
        (422, "no such\0 <b>order</b>", Some("no such\0 <b>order</b>")),
        (500, &long, Some(&long[..1023])),
        (401, "bad token hunter2-hunter2.", Some("bad token [REDACTED].")),
        (500, "", None),
        (200, "thanks", None),
    ]
    .into_iter()
    .enumerate()
    {
        let body = body.to_owned();
        endpoint.on_delivery(move |_| Some(Answer::status(status).body("text/plain", &body)));
        publish(&host);
        let attempt = subscription.until_logged(index + 1).remove(index);
        assert_eq!(attempt.get("response_body").map(text), kept);
    }
}

#[test]
fn a_paused_endpoint_can_be_tested_before_its_backlog_is_released() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let ada = customer(&host, "ada", "shop");
    let subscription = Subscription::new(&ada, &endpoint);
    let under_api = Subscription::under_api(&ada, &subscription.id);
    subscription.act("/pause").is(200);
    let backlog = publish(&host);
    let failing = under_api.test();
    endpoint.answer(204);
    let passing = under_api.test();
    assert_eq!(outcomes(&subscription.attempts("")), ["1 undeliverable 500", "1 delivered 204"]);
    assert!(signatures::passes_eep(&endpoint.receive_event(&passing), subscription.secret()));
    let view = subscription.view();
    assert_eq!((text(&view["status"]), &view["undelivered"]), ("paused", &json!(0)));

    subscription.act("/resume").is(200);
    endpoint.receive_event(&backlog);
    let last = publish(&host);
    endpoint.receive_event(&last);
    assert_eq!(endpoint.ids(), [failing, passing, backlog, last]);
}
