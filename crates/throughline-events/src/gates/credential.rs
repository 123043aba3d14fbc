//! Verifies a W3C Verifiable Credential (data model 1.1 or 2.0) that is secured as a JWT.

use std::fmt;
use std::time::Duration;

use data_encoding::BASE64URL_NOPAD;
use throughline_json::{Value, excerpt, storable_size};
use throughline_protocol::Timestamp;

use super::issuers::{Issuers, Key};

pub(super) const FORMAT: &str = "jwt_vc";

/// How far ahead EEP lets a proof's `issued_at` be.
const ISSUED_AT_SKEW: Duration = Duration::from_secs(60);

/// The credential that a requirement asks for.
#[derive(Debug)]
pub(super) struct RequiredCredential {
    pub kind: String,
    /// Without one, any configured issuer will do.
    pub issuer: Option<String>,
}

impl fmt::Display for RequiredCredential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a JWT credential of type `{}` from ", self.kind)?;
        match &self.issuer {
            Some(issuer) => write!(f, "`{issuer}`"),
            None => f.write_str("an issuer that the owner trusts"),
        }
    }
}

/// A credential that a configured issuer signed, and that the requester may present.
pub(super) struct Credential {
    pub issuer: String,
    types: Vec<String>,
    /// The first instant at which it is valid.
    pub start: Timestamp,
    /// The first instant at which it has expired.
    pub end: Timestamp,
}

impl Credential {
    /// Checks all that does not depend on the time. The error completes a sentence whose subject
    /// is the credential.
    pub fn verify(proof: &Value, holder: Option<&str>, issuers: &Issuers) -> Result<Self, String> {
        if proof.get("format").is_some_and(|format| format != FORMAT) {
            return Err(format!("has a `format` other than `{FORMAT}`"));
        }
        let token =
            proof["credential"].as_str().and_then(Token::decode).ok_or("is not a signed JWT")?;
        storable_size(&token.header).and(storable_size(&token.claims))?;
        let claims = &token.claims;
        // Version 1.1 puts the credential under `vc`; in 2.0 it is the claims themselves.
        let body = claims.get("vc").unwrap_or(claims);

        let issuer = issuer(claims, body)?;
        token.check_signature(issuer, issuers)?;
        check_holder(claims, body, holder)?;
        // RFC 7519 has a reader refuse an audience that it cannot match, and a gate has no name.
        if claims.get("aud").is_some() {
            return Err("is restricted to an audience by `aud`".to_owned());
        }

        let starts = [
            seconds(claims, "nbf")?,
            date(body, "issuanceDate")?,
            date(body, "validFrom")?,
            date(proof, "issued_at")?.map(|issued| issued - ISSUED_AT_SKEW),
        ];
        let ends = [
            seconds(claims, "exp")?,
            date(body, "expirationDate")?,
            date(body, "validUntil")?,
            date(proof, "expires_at")?,
        ];
        let types = one_or_many(&body["type"]).iter().filter_map(Value::as_str);
        Ok(Self {
            issuer: issuer.to_owned(),
            types: types.map(str::to_owned).collect(),
            start: starts.into_iter().flatten().max().unwrap_or_default(),
            end: ends.into_iter().flatten().min().unwrap_or(Timestamp::MAX),
        })
    }

    pub fn has_type(&self, required: &RequiredCredential) -> bool {
        self.types.contains(&required.kind)
    }

    pub fn is(&self, required: &RequiredCredential) -> bool {
        self.has_type(required)
            && required.issuer.as_ref().is_none_or(|issuer| *issuer == self.issuer)
    }

    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        (self.start..self.end).contains(&now)
    }
}

/// A compact JWS, not yet trusted. The limit on proofs bounds its size, and of two equal keys the
/// last stays, as in all JSON here and as RFC 7515 allows.
struct Token<'a> {
    header: Value,
    claims: Value,
    signed: &'a str,
    signature: Vec<u8>,
}

impl<'a> Token<'a> {
    fn decode(text: &'a str) -> Option<Self> {
        let bytes = |part: &str| BASE64URL_NOPAD.decode(part.as_bytes()).ok();
        let object =
            |part| throughline_json::from_slice(&bytes(part)?).ok().filter(Value::is_object);
        let (signed, signature) = text.trim().rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let (header, claims) = (object(header)?, object(claims)?);
        Some(Self { header, claims, signed, signature: bytes(signature)? })
    }

    /// Only configured keys are tried: `kid`, `jwk`, `jku` and `x5c` in the header select nothing.
    fn check_signature(&self, issuer: &str, issuers: &Issuers) -> Result<(), String> {
        let keys = issuers.keys(issuer).ok_or_else(|| {
            format!("is from `{}`, which the owner does not trust", excerpt(issuer))
        })?;
        if self.header.get("crit").is_some() {
            return Err("needs a JWS extension, named in `crit`".to_owned());
        }
        let algorithm = self.header["alg"].as_str().unwrap_or_default();
        let verifies = |key: &Key| key.verifies(algorithm, self.signed.as_bytes(), &self.signature);
        match keys.iter().any(verifies) {
            true => Ok(()),
            false => Err(format!("is not signed by a key of `{issuer}`")),
        }
    }
}

/// `iss` and the credential's `issuer` must agree, or one issuer could speak in another's name.
fn issuer<'a>(claims: &'a Value, body: &'a Value) -> Result<&'a str, String> {
    let (signer, stated) = (claims.get("iss"), body.get("issuer"));
    let stated = stated.map(|issuer| issuer.get("id").unwrap_or(issuer));
    if signer.zip(stated).is_some_and(|(signer, stated)| signer != stated) {
        return Err("names two different issuers".to_owned());
    }
    signer.or(stated).and_then(Value::as_str).ok_or_else(|| "names no issuer".to_owned())
}

/// Every subject named must be the holder. A credential that names none serves whoever bears it.
fn check_holder(claims: &Value, body: &Value, holder: Option<&str>) -> Result<(), String> {
    let ids = one_or_many(&body["credentialSubject"])
        .iter()
        .filter_map(|subject| if subject.is_string() { Some(subject) } else { subject.get("id") });
    let subjects: Vec<&Value> = claims.get("sub").into_iter().chain(ids).collect();
    match holder {
        _ if subjects.is_empty() && claims.get("cnf").is_some() => {
            Err("is bound to a key by `cnf`, and names no subject".to_owned())
        }
        None if !subjects.is_empty() => {
            Err("names a subject, so it needs that subject's API key".to_owned())
        }
        Some(did) if subjects.iter().any(|&subject| subject != did) => {
            Err(format!("names a subject other than `{did}`"))
        }
        _ => Ok(()),
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// A JWT's NumericDate, which may have a fraction.
fn seconds(claims: &Value, name: &str) -> Result<Option<Timestamp>, String> {
    instant(claims, name, |value| Some(Timestamp::from_millis((value.as_f64()? * 1000.0) as i64)))
}

fn date(object: &Value, name: &str) -> Result<Option<Timestamp>, String> {
    instant(object, name, |value| match value.as_str()? {
        // Issuers write `9999-12-31` for "never", which is past the last instant that parses.
        text if text.starts_with("9999-") => Some(Timestamp::MAX),
        text => text.parse().ok(),
    })
}

/// An unreadable date is an error, since ignoring it would lift a limit.
fn instant(
    object: &Value,
    name: &str,
    read: fn(&Value) -> Option<Timestamp>,
) -> Result<Option<Timestamp>, String> {
    match &object[name] {
        Value::Null => Ok(None),
        value => read(value).map(Some).ok_or_else(|| format!("has an unreadable `{name}`")),
    }
}
