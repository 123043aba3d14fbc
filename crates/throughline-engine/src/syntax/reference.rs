//! What a file names outside itself. Only a host can tell whether it is there.

use serde::{Deserialize, Serialize};
use throughline_json::excerpt;
use throughline_protocol::wire_enum;

use super::{Problem, Severity, hint_for};

wire_enum! {
    #[derive(PartialOrd, Ord)]
    pub enum Kind {
        Workflow = "workflow",
        Secret = "secret",
 Var = "var",
        /// The entity that an event trigger follows.
        Source = "source",
        /// The source of a wait or of `cancel_on`. It need not exist, but must be no workflow.
        Publisher = "publisher",
        /// An approver.
        Key = "key",
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Named {
    pub kind: Kind,
    pub name: String,
}

impl Named {
    /// Whether registering the workflow `id` supplies it. A workflow is a source of events too.
    pub fn is_met_by(&self, id: &str) -> bool {
        matches!(self.kind, Kind::Workflow | Kind::Source) && self.name == id
    }
}

/// The first place at which a file names something.
#[derive(Debug)]
pub struct Reference {
    pub to: Named,
    pub line: usize,
    pub column: usize,
    pub path: String,
}

impl Reference {
    /// The warning for a host that has no such thing. `meant` is a similar name that it does have.
    pub fn missing(&self, meant: Option<&str>) -> Problem {
        let name = excerpt(&self.to.name);
        let (message, remedy) = match self.to.kind {
            Kind::Workflow => (
                format!("there is no workflow `{name}`"),
                "register it; until then, a run of this one is refused",
            ),
            Kind::Secret => (
                format!("there is no secret `{name}`"),
                "set it with `throughline secrets set` or `PUT /api/secrets/NAME`",
            ),
            Kind::Var => (
                format!("there is no var `{name}`"),
                "set it with `throughline vars set` or `PUT /api/vars/NAME`",
            ),
            Kind::Source => (
                format!("`{name}` is no workflow, and has published no event"),
                "check the name; if it is right, the trigger fires once its events come",
            ),
            Kind::Publisher => (
                format!("`{name}` is a workflow, whose events end no wait and cancel no run"),
                "have that workflow `publish` an event under another `source`",
            ),
            Kind::Key => (
                format!("there is no live key named `{name}`"),
                "an approver is a key's name; make the key with `throughline keys create --role approver --name`",
            ),
        };
        Problem {
            severity: Severity::Warning,
            line: self.line,
            column: self.column,
            path: self.path.clone(),
            message,
            hint: hint_for(meant, remedy),
            missing: Some(self.to.clone()),
            missing_capability: None,
        }
    }
}
