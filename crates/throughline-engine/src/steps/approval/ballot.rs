//! One person's answer to an approval.

use throughline_json::Value;
use throughline_protocol::ApiError;
use throughline_protocol::suggest::did_you_mean;

use super::Action;
use crate::steps::api::invalid_answer;

/// A `resumeValue` that has passed its checks.
pub struct Ballot<'a> {
    pub action: Action,
    pub feedback: Option<&'a Value>,
    pub edited: Option<&'a Value>,
}

impl<'a> Ballot<'a> {
    /// `data` is what the interrupt asked.
    pub fn parse(data: &Value, value: &'a Value) -> Result<Self, ApiError> {
        let offered = || data["actions"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let name = value["action"].as_str().unwrap_or_default();
        let Some(action) = Action::parse(name).filter(|_| offered().any(|own| own == name)) else {
            let list = offered().collect::<Vec<_>>().join(", ");
            let hint = did_you_mean(name, offered());
            return Err(invalid_answer(format!(
                "`resumeValue.action` must be one of: {list}{hint}"
            )));
        };
        let member = |key: &str| value.get(key).filter(|member| !member.is_null());
        let (feedback, edited) = match action {
            Action::Accept | Action::Reject => (member("feedback"), None),
            Action::Ask => (member("question").or(member("feedback")), None),
            Action::EditAccept => {
                let missing = || invalid_answer("`edit-accept` needs `editedArtifactData`");
                (member("feedback"), Some(member("editedArtifactData").ok_or_else(missing)?))
            }
            Action::Refine => {
                let scope = value["refineFeedback"]["scope"].as_str();
                if !matches!(scope, Some("whole" | "section" | "items")) {
                    return Err(invalid_answer(
                        "`refine` needs `refineFeedback`, with a `scope` of whole, section or items",
                    ));
                }
                (member("refineFeedback"), None)
            }
        };
        Ok(Self { action, feedback, edited })
    }
}
