//! What a probe can conclude.

#[derive(Clone, Copy, PartialEq, strum::Display, strum::EnumIter)]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    #[strum(to_string = "executed-pass")]
    Pass,
    /// Nothing was wrong, but the case that matters never came about.
    PartialWitness,
    Fail,
    /// A SHOULD was not followed.
    Observed,
    /// The check lacked something, so the requirement was not judged.
    Blocked,
    /// The target does not claim the feature.
    Inapplicable,
}

/// A request and its reply, as text.
#[derive(Clone)]
pub struct Evidence {
    pub request: String,
    pub reply: String,
}

#[derive(Clone)]
pub struct Finding {
    pub outcome: Outcome,
    pub detail: String,
    pub evidence: Vec<Evidence>,
}

/// The result of one part of a probe. An error ends the probe with that finding.
pub type ProbeResult<T> = Result<T, Finding>;

/// The result of a whole probe. A pass carries a short note of what the probe saw.
pub type Verdict = ProbeResult<&'static str>;

impl Finding {
    pub fn new(outcome: Outcome, detail: impl Into<String>) -> Self {
        Self { outcome, detail: detail.into(), evidence: Vec::new() }
    }

    pub fn partial(detail: impl Into<String>) -> Self {
        Self::new(Outcome::PartialWitness, detail)
    }

    pub fn fail(detail: impl Into<String>) -> Self {
        Self::new(Outcome::Fail, detail)
    }

    pub fn blocked(detail: impl Into<String>) -> Self {
        Self::new(Outcome::Blocked, detail)
    }

    pub fn inapplicable(detail: impl Into<String>) -> Self {
        Self::new(Outcome::Inapplicable, detail)
    }

    pub fn showing(mut self, evidence: Evidence) -> Self {
        self.evidence.push(evidence);
        self
    }
}
