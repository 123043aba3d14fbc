//! The form for each kind of interrupt, and the `resumeValue` that it stands for.

use throughline_json::{Value, json};
use throughline_protocol::ApiError;

use crate::console::inputs::{Control, Input};
use crate::console::show::text;
use crate::console::visit::Form;

pub(super) enum Answers {
    Approval {
        actions: Vec<String>,
        comment: String,
        /// The value to decide on, if it may be changed.
        edit: Option<Input>,
        is_editing: bool,
    },
    /// Each with its question's id.
    Questions(Vec<(String, Input)>),
    Value(Input),
}

impl Answers {
    /// `request` is the payload of an `interrupt.requested`.
    pub fn new(request: &Value, form: &Form) -> Self {
        let data = &request["data"];
        let list = |name: &str| data[name].as_array().into_iter().flatten();
        match request["kind"].as_str() {
            Some("approval") => {
                let actions: Vec<_> = list("actions").map(text).collect();
                let is_editable = actions.iter().any(|action| action == "edit-accept");
                let comment = form.filled("comment").unwrap_or_default().to_owned();
                let edit = is_editable.then(|| edit(&data["artifactData"], form));
                Self::Approval {
                    actions,
                    comment,
                    edit,
                    is_editing: form.action() == "edit-accept",
                }
            }
            Some("clarification") => {
                let question = |question: &Value| {
                    let (id, label) = (text(&question["id"]), text(&question["question"]));
                    let input =
                        Input::new(format!("answer.{id}"), &label, &question["schema"], form);
                    (id, input)
                };
                Self::Questions(list("questions").map(question).collect())
            }
            _ => {
                let schema = json!({"type": "object"});
                Self::Value(Input::new("value".to_owned(), "The answer, as JSON", &schema, form))
            }
        }
    }

    pub fn offers(&self, action: &str) -> bool {
        matches!(self, Self::Approval { actions, .. } if actions.iter().any(|own| own == action))
    }

    pub fn resume_value(&self, form: &Form) -> Result<Value, ApiError> {
        match self {
            Self::Approval { edit, .. } => {
                let (action, comment) = (form.action(), form.filled("comment"));
                let mut value = json!({"action": action});
                match (action, comment) {
                    ("refine" | "ask", None) => {
                        return Err(ApiError::invalid("write a comment that says what you need"));
                    }
                    ("refine", _) => {
                        value["refineFeedback"] = json!({"scope": "whole", "text": comment})
                    }
                    (_, Some(comment)) => value["feedback"] = comment.into(),
                    (_, None) => {}
                }
                if let Some(edit) = edit.as_ref().filter(|_| action == "edit-accept") {
                    let emptied = || ApiError::invalid("your version is empty");
                    form.filled(&edit.name).ok_or_else(emptied)?;
                    value["editedArtifactData"] = edit.value()?.into();
                }
                Ok(value)
            }
            Self::Questions(questions) => {
                let mut answers = Vec::new();
                for (id, input) in questions {
                    answers
                        .extend(input.value()?.map(|answer| json!({"id": id, "answer": answer})));
                }
                Ok(json!({"answers": answers}))
            }
            Self::Value(input) => {
                input.value()?.ok_or_else(|| ApiError::invalid("the answer is empty"))
            }
        }
    }
}

fn edit(value: &Value, form: &Form) -> Input {
    let (control, original) = match value {
        Value::String(text) => (Control::Lines, text.to_string()),
        other => (Control::Json, format!("{other:#}")),
    };
    let input = Input::new("edited".to_owned(), "Your version", &Value::Null, form);
    Input { control, typed: if input.typed.is_empty() { original } else { input.typed }, ..input }
}
