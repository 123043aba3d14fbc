//! What one tenant sees of another's entity.

use super::*;
use crate::sources::NOOP;

#[test]
fn another_tenant_reads_an_entity_only_while_it_is_public() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let other = shop.host.tenant("other");
    assert!(shop.admits(&other, NOTHING));
    let hook = path_of(shop.subscribe(&other, &endpoint, json!({})));
    let own_endpoint = self::endpoint();
    path_of(shop.subscribe(&shop.host, &own_endpoint, json!({})));

    let hidden = json!({"source": "ledger", "type": ORDER});
    let hidden = shop.host.post("/api/events", hidden).is(201)["id"].take();
    let redeliver =
        |id: &Value| other.post(&format!("{hook}/redeliver"), json!({"event_ids": [id]}));
    assert_eq!(redeliver(&hidden).is(202)["unavailable"], json!([hidden]));
    other.get(&format!("{}&since={}", shop.events("events"), text(&hidden))).is(410);
    let earlier = shop.publish(ORDER);
    assert_eq!(next_delivery(&endpoint)["id"], earlier);

    shop.set(json!({"visibility": "private"}));
    other.get(&shop.events("events")).refused(404, "not_found");
    other.get(&shop.events("stream")).refused(404, "not_found");
    shop.subscribe(&other, &endpoint, json!({})).refused(404, "not_found");
    assert_eq!(redeliver(&earlier).is(202)["unavailable"], json!([earlier]));
    let later = shop.publish(ORDER);
    assert_eq!(ids(&deliveries(&own_endpoint, 2)), [earlier, later]);
    assert_eq!(endpoint.requests().len(), 2, "the challenge and the earlier event");
    assert_eq!(other.get("/eep/events").is(200)["events"], json!([]));
}

#[test]
fn a_public_workflow_shows_no_run_to_another_tenant() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let other = shop.host.tenant("other");
    shop.host.register("shop", NOOP);
    let hook = path_of(shop.subscribe(&other, &endpoint, json!({})));
    let mut stream = other.stream(&shop.events("stream"));
    let run = shop.host.start_run("shop", json!({})).ended();
    let own = ids(items(&shop.host.get(&shop.events("events")).is(200)["events"]));
    assert_eq!(own.len(), run.len());

    assert_eq!(other.get(&shop.events("events")).is(200)["events"], json!([]));
    let again = other.post(&format!("{hook}/redeliver"), json!({"event_ids": own})).is(202);
    assert_eq!(items(&again["unavailable"]), own);
    // The test event follows the run in the same feed, so nothing of the run came before it.
    let marker = other.post(&format!("{hook}/test"), json!({})).is(202)["event_id"].take();
    assert_eq!(stream.next().unwrap().data["id"], marker);
    assert_eq!(next_delivery(&endpoint)["id"], marker);
}
