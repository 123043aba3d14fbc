//! Form fields for typed values: a workflow's inputs, and the answers to a step's questions.

use throughline_engine::plan::VariableType;
use throughline_json::{self as json, Value};
use throughline_protocol::ApiError;

use crate::format::Choice;
use crate::visit::Form;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Control {
    Line,
    Lines,
    Number,
    Json,
    /// A drop-down list, in which each option's value is JSON.
    Select,
}

pub(crate) struct Input {
    pub name: String,
    pub label: String,
    pub help: String,
    pub placeholder: String,
    pub is_required: bool,
    pub control: Control,
    pub choices: Vec<Choice>,
    /// The submitted text, or the field's initial text.
    pub typed: String,
}

impl Input {
    /// Builds the field from the `type`, `enum` and `description` of a JSON schema. A schema without
    /// a type gives a text field.
    pub fn new(name: String, label: &str, schema: &Value, form: &Form) -> Self {
        let typed = form.filled(&name);
        let choice = |value: &Value| Choice::new(&value.to_string(), &plain(value), typed);
        let (control, choices) = match (schema["enum"].as_array(), schema["type"].as_str()) {
            (Some(values), _) => (Control::Select, values.iter().map(choice).collect()),
            (_, Some("boolean")) => {
                (Control::Select, vec![choice(&true.into()), choice(&false.into())])
            }
            (_, Some("number" | "integer")) => (Control::Number, Vec::new()),
            (_, None | Some("string")) => (Control::Line, Vec::new()),
            _ => (Control::Json, Vec::new()),
        };
        let mut help = text(&schema["description"]);
        if schema["format"] == VariableType::FILE_FORMAT {
            help += " Paste the value that “throughline files upload PATH” prints.";
        }
        Self {
            typed: typed.unwrap_or_default().to_owned(),
            name,
            label: label.to_owned(),
            help,
            placeholder: String::new(),
            is_required: false,
            control,
            choices,
        }
    }

    /// Returns `None` if the field was left empty. The service checks the value against its schema.
    pub fn value(&self) -> Result<Option<Value>, ApiError> {
        let invalid = |fault: String| ApiError::invalid(format!("“{}” {fault}", self.label));
        match (self.control, json::parse(self.typed.as_bytes())) {
            _ if self.typed.is_empty() => Ok(None),
            (Control::Line | Control::Lines, _) => Ok(Some(self.typed.clone().into())),
            (_, Ok(value)) => Ok(Some(value)),
            (Control::Number, Err(_)) => Err(invalid("must be a number, such as 12.5".to_owned())),
            (_, Err(error)) => Err(invalid(format!("is not valid JSON: {error}"))),
        }
    }
}

/// Formats a value for a reader who does not know JSON.
pub(crate) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.to_string(),
        Value::Bool(true) => "Yes".to_owned(),
        Value::Bool(false) => "No".to_owned(),
        Value::Null => "None".to_owned(),
        other => other.to_string(),
    }
}

/// A text in a schema or in an interrupt's data. It is empty if the value is not a text.
pub(crate) fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
