//! `POST /api/events`

use super::helpers::*;
use crate::sources::NOOP;

#[test]
fn an_acknowledged_event_is_a_cloud_event_that_survives_a_crash() {
    let host = publisher();
    let id = publish_with(&host, json!({"subject": "order \"7\"", "data": {"total": 40}}));
    let bare = publish_with(&host, json!({"source": SHOP_DID}));
    host.restart();
    let events = history(&host, "");
    assert_eq!(ids(&events), [&*id, &bare]);
    assert!(humantime::parse_rfc3339(text(&events[0]["time"])).is_ok());
    let expected = json!({
        "specversion": "1.0", "datacontenttype": "application/json", "eep_version": "0.1",
        "id": id, "source": SHOP_DID, "type": PAID, "subject": "order \"7\"", "data": {"total": 40},
    });
    assert_eq!(merged(events[0].clone(), json!({"time": null, "eep_actor_type": null})), expected);
    assert_eq!(events[1]["source"], SHOP_DID);
    assert_eq!((events[1].get("data"), events[1].get("subject")), (None, None));
}

#[test]
fn a_wrong_event_is_refused_with_its_cause() {
    let host = publisher();
    for (fields, cause) in [
        (json!({"source": null}), "source"),
        (json!({"source": "my shop"}), "my shop"),
        (json!({"source": "did:web:events.example:u:other:shop"}), "tenant"),
        (json!({"type": null}), "type"),
        (json!({"type": "paid."}), "paid."),
        (json!({"type": "Com.EEP.chat.message"}), "com.eep.*"),
        (json!({"type": "com.shop.*"}), "com.shop.*"),
        (json!({"type": "dev.openwop.event.run.completed"}), "dev.openwop.*"),
        (json!({"type": "com.eep.subscription.test"}), "com.eep.*"),
        (json!({"data": [1]}), "data"),
        (json!({"data": "text"}), "data"),
        (json!({"subject": "s".repeat(257)}), "subject"),
        (json!({"idempotency_key": ""}), "idempotency_key"),
        (json!({"payload": {}}), "payload"),
    ] {
        host.post("/api/events", event(fields)).invalid().saying(cause);
    }
    host.send("POST", "/api/events", "{\"source\":").invalid();
    let huge = event(json!({"data": {"text": "x".repeat(1 << 20)}}));
    host.post("/api/events", huge).refused(413, "payload_too_large");
    assert!(history(&host, "").is_empty());
    publish_with(&host, json!({"type": "com.eeprom.chip.wiped"}));
}

#[test]
fn a_batch_is_published_in_order_or_not_at_all() {
    let host = publisher();
    let good = event(json!({}));
    let refusal = host.post("/api/events", json!([good, good, event(json!({"type": "Wrong!"}))]));
    assert_eq!(refusal.invalid().saying("Wrong").details()["index"], 2);
    host.post("/api/events", json!([])).invalid().saying("1000");
    host.post("/api/events", vec![good; 1001].into()).invalid().saying("1000");
    assert!(history(&host, "").is_empty());

    let published = publish_many(&host, 1000);
    let events = history(&host, "limit=1000");
    assert_eq!(ids(&events), published);
    assert!(events.iter().enumerate().all(|(number, event)| event["data"]["number"] == number));
    assert!(published.is_sorted(), "ids increase within an entity");
}

#[test]
fn an_events_own_key_makes_a_repeat_harmless() {
    let host = publisher();
    let keyed = |key: &str, total: u32| json!({"idempotency_key": key, "data": {"total": total}});
    let racing = concurrently(6, |_| publish_with(&host, keyed("a", 1)));
    let first = &racing[0];
    assert!(racing.iter().all(|id| id == first));
    host.restart();

    let batch = [keyed("b", 2), keyed("a", 1), keyed("b", 2)].map(event);
    let batch = texts(&host.post("/api/events", json!(batch)).is(201)["ids"]);
    assert_eq!((&batch[1], &batch[2]), (first, &batch[0]));
    let changed = [keyed("c", 3), keyed("a", 99)].map(event);
    host.post("/api/events", json!(changed)).refused(409, "idempotency_key_mismatch");
    let elsewhere = publish_with(&host, merged(keyed("a", 1), json!({"source": "depot"})));
    assert_eq!(ids(&history(&host, "")), [&**first, &batch[0], &elsewhere]);
}

#[test]
fn the_idempotency_header_replays_the_ids() {
    let host = publisher();
    let client = host.keyed(&fresh_key());
    let batch = json!([event(json!({})), event(json!({"source": "depot"}))]);
    let first = client.post("/api/events", batch.clone());
    host.restart();
    let second = client.post("/api/events", batch);
    assert_eq!(second.is(201), first.is(201));
    assert!(second.is_replay() && !first.is_replay());
    client.post("/api/events", event(json!({}))).refused(409, "idempotency_key_mismatch");
    assert_eq!(ids(&history(&host, "")), texts(&first.json()["ids"]));
}

#[test]
fn an_entity_is_a_workflows_or_an_applications_and_never_both() {
    let host = publisher();
    host.register("refund", NOOP);
    let batch = json!([event(json!({})), event(json!({"source": "refund"}))]);
    host.post("/api/events", batch).invalid().saying("refund").saying("workflow");
    assert!(history(&host, "").is_empty());
    publish(&host);
    host.put("/api/workflows/shop", NOOP).invalid().saying("shop");
}

#[test]
fn publishing_needs_its_scope_and_a_key_that_is_not_confined() {
    let host = publisher();
    host.anonymous().post("/api/events", event(json!({}))).refused(401, "unauthenticated");
    for key in [host.key(&["--scopes", "read:events"]), customer(&host, "ada", "shop")] {
        key.post("/api/events", event(json!({}))).refused(403, "forbidden");
    }
    let id = publish(&host.key(&["--scopes", "events:publish"]));
    assert_eq!(ids(&history(&host, "")), [id]);
}

#[test]
fn users_json_reaches_the_signed_body_byte_for_byte() {
    const DATA: &str = concat!(
        r#"{"z":9007199254740993,"a":123456789012345678901234567890,"price":1.10,"tiny":1e-400,"#,
        r#""nul":"a\u0000b","lines":"\r\n\t\"\\","text":"é 日本 🎉","":{"b":[null,{}],"a":-0.0}}"#
    );
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    let mut stream = host.stream("/eep/stream");
    let body = format!(r#"{{"source":"shop","type":"{PAID}","data":{DATA}}}"#);
    host.send("POST", "/api/events", body).is(201);

    let delivery = &endpoint.receive(1)[0];
    assert_contains(&delivery.body, DATA);
    assert!(signatures::passes_eep(delivery, subscription.secret()));
    let frame = std::iter::from_fn(|| stream.block()).find(|block| block.contains("data: "));
    assert_contains(&frame.unwrap(), DATA);
    host.restart();
    assert_contains(&host.get("/eep/events").text, DATA);
}
