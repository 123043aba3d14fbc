//! The private ranges that are open to workflows and operators are closed to customers.

use super::create;
use crate::events::helpers::*;

const OPERATORS: [&str; 2] = ["--allow-egress", "127.0.0.1/32"];
const CUSTOMERS: [&str; 2] = ["--allow-customer-egress", "127.0.0.1/32"];

#[test]
fn a_private_url_is_refused_without_its_address_and_with_the_right_flag() {
    let (host, endpoint) = (Host::with_flags(&OPERATORS), Endpoint::healthy());
    let acme = customer(&host, "acme", "shop");
    let by_name = endpoint.url.replace("127.0.0.1", "localhost");
    for url in [&endpoint.url, &by_name, &by_name.replace("http:", "https:")] {
        let eep = acme.post("/eep/subscribe", subscribe_request(url, json!({})));
        for refusal in [eep, create(&acme, url, json!({"verify": true}))] {
            refusal.saying("--allow-customer-egress").is(400);
            assert!(!refusal.text.contains("--allow-egress"), "{}", refusal.text);
            assert_eq!(refusal.text.contains("127.0.0.1"), *url == endpoint.url);
        }
    }
    assert!(endpoint.requests().is_empty());
    create(&host, &endpoint.url, json!({"owner": "acme"})).is(201);
}

#[test]
fn test_mode_opens_the_operators_ranges_unless_the_flag_is_given() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let acme = customer(&host, "acme", "shop");
    create(&acme, &endpoint.url, json!({})).is(201);
    let other_range = ["--test-mode", "--allow-customer-egress", "127.0.0.2"];
    host.restart_with(&[&OPERATORS[..], &other_range].concat());
    create(&acme, &endpoint.url, json!({})).refused(400, "webhook_url_rejected");
}

#[test]
fn every_delivery_is_checked_though_the_operator_has_a_connection_open() {
    let (host, endpoint) =
        (Host::with_flags(&[OPERATORS, CUSTOMERS].concat()), Endpoint::healthy());
    let acme = customer(&host, "acme", "shop");
    let theirs = Subscription::with(&acme, &endpoint, json!({"event_types": ["com.shop.sent"]}));
    let operators = Subscription::by_operator(&host, &endpoint.url, json!({"types": [PAID]}));
    assert_eq!(endpoint.challenges().len(), 1);

    host.restart_with(&OPERATORS);
    let paid = publish(&host);
    operators.until_logged(1);
    publish_with(&host, json!({"type": "com.shop.sent"}));
    theirs.test();
    assert_eq!(outcomes(&theirs.until_logged(2)[..2]), ["1 failed blocked"; 2]);
    theirs.act("/pause").is(200);
    let probe = Subscription::under_api(&acme, &theirs.id).test();
    let attempts = || theirs.attempts(&format!("event_id={probe}")).first().cloned();
    assert_eq!(eventually("the test of a paused one", attempts)["error_class"], "blocked");
    theirs.act("/resume").is(200);
    assert_eq!(endpoint.ids(), [paid]);

    // An admin who sets the URL takes it on.
    let as_admin = Subscription::under_api(&host, &theirs.id);
    assert_eq!(as_admin.view()["set_by_customer"], true);
    assert_eq!(as_admin.patch(json!({"url": endpoint.url})).is(200).get("set_by_customer"), None);
    endpoint.receive_event(&theirs.test());
}

#[test]
fn a_customer_aims_no_path_or_header_at_the_private_host_that_an_operator_set() {
    let (host, endpoint) = (Host::with_flags(&OPERATORS), Endpoint::healthy());
    let acme = customer(&host, "acme", "shop");
    for owner in ["acme", "entity/shop"] {
        let theirs =
            Subscription::by_operator(&host, &endpoint.url, json!({"owner": owner})).by(&acme);
        for patch in [
            json!({"url": format!("{}/admin", endpoint.url)}),
            json!({"url": format!("{}?drop=all", endpoint.url)}),
            json!({"headers": {"X-Original-URL": "/admin"}}),
        ] {
            theirs.patch(patch).refused(400, "webhook_url_rejected");
        }
        theirs.patch(json!({"url": endpoint.url, "types": [PAID]})).is(200);
        endpoint.receive_event(&theirs.under_eep().test());
    }
}

#[test]
fn a_url_that_a_customer_changes_passes_the_customers_guard_from_then_on() {
    let (host, endpoint) =
        (Host::with_flags(&[OPERATORS, CUSTOMERS].concat()), Endpoint::healthy());
    let acme = customer(&host, "acme", "shop");
    let changed = [json!({"url": format!("{}/new", endpoint.url)}), json!({"headers": {"A": "b"}})]
        .map(|patch| {
            let made = Subscription::by_operator(&host, &endpoint.url, json!({"owner": "acme"}));
            made.by(&acme).patch(patch).is(200);
            made
        });
    host.restart_with(&OPERATORS);
    publish(&host);
    for subscription in changed {
        assert_eq!(outcomes(&subscription.until_logged(1))[0], "1 failed blocked");
    }
    assert!(endpoint.requests().is_empty());
}
