//! The `approval` step: who may decide, how votes add up, and what each action does.

use throughline_json::{Object, Value, excerpt, json};
use throughline_protocol::suggest::did_you_mean;
use throughline_protocol::{ApiError, ErrorCode, Failure, InterruptKind, Subject};

use super::interrupt::{check_schema, invalid_value};
use crate::expr::{Budget, values_equal};
use crate::plan::{Action, Approval, RejectionPolicy};
use crate::run::facts::{InterruptResolved, LogAppended, Vote};
use crate::run::scope::{RunScope, expression_failure};
use crate::run::turn::Turn;
use crate::run::{OpenInterrupt, Resolution, Unit};

enum Opening {
    /// `required_if` is false. Holds the value that passes through.
    NotRequired(Value),
    /// Holds the interrupt's `data`.
    Ask(Value),
}

/// A `resumeValue` that has passed its checks.
struct Ballot<'a> {
    action: Action,
    feedback: Option<&'a Value>,
    edited: Option<&'a Value>,
}

impl OpenInterrupt {
    /// Whether an answer from this key, or with none from a token alone, would be taken.
    pub fn check_voter(&self, by: Option<&Subject>) -> Result<(), ApiError> {
        match self.request.kind {
            InterruptKind::Approval => eligible_voter(&self.request.data, by).map(drop),
            _ => Ok(()),
        }
    }
}

impl Turn<'_> {
    pub(super) fn begin_approval(&mut self, unit: Unit, step: &Approval) -> Result<(), Failure> {
        match self.in_step(unit, |scope, budget| opening(step, scope, budget))? {
            Opening::NotRequired(value) => {
                let outputs = outputs(Action::Accept.as_str(), None, None, value);
                self.complete_step(unit, self.in_dialect(unit, outputs));
                Ok(())
            }
            Opening::Ask(mut data) => {
                self.ask_in_dialect(unit, &mut data)?;
                self.run.show_rounds(unit.node, &mut data);
                self.suspend(unit, InterruptKind::Approval, data, step.resume_schema.as_ref())
            }
        }
    }

    pub(super) fn vote(
        &mut self,
        unit: Unit,
        step: &Approval,
        open: &OpenInterrupt,
        resolution: &Resolution,
    ) -> Result<(), ApiError> {
        let data = &open.request.data;
        let quorum = quorum_of(data);
        let voter = eligible_voter(data, resolution.by.as_ref())?;
        let ballot = Ballot::parse(data, &resolution.value)?;
        check_schema(step.resume_schema.as_ref(), "`resumeValue`", &resolution.value)?;

        let vote = Vote {
            by: voter.unwrap_or_default().to_owned(),
            action: ballot.action,
            edited: ballot.edited.cloned(),
        };
        if !decides(&vote, &open.votes, quorum, step.rejection_policy) {
            self.note(unit, vote, &ballot, open);
            return Ok(());
        }
        let resolved = InterruptResolved {
            action: Some(ballot.action.to_string()),
            decision: match ballot.action {
                Action::Reject => Some("rejected".to_owned()),
                Action::Accept | Action::EditAccept => Some("granted".to_owned()),
                Action::Refine | Action::Ask => None,
            },
            refine_feedback: ballot.feedback.filter(|_| ballot.action == Action::Refine).cloned(),
            edited_artifact_data: vote.edited,
            ..self.resolved_by(unit, open, resolution)
        };
        if ballot.action == Action::Reject && !self.reports_refusal(unit) {
            self.log_at(unit, resolved);
            self.fail_step(unit, rejection(voter, ballot.feedback));
        } else {
            let value = ballot.edited.unwrap_or(&data["artifactData"]).clone();
            let outputs = outputs(ballot.action.as_str(), voter, ballot.feedback, value);
            let (outputs, plan) = (self.in_dialect(unit, outputs), self.plan.clone());
            match plan.refinement_closed_by(unit.node).filter(|_| ballot.action == Action::Refine) {
                Some(refinement) => self.send_back(refinement, resolved, outputs),
                None => self.resume_step(unit, resolved, outputs),
            }
        }
        Ok(())
    }

    /// Records a question, or a vote that does not decide. The gate stays open.
    fn note(&mut self, unit: Unit, vote: Vote, ballot: &Ballot, open: &OpenInterrupt) {
        if ballot.action == Action::Ask {
            let asked_by = Some(vote.by).filter(|name| !name.is_empty());
            let question = LogAppended {
                level: "info".to_owned(),
                message: ballot
                    .feedback
                    .and_then(Value::as_str)
                    .unwrap_or("a question was asked")
                    .to_owned(),
                node_id: self.node_id(unit),
                fields: Object::from_iter([
                    ("action".to_owned(), Action::Ask.as_str().into()),
                    ("askedBy".to_owned(), asked_by.into()),
                ]),
            };
            self.log_at(unit, question);
        } else if !open.votes.contains(&vote) {
            self.log_at(unit, vote);
        }
    }
}

fn opening(step: &Approval, scope: &RunScope, budget: &mut Budget) -> Result<Opening, Failure> {
    let value = match &step.value {
        Some(value) => Some(value.render(scope, budget).map_err(expression_failure("value"))?),
        None => scope.ports(budget)?.into_values().next(),
    };
    if let Some(required_if) = &step.required_if
        && !required_if.test(scope, budget).map_err(expression_failure("required_if"))?
    {
        return Ok(Opening::NotRequired(value.unwrap_or_default()));
    }
    let mut data = json!({
        "artifactId": step.artifact_id,
        "artifactType": step.artifact_type,
        "title": step.title.resolve(scope, budget).map_err(expression_failure("title"))?.0,
        "actions": step.actions,
    });
    if let Some(text) = &step.description {
        let text = text.resolve(scope, budget).map_err(expression_failure("description"))?;
        data["description"] = text.0.into();
    }
    if let Some(value) = value {
        data["artifactData"] = value;
    }
    let quorum = step.quorum.resolve(scope, budget).map_err(expression_failure("quorum"))?.0;
    if quorum > 1 {
        data["requiredApprovals"] = quorum.into();
        data["rejectionPolicy"] = step.rejection_policy.as_str().into();
    }
    if let Some(approvers) = &step.approvers {
        let names = approvers.resolve(scope, budget).map_err(expression_failure("approvers"))?.0;
        if names.len() < quorum as usize {
            let message =
                format!("a quorum of {quorum} cannot be met by {} approvers", names.len());
            return Err(Failure::permanent(ErrorCode::NodeConfigInvalid, "quorum", message));
        }
        data["approversList"] = names.into();
    }
    Ok(Opening::Ask(data))
}

fn quorum_of(data: &Value) -> u64 {
    data["requiredApprovals"].as_u64().unwrap_or(1)
}

/// The name that a vote counts under. It comes from the credential, never from `decidedBy`.
/// A token alone has no name, so it serves only where it does not matter who decides.
fn eligible_voter<'a>(data: &Value, by: Option<&'a Subject>) -> Result<Option<&'a str>, ApiError> {
    let forbidden = |message: String| Err(ApiError::new(ErrorCode::Forbidden, message));
    let approvers = data["approversList"].as_array();
    match by.map(|subject| subject.subject_id.as_str()) {
        None if approvers.is_some() || quorum_of(data) > 1 => {
            forbidden("this approval counts who decides; send an approver's API key too".to_owned())
        }
        Some(name) if approvers.is_some_and(|names| names.iter().all(|listed| listed != name)) => {
            forbidden(format!("the key `{name}` is not among this step's approvers"))
        }
        voter => Ok(voter),
    }
}

/// Whether `vote` settles the gate. Votes add up only if they agree: on the action and, for an
/// edit, on the edited value. So nobody's approval is ever spent on something that they did not see.
fn decides(vote: &Vote, earlier: &[Vote], quorum: u64, policy: RejectionPolicy) -> bool {
    let agrees = |other: &&Vote| {
        let same_value = match (&vote.edited, &other.edited) {
            (Some(ours), Some(theirs)) => values_equal(ours, theirs),
            (ours, theirs) => ours == theirs,
        };
        other.by != vote.by && other.action == vote.action && same_value
    };
    let count = earlier.iter().filter(agrees).count() as u64 + 1;
    match (vote.action, policy) {
        (Action::Ask, _) => false,
        (Action::Reject, RejectionPolicy::SingleVeto) => true,
        (Action::Reject, RejectionPolicy::Majority) => count * 2 > quorum,
        _ => count >= quorum,
    }
}

impl<'a> Ballot<'a> {
    fn parse(data: &Value, value: &'a Value) -> Result<Self, ApiError> {
        let offered = || data["actions"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let name = value["action"].as_str().unwrap_or_default();
        let Some(action) = Action::parse(name).filter(|_| offered().any(|own| own == name)) else {
            let list = offered().collect::<Vec<_>>().join(", ");
            let hint = did_you_mean(name, offered());
            return Err(invalid_value(format!(
                "`resumeValue.action` must be one of: {list}{hint}"
            )));
        };
        let member = |key: &str| value.get(key).filter(|member| !member.is_null());
        let (feedback, edited) = match action {
            Action::Accept | Action::Reject => (member("feedback"), None),
            Action::Ask => (member("question").or(member("feedback")), None),
            Action::EditAccept => {
                let missing = || invalid_value("`edit-accept` needs `editedArtifactData`");
                (member("feedback"), Some(member("editedArtifactData").ok_or_else(missing)?))
            }
            Action::Refine => {
                let scope = value["refineFeedback"]["scope"].as_str();
                if !matches!(scope, Some("whole" | "section" | "items")) {
                    return Err(invalid_value(
                        "`refine` needs `refineFeedback`, with a `scope` of whole, section or items",
                    ));
                }
                (member("refineFeedback"), None)
            }
        };
        Ok(Self { action, feedback, edited })
    }
}

pub(super) fn outputs(
    action: &str,
    by: Option<&str>,
    feedback: Option<&Value>,
    value: Value,
) -> Object {
    Object::from_iter([
        ("action".to_owned(), action.into()),
        ("decided_by".to_owned(), by.into()),
        ("feedback".to_owned(), feedback.cloned().unwrap_or_default()),
        ("value".to_owned(), value),
    ])
}

fn rejection(by: Option<&str>, feedback: Option<&Value>) -> Failure {
    let who = by.map(|name| format!(" by `{name}`")).unwrap_or_default();
    let why = feedback.and_then(Value::as_str).map(|text| format!(": {}", excerpt(text)));
    let message = format!("the approval was rejected{who}{}", why.unwrap_or_default());
    Failure::permanent(ErrorCode::ApprovalRejected, "rejected", message)
        .with("decidedBy", by)
        .with("feedback", feedback.cloned().unwrap_or_default())
}
