//! Why a gate stays closed, as a sentence and as EEP's 403 document.

use throughline_json::{Value, excerpt, json};
use throughline_protocol::Timestamp;
use throughline_protocol::suggest::did_you_mean;

use super::Tier;
use super::proofs::VerifiedProofs;

/// A refusal by a gate. It displays as one sentence.
#[derive(Debug, thiserror::Error)]
#[error("{sentence}")]
pub struct Denial {
    sentence: String,
    resource: String,
    current_tier: String,
    required_tier: String,
    /// Each one's type and hint. EEP wants at least one, so where no requirement is to blame, the
    /// cause appears under an `x-` type.
    unmet: Vec<(&'static str, String)>,
}

impl Denial {
    pub(super) fn unmet(
        resource: &str,
        tier: &Tier,
        proofs: &VerifiedProofs,
        now: Timestamp,
        current_tier: String,
    ) -> Self {
        let unmet = Vec::from_iter(tier.unmet(proofs, now));
        let lacks = Vec::from_iter(unmet.iter().map(|unmet| unmet.lack(proofs, now)));
        let hints = lacks.iter().map(|lack| format!("needs {lack}"));
        Self {
            sentence: format!("the tier `{}` needs {}", tier.name, lacks.join(" and ")),
            resource: resource.to_owned(),
            current_tier,
            required_tier: tier.name.clone(),
            unmet: unmet.iter().map(|unmet| unmet.kind()).zip(hints).collect(),
        }
    }

    pub(super) fn unknown_tier<'a>(
        name: &str,
        known: impl Iterator<Item = &'a str>,
        current_tier: String,
    ) -> Self {
        let sentence = format!("there is no tier `{}`{}", excerpt(name), did_you_mean(name, known));
        let denial = Self::because("x-unknown-tier", sentence, "*", current_tier);
        Self { required_tier: excerpt(name), ..denial }
    }

    pub(super) fn no_tier(resource: &str, current_tier: String) -> Self {
        let sentence = format!("no tier gives access to `{}`", excerpt(resource));
        Self::because("x-no-tier", sentence, resource, current_tier)
    }

    fn because(kind: &'static str, sentence: String, resource: &str, current_tier: String) -> Self {
        let (unmet, resource) = (vec![(kind, sentence.clone())], resource.to_owned());
        Self { sentence, resource, current_tier, required_tier: String::new(), unmet }
    }

    /// EEP's 403 body. Its schema is closed, so the explanation is in the hints and not in `detail`.
    pub fn document(&self) -> Value {
        let entry = |(kind, hint): &(&str, String)| json!({"type": kind, "resolution_hint": hint});
        let unmet: Vec<Value> = self.unmet.iter().map(entry).collect();
        json!({
            "type": "https://eep.dev/problems/access-restricted",
            "title": "Access Restricted",
            "status": 403,
            "error": "access_forbidden",
            "resource": self.resource,
            "current_tier": self.current_tier,
            "required_tier": self.required_tier,
            "unmet_requirements": unmet,
        })
    }
}
