//! Parses and verifies the proofs that a caller presents to a gate.

use throughline_json::{Value, kind, storable_size, to_text};
use throughline_protocol::Timestamp;

use super::credential::{Credential, RequiredCredential};
use super::issuers::Issuers;

const MAX_PROOFS: usize = 10;
const MAX_BYTES: usize = 32 * 1024;

/// Who asks, and with what proofs.
#[derive(Clone, Copy)]
pub struct Requester<'a> {
    /// The DID that the caller's API key has proven. A DID stated in a proof proves nothing.
    pub did: Option<&'a str>,
    /// As [`parse_proofs`] returns them.
    pub proofs: &'a [Value],
}

/// Checks the shape of `gate_proofs` or `X-EEP-Proofs`: an array of at most 10 objects that each
/// have a `type`, in at most 32 KiB.
pub fn parse_proofs(value: Value) -> Result<Vec<Value>, String> {
    storable_size(&value).map_err(|cause| format!("the list of proofs {cause}"))?;
    let Value::Array(proofs) = value else {
        return Err(format!("proofs must be an array, not {}", kind(&value)));
    };
    if proofs.len() > MAX_PROOFS {
        return Err(format!("there may be at most {MAX_PROOFS} proofs, not {}", proofs.len()));
    }
    if to_text(&proofs).len() > MAX_BYTES {
        return Err(format!("the proofs are larger than {} KiB", MAX_BYTES / 1024));
    }
    match proofs.iter().position(|proof| !proof["type"].is_string()) {
        Some(index) => Err(format!("proofs[{index}] must be an object with a string `type`")),
        None => Ok(proofs.into()),
    }
}

/// A requester's proofs, each verified once for all tiers and all times.
pub(super) struct VerifiedProofs<'a> {
    pub did: Option<&'a str>,
    pub credentials: Vec<Credential>,
    /// Why the first bad credential was refused.
    refusal: Option<String>,
}

impl<'a> VerifiedProofs<'a> {
    pub fn verify(requester: &Requester<'a>, issuers: &Issuers) -> Self {
        let mut verified = Self { did: requester.did, credentials: Vec::new(), refusal: None };
        for proof in requester.proofs.iter().filter(|proof| proof["type"] == "credential") {
            match Credential::verify(proof, requester.did, issuers) {
                Ok(credential) => verified.credentials.push(credential),
                Err(cause) => verified.refusal = verified.refusal.or(Some(cause)),
            }
        }
        verified
    }

    /// The instants at which a credential becomes valid or expires.
    pub fn validity_bounds(&self) -> impl Iterator<Item = Timestamp> {
        self.credentials.iter().flat_map(|held| [held.start, held.end])
    }

    /// Why the closest credential fails a requirement, if any was sent. The text completes a
    /// sentence whose subject is that credential.
    pub fn unmet_reason(&self, required: &RequiredCredential, now: Timestamp) -> Option<String> {
        if let Some(held) = self.credentials.iter().find(|held| held.is(required)) {
            return Some(match now < held.end {
                true => format!("is not valid before {}", held.start),
                false => format!("expired at {}", held.end),
            });
        }
        let of_that_type = self.credentials.iter().find(|held| held.has_type(required));
        of_that_type
            .map(|held| format!("is from `{}`", held.issuer))
            .or_else(|| self.refusal.clone())
            .or_else(|| self.credentials.first().map(|_| "is of another type".to_owned()))
    }
}
