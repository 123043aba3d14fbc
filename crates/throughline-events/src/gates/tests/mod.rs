//! Issuers that really sign, and the gates and claims that the tests share.

mod config;
mod credentials;
mod tiers;

use data_encoding::BASE64URL_NOPAD;
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RSA_PKCS1_SHA256,
    RsaKeyPair, RsaPublicKeyComponents,
};
use throughline_json::{Value, json};
use throughline_protocol::Timestamp;

use super::{Gates, Requester};

const ISSUER: &str = "did:web:issuer.example";
const HOLDER: &str = "did:web:holder.example";
/// 2001-09-09T01:46:40Z, in seconds: far from the system clock, which must play no part.
const NOW: i64 = 1_000_000_000;

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_millis(seconds * 1000)
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64URL_NOPAD.encode(bytes.as_ref())
}

enum Signer {
    Ed25519(Ed25519KeyPair),
    P256(EcdsaKeyPair),
    Rsa(RsaKeyPair),
}

impl Signer {
    fn ed25519() -> Self {
        Self::Ed25519(Ed25519KeyPair::from_seed_unchecked(&rand::random::<[u8; 32]>()).unwrap())
    }

    fn p256() -> Self {
        let (algorithm, random) = (&ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
        let document = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        Self::P256(EcdsaKeyPair::from_pkcs8(algorithm, document.as_ref(), &random).unwrap())
    }

    /// `ring` cannot generate RSA keys. This one is from `openssl genpkey`, and guards nothing.
    fn rsa() -> Self {
        Self::Rsa(RsaKeyPair::from_pkcs8(include_bytes!("throwaway-rsa.pk8")).unwrap())
    }

    fn each() -> [Self; 3] {
        [Self::ed25519(), Self::p256(), Self::rsa()]
    }

    fn algorithm(&self) -> &'static str {
        match self {
            Self::Ed25519(_) => "EdDSA",
            Self::P256(_) => "ES256",
            Self::Rsa(_) => "RS256",
        }
    }

    fn public_key(&self) -> &[u8] {
        match self {
            Self::Ed25519(pair) => pair.public_key().as_ref(),
            Self::P256(pair) => pair.public_key().as_ref(),
            Self::Rsa(pair) => pair.public_key().as_ref(),
        }
    }

    fn jwk(&self) -> Value {
        let key = self.public_key();
        match self {
            Self::Ed25519(_) => json!({"kty": "OKP", "crv": "Ed25519", "x": encode(key)}),
            Self::P256(_) => {
                json!({"kty": "EC", "crv": "P-256", "x": encode(&key[1..33]), "y": encode(&key[33..])})
            }
            Self::Rsa(pair) => {
                let RsaPublicKeyComponents::<Vec<u8>> { n, e } = pair.public().into();
                json!({"kty": "RSA", "n": encode(n), "e": encode(e)})
            }
        }
    }

    fn sign(&self, message: &[u8]) -> Vec<u8> {
        let random = SystemRandom::new();
        match self {
            Self::Ed25519(pair) => pair.sign(message).as_ref().to_vec(),
            Self::P256(pair) => pair.sign(&random, message).unwrap().as_ref().to_vec(),
            Self::Rsa(pair) => {
                let mut signature = vec![0; pair.public().modulus_len()];
                pair.sign(&RSA_PKCS1_SHA256, &random, message, &mut signature).unwrap();
                signature
            }
        }
    }

    fn issue(&self, claims: &Value) -> Value {
        proof(&json!({"alg": self.algorithm()}), claims, |message| self.sign(message))
    }
}

fn proof(header: &Value, claims: &Value, sign: impl Fn(&[u8]) -> Vec<u8>) -> Value {
    let signed = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
    let token = format!("{signed}.{}", encode(sign(signed.as_bytes())));
    json!({"type": "credential", "format": "jwt_vc", "credential": token})
}

/// `base` with the members of `changes` set, or removed where they are null.
fn with(mut base: Value, changes: Value) -> Value {
    let members = base.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    base
}

/// A version 1.1 `Auditor` credential for the holder.
fn claims(changes: Value) -> Value {
    with(
        json!({"iss": ISSUER, "sub": HOLDER, "vc": {"type": ["VerifiableCredential", "Auditor"]}}),
        changes,
    )
}

fn auditor() -> Value {
    json!({"type": "credential", "credential_type": "Auditor"})
}

fn allowlist(did: &str) -> Value {
    json!({"type": "allowlist", "dids": [did]})
}

fn combined(mode: &str, parts: [Value; 2]) -> Value {
    json!({"type": "combined", "combine_mode": mode, "requirements": parts})
}

/// An open tier, and a tier `audit` behind `requirement`.
fn configuration(requirement: Value, jwk: Value) -> Value {
    json!({
        "default_tier": "open",
        "tiers": {
            "open": {"requirements": [], "access": ["profile.*"]},
            "audit": {"requirements": [requirement], "access": ["events.audit.*"]},
        },
        "issuers": {ISSUER: jwk},
    })
}

fn gates(requirement: Value, signer: &Signer) -> Gates {
    Gates::parse(&configuration(requirement, signer.jwk())).unwrap()
}

fn holder(proofs: &[Value]) -> Requester<'_> {
    Requester { did: Some(HOLDER), proofs }
}

fn anonymous(proofs: &[Value]) -> Requester<'_> {
    Requester { did: None, proofs }
}
