//! Names for the sets of scopes that people and programs commonly need.

use crate::suggest::did_you_mean;
use crate::{Scope, Scopes, wire_enum};

wire_enum! {
    /// What a key is for. It has the scopes that its role has in the running release.
    #[non_exhaustive]
    pub enum Role {
        /// Everything in the tenant. No other role makes keys or sets secrets.
        Admin = "admin",
        /// Writes workflows, starts and stops runs, and publishes and follows events.
        Developer = "developer",
        /// Starts, stops and retries runs, answers what they ask, and follows events.
        Operator = "operator",
        /// Reads workflows, runs, approvals and events, and changes nothing.
        Viewer = "viewer",
        /// Lists and answers approvals.
        Approver = "approver",
        /// Publishes events.
        Publisher = "publisher",
        /// A program that starts runs, reads their results and publishes events.
        Worker = "worker",
    }
}

impl Role {
    #[doc(hidden)]
    pub fn scopes(self) -> Scopes {
        use Scope::*;
        const READS: &[Scope] =
            &[ManifestRead, RunsRead, ArtifactsRead, ReadEvents, ReadGates, ReadSubscriptions];
        const OPERATES: &[Scope] = &[RunsCreate, RunsCancel, WriteSubscriptions, WebhooksManage];
        let parts: &[&[Scope]] = match self {
            Self::Admin => &[Scope::ALL],
            // No `secrets:write`: a developer could otherwise change the hosts that a secret may go to.
            Self::Developer => &[READS, OPERATES, &[WorkflowsWrite, EventsPublish]],
            Self::Operator => &[READS, OPERATES, &[ApprovalsRespond]],
            Self::Viewer => &[READS],
            Self::Approver => &[&[ApprovalsRespond]],
            Self::Publisher => &[&[EventsPublish]],
            Self::Worker => &[&[ManifestRead, RunsCreate, RunsRead, ArtifactsRead, EventsPublish]],
        };
        parts.iter().copied().flatten().copied().collect()
    }

    /// All the names, for a message.
    #[doc(hidden)]
    pub fn listed() -> String {
        Self::NAMES.join(", ")
    }
}

impl std::str::FromStr for Role {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::parse(name.trim()).ok_or_else(|| {
            let hint = did_you_mean(name, Self::NAMES.iter().copied());
            let name = throughline_json::excerpt(name);
            format!("`{name}` is not one of the roles {}{hint}", Self::listed())
        })
    }
}
