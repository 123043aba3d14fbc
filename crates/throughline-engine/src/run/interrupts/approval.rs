//! The `approval` step: who may decide, and what each action does.

use throughline_expr::Budget;
use throughline_json::{Object, Value, excerpt, json};
use throughline_protocol::suggest::did_you_mean;
use throughline_protocol::{ApiError, ErrorCode, Failure, InterruptKind, Subject};

use super::votes::Votes;
use super::{check_schema, invalid_value};
use crate::flow::Sensitivity;
use crate::plan::{Action, Approval};
use crate::run::decision::DecisionBuilder;
use crate::run::payloads::{InterruptResolved, LogAppended, Vote, VoteStruck};
use crate::run::scope::{RunScope, expression_failure};
use crate::run::{OpenInterrupt, Resolution, TaskId, Voter};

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

impl Action {
    pub fn accepts(self) -> bool {
        matches!(self, Self::Accept | Self::EditAccept)
    }
}

impl InterruptResolved {
    /// Whether it ends an approval in any way but by accepting it.
    pub(crate) fn is_refusal(&self) -> bool {
        let action = self.action.as_deref().and_then(Action::parse);
        self.kind == InterruptKind::Approval && !action.is_some_and(Action::accepts)
    }
}

impl OpenInterrupt {
    /// Whether an answer from this key, or with none from a token alone, would be taken.
    pub fn check_voter(&self, by: Option<&Subject>) -> Result<(), ApiError> {
        match self.request.kind {
            InterruptKind::Approval => self.eligible_voter(by).map(drop),
            _ => Ok(()),
        }
    }

    /// The name that a vote counts under. It comes from the credential, never from `decidedBy`.
    /// A token alone has no name, so it serves only where it does not matter who decides.
    fn eligible_voter<'a>(&self, by: Option<&'a Subject>) -> Result<Option<&'a str>, ApiError> {
        let forbidden = |message: String| Err(ApiError::new(ErrorCode::Forbidden, message));
        let data = &self.request.data;
        let approvers = data["approversList"].as_array();
        match by.map(|subject| subject.subject_id.as_str()) {
            None if approvers.is_some() || quorum_of(data) > 1 || self.barred.is_some() => {
                let message = "this approval counts who decides; send an approver's API key too";
                forbidden(message.to_owned())
            }
            Some(name) if approvers.is_some_and(|names| names.iter().all(|own| own != name)) => {
                forbidden(format!("the key `{name}` is not among this step's approvers"))
            }
            Some(name) if self.barred.iter().flatten().any(|barred| barred == name) => {
                forbidden(format!("`{name}` started this run, so someone else must decide"))
            }
            voter => Ok(voter),
        }
    }
}

impl DecisionBuilder<'_> {
    pub(crate) fn begin_approval(&mut self, task: TaskId, step: &Approval) -> Result<(), Failure> {
        let barred = self.run.barred_at(task.node).unwrap_or_default();
        match self.in_step(task, |scope, budget| opening(step, &barred, scope, budget))? {
            Opening::NotRequired(value) => {
                let accept = Action::Accept.as_str();
                let outputs = outputs(accept, None, Value::Null, value, &Votes::default());
                self.complete_step(task, self.in_dialect(task, outputs));
                Ok(())
            }
            Opening::Ask(mut data) => {
                self.ask_in_dialect(task, &mut data)?;
                self.run.show_rounds(task.node, &mut data);
                self.suspend(task, InterruptKind::Approval, data, step.resume_schema.as_ref())
            }
        }
    }

    pub(crate) fn vote(
        &mut self,
        task: TaskId,
        step: &Approval,
        open: &OpenInterrupt,
        resolution: &Resolution,
    ) -> Result<(), ApiError> {
        let data = &open.request.data;
        let voter = open.eligible_voter(resolution.by.as_ref())?;
        let Ballot { action, feedback, edited } = Ballot::parse(data, &resolution.value)?;
        check_schema(step.resume_schema.as_ref(), "`resumeValue`", &resolution.value)?;
        if action == Action::Ask {
            let question = feedback.and_then(Value::as_str).unwrap_or("a question was asked");
            self.note(task, question.to_owned(), json!({"action": action, "askedBy": voter}));
            return Ok(());
        }

        let mut tally = open.votes.clone();
        for Voter { name, .. } in open.voters().filter(|voter| resolution.revoked.contains(voter)) {
            tally.strike(&name);
            let message = format!("the vote of `{name}` no longer counts: its key is revoked");
            self.note(task, message, json!({"revoked": name}));
            self.log_at(task, VoteStruck { by: name });
        }
        let vote = Vote {
            by: voter.unwrap_or_default().to_owned(),
            action,
            edited: edited.cloned(),
            feedback: feedback.cloned(),
            key: resolution.key.clone(),
        };
        let is_repeat = tally.counted().any(|earlier| *earlier == vote);
        tally.cast(vote.clone());
        if tally.is_decided_by(&vote, quorum_of(data), step.rejection_policy) {
            let resolved = self.resolved_by(task, open, resolution);
            self.close_gate(task, resolved, &vote, &tally, &data["artifactData"]);
        } else if !is_repeat {
            self.keep_vote(task, vote);
        }
        Ok(())
    }

    /// Acts on the vote that decides. `value` is what was being decided on.
    fn close_gate(
        &mut self,
        task: TaskId,
        resolved: InterruptResolved,
        vote: &Vote,
        tally: &Votes,
        value: &Value,
    ) {
        let (plan, is_refine) = (self.plan.clone(), vote.action == Action::Refine);
        let resolved = InterruptResolved {
            action: Some(vote.action.to_string()),
            decision: (!is_refine)
                .then(|| if vote.action.accepts() { "granted" } else { "rejected" }.to_owned()),
            refine_feedback: vote.feedback.clone().filter(|_| is_refine),
            edited_artifact_data: vote.edited.clone(),
            ..resolved
        };
        let refinement = plan.refinement_closed_by(task.node).filter(|_| is_refine);
        let fails = match vote.action {
            Action::Reject => !self.completes_when_refused(task),
            Action::Refine => refinement.is_none() && plan.nodes[task.node].ties.must_be_accepted,
            _ => false,
        };
        if fails {
            self.log_at(task, resolved);
            return self.fail_step(task, self.with_votes(task, rejection(vote), tally));
        }
        let feedback = match is_refine {
            true => tally.joint_feedback(vote),
            false => vote.feedback.clone().unwrap_or_default(),
        };
        let value = vote.edited.as_ref().unwrap_or(value).clone();
        let outputs = outputs(vote.action.as_str(), vote.name(), feedback, value, tally);
        let outputs = self.in_dialect(task, outputs);
        match refinement {
            Some(refinement) => self.send_back(refinement, resolved, outputs),
            None => self.resume_step(task, resolved, outputs),
        }
    }

    /// Logs a vote that does not decide. The protocol has no event of its own for that.
    fn keep_vote(&mut self, task: TaskId, vote: Vote) {
        let mut fields = json!({"action": vote.action, "votedBy": vote.by});
        if !self.is_sensitive(task) {
            (fields["feedback"], fields["edit"]) = (json!(vote.feedback), json!(vote.edited));
        }
        self.note(task, format!("`{}` voted {}", vote.by, vote.action), fields);
        self.log_at(task, vote);
    }

    fn note(&mut self, task: TaskId, message: String, fields: Value) {
        let (level, node_id) = ("info".to_owned(), self.node_id(task));
        let fields = fields.as_object().cloned().unwrap_or_default();
        self.log_at(task, LogAppended { level, message, node_id, fields });
    }

    fn is_sensitive(&self, task: TaskId) -> bool {
        self.plan.nodes[task.node].sensitive != Sensitivity::None
    }

    /// A gate that fails has no outputs, so its error lists the votes. Every snapshot copies an
    /// error, so their edits are left to the log.
    pub(crate) fn with_votes(&self, task: TaskId, failure: Failure, tally: &Votes) -> Failure {
        let omitted: &[_] = if self.is_sensitive(task) { &["edit", "feedback"] } else { &["edit"] };
        if tally.is_empty() { failure } else { failure.with("votes", tally.listed(omitted)) }
    }
}

fn opening(
    step: &Approval,
    barred: &[String],
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Opening, Failure> {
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
        let eligible = names.iter().filter(|name| !barred.contains(name)).count();
        if eligible < quorum as usize {
            let others = if eligible < names.len() { " who did not start the run" } else { "" };
            let message =
                format!("a quorum of {quorum} cannot be met by {eligible} approvers{others}");
            return Err(Failure::permanent(ErrorCode::NodeConfigInvalid, "quorum", message));
        }
        data["approversList"] = names.into();
    }
    Ok(Opening::Ask(data))
}

fn quorum_of(data: &Value) -> u64 {
    data["requiredApprovals"].as_u64().unwrap_or(1)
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

pub(crate) fn outputs(
    action: &str,
    by: Option<&str>,
    feedback: Value,
    value: Value,
    tally: &Votes,
) -> Object {
    Object::from_iter([
        ("action", action.into()),
        ("decided_by", by.into()),
        ("feedback", feedback),
        ("value", value),
        ("votes", tally.listed(&[])),
    ])
}

fn rejection(vote: &Vote) -> Failure {
    let who = vote.name().map(|name| format!(" by `{name}`")).unwrap_or_default();
    let why = vote.comment().map(|text| format!(": {}", excerpt(text))).unwrap_or_default();
    let (reason, message) = match vote.action {
        Action::Refine => ("changes-requested", format!("changes were requested{who}{why}")),
        _ => ("rejected", format!("the approval was rejected{who}{why}")),
    };
    Failure::permanent(ErrorCode::ApprovalRejected, reason, message)
        .with("decidedBy", vote.name())
        .with("feedback", vote.feedback.clone().unwrap_or_default())
}
