//! Which credentials are admitted, and why the others are not.

use ring::hmac;

use super::*;

#[track_caller]
fn assert_admitted(gates: &Gates, proof: Value) {
    assert_eq!(gates.admit(&holder(&[proof]), Some("audit"), at(NOW)).unwrap().tier, "audit");
}

/// Every way of asking refuses, and for this cause.
#[track_caller]
fn assert_refused(gates: &Gates, proof: Value, cause: &str) {
    let proofs = [proof];
    let requester = holder(&proofs);
    let denial = gates.admit(&requester, Some("audit"), at(NOW)).unwrap_err().to_string();
    assert!(denial.contains(cause), "{denial}");
    assert!(!gates.admit(&requester, None, at(NOW)).unwrap().covers("events.audit.read"));
    assert!(gates.deny(&requester, "events.audit.read", at(NOW)).is_some());
}

#[test]
fn each_algorithm_admits_both_data_models() {
    let second =
        json!({"issuer": {"id": ISSUER}, "type": "Auditor", "credentialSubject": {"id": HOLDER}});
    for signer in Signer::each() {
        let gates = gates(auditor(), &signer);
        assert_admitted(&gates, signer.issue(&claims(json!({}))));
        assert_admitted(&gates, signer.issue(&second));
    }
}

#[test]
fn both_parts_nest_no_deeper_than_other_json() {
    let signer = Signer::ed25519();
    let gates = gates(auditor(), &signer);
    let nested = |levels| json!({"a": (1..levels).fold(json!(1), |inner, _| json!([inner]))});
    let with_header = |levels| {
        let header = with(nested(levels), json!({"alg": signer.algorithm()}));
        proof(&header, &claims(json!({})), |message| signer.sign(message))
    };
    assert_admitted(&gates, signer.issue(&claims(nested(64))));
    assert_admitted(&gates, with_header(64));
    assert_refused(&gates, signer.issue(&claims(nested(65))), "nests deeper than 64");
    assert_refused(&gates, with_header(65), "nests deeper than 64");
}

#[test]
fn of_two_equal_keys_the_last_counts() {
    let signer = Signer::ed25519();
    let gates = gates(auditor(), &signer);
    let expiring = |first: u64, last: u64| {
        let rest = claims(json!({})).to_string();
        let text = format!(r#"{{"exp":{first},"\u0065xp":{last},{}"#, &rest[1..]);
        let header = json!({"alg": signer.algorithm()}).to_string();
        let signed = format!("{}.{}", encode(header), encode(text));
        let token = format!("{signed}.{}", encode(signer.sign(signed.as_bytes())));
        json!({"type": "credential", "credential": token})
    };
    assert_admitted(&gates, expiring(1, 9_000_000_000));
    assert_refused(&gates, expiring(9_000_000_000, 1), "expired");
}

#[test]
fn any_key_of_a_set_may_sign() {
    let signers = Signer::each();
    let set = json!({"keys": signers.each_ref().map(Signer::jwk)});
    let gates = Gates::parse(&configuration(auditor(), set)).unwrap();
    for signer in signers {
        assert_admitted(&gates, signer.issue(&claims(json!({}))));
    }
}

#[test]
fn forgeries_are_refused() {
    for signer in Signer::each() {
        let gates = gates(auditor(), &signer);
        let header = json!({"alg": signer.algorithm()});
        let expired = claims(json!({"exp": 1}));
        let original = format!("{}.{}", encode(header.to_string()), encode(expired.to_string()));
        let altered = proof(&header, &claims(json!({})), |_| signer.sign(original.as_bytes()));
        assert_refused(&gates, altered, "is not signed by a key");

        for other in [Signer::ed25519(), Signer::p256()] {
            let own_key = json!({"alg": other.algorithm(), "jwk": other.jwk()});
            let forged = proof(&own_key, &claims(json!({})), |message| other.sign(message));
            assert_refused(&gates, forged, "is not signed by a key");
        }
    }
}

#[test]
fn a_token_cannot_choose_its_algorithm() {
    let claims = claims(json!({}));
    for signer in Signer::each() {
        let gates = gates(auditor(), &signer);
        let refused = |proof| assert_refused(&gates, proof, "is not signed by a key");
        for header in [json!({"alg": "none"}), json!({}), json!({"alg": signer.algorithm()})] {
            refused(proof(&header, &claims, |_| Vec::new()));
        }
        for secret in [signer.public_key(), signer.jwk().to_string().as_bytes()] {
            let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
            refused(proof(&json!({"alg": "HS256"}), &claims, |message| {
                hmac::sign(&key, message).as_ref().to_vec()
            }));
        }
        for name in ["none", "HS256", "PS256", "EdDSA", "ES256", "RS256"] {
            if name != signer.algorithm() {
                refused(proof(&json!({"alg": name}), &claims, |message| signer.sign(message)));
            }
        }
    }
}

#[test]
fn an_issuer_speaks_only_for_itself() {
    const OTHER: &str = "did:web:other.example";
    let (signer, other) = (Signer::ed25519(), Signer::ed25519());
    let mut config = configuration(with(auditor(), json!({"issuer": ISSUER})), signer.jwk());
    config["issuers"][OTHER] = other.jwk();
    let gates = Gates::parse(&config).unwrap();
    assert_admitted(&gates, signer.issue(&claims(json!({}))));
    for (changes, cause) in [
        (json!({}), "is not signed by a key of `did:web:issuer.example`"),
        (json!({"iss": OTHER}), "is from `did:web:other.example`"),
        (json!({"iss": "did:web:third.example"}), "which the owner does not trust"),
        (
            json!({"iss": OTHER, "vc": {"type": "Auditor", "issuer": ISSUER}}),
            "two different issuers",
        ),
        (json!({"iss": null}), "names no issuer"),
    ] {
        assert_refused(&gates, other.issue(&claims(changes)), cause);
    }
}

#[test]
fn a_genuine_credential_must_still_fit() {
    let signer = Signer::ed25519();
    let gates = gates(auditor(), &signer);
    let vc = |members| json!({"vc": with(json!({"type": "Auditor"}), members)});
    let (past, future) = ("2001-01-01T00:00:00Z", "2002-01-01T00:00:00Z");
    for (changes, cause) in [
        (json!({"exp": NOW}), "expired at 2001-09-09T01:46:40.000Z"),
        (json!({"exp": -1e300}), "expired"),
        (json!({"exp": "tomorrow"}), "unreadable `exp`"),
        (json!({"nbf": NOW + 1}), "is not valid before 2001-09-09T01:46:41.000Z"),
        (with(vc(json!({"expirationDate": past})), json!({"exp": NOW + 9})), "expired"),
        (vc(json!({"issuanceDate": future})), "is not valid before"),
        (json!({"vc": null, "type": "Auditor", "validUntil": past}), "expired"),
        (json!({"vc": null, "type": "Auditor", "validFrom": future}), "is not valid before"),
        (vc(json!({"validUntil": "soon"})), "unreadable `validUntil`"),
        (json!({"sub": "did:web:other.example"}), "a subject other than"),
        (json!({"sub": 7}), "a subject other than"),
        (vc(json!({"credentialSubject": {"id": "did:web:other.example"}})), "a subject other than"),
        (
            vc(json!({"credentialSubject": [{"id": HOLDER}, {"id": "did:a:b"}]})),
            "a subject other than",
        ),
        (vc(json!({"type": ["VerifiableCredential"]})), "is of another type"),
        (json!({"aud": "https://elsewhere.example"}), "`aud`"),
        (json!({"sub": null, "cnf": {"kid": "1"}}), "`cnf`"),
    ] {
        assert_refused(&gates, signer.issue(&claims(changes)), cause);
    }
    for changes in [
        json!({"nbf": NOW, "exp": NOW as f64 + 0.5}),
        vc(json!({"issuanceDate": past, "expirationDate": "9999-12-31T23:59:59Z"})),
    ] {
        assert_admitted(&gates, signer.issue(&claims(changes)));
    }
}

#[test]
fn the_proof_around_the_token_is_checked_too() {
    let signer = Signer::ed25519();
    let gates = gates(auditor(), &signer);
    let good = |changes| with(signer.issue(&claims(json!({}))), changes);
    assert_admitted(&gates, good(json!({"issued_at": at(NOW + 60), "format": null})));
    assert_refused(&gates, good(json!({"issued_at": at(NOW + 61)})), "is not valid before");
    assert_refused(&gates, good(json!({"expires_at": at(NOW)})), "expired");
    assert_refused(&gates, good(json!({"format": "ldp_vc"})), "`format`");
    for token in
        [json!(""), json!(".."), json!("e30.e30"), json!("e30.W10."), json!("é.é.é.é"), json!(7)]
    {
        assert_refused(&gates, good(json!({"credential": token})), "is not a signed JWT");
    }
    let extended = json!({"alg": "EdDSA", "crit": ["b64"], "b64": false});
    assert_refused(
        &gates,
        proof(&extended, &claims(json!({})), |message| signer.sign(message)),
        "`crit`",
    );

    let saved_to_a_file = format!("{}\r\n", good(json!({}))["credential"].as_str().unwrap());
    assert_admitted(&gates, good(json!({"credential": saved_to_a_file})));
}

#[test]
fn an_anonymous_caller_can_use_only_a_credential_without_a_subject() {
    let signer = Signer::ed25519();
    let gates = gates(auditor(), &signer);
    let tier = |changes| {
        gates.admit(&anonymous(&[signer.issue(&claims(changes))]), None, at(NOW)).unwrap().tier
    };
    assert_eq!(tier(json!({})), "open");
    assert_eq!(tier(json!({"sub": null})), "audit");
}

#[test]
fn access_lasts_until_the_tiers_held_change() {
    let signer = Signer::ed25519();
    let valid =
        |from: i64, to: i64| signer.issue(&claims(json!({"nbf": NOW + from, "exp": NOW + to})));
    let proofs = [valid(10, 20), valid(15, 30)];
    let answer = |gates: &Gates, after| {
        let access = gates.admit(&holder(&proofs), None, at(NOW + after)).unwrap();
        (access.tier == "audit", access.until)
    };
    let by_credential = gates(auditor(), &signer);
    assert_eq!(answer(&by_credential, 0), (false, at(NOW + 10)));
    assert_eq!(answer(&by_credential, 10), (true, at(NOW + 30)));
    assert_eq!(answer(&by_credential, 30), (false, Timestamp::MAX));
    let either = gates(combined("any", [auditor(), allowlist(HOLDER)]), &signer);
    assert_eq!(answer(&either, 10), (true, Timestamp::MAX));
}
