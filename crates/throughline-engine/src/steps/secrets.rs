//! Calls that need secrets. A decision only names them, so no value can reach a record. The host
//! fetches them, and has the call rendered apart from the decision.

use throughline_json::{Object, Value};
use throughline_protocol::{ErrorCode, Failure};

use crate::expr::Budget;
use crate::plan::Step;
use crate::run::scope::RunScope;
use crate::run::{Attempt, Effect, Run};

/// The name under which expressions see them.
pub(crate) const SECRETS: &str = "secrets";

impl Run {
    /// What an [`Effect::Sealed`] stands for, given those of its secrets that exist. The effect,
    /// its answer and a failure here can all hold their values, so the caller must mask them.
    pub fn unseal(&self, attempt: Attempt, secrets: Object) -> Result<Effect, Failure> {
        let step = &self.plan.nodes[attempt.unit.node].step;
        let secrets = Value::Object(secrets);
        let scope = RunScope::of_unit(self, attempt.unit).with_secrets(&secrets);
        self.effect(attempt, &scope, &mut Budget::for_step()).map_err(|failure| {
            // One under `default` may be missing, so only the fault shows which was needed.
            let was_needed = |name: &&String| {
                secrets.get(name).is_none()
                    && failure.message.contains(&format!("`{SECRETS}.{name}` is undefined"))
            };
            let needed = step.secrets().iter().find(was_needed);
            needed.map_or(failure, |name| missing_secret(name))
        })
    }
}

impl Step {
    /// The secrets that its call may read.
    pub fn secrets(&self) -> &[String] {
        match self {
            Self::Http(http) => &http.secrets,
            Self::Ai(ai) => &ai.secrets,
            _ => &[],
        }
    }
}

pub(super) fn missing_secret(name: &str) -> Failure {
    let message = format!(
        "there is no secret `{name}`; set it with `PUT /api/secrets/{name}`, \
         or for `throughline run` in THROUGHLINE_SECRET_{}",
        name.to_ascii_uppercase()
    );
    Failure::permanent(ErrorCode::NodeConfigInvalid, "secret-missing", message)
}
