//! What a caller's tiers open, and the denial when they open too little.

use throughline_protocol::pattern::without_domain;

use super::*;

fn tiered(fallback: Value) -> Gates {
    let tiers = json!({
        "root": {"requirements": [allowlist("did:web:root.example")], "access": ["*"]},
        "open": {"requirements": [], "access": ["profile.read"]},
        "runs": {"requirements": [allowlist(HOLDER)], "access": ["events.run.*"]},
        "billing": {"requirements": [allowlist(HOLDER)], "access": ["events.invoice.*", "usage"]},
    });
    let config = json!({"default_tier": "open", "tiers": tiers});
    Gates::parse(&with(config, json!({"fallback_behavior": fallback}))).unwrap()
}

#[test]
fn access_is_every_tier_met_or_the_one_asked_for() {
    let gates = tiered(Value::Null);
    let opened = |did, tier| {
        let access = gates.admit(&Requester { did, proofs: &[] }, tier, at(NOW)).unwrap();
        let covered = ["profile.read", "events.run.started", "usage", "other"]
            .map(|name| access.covers(name));
        (access.tier, covered)
    };
    assert_eq!(opened(None, None), ("open".into(), [true, false, false, false]));
    assert_eq!(opened(Some(HOLDER), None), ("billing".into(), [true, true, true, false]));
    assert_eq!(opened(Some(HOLDER), Some("runs")), ("runs".into(), [true, true, false, false]));
    assert_eq!(opened(Some(HOLDER), Some("open")), ("open".into(), [true, false, false, false]));
    assert_eq!(opened(Some("did:web:root.example"), None), ("root".into(), [true; 4]));
}

#[test]
fn the_fallback_decides_an_unmet_tier_but_not_an_unknown_one() {
    assert!(tiered(Value::Null).admit(&holder(&[]), Some("root"), at(NOW)).is_err());
    let lenient = tiered(json!("default"));
    let access = lenient.admit(&holder(&[]), Some("root"), at(NOW)).unwrap();
    assert_eq!((access.tier.as_str(), access.covers("usage")), ("open", false));
    let denial = lenient.admit(&holder(&[]), Some("biling"), at(NOW)).unwrap_err();
    assert_eq!(denial.to_string(), "there is no tier `biling`; did you mean `billing`?");
    assert_eq!(denial.document()["unmet_requirements"][0]["type"], "x-unknown-tier");
}

#[test]
fn a_stated_did_proves_nothing_and_the_denial_has_eeps_shape() {
    let stated = [json!({"type": "allowlist", "did": HOLDER})];
    let denial = tiered(Value::Null).deny(&anonymous(&stated), "usage", at(NOW)).unwrap();
    let hint = "needs an API key whose DID is on the owner's allowlist";
    assert_eq!(denial.to_string(), format!("the tier `billing` {hint}"));
    assert_eq!(
        denial.document(),
        json!({
            "type": "https://eep.dev/problems/access-restricted", "title": "Access Restricted",
            "status": 403, "error": "access_forbidden", "resource": "usage",
            "current_tier": "open", "required_tier": "billing",
            "unmet_requirements": [{"type": "allowlist", "resolution_hint": hint}],
        })
    );
}

#[test]
fn a_resource_in_no_tier_is_closed_to_everyone() {
    let gates = gates(allowlist(HOLDER), &Signer::ed25519());
    let denial =
        |resource| gates.deny(&holder(&[]), resource, at(NOW)).map(|denial| denial.to_string());
    assert_eq!(denial("profile.read"), None);
    assert_eq!(denial("events.audit.read"), None);
    assert_eq!(denial("usage").unwrap(), "no tier gives access to `usage`");
}

#[test]
fn combined_requirements_need_all_or_any_of_their_parts() {
    let signer = Signer::ed25519();
    let bearer = [signer.issue(&claims(json!({"sub": null})))];
    for (mode, expected) in
        [("all", [false, false, false, true]), ("any", [false, true, true, true])]
    {
        let gates = gates(combined(mode, [auditor(), allowlist(HOLDER)]), &signer);
        let claimants = [anonymous(&[]), anonymous(&bearer), holder(&[]), holder(&bearer)];
        assert_eq!(
            claimants.map(|requester| gates.admit(&requester, Some("audit"), at(NOW)).is_ok()),
            expected
        );
    }
}

#[test]
fn an_event_is_covered_exactly_when_its_resource_is() {
    let types =
        ["com.example.run", "com.example.run.started", "com.example.runner.up", "run.started"];
    for (pattern, expected) in [
        ("*", [true; 4]),
        ("events.*", [true; 4]),
        ("events.run.*", [true, true, false, true]),
        ("events.run", [true, false, false, false]),
        ("events", [false; 4]),
        ("run.*", [false; 4]),
    ] {
        let config =
            json!({"default_tier": "a", "tiers": {"a": {"requirements": [], "access": [pattern]}}});
        let access = Gates::parse(&config).unwrap().admit(&anonymous(&[]), None, at(NOW)).unwrap();
        assert_eq!(types.map(|kind| access.covers_event(kind)), expected, "{pattern}");
        assert_eq!(
            types.map(|kind| access.covers(&format!("events.{}", without_domain(kind)))),
            expected
        );
    }
}
