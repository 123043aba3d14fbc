//! A subscriber that was away catches up and proves it, with `kill -9` at every turn.

use std::collections::BTreeSet;

use super::helpers::*;

#[test]
fn nothing_is_missing_and_what_retention_took_is_reported() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let ada = customer(&host, "ada", "shop");
    let subscription = Subscription::new(&ada, &endpoint);
    let last_seen = publish(&host);
    subscription.until_logged(1);

    // The endpoint goes down, and the host dies in the middle of the retries.
    let mut requests = 0;
    endpoint.on_delivery(move |_| {
        requests += 1;
        (requests != 8).then(|| Answer::status(503))
    });
    let refused = publish_many(&host, 5);
    let _cut_short = endpoint.next();
    host.restart();
    assert_eq!(subscription.until_status("paused")["failure_count"], 5);

    let mut backlog = publish_many(&host, 10);
    host.restart();
    backlog.extend(publish_many(&host, 10));

    // The log tells "my endpoint refused it" from "never sent".
    let attempts_at = |id: &String| outcomes(&subscription.attempts(&format!("event_id={id}")));
    for id in &refused {
        assert_eq!(attempts_at(id), ["1 failed 503", "2 failed 503", "3 undeliverable 503"]);
    }
    assert!(backlog.iter().all(|id| attempts_at(id).is_empty()));

    endpoint.answer(204);
    let while_down = endpoint.deliveries().len();
    assert_eq!(subscription.act("/resume").is(200)["gaps"], json!([]));
    host.restart();
    subscription.until_logged(1 + 3 * refused.len() + backlog.len());
    let received = || BTreeSet::from_iter(endpoint.ids().split_off(while_down));
    assert_eq!(Vec::from_iter(received()), backlog);

    // History shows what is still missing, and the host sends that again.
    let mut events = history(&ada, &format!("since={last_seen}"));
    let notices: Vec<_> = events.extract_if(.., |event| event["type"] != PAID).collect();
    assert_eq!(column(&notices, "type"), ["com.eep.subscription.paused"]);
    let missing: Vec<_> = ids(&events).into_iter().filter(|id| !received().contains(id)).collect();
    assert_eq!(missing, refused);
    assert_eq!(subscription.redeliver(&missing).is(202)["redelivered"], json!(refused));
    host.restart();
    subscription.until_logged(1 + 4 * refused.len() + backlog.len());
    assert_eq!(Vec::from_iter(received()), ids(&events));
    let is_signed = |delivery| signatures::passes_eep(delivery, subscription.secret());
    assert!(endpoint.deliveries().iter().all(is_signed));

    // This time the subscriber stays away for longer than events are kept.
    subscription.act("/pause").is(200);
    let lost = publish_many(&host, 3);
    prune_feed(&host);
    let kept = publish(&host);
    assert_eq!(subscription.act("/resume").is(200)["gaps"], json!([gap("pruned", &lost)]));
    endpoint.receive_event(&kept);
    let gone = ada.get(&format!("/eep/events?since={}", backlog.last().unwrap())).is(410);
    assert_eq!(gone["oldest_retained_event_id"], kept);
    assert_eq!(subscription.redeliver(&lost).is(202)["unavailable"], json!(lost));
}

#[test]
fn every_acknowledged_event_arrives_through_crashes_under_load() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let mut published = Vec::new();
    for _ in 0..6 {
        let so_far = endpoint.deliveries().len();
        published.extend(publish_many(&host, 150));
        endpoint.receive(so_far + 40);
        host.restart();
    }
    assert_same_ids(&column(&subscription.until_logged(900), "event_id"), &published);
    assert_eq!(Vec::from_iter(BTreeSet::from_iter(endpoint.ids())), published);
}
