//! A workflow as the engine runs it: checked, indexed, and with every expression parsed.

mod ai;
pub mod channel;
mod joint;
mod published;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use throughline_expr::{Expr, Template, UrlTemplate};
use throughline_json::Value;
use throughline_protocol::{InterruptKind, Timestamp, wire_enum};

pub use self::ai::{Ai, Messages};
use self::channel::Write;
pub use self::joint::{Child, Publish};
pub use self::published::{Dialect, MergeMode, Operator, Predicate, Route, Transform};
use crate::flow::{Flow, NodeLinks, Sensitivity};
use crate::limits::{MAX_CONCURRENCY, MAX_PASSES};
use crate::param::{Approvers, Count, Pairs, Param, Quorum, Text};
use crate::trigger::{Concurrency, DisabledTrigger, Trigger};

/// A node's place in [`Plan::nodes`].
pub type NodeIndex = usize;

#[derive(Debug)]
pub struct Plan {
    pub id: String,
    /// In the order of the definition, and then the inline steps.
    pub nodes: Vec<Node>,
    /// Every node of the graph after all of its sources, and otherwise in the order of the
    /// definition.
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
    pub flow: Flow,
    /// Those that can fire.
    pub triggers: Vec<Trigger>,
    pub disabled_triggers: Vec<DisabledTrigger>,
    pub concurrency: Option<Concurrency>,
    /// About how much memory its regular expressions take, which their text does not show.
    pub pattern_bytes: usize,
}

#[derive(Debug)]
pub struct Node {
    pub id: String,
    pub type_id: String,
    pub step: Step,
    pub dialect: Option<Dialect>,
    /// The input ports that the definition wires. Edges can add more.
    pub ports: Vec<(String, Port)>,
    pub incoming: Vec<Edge>,
    /// The targets of the outgoing edges. A sink has none.
    pub targets: Vec<NodeIndex>,
    pub rule: TriggerRule,
    /// A disabled node is skipped.
    pub disabled: bool,
    pub when: Option<Expr>,
    pub retry: Retry,
    /// For a call, the limit on each attempt. For a wait, the limit on the whole of it.
    pub timeout: Option<Duration>,
    pub looping: Option<Box<Loop>>,
    pub collect: Option<Box<Collect>>,
    pub sensitive: Sensitivity,
    pub ties: NodeLinks,
}

impl Node {
    /// Whether it handles only some failures. A `fail` step's `when` says which are fatal instead.
    pub fn may_decline_failure(&self) -> bool {
        self.rule == TriggerRule::AnyFailed
            && self.when.is_some()
            && !matches!(self.step, Step::Fail(_))
    }
}

/// Does a step's work once for each pass. The step's `retry` and `timeout` apply to each.
#[derive(Debug)]
pub enum Loop {
    ForEach {
        items: Template,
        concurrency: Param<Count<MAX_CONCURRENCY>>,
        continues_on_error: bool,
    },
    Repeat {
        /// Tested after each pass. Without it there are `max` passes.
        condition: Option<Expr>,
        max: Param<Count<MAX_PASSES>>,
        /// The wait between passes.
        delay: Duration,
    },
    /// A pass for each that `owner` completed, from its last to its first.
    Undo { owner: NodeIndex },
}

/// What a loop keeps of each pass, in place of its outputs.
#[derive(Debug)]
pub struct Collect {
    pub value: Template,
    /// The paths into a pass's outputs that `previous`, or a compensation's `result`, is read by.
    /// What lies there is kept too, so that those expressions see no difference.
    pub read_later: Vec<Vec<String>>,
}

#[derive(Debug)]
pub enum Port {
    Static(Value),
    Variable { name: String, optional: bool },
    Connection { node: NodeIndex, output: String, optional: bool },
    Expression(Expr),
}

#[derive(Debug)]
pub struct Edge {
    pub source: NodeIndex,
    pub condition: Option<Condition>,
    /// `sourceOutput` and `targetInput`, if the edge names either.
    pub carries: Option<(String, String)>,
    /// The source is a gate that can complete without being accepted, and the target does not ask.
    pub needs_acceptance: bool,
}

/// Decides whether an edge is taken. Each `path` leads into the source's outputs.
#[derive(Debug)]
pub enum Condition {
    Equals {
        path: String,
        value: Value,
    },
    NotEquals {
        path: String,
        value: Value,
    },
    Contains {
        path: String,
        value: Value,
    },
    /// At worst, a match visits each of the `states` for each byte of the text.
    Regex {
        path: String,
        pattern: regex::Regex,
        states: usize,
    },
    Truthy {
        path: String,
    },
    Falsy {
        path: String,
    },
    Expression(Expr),
}

wire_enum! {
    #[derive(Default)]
    pub enum TriggerRule {
        #[default]
        AllSuccess = "all_success",
        AnySuccess = "any_success",
        AllComplete = "all_complete",
        NoneFailed = "none_failed",
        AnyFailed = "any_failed",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Retry {
    /// How many attempts may fail, the first included.
    pub attempts: u32,
    /// The wait after the first failure, before jitter.
    pub delay: Duration,
    /// What each further wait is multiplied by.
    pub factor: f64,
    pub max_delay: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: 3,
            delay: Duration::from_millis(500),
            factor: 2.0,
            max_delay: Duration::from_secs(300),
        }
    }
}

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
    }
}

impl VariableType {
    pub fn admits(self, value: &Value) -> bool {
        match self {
            Self::String => value.is_string(),
            Self::Number => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Object => value.is_object(),
            Self::Array => value.is_array(),
        }
    }
}

#[derive(Debug)]
pub enum Step {
    Noop,
    /// Outputs its ports, and then these values.
    Identity(Vec<(String, Template)>),
    Transform(Box<Transform>),
    Fail(Param<Text>),
    Sleep(Sleep),
    Write(Box<Write>),
    Http(Box<Http>),
    Script(Script),
    Ai(Box<Ai>),
    Publish(Box<Publish>),
    Child(Box<Child>),
    Approval(Box<Approval>),
    /// Any wait that is not an approval.
    Interrupt(Box<Interrupt>),
}

impl Step {
    /// Whether its work is a [`Call`](crate::run::Call).
    pub fn makes_a_call(&self) -> bool {
        matches!(
            self,
            Self::Http(_) | Self::Script(_) | Self::Ai(_) | Self::Publish(_) | Self::Child(_)
        )
    }
}

#[derive(Debug)]
pub enum Sleep {
    For(Param<Duration>),
    Until(Param<Timestamp>),
    /// For as many milliseconds as the `delayMs` port gives.
    ForPort,
}

#[derive(Debug)]
pub struct Http {
    pub url: UrlTemplate,
    /// Without one, a request with a body is a `POST` and any other a `GET`.
    pub method: Option<Param<http::Method>>,
    pub headers: Param<http::HeaderMap>,
    pub query: Param<Pairs>,
    pub body: Option<Body>,
    /// Statuses outside 2xx that complete the step.
    pub accept_status: Vec<u16>,
    pub at_most_once: bool,
    /// Whether `headers` names an `Idempotency-Key`, which a branch may then share with its source.
    pub sets_own_key: bool,
    /// Those that the request reads.
    pub secrets: Vec<String>,
}

#[derive(Debug)]
pub struct Script {
    pub code: Arc<str>,
    pub with: Vec<(String, Template)>,
}

#[derive(Debug)]
pub enum Body {
    Json(Template),
    Form(Param<Pairs>),
    Text(Param<Text>),
}

#[derive(Debug)]
pub struct Approval {
    pub title: Param<Text>,
    pub description: Option<Param<Text>>,
    /// What is being decided on.
    pub value: Option<Template>,
    pub artifact_id: String,
    pub artifact_type: String,
    pub actions: Vec<Action>,
    /// Key names. Without a list, any key with the scope may decide.
    pub approvers: Option<Param<Approvers>>,
    pub quorum: Param<Quorum>,
    pub rejection_policy: RejectionPolicy,
    /// Whether those who started the run may decide.
    pub allows_self_approval: bool,
    pub required_if: Option<Expr>,
    pub resume_schema: Option<Schema>,
}

wire_enum! {
    pub enum Action {
        Accept = "accept",
        Reject = "reject",
        Refine = "refine",
        EditAccept = "edit-accept",
        Ask = "ask",
    }
}

wire_enum! {
    #[derive(Default)]
    pub enum RejectionPolicy {
        #[default]
        SingleVeto = "single-veto",
        Majority = "majority",
    }
}

#[derive(Debug)]
pub struct Interrupt {
    pub kind: InterruptKind,
    /// The interrupt's `data`, in the shape that OpenWOP gives its kind.
    pub data: Template,
    pub resume_schema: Option<Schema>,
    /// The schemas of a clarification's questions, by question id.
    pub answer_schemas: BTreeMap<String, Schema>,
}

/// A compiled JSON Schema. It never fetches anything.
#[derive(Debug)]
pub struct Schema {
    pub source: Value,
    pub(crate) validator: jsonschema::Validator<jsonschema::json::JsonText>,
    pub(crate) cost: SchemaCost,
}

/// What checking one value against a schema can cost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SchemaCost {
    pub weight: usize,
    /// Of all its patterns, counted wherever they apply.
    pub states: usize,
    pub uniqueness_checks: usize,
    pub has_branches: bool,
}
