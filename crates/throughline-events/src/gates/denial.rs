//! Why a gate stays closed, as a sentence and as EEP's 403 document.

use std::fmt;

use throughline_json::{Value, excerpt, json};
use throughline_protocol::Timestamp;
use throughline_protocol::suggest::did_you_mean;

use super::Tier;
use super::proofs::VerifiedProofs;

/// A refusal by a gate. It displays as one sentence.
#[derive(Debug)]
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
        let (kinds, lacks): (Vec<_>, Vec<_>) =
            tier.unmet(proofs, now).map(|unmet| (unmet.kind(), unmet.lack(proofs, now))).unzip();
        Self {
            sentence: format!("the tier `{}` needs {}", tier.name, lacks.join(" and ")),
            resource: resource.to_owned(),
            current_tier,
            required_tier: tier.name.clone(),
            unmet: kinds
                .into_iter()
                .zip(lacks.iter().map(|lack| format!("needs {lack}")))
                .collect(),
        }
    }

    pub(super) fn unknown_tier<'a>(
        name: &str,
        known: impl Iterator<Item = &'a str>,
        current_tier: String,
    ) -> Self {
        let sentence = format!("there is no tier `{}`{}", excerpt(name), did_you_mean(name, known));
        Self {
            unmet: vec![("x-unknown-tier", sentence.clone())],
            sentence,
            resource: "*".to_owned(),
            current_tier,
            required_tier: excerpt(name),
        }
    }

    pub(super) fn no_tier(resource: &str, current_tier: String) -> Self {
        let sentence = format!("no tier gives access to `{}`", excerpt(resource));
        Self {
            unmet: vec![("x-no-tier", sentence.clone())],
            sentence,
            resource: resource.to_owned(),
            current_tier,
            required_tier: String::new(),
        }
    }

    /// EEP's 403 body. Its schema is closed, so the explanation is in the hints and not in `detail`.
    pub fn document(&self) -> Value {
        let unmet: Vec<Value> = self
            .unmet
            .iter()
            .map(|(kind, hint)| json!({"type": kind, "resolution_hint": hint}))
            .collect();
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

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.sentence)
    }
}

impl std::error::Error for Denial {}
