//! The form for each kind of interrupt, and the answer that a submitted form makes.

use throughline_engine::run::InterruptRequested;
use throughline_json::{Value, json};
use throughline_protocol::api::approvals::{Answer, Answers, Decision, QuestionAnswer};
use throughline_protocol::{ApiError, InterruptKind};

use crate::inputs::{Control, Input, text};
use crate::visit::Form;

pub(super) enum AnswerForm {
    Approval {
        actions: Vec<String>,
        comment: String,
        /// The field for the value under review, if the approver may change it.
        edit: Option<Input>,
        is_editing: bool,
    },
    /// Each question's id and its field.
    Questions(Vec<(String, Input)>),
    Value(Input),
}

impl AnswerForm {
    /// The fields keep what `form` has, so that a refused answer is not lost.
    pub fn new(InterruptRequested { kind, data, .. }: &InterruptRequested, form: &Form) -> Self {
        let list = |name: &str| data[name].as_array().into_iter().flatten();
        match kind {
            InterruptKind::Approval => {
                let actions: Vec<_> = list("actions").map(text).collect();
                let is_editable = actions.iter().any(|action| action == "edit-accept");
                Self::Approval {
                    actions,
                    comment: form.filled("comment").unwrap_or_default().to_owned(),
                    edit: is_editable.then(|| edit_field(&data["artifactData"], form)),
                    is_editing: form.action() == "edit-accept",
                }
            }
            InterruptKind::Clarification => {
                let question = |question: &Value| {
                    let (id, label) = (text(&question["id"]), text(&question["question"]));
                    let input =
                        Input::new(format!("answer.{id}"), &label, &question["schema"], form);
                    (id, input)
                };
                Self::Questions(list("questions").map(question).collect())
            }
            InterruptKind::ExternalEvent | InterruptKind::Custom => {
                let schema = json!({"type": "object"});
                Self::Value(Input::new("value".to_owned(), "The answer, as JSON", &schema, form))
            }
        }
    }

    pub fn offers(&self, action: &str) -> bool {
        matches!(self, Self::Approval { actions, .. } if actions.iter().any(|own| own == action))
    }

    pub fn answer(&self, form: &Form) -> Result<Answer, ApiError> {
        match self {
            Self::Approval { edit, .. } => match (form.action(), form.filled("comment"), edit) {
                ("refine" | "ask", None, _) => {
                    Err(ApiError::invalid("write a comment that says what you need"))
                }
                ("edit-accept", comment, Some(edit)) => {
                    let emptied = || ApiError::invalid("your version is empty");
                    form.filled(&edit.name).ok_or_else(emptied)?;
                    Ok(Answer::of(&Decision::edit(edit.value()?.into(), comment)))
                }
                (action, comment, _) => Ok(Answer::of(&Decision::new(action, comment))),
            },
            Self::Questions(questions) => {
                let mut answers = Vec::new();
                for (id, input) in questions {
                    let given = input.value()?;
                    answers.extend(given.map(|answer| QuestionAnswer { id: id.clone(), answer }));
                }
                Ok(Answer::of(&Answers { answers }))
            }
            Self::Value(input) => {
                let empty = || ApiError::invalid("the answer is empty");
                Ok(Answer { resume_value: input.value()?.ok_or_else(empty)? })
            }
        }
    }
}

fn edit_field(value: &Value, form: &Form) -> Input {
    let (control, original) = match value {
        Value::String(text) => (Control::Lines, text.to_string()),
        other => (Control::Json, format!("{other:#}")),
    };
    let input = Input::new("edited".to_owned(), "Your version", &Value::Null, form);
    Input { control, typed: if input.typed.is_empty() { original } else { input.typed }, ..input }
}
