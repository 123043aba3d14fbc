//! Visibility and gates are one rule, on history, streams, webhooks, redelivery and the profile.

use data_encoding::BASE64URL_NOPAD;
use ring::signature::{Ed25519KeyPair, KeyPair};

use crate::sources::NOOP;
use crate::support::*;

const ORDER: &str = "com.shop.order.paid";
const AUDIT: &str = "com.shop.audit.read";
const PROFILE: &str = "/u/default/shop";
pub const ISSUER: &str = "did:web:issuer.example";
const NOTHING: Value = Value::Null;

pub struct Issuer(Ed25519KeyPair);

impl Issuer {
    fn from_seed(seed: u8) -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(&[seed; 32]).unwrap())
    }

    pub fn trusted() -> Self {
        Self::from_seed(1)
    }

    pub fn jwk(&self) -> Value {
        let x = BASE64URL_NOPAD.encode(self.0.public_key().as_ref());
        json!({"kty": "OKP", "crv": "Ed25519", "x": x})
    }

    /// Proofs that hold one `Auditor` credential, with these further claims.
    pub fn issue(&self, mut claims: Value) -> Value {
        claims["iss"] = ISSUER.into();
        claims["vc"] = json!({"type": ["VerifiableCredential", "Auditor"]});
        let encode = |part: Value| BASE64URL_NOPAD.encode(part.to_string().as_bytes());
        let signed = format!("{}.{}", encode(json!({"alg": "EdDSA"})), encode(claims));
        let signature = BASE64URL_NOPAD.encode(self.0.sign(signed.as_bytes()).as_ref());
        json!([{"type": "credential", "format": "jwt_vc", "credential": format!("{signed}.{signature}")}])
    }
}

fn allowlist(reader: &Reader) -> Value {
    json!({"type": "allowlist", "dids": [reader.did]})
}

pub fn auditor() -> Value {
    json!({"type": "credential", "credential_type": "Auditor", "issuer": ISSUER})
}

/// The holder of a key that is no admin's.
struct Reader {
    client: Client,
    did: String,
}

impl Reader {
    fn of(admin: &Client, name: &str) -> Self {
        let scopes = ["read:events", "read:subscriptions", "write:subscriptions", "runs:read"];
        let key = admin.post("/api/keys", json!({"name": name, "scopes": scopes})).is(201);
        Self { client: admin.with_api_key(text(&key["key"])), did: text(&key["did"]).to_owned() }
    }
}

/// A host with the public entity `shop`.
struct Shop {
    host: Host,
    did: String,
}

impl Shop {
    fn open() -> Self {
        let host = Host::start();
        let shop = host.put("/api/entities/shop", r#"{"visibility": "public"}"#).is(201);
        Self { did: text(&shop["did"]).to_owned(), host }
    }

    fn set(&self, settings: Value) {
        self.host.put("/api/entities/shop", &settings.to_string()).is(200);
    }

    /// Orders are open to all. Audits and the profile need `requirement`.
    fn gate(&self, requirement: Value) {
        self.set(json!({"visibility": "public", "gates": {
            "default_tier": "open",
            "tiers": {
                "open": {"requirements": [], "access": ["events.order.*"]},
                "audit": {"requirements": [requirement], "access": ["events.audit.*", "profile.*"]},
            },
            "issuers": {ISSUER: Issuer::trusted().jwk()},
        }}));
    }

    fn publish(&self, kind: &str) -> Value {
        self.host.post("/api/events", json!({"source": "shop", "type": kind})).is(201)["id"].take()
    }

    fn events(&self, route: &str) -> String {
        format!("/eep/{route}?source={}", self.did)
    }

    /// `terms` has the fields beyond the usual ones.
    fn subscribe(&self, client: &Client, endpoint: &Mock, mut terms: Value) -> Reply {
        terms["source_did"] = self.did.as_str().into();
        terms["event_types"] = json!(["com.shop.*", "dev.openwop.*"]);
        terms["delivery_method"] = "webhook".into();
        terms["delivery_url"] = endpoint.url.as_str().into();
        terms["ordered"] = true.into();
        client.post("/eep/subscribe", terms)
    }

    /// Whether the tier `audit` is open to a client with these proofs. Every path must agree.
    #[track_caller]
    fn admits(&self, client: &Client, proofs: Value) -> bool {
        let endpoint = endpoint();
        let hook = path_of(self.subscribe(client, &endpoint, json!({"gate_proofs": proofs})));
        let presenter = match proofs {
            Value::Null => client.clone(),
            _ => client.with("x-eep-proofs", &proofs.to_string()),
        };
        let mut stream = presenter.stream(&self.events("stream"));
        // Everyone gets an order, so one marks each end of what is compared.
        let [start, audit, end] = [ORDER, AUDIT, ORDER].map(|kind| self.publish(kind));

        let profile = presenter.get(PROFILE);
        let is_admitted = profile.status == 200;
        let mut expected = vec![audit.clone(), end.clone()];
        if !is_admitted {
            profile.refused(403, "access_forbidden");
            expected.remove(0);
        }
        let history = presenter.get(&format!("{}&since={}", self.events("events"), text(&start)));
        assert_eq!(ids(items(&history.is(200)["events"])), expected, "history");
        stream.until(ORDER);
        let frames: Vec<_> = stream.until(ORDER).into_iter().map(|frame| frame.data).collect();
        assert_eq!(ids(&frames), expected, "stream");
        assert_eq!(next_delivery(&endpoint)["id"], start);
        assert_eq!(ids(&deliveries(&endpoint, expected.len())), expected, "webhook");
        let again = client.post(&format!("{hook}/redeliver"), json!({"event_ids": [audit, end]}));
        assert_eq!(items(&again.is(202)["redelivered"]), expected, "redelivery");
        assert_eq!(ids(&deliveries(&endpoint, expected.len())), expected, "redelivered");
        client.delete(&hook).is(204);
        is_admitted
    }
}

/// Passes every challenge, and holds every delivery.
fn endpoint() -> Mock {
    let mock = Mock::start();
    mock.script(|request| {
        let challenge = request.line.split_once("hub.challenge=")?.1.split('&').next()?;
        Some(Answer::status(200).body("text/plain", challenge))
    });
    mock
}

fn next_delivery(endpoint: &Mock) -> Value {
    endpoint.next().answer(Answer::status(200)).json()
}

fn deliveries(endpoint: &Mock, count: usize) -> Vec<Value> {
    (0..count).map(|_| next_delivery(endpoint)).collect()
}

fn ids(events: &[Value]) -> Vec<Value> {
    events.iter().map(|event| event["id"].clone()).collect()
}

#[track_caller]
fn path_of(subscribed: Reply) -> String {
    let subscription = subscribed.is(201);
    assert_eq!(subscription["status"], "active");
    format!("/eep/subscriptions/{}", text(&subscription["subscription_id"]))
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

#[test]
fn another_tenant_reads_an_entity_only_while_it_is_public() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let other = shop.host.tenant("other");
    assert!(shop.admits(&other, NOTHING));
    let hook = path_of(shop.subscribe(&other, &endpoint, json!({})));
    let own_endpoint = self::endpoint();
    path_of(shop.subscribe(&shop.host, &own_endpoint, json!({})));

    let hidden = json!({"source": "ledger", "type": ORDER});
    let hidden = shop.host.post("/api/events", hidden).is(201)["id"].take();
    let redeliver =
        |id: &Value| other.post(&format!("{hook}/redeliver"), json!({"event_ids": [id]}));
    assert_eq!(redeliver(&hidden).is(202)["unavailable"], json!([hidden]));
    other.get(&format!("{}&since={}", shop.events("events"), text(&hidden))).is(410);
    let earlier = shop.publish(ORDER);
    assert_eq!(next_delivery(&endpoint)["id"], earlier);

    shop.set(json!({"visibility": "private"}));
    other.get(&shop.events("events")).refused(404, "not_found");
    other.get(&shop.events("stream")).refused(404, "not_found");
    shop.subscribe(&other, &endpoint, json!({})).refused(404, "not_found");
    assert_eq!(redeliver(&earlier).is(202)["unavailable"], json!([earlier]));
    let later = shop.publish(ORDER);
    assert_eq!(ids(&deliveries(&own_endpoint, 2)), [earlier, later]);
    assert_eq!(endpoint.requests().len(), 2, "the challenge and the earlier event");
    assert_eq!(other.get("/eep/events").is(200)["events"], json!([]));
}

#[test]
fn a_public_workflow_shows_no_run_to_another_tenant() {
    let (shop, endpoint) = (Shop::open(), endpoint());
    let other = shop.host.tenant("other");
    shop.host.register("shop", NOOP);
    let hook = path_of(shop.subscribe(&other, &endpoint, json!({})));
    let mut stream = other.stream(&shop.events("stream"));
    let run = shop.host.start_run("shop", json!({})).ended();
    let own = ids(items(&shop.host.get(&shop.events("events")).is(200)["events"]));
    assert_eq!(own.len(), run.len());

    assert_eq!(other.get(&shop.events("events")).is(200)["events"], json!([]));
    let again = other.post(&format!("{hook}/redeliver"), json!({"event_ids": own})).is(202);
    assert_eq!(items(&again["unavailable"]), own);
    // The test event follows the run in the same feed, so nothing of the run came before it.
    let marker = other.post(&format!("{hook}/test"), json!({})).is(202)["event_id"].take();
    assert_eq!(stream.next().unwrap().data["id"], marker);
    assert_eq!(next_delivery(&endpoint)["id"], marker);
}
