//! A subscription's lease: its length, its renewal and its end.

use super::helpers::*;

/// To the nearest minute, since the lease counts from the end of the challenge.
fn lease_minutes(view: &Value) -> u64 {
    (span(&view["created_at"], &view["expires_at"]).as_secs() + 30) / 60
}

#[test]
fn a_lease_is_clamped_to_the_protocols_range() {
    let host = Host::start();
    for (asked, minutes) in
        [(json!(null), 30 * 24 * 60), (json!(1), 5), (json!(u64::MAX), 365 * 24 * 60)]
    {
        let endpoint = Endpoint::healthy();
        let subscription = Subscription::with(&host, &endpoint, json!({"lease_seconds": asked}));
        assert_eq!(lease_minutes(&subscription.created), minutes);
    }
}

#[test]
fn a_renewal_repeats_the_challenge_and_keeps_the_id_and_the_secret() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let first = json!({"event_types": [PAID, "com.shop.cart.*"], "lease_seconds": 600});
    let subscription = Subscription::with(&host, &endpoint, first);
    host.restart();
    let again = json!({
        "source_did": SHOP_DID, "event_types": ["com.shop.cart.*", PAID], "lease_seconds": 6000,
    });
    let renewed = Subscription::with(&host, &endpoint, again.clone());
    assert_eq!((&renewed.id, endpoint.challenges().len()), (&subscription.id, 2));
    assert_eq!(renewed.created.get("delivery_secret"), None);
    assert_eq!(lease_minutes(&subscription.view()), 100);
    let delivery = endpoint.receive_event(&publish(&host));
    assert!(signatures::passes_eep(&delivery, subscription.secret()));

    assert_ne!(Subscription::with(&host.person("bo"), &endpoint, again.clone()).id, renewed.id);
    endpoint.script(|_| Some(Answer::status(503)));
    let refusal = host.post("/eep/subscribe", subscribe_request(&endpoint.url, again));
    refusal.refused(400, "invalid_request").saying("503");
    assert_eq!(subscription.view(), renewed.created, "a failed renewal changes nothing");
}

#[test]
fn equal_requests_that_race_make_one_subscription() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let made = concurrently(4, |_| Subscription::new(&host, &endpoint));
    assert!(made.iter().all(|subscription| subscription.id == made[0].id));
    assert_eq!(made.iter().filter(|one| one.created.get("delivery_secret").is_some()).count(), 1);
}

#[test]
fn the_subscriber_is_warned_with_a_tenth_of_the_lease_left() {
    let (host, endpoint) = (publisher().with_fake_clock(), Endpoint::healthy());
    let subscription = Subscription::with(&host, &endpoint, json!({"lease_seconds": 2000}));
    host.kill();
    host.advance_clock(1799);
    host.restart();
    let (warning, expires_at) =
        (endpoint.receive(1)[0].json(), &subscription.created["expires_at"]);
    assert_eq!(warning["type"], "com.eep.subscription.expiring");
    assert_eq!(
        warning["data"],
        json!({"subscription_id": subscription.id, "expires_at": expires_at})
    );
    assert!(span(&warning["time"], expires_at).as_millis() <= 200_000);
}

#[test]
fn an_expired_subscription_gets_nothing_and_cannot_come_back() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let mut stream = host.stream("/eep/stream?events=com.eep.subscription.expired");
    let expired = Subscription::with(&host, &endpoint, json!({"lease_seconds": 1}));
    assert_eq!(stream.next().unwrap().data["data"]["subscription_id"], expired.id);
    assert_eq!(expired.view()["status"], "expired");
    expired.act("/resume").refused(409, "conflict");

    let missed = publish(&host);
    let successor = Subscription::new(&host, &endpoint);
    assert_ne!(successor.id, expired.id);
    let delivery = endpoint.receive_event(&publish(&host));
    assert!(signatures::passes_eep(&delivery, successor.secret()));
    assert!(!endpoint.ids().contains(&missed));
    successor.redeliver(&[&missed]).is(202);
    endpoint.receive_event(&missed);
}
