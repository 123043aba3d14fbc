//! `/api/subscriptions`

use super::helpers::*;

#[test]
fn two_calls_onboard_a_customer_who_then_helps_themselves() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let key = host.post("/api/keys", json!({"name": "acme", "sources": ["acme"]})).is(201);
    let terms = json!({"source": "acme", "owner": "acme", "ordered": true});
    let subscription = Subscription::by_operator(&host, &endpoint.url, terms);
    assert_eq!(subscription.created.get("expires_at"), Some(&Value::Null));
    assert!(endpoint.requests().is_empty(), "there is no challenge");

    publish(&host);
    let id = publish_with(&host, json!({"source": "acme"}));
    assert!(signatures::passes_standard(&endpoint.receive_event(&id), subscription.secret()));

    let acme = host.with_api_key(text(&key["key"]));
    let theirs = subscription.under_eep().by(&acme);
    assert_eq!(ids(&history(&acme, "")), [&*id]);
    theirs.redeliver(&[&id]).is(202);
    assert_eq!(column(&theirs.until_logged(2), "event_id"), [&*id; 2]);
    let request = json!({"source": "acme", "types": [PAID], "url": endpoint.url});
    assert_eq!(acme.post("/api/subscriptions", request).is(201)["owner"], "acme");
}

#[test]
fn a_challenge_and_a_secret_are_the_operators_choice() {
    let (host, endpoint, secret) = (publisher(), Endpoint::healthy(), signatures::secret(7));
    let fields = json!({"verify": true, "secret": secret});
    let subscription = Subscription::by_operator(&host, &endpoint.url, fields);
    assert_eq!((endpoint.challenges().len(), subscription.created.get("secret")), (1, None));
    assert!(signatures::passes_standard(&endpoint.receive_event(&subscription.test()), &secret));

    endpoint.script(|_| Some(Answer::status(404)));
    let create = |fields| {
        let usual = json!({"source": "shop", "types": [PAID], "url": endpoint.url});
        host.post("/api/subscriptions", merged(usual, fields))
    };
    create(json!({"verify": true})).refused(400, "webhook_endpoint_unverified");
    create(json!({"secret": "short"})).invalid().saying("whsec_");
    create(json!({"types": ["*.paid"]})).invalid();
    create(json!({"owner": "nobody"})).refused(403, "forbidden").saying("nobody");
    assert_eq!(host.get("/api/subscriptions").is(200)["count"], 1);
}

#[test]
fn the_list_has_everyones_of_both_protocols_and_no_secret() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let adas = Subscription::new(&customer(&host, "ada", "shop"), &endpoint);
    host.post("/webhooks", json!({"url": endpoint.url, "events": ["run.failed"]})).is(201);
    let paused = Subscription::by_operator(&host, &endpoint.url, json!({}));
    paused.act("/pause").is(200);
    let listed = |query: &str, key| {
        let reply = host.get(&format!("/api/subscriptions?{query}"));
        assert!(!reply.text.contains("secret"), "{}", reply.text);
        column(items(&reply.is(200)["subscriptions"]), key)
    };

    assert_eq!(listed("", "protocol"), ["eep", "openwop", "eep"]);
    assert_eq!(listed("owner=ada", "id"), [&*adas.id]);
    assert_eq!(listed("status=paused", "id"), [&*paused.id]);
    let cursor = host.get("/api/subscriptions?limit=2").is(200)["nextCursor"].take();
    assert_eq!(listed(&format!("cursor={}", text(&cursor)), "id"), [&*paused.id]);
    assert_eq!(host.get("/eep/subscriptions").is(200)["count"], 1);
    Subscription::under_api(&host, &adas.id).delete().is(204);
    assert_eq!(listed("", "owner"), ["admin", "admin"]);
}

#[test]
fn a_new_url_gets_the_retries_and_keeps_the_secret() {
    let (host, old, new) = (publisher(), Endpoint::holding(), Endpoint::healthy());
    let subscription = Subscription::by_operator(&host, &old.url, json!({}));
    let id = publish(&host);
    let in_flight = old.next();
    let moved = subscription.patch(json!({"url": format!("{}/new", new.url)})).is(200);
    assert_eq!(moved, subscription.view());
    in_flight.answer(Answer::status(500));
    let retry = new.receive_event(&id);
    assert_eq!(retry.line, "POST /new");
    assert!(signatures::passes_eep(&retry, subscription.secret()));
}

#[test]
fn a_patch_changes_what_it_names_and_null_clears() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let filter = json!({"match": "all", "conditions": [{"path": "subject", "op": "exists"}]});
    let terms = json!({"filter": filter, "ordered": true, "rate_limit": 500});
    let subscription = Subscription::by_operator(&host, &endpoint.url, terms);
    let before = subscription.view();
    subscription.patch(json!({"types": [PAID], "rate_limit": -1})).invalid();
    subscription.patch(json!({"source": "depot"})).invalid().saying("source");
    subscription.patch(json!({"url": "nowhere"})).refused(400, "webhook_url_rejected");
    assert_eq!(subscription.patch(json!({})).is(200), before);

    let after = subscription.patch(json!({"types": ["com.shop.cart.*"], "filter": null})).is(200);
    assert_eq!((after.get("filter"), &after["rate_limit"]), (None, &json!(500)));
    publish_with(&host, json!({"subject": "no longer wanted"}));
    let wanted = publish_with(&host, json!({"type": "com.shop.cart.emptied"}));
    endpoint.receive_event(&wanted);
    assert_eq!(endpoint.ids(), [wanted]);

    subscription.delete().is(204);
    subscription.patch(json!({"ordered": false})).is(409);
}

#[test]
fn only_an_admin_changes_the_owner() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let (ada, bo) = (customer(&host, "ada", "shop"), customer(&host, "bo", "shop"));
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({"owner": "ada"}));
    subscription.by(&ada).patch(json!({"owner": "admin"})).refused(403, "forbidden");
    subscription.by(&ada).patch(json!({"ordered": true})).is(200);
    subscription.patch(json!({"owner": "nobody"})).refused(403, "forbidden");
    subscription.patch(json!({"owner": "bo"})).is(200);
    subscription.by(&ada).get("").is(404);
    assert_eq!(subscription.by(&bo).view()["owner"], "bo");
}
