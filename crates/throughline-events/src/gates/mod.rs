//! EEP's gates: which tiers a caller has earned, and what those tiers open.
//!
//! Nothing here does I/O or reads a clock. A gate holds only requirements that can be verified
//! from its own configuration; any other is refused when the gate is parsed.

mod access;
mod config;
mod credential;
mod denial;
mod field;
mod issuers;
mod proofs;
mod requirement;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::Arc;

use throughline_json::Value;
use throughline_protocol::Timestamp;

pub use self::access::Access;
use self::access::Grant;
pub use self::denial::Denial;
use self::issuers::Issuers;
use self::proofs::VerifiedProofs;
pub use self::proofs::{Requester, parse_proofs};
use self::requirement::Requirement;

/// An entity's gate configuration.
#[derive(Debug)]
pub struct Gates {
    /// It has no requirements, so every caller holds it.
    default: Tier,
    others: Vec<Tier>,
    /// Whether a caller who asks for a tier and does not meet it gets the default tier.
    falls_back: bool,
    issuers: Issuers,
    published: Value,
}

#[derive(Debug)]
struct Tier {
    name: String,
    requirements: Vec<Requirement>,
    grant: Arc<Grant>,
}

impl Tier {
    fn unmet(&self, proofs: &VerifiedProofs, now: Timestamp) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().filter(move |requirement| !requirement.is_met(proofs, now))
    }

    fn is_met(&self, proofs: &VerifiedProofs, now: Timestamp) -> bool {
        self.unmet(proofs, now).next().is_none()
    }
}

impl Gates {
    /// The access that the requester has. With no `tier`, it is the union of every tier that they
    /// meet, and never an error. With one, it is that tier and the default tier; if the tier is
    /// unmet, `fallback_behavior` decides. An unknown tier is always denied.
    pub fn admit(
        &self,
        requester: &Requester,
        tier: Option<&str>,
        now: Timestamp,
    ) -> Result<Access, Denial> {
        let proofs = VerifiedProofs::verify(requester, &self.issuers);
        let Some(name) = tier else {
            return Ok(self.access(&self.others, &proofs, now));
        };
        if name == self.default.name {
            return Ok(self.access(&[], &proofs, now));
        }
        let current = || self.access(&self.others, &proofs, now).tier;
        let Some(tier) = self.others.iter().find(|tier| tier.name == name) else {
            let names = self.others.iter().chain([&self.default]).map(|tier| tier.name.as_str());
            return Err(Denial::unknown_tier(name, names, current()));
        };
        if !self.falls_back && !tier.is_met(&proofs, now) {
            return Err(Denial::unmet(tier.grant.first_pattern(), tier, &proofs, now, current()));
        }
        Ok(self.access(std::slice::from_ref(tier), &proofs, now))
    }

    /// Why `resource`, such as `profile.read`, is closed to the requester, or nothing if it is
    /// open. The denial names the tier that the requester is nearest to meeting.
    pub fn deny(&self, requester: &Requester, resource: &str, now: Timestamp) -> Option<Denial> {
        if self.default.grant.covers(resource) {
            return None;
        }
        let proofs = VerifiedProofs::verify(requester, &self.issuers);
        let access = self.access(&self.others, &proofs, now);
        if access.covers(resource) {
            return None;
        }
        let covering = self.others.iter().filter(|tier| tier.grant.covers(resource));
        let nearest =
            covering.min_by_key(|tier| (tier.unmet(&proofs, now).count(), tier.grant.breadth()));
        Some(match nearest {
            Some(tier) => Denial::unmet(resource, tier, &proofs, now, access.tier),
            None => Denial::no_tier(resource, access.tier),
        })
    }

    /// The configuration as EEP publishes it, without issuers and allowlist members.
    pub fn public_config(&self) -> Value {
        self.published.clone()
    }

    /// The default tier together with those of `candidates` that are met.
    fn access(&self, candidates: &[Tier], proofs: &VerifiedProofs, now: Timestamp) -> Access {
        let met = || candidates.iter().filter(|tier| tier.is_met(proofs, now));
        let differs_at = |later: Timestamp| {
            candidates.iter().any(|tier| tier.is_met(proofs, later) != tier.is_met(proofs, now))
        };
        let until = proofs.validity_bounds().filter(|&at| at > now && differs_at(at)).min();
        let best = met()
            .min_by_key(|tier| Reverse(tier.grant.breadth()))
            .filter(|tier| tier.grant.is_total() || !self.default.grant.is_total())
            .unwrap_or(&self.default);
        Access {
            tier: best.name.clone(),
            until: until.unwrap_or(Timestamp::MAX),
            grants: met().chain([&self.default]).map(|tier| Arc::clone(&tier.grant)).collect(),
        }
    }
}
