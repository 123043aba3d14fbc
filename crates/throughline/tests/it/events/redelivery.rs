//! Sending events again.

use super::helpers::*;

#[test]
fn events_come_again_under_their_ids_to_that_subscription_alone() {
    let (host, endpoint, sibling) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let siblings = Subscription::new(&host, &sibling);
    let published = publish_many(&host, 3);
    subscription.until_logged(3);
    let rotated = subscription.post("/rotate-secret", json!({"overlap_seconds": 0})).is(200);

    let reply = subscription.redeliver(&[&published[2], &published[0], &published[2]]).is(202);
    let again = [&published[0], &published[2]];
    let accepted = json!({
        "status": "accepted", "subscription_id": subscription.id,
        "redelivered": again, "unavailable": [],
    });
    assert_eq!(reply, accepted);
    let attempts = subscription.until_logged(5);
    assert_same_ids(&column(&attempts[3..], "event_id"), &again);
    let marks = attempts.iter().map(|attempt| attempt["redelivery"] == true);
    assert!(marks.eq([false, false, false, true, true]));
    for repeat in &endpoint.deliveries()[3..] {
        let original = endpoint.receive_event(&event_id(repeat));
        assert_eq!(repeat.body, original.body);
        assert_eq!(repeat.header("webhook-id"), original.header("webhook-id"));
        assert!(signatures::passes_eep(repeat, text(&rotated["delivery_secret"])));
    }

    let marker = publish(&host);
    siblings.until_logged(4);
    assert_same_ids(&sibling.ids(), &[published, vec![marker]].concat());
    assert_eq!(history(&host, "").len(), 4);
}

#[test]
fn what_it_would_not_get_or_is_gone_is_unavailable() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let pruned = publish(&host);
    prune_feed(&host);
    let from_before = publish(&host);
    let unavailable = [
        pruned,
        publish_with(&host, json!({"source": "depot"})),
        publish_with(&host, json!({"type": "com.depot.van.left"})),
        publish_with(&host, json!({"subject": "filtered"})),
        publish(&host.tenant("other")),
        "evt_never".to_owned(),
    ];
    let conditions = json!([{"path": "subject", "op": "ne", "value": "filtered"}]);
    let filter = json!({"filter": {"match": "all", "conditions": conditions}});
    let subscription = Subscription::with(&host, &endpoint, filter);

    let asked = [&unavailable[..], std::slice::from_ref(&from_before)].concat();
    let reply = subscription.redeliver(&asked).is(202);
    assert_eq!(reply["unavailable"], json!(unavailable));
    assert_eq!(reply["redelivered"], json!([from_before]));
    subscription.until_logged(1);
    assert_eq!(endpoint.ids(), [from_before]);
}

#[test]
fn events_are_found_whether_they_lie_together_or_far_apart() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let singles = Vec::from_iter((0..60).map(|_| publish(&host)));
    let batch = publish_many(&host, 30);
    let subscription = Subscription::new(&host, &endpoint);
    let asked = [&singles[..3], &singles[25..26], &singles[59..], &batch[9..11]].concat();
    // The position of a real event, with another salt.
    let forged = format!("{}{}", &singles[40][..17], "0".repeat(12));

    let reply =
        subscription.redeliver(&[&asked[..], std::slice::from_ref(&forged)].concat()).is(202);
    assert_eq!((texts(&reply["redelivered"]), texts(&reply["unavailable"])), (asked, vec![forged]));
}

#[test]
fn a_request_names_one_to_a_hundred_ids() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let published = publish_many(&host, 101);
    let subscription = Subscription::new(&host, &endpoint);
    for body in [
        json!({}),
        json!({"event_ids": []}),
        json!({"event_ids": published}),
        json!({"event_ids": published[0]}),
        json!({"event_ids": [7]}),
    ] {
        subscription.post("/redeliver", body).refused(400, "invalid_request").saying("event_ids");
    }
    subscription.redeliver(&published[..100]).is(202);
    assert_same_ids(&column(&subscription.until_logged(100), "event_id"), &published[..100]);
}

#[test]
fn it_neither_resets_nor_raises_the_failure_count() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let subscription = Subscription::new(&host, &endpoint);
    let failed = publish_many(&host, 4);
    subscription.until_logged(12);

    subscription.redeliver(&failed[..1]).is(202);
    let schedule = ["1 failed 500", "2 failed 500", "3 undeliverable 500"];
    assert_eq!(outcomes(&subscription.until_logged(15)[12..]), schedule);
    endpoint.answer(200);
    subscription.redeliver(&failed).is(202);
    assert_eq!(outcomes(&subscription.until_logged(19)[15..]), ["1 delivered 200"; 4]);
    let view = subscription.view();
    assert_eq!((text(&view["status"]), &view["failure_count"]), ("active", &json!(4)));
}

#[test]
fn an_accepted_redelivery_survives_a_crash_and_a_repeat_adds_none() {
    let (host, endpoint) = (publisher(), Endpoint::holding());
    let id = publish(&host);
    let subscription = Subscription::with(&host, &endpoint, json!({"ordered": true}));
    let keyed = subscription.by(&host.keyed(&fresh_key()));
    keyed.redeliver(&[&id]).is(202);
    let _cut_short = endpoint.next();
    endpoint.answer(200);
    host.restart();
    assert!(keyed.redeliver(&[&id]).is_replay());
    let marker = publish(&host);
    assert_eq!(column(&subscription.until_logged(2), "event_id"), [id, marker]);
}

#[test]
fn the_operator_redelivers_a_range() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let pruned = publish_many(&host, 2);
    prune_feed(&host);
    let first = publish_many(&host, 3);
    publish_with(&host, json!({"type": "com.depot.van.left"}));
    let second = publish_many(&host, 2);
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({}));
    let redeliver = |body| subscription.post("/redeliver", body);

    let wanted = [&first[1], &first[2], &second[0]];
    let reply = redeliver(json!({"since": first[0], "until": second[0]})).is(202);
    assert_eq!(reply["redelivered"], json!(wanted));
    subscription.until_logged(3);
    assert_same_ids(&endpoint.ids(), &wanted);

    redeliver(json!({"since": first[0], "event_ids": second})).invalid();
    let gone = redeliver(json!({"since": pruned[0]}));
    assert_eq!(gone.refused(404, "not_found").details()["oldestRetainedEventId"], first[0]);
}

#[test]
fn a_long_range_says_where_to_go_on() {
    let (host, endpoint) = (publisher(), Endpoint::holding());
    let all = [publish_many(&host, 1000), publish_many(&host, 5)].concat();
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({}));
    let first = subscription.post("/redeliver", json!({"since": all[0]})).is(202);
    let second = subscription.post("/redeliver", json!({"since": first["next_since"]})).is(202);
    assert_eq!([texts(&first["redelivered"]), texts(&second["redelivered"])].concat(), all[1..]);
    assert_eq!(second.get("next_since"), None);
}
