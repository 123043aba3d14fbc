//! `/hooks/{tenant}/{workflow}/{trigger}`.

use std::time::{SystemTime, UNIX_EPOCH};

use data_encoding::{BASE64, HEXLOWER};
use ring::hmac;

use super::*;

const HOOK: &str = "/hooks/default/refund/in";
pub const SECRET: &str = "whsec_c2VjcmV0IG9mIGEgdGVzdCwgMjQgYnl0ZXM=";

fn workflow(keys: &str) -> String {
    format!(
        "inputs: {{got: object}}
triggers: {{in: {{type: webhook, {keys}, inputs: {{got: '{{{{ trigger }}}}'}}}}}}
steps: {{only: {{type: noop}}}}
outputs: {{got: '{{{{ inputs.got }}}}'}}"
    )
}

pub fn set_secret(client: &Client, value: &str) {
    client.put("/api/secrets/HOOK", &json!({"value": value}).to_string()).is(204);
}

fn mac(key: &[u8], text: &str) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), text.as_bytes()).as_ref().to_vec()
}

/// A sender of one delivery, with no key.
pub fn signing(host: &Client, scheme: &str, id: &str, body: &str) -> Client {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().to_string();
    let hex = |text: &str| HEXLOWER.encode(&mac(SECRET.as_bytes(), text));
    let sender = host.anonymous().with("content-type", "application/json");
    match scheme {
        "stripe" => sender
            .with("stripe-signature", &format!("t={now},v1={}", hex(&format!("{now}.{body}")))),
        "github" => sender
            .with("x-hub-signature-256", &format!("sha256={}", hex(body)))
            .with("x-github-delivery", id),
        "hmac" => sender.with("x-mac", &hex(body)),
        _ => {
            let key = BASE64.decode(&SECRET.as_bytes()[6..]).unwrap();
            let token = format!("v1,{}", BASE64.encode(&mac(&key, &format!("{id}.{now}.{body}"))));
            sender
                .with("webhook-signature", &token)
                .with("webhook-id", id)
                .with("webhook-timestamp", &now)
        }
    }
}

#[test]
fn a_signed_delivery_starts_one_run_however_often_it_comes() {
    let host = Host::start();
    set_secret(&host, SECRET);
    for (scheme, more) in [
        ("standard", "}"),
        ("stripe", "}"),
        ("github", "}"),
        ("hmac", ", header: X-Mac}, dedupe: trigger.body.id"),
    ] {
        host.register(
            "refund",
            &workflow(&format!("verify: {{scheme: {scheme}, secret: HOOK{more}")),
        );
        let body = format!(r#"{{"id": "{scheme}",  "amount": 12345678901234567890123}}"#);
        let sender = signing(&host, scheme, scheme, &body);
        sender.send("POST", HOOK, body.replace("123}", "124}")).refused(401, "unauthenticated");
        host.send("POST", HOOK, &body).refused(401, "unauthenticated").saying("is missing");

        let replies = concurrently(4, |_| sender.send("POST", HOOK, &body));
        let (started, repeats): (Vec<_>, Vec<_>) =
            replies.iter().partition(|reply| reply.status == 202);
        let id = started[0].json()["runId"].take();
        assert_eq!(repeats.len(), 3);
        repeats
            .iter()
            .for_each(|reply| assert_eq!(reply.is(200), json!({"runId": id, "duplicate": true})));
        let got = host.run_named(text(&id)).outputs()["got"].take();
        assert_eq!(got["body"], body.parse::<Value>().unwrap());
        assert!(!["signature", "x-mac"].iter().any(|name| got.to_string().contains(name)), "{got}");

        let other = r#"{"id": "another"}"#.replace("another", &format!("another {scheme}"));
        signing(&host, scheme, &format!("another {scheme}"), &other)
            .send("POST", HOOK, &other)
            .is(202);
    }
    host.restart();
    let body = r#"{"id": "hmac"}"#;
    assert_eq!(
        signing(&host, "hmac", "", body).send("POST", HOOK, body).is(200)["duplicate"],
        true
    );
    assert_eq!(host.run_ids().len(), 8);
}

#[test]
fn the_secret_that_counts_is_the_tenants_own_as_it_is_now() {
    let host = Host::start();
    host.register(
        "refund",
        &workflow("verify: {scheme: hmac, header: x-mac, secret: [NEW, HOOK]}"),
    );
    let send = || signing(&host, "hmac", "", "{}").send("POST", HOOK, "{}");
    set_secret(&host.tenant("other"), SECRET);
    send().refused(503, "service_unavailable").saying("secret is not set");
    set_secret(&host, SECRET);
    send().is(202);
    set_secret(&host, "rotated");
    send().is(401);
    assert_eq!(host.run_ids().len(), 1);
}

#[test]
fn a_request_is_read_by_its_type_and_loses_its_credentials() {
    let host = Host::start();
    host.register("refund", &workflow("verify: none"));
    let got = |media_type, body: &str| {
        let sender = host.with("cookie", "a=b").with("content-type", media_type);
        let reply = sender.send("POST", &format!("{HOOK}?a=1&a=2&b=%C3%A9"), body).is(202);
        host.run_named(text(&reply["runId"])).outputs()["got"].take()
    };
    let form = "application/x-www-form-urlencoded";
    assert_eq!(got(form, "name=A+B")["body"], json!({"name": "A B"}));
    assert_eq!(got(form, r#"{"by": "curl"}"#)["body"], json!({"by": "curl"}));
    let plain = got("text/plain", "007");
    assert_eq!(
        [&plain["body"], &plain["query"]],
        [&json!("007"), &json!({"a": ["1", "2"], "b": "é"})]
    );
    assert!(plain["headers"]["cookie"].is_null() && !host.database.holds(Host::ADMIN_KEY));
    assert_eq!(triggers_of(&host, "refund")[0]["url"], host.url() + HOOK);
}

#[test]
fn what_starts_no_run_says_why() {
    let host = Host::start();
    host.register(
        "refund",
        &workflow("verify: none, dedupe: trigger.body.id, when: trigger.body.paid"),
    );
    let sender = host.anonymous();
    assert_eq!(sender.post(HOOK, json!({"paid": false})).is(200), json!({"ignored": true}));
    sender.post(HOOK, json!({"paid": true, "id": null})).invalid().saying("`dedupe`");
    sender.post(HOOK, json!({})).invalid().saying("`when`");
    sender.with("content-type", "application/json").send("POST", HOOK, "{").invalid();
    sender.with("content-type", "text/plain").send("POST", HOOK, [0xff]).is(415);
    sender.send("POST", HOOK, " ".repeat(26 << 20)).is(413);

    let unknown = sender.get(HOOK).is(404);
    for path in ["/hooks/nobody/refund/in", "/hooks/default/refun/in", "/hooks/default/refund/%00"]
    {
        assert_eq!(sender.post(path, json!({})).is(404), unknown);
    }
    host.delete("/api/workflows/refund").is(204);
    assert_eq!(sender.post(HOOK, json!({"paid": true, "id": 1})).is(404), unknown);
    assert_eq!(host.run_ids(), [""; 0]);
}
