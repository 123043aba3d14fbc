//! CloudEvents at `POST /api/events`. The SDKs' own output is published in `tests/python`.

use super::helpers::*;

const EVENTS: &str = "/api/events";
const TO_SHOP: &str = "/api/events?source=shop";
const TRACE: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

fn cloud_event(fields: Value) -> Value {
    merged(json!({"specversion": "1.0", "id": "1", "source": "/till/7", "type": PAID}), fields)
}

fn binary(client: &Client) -> Client {
    let headers = [("specversion", "1.0"), ("id", "1"), ("source", "/till/7"), ("type", PAID)];
    headers.iter().fold(client.clone(), |all, (name, value)| all.with(&format!("ce-{name}"), value))
}

#[test]
fn readers_get_every_attribute_back() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::with(&host, &endpoint, json!({"format": "cloudevents"}));
    let shared = json!({
        "subject": "o-1", "dataschema": "https://shop.example/paid", "region": "eu \"1\"",
        "attempt": 2, "traceparent": TRACE, "data": {"total": 40},
    });
    let time = "2020-01-31T09:00:00.123456+01:00";
    let own = json!({"time": time, "datacontenttype": "application/vnd.shop+json"});
    let sent = cloud_event(merged(shared.clone(), own));
    let traced = host.with("traceparent", &TRACE.replace("0af7", "1111"));
    let structured = traced.with("content-type", "application/cloudevents+json; charset=utf-8");
    let id = structured.send("POST", TO_SHOP, sent.to_string()).is(201)["id"].take();

    let delivery = &endpoint.receive(1)[0];
    let hop = json!({"eepversion": "0.1", "eepsubscriptionid": subscription.id});
    assert_eq!(delivery.json(), merged(sent, hop));
    assert_eq!(delivery.body.matches("traceparent").count(), 1);
    assert_eq!(delivery.header("webhook-id"), format!("msg_{}", text(&id)));

    host.restart();
    let read = history(&host, "").remove(0);
    assert_ne!(read["time"], time);
    let envelope = json!({
        "specversion": "1.0", "id": id, "source": SHOP_DID, "type": PAID, "time": read["time"],
        "datacontenttype": "application/json", "eep_version": "0.1",
        "originid": "1", "originsource": "/till/7", "origintime": time,
    });
    assert_eq!(read, merged(envelope, shared));
}

#[test]
fn an_id_is_a_key_within_its_own_source_in_every_mode() {
    let host = publisher();
    let first = host.post(TO_SHOP, cloud_event(json!({}))).is(201)["id"].take();
    assert_eq!(binary(&host).send("POST", TO_SHOP, "").is(201)["id"], first);
    let batch = [json!({"time": "2030-01-01T00:00:00Z"}), json!({"source": "/till/8"})];
    let batched = host.with("content-type", "application/cloudevents-batch+json");
    let reply = batched.send("POST", TO_SHOP, json!(batch.map(cloud_event)).to_string()).is(201);
    assert_eq!(texts(&reply["ids"]), ids(&history(&host, "")));
    assert_eq!(reply["ids"][0], first);
    host.post(TO_SHOP, cloud_event(json!({"data": {}}))).refused(409, "idempotency_key_mismatch");
    assert_ne!(host.post("/api/events?source=depot", cloud_event(json!({}))).is(201)["id"], first);
}

#[test]
fn a_requests_key_covers_its_headers_and_its_query() {
    let host = publisher();
    let keyed = binary(&host).keyed(&fresh_key());
    keyed.send("POST", TO_SHOP, "{}").is(201);
    assert!(keyed.send("POST", TO_SHOP, "{}").is_replay());
    for (client, path) in [(&keyed.with("ce-id", "2"), TO_SHOP), (&keyed, "/api/events?source=b")] {
        client.send("POST", path, "{}").refused(409, "idempotency_key_mismatch");
    }
}

#[test]
fn the_entity_is_the_querys_or_else_the_events_own() {
    let host = publisher();
    for source in ["shop", SHOP_DID, "/u/default/shop"] {
        host.post(EVENTS, cloud_event(json!({"source": source}))).is(201);
    }
    host.post(TO_SHOP, cloud_event(json!({"source": "depot"}))).is(201);
    host.post(TO_SHOP, event(json!({}))).is(201);
    for source in ["/till/7", "https://till.example", "u/other/shop"] {
        host.post(EVENTS, cloud_event(json!({"source": source}))).invalid().saying("?source=");
    }
    host.post(TO_SHOP, event(json!({"source": "depot"}))).invalid().saying("another entity");
    host.post("/api/events?source=u/other/shop", cloud_event(json!({}))).invalid();
    host.post("/api/events?source=", cloud_event(json!({}))).invalid();
    assert_eq!(column(&history(&host, ""), "source"), [SHOP_DID; 5]);
}

#[test]
fn headers_are_percent_decoded_and_json_may_come_as_base64() {
    let host = publisher();
    let client = binary(&host).with("ce-subject", "%E2%82%AC%20is 5% off").with("ce-a", "%0A\"");
    client.post(TO_SHOP, json!({"total": 1})).is(201);
    host.post(TO_SHOP, cloud_event(json!({"id": "2", "data_base64": "eyJ0b3RhbCI6MX0="}))).is(201);
    let events = history(&host, "");
    assert_eq!([text(&events[0]["subject"]), text(&events[0]["a"])], ["€ is 5% off", "\n\""]);
    assert_eq!([&events[0]["data"], &events[1]["data"]], [&json!({"total": 1}); 2]);
}

#[test]
fn what_cannot_be_kept_is_refused() {
    let host = publisher();
    for (fields, status, problem) in [
        (json!({"id": null}), 400, "`id` is required"),
        (json!({"id": 7}), 400, "`id` must be text"),
        (json!({"id": "x".repeat(257)}), 400, "`id` has 1 to 256"),
        (json!({"specversion": "0.3"}), 400, "`1.0`"),
        (json!({"type": "com.eep.chat.message"}), 400, "the host's own"),
        (json!({"time": "2030-01-31 09:00Z"}), 400, "`time`"),
        (json!({"time": "2030-13-31T09:00:00Z"}), 400, "`time`"),
        (json!({"dataschema": "paid"}), 400, "`dataschema`"),
        (json!({"eep_version": "9"}), 400, "lower-case letters and digits"),
        (json!({"a\":1,\"id": "x"}), 400, "lower-case letters and digits"),
        (json!({"originid": "x"}), 400, "set by the host"),
        (json!({"note": "x".repeat(9000)}), 413, "8 KiB"),
        (json!({"data": [1]}), 400, "not an array"),
        (json!({"data": "<a/>", "datacontenttype": "text/xml"}), 415, "`text/xml`"),
        (json!({"data_base64": "AAEC"}), 400, "base64 of a JSON object"),
        (json!({"data": {}, "data_base64": "e30="}), 400, "cannot go with"),
    ] {
        host.post(TO_SHOP, cloud_event(fields)).saying(problem).is(status);
    }
    let batch = json!([cloud_event(json!({})), cloud_event(json!({"data": 1}))]);
    assert_eq!(host.post(TO_SHOP, batch).invalid().details()["index"], 1);
    let structured = host.with("content-type", "application/cloudevents+json");
    structured.send("POST", TO_SHOP, event(json!({})).to_string()).invalid().saying("specversion");
    for (name, value, body, status, problem) in [
        ("content-type", "text/plain", "{}", 415, "`text/plain`"),
        ("content-type", "application/json", "{", 400, "not valid JSON"),
        ("ce-subject", "%FF", "", 400, "UTF-8"),
        ("ce-data", "{}", "", 400, "in the body"),
    ] {
        binary(&host).with(name, value).send("POST", TO_SHOP, body).saying(problem).is(status);
    }
    assert!(history(&host, "").is_empty());
}
