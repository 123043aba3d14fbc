//! Visibility and gates are one rule, on history, streams, webhooks, redelivery and the profile.

mod tenants;
mod tiers;

use data_encoding::BASE64URL_NOPAD;
use ring::signature::{Ed25519KeyPair, KeyPair};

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
