//! A customer's quotas, which no new key, restart or race gets round.

use super::create;
use crate::events::helpers::*;

#[test]
fn concurrent_requests_get_no_more_live_subscriptions_than_the_limit() {
    let (host, endpoint) =
        (publisher_with(&["--customer-subscriptions", "3"]), Endpoint::healthy());
    let keys = ["ada", "bo"].map(|name| customer(&host, name, "shop"));
    create(&host, &endpoint.url, json!({})).is(201);
    let replies = concurrently(10, |index| create(&keys[index % 2], &endpoint.url, json!({})));
    let (made, refused): (Vec<_>, Vec<_>) = replies.iter().partition(|reply| reply.status == 201);
    assert_eq!(made.len(), 3);
    for refusal in refused {
        refusal.refused(403, "forbidden").saying("at most 3 subscriptions");
    }

    host.restart();
    let newcomer = customer(&host, "cy", "shop");
    let request = subscribe_request(&endpoint.url, json!({}));
    newcomer.post("/eep/subscribe", request.clone()).saying("at most 3").is(403);
    create(&customer(&host, "di", "depot"), &endpoint.url, json!({"source": "depot"})).is(201);

    Subscription::under_api(&host, text(&made[0].json()["id"])).delete().is(204);
    let leased = newcomer.post("/eep/subscribe", request.clone()).is(201);
    let renewed = newcomer.post("/eep/subscribe", request).is(201);
    assert_eq!(renewed["subscription_id"], leased["subscription_id"]);
    // An admin moves a customer's endpoints here, however many they are.
    create(&host, &endpoint.url, json!({"owner": "entity/shop"})).is(201);
}

#[test]
fn rejected_and_deleted_subscriptions_count_for_a_day() {
    let host = publisher_with(&["--customer-subscriptions-per-day", "2"]).with_fake_clock();
    let (acme, silent) = (customer(&host, "acme", "shop"), Mock::start());
    silent.script(|_| Some(Answer::status(404)));
    assert_eq!(Subscription::new(&acme, &silent).created["status"], "rejected");
    Subscription::by_operator(&acme, &silent.url, json!({})).delete().is(204);

    host.restart();
    let acme = customer(&host, "rotated", "shop");
    let eep = acme.post("/eep/subscribe", subscribe_request(&silent.url, json!({})));
    assert!(eep.json()["signed_challenge"].is_string(), "{}", eep.text);
    for refusal in [eep, create(&acme, &silent.url, json!({}))] {
        refusal.saying("this customer has used its `new subscriptions` quota of 2").is(429);
        assert!(refusal.header("retry-after").unwrap().parse::<u32>().unwrap() > 80_000);
    }
    host.advance_clock(24 * 60 * 60);
    create(&acme, &silent.url, json!({})).is(201);
}

#[test]
fn the_keys_of_one_entity_share_their_streams_and_their_history_quota() {
    let host = publisher_with(&["--customer-streams", "2", "--history-quota", "1"]);
    let [ada, bo, cy] = ["ada", "bo", "cy"].map(|name| customer(&host, name, "shop"));
    let open = [&ada, &bo].map(|key| key.stream("/eep/stream"));
    cy.try_stream("/eep/stream").err().unwrap().saying("`streams` quota of 2").is(429);
    let _others = [&*host, &customer(&host, "di", "depot")].map(|key| key.stream("/eep/stream"));
    drop(open);
    eventually("a free stream", || cy.try_stream("/eep/stream").ok());

    ada.get("/eep/events").is(200);
    assert_eq!(bo.get("/eep/subscriptions").header("ratelimit-remaining"), Some("0"));
    bo.get("/eep/events").is(429);
}
