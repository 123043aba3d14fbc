//! The `publish` step.

use super::*;

fn published(host: &Client) -> Vec<Value> {
    history(host, "source=shop&limit=1000")
}

#[test]
fn a_subscriber_gets_the_event_and_later_steps_get_its_id() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    publish(&host);
    Subscription::new(&host, &endpoint);
    let source = "
inputs: {total: number}
steps:
  tell:
    type: publish
    event: {source: shop, type: com.shop.order.paid, subject: '{{ run.id }}', data: {total: '{{ inputs.total }}'}}
  shout: {type: set, after: tell, values: {id: '{{ steps.tell.id | upper }}'}}
outputs: {id: '{{ steps.tell.id }}', shouted: '{{ steps.shout.id }}'}";
    let total: Value = throughline_json::from_str("123456789012345678901234567890").unwrap();
    let run = host.launch(source, json!({"total": total}));
    let outputs = run.outputs();
    let id = text(&outputs["id"]);
    assert_eq!(outputs["shouted"], id.to_uppercase());
    assert_eq!(run.until("node.completed")["outputs"], json!({"id": id}));
    let event = endpoint.receive_event(id).json();
    assert_eq!((&event["data"], &event["subject"]), (&json!({"total": total}), &json!(run.id)));

    replayed(&host, &run);
    assert_eq!(published(&host).len(), 2);
}

#[test]
fn crashes_neither_lose_nor_repeat_an_event() {
    let host = publisher();
    let source = "
steps:
  tell:
    type: publish
    for_each: range(400)
    concurrency: 3
    event: {source: shop, type: com.shop.order.paid, data: {item: '{{ item }}'}}";
    publish(&host);
    let run = host.launch(source, json!({}));
    for _ in 0..4 {
        let before = published(&host).len();
        eventually("more events", || {
            Some(published(&host).len()).filter(|now| *now > before || *now == 401)
        });
        host.restart();
    }
    let results = ids(items(&run.outputs()["results"]));
    let mut events = published(&host).split_off(1);
    events.sort_by_key(|event| event["data"]["item"].as_u64());
    assert_eq!(ids(&events), results);
}

#[test]
fn an_event_that_the_feed_refuses_fails_its_step_alone() {
    let host = publisher();
    publish(&host);
    let source = "
inputs: {events: array}
steps:
  tell:
    type: publish
    for_each: inputs.events
    concurrency: 9
    continue_on_error: true
    event: {source: '{{ item[0] }}', type: '{{ item[1] }}', data: '{{ item[2] }}'}";
    let events = json!([
        ["test", PAID, {}],
        ["shop", "dev.openwop.event.x", {}],
        ["shop", PAID, 5],
        ["a b", PAID, {}],
        ["shop", PAID, null]
    ]);
    let outputs = host.launch(source, json!({"events": events})).outputs();
    let causes = ["is a workflow", "the host's own", "expected an object", "cannot name an entity"];
    assert_eq!(items(&outputs["errors"]).len(), causes.len());
    for (error, cause) in items(&outputs["errors"]).iter().zip(causes) {
        assert_eq!(error["error"]["code"], "node_config_invalid");
        assert_contains(text(&error["error"]["message"]), cause);
    }
    assert_eq!(ids(&published(&host))[1..], [text(&outputs["results"][4]["id"])]);
}
