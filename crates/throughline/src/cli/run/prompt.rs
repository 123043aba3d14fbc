//! Asks an interrupt's question on the terminal, and turns what is typed into its answer.

use throughline_engine::run::{OpenInterrupt, Resolution};
use throughline_json::{Value, json};
use throughline_protocol::{InterruptKind, Subject};
use tokio::sync::mpsc;

use super::OPERATOR;
use crate::cli::terminal::{printable, say_on_stderr};
use crate::host::DEFAULT_TENANT;

/// Standard input by lines. A read of it cannot be cancelled, so it has a thread of its own.
pub fn stdin_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin()
            .lines()
            .map_while(Result::ok)
            .try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

pub struct Prompt {
    node_id: String,
    open: OpenInterrupt,
    /// The answers so far, where there are several questions.
    answers: Vec<Value>,
}

impl Prompt {
    pub fn ask(node_id: &str, open: &OpenInterrupt) -> Self {
        let prompt = Self { node_id: node_id.to_owned(), open: open.clone(), answers: Vec::new() };
        prompt.show();
        prompt
    }

    pub fn is_for(&self, open: &OpenInterrupt) -> bool {
        self.open.id == open.id
    }

    /// Gives nothing while there are more questions, and then asks the next.
    pub fn take_line(&mut self, line: &str) -> Result<Option<Resolution>, String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let value = match self.open.shown().kind {
            InterruptKind::Approval => decision(line)?,
            InterruptKind::ExternalEvent if line.is_empty() => self.data()["correlation"].clone(),
            InterruptKind::ExternalEvent | InterruptKind::Custom => parse_json(line)?,
            InterruptKind::Clarification => {
                let question = self.question();
                let wants_text =
                    question["schema"]["type"].as_str().is_none_or(|kind| kind == "string");
                let answer = if wants_text { line.into() } else { parse_json(line)? };
                self.answers.push(json!({"id": question["id"], "answer": answer}));
                if !self.question().is_null() {
                    self.show();
                    return Ok(None);
                }
                json!({"answers": self.answers})
            }
        };
        let by = Some(Subject::api_key(DEFAULT_TENANT, &self.voter()));
        Ok(Some(Resolution {
            node_id: self.node_id.clone(),
            interrupt_id: Some(self.open.id.clone()),
            value,
            by,
            ..Resolution::default()
        }))
    }

    /// A refusal names a question by its id, and the person has seen only its text.
    pub fn reword(&self, refusal: &str) -> String {
        let questions = self.data()["questions"].as_array().into_iter().flatten();
        let reworded = questions.filter_map(|question| {
            let id = format!("`{}`", question["id"].as_str()?);
            let text = format!("\"{}\"", question["question"].as_str()?);
            Some((refusal.find(&id)?, refusal.replacen(&id, &text, 1)))
        });
        reworded.min().map_or_else(|| refusal.to_owned(), |(_, first)| first)
    }

    fn data(&self) -> &Value {
        &self.open.shown().data
    }

    fn question(&self) -> &Value {
        &self.data()["questions"][self.answers.len()]
    }

    /// The person at the terminal stands in for each approver in turn.
    fn voter(&self) -> String {
        let voted = self.open.voters().count();
        let mut names = match self.data()["approversList"].as_array() {
            Some(names) => {
                Vec::from_iter(names.iter().filter_map(Value::as_str).map(str::to_owned))
            }
            None => {
                let others = (2..voted + 3).map(|number| format!("{OPERATOR}-{number}"));
                [OPERATOR.to_owned()].into_iter().chain(others).collect()
            }
        };
        names.retain(|name| {
            self.open.check_voter(Some(&Subject::api_key(DEFAULT_TENANT, name))).is_ok()
        });
        names.get(voted).or(names.first()).cloned().unwrap_or_else(|| OPERATOR.to_owned())
    }

    fn show(&self) {
        let (data, title) = (self.data(), self.open.title().unwrap_or_default());
        let mut lines = Vec::new();
        match self.open.shown().kind {
            InterruptKind::Approval => {
                let actions =
                    data["actions"].as_array().into_iter().flatten().filter_map(Value::as_str);
                lines.push(title.to_owned());
                lines.extend(data["description"].as_str().map(str::to_owned));
                lines.extend(data.get("artifactData").map(Value::to_string));
                lines.push(format!(
                    "As {}, type one of: {}",
                    self.voter(),
                    actions.collect::<Vec<_>>().join(", ")
                ));
            }
            InterruptKind::Clarification => {
                lines.extend(self.question()["question"].as_str().map(str::to_owned))
            }
            InterruptKind::ExternalEvent => {
                lines.push(format!(
                    "Type the event {title} as JSON, or press Enter for {}",
                    data["correlation"]
                ));
            }
            InterruptKind::Custom => lines.push(format!("Type the answer to {title} as JSON")),
        }
        for line in lines {
            say_on_stderr(printable(&format!("? {}: {line}", self.node_id)));
        }
    }
}

/// An action, and then its feedback, or for an edit the new value.
fn decision(line: &str) -> Result<Value, String> {
    let (word, rest) = line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()));
    let feedback = Some(rest).filter(|text| !text.is_empty());
    let mut value = match word.to_lowercase().as_str() {
        "y" | "yes" | "a" | "approve" | "accept" => {
            json!({"action": "accept", "feedback": feedback})
        }
        "n" | "no" | "r" | "reject" => json!({"action": "reject", "feedback": feedback}),
        "edit" | "edit-accept" => {
            json!({"action": "edit-accept", "editedArtifactData": parse_json(rest)?})
        }
        "refine" => json!({"action": "refine", "refineFeedback": {"scope": "whole", "text": rest}}),
        other => json!({"action": other, "feedback": feedback}),
    };
    if let Some(members) = value.as_object_mut() {
        members.retain(|_, member| !member.is_null());
    }
    Ok(value)
}

fn parse_json(text: &str) -> Result<Value, String> {
    throughline_json::from_str(text).map_err(|error| format!("expected JSON here: {error}"))
}
