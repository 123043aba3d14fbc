//! A node of a plan: its step, and all that any type of step can have around it.

use std::time::Duration;

use throughline_expr::{Expr, Template};
use throughline_json::Value;
use throughline_protocol::wire_enum;

use crate::config::NodeIndex;
use crate::limits::{MAX_CONCURRENCY, MAX_PASSES};
use crate::packs::flow::Predicate;
use crate::packs::waits::Dialect;
use crate::param::{Count, Param};
use crate::steps::Step;
use crate::steps::api::{EffectClass, StepType};
use crate::steps::fail::Fail;

#[derive(Debug)]
pub struct Node {
    pub id: String,
    pub step_type: &'static StepType,
    pub step: Step,
    /// Set for a published type that is one of our waits under other names.
    pub dialect: Option<Dialect>,
    /// Set for a wait that a published event of this source can end.
    pub event_source: Option<Template>,
    /// The secrets that its request may read.
    pub secrets: Vec<String>,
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
    pub role: Role,
    /// The inline step that undoes it.
    pub compensation: Option<NodeIndex>,
    /// The inline step that tells someone of its wait.
    pub notification: Option<NodeIndex>,
    pub is_irreversible: bool,
    /// Steps follow this gate and none asks what it decided, so any decision but an acceptance fails it.
    pub must_be_accepted: bool,
    /// The index in [`Plan::refinements`](super::Plan::refinements) of the loop that can send it back.
    pub refinement: Option<usize>,
}

impl Node {
    /// Whether it is a failure handler whose `when` can skip it. A `fail` step is none: its `when`
    /// picks the failures that are fatal.
    pub fn may_decline_failure(&self) -> bool {
        self.rule == TriggerRule::AnyFailed
            && self.when.is_some()
            && self.step.computation::<Fail>().is_none()
    }

    pub fn is_sensitive(&self) -> bool {
        self.sensitive != Sensitivity::None
    }

    /// Whether it can change another system, so that an attempt's outcome can be unknown.
    pub fn is_command(&self) -> bool {
        matches!(self.step_type.effect, EffectClass::Command(_))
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
    /// The source is a gate that can complete without being accepted, and the target does not check
    /// its decision. So the edge is taken only after an acceptance.
    pub needs_acceptance: bool,
}

/// Decides whether an edge is taken.
#[derive(Debug)]
pub enum Condition {
    /// Its path leads into the source's outputs.
    Output(Predicate),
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
    /// How many attempts may fail, the first included. Without it, that depends on how they fail.
    pub attempts: Option<u32>,
    /// The wait after the first failure, before jitter.
    pub delay: Duration,
    /// What each further wait is multiplied by.
    pub factor: f64,
    pub max_delay: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            attempts: None,
            delay: Duration::from_millis(500),
            factor: 2.0,
            max_delay: Duration::from_secs(300),
        }
    }
}

/// An inline step is a node like any other, but no edge reaches it and it is not in the order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Step,
    Compensation { owner: NodeIndex },
    Notification { owner: NodeIndex },
    OnFailure,
}

/// The outputs that no event shows.
#[derive(Debug, Default, PartialEq)]
pub enum Sensitivity {
    #[default]
    None,
    Outputs(Vec<String>),
    All,
}

impl Sensitivity {
    pub fn covers(&self, output: &str) -> bool {
        match self {
            Self::None => false,
            Self::Outputs(names) => names.iter().any(|name| name == output),
            Self::All => true,
        }
    }
}
