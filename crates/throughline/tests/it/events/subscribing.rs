//! Making an EEP subscription, what it then gets, and ending it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use super::helpers::*;

#[test]
fn a_passed_challenge_makes_it_active() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let url = format!("{}/in?team=7", endpoint.url);
    let fields = json!({"source_did": SHOP_DID, "delivery_url": url, "metadata": {"team": "7"}});
    let subscription = Subscription::with(&host, &endpoint, fields);

    let challenge = &endpoint.challenges()[0].line;
    let query = challenge.strip_prefix("GET /in?").unwrap().as_bytes();
    let query: BTreeMap<_, _> = url::form_urlencoded::parse(query).collect();
    let sent = ["team", "hub.mode", "hub.topic", "hub.lease_seconds"].map(|name| &*query[name]);
    assert_eq!(sent, ["7", "subscribe", SHOP_DID, "2592000"]);
    assert_eq!(query["hub.challenge"].len(), 32);

    let view = subscription.view();
    let expected = json!({
        "status": "active", "source_did": SHOP_DID, "event_types": ["com.shop.*"],
        "delivery_method": "webhook", "delivery_url": url, "failure_count": 0,
        "metadata": {"team": "7"},
    });
    assert_eq!(merged(view.clone(), expected), view);
    assert_eq!(view, merged(subscription.created.clone(), json!({"delivery_secret": null})));
    assert_eq!(signatures::decoded(subscription.secret()).len(), 32);
    assert_eq!(host.get(&format!("/eep/subscribe/{}", subscription.id)).is(200), view);
    let list = host.get("/eep/subscriptions").is(200);
    assert_eq!(list, json!({"subscriptions": [view], "count": 1}));
}

#[test]
fn a_failed_challenge_rejects_it_and_a_later_try_starts_afresh() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let wrong_answers: [fn(&Request) -> Answer; 4] = [
        |_| Answer::status(404),
        |_| Answer::status(200).body("text/plain", "welcome"),
        |request| Answer::status(200).body("text/plain", &request.line),
        |_| Answer::status(200).endless_body(),
    ];
    for answer in wrong_answers {
        endpoint.script(move |request| Some(answer(request)));
        let rejected = Subscription::new(&host, &endpoint);
        assert_eq!(rejected.created["status"], "rejected");
        assert_eq!(rejected.created.get("delivery_secret"), None);
        assert_eq!(rejected.view()["status"], "rejected");
        for action in ["/resume", "/pause", "/test"] {
            rejected.act(action).refused(409, "conflict");
        }
    }
    publish(&host);
    endpoint.answer(204);
    let subscription = Subscription::new(&host, &endpoint);
    let id = publish(&host);
    subscription.until_logged(1);
    assert_eq!(endpoint.ids(), [id]);
}

#[test]
fn a_wrong_request_is_refused_with_its_cause_before_any_challenge() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let filter = |condition| json!({"filter": {"match": "all", "conditions": [condition]}});
    let address = endpoint.url.strip_prefix("http://").unwrap();
    for (fields, cause) in [
        (json!({"source_did": null}), "source_did"),
        (json!({"event_types": []}), "event_types"),
        (json!({"event_types": vec![PAID; 51]}), "50"),
        (json!({"event_types": ["*.paid"]}), "`*.paid`"),
        (json!({"event_types": ["com.*.paid"]}), "com.*.paid"),
        (json!({"event_types": ["com..shop.*"]}), "com..shop.*"),
        (json!({"delivery_method": "pigeon"}), "delivery_method"),
        (json!({"delivery_url": null}), "delivery_url"),
        (json!({"delivery_url": "/in"}), "delivery_url"),
        (json!({"delivery_url": format!("ftp://{address}")}), "https://"),
        (json!({"delivery_url": format!("http://ada:pass@{address}")}), "password"),
        (json!({"delivery_format": "cloudevents/v1.0-binary"}), "cloudevents/v1.0"),
        (json!({"lease_seconds": "long"}), "lease_seconds"),
        (json!({"metadata": {"count": 1}}), "metadata"),
        (json!({"rate_limit": 0}), "rate_limit"),
        (json!({"callback_url": "x"}), "callback_url"),
        (json!({"filter": {"match": "all", "conditions": []}}), "filter"),
        (filter(json!({"path": "data.a", "op": "like", "value": 1})), "`op`"),
        (filter(json!({"path": "data.a", "op": "gt", "value": "1"})), "number"),
        (filter(json!({"path": "data.a", "op": "in", "value": 1})), "filter"),
        (filter(json!({"path": "data.b.c.d.e.f.g.h.i", "op": "exists"})), "8"),
    ] {
        let reply = host.post("/eep/subscribe", subscribe_request(&endpoint.url, fields));
        reply.refused(400, "invalid_request").saying(cause);
    }
    assert!(endpoint.requests().is_empty());
    assert_eq!(host.get("/eep/subscriptions").is(200)["count"], 0);
}

#[test]
fn a_delivery_is_the_event_signed_for_both_kinds_of_verifier() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let id = publish_with(&host, json!({"data": {"total": 40}}));
    let delivery = endpoint.receive_event(&id);

    let addressed = json!({"eep_subscription_id": subscription.id});
    assert_eq!(delivery.json(), merged(history(&host, "").remove(0), addressed));
    assert_eq!(delivery.line, "POST /");
    assert_eq!(delivery.header("content-type"), "application/json");
    assert_eq!(delivery.header("eep-version"), "0.1");
    assert_eq!(delivery.header("webhook-id"), format!("msg_{id}"));
    let signed_at: u64 = delivery.header("webhook-timestamp").parse().unwrap();
    assert!(SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs().abs_diff(signed_at) < 60);
    assert!(signatures::passes_eep(&delivery, subscription.secret()));
    assert!(signatures::passes_standard(&delivery, subscription.secret()));
}

#[test]
fn it_gets_later_events_of_its_source_and_patterns() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    publish(&host);
    let types = ["com.shop.order.*", "com.shop.cart_item.added"];
    Subscription::with(&host, &endpoint, json!({"event_types": types, "ordered": true}));
    let of_type = |kind| publish_with(&host, json!({"type": kind}));
    publish_with(&host, json!({"source": "depot"}));
    publish(&host.tenant("other"));
    for kind in ["com.shop.orders", "com.shop.cart_item.added.twice", "org.shop.order.paid"] {
        of_type(kind);
    }
    let wanted = ["com.shop.order", "com.shop.order.line.added", types[1]].map(of_type);
    endpoint.receive_event(&wanted[2]);
    assert_eq!(endpoint.ids(), wanted);
}

#[test]
fn a_filter_holds_events_back_without_a_failure() {
    let host = publisher();
    let condition = |path, op, value: Value| json!({"path": path, "op": op, "value": value});
    let large = condition("data.total", "gt", json!(100));
    let in_euros = condition("data.currency", "eq", json!("EUR"));
    let cases: [(&str, Value, &[usize]); 8] = [
        ("all", json!([large, in_euros]), &[0]),
        ("any", json!([large, in_euros]), &[0, 1, 2]),
        ("all", json!([condition("data.total", "lt", json!(100))]), &[1]),
        ("all", json!([condition("data.currency", "ne", json!("EUR"))]), &[2, 3]),
        ("all", json!([condition("data.currency", "in", json!(["USD", "JPY"]))]), &[2]),
        ("all", json!([condition("data.currency", "nin", json!(["USD"]))]), &[0, 1, 3]),
        ("all", json!([condition("subject", "prefix", json!("vip/"))]), &[3]),
        ("all", json!([{"path": "data.total", "op": "exists"}]), &[0, 1, 2]),
    ];
    let subscribed = cases.map(|(mode, conditions, wanted)| {
        let (endpoint, filter) =
            (Endpoint::healthy(), json!({"match": mode, "conditions": conditions}));
        let fields = json!({"filter": filter, "ordered": true});
        (Subscription::with(&host, &endpoint, fields), endpoint, wanted)
    });
    let published = [
        json!({"data": {"total": 250, "currency": "EUR"}}),
        json!({"data": {"total": 40, "currency": "EUR"}}),
        json!({"data": {"total": 100.5, "currency": "USD"}}),
        json!({"subject": "vip/7"}),
    ]
    .map(|fields| publish_with(&host, fields));

    for (subscription, _endpoint, wanted) in subscribed {
        let mut wanted: Vec<_> = wanted.iter().map(|index| published[*index].clone()).collect();
        wanted.push(subscription.test());
        let logged = column(&subscription.until_logged(wanted.len()), "event_id");
        assert_eq!(logged, wanted, "{}", subscription.view()["filter"]);
        assert_eq!(subscription.log("")["gaps"], json!([]));
    }
}

#[test]
fn a_test_event_is_for_one_subscription_and_its_owners_history() {
    let (host, endpoint, sibling) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    let (ada, bo) = (customer(&host, "ada", "shop"), customer(&host, "bo", "shop"));
    let subscription = Subscription::new(&ada, &endpoint);
    Subscription::with(&ada, &sibling, json!({"event_types": ["com.*"], "ordered": true}));

    let reply = subscription.act("/test").is(202);
    let id = text(&reply["event_id"]);
    let accepted =
        json!({"status": "accepted", "subscription_id": subscription.id, "event_id": id});
    assert_eq!(reply, accepted);
    let delivery = endpoint.receive_event(id);
    assert_eq!(delivery.json()["type"], "com.eep.subscription.test");
    assert_eq!(delivery.json()["data"]["subscription_id"], subscription.id);
    assert!(signatures::passes_eep(&delivery, subscription.secret()));

    assert_eq!(ids(&history(&ada, "")), [id]);
    assert!(history(&bo, "").is_empty() && history(&host, "").is_empty());
    assert_eq!(subscription.redeliver(&[id]).is(202)["redelivered"], json!([id]));
    assert_eq!(event_id(&endpoint.receive(2)[1]), id);
    let ordinary = publish(&host);
    sibling.receive_event(&ordinary);
    assert_eq!(sibling.ids(), [ordinary]);
}

#[test]
fn test_events_count_against_the_quota_for_subscribing() {
    let (host, endpoint) = (publisher_with(&["--subscription-quota", "2"]), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    subscription.test();
    let refusal = subscription.act("/test");
    refusal.refused(429, "rate_limited");
    assert_eq!(refusal.header("ratelimit-policy"), Some("\"subscriptions\"; q=2; w=86400"));
    host.post("/eep/subscribe", subscribe_request(&endpoint.url, json!({}))).is(429);
}

#[test]
fn strict_order_holds_later_events_behind_a_retry_and_a_crash() {
    let (host, endpoint) = (publisher(), Endpoint::holding());
    Subscription::with(&host, &endpoint, json!({"ordered": true}));
    let published = publish_many(&host, 3);
    endpoint.next().answer(Answer::status(500));
    endpoint.next().answer(Answer::status(200));
    let _cut_short = endpoint.next();
    endpoint.answer(200);
    host.restart();
    endpoint.receive_event(&published[2]);
    assert_eq!(endpoint.ids(), [0, 0, 1, 1, 2].map(|index| &*published[index]));
}

#[test]
fn a_rate_limit_spaces_the_requests() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::with(&host, &endpoint, json!({"rate_limit": 10}));
    publish_many(&host, 6);
    let published_at = &history(&host, "")[0]["time"];
    for (earlier, attempt) in (0..).zip(subscription.until_logged(6)) {
        let wait = span(published_at, &attempt["timestamp"]) + Duration::from_millis(5);
        assert!(wait >= earlier * Duration::from_millis(100), "{wait:?} after {earlier} others");
    }
}

#[test]
fn deleting_it_stops_its_retries_and_retires_its_id() {
    let (host, endpoint, control) = (publisher(), Endpoint::holding(), Endpoint::answering(500));
    let subscription = Subscription::new(&host, &endpoint);
    let id = publish(&host);
    let in_flight = endpoint.next();
    subscription.delete().is(204);
    in_flight.answer(Answer::status(500));
    assert_eq!(outcomes(&subscription.until_logged(1)), ["1 failed 500"]);

    host.restart();
    let later = Subscription::new(&host, &control);
    publish(&host);
    later.until_logged(3);
    assert_eq!(endpoint.ids(), [&*id]);

    subscription.delete().is(204);
    assert_eq!(subscription.view()["status"], "cancelled");
    subscription.act("/resume").refused(409, "conflict");
    subscription.redeliver(&[id]).refused(409, "conflict");
    assert_eq!(host.get("/eep/subscriptions").is(200)["count"], 1);
    assert_ne!(Subscription::new(&host, &endpoint).id, subscription.id);
}
