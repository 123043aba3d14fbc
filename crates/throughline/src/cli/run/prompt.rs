//! Asks an interrupt's question on the terminal, and turns what is typed into its answer.

use throughline_engine::run::OpenInterrupt;
use throughline_json::Value;
use throughline_protocol::api::approvals::{Answer, Answers, Decision, QuestionAnswer};
use throughline_protocol::{InterruptKind, Subject};
use tokio::sync::mpsc;

use super::OPERATOR;
use crate::cli::terminal::{printable, say_on_stderr};
use crate::host::DEFAULT_TENANT;

/// Standard input by lines. A read of it cannot be cancelled, so it has a thread of its own.
pub fn stdin_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut typed = std::io::stdin().lines().map_while(Result::ok);
        typed.try_for_each(|line| sender.blocking_send(line))
    });
    lines
}

pub struct Prompt {
    node_id: String,
    open: OpenInterrupt,
    /// The answers so far, where there are several questions.
    answers: Answers,
}

impl Prompt {
    pub fn ask(node_id: &str, open: &OpenInterrupt) -> Self {
        let prompt =
            Self { node_id: node_id.to_owned(), open: open.clone(), answers: Answers::default() };
        prompt.show();
        prompt
    }

    pub fn interrupt_id(&self) -> &str {
        &self.open.id
    }

    /// Takes a typed line. While more questions remain, it asks the next one and returns `None`.
    pub fn take_line(&mut self, line: &str) -> Result<Option<Answer>, String> {
        let line = line.trim_start_matches('\u{feff}').trim();
        Ok(Some(match self.open.shown().kind {
            InterruptKind::Approval => Answer::of(&decision(line)?),
            InterruptKind::ExternalEvent if line.is_empty() => {
                Answer::of(&self.data()["correlation"])
            }
            InterruptKind::ExternalEvent | InterruptKind::Custom => Answer::of(&parse_json(line)?),
            InterruptKind::Clarification => {
                let question = self.question();
                let wants_text =
                    question["schema"]["type"].as_str().is_none_or(|kind| kind == "string");
                let answer = if wants_text { line.into() } else { parse_json(line)? };
                let id = question["id"].as_str().unwrap_or_default().to_owned();
                self.answers.answers.push(QuestionAnswer { id, answer });
                if !self.question().is_null() {
                    self.show();
                    return Ok(None);
                }
                Answer::of(&self.answers)
            }
        }))
    }

    /// Puts a question's text in place of its id in a refusal, since the person never saw the id.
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
        &self.data()["questions"][self.answers.answers.len()]
    }

    /// The name to answer under. The person at the terminal stands in for each approver in turn.
    pub fn voter(&self) -> String {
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
        let say = |line: &str| say_on_stderr(printable(&format!("? {}: {line}", self.node_id)));
        match self.open.shown().kind {
            InterruptKind::Approval => {
                say(title);
                data["description"].as_str().into_iter().for_each(say);
                if let Some(value) = data.get("artifactData") {
                    say(&value.to_string());
                }
                let actions = data["actions"].as_array().into_iter().flatten();
                let actions = Vec::from_iter(actions.filter_map(Value::as_str)).join(", ");
                say(&format!("As {}, type one of: {actions}", self.voter()));
            }
            InterruptKind::Clarification => {
                self.question()["question"].as_str().into_iter().for_each(say)
            }
            InterruptKind::ExternalEvent => {
                let default = &data["correlation"];
                say(&format!("Type the event {title} as JSON, or press Enter for {default}"));
            }
            InterruptKind::Custom => say(&format!("Type the answer to {title} as JSON")),
        }
    }
}

/// Parses an action followed by its comment, or for an edit by the new value.
fn decision(line: &str) -> Result<Decision, String> {
    let (word, rest) = line.split_once(' ').map_or((line, ""), |(word, rest)| (word, rest.trim()));
    let comment = Some(rest).filter(|text| !text.is_empty());
    Ok(match word.to_lowercase().as_str() {
        "y" | "yes" | "a" | "approve" => Decision::new("accept", comment),
        "n" | "no" | "r" => Decision::new("reject", comment),
        "edit" | "edit-accept" => Decision::edit(parse_json(rest)?, None),
        other => Decision::new(other, comment),
    })
}

fn parse_json(text: &str) -> Result<Value, String> {
    throughline_json::from_str(text).map_err(|error| format!("expected JSON here: {error}"))
}
