//! The delivery log. Every page that a test reads is also held to the served JSON Schema.

use super::helpers::*;

#[test]
fn each_attempt_of_the_schedule_is_a_row() {
    let host = publisher_with(&["--retry-schedule", "100ms,1s"]);
    let endpoint = Endpoint::holding();
    let subscription = Subscription::new(&host, &endpoint);
    let id = publish(&host);
    let sent = [503, 429, 410].map(|status| endpoint.next().answer(Answer::status(status)));

    let attempts = subscription.until_logged(3);
    assert_eq!(outcomes(&attempts), ["1 failed 503", "2 failed 429", "3 undeliverable 410"]);
    assert_eq!(column(&attempts, "event_id"), [&*id; 3]);
    assert_eq!(column(&attempts, "subscription_id"), [&*subscription.id; 3]);
    for (pair, wait) in attempts.windows(2).zip([100, 1000]) {
        assert!(span(&pair[0]["timestamp"], &pair[1]["timestamp"]).as_millis() >= wait);
    }
    for request in &sent {
        assert_eq!(request.body, sent[0].body);
        assert_eq!(request.header("webhook-id"), sent[0].header("webhook-id"));
        assert!(signatures::passes_eep(request, subscription.secret()));
    }
    assert!(sent[2].header("webhook-timestamp") > sent[0].header("webhook-timestamp"));
    host.restart();
    assert_eq!(subscription.attempts(""), attempts);
}

#[test]
fn pages_go_from_the_newest_back_and_filters_narrow_them() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    endpoint.on_delivery(|request| {
        Some(Answer::status(if request.json()["data"]["number"] == 1 { 500 } else { 200 }))
    });
    let subscription = Subscription::with(&host, &endpoint, json!({"ordered": true}));
    let published = publish_many(&host, 4);
    let all = subscription.until_logged(6);
    let pages = |query: &str| {
        let (mut pages, mut cursor) = (Vec::new(), String::new());
        loop {
            let page = subscription.log(&format!("{query}{cursor}"));
            pages.push(items(&page["attempts"]).to_vec());
            let Some(next) = page.get("next_cursor") else { return pages };
            cursor = format!("&cursor={}", text(next));
        }
    };

    assert_eq!(pages("limit=4"), [&all[2..], &all[..2]]);
    assert_eq!(pages("limit=3"), [&all[3..], &all[..3]]);
    assert_eq!(pages("limit=0"), [&all[..]]);
    assert_eq!(pages("status=failed&limit=1"), [&all[2..3], &all[1..2]]);
    assert_eq!(pages("status=undeliverable"), [&all[3..4]]);
    assert_eq!(pages(&format!("event_id={}&limit=2", published[1])), [&all[2..4], &all[1..2]]);
    assert!(pages(&format!("event_id={}&status=failed", published[0]))[0].is_empty());
    for (query, cause) in [
        ("status=lost", "delivered"),
        ("cursor=7", "cursor"),
        ("since=7", "`cursor`"),
        ("event_id=7", "event_id"),
    ] {
        let reply = subscription.get(&format!("/delivery-log?{query}"));
        reply.refused(400, "invalid_request").saying(cause);
    }
}

#[test]
fn the_served_schema_refuses_what_the_log_never_holds() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    publish(&host);
    let attempt = subscription.until_logged(1).remove(0);
    let schema = host.get("/eep/schemas/delivery-log.json").is(200);
    for wrong in [
        json!({"final_status": "pending"}),
        json!({"status_code": null}),
        json!({"error_class": "timeout"}),
        json!({"attempt": 0}),
        json!({"body": ""}),
    ] {
        let attempts = json!({"attempts": [merged(attempt.clone(), wrong.clone())]});
        let page = merged(subscription.log(""), attempts);
        assert!(!jsonschema::is_valid(&as_serde(&schema), &as_serde(&page)), "{wrong}");
    }
}

#[test]
fn a_log_that_cannot_be_written_neither_stops_nor_repeats_a_delivery() {
    let (host, endpoint) = (publisher(), Endpoint::holding());
    let subscription = Subscription::new(&host, &endpoint);
    let published = publish_many(&host, 40);
    let held: Vec<_> = (0..8).map(|_| endpoint.next()).collect();
    let blocked = host.database.block_writes();
    endpoint.answer(200);
    for request in held {
        request.answer(Answer::status(200));
    }
    endpoint.receive(40);
    drop(blocked);
    assert_same_ids(&column(&subscription.until_logged(40), "event_id"), &published);
    assert_same_ids(&endpoint.ids(), &published);
}
