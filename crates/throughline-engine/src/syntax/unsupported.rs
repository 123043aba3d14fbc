//! What a workflow can ask for and this version does not have. Each is refused by name, since a
//! workflow that ran without it would not do what its author meant.

#[derive(Clone, Copy)]
pub struct Feature {
    /// Completes "this version does not have …".
    pub name: &'static str,
    pub instead: &'static str,
    /// The OpenWOP family that it belongs to.
    pub family: Option<&'static str>,
}

const fn feature(name: &'static str, instead: &'static str) -> Feature {
    Feature { name, instead, family: None }
}

const fn family(family: &'static str, name: &'static str, instead: &'static str) -> Feature {
    Feature { name, instead, family: Some(family) }
}

const CALL_A_SERVICE: &str = "call a service that does this from an `http` step";

const MODELS: Feature = family("aiProviders", "model calls other than chat", CALL_A_SERVICE);
pub const APPROVED_COMPENSATION: Feature =
    feature("compensation that waits for approval", "remove `requiresApproval`");
pub const SENSITIVE: Feature = feature(
    "sensitive inputs or channels",
    "keep the value in a secret, or fetch it in a step that is `sensitive`",
);
pub const TRIGGERS: Feature = family(
    "triggerBridge",
    "triggers other than `schedule`, `webhook` and `event`",
    "use one of those, or start runs through the API",
);
pub const CHANNEL_ACCESS: Feature = feature("limits on who uses a channel", "remove `access`");
const SECRETS: Feature = family(
    "secrets",
    "secrets by reference",
    "read a stored secret as `secrets.NAME` in the request",
);
pub const CREDENTIALS: Feature = family("credentials", "stored credentials", SECRETS.instead);
const OAUTH: Feature = family("oauth", "credential interrupts", SECRETS.instead);
pub const AGENTS: Feature = family("agents", "agents", CALL_A_SERVICE);
const SUPERVISORS: Feature = family("multiAgent", "supervisors and dispatch", CALL_A_SERVICE);
const CONVERSATIONS: Feature =
    family("conversationPrimitive", "conversations", "ask each question in an `input` step");
const MCP: Feature = family("mcp", "MCP nodes", CALL_A_SERVICE);
pub const SUB_CHAINS: Feature = family(
    "workflowChainPacks",
    "chains within chains",
    "import each chain, and name the inner one's workflow as the node's `workflowId`",
);
pub const SENSITIVE_PARAMETERS: Feature = feature("sensitive parameters", SECRETS.instead);
pub const NODE_PACKS: Feature =
    family("packs", "packs of node types", "write the node's code in a `script` step");
const APPROVER_SET: Feature =
    feature("groups or roles of approvers", "list the names of their keys");
/// Keys that restrict who may approve. If they were ignored, a gate would admit more people than
/// its author meant.
pub const APPROVER_SETS: &[(&str, Feature)] =
    &[("approverGroupRefs", APPROVER_SET), ("approverRoleRefs", APPROVER_SET)];

/// The feature behind a step type, by its short name or its `typeId`.
pub fn behind_type(name: &str) -> Option<Feature> {
    Some(match name {
        "core.dispatch" | "core.orchestrator.supervisor" => SUPERVISORS,
        "core.conversationGate" => CONVERSATIONS,
        "core.secret.witness" => SECRETS,
        "core.conformance.mock-agent" => AGENTS,
        _ if name.starts_with("core.trigger.") => TRIGGERS,
        _ if name.starts_with("core.ai.") => MODELS,
        _ if name.starts_with("core.openwop.mcp.") => MCP,
        _ => return None,
    })
}

/// The feature behind a kind of interrupt.
pub fn behind_interrupt(kind: &str) -> Option<Feature> {
    match kind {
        "credential" => Some(OAUTH),
        "low-confidence" => Some(AGENTS),
        _ => kind.starts_with("conversation.").then_some(CONVERSATIONS),
    }
}
