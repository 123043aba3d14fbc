//! Whatever is signed or sealed is refused after any change.

use proptest::prelude::*;
use throughline_events::gates::{Gates, Requester};
use throughline_json::{Value, json};
use throughline_platform::Vault;
use throughline_protocol::{Intent, Timestamp};
use throughline_runtime::tokens::{CallbackToken, Token};
use throughline_testbed::fuzz::{check, near_text};

use super::CASES;
use crate::gates::{ISSUER, Issuer, auditor};
use crate::support::*;

const HOLDER: &str = "did:web:holder.example";

/// The tier `audit` is for an auditor who is also on a list.
pub fn gates() -> Value {
    let parts = [auditor(), json!({"type": "allowlist", "dids": [HOLDER]})];
    let both = json!({"type": "combined", "combine_mode": "all", "requirements": parts});
    json!({
        "default_tier": "open",
        "tiers": {
            "open": {"requirements": [], "access": ["profile.*"]},
            "audit": {"requirements": [both], "access": ["events.audit.*"]},
        },
        "issuers": {ISSUER: Issuer::trusted().jwk()},
    })
}

#[test]
fn a_links_token_reads_back_and_holds_only_as_it_was_issued() {
    let vault = Vault::new([7; 32]);
    let token = |node_id| Token {
        run_id: "acme/run_1".to_owned(),
        node_id,
        interrupt_id: "acme/int_1-4".to_owned(),
        expires_at: Timestamp::MAX,
        intent: Intent::Inspect,
        issuer: Some("ann".to_owned()),
    };
    check(CASES, any::<String>().prop_map(token), |token| {
        let read = Token::verify(&token.sign(&vault), &vault).unwrap();
        assert_eq!((json!(read), read.issuer), (json!(token), token.issuer));
    });
    check(CASES, near_text(&[token("gate".to_owned()).sign(&vault)]), |text| {
        assert!(Token::verify(&text, &vault).is_err());
    });
}

#[test]
fn a_callbacks_token_holds_only_as_it_was_issued() {
    let key = data_encoding::BASE64.encode(&[7; 32]);
    let host = Host::with_variables(Database::new(), &[], &[("THROUGHLINE_MASTER_KEY", &key)]);
    let source = "steps: {paid: {type: wait_for_event}, gate: {type: approval, title: \"{{ callback_url('paid') | reveal }}\"}}";
    let shown = json!(host.launch(source, json!({})).suspended().log()).to_string();
    let token = shown.split_once("/callbacks/").unwrap().1.split('"').next().unwrap();

    let vault = Vault::parse(&key).unwrap();
    assert_eq!(CallbackToken::verify(token, &vault).unwrap().node_id, "paid");
    check(CASES, near_text(&[token]), |text| {
        assert!(CallbackToken::verify(&text, &vault).is_err());
    });
}

#[test]
fn a_credential_holds_only_as_it_was_issued() {
    let gates = Gates::parse(&gates()).unwrap();
    let issued = Issuer::trusted().issue(json!({"sub": HOLDER}))[0].take();
    let admits = |credential: &str| {
        let mut proof = issued.clone();
        proof["credential"] = credential.into();
        let requester = Requester { did: Some(HOLDER), proofs: &[proof] };
        gates.admit(&requester, Some("audit"), Timestamp::default()).is_ok()
    };
    let credential = text(&issued["credential"]);
    assert!(admits(credential));
    check(CASES / 5, near_text(&[credential]), |text| {
        assert_eq!(admits(&text), text.trim() == credential);
    });
}
