//! Which configurations are refused, and in what words.

use super::*;
use crate::gates::parse_proofs;

#[track_caller]
fn assert_error(config: &Value, expected: &str) {
    let error = Gates::parse(config).unwrap_err();
    assert!(error.contains(expected), "{error}");
}

fn requiring(requirement: Value) -> Value {
    configuration(requirement, Signer::ed25519().jwk())
}

#[test]
fn refuses_requirements_that_it_cannot_verify() {
    for kind in ["payment", "identity", "agreement", "data_request", "trust", "x-mine"] {
        let cause = format!("requirements[0].type: `{kind}` requirements cannot be verified here");
        assert_error(&requiring(json!({"type": kind})), &format!("gates.tiers.audit.{cause}"));
        assert_error(&requiring(combined("any", [json!({"type": kind}), auditor()])), &cause);
    }
    assert_error(
        &with(requiring(auditor()), json!({"issuers": null})),
        "without its issuer's public key",
    );
    let credential = |changes| requiring(with(auditor(), changes));
    assert_error(
        &credential(json!({"issuer": "did:web:isuer.example"})),
        "did you mean `did:web:issuer.example`?",
    );
    assert_error(
        &credential(json!({"accepted_formats": ["jwt_vc", "ldp_vc"]})),
        "[1]: only `jwt_vc`",
    );
}

#[test]
fn combined_nests_three_deep() {
    let nested = |depth| {
        requiring((0..depth).fold(auditor(), |inner, _| combined("all", [inner, auditor()])))
    };
    assert!(Gates::parse(&nested(3)).is_ok());
    assert_error(&nested(4), "`combined` nests deeper than 3 levels");
}

#[test]
fn a_mistake_is_named_with_its_path() {
    let base = requiring(auditor());
    let tier = json!({"requirements": [], "access": ["*"]});
    let open = |changes| json!({"tiers": {"open": with(tier.clone(), changes)}});
    let many: throughline_json::Object = (0..21).map(|n| (format!("t{n}"), tier.clone())).collect();
    for (changes, expected) in [
        (
            json!({"defaultTier": "open"}),
            "gates: unknown key `defaultTier`; did you mean `default_tier`?",
        ),
        (json!({"default_tier": null}), "gates: needs `default_tier`"),
        (
            json!({"default_tier": "opne"}),
            "gates.default_tier: unknown tier `opne`; did you mean `open`?",
        ),
        (json!({"default_tier": "audit"}), "cannot have requirements"),
        (json!({"fallback_behavior": "allow"}), "expected `restrict` or `default`"),
        (json!({"tiers": many}), "gates.tiers: must have 1 to 20 entries, not 21"),
        (json!({"tiers": {"Open": tier}}), "gates.tiers.Open: a tier's name"),
        (
            open(json!({"rate_limit": {}})),
            "open.rate_limit: a tier's own rate limit would not be enforced",
        ),
        (open(json!({"access": []})), "open.access: must have 1 to 100 items, not 0"),
        (open(json!({"access": "*"})), "open.access: must be an array, not a string"),
        (open(json!({"access": ["a.*.b"]})), "open.access[0]: `a.*.b` is not an access pattern"),
        (open(json!({"label": "x".repeat(129)})), "open.label: must have at most 128 characters"),
        (
            open(json!({"metadata": Value::from_iter((0..21).map(|n| (n.to_string(), n)))})),
            "metadata: must have at most 20 entries",
        ),
        (open(json!({"metadata": {"a": "x".repeat(1 << 20)}})), "gates: is larger than 1 MiB"),
    ] {
        assert_error(&with(base.clone(), changes), expected);
    }
    assert_error(&requiring(json!({"type": "allow_list"})), "did you mean `allowlist`?");
    assert_error(&requiring(json!({"Type": "allowlist"})), "has `Type`; did you mean `type`?");
    assert_error(&requiring(allowlist("did:web:*")), "dids[0]: `did:web:*` is not a DID");
    assert_error(&json!([]), "gates: must be an object, not an array");
}

#[test]
fn takes_only_public_keys_that_can_verify() {
    let [ed25519, p256, rsa] = Signer::each().map(|signer| signer.jwk());
    for (jwk, changes, expected) in [
        (&ed25519, json!({"d": "c2VjcmV0"}), ".d: belongs to a private or symmetric key"),
        (&rsa, json!({"p": "c2VjcmV0"}), ".p: belongs to a private or symmetric key"),
        (
            &json!({}),
            json!({"kty": "oct", "k": "c2VjcmV0"}),
            ".k: belongs to a private or symmetric key",
        ),
        (&ed25519, json!({"crv": "X25519"}), ".crv: unknown curve"),
        (&ed25519, json!({"x": "AAAA"}), ".x: must hold 32 bytes, not 3"),
        (&p256, json!({"y": "a+b="}), ".y: must be base64url"),
        (&p256, json!({"use": "enc"}), ".use: must be `sig`"),
        (&p256, json!({"key_ops": ["deriveKey"]}), ".key_ops: must include `verify`"),
        (&rsa, json!({"alg": "HS256"}), ".alg: this key can verify only `RS256`"),
        (&rsa, json!({"n": encode([255; 128])}), ".n: must have 2048 to 8192 bits, not 1024"),
        (&rsa, json!({"e": "AQ"}), ".e: must be odd, above 1"),
    ] {
        let jwk = with(jwk.clone(), changes);
        assert_error(
            &configuration(auditor(), json!({"keys": [jwk]})),
            &format!("keys[0]{expected}"),
        );
        assert_error(&configuration(auditor(), jwk), &format!("gates.issuers.{ISSUER}{expected}"));
    }
}

#[test]
fn publishes_neither_keys_nor_members() {
    let listing =
        |did| requiring(combined("any", [auditor(), combined("all", [allowlist(did), auditor()])]));
    let published = Gates::parse(&listing(HOLDER)).unwrap().public_config();
    assert_eq!(published, with(listing("(withheld)"), json!({"issuers": null})));
}

#[test]
fn proofs_have_a_shape_and_limits() {
    let proofs = |count| vec![json!({"type": "credential"}); count];
    assert_eq!(parse_proofs(json!(proofs(10))), Ok(proofs(10)));
    let sized = |bytes: usize| json!([{"type": "x".repeat(bytes - r#"[{"type":""}]"#.len())}]);
    assert!(parse_proofs(sized(32 * 1024)).is_ok());
    for (value, expected) in [
        (sized(32 * 1024 + 1), "the proofs are larger than 32 KiB"),
        (json!(proofs(11)), "there may be at most 10 proofs, not 11"),
        (json!({"type": "credential"}), "proofs must be an array, not an object"),
        (json!([{"type": "a"}, "b"]), "proofs[1] must be an object with a string `type`"),
    ] {
        assert_eq!(parse_proofs(value).unwrap_err(), expected);
    }
}
