//! The steps whose effect commits with their record: `publish` and `workflow`.

use throughline_expr::Template;
use throughline_json::{self as json, Value};
use throughline_protocol::pattern::{check_published_type, check_source_name};

use crate::param::{FromJson, Param, Text};

#[derive(Debug)]
pub struct Publish {
    pub source: Param<SourceName>,
    pub kind: Param<PublishedType>,
    pub subject: Option<Param<Text>>,
    pub data: Option<Template>,
}

#[derive(Debug)]
pub struct Child {
    pub workflow_id: String,
    /// The child's inputs, each with the parent's variable that it copies.
    pub input_mapping: Vec<(String, String)>,
    pub inputs: Vec<(String, Template)>,
    /// The parent's variables, each with the child's variable or output that it takes.
    pub output_mapping: Vec<(String, String)>,
    pub absorbs_failure: bool,
    pub propagates_cancellation: bool,
}

#[derive(Clone, Debug)]
pub struct SourceName(pub String);

#[derive(Clone, Debug)]
pub struct PublishedType(pub String);

fn checked_text(value: Value, check: fn(&str) -> Result<(), String>) -> Result<String, String> {
    match value {
        Value::String(text) => check(&text).map(|()| text.into()),
        other => Err(format!("expected text, found {}", json::kind(&other))),
    }
}

impl FromJson for SourceName {
    fn from_json(value: Value) -> Result<Self, String> {
        checked_text(value, check_source_name).map(Self)
    }
}

impl FromJson for PublishedType {
    fn from_json(value: Value) -> Result<Self, String> {
        checked_text(value, check_published_type).map(Self)
    }
}
