//! What a plan says beside its steps and edges: the steps written inside others, the loops that a
//! person closes, and what is kept from readers.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::Arc;

use throughline_protocol::{RunId, wire_enum};

use crate::plan::channel::Channel;
use crate::plan::{NodeIndex, Plan};
use crate::run::{Cipher, OpenInterrupt};

#[derive(Debug, Default)]
pub struct Flow {
    pub on_failure: Option<NodeIndex>,
    /// The endings that undo what the run has done.
    pub unwinds_on: Vec<UnwindTrigger>,
    pub refinements: Vec<Refinement>,
    /// The waits that some expression names in `callback_url`.
    pub callbacks: Vec<NodeIndex>,
    pub channels: BTreeMap<String, Channel>,
    /// Without these, `link` and `callback_url` are undefined.
    pub links: Option<Arc<dyn Links>>,
    /// Without this, a log keeps only what readers get.
    pub cipher: Option<Arc<dyn Cipher>>,
    /// By sensitive step, the paths into its outputs that expressions read. A step that can be read in
    /// any other way has no entry.
    pub sensitive_reads: BTreeMap<NodeIndex, BTreeSet<Vec<String>>>,
    /// The names that expressions read under `vars`.
    pub vars: Vec<String>,
}

/// Makes the URLs that let their holder answer a run. The same arguments must give the same URL,
/// and its last segment is the part to keep secret.
pub trait Links: Debug + Send + Sync {
    fn to_interrupt(&self, run: &RunId, node_id: &str, open: &OpenInterrupt) -> String;
    fn to_callback(&self, run: &RunId, node_id: &str) -> String;
}

/// An inline step is a node like any other, but no edge reaches it and it is not in the order.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    #[default]
    Step,
    Compensation {
        owner: NodeIndex,
    },
    Notification {
        owner: NodeIndex,
    },
    OnFailure,
}

/// How a node stands to others, edges aside.
#[derive(Debug, Default)]
pub struct NodeLinks {
    pub role: Role,
    pub compensation: Option<NodeIndex>,
    pub notification: Option<NodeIndex>,
    pub is_irreversible: bool,
    /// Steps follow this gate and none asks what it decided, so any other decision fails it.
    pub must_be_accepted: bool,
    /// The one of [`Flow::refinements`] that can send it back.
    pub refinement: Option<usize>,
}

wire_enum! {
    pub enum UnwindTrigger {
        NodeFailure = "node-failure",
        RunCancel = "run-cancel",
        CapBreach = "cap-breach",
    }
}

/// A `loopback` edge.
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

impl Plan {
    pub fn with_links(mut self, links: Arc<dyn Links>) -> Self {
        self.flow.links = Some(links);
        self
    }

    pub fn with_cipher(mut self, cipher: Arc<dyn Cipher>) -> Self {
        self.flow.cipher = Some(cipher);
        self
    }

    pub fn is_inline(&self, node: NodeIndex) -> bool {
        self.nodes[node].ties.role != Role::Step
    }

    /// The loop whose region holds the node.
    pub(crate) fn refinement_around(&self, node: NodeIndex) -> Option<&Refinement> {
        self.flow.refinements.get(self.nodes[node].ties.refinement?)
    }

    pub(crate) fn refinement_closed_by(&self, gate: NodeIndex) -> Option<&Refinement> {
        self.refinement_around(gate).filter(|refinement| refinement.gate == gate)
    }
}
