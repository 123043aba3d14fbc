//! Voting on an approval: who may decide, and what each action does to the run.

use throughline_json::{Value, excerpt, json};
use throughline_protocol::{ApiError, ErrorCode, Failure, InterruptKind, Subject};

use crate::plan::Node;
use crate::run::interrupts::refine;
use crate::run::interrupts::votes::Votes;
use crate::run::log::{InterruptResolved, LogAppended, Vote, VoteRevoked};
use crate::run::schedule::start;
use crate::run::{DecisionBuilder, OpenInterrupt, Resolution, TaskId, Voter};
use crate::steps::api::check_schema;
use crate::steps::approval::{Action, Approval, Ballot, Start, outputs};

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

pub(crate) fn begin_approval(
    builder: &mut DecisionBuilder,
    task: TaskId,
    step: &Approval,
) -> Result<(), Failure> {
    let barred = builder.run.barred_at(task.node).unwrap_or_default();
    match builder.in_step(task, |context| step.start(&barred, context))? {
        Start::NotRequired { value } => {
            let accept = Action::Accept.as_str();
            let outputs = outputs(accept, None, Value::Null, value, Votes::default().listed(&[]));
            builder.complete_task(task, start::in_dialect(builder, task, outputs));
            Ok(())
        }
        Start::Ask { mut data } => {
            if let Some(dialect) = builder.plan.nodes[task.node].dialect {
                builder.in_step(task, |context| dialect.rewrite_question(&mut data, context))?;
            }
            builder.run.show_rounds(task.node, &mut data);
            let schema = step.resume_schema.as_ref();
            super::suspend(builder, task, InterruptKind::Approval, data, schema)
        }
    }
}

pub(crate) fn vote(
    builder: &mut DecisionBuilder,
    step: &Approval,
    open: &OpenInterrupt,
    resolution: &Resolution,
) -> Result<(), ApiError> {
    let (task, data) = (open.task, &open.request.data);
    let voter = open.eligible_voter(resolution.by.as_ref())?;
    let Ballot { action, feedback, edited } = Ballot::parse(data, &resolution.value)?;
    check_schema(step.resume_schema.as_ref(), "`resumeValue`", &resolution.value)?;
    if action == Action::Ask {
        let question = feedback.and_then(Value::as_str).unwrap_or("a question was asked");
        log_info(builder, task, question.to_owned(), json!({"action": action, "askedBy": voter}));
        return Ok(());
    }

    let mut votes = open.votes.clone();
    for Voter { name, .. } in open.voters().filter(|voter| resolution.revoked.contains(voter)) {
        votes.revoke(&name);
        let message = format!("the vote of `{name}` no longer counts: its key is revoked");
        log_info(builder, task, message, json!({"revoked": name}));
        builder.log_at(task, VoteRevoked { by: name });
    }
    let vote = Vote {
        by: voter.unwrap_or_default().to_owned(),
        action,
        edited: edited.cloned(),
        feedback: feedback.cloned(),
        key: resolution.key.clone(),
    };
    let is_repeat = votes.counted().any(|earlier| *earlier == vote);
    votes.cast(vote.clone());
    if votes.is_decided_by(&vote, quorum_of(data), step.rejection_policy) {
        decide_approval(builder, open, resolution, &vote, &votes);
    } else if !is_repeat {
        log_vote(builder, task, vote);
    }
    Ok(())
}

/// Acts on the vote that decides.
fn decide_approval(
    builder: &mut DecisionBuilder,
    open: &OpenInterrupt,
    resolution: &Resolution,
    vote: &Vote,
    votes: &Votes,
) {
    let (plan, task, is_refine) = (builder.plan.clone(), open.task, vote.action == Action::Refine);
    let resolved = InterruptResolved {
        action: Some(vote.action.to_string()),
        decision: (!is_refine)
            .then(|| if vote.action.accepts() { "granted" } else { "rejected" }.to_owned()),
        refine_feedback: vote.feedback.clone().filter(|_| is_refine),
        edited_artifact_data: vote.edited.clone(),
        ..open.resolved(Some(resolution))
    };
    let refinement = plan.refinement_closed_by(task.node).filter(|_| is_refine);
    let fails = match vote.action {
        Action::Reject => !super::completes_when_refused(builder, task),
        Action::Refine => refinement.is_none() && plan.nodes[task.node].must_be_accepted,
        _ => false,
    };
    if fails {
        builder.log_at(task, resolved);
        return builder.fail_task(task, with_votes(&plan.nodes[task.node], rejection(vote), votes));
    }
    let feedback = match is_refine {
        true => votes.combined_feedback(vote),
        false => vote.feedback.clone().unwrap_or_default(),
    };
    let value = vote.edited.as_ref().unwrap_or(&open.request.data["artifactData"]).clone();
    let outputs = outputs(vote.action.as_str(), vote.name(), feedback, value, votes.listed(&[]));
    match refinement {
        Some(refinement) => refine::send_back(builder, refinement, resolved, outputs),
        None => super::resume_task(builder, task, resolved, outputs),
    }
}

/// Logs a vote that does not decide. The protocol has no event of its own for that.
fn log_vote(builder: &mut DecisionBuilder, task: TaskId, vote: Vote) {
    let mut fields = json!({"action": vote.action, "votedBy": vote.by});
    if !builder.plan.nodes[task.node].is_sensitive() {
        (fields["feedback"], fields["edit"]) = (json!(vote.feedback), json!(vote.edited));
    }
    log_info(builder, task, format!("`{}` voted {}", vote.by, vote.action), fields);
    builder.log_at(task, vote);
}

fn log_info(builder: &mut DecisionBuilder, task: TaskId, message: String, fields: Value) {
    let (level, node_id) = ("info".to_owned(), builder.node_id(task));
    let fields = fields.as_object().cloned().unwrap_or_default();
    builder.log_at(task, LogAppended { level, message, node_id: Some(node_id), fields });
}

/// A gate that fails has no outputs, so its error lists the votes. Every snapshot copies an
/// error, so their edits are left to the log.
pub(crate) fn with_votes(gate: &Node, failure: Failure, votes: &Votes) -> Failure {
    let omitted: &[_] = if gate.is_sensitive() { &["edit", "feedback"] } else { &["edit"] };
    if votes.is_empty() { failure } else { failure.with("votes", votes.listed(omitted)) }
}

fn quorum_of(data: &Value) -> u64 {
    data["requiredApprovals"].as_u64().unwrap_or(1)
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
