//! A subscription belongs to its key's name, and gets only what that name may read now.

use super::helpers::*;
use crate::sources::NOOP;

#[test]
fn another_callers_subscription_does_not_exist() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&customer(&host, "ada", "shop"), &endpoint);
    let id = publish(&host);
    let namesake = host.key(&["--tenant", "other", "--name", "ada"]);
    for stranger in [customer(&host, "bo", "shop"), namesake] {
        for theirs in
            [subscription.by(&stranger), Subscription::under_api(&stranger, &subscription.id)]
        {
            let reads = [theirs.get(""), theirs.get("/delivery-log")];
            let changes = ["/pause", "/resume", "/test", "/rotate-secret"].map(|to| theirs.act(to));
            let others = [theirs.redeliver(&[&id]), theirs.delete()];
            for reply in reads.iter().chain(&changes).chain(&others) {
                reply.refused(404, "not_found");
            }
        }
        for list in ["/eep/subscriptions", "/api/subscriptions?owner=ada"] {
            assert_eq!(stranger.get(list).is(200)["count"], 0);
        }
    }
    host.delete("/eep/subscriptions/sub_7").refused(404, "not_found");
    assert_eq!(subscription.view()["status"], "active");
}

#[test]
fn subscribing_needs_the_scopes_and_the_entity() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let request = subscribe_request(&endpoint.url, json!({"source_did": SHOP_DID}));
    let subscribe = |client: Client| client.post("/eep/subscribe", request.clone());
    publish(&host);
    subscribe(host.anonymous()).refused(401, "unauthorized");
    subscribe(host.key(&["--scopes", "read:events"])).refused(403, "insufficient_scope");
    subscribe(host.key(&["--scopes", "write:subscriptions"])).saying("read:events").is(403);
    subscribe(customer(&host, "ada", "depot")).saying("confined").is(403);
    subscribe(host.tenant("other")).refused(404, "not_found");
    assert!(endpoint.requests().is_empty());
}

#[test]
fn a_rotated_key_keeps_it() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&customer(&host, "ada", "shop"), &endpoint);
    let successor = customer(&host, "ada", "shop");
    revoke(&host, "ada");
    subscription.get("").refused(401, "unauthorized");
    endpoint.receive_event(&publish(&host));
    assert_eq!(subscription.by(&successor).view()["status"], "active");
}

#[test]
fn with_no_live_key_it_pauses_and_keeps_its_cursor() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&customer(&host, "ada", "shop"), &endpoint);
    let operators = Subscription::under_api(&host, &subscription.id);
    revoke(&host, "ada");
    let backlog = publish_many(&host, 2);
    assert_eq!(operators.until_status("paused")["reason"], "no_live_key");
    customer(&host, "ada", "depot");
    operators.act("/resume").refused(403, "forbidden").saying("ada");
    assert!(endpoint.ids().is_empty());

    let resumed = subscription.by(&customer(&host, "ada", "shop")).act("/resume").is(200);
    assert_eq!(resumed["gaps"], json!([]));
    operators.until_logged(2);
    assert_same_ids(&endpoint.ids(), &backlog);
}

#[test]
fn a_workflows_events_go_only_to_an_owner_who_may_read_runs() {
    let (host, allowed, barred) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    host.register("refund", NOOP);
    let fields = json!({"source_did": "refund", "event_types": ["dev.openwop.*"], "ordered": true});
    Subscription::with(&host, &allowed, fields.clone());
    let outsider = host.key(&["--scopes", "read:events,write:subscriptions"]);
    let outsiders = Subscription::with(&outsider, &barred, fields);

    let log = host.start_run("refund", json!({})).ended();
    let deliveries = allowed.receive(log.len());
    assert_eq!(Vec::from_iter(deliveries.iter().map(|one| one.json()["data"].take())), log);
    let marker = outsiders.test();
    barred.receive_event(&marker);
    assert_eq!(barred.ids(), [marker]);
    let asked = column(&log, "eventId");
    assert_eq!(outsiders.redeliver(&asked).is(202)["unavailable"], json!(asked));
}
