//! The `script` step. The host runs the code, and what it returns is the step's outputs.

use std::sync::Arc;

use throughline_expr::Budget;
use throughline_json::{self as json, Object};
use throughline_protocol::Failure;

use super::http::check_size;
use crate::plan::Script;
use crate::run::Program;
use crate::run::scope::{RunScope, expression_failure};

pub(crate) fn program(
    script: &Script,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Program, Failure> {
    let mut with = Object::new();
    for (name, template) in &script.with {
        let value = template.render(scope, budget);
        with.insert(name.clone(), value.map_err(expression_failure(&format!("with.{name}")))?);
    }
    let values = json::to_text(&Vec::from_iter(with.values()));
    check_size(values.len())?;
    let names = with.keys().map(|name| name.to_string()).collect();
    Ok(Program { code: Arc::clone(&script.code), names, values })
}
