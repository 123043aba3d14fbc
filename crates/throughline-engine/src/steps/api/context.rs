//! What a step can read of its run when it starts.

use throughline_expr::{Budget, Expr, ExprError, ExprErrorKind, SECRETS, Scope, Template};
use throughline_json::{Object, Value};
use throughline_protocol::{ErrorCode, Failure};

use crate::param::{FromJson, Param};

/// The run as it was when the step first started, so that every attempt sees the same.
pub trait RunView: Scope {
    /// The values on the step's input ports: what its edges carry, and then what it wires itself.
    fn ports(&self, budget: &mut Budget) -> Result<Object, Failure>;

    /// What is wired to `port`, or else the outputs of the step's sources, or else the run's inputs.
    fn main_input(&self, port: &str, budget: &mut Budget) -> Result<Value, Failure>;

    /// The outputs of each source that has completed.
    fn source_outputs(&self) -> Vec<&Object>;

    /// The run's inputs, with their defaults.
    fn variables(&self) -> &Value;

    /// The `configurable` that the run was started with.
    fn options(&self) -> &Value;

    /// The same for every attempt of this step, and different for any other.
    fn idempotency_key(&self) -> String;
}

/// Evaluates a step's settings. Each method takes the setting's key, to name it in a failure.
pub struct StepContext<'a> {
    pub run: &'a dyn RunView,
    pub budget: &'a mut Budget,
}

impl StepContext<'_> {
    pub fn resolve<T: FromJson + Clone>(
        &mut self,
        key: &str,
        param: &Param<T>,
    ) -> Result<T, Failure> {
        param.resolve(self.run, self.budget).map_err(expression_failure(key))
    }

    pub fn resolve_optional<T: FromJson + Clone>(
        &mut self,
        key: &str,
        param: &Option<Param<T>>,
    ) -> Result<Option<T>, Failure> {
        param.as_ref().map(|param| self.resolve(key, param)).transpose()
    }

    pub fn render(&mut self, key: &str, template: &Template) -> Result<Value, Failure> {
        template.render(self.run, self.budget).map_err(expression_failure(key))
    }

    /// Renders each member of the map under `key`.
    pub fn render_members(
        &mut self,
        key: &str,
        members: &[(String, Template)],
    ) -> Result<Object, Failure> {
        let render =
            |(name, template): &(String, Template)| match template.render(self.run, self.budget) {
                Ok(value) => Ok((name.clone(), value)),
                Err(error) => Err(expression_failure(&format!("{key}.{name}"))(error)),
            };
        members.iter().map(render).collect()
    }

    pub fn test(&mut self, key: &str, condition: &Expr) -> Result<bool, Failure> {
        condition.test(self.run, self.budget).map_err(expression_failure(key))
    }

    pub fn ports(&mut self) -> Result<Object, Failure> {
        self.run.ports(self.budget)
    }
}

/// Turns an error in the setting `key` into the step's failure.
pub fn expression_failure(key: &str) -> impl FnOnce(ExprError) -> Failure {
    move |error| match &error.kind {
        ExprErrorKind::UndefinedMember { root, member } if root == SECRETS => {
            missing_secret(member)
        }
        _ => {
            let message = format!("`{key}`: {error}");
            let failure = Failure::permanent(ErrorCode::NodeConfigInvalid, "expression", message);
            Failure {
                advice_bytes: (error.message.len() - error.parts().0.len()) as u32,
                ..failure
            }
        }
    }
}

pub fn missing_secret(name: &str) -> Failure {
    let message = format!(
        "there is no secret `{name}`; set it with `PUT /api/secrets/{name}`, \
         or for `throughline run` in THROUGHLINE_SECRET_{}",
        name.to_ascii_uppercase()
    );
    Failure::permanent(ErrorCode::NodeConfigInvalid, "secret-missing", message)
}
