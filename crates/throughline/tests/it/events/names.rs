//! Types that are not valid EEP, the pattern `*`, and sources that are named by their path.

use super::helpers::*;

const TYPES: [&str; 5] =
    ["user.signUp", "order-created", "invoice_paid", "Invoice.Paid", "v2.thing"];

#[test]
fn other_services_types_are_published_selected_and_gated() {
    let (host, all, some) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    let tier = json!({"requirements": [], "access": ["events.Invoice.*", "events.order-created"]});
    let gates = json!({"gates": {"default_tier": "free", "tiers": {"free": tier}}});
    host.put("/api/entities/shop", &gates.to_string()).is(201);
    Subscription::with(&host, &all, json!({"event_types": ["*"]}));
    Subscription::by_operator(&host, &some.url, json!({"types": ["user.signUp", "Invoice.*"]}));
    let mut stream = host.stream("/eep/stream?events=*");
    let ids = TYPES.map(|kind| publish_with(&host, json!({"type": kind})));

    assert_eq!(Vec::from_iter(stream.by_ref().take(5).map(|frame| frame.event)), TYPES);
    all.receive(5);
    assert_same_ids(&all.ids(), &ids);
    some.receive(2);
    assert_same_ids(&some.ids(), &[&ids[0], &ids[3]]);
    let gated = history(&customer(&host, "ada", "shop"), "");
    assert_eq!(column(&gated, "type"), ["order-created", "Invoice.Paid"]);
}

#[test]
fn a_search_takes_such_types_and_finds_a_cloudevent() {
    let host = publisher();
    let cloud_event = json!({"specversion": "1.0", "id": "1", "subject": "u-7", "type": TYPES[0]});
    let first = publish_with(&host, cloud_event);
    let second = publish_with(&host, json!({"type": "Invoice.Paid"}));
    for (query, expected) in [
        ("type=*&source=u/default/shop", vec![&*second, &first]),
        ("type=user.signUp&subject=u-7", vec![&first]),
        ("type=Invoice.*", vec![&second]),
        ("type=invoice.*", vec![]),
    ] {
        let page = host.get(&format!("/api/events?{query}")).is(200);
        assert_eq!(ids(items(&page["events"])), expected, "{query}");
    }
}

#[test]
fn a_workflow_is_started_by_such_types_publishes_them_and_waits_for_them() {
    let host = publisher();
    let workflow = "
triggers: {any: {type: event, source: shop, types: ['*']}}
steps:
  ask: {type: publish, event: {source: billing, type: invoice-Wanted}}
  paid: {type: wait_for_event, after: ask, source: billing, event: invoice_paid}
  done: {type: publish, after: paid, event: {source: billing, type: Invoice.Closed}}
";
    host.put("/api/workflows/bill", workflow).is(201);
    let mut stream = host.stream("/eep/stream?source=billing");
    publish_with(&host, json!({"type": "user.signUp"}));
    stream.until("invoice-Wanted");
    publish_with(&host, json!({"source": "billing", "type": "invoice_paid"}));
    stream.until("Invoice.Closed");
}

#[test]
fn a_path_names_a_source_and_reaches_no_further_than_a_name() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let (bo, other) = (customer(&host, "bo", "depot"), host.tenant("other"));
    for path in ["u/default/shop", "/u/default/shop"] {
        let subscription = Subscription::with(&host, &endpoint, json!({"source_did": path}));
        assert_eq!(subscription.created["source_did"], SHOP_DID);
        let mut stream = host.stream(&format!("/eep/stream?source={path}"));
        let id = publish_with(&host, json!({"source": path}));
        assert_eq!(stream.next().unwrap().data["source"], SHOP_DID);
        endpoint.receive_event(&id);
        assert_eq!(ids(&history(&host, &format!("source={path}"))).last(), Some(&id));
        bo.get(&format!("/eep/events?source={path}")).is(403);
        other.get(&format!("/eep/events?source={path}")).is(404);
        other.post("/api/events", event(json!({"source": path}))).invalid();
    }
}
