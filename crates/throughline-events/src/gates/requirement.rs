//! The requirements that can be verified: how each is written, met and explained.

use std::collections::BTreeSet;

use throughline_json::excerpt;
use throughline_protocol::Timestamp;

use super::credential::{FORMAT, RequiredCredential};
use super::field::Field;
use super::issuers::Issuers;
use super::proofs::VerifiedProofs;

const MAX_REQUIREMENTS: usize = 10;
const MAX_NESTING: usize = 3;
const MAX_DIDS: usize = 1000;

const VERIFIED: &[&str] = &["allowlist", "credential", "combined"];
/// EEP's other types, apart from `x-*`.
const UNVERIFIED: &[&str] = &[
    "payment",
    "identity",
    "agreement",
    "data_request",
    "trust",
    "connection",
    "capability",
    "reciprocal",
];

#[derive(Debug)]
pub(super) enum Requirement {
    Allowlist(BTreeSet<String>),
    Credential(RequiredCredential),
    All(Vec<Requirement>),
    Any(Vec<Requirement>),
}

impl Requirement {
    /// A tier's `requirements`.
    pub fn parse_list(field: &Field, issuers: &Issuers) -> Result<Vec<Self>, String> {
        let items = field.items(0..=MAX_REQUIREMENTS)?;
        items.iter().map(|item| Self::parse(item, issuers, 0)).collect()
    }

    /// `depth` counts the `combined` requirements around this one.
    fn parse(field: &Field, issuers: &Issuers, depth: usize) -> Result<Self, String> {
        let kind = field.required("type")?;
        let name = kind.text()?;
        if UNVERIFIED.contains(&name) || name.starts_with("x-") {
            return Err(kind.error(format!(
                "`{}` requirements cannot be verified here; use `{}`",
                excerpt(name),
                VERIFIED.join("` or `")
            )));
        }
        match kind.one_of("requirement type", VERIFIED)? {
            "allowlist" => Self::allowlist(field),
            "credential" => Self::credential(field, issuers),
            _ => Self::combined(field, issuers, depth),
        }
    }

    fn allowlist(field: &Field) -> Result<Self, String> {
        field.only(&["type", "dids"])?;
        let dids = field.required("dids")?.items(1..=MAX_DIDS)?;
        dids.iter().map(did).collect::<Result<_, _>>().map(Self::Allowlist)
    }

    fn credential(field: &Field, issuers: &Issuers) -> Result<Self, String> {
        field.only(&["type", "credential_type", "issuer", "accepted_formats"])?;
        let kind = field.required("credential_type")?.text_within(1..=256)?;
        let ids = issuers.ids();
        if ids.is_empty() {
            return Err(field.error("a credential cannot be verified without its issuer's public key in `gates.issuers`"));
        }
        let issuer = field.optional("issuer").map(|id| id.one_of("issuer", &ids)).transpose()?;
        if let Some(formats) = field.optional("accepted_formats") {
            for format in formats.items(1..=3)? {
                if format.text()? != FORMAT {
                    return Err(format.error(format!("only `{FORMAT}` can be verified here")));
                }
            }
        }
        let (kind, issuer) = (kind.to_owned(), issuer.map(str::to_owned));
        Ok(Self::Credential(RequiredCredential { kind, issuer }))
    }

    fn combined(field: &Field, issuers: &Issuers, depth: usize) -> Result<Self, String> {
        if depth >= MAX_NESTING {
            return Err(field.error(format!("`combined` nests deeper than {MAX_NESTING} levels")));
        }
        field.only(&["type", "combine_mode", "requirements", "recommended_collection_order"])?;
        if let Some(order) = field.optional("recommended_collection_order") {
            for kind in order.items(0..=MAX_REQUIREMENTS)? {
                kind.one_of("requirement type", VERIFIED)?;
            }
        }
        let mode = field.required("combine_mode")?.one_of("mode", &["all", "any"])?;
        let parts = field.required("requirements")?.items(2..=MAX_REQUIREMENTS)?;
        let parts = parts.iter().map(|part| Self::parse(part, issuers, depth + 1));
        let parts = parts.collect::<Result<_, _>>()?;
        Ok(if mode == "any" { Self::Any(parts) } else { Self::All(parts) })
    }

    pub fn is_met(&self, proofs: &VerifiedProofs, now: Timestamp) -> bool {
        match self {
            Self::Allowlist(dids) => proofs.did.is_some_and(|did| dids.contains(did)),
            Self::Credential(required) => {
                proofs.credentials.iter().any(|held| held.is(required) && held.is_valid_at(now))
            }
            Self::All(parts) => parts.iter().all(|part| part.is_met(proofs, now)),
            Self::Any(parts) => parts.iter().any(|part| part.is_met(proofs, now)),
        }
    }

    /// The requirement's `type`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Allowlist(_) => "allowlist",
            Self::Credential(_) => "credential",
            Self::All(_) | Self::Any(_) => "combined",
        }
    }

    /// What the requester lacks, as a noun phrase. It names no member of an allowlist.
    pub fn lack(&self, proofs: &VerifiedProofs, now: Timestamp) -> String {
        let list = |parts: &[Self], joint| {
            let unmet = parts.iter().filter(|part| !part.is_met(proofs, now));
            let lacks = Vec::from_iter(unmet.map(|part| part.lack(proofs, now)));
            format!("[{}]", lacks.join(joint))
        };
        match self {
            Self::Allowlist(_) => match proofs.did {
                Some(did) => format!("a place on the owner's allowlist for `{did}`"),
                None => "an API key whose DID is on the owner's allowlist".to_owned(),
            },
            Self::Credential(required) => match proofs.unmet_reason(required, now) {
                Some(cause) => format!("{required} (one that was sent {cause})"),
                None => required.to_string(),
            },
            Self::All(parts) => list(parts, " and "),
            Self::Any(parts) => list(parts, " or "),
        }
    }
}

/// Members are compared exactly, so text that no DID could equal is a mistake.
fn did(field: &Field) -> Result<String, String> {
    let text = field.text()?;
    let parts = text.strip_prefix("did:").and_then(|rest| rest.split_once(':'));
    let is_did = parts.is_some_and(|(method, id)| {
        !method.is_empty()
            && !id.is_empty()
            && method.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:%".contains(&byte))
    });
    let fault =
        || format!("`{}` is not a DID; one reads like `did:web:example.com`", excerpt(text));
    if is_did { Ok(text.to_owned()) } else { Err(field.error(fault())) }
}
