//! Steps that suspend until one answer comes from outside.

use std::collections::BTreeMap;

use throughline_expr::Template;
use throughline_json::{Object, Value};
use throughline_protocol::{ApiError, InterruptKind};

use crate::config::{NodeConfig, Schema};
use crate::steps::Step;
use crate::syntax::every;

/// Checks an answer against the step and the `data` that was asked, and returns the step's outputs.
type ReadAnswer = fn(step: &Interrupt, data: &Value, answer: &Value) -> Result<Object, ApiError>;

#[derive(Debug)]
pub struct Interrupt {
    pub kind: InterruptKind,
    /// The interrupt's `data`, in the shape that OpenWOP gives its kind.
    pub data: Template,
    pub resume_schema: Option<Schema>,
    /// The schemas of a clarification's questions, by question id.
    pub answer_schemas: BTreeMap<String, Schema>,
    pub(crate) read_answer: ReadAnswer,
}

impl Interrupt {
    /// A member of `data` that is `None` has been refused already.
    pub(crate) fn compile(
        node: &NodeConfig,
        kind: InterruptKind,
        data: Vec<(&str, Option<Template>)>,
        answer_schemas: BTreeMap<String, Schema>,
        read_answer: ReadAnswer,
    ) -> Option<Step> {
        let resume_schema = node.schema("resumeSchema")?;
        let data = every(data.into_iter().map(|(key, member)| Some((key.to_owned(), member?))))?;
        let data = Template::object(data);
        let interrupt = Self { kind, data, resume_schema, answer_schemas, read_answer };
        Some(Step::Interrupt(Box::new(interrupt)))
    }
}

pub fn invalid_answer(message: impl Into<String>) -> ApiError {
    ApiError::invalid_field("resumeValue", message)
}

/// `what` names the value in the error.
pub fn check_schema(schema: Option<&Schema>, what: &str, value: &Value) -> Result<(), ApiError> {
    schema
        .map_or(Ok(()), |schema| schema.check(value))
        .map_err(|fault| invalid_answer(format!("{what} does not fit its schema: {fault}")))
}
