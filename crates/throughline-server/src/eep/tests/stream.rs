//! Keys and access that change under an open SSE stream.

use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use ring::signature::{Ed25519KeyPair, KeyPair};
use throughline_json::{Value, json};
use throughline_store::EntitySettings;
use tokio::time::{Instant, sleep};

use super::host::TestHost;

const SALE: &str = "com.shop.sale.made";
const AUDIT: &str = "com.shop.audit.read";
const SHOP: &str = "did:web:host:u:acme:shop";
const ISSUER: &str = "did:web:issuer.example";

#[tokio::test(start_paused = true)]
async fn a_stream_ends_where_its_entity_turns_private_and_resumes_with_no_hole() {
    let host = TestHost::start().await;
    let public = || EntitySettings { public: true, ..EntitySettings::default() };
    host.configure("shop", public()).await;
    let query = format!("source={SHOP}&api_key={}", host.key("globex", "guest", None).await);
    let mut stream = host.stream(&query, &json!([])).await;
    let seen = host.publish("shop", SALE, 1).await[0];
    assert_eq!(stream.next().await, Some(seen));

    host.configure("shop", EntitySettings::default()).await;
    let withheld = host.publish("shop", SALE, 1).await[0];
    assert_eq!(stream.next().await, None);

    host.configure("shop", public()).await;
    let mut stream = host.stream(&format!("{query}&last_event_id={seen}"), &json!([])).await;
    assert_eq!(stream.next().await, Some(withheld));
}

#[tokio::test(start_paused = true)]
async fn a_stream_ends_with_its_key_though_other_events_keep_it_busy() {
    let host = TestHost::start().await;
    let query = format!("events={AUDIT}&api_key={}", host.key("acme", "ada", Some(3)).await);
    let (mut stream, start) = (host.stream(&query, &json!([])).await, Instant::now());
    let selling = async {
        loop {
            host.publish("shop", SALE, 1).await;
            sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        event = stream.next() => assert_eq!(event, None),
        _ = selling => {}
    }
    assert!((3..=4).contains(&start.elapsed().as_secs()), "{:?}", start.elapsed());
}

/// Gates that show audit events only to holders of a credential, and proofs with a credential that
/// expires at `exp`.
fn auditors_until(exp: i64) -> (EntitySettings, Value) {
    let issuer = Ed25519KeyPair::from_seed_unchecked(&[1; 32]).unwrap();
    let x = BASE64URL_NOPAD.encode(issuer.public_key().as_ref());
    let auditor = json!({"type": "credential", "credential_type": "Auditor"});
    let gates = json!({
        "default_tier": "open",
        "tiers": {
            "open": {"requirements": [], "access": ["events.sale.*"]},
            "audit": {"requirements": [auditor], "access": ["events.audit.*"]},
        },
        "issuers": {ISSUER: {"kty": "OKP", "crv": "Ed25519", "x": x}},
    });
    let types = ["VerifiableCredential", "Auditor"];
    let parts =
        [json!({"alg": "EdDSA"}), json!({"iss": ISSUER, "exp": exp, "vc": {"type": types}})];
    let signed = parts.map(|part| BASE64URL_NOPAD.encode(part.to_string().as_bytes())).join(".");
    let token =
        format!("{signed}.{}", BASE64URL_NOPAD.encode(issuer.sign(signed.as_bytes()).as_ref()));
    (
        EntitySettings { gates: Some(gates.to_string()), ..EntitySettings::default() },
        json!([{"type": "credential", "format": "jwt_vc", "credential": token}]),
    )
}

#[tokio::test(start_paused = true)]
async fn a_stream_hides_gated_events_once_its_credential_expires() {
    let host = TestHost::start().await;
    let (gates, proofs) = auditors_until(host.world.clock.now().millis() / 1000 + 10);
    host.configure("shop", gates).await;
    let query = format!("api_key={}", host.key("acme", "ada", None).await);
    let mut stream = host.stream(&query, &proofs).await;
    let in_time = host.publish("shop", AUDIT, 1).await[0];
    assert_eq!(stream.next().await, Some(in_time));

    sleep(Duration::from_secs(10)).await;
    host.publish("shop", AUDIT, 1).await;
    let open_to_all = host.publish("shop", SALE, 1).await[0];
    assert_eq!(stream.next().await, Some(open_to_all));
}
