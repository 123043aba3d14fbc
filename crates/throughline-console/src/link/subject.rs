//! Lays out what an interrupt asks for a reader who does not know JSON. No part of it is left out.

use throughline_engine::run::InterruptRequested;
use throughline_json::Value;
use throughline_protocol::InterruptKind;
use throughline_protocol::text::shortened;
use throughline_service::approvals::InterruptState;

use crate::format::{capitalised, in_written_order};
use crate::inputs::{plain, text};

/// A value with more parts than this is also given whole, as JSON.
const MAX_FACTS: usize = 200;

pub(super) struct Subject {
    pub title: String,
    pub description: String,
    /// Labels and values. A value that has no parts has no label.
    pub facts: Vec<(String, String)>,
    pub whole: Option<String>,
    pub quorum: u64,
}

impl Subject {
    /// Once the interrupt is resolved, what was edited or answered replaces what was asked.
    pub fn of(request: &InterruptRequested, state: &InterruptState, step: &str) -> Self {
        let (resume_value, edit) = match state {
            InterruptState::Resolved { resume_value, edit, .. } => {
                (resume_value.as_ref(), edit.as_ref())
            }
            _ => (None, None),
        };
        let (data, answers) = (&request.data, answers_by_id(resume_value.unwrap_or(&Value::Null)));
        let (title, value) = match request.kind {
            InterruptKind::Approval => (text(&data["title"]), edit.or(data.get("artifactData"))),
            InterruptKind::Clarification => ("Your answer is needed".to_owned(), Some(&answers)),
            InterruptKind::ExternalEvent => {
                (format!("Waiting for {}", text(&data["eventType"])), data.get("correlation"))
            }
            InterruptKind::Custom => (format!("{step} needs an answer"), Some(data)),
        };
        let mut facts = Vec::new();
        value.into_iter().for_each(|value| flatten("", value, &mut facts));
        let whole = value.filter(|_| facts.len() > MAX_FACTS).map(Value::to_string);
        facts.truncate(MAX_FACTS);
        let fact =
            |(label, value): &(String, String)| (in_written_order(label), in_written_order(value));
        Self {
            title: in_written_order(&title),
            description: in_written_order(&text(&data["description"])),
            facts: facts.iter().map(fact).collect(),
            whole: whole.as_deref().map(in_written_order),
            quorum: data["requiredApprovals"].as_u64().unwrap_or(1),
        }
    }
}

fn answers_by_id(resume_value: &Value) -> Value {
    let answers = resume_value["answers"].as_array().into_iter().flatten();
    answers.map(|given| (text(&given["id"]), given["answer"].clone())).collect()
}

fn flatten(label: &str, value: &Value, facts: &mut Vec<(String, String)>) {
    let within = |part: &str| match label {
        "" => shortened(part, 80),
        _ => format!("{label} › {}", shortened(part, 80)),
    };
    match value {
        _ if facts.len() > MAX_FACTS => {}
        Value::Object(members) if !members.is_empty() || label.is_empty() => {
            for (key, member) in members {
                flatten(&within(&capitalised(&key.replace('_', " "))), member, facts);
            }
        }
        Value::Array(items) if !items.is_empty() => {
            for (number, item) in (1..).zip(items) {
                flatten(&within(&format!("{number}")), item, facts);
            }
        }
        Value::Object(_) | Value::Array(_) => facts.push((label.to_owned(), plain(&Value::Null))),
        _ => facts.push((label.to_owned(), plain(value))),
    }
}
