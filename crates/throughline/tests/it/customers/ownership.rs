//! An entity's own subscriptions, and what a customer cannot gain by making or changing one.

use super::create;
use crate::events::helpers::*;
use crate::gates::auditor;
use crate::sources::NOOP;

fn listed(client: &Client) -> Vec<String> {
    ids(items(&client.get("/api/subscriptions").is(200)["subscriptions"]))
}

#[test]
fn an_entity_gets_deliveries_with_no_key_and_its_keys_reach_them() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let terms = json!({"owner": "entity/shop", "secret": signatures::secret(1)});
    let own = Subscription::by_operator(&host, &endpoint.url, terms);
    endpoint.receive_event(&publish(&host));
    create(&host, &endpoint.url, json!({"owner": "entity/depot"})).invalid().saying("that entity");

    let hidden = Subscription::by_operator(&host, &endpoint.url, json!({}));
    let (ada, bo) = (customer(&host, "ada", "shop"), customer(&host, "bo", "depot"));
    let adas = Subscription::by_operator(&ada, &endpoint.url, json!({}));
    assert_eq!(adas.created["owner"], "ada");
    assert_same_ids(&listed(&ada), &[&own.id, &adas.id]);
    assert_eq!(listed(&customer(&host, "cy", "shop")), [own.id.as_str()]);
    assert!(listed(&bo).is_empty());
    own.by(&ada).act("/rotate-secret").is(200);
    let (test, _) = (own.test(), hidden.test());
    assert_eq!(ids(&history(&ada, ""))[1..], [test]);
    own.by(&bo).get("").is(404);
    own.by(&host.key(&["--role", "developer"])).get("").is(404);
    hidden.by(&ada).patch(json!({"url": endpoint.url})).is(404);
}

#[test]
fn a_subscription_that_is_handed_to_its_entity_outlives_its_key_and_its_lease() {
    let (host, endpoint) = (publisher().with_fake_clock(), Endpoint::healthy());
    let leased = Subscription::new(&customer(&host, "acme", "shop"), &endpoint);
    let handed = Subscription::under_api(&host, &leased.id);
    handed.patch(json!({"owner": "entity/depot"})).invalid();
    assert!(handed.patch(json!({"owner": "entity/shop"})).is(200)["expires_at"].is_null());
    revoke(&host, "acme");
    host.advance_clock(31 * 24 * 60 * 60);
    endpoint.receive_event(&publish(&host));
}

#[test]
fn only_an_admin_names_an_owner_and_other_keys_get_no_new_rights() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let (acme, url) = (customer(&host, "acme", "shop"), &endpoint.url);
    let theirs = Subscription::by_operator(&acme, url, json!({"owner": "acme"}));
    for owner in ["admin", "entity/shop"] {
        create(&acme, url, json!({"owner": owner})).refused(403, "forbidden");
        theirs.patch(json!({"owner": owner})).refused(403, "forbidden");
    }
    create(&acme, url, json!({"source": "depot"})).saying("confined").is(403);
    create(&host.key(&["--source", "shop", "--role", "viewer"]), url, json!({})).is(403);

    let developer = host.key(&["--role", "developer"]);
    create(&developer, url, json!({})).saying("`admin`").is(403);
    let leased = Subscription::new(&developer, &endpoint);
    Subscription::under_api(&developer, &leased.id).patch(json!({"url": url})).is(403);

    // A key that cannot read the events cannot have them sent to it.
    let blind = host.key(&["--source", "shop", "--scopes", "write:subscriptions"]);
    let own = Subscription::by_operator(&host, url, json!({"owner": "entity/shop"}));
    own.by(&blind).patch(json!({"url": format!("{url}/mine")})).saying("read:events").is(403);
}

#[test]
fn a_customer_moves_an_endpoint_but_not_the_operators_headers() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let terms = json!({"owner": "entity/shop", "headers": {"Authorization": "the operator's"}});
    let theirs = Subscription::by_operator(&host, &endpoint.url, terms);
    let (theirs, url) =
        (theirs.by(&customer(&host, "acme", "shop")), format!("{}/new", endpoint.url));
    theirs.patch(json!({"url": url})).invalid().saying("give `headers` again");
    theirs.patch(json!({"url": url, "format": "cloudevents", "headers": {"X-Mine": "1"}})).is(200);
    theirs.patch(json!({"url": format!("{url}er")})).is(200);

    let delivery = endpoint.receive_event(&publish(&host));
    assert_eq!((delivery.line.as_str(), delivery.header("x-mine")), ("POST /newer", "1"));
    assert!(!delivery.headers.contains_key("authorization"));
}

#[test]
fn a_customer_gets_no_runs_events_through_an_admins_key_of_the_same_name() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    host.register("shop", NOOP);
    let terms = json!({"types": ["dev.openwop.*"], "ordered": true});
    let namesake = customer(&host, "admin", "shop");
    let theirs = Subscription::by_operator(&namesake, &endpoint.url, terms);
    host.start_run("shop", json!({})).until("run.completed");
    let test = theirs.under_eep().test();
    endpoint.receive_event(&test);
    assert_eq!(endpoint.ids(), [test]);
}

#[test]
fn neither_an_entity_nor_a_customer_has_a_tier_without_its_proofs() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let issuers = json!({(crate::gates::ISSUER): crate::gates::Issuer::trusted().jwk()});
    let gates = json!({"default_tier": "open", "issuers": issuers, "tiers": {
        "open": {"requirements": [], "access": ["events.*"]},
        "audit": {"requirements": [auditor()], "access": ["*"]},
    }});
    host.put("/api/entities/shop", &json!({"gates": gates}).to_string()).is(201);
    let acme = customer(&host, "acme", "shop");
    create(&acme, &endpoint.url, json!({"tier": "audit"})).is(403);
    let own = Subscription::by_operator(&host, &endpoint.url, json!({"owner": "entity/shop"}));
    own.by(&acme).patch(json!({"tier": "audit"})).is(403);
}
