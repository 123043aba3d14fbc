//! A subscription's `format`.

use data_encoding::BASE64;

use super::helpers::signatures::{passes_eep, passes_standard};
use super::helpers::*;

#[test]
fn a_cloudevents_delivery_is_structured_and_has_no_underscore_in_a_name() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::with(&host, &endpoint, json!({"format": "cloudevents"}));
    let id = publish_with(&host, json!({"subject": "o-1", "data": {"past_due": true}}));
    let delivery = endpoint.receive_event(&id);
    assert_eq!(delivery.header("content-type"), "application/cloudevents+json");
    assert!(passes_standard(&delivery, subscription.secret()));
    assert!(passes_eep(&delivery, subscription.secret()));
    let expected = json!({
        "specversion": "1.0", "id": id, "source": SHOP_DID, "type": PAID, "subject": "o-1",
        "time": history(&host, "")[0]["time"], "datacontenttype": "application/json",
        "eepversion": "0.1", "eepsubscriptionid": subscription.id, "data": {"past_due": true},
    });
    assert_eq!(delivery.json(), expected);
}

#[test]
fn a_raw_delivery_is_the_data_alone_under_both_sets_of_headers() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let secret = format!("whsec_{}", BASE64.encode(&[7; 75]));
    let options = json!({"format": "raw", "ordered": true, "secret": secret});
    Subscription::by_operator(&host, &endpoint.url, options);
    let data = r#"{"z":1.10,"a":[123456789012345678901234567890],"é":"ü"}"#;
    let body = format!(r#"{{"source":"shop","type":"{PAID}","data":{data}}}"#);
    let id = text(&host.send("POST", "/api/events", body).is(201)["id"]).to_owned();
    publish(&host);

    let deliveries = endpoint.receive(2);
    assert_eq!([&deliveries[0].body, &deliveries[1].body], [data, "{}"]);
    assert_eq!(deliveries[0].header("svix-id"), format!("msg_{id}"));
    for delivery in &deliveries {
        assert!(passes_standard(delivery, &secret));
        assert_eq!(delivery.header("content-type"), "application/json");
        for part in ["id", "timestamp", "signature"] {
            let [svix, standard] = ["svix", "webhook"].map(|start| format!("{start}-{part}"));
            assert_eq!(delivery.header(&svix), delivery.header(&standard));
        }
    }
}

#[test]
fn a_format_lasts_until_it_is_changed_or_cleared() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let made = Subscription::with(&host, &endpoint, json!({"format": "raw"}));
    assert_eq!(Subscription::new(&host, &endpoint).created["format"], "raw");
    let subscription = Subscription::under_api(&host, &made.id);
    subscription.patch(json!({"format": "xml"})).invalid().saying("cloudevents");
    assert_eq!(subscription.patch(json!({"format": null})).is(200)["format"], "eep");
    assert_eq!(endpoint.receive_event(&publish(&host)).json()["eep_version"], "0.1");
}

#[test]
fn only_a_webhook_of_eeps_has_a_format() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    for option in [json!({"format": "raw"}), json!({"headers": {"a": "b"}})] {
        let request = subscribe_request("", merged(json!({"delivery_method": "sse"}), option));
        host.post("/eep/subscribe", request).is(400);
    }
    let webhook = host.post("/webhooks", json!({"url": endpoint.url, "events": ["run.completed"]}));
    let webhook = Subscription::under_api(&host, text(&webhook.is(201)["webhookId"]));
    webhook.patch(json!({"format": "raw"})).invalid().saying("`format`");
    assert_eq!(webhook.view().get("format"), None);
}
