//! Pausing, by request or after failures, and what a resume then delivers or reports as lost.

use super::helpers::*;

#[test]
fn a_resume_delivers_the_backlog() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    subscription.act("/resume").refused(409, "conflict");
    assert_eq!(subscription.act("/pause").is(200)["status"], "paused");
    let backlog = publish_many(&host, 150);
    host.restart();
    for refusal in [subscription.act("/pause"), subscription.act("/test")] {
        refusal.refused(409, "conflict");
    }
    subscription.redeliver(&backlog[..1]).refused(409, "conflict");
    subscription.post("/resume", json!({"backlog": "drop"})).is(400);
    assert!(endpoint.ids().is_empty());

    let resumed = subscription.act("/resume").is(200);
    assert_eq!((text(&resumed["status"]), &resumed["gaps"]), ("active", &json!([])));
    subscription.until_logged(backlog.len());
    assert_same_ids(&endpoint.ids(), &backlog);
}

#[test]
fn a_skipped_backlog_is_a_gap_of_the_matching_events() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::with(&host, &endpoint, json!({"ordered": true}));
    let before = publish(&host);
    subscription.until_logged(1);
    subscription.act("/pause").is(200);
    let skipped = publish_many(&host, 3);
    publish_with(&host, json!({"type": "com.depot.van.left"}));

    let gaps = json!([gap("skipped", &skipped)]);
    assert_eq!(subscription.post("/resume", json!({"backlog": "skip"})).is(200)["gaps"], gaps);
    host.restart();
    let after = publish(&host);
    endpoint.receive_event(&after);
    assert_eq!(endpoint.ids(), [before, after]);
    assert_eq!(subscription.log("")["gaps"], gaps);
    assert_eq!(subscription.redeliver(&skipped).is(202)["redelivered"], json!(skipped));
    endpoint.receive_event(&skipped[2]);
}

#[test]
fn what_retention_takes_from_a_backlog_is_a_gap() {
    let (host, endpoint, prompt) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let up_to_date = Subscription::new(&host, &prompt);
    let delivered = publish(&host);
    subscription.until_logged(1);
    subscription.act("/pause").is(200);
    let lost = publish_many(&host, 700);
    publish_with(&host, json!({"type": "com.depot.van.left"}));
    up_to_date.until_logged(701);
    prune_feed(&host);
    let kept = publish(&host);

    let gaps = json!([gap("pruned", &lost)]);
    assert_eq!(subscription.log("")["gaps"], gaps);
    assert_eq!(subscription.act("/resume").is(200)["gaps"], gaps);
    subscription.until_logged(2);
    assert_eq!(endpoint.ids(), [delivered, kept]);
    assert_eq!(subscription.log("")["gaps"], gaps);
    assert_eq!(up_to_date.log("")["gaps"], json!([]));
}

#[test]
fn a_gap_waits_for_a_subscriber_who_is_away_for_longer_than_the_log_is_kept() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    subscription.act("/pause").is(200);
    let lost = publish_many(&host, 3);
    prune_feed(&host);
    // An ended subscription is the last thing that this sweep takes.
    let ended = Subscription::with(&host, &endpoint, json!({"source_did": "depot"}));
    ended.delete().is(204);
    expire(&host, "--attempt-retention", || ended.get("").status == 404);
    assert_eq!(subscription.act("/resume").is(200)["gaps"], json!([gap("pruned", &lost)]));
}

#[test]
fn an_event_pruned_while_it_awaits_a_retry_is_a_gap() {
    let (host, endpoint) = (publisher(), Endpoint::holding());
    let subscription = Subscription::new(&host, &endpoint);
    let lost = [publish(&host)];
    let in_flight = endpoint.next();
    subscription.act("/pause").is(200);
    in_flight.answer(Answer::status(500));
    subscription.until_logged(1);
    prune_feed(&host);

    endpoint.answer(204);
    let gaps = json!([gap("pruned", &lost)]);
    assert_eq!(subscription.act("/resume").is(200)["gaps"], gaps);
    publish(&host);
    subscription.until_logged(2);
    assert_eq!(subscription.log("")["gaps"], gaps);
}

#[test]
fn five_exhausted_events_in_a_row_pause_it_and_no_other_customer_is_told() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let (ada, bo) = (customer(&host, "ada", "shop"), customer(&host, "bo", "shop"));
    let subscription = Subscription::new(&ada, &endpoint);
    let state = || {
        let view = subscription.view();
        format!("{} {}", text(&view["status"]), view["failure_count"])
    };

    publish_many(&host, 4);
    subscription.until_logged(12);
    assert_eq!(state(), "active 4");
    endpoint.answer(200);
    publish(&host);
    subscription.until_logged(13);
    assert_eq!(state(), "active 0");

    endpoint.answer(500);
    publish_many(&host, 4);
    subscription.until_logged(25);
    host.restart();
    let mut stream = ada.stream("/eep/stream?events=com.eep.*");
    publish(&host);
    let notice = stream.next().unwrap().data;
    assert_eq!(notice["type"], "com.eep.subscription.paused");
    let cause = json!({"subscription_id": subscription.id, "reason": "delivery_failures"});
    assert_eq!(notice["data"], cause);
    assert_eq!((&*state(), subscription.attempts("").len()), ("paused 5", 28));
    assert_eq!(history(&ada, "").last().unwrap()["id"], notice["id"]);
    assert!(history(&bo, "").iter().all(|event| event["type"] == PAID));

    assert_eq!(subscription.act("/resume").is(200)["failure_count"], 0);
    publish(&host);
    subscription.until_logged(31);
    assert_eq!(state(), "active 1");
}
