//! What a key may do.

use std::fmt;

use crate::suggest::did_you_mean;
use crate::wire_enum;

wire_enum! {
    /// What a key may do. No scope implies another.
    pub enum Scope {
        ManifestRead = "manifest:read",
        RunsCreate = "runs:create",
        RunsRead = "runs:read",
        RunsCancel = "runs:cancel",
        ArtifactsRead = "artifacts:read",
        ApprovalsRespond = "approvals:respond",
        WebhooksManage = "webhooks:manage",
        ReadEvents = "read:events",
        ReadGates = "read:gates",
        WriteGates = "write:gates",
        ReadSubscriptions = "read:subscriptions",
        WriteSubscriptions = "write:subscriptions",
        WorkflowsWrite = "workflows:write",
        EventsPublish = "events:publish",
        SecretsWrite = "secrets:write",
        Admin = "admin",
    }
}

impl Scope {
    pub fn is_open_to_confined_keys(self) -> bool {
        matches!(self, Self::ReadEvents | Self::ReadSubscriptions | Self::WriteSubscriptions)
    }
}

/// A set of scopes. It is written as a comma-separated list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Scopes(u32);

impl Scopes {
    pub fn all() -> Self {
        Scope::ALL.iter().copied().collect()
    }

    /// All that a key can use if it is confined to entities.
    pub fn of_confined_keys() -> Self {
        Scope::ALL.iter().copied().filter(|scope| scope.is_open_to_confined_keys()).collect()
    }

    pub fn parse<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self, String> {
        let known = || Scope::NAMES.iter().copied();
        names
            .into_iter()
            .map(|name| {
                Scope::parse(name.trim()).ok_or_else(|| {
                    format!("`{name}` is not a scope{}", did_you_mean(name, known()))
                })
            })
            .collect()
    }

    pub fn contains(self, scope: Scope) -> bool {
        self.0 & (1 << scope as u32) != 0
    }

    pub fn iter(self) -> impl Iterator<Item = Scope> {
        Scope::ALL.iter().copied().filter(move |scope| self.contains(*scope))
    }
}

impl FromIterator<Scope> for Scopes {
    fn from_iter<I: IntoIterator<Item = Scope>>(scopes: I) -> Self {
        Self(scopes.into_iter().fold(0, |bits, scope| bits | 1 << scope as u32))
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(Scope::as_str).collect::<Vec<_>>().join(","))
    }
}
