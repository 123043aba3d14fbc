//! A subscription's `headers`.

use super::helpers::*;

const TOKEN: &str = "Bearer the-customers-own-token";

fn with_token() -> Value {
    json!({"headers": {"Authorization": TOKEN}})
}

#[test]
fn headers_go_with_every_request_and_their_values_are_never_shown() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let made = Subscription::with(&host.keyed(&fresh_key()), &endpoint, with_token()).by(&host);
    let renewed = Subscription::new(&host, &endpoint);
    let subscription = Subscription::under_api(&host, &made.id);
    let patched = subscription.by(&host.keyed(&fresh_key())).patch(with_token()).is(200);
    host.restart();
    endpoint.receive_event(&publish(&host));
    let requests = endpoint.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(|it| it.header("authorization"))), [TOKEN; 3]);

    for view in [&made.created, &renewed.created, &patched, &made.view(), &subscription.view()] {
        assert_eq!(view["header_names"], json!(["Authorization"]));
        assert!(!view.to_string().contains(TOKEN), "{view}");
    }
    subscription.delete().is(204);
    assert_eq!(subscription.view().get("header_names"), None);
    assert!(!host.database.holds(TOKEN));
    assert!(!host.stop().stderr.contains(TOKEN));
}

#[test]
fn a_failing_answer_that_quotes_a_value_is_masked_in_the_log() {
    let (host, endpoint) = (publisher_without_retries(), Endpoint::holding());
    let headers = json!({"headers": {"Authorization": "Bearer abc/def+ghi", "X-Pin": "4711"}});
    let subscription = Subscription::by_operator(&host, &endpoint.url, headers);
    publish(&host);
    let quoting = r#"{"token":"abc\/def+ghi","url":"?t=abc%2Fdef%2Bghi","pin":"4711"}"#;
    endpoint.next().answer(Answer::status(401).body("application/json", quoting));
    assert_eq!(
        subscription.until_logged(1)[0]["response_body"],
        r#"{"token":"[REDACTED]","url":"?t=[REDACTED]","pin":"[REDACTED]"}"#
    );
}

#[test]
fn new_headers_replace_the_old_and_null_clears_them() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::by_operator(&host, &endpoint.url, with_token());
    subscription.patch(json!({"headers": {"User-Agent": "Shop/1"}})).is(200);
    let delivery = endpoint.receive_event(&publish(&host));
    assert_eq!(delivery.header("user-agent"), "Shop/1");
    assert!(!delivery.headers.contains_key("authorization"));
    assert_eq!(subscription.patch(json!({"headers": null})).is(200).get("header_names"), None);
    assert_contains(endpoint.receive_event(&publish(&host)).header("user-agent"), "Throughline/");
}

#[test]
fn headers_do_not_follow_a_url_to_another_origin() {
    let (host, old, new) = (publisher(), Endpoint::healthy(), Endpoint::healthy());
    let subscription = Subscription::by_operator(&host, &old.url, with_token());
    subscription.patch(json!({"url": new.url})).invalid().saying("give `headers` again");
    subscription.patch(json!({"url": format!("{}/v2", old.url)})).is(200);
    assert_eq!(old.receive_event(&publish(&host)).header("authorization"), TOKEN);
    subscription.patch(json!({"url": new.url, "headers": null})).is(200);
    assert!(!new.receive_event(&publish(&host)).headers.contains_key("authorization"));
}

#[test]
fn bad_headers_are_refused_without_their_values() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({}));
    let many = throughline_json::Object::from_iter((0..21).map(|n| (format!("h{n}"), json!("x"))));
    for (headers, problem) in [
        (json!("hunter2"), "an object"),
        (json!({"Authorization: hunter2": ""}), "a name has"),
        (json!({"": "hunter2"}), "a name has"),
        (json!({"a": "hunter2\r\nb: c"}), "printable ASCII"),
        (json!({"a": ["hunter2"]}), "printable ASCII"),
        (json!({"a": "hunter2", "A": "hunter2"}), "twice"),
        (json!({"a": "hunter2".repeat(1000)}), "bytes in all"),
        (many.into(), "at most 20"),
        (json!({"Host": "hunter2"}), "`Host` is reserved"),
        (json!({"Content-Length": "0"}), "reserved"),
        (json!({"Webhook-Signature": "hunter2"}), "reserved"),
        (json!({"svix-id": "hunter2"}), "reserved"),
    ] {
        let reply = subscription.patch(json!({"headers": headers}));
        assert!(!reply.invalid().saying(problem).text.contains("hunter2"), "{}", reply.text);
    }
}
