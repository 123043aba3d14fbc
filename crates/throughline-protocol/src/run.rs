//! A run's statuses, the kinds of its waits, and who acts on it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::wire_enum;

wire_enum! {
    /// A run is `pending` only in a concurrency queue, and `cancelling` only while it undoes its steps.
    pub enum RunStatus {
        Pending = "pending",
        Running = "running",
        Paused = "paused",
        WaitingApproval = "waiting-approval",
        WaitingInput = "waiting-input",
        WaitingExternal = "waiting-external",
        Cancelling = "cancelling",
        Completed = "completed",
        Failed = "failed",
        Cancelled = "cancelled",
    }
}

impl RunStatus {
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

wire_enum! {
    pub enum InterruptKind {
        Approval = "approval",
        Clarification = "clarification",
        ExternalEvent = "external-event",
        Custom = "custom",
    }
}

impl InterruptKind {
    /// The status of a run that waits on an interrupt of this kind.
    pub fn run_status(self) -> RunStatus {
        match self {
            Self::Approval | Self::Custom => RunStatus::WaitingApproval,
            Self::Clarification => RunStatus::WaitingInput,
            Self::ExternalEvent => RunStatus::WaitingExternal,
        }
    }
}

wire_enum! {
    /// What a signed link lets its holder do with an interrupt.
    pub enum Intent {
        Resolve = "resolve",
        Inspect = "inspect",
    }
}

wire_enum! {
    /// Whether a pause lets the calls in flight finish.
    #[derive(Default)]
    pub enum DrainPolicy {
        #[default]
        DrainCurrentNode = "drain-current-node",
        Immediate = "immediate",
    }
}

/// Who acted: the name of an API key in a tenant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subject {
    pub issuer: String,
    pub subject_id: String,
    pub tenant: String,
    pub lane: String,
    pub kind: String,
}

impl Subject {
    pub const API_KEY_ISSUER: &str = "urn:throughline:api-key";
    pub const TRIGGER_ISSUER: &str = "urn:throughline:trigger";
    pub const API_KEY_LANE: &str = "api-key";

    pub fn api_key(tenant: &str, key_name: &str) -> Self {
        Self {
            issuer: Self::API_KEY_ISSUER.to_owned(),
            subject_id: key_name.to_owned(),
            tenant: tenant.to_owned(),
            lane: Self::API_KEY_LANE.to_owned(),
            kind: "user".to_owned(),
        }
    }

    /// A trigger acts for the key that registered it, so its subject has OpenWOP's `api-key` lane.
    pub fn trigger(tenant: &str, name: &str) -> Self {
        let (issuer, kind) = (Self::TRIGGER_ISSUER.to_owned(), "workload".to_owned());
        Self { issuer, kind, ..Self::api_key(tenant, name) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Owner {
    pub tenant: String,
    pub subject: Subject,
}

impl From<Subject> for Owner {
    fn from(subject: Subject) -> Self {
        Self { tenant: subject.tenant.clone(), subject }
    }
}

/// What counts against the limits that a run shares with its descendants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spending {
    pub tokens: u64,
    pub retries: u64,
    pub steps: u64,
}

impl Spending {
    pub const UNLIMITED: Self = Self { tokens: u64::MAX, retries: u64::MAX, steps: u64::MAX };

    /// Combines each count with the other's of the same kind.
    pub fn zip(self, other: Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            tokens: combine(self.tokens, other.tokens),
            retries: combine(self.retries, other.retries),
            steps: combine(self.steps, other.steps),
        }
    }
}
