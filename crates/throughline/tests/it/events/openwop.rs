//! OpenWOP's webhooks.

use super::helpers::signatures::{passes_openwop, passes_standard, secret};
use super::helpers::*;
use crate::sources::NOOP;

const BOTH_SCHEMES: [&str; 2] = ["v1", "standard-webhooks-1"];

fn register(client: &Client, endpoint: &Mock, fields: Value) -> Reply {
    client.post(
        "/webhooks",
        merged(json!({"url": endpoint.url, "events": ["run.completed"]}), fields),
    )
}

fn standard(secret: &str) -> Value {
    json!({"secret": secret, "signatureAlgorithms": BOTH_SCHEMES})
}

fn path(webhook: &Value, rest: &str) -> String {
    format!("/webhooks/{}{rest}", text(&webhook["webhookId"]).replace('/', "~2F"))
}

fn under_api(host: &Host, webhook: &Value) -> Subscription {
    Subscription::under_api(host, text(&webhook["webhookId"]))
}

/// Runs a workflow, and returns its `run.completed`.
fn complete_a_run(client: &Client) -> Value {
    client.launch(NOOP, json!({})).ended().pop().unwrap()
}

fn delivery_of(endpoint: &Endpoint, event: &Value) -> Request {
    endpoint.receive_event(text(&event["eventId"]))
}

#[test]
fn a_webhook_takes_none_of_the_options_that_would_drop_its_events() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let webhook = under_api(&host, &register(&host, &endpoint, json!({})).is(201));
    let filter = json!({"conditions": [{"path": "subject", "op": "exists"}]});
    for (option, value) in [("filter", filter), ("tier", json!("gold"))] {
        webhook.patch(json!({option: value})).invalid().saying(option);
        webhook.patch(json!({option: null})).is(200);
    }
}

/// The floor scenario `webhook-durable-delivery`.
#[test]
fn webhook_durable_delivery() {
    let (host, flaky, dead) = (publisher(), Endpoint::healthy(), Endpoint::answering(500));
    let offer = host.anonymous().get("/.well-known/openwop").is(200)["webhooks"].take();
    assert_eq!(
        offer["retryPolicy"],
        json!({"maxAttempts": 3, "backoff": "fixed", "maxElapsedMs": 66_022})
    );
    assert_eq!(offer["signatureAlgorithms"], json!(BOTH_SCHEMES));
    let mut refused = std::collections::BTreeSet::new();
    flaky.on_delivery(move |request| {
        Some(Answer::status(if refused.insert(event_id(request)) { 500 } else { 200 }))
    });
    let events =
        json!({"events": ["run.started", "node.started", "node.completed", "run.completed"]});
    let recovering = register(&host, &flaky, events).is(201);
    let failing = register(&host, &dead, json!({})).is(201);

    let run = host.launch(NOOP, json!({}));
    let log = run.ended();
    let subscription = under_api(&host, &recovering);
    subscription.until_logged(2 * log.len());
    let delivered = column(&subscription.attempts("status=delivered"), "event_id");
    assert_same_ids(&delivered, &column(&log, "eventId"));
    assert_eq!(host.get(&path(&recovering, "/dead-letters")).is(200), json!({"deliveries": []}));

    under_api(&host, &failing).until_logged(3);
    let page = host.get(&path(&failing, "/dead-letters")).is(200);
    let [letter] = items(&page["deliveries"]) else { panic!("{page}") };
    wire::check(
        letter,
        "deliveryId*:bound webhookId*:bound runId*:bound eventId*:id eventType*:text \
         attempts*:count deadLetteredAt*:time expiresAt*:time reason*:text lastStatus:count",
    );
    let expected = json!({
        "webhookId": failing["webhookId"], "runId": run.id, "eventId": log.last().unwrap()["eventId"],
        "eventType": "run.completed", "attempts": 3, "reason": "retries_exhausted", "lastStatus": 500,
    });
    assert_eq!(merged(letter.clone(), expected), *letter);
    let days = span(&letter["deadLetteredAt"], &letter["expiresAt"]).as_secs() / 86_400;
    assert_eq!(offer["deadLetter"]["retentionDays"], days);
    assert_eq!(dead.deliveries().len(), 3);
}

#[test]
fn a_delivery_is_the_runs_event_under_the_v1_scheme() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let webhook = register(&host, &endpoint, json!({})).is(201);
    assert_eq!(webhook.get("signatureAlgorithms"), None);
    publish(&host);
    complete_a_run(&host.tenant("other"));
    let event = complete_a_run(&host);

    let delivery = delivery_of(&endpoint, &event);
    assert_eq!(delivery.json(), json!({"runId": event["runId"], "event": event}));
    assert_eq!(delivery.header("openwop-webhook-id"), webhook["webhookId"]);
    assert_eq!(delivery.header("openwop-event-type"), "run.completed");
    assert_eq!(delivery.header("openwop-signature-algorithm"), "v1");
    assert!(passes_openwop(&delivery, text(&webhook["secret"])));
    assert!(!delivery.headers.contains_key("webhook-signature"));
    assert_eq!(endpoint.requests().len(), 1, "there is no verification and no other event");
}

#[test]
fn standard_webhooks_are_verified_first_and_keep_their_id_over_a_crash() {
    let (host, endpoint, secret) = (publisher(), Endpoint::holding(), secret(1));
    let webhook = register(&host, &endpoint, standard(&secret)).is(201);
    assert_eq!(webhook.get("secret"), None);
    assert_eq!(webhook["signatureAlgorithms"], json!(BOTH_SCHEMES));
    let [verification] = &endpoint.challenges()[..] else { panic!("not one verification") };
    wire::check(&verification.json(), "type*:text challenge*:id");
    assert!(text(&verification.json()["challenge"]).len() >= 22);
    assert!(passes_standard(verification, &secret));
    assert!(!verification.headers.contains_key("openwop-event-type"));

    complete_a_run(&host);
    let cut_short = endpoint.next();
    host.restart();
    let delivery = endpoint.next().answer(Answer::status(200));
    let id = delivery.header("webhook-id");
    assert_eq!(id, cut_short.request.header("webhook-id"));
    assert!((16..=128).contains(&id.len()));
    assert!(id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)));
    assert_eq!(delivery.header("webhook-timestamp"), delivery.header("openwop-timestamp"));
    assert!(passes_standard(&delivery, &secret) && passes_openwop(&delivery, &secret));
}

#[test]
fn a_wrong_or_unverified_registration_stores_nothing() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let algorithms = |list: &[&str]| json!({"secret": secret(1), "signatureAlgorithms": list});
    for (fields, cause) in [
        (json!({"events": []}), "events"),
        (json!({"events": ["run.*"]}), "wildcard"),
        (json!({"events": ["run.complete"]}), "run.completed"),
        (json!({"filter": {}}), "filter"),
        (algorithms(&["standard-webhooks-1"]), "v1"),
        (algorithms(&["v1", "v1"]), "signatureAlgorithms"),
        (algorithms(&["v1", "v2"]), "signatureAlgorithms"),
        (json!({"signatureAlgorithms": BOTH_SCHEMES}), "whsec_"),
        (standard("whsec_c2hvcnQ="), "24 to 64"),
    ] {
        register(&host, &endpoint, fields).invalid().saying(cause);
    }
    register(&host.key(&["--scopes", "runs:read"]), &endpoint, json!({})).refused(403, "forbidden");
    assert!(endpoint.requests().is_empty());

    for (status, body) in [(200, r#"{"challenge": "other"}"#), (200, "ok"), (500, "")] {
        endpoint.script(move |_| Some(Answer::status(status).body("application/json", body)));
        register(&host, &endpoint, standard(&secret(1)))
            .refused(400, "webhook_endpoint_unverified");
    }
    assert_eq!(host.get("/api/subscriptions").is(200)["count"], 0);
}

#[test]
fn during_a_rotation_v1_keeps_the_old_secret_and_a_second_rotation_drops_it() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let secrets = [1, 2, 3].map(secret);
    let webhook = register(&host, &endpoint, standard(&secrets[0])).is(201);
    let rotate = |webhook, secret: &str| {
        host.post(&path(webhook, "/rotate-secret"), json!({"secret": secret}))
    };
    let passing = || {
        let delivery = delivery_of(&endpoint, &complete_a_run(&host));
        [passes_standard, passes_openwop]
            .map(|passes| secrets.each_ref().map(|secret| passes(&delivery, secret)))
    };

    let reply = rotate(&webhook, &secrets[1]).is(200);
    wire::check(&reply, "rotatedAt*:time previousSecretExpiresAt*:time");
    let overlap = span(&reply["rotatedAt"], &reply["previousSecretExpiresAt"]).as_secs();
    let offer = host.get("/.well-known/openwop").is(200);
    assert_eq!(offer["webhooks"]["secretRotation"]["overlapSeconds"], overlap);
    assert_eq!(passing(), [[true, true, false], [true, false, false]]);
    rotate(&webhook, &secrets[2]).is(200);
    assert_eq!(passing(), [[false, true, true], [false, true, false]]);
    assert_eq!(endpoint.challenges().len(), 1);

    rotate(&webhook, "plain").invalid();
    let plain = register(&host, &endpoint, json!({"secret": "a secret of my own"})).is(201);
    rotate(&plain, &secrets[0]).invalid();
}

#[test]
fn with_tags_only_runs_that_share_one_match() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let webhook = register(&host, &endpoint, json!({"tags": ["eu", "vip"]})).is(201);
    under_api(&host, &webhook).patch(json!({"ordered": true})).is(200);
    host.register("test", NOOP);
    let ends = [&[][..], &["us", "vip"], &["us"], &["eu"]].map(|tags| {
        host.create(json!({"workflowId": "test", "tags": tags})).ended().pop().unwrap()
    });
    delivery_of(&endpoint, &ends[3]);
    assert_eq!(endpoint.ids(), [1, 3].map(|run| text(&ends[run]["eventId"])));
}

#[test]
fn dead_letters_page_newest_first_and_can_be_redelivered() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let webhook = register(&host, &endpoint, json!({})).is(201);
    let subscription = under_api(&host, &webhook);
    let mut failed = Vec::new();
    for count in 1..=6 {
        failed.insert(0, text(&complete_a_run(&host)["eventId"]).to_owned());
        subscription.until_logged(3 * count);
    }
    let page = |webhook, query: &str| host.get(&path(webhook, &format!("/dead-letters?{query}")));
    let first = page(&webhook, "limit=4").is(200);
    let cursor = format!("cursor={}", text(&first["nextCursor"]));
    let second = page(&webhook, &cursor).is(200);
    assert_eq!(column(items(&first["deliveries"]), "eventId"), failed[..4]);
    assert_eq!(column(items(&second["deliveries"]), "eventId"), failed[4..]);
    assert_eq!(second.get("nextCursor"), None);
    let other = register(&host, &endpoint, json!({})).is(201);
    page(&other, &cursor).invalid();

    // The protocol has no resume, so failures never pause a webhook.
    endpoint.answer(200);
    subscription.redeliver(&failed).is(202);
    assert_eq!(outcomes(&subscription.until_logged(24)[18..]), ["1 delivered 200"; 6]);
    assert!(passes_openwop(endpoint.deliveries().last().unwrap(), text(&webhook["secret"])));
}

#[test]
fn after_a_delete_no_attempt_starts_and_the_webhook_is_not_found() {
    let (host, endpoint, control) = (publisher(), Endpoint::holding(), Endpoint::answering(500));
    let webhook = register(&host, &endpoint, json!({})).is(201);
    host.tenant("other").delete(&path(&webhook, "")).refused(403, "id_tenant_mismatch");
    let colleague = host.key(&["--scopes", "webhooks:manage,runs:read"]);
    colleague.delete(&path(&webhook, "")).refused(404, "not_found");
    complete_a_run(&host);
    let in_flight = endpoint.next();
    host.delete(&path(&webhook, "")).is(204);
    in_flight.answer(Answer::status(500));

    register(&host, &control, json!({})).is(201);
    complete_a_run(&host);
    control.receive(3);
    assert_eq!(endpoint.deliveries().len(), 1);
    host.get(&path(&webhook, "/dead-letters")).refused(404, "not_found");
    host.delete(&path(&webhook, "")).refused(404, "not_found");
}
