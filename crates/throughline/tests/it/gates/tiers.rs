//! Who earns a tier, and what happens when they lose it.

use super::*;

fn allowlist(reader: &Reader) -> Value {
    json!({"type": "allowlist", "dids": [reader.did]})
}

#[test]
fn an_allowlist_admits_a_keys_did_and_no_stated_one() {
    let shop = Shop::open();
    let other = shop.host.tenant("other");
    let (ada, bob) = (Reader::of(&shop.host, "ada"), Reader::of(&shop.host, "bob"));
    let namesake = Reader::of(&other, "ada");
    shop.gate(allowlist(&ada));
    assert!(shop.admits(&ada.client, NOTHING));
    assert!(shop.admits(&Reader::of(&shop.host, "ada").client, NOTHING), "a rotated key");
    assert!(!shop.admits(&namesake.client, NOTHING));
    let stated = json!([{"type": "allowlist", "did": ada.did}]);
    assert!(!shop.admits(&bob.client.with("eep-agent-did", &ada.did), stated));

    shop.gate(allowlist(&namesake));
    assert!(shop.admits(&namesake.client, NOTHING));
    assert!(!shop.admits(&ada.client, NOTHING));
    assert!(shop.admits(&shop.host, NOTHING), "the owner's admin");
    assert!(!shop.admits(&other, NOTHING), "another tenant's admin");
}

#[test]
fn a_credential_must_be_signed_current_and_the_callers_own() {
    let shop = Shop::open();
    let (ada, bob) = (Reader::of(&shop.host, "ada"), Reader::of(&shop.host, "bob"));
    let (issuer, for_ada) = (Issuer::trusted(), json!({"sub": ada.did}));
    shop.gate(auditor());
    assert!(shop.admits(&ada.client, issuer.issue(for_ada.clone())));
    assert!(!shop.admits(&ada.client, NOTHING));
    assert!(!shop.admits(&bob.client, issuer.issue(for_ada.clone())));
    assert!(!shop.admits(&ada.client, Issuer::from_seed(2).issue(for_ada.clone())));
    assert!(!shop.admits(&ada.client, issuer.issue(json!({"sub": ada.did, "exp": 1}))));

    let stranger = |proofs: Value| shop.host.anonymous().with("x-eep-proofs", &proofs.to_string());
    stranger(issuer.issue(json!({}))).get(PROFILE).is(200);
    stranger(issuer.issue(for_ada)).get(PROFILE).is(403);
    stranger(json!({})).get(PROFILE).refused(400, "invalid_request").saying("X-EEP-Proofs");
}

#[test]
fn a_combined_requirement_needs_all_of_its_parts_or_any() {
    let shop = Shop::open();
    let (ada, bob) = (Reader::of(&shop.host, "ada"), Reader::of(&shop.host, "bob"));
    let proofs = Issuer::trusted().issue(json!({}));
    for (mode, expected) in
        [("all", [true, false, false, false]), ("any", [true, true, true, false])]
    {
        let parts = [allowlist(&ada), auditor()];
        shop.gate(json!({"type": "combined", "combine_mode": mode, "requirements": parts}));
        let admitted = [(&ada, &proofs), (&ada, &NOTHING), (&bob, &proofs), (&bob, &NOTHING)]
            .map(|(reader, proofs)| shop.admits(&reader.client, proofs.clone()));
        assert_eq!(admitted, expected, "{mode}");
    }
}

#[test]
fn an_unmet_tier_is_refused_in_eeps_closed_form_before_any_challenge() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let (ada, bob) = (Reader::of(&shop.host, "ada"), Reader::of(&shop.host, "bob"));
    shop.gate(allowlist(&ada));
    let hint = format!("needs a place on the owner's allowlist for `{}`", bob.did);
    let expected = json!({
        "type": "https://eep.dev/problems/access-restricted",
        "title": "Access Restricted",
        "status": 403,
        "error": "access_forbidden",
        "resource": "events.audit.*",
        "current_tier": "open",
        "required_tier": "audit",
        "unmet_requirements": [{"type": "allowlist", "resolution_hint": hint}],
    });
    assert_eq!(shop.subscribe(&bob.client, &endpoint, json!({"tier": "audit"})).is(403), expected);
    assert!(endpoint.requests().is_empty());
    assert_eq!(bob.client.get("/eep/subscriptions").is(200)["count"], 0);
}

#[test]
fn a_subscription_pauses_while_its_tier_is_lost_and_misses_nothing() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let ada = Reader::of(&shop.host.tenant("other"), "ada");
    shop.gate(allowlist(&ada));
    let hook = path_of(shop.subscribe(&ada.client, &endpoint, json!({"tier": "audit"})));
    let mut stream = ada.client.stream(&shop.events("stream"));

    shop.gate(auditor());
    let withheld = shop.publish(AUDIT);
    let notice = stream.next().unwrap();
    assert_eq!(notice.event, "com.eep.subscription.paused");
    assert_eq!(notice.data["data"]["reason"], "tier_not_met");
    let paused = ada.client.get(&hook).is(200);
    assert_eq!((text(&paused["status"]), text(&paused["reason"])), ("paused", "tier_not_met"));
    let resume = || ada.client.post(&format!("{hook}/resume"), json!({}));
    resume().refused(403, "access_forbidden");
    assert_eq!(endpoint.requests().len(), 1, "only the challenge");

    shop.gate(allowlist(&ada));
    assert_eq!(resume().is(200)["gaps"], json!([]));
    assert_eq!(next_delivery(&endpoint)["id"], withheld);
}

#[test]
fn a_renewal_whose_proofs_miss_the_tier_is_refused_and_changes_nothing() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let ada = Reader::of(&shop.host, "ada").client;
    shop.gate(auditor());
    let [good, forged] = [Issuer::trusted(), Issuer::from_seed(2)].map(|by| by.issue(json!({})));
    shop.subscribe(&ada, &endpoint, json!({"tier": "audit", "gate_proofs": good})).is(201);
    let renewal = shop.subscribe(&ada, &endpoint, json!({"gate_proofs": forged}));
    renewal.refused(403, "access_forbidden");
    let audit = shop.publish(AUDIT);
    assert_eq!(next_delivery(&endpoint)["id"], audit);
}

#[test]
fn a_reader_who_stalls_gets_nothing_that_was_published_after_they_were_shut_out() {
    let shop = Shop::open();
    let ada = Reader::of(&shop.host, "ada");
    shop.gate(allowlist(&ada));
    let start = shop.publish(ORDER);
    // More than the sockets between the two can hold.
    let data = json!({"padding": "x".repeat(200_000)});
    let bulky = json!({"source": "shop", "type": "com.shop.order.bulky", "data": data});
    for _ in 0..4 {
        shop.host.post("/api/events", json!(vec![&bulky; 30])).is(201);
    }
    let mut stream = ada.client.with("last-event-id", text(&start)).stream(&shop.events("stream"));
    stream.next().unwrap();
    shop.gate(auditor());
    shop.publish(AUDIT);
    shop.publish(ORDER);
    assert!(stream.until(ORDER).iter().all(|frame| frame.event != AUDIT));
}

#[test]
fn the_profile_is_checked_before_a_304_and_the_way_in_stays_open() {
    let shop = Shop::open();
    let (ada, stranger) = (Reader::of(&shop.host, "ada"), shop.host.anonymous());
    shop.gate(allowlist(&ada));
    let profile = ada.client.get(PROFILE);
    let eep = &profile.is(200)["eep"];
    assert_eq!(profile.header("cache-control"), Some("private, no-cache"));
    assert_eq!(eep["gated"], true);

    let refusal = stranger.get(&format!("/resolve?did={}", shop.did));
    assert_eq!(refusal.is(403)["resource"], "profile.read");
    assert_eq!(refusal.json()["gates_config_url"], eep["gates_url"]);
    assert_contains(refusal.header("link").unwrap(), r#"rel="subscribe""#);
    let gates = stranger.get(&text(&eep["gates_url"])[shop.host.url().len()..]);
    assert_eq!(gates.is(200)["tiers"]["audit"]["requirements"][0]["type"], "allowlist");
    assert!(!gates.text.contains(&ada.did) && !gates.text.contains("issuers"));
    assert_contains(&shop.host.get("/api/entities/shop").text, &ada.did);
    stranger.get(&format!("{PROFILE}/did.json")).is(200);

    let holder = ada.client.with("if-none-match", profile.header("etag").unwrap());
    holder.get(PROFILE).is(304);
    shop.gate(auditor());
    holder.get(PROFILE).refused(403, "access_forbidden");
}

#[test]
fn gates_that_mention_only_events_close_the_profile_and_say_so() {
    let shop = Shop::open();
    let tiers = json!({"open": {"requirements": [], "access": ["events.*"]}});
    shop.set(json!({"gates": {"default_tier": "open", "tiers": tiers}}));
    let refusal = Reader::of(&shop.host, "ada").client.get(PROFILE).is(403);
    let hint = &refusal["unmet_requirements"][0]["resolution_hint"];
    assert_eq!(hint, "no tier gives access to `profile.read`");
    shop.host.anonymous().get(PROFILE).refused(404, "not_found");
}
