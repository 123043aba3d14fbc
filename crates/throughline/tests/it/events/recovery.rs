//! The count of undelivered events, and the one request that sends them all.

use super::helpers::*;

fn until_undelivered(subscription: &Subscription, count: usize) -> Value {
    let has_count = |view: &Value| view["undelivered"] == count;
    eventually(&format!("{count} undelivered"), || Some(subscription.view()).filter(has_count))
}

/// A subscription that has skipped `count` events, and their ids.
fn skip(host: &Host, subscription: &Subscription, count: usize) -> Vec<String> {
    subscription.act("/pause").is(200);
    let batches = (0..count).step_by(1000).map(|done| publish_many(host, (count - done).min(1000)));
    let skipped = batches.flatten().collect();
    subscription.post("/resume", json!({"backlog": "skip"})).is(200);
    skipped
}

#[test]
fn a_recovery_resumes_and_sends_each_undelivered_event_once() {
    let (host, endpoint) = (publisher_with(&["--retry-schedule", "1ms"]), Endpoint::answering(500));
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({}));
    let events = publish_many(&host, 60);
    let paused = subscription.until_status("paused");
    assert!(paused["undelivered"].as_u64() >= Some(5) && paused.get("failing_since").is_some());
    host.restart();

    let failed = endpoint.ids().len();
    endpoint.on_delivery(|_| None);
    for _ in 0..3 {
        let recovery = subscription.act("/recover").is(202);
        assert_eq!(
            (text(&recovery["status"]), &recovery["queued"]),
            ("active", &paused["undelivered"])
        );
    }
    assert_eq!(subscription.view()["undelivered"], paused["undelivered"], "none has arrived yet");
    subscription.act("/resume").is(200);
    endpoint.answer_held(204);
    endpoint.answer(204);
    eventually("every event", || {
        (subscription.attempts("status=delivered").len() >= 60).then_some(())
    });
    assert_eq!(until_undelivered(&subscription, 0).get("failing_since"), None);
    assert_eq!(subscription.act("/recover").is(202)["queued"], 0);
    let last = publish(&host);
    endpoint.receive_event(&last);
    assert_same_ids(&endpoint.ids()[failed..], &[events, vec![last]].concat());
}

#[test]
fn each_gap_is_recovered_by_its_own_ids_and_then_goes() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let [first, second] = [40, 3].map(|count| skip(&host, &subscription, count));
    assert_eq!(subscription.view()["undelivered"], 43);

    let range = json!({"since": first[0], "until": first[39]});
    assert_eq!(subscription.post("/recover", range).is(202)["queued"], 40);
    until_undelivered(&subscription, 3);
    assert_same_ids(&endpoint.ids(), &first);
    subscription.redeliver(&second[..1]).is(202);
    until_undelivered(&subscription, 2);
    assert_eq!(subscription.log("")["gaps"], json!([gap("skipped", &second[1..])]));

    let future = json!({"since": "2999-01-01T00:00:00Z"});
    assert_eq!(subscription.post("/recover", future).is(202)["queued"], 0);
    let since = json!({"since": subscription.created["created_at"]});
    assert_eq!(subscription.post("/recover", since).is(202)["queued"], 2);
    until_undelivered(&subscription, 0);
    assert_eq!(subscription.log("")["gaps"], json!([]));

    subscription.post("/recover", json!({"since": "yesterday"})).refused(400, "invalid_request");
    let backwards = json!({"since": second[2], "until": first[0]});
    subscription.post("/recover", backwards).refused(400, "invalid_request").saying("before");
}

#[test]
fn a_backlog_of_several_batches_is_one_gap_and_is_recovered_whole() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let skipped = skip(&host, &subscription, 2100);
    assert_eq!(subscription.log("")["gaps"], json!([gap("skipped", &skipped)]));
    assert_eq!(subscription.act("/recover").is(202)["queued"], 2100);
    until_undelivered(&subscription, 0);
    assert_same_ids(&endpoint.ids(), &skipped);
}

#[test]
fn a_skip_drops_the_retries_too_and_an_event_that_arrives_loses_its_retry() {
    let (host, endpoint) = (publisher_without_retries(), Endpoint::answering(500));
    let subscription = Subscription::new(&host, &endpoint);
    let mut failed = publish_many(&host, 3);
    subscription.until_logged(3);
    endpoint.answer(204);
    subscription.redeliver(&[failed.remove(0)]).is(202);
    subscription.until_logged(4);

    failed.extend(skip(&host, &subscription, 1));
    assert_eq!(subscription.log("")["gaps"], json!([gap("skipped", &failed)]));
    subscription.act("/recover").is(202);
    until_undelivered(&subscription, 0);
    let last = publish(&host);
    endpoint.receive_event(&last);
    assert_same_ids(&endpoint.ids()[4..], &[failed, vec![last]].concat());
}

#[test]
fn a_recovery_brings_waiting_retries_forward() {
    let (host, endpoint) = (publisher_without_retries(), Endpoint::answering(500));
    let subscription = Subscription::new(&host, &endpoint);
    publish(&host);
    subscription.until_logged(1);
    endpoint.answer(204);
    subscription.act("/recover").is(202);
    assert_eq!(outcomes(&subscription.until_logged(2)), ["1 failed 500", "2 delivered 204"]);
}

#[test]
fn a_lease_that_ends_in_a_pause_leaves_a_gap_that_the_successor_recovers() {
    let (host, endpoint) = (publisher().with_fake_clock(), Endpoint::healthy());
    let ada = customer(&host, "ada", "shop");
    let expired = Subscription::with(&ada, &endpoint, json!({"lease_seconds": 2000}));
    expired.act("/pause").is(200);
    let mut missed = publish_many(&host, 30);
    // The lease's warning joins the backlog, and is of no use to a successor.
    let warning = || history(&ada, "").pop().filter(|event| event["type"] != PAID);
    for (seconds, is_warned) in [(1850, true), (151, false)] {
        host.kill();
        host.advance_clock(seconds);
        host.restart();
        eventually("the warning", || (!is_warned || warning().is_some()).then_some(()));
    }
    assert_eq!(expired.until_status("expired")["undelivered"], 30);
    assert_eq!(expired.log("")["gaps"], json!([gap("ended", &missed)]));
    expired.act("/recover").refused(409, "conflict");

    missed.extend(publish_many(&host, 2));
    let stranger = Subscription::new(&customer(&host, "bo", "shop"), &endpoint);
    assert_eq!(stranger.created["undelivered"], 0);
    stranger.post("/recover", json!({"from": expired.id})).refused(404, "not_found");
    stranger.delete().is(204);
    let successor = Subscription::new(&ada, &endpoint);
    assert_eq!(successor.created["undelivered"], 32);
    assert_eq!(successor.log("")["gaps"], json!([gap("ended", &missed)]));
    let view = expired.view();
    assert_eq!((&view["undelivered"], text(&view["successor"])), (&json!(0), &*successor.id));
    successor.act("/recover").is(202);
    until_undelivered(&successor, 0);
    assert_same_ids(&endpoint.ids(), &missed);
}

#[test]
fn a_deleted_subscription_keeps_its_record_for_whichever_takes_its_place() {
    let (host, old, new) =
        (publisher_without_retries(), Endpoint::answering(500), Endpoint::healthy());
    let deleted = Subscription::by_operator(&host, &old.url, json!({}));
    let mut missed = publish_many(&host, 2);
    deleted.until_logged(2);
    deleted.act("/pause").is(200);
    missed.push(publish(&host));
    let successor = Subscription::by_operator(&host, &new.url, json!({}));
    let from = json!({"from": deleted.id});
    successor.post("/recover", from.clone()).refused(400, "validation_error").saying("ended");
    deleted.delete().is(204);
    assert_eq!(deleted.log("")["gaps"], json!([gap("ended", &missed)]));

    assert_eq!(successor.post("/recover", from).is(202)["queued"], 3);
    until_undelivered(&successor, 0);
    assert_same_ids(&new.ids(), &missed);
    assert_eq!(deleted.view()["undelivered"], 0);
}

#[test]
fn what_comes_between_a_deletion_and_a_successor_counts_for_a_day_or_on_request() {
    let (host, endpoint) = (publisher().with_fake_clock(), Endpoint::healthy());
    let subscribe = || Subscription::by_operator(&host, &endpoint.url, json!({}));
    subscribe().delete().is(204);
    let mut missed = publish_many(&host, 5);
    let soon = subscribe();
    assert_eq!(soon.created["undelivered"], 5);
    soon.delete().is(204);
    missed.extend(publish_many(&host, 2));
    host.advance_clock(24 * 60 * 60 + 1);
    let late = subscribe();
    assert_eq!(late.created["undelivered"], 5);

    assert_eq!(late.post("/recover", json!({"from": soon.id})).is(202)["queued"], 7);
    until_undelivered(&late, 0);
    assert_eq!(late.post("/recover", json!({"from": soon.id})).is(202)["queued"], 0);
    assert_same_ids(&endpoint.ids(), &missed);
}

#[test]
fn a_replacement_that_was_made_first_takes_over_only_what_it_has_not_had() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscribe = || Subscription::by_operator(&host, &endpoint.url, json!({}));
    let old = subscribe();
    old.act("/pause").is(200);
    let missed = publish_many(&host, 3);
    let new = subscribe();
    publish_many(&host, 4);
    new.until_logged(4);
    old.delete().is(204);
    assert_eq!(new.log("")["gaps"], json!([gap("ended", &missed)]));
    assert_eq!((&old.view()["undelivered"], &new.view()["undelivered"]), (&json!(0), &json!(3)));
    new.act("/recover").is(202);
    until_undelivered(&new, 0);
    assert_same_ids(&endpoint.ids()[4..], &missed);
}

#[test]
fn a_test_event_that_fails_is_not_owed() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let subscription = Subscription::new(&host, &endpoint);
    subscription.test();
    subscription.until_logged(3);
    assert_eq!(subscription.view()["undelivered"], 0);
}

#[test]
fn what_retention_has_taken_stays_counted_and_is_reported_as_unavailable() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let lost = skip(&host, &subscription, 3);
    prune_feed(&host);
    skip(&host, &subscription, 1);
    let recovery = subscription.act("/recover").is(202);
    assert_eq!((&recovery["queued"], &recovery["unavailable"]), (&json!(1), &json!(3)));
    until_undelivered(&subscription, 3);
    assert_eq!(subscription.log("")["gaps"], json!([gap("pruned", &lost)]));
}
