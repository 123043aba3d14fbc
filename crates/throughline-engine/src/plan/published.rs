//! The node types of OpenWOP's published packs for flow control and for asking people.

use std::collections::BTreeMap;

use throughline_expr::Expr;
use throughline_json::Value;
use throughline_protocol::wire_enum;

wire_enum! {
    /// A published type that is one of our waits, with other names for its settings and outputs.
    pub enum Dialect {
        ChatGate = "core.chat.approvalGate",
        ApprovalRequest = "core.hitl.approval-request",
        AskUser = "core.hitl.ask-user",
        FormRequest = "core.hitl.form-request",
        Wait = "core.flow.wait",
    }
}

impl Dialect {
    /// Whether a rejection or a timeout is an output, and not a failure.
    pub fn reports_refusal(self) -> bool {
        matches!(self, Self::ChatGate | Self::ApprovalRequest)
    }

    pub fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::ChatGate => {
                &["decision", "approved", "feedback", "artifact", "decidedBy", "decidedAt", "votes"]
            }
            Self::ApprovalRequest => &["decision", "comment", "decidedBy", "decidedAt", "votes"],
            Self::AskUser => &["answer", "answeredBy", "answeredAt"],
            Self::FormRequest => &["action", "payload", "respondedBy", "respondedAt"],
            Self::Wait => &["resumed", "payload"],
        }
    }
}

/// Computes a step's outputs from the one value that reaches it. Each `path` leads into an item.
#[derive(Debug)]
pub enum Transform {
    If(Predicate),
    Filter(Predicate),
    Switch {
        cases: BTreeMap<String, String>,
        default: Option<String>,
    },
    Router {
        routes: Vec<Route>,
        takes_all: bool,
        default: Option<String>,
    },
    Merge {
        mode: MergeMode,
        key_path: String,
    },
    Iterator,
    /// The `formula` sees the list `numbers`.
    Numeric {
        path: String,
        formula: Expr,
        only_counts: bool,
    },
    /// An item's text is each piece's own text, and then the value at its path, if it has one.
    Text {
        pieces: Vec<(String, Option<String>)>,
        separator: String,
    },
}

#[derive(Debug)]
pub struct Route {
    pub label: String,
    /// Without one, the route always matches.
    pub predicate: Option<Predicate>,
}

#[derive(Debug)]
pub struct Predicate {
    pub path: String,
    pub operator: Operator,
    pub operand: Value,
    /// For `regex`, the operand compiled, and its states.
    pub pattern: Option<(regex::Regex, usize)>,
}

wire_enum! {
    pub enum Operator {
        Equal = "eq",
        NotEqual = "neq",
        Less = "lt",
        AtMost = "lte",
        Greater = "gt",
        AtLeast = "gte",
        In = "in",
        Contains = "contains",
        StartsWith = "starts-with",
        EndsWith = "ends-with",
        Regex = "regex",
        Exists = "exists",
        NotExists = "not-exists",
        Truthy = "truthy",
        Falsy = "falsy",
    }
}

wire_enum! {
    pub enum MergeMode {
        Append = "append",
        ByKey = "combine-by-key",
        ByPosition = "combine-by-position",
        ChooseBranch = "choose-branch",
    }
}
