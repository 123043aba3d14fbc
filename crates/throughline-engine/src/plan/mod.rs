//! A workflow as the engine runs it: checked, indexed, and with every expression parsed.

mod channel;
mod node;

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;
use std::time::Duration;

use throughline_expr::Template;
use throughline_json::Value;
use throughline_protocol::{File, FileId, RunId, Timestamp, wire_enum};

pub use self::channel::{Channel, MAX_ENTRIES, Reducer};
pub use self::node::{
    Collect, Condition, Edge, Loop, Node, Port, Retry, Role, Sensitivity, TriggerRule,
};

use crate::config::OutputPaths;
pub use crate::config::{NodeIndex, Schema};
use crate::steps::Step;
use crate::trigger::{Concurrency, DisabledTrigger, Trigger};

/// OpenWOP's name for the order in which this host compensates steps.
pub const ORDERING_MODEL: &str = "reverse-completion";

#[derive(Debug)]
pub struct Plan {
    pub id: String,
    /// The graph's nodes in the order of the definition, and then the inline steps.
    pub nodes: Vec<Node>,
    /// The graph's nodes in topological order, and otherwise in that of the definition.
    pub order: Vec<NodeIndex>,
    pub index_by_id: BTreeMap<String, NodeIndex>,
    pub variables: Vec<Variable>,
    /// Without these, a run's outputs are those of its completed sinks, merged.
    pub outputs: Option<Vec<(String, Template)>>,
    /// Whether sinks' outputs go under their ids when two have one of the same name.
    pub keeps_outputs_apart: bool,
    /// Whether a handler that its `when` skips leaves the failure unrouted.
    pub fails_if_unhandled: bool,
    pub timeout: Option<Duration>,
    pub configurable_schema: Option<Schema>,
    pub on_failure: Option<NodeIndex>,
    /// The endings that undo what the run has done.
    pub unwinds_on: Vec<UnwindTrigger>,
    pub refinements: Vec<Refinement>,
    /// The waits that some expression names in `callback_url`.
    pub callbacks: Vec<NodeIndex>,
    pub cancel_on: Vec<CancelRule>,
    /// The steps with `cancel_others`.
    pub races: Vec<NodeIndex>,
    /// The waits whose early event would keep another step from starting, in order. They begin first,
    /// and look back before anything else does.
    pub urgent_waits: Vec<NodeIndex>,
    pub channels: BTreeMap<String, Channel>,
    /// The host supplies these. Without them, `link` and `callback_url` are undefined.
    pub links: Option<Arc<dyn Links>>,
    /// The host supplies this. Without it, a log keeps only what readers get.
    pub cipher: Option<Arc<dyn Cipher>>,
    /// By sensitive step, the paths into its outputs that expressions read. A step that can be read in
    /// any other way has no entry.
    pub sensitive_reads: BTreeMap<NodeIndex, OutputPaths>,
    /// The names that expressions read under `vars`.
    pub vars: Vec<String>,
    /// The triggers that are enabled.
    pub triggers: Vec<Trigger>,
    pub disabled_triggers: Vec<DisabledTrigger>,
    /// The waits whose `payload=<json>` form it unpacks itself, so that the host must not.
    pub waits_for_forms: Vec<NodeIndex>,
    pub concurrency: Option<Concurrency>,
    /// About how much memory its regular expressions take, which their text does not show.
    pub pattern_bytes: usize,
}

impl Plan {
    pub fn is_inline(&self, node: NodeIndex) -> bool {
        self.nodes[node].role != Role::Step
    }

    /// The workflows that its steps can start.
    pub fn children(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().filter(|node| !node.disabled).filter_map(|node| match &node.step {
            Step::Workflow(child) => Some(child.workflow_id.as_str()),
            _ => None,
        })
    }

    pub fn is_at_most_once(&self, node: NodeIndex) -> bool {
        self.nodes[node].step.has_policy(|policy| policy.at_most_once)
    }

    /// The refine loop that can send the node back.
    pub(crate) fn refinement_around(&self, node: NodeIndex) -> Option<&Refinement> {
        self.refinements.get(self.nodes[node].refinement?)
    }

    pub(crate) fn refinement_closed_by(&self, gate: NodeIndex) -> Option<&Refinement> {
        self.refinement_around(gate).filter(|refinement| refinement.gate == gate)
    }
}

/// Makes the URLs that let their holder answer a run. The same arguments must give the same URL,
/// and its last segment is the part to keep secret.
pub trait Links: Debug + Send + Sync {
    fn to_interrupt(
        &self,
        run: &RunId,
        node_id: &str,
        interrupt_id: &str,
        deadline: Option<Timestamp>,
    ) -> String;
    fn to_callback(&self, run: &RunId, node_id: &str) -> String;
}

/// Encrypts under a key of the host's. The same text must give the same result, since the engine
/// draws no randomness, and the result must hold no tab or line break.
pub trait Cipher: Debug + Send + Sync {
    fn seal(&self, text: &str) -> String;
    fn open(&self, sealed: &str) -> Option<String>;
}

wire_enum! {
/// A way for a run to end that can make it compensate its steps.
    pub enum UnwindTrigger {
        NodeFailure = "node-failure",
        RunCancel = "run-cancel",
        CapBreach = "cap-breach",
    }
}

/// A `loopback` edge, by which an approver sends the steps up to a gate back for another round.
#[derive(Debug)]
pub struct Refinement {
    pub edge_id: String,
    pub gate: NodeIndex,
    pub target: NodeIndex,
    /// The target, the gate and all between them, in the order of the definition.
    pub region: Vec<NodeIndex>,
    pub max_rounds: u32,
    /// Whether one `refine` too many fails the run. Otherwise it is no longer offered.
    pub fails_when_exhausted: bool,
    pub history_port: Option<String>,
    /// The waits in the region whose callback URL no step outside the region hands out.
    pub renewed_callbacks: Vec<NodeIndex>,
}

/// An entry of `cancel_on`.
#[derive(Debug)]
pub struct CancelRule {
    /// Its `source`, `event` and `correlation`.
    pub settings: Template,
    pub steps_read: Vec<NodeIndex>,
}

/// An input of the workflow.
#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub kind: VariableType,
    pub required: bool,
    pub default: Option<Value>,
}

wire_enum! {
    pub enum VariableType {
        String = "string",
        Number = "number",
        Boolean = "boolean",
        Object = "object",
        Array = "array",
        File = "file",
    }
}

impl VariableType {
    /// OpenWOP has no type for a file, so its form has an object of this `format`.
    pub const FILE_FORMAT: &str = "throughline-file";

    /// The type of a variable in OpenWOP's form.
    pub fn of_definition(variable: &Value) -> Option<Self> {
        let is_file = variable["format"] == Self::FILE_FORMAT;
        Self::parse(variable["type"].as_str()?).map(|kind| if is_file { Self::File } else { kind })
    }

    pub fn admits(self, value: &Value) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
            Self::File => throughline_json::from_value::<File>(value)
                .is_ok_and(|file| FileId::parse(&file.file).is_some()),
        }
    }
}
