//! What is being decided, laid out for someone who knows no JSON. Nothing of it is left out.

use throughline_json::Value;
use throughline_protocol::text::shortened;

use crate::console::inputs::plain;
use crate::console::show::{capitalised, in_written_order, text};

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
    /// `request` is the payload of an `interrupt.requested`, and `end` that of its
    /// `interrupt.resolved`, or null. What was edited or answered takes the place of what was asked.
    pub fn of(request: &Value, end: &Value, step: &str) -> Self {
        let (data, answers) = (&request["data"], answers_in(end));
        let (title, value) = match request["kind"].as_str() {
            Some("approval") if end["action"] == "edit-accept" => {
                (text(&data["title"]), end.get("editedArtifactData"))
            }
            Some("approval") => (text(&data["title"]), data.get("artifactData")),
            Some("clarification") => ("Your answer is needed".to_owned(), Some(&answers)),
            Some("external-event") => {
                (format!("Waiting for {}", text(&data["eventType"])), data.get("correlation"))
            }
            _ => (format!("{step} needs an answer"), Some(data)),
        };
        let mut facts = Vec::new();
        value.into_iter().for_each(|value| flatten("", value, &mut facts));
        let whole = value.filter(|_| facts.len() > MAX_FACTS).map(Value::to_string);
        facts.truncate(MAX_FACTS);
        let quorum = data["requiredApprovals"].as_u64().unwrap_or(1);
        let fact =
            |(label, value): &(String, String)| (in_written_order(label), in_written_order(value));
        Self {
            title: in_written_order(&title),
            description: in_written_order(&text(&data["description"])),
            facts: facts.iter().map(fact).collect(),
            whole: whole.as_deref().map(in_written_order),
            quorum,
        }
    }
}

/// By their questions' ids.
fn answers_in(end: &Value) -> Value {
    let answers = end["resumeValue"]["answers"].as_array().into_iter().flatten();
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
