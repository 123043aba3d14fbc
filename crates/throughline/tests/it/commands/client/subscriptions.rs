//! `subscriptions`

use super::Shell;
use crate::events::helpers::signatures::{passes_standard, secret};
use crate::events::helpers::*;

/// The new subscription's id and secret.
fn subscribe(shell: &Shell, endpoint: &Endpoint) -> [String; 2] {
    let made = shell
        .json(&format!("subscriptions create shop {} --type com.shop.* --verify", endpoint.url));
    ["id", "secret"].map(|key| text(&made[key]).to_owned())
}

#[test]
fn a_subscription_is_made_tested_changed_and_deleted() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let shell = Shell::of(&host);
    let [id, secret] = subscribe(&shell, &endpoint);
    let test = || endpoint.receive_event(&shell.ok(&format!("subscriptions test {id}")));
    assert!(passes_standard(&test(), &secret));
    let rotated = shell.ok(&format!("subscriptions rotate-secret {id} --overlap 0s"));
    assert!(passes_standard(&test(), &rotated) && !passes_standard(&test(), &secret));

    let changed = shell.json(&format!("subscriptions update {id} --ordered --rate-limit 5"));
    assert_eq!((&changed["ordered"], &changed["rate_limit"]), (&json!(true), &json!(5)));
    let cleared = shell.json(&format!("subscriptions update {id} --rate-limit 0"));
    assert_eq!((&cleared["ordered"], &cleared["rate_limit"]), (&json!(true), &Value::Null));
    assert_eq!(shell.json(&format!("subscriptions show {id}"))["types"], json!(["com.shop.*"]));
    assert_contains(&shell.ok("subscriptions list"), &format!("{id}\tadmin\tactive\tshop"));
    shell.ok(&format!("subscriptions delete {id}"));
    assert_eq!(shell.ok("subscriptions list"), "");
}

#[test]
fn a_subscription_keeps_the_secret_headers_and_bodies_that_its_endpoint_expects() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let shell = Shell::of(&host).with_file("headers", "Authorization: Bearer a:b\r\n\r\n");
    let typing = |line: &str, secret: &str| {
        let mut process = shell.spawn(&format!("subscriptions {line} --secret-stdin --json"));
        process.type_line(secret);
        throughline_json::from_str::<Value>(process.finish().succeeded()).unwrap()
    };
    let options = "--type com.shop.* --format raw --header @headers --header X-Shop:7";
    let made = typing(&format!("create shop {} {options}", endpoint.url), &secret(1));
    assert_eq!(made["header_names"], json!(["Authorization", "X-Shop"]));
    let id = text(&made["id"]);
    typing(&format!("rotate-secret {id}"), &secret(2));
    publish_with(&host, json!({"data": {"total": 1}}));
    let delivery = &endpoint.receive(1)[0];
    assert!(passes_standard(delivery, &secret(1)) && passes_standard(delivery, &secret(2)));
    assert_eq!(
        [&delivery.body, delivery.header("authorization"), delivery.header("x-shop")],
        [r#"{"total":1}"#, "Bearer a:b", "7"]
    );

    let refused = shell.run(&format!("subscriptions update {id} --header hunter2"));
    assert!(!refused.exited(2, &["NAME: VALUE"]).stderr.contains("hunter2"));
    let changed = shell.json(&format!("subscriptions update {id} --no-headers --format eep"));
    assert_eq!((&changed["format"], changed.get("header_names")), (&json!("eep"), None));
}

#[test]
fn a_customer_can_test_its_own_subscription() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let admin = Shell::of(&host);
    let customer = admin.with_key(&admin.ok("keys create --name ann --source shop"));
    let create =
        format!("subscriptions create shop {} --type com.shop.* --owner ann", endpoint.url);
    let viewer = admin.with_key(&admin.ok("keys create --role viewer"));
    viewer.run(&create).exited(3, &["/eep/subscribe"]);
    let made = admin.json(&create);
    let event = customer.ok(&format!("subscriptions test {}", text(&made["id"])));
    assert!(passes_standard(&endpoint.receive_event(&event), text(&made["secret"])));
}

#[test]
fn a_skipped_backlog_is_reported_and_can_be_redelivered() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let shell = Shell::of(&host);
    let [id, _] = subscribe(&shell, &endpoint);
    shell.ok(&format!("subscriptions pause {id}"));
    let ids = publish_many(&host, 3);
    let resumed = shell.run(&format!("subscriptions resume {id} --skip-backlog"));
    assert_contains(
        &resumed.stderr,
        &format!("skipped and never sent: 3, from {} to {}", ids[0], ids[2]),
    );

    let log = Subscription::under_api(&host, &id);
    let partly = shell.run(&format!("subscriptions redeliver {id} {} evt_unknown", ids[0]));
    assert_eq!(partly.exited(4, &["evt_unknown"]).stdout.trim(), ids[0]);
    log.until_logged(1);
    assert_eq!(
        shell.ok(&format!("subscriptions redeliver {id} --since {}", ids[0])),
        ids[1..].join("\n")
    );
    let mut attempts = log.until_logged(3);
    attempts.reverse();
    assert_eq!(shell.rows(&format!("subscriptions log {id}")), attempts);
}

#[test]
fn one_command_recovers_every_subscription() {
    let (host, endpoint) = (publisher(), Endpoint::answering(500));
    let subscribe =
        |path| Subscription::by_operator(&host, &format!("{}/{path}", endpoint.url), json!({}));
    let (all, on_hold) = (["a", "b"].map(subscribe), subscribe("c"));
    publish_many(&host, 5);
    for subscription in all.iter().chain([&on_hold]) {
        subscription.until_status("paused");
    }
    on_hold.act("/resume").is(200);
    on_hold.act("/pause").is(200);
    endpoint.answer(204);

    let deleted = subscribe("d");
    deleted.act("/pause").is(200);
    publish(&host);
    deleted.delete().is(204);

    let done = Shell::of(&host).run("subscriptions recover --all");
    assert_contains(&done.stderr, &format!("--from {}", deleted.id));
    assert_contains(&done.stderr, "Events on their way: 10");
    assert_contains(&done.stderr, &format!("{} is paused", on_hold.id));
    eventually("every event", || {
        all.iter().all(|one| one.view()["undelivered"] == 0).then_some(())
    });
    assert_eq!(on_hold.view()["undelivered"], 5);
}
