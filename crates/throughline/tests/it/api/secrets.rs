//! `/api/secrets`.

use crate::support::*;

fn names(client: &Client, query: &str) -> Vec<String> {
    let page = client.get(&format!("/api/secrets{query}")).is(200);
    items(&page["secrets"]).iter().map(|secret| text(&secret["name"]).to_owned()).collect()
}

#[test]
fn a_secret_is_listed_by_name_alone_and_never_stored_in_clear() {
    let host = Host::start();
    let (keyed, body) = (host.keyed(&fresh_key()), r#"{"value": "sk_live_hunter2"}"#);
    keyed.put("/api/secrets/STRIPE_KEY", body).is(204);
    assert!(keyed.put("/api/secrets/STRIPE_KEY", body).is_replay());
    host.put("/api/secrets/chat", body).is(204);
    host.restart();
    assert!(!host.database.holds("hunter2"));

    let page = host.get("/api/secrets?limit=1").is(200);
    let members: Vec<_> = page["secrets"][0].as_object().unwrap().keys().collect();
    assert_eq!(members, ["name", "hosts", "updated_at"]);
    assert_eq!(names(&host, &format!("?cursor={}", text(&page["nextCursor"]))), ["chat"]);
    host.get("/api/secrets/chat").refused(404, "not_found");

    let other = host.tenant("other");
    assert_eq!(names(&other, ""), [""; 0]);
    other.delete("/api/secrets/chat").refused(404, "not_found");
    host.delete("/api/secrets/chat").is(204);
    assert_eq!(names(&host, ""), ["STRIPE_KEY"]);
}

#[test]
fn a_bad_name_value_or_key_is_refused_without_quoting_the_value() {
    let host = Host::start();
    let put = |name: &str, value| {
        let reply = host.put(&format!("/api/secrets/{name}"), &json!({"value": value}).to_string());
        assert!(!reply.text.contains("hunter2"));
        reply
    };
    for name in ["my-key", "1st", "a%00b"] {
        put(name, json!("hunter2")).invalid().saying("cannot be a secret's name");
    }
    for value in [json!(" \n"), json!(["hunter2"]), json!("hunter2".repeat(10_000))] {
        put("KEY", value).invalid().saying("`value`");
    }
    let reader = host.key(&["--scopes", "runs:read,workflows:write,admin"]);
    reader.put("/api/secrets/KEY", r#"{"value": "x"}"#).is(403);
    reader.get("/api/secrets").is(403);
    reader.delete("/api/secrets/KEY").is(403);
    assert_eq!(names(&host, ""), [""; 0]);
}
