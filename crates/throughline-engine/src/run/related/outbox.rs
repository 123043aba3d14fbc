//! A run's messages to other runs. They follow from its log, and each stays in the outbox until a
//! record says that it was delivered. Delivering one twice is harmless.

use throughline_protocol::RunId;

use crate::run::lifecycle::control::PARENT_CANCELLED;
use crate::run::log::{OutboxDelivered, Payload};
use crate::run::{DecisionBuilder, Input, Phase, Run, TaskId};
use crate::steps::Step;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Outbox {
    /// Every message that the run has sent, of which the first `delivered` are known to have arrived.
    messages: Vec<Message>,
    delivered: usize,
    /// Whether the parent waits for a report even though it has cancelled the run.
    pub is_report_requested: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Message {
    Report(RunId),
    Cancel(RunId),
    CancelAndReport(RunId),
}

impl Outbox {
    fn undelivered(&self) -> &[Message] {
        self.messages.get(self.delivered..).unwrap_or_default()
    }
}

impl Run {
    pub fn has_outbox_messages(&self) -> bool {
        !self.state.lineage.outbox.undelivered().is_empty() && !self.state.lineage.is_replay()
    }

    /// About the size of what [`Run::outbox`] gives.
    pub fn outbox_bytes(&self) -> usize {
        const EACH: usize = 256;
        let size = |message: &Message| match message {
            Message::Report(_) => EACH + self.report().map_or(0, |report| report.size()),
            Message::Cancel(_) | Message::CancelAndReport(_) => EACH,
        };
        self.state.lineage.outbox.undelivered().iter().map(size).sum()
    }

    /// The undelivered messages, each as an input for another run, and the input that tells this
    /// run that they have all been delivered.
    pub fn outbox(&self) -> (Vec<(RunId, Input)>, Input) {
        let outbox = &self.state.lineage.outbox;
        let messages = outbox.undelivered().iter().filter(|_| self.has_outbox_messages());
        let inputs = messages.filter_map(|message| match message {
            Message::Report(parent) => {
                Some((parent.clone(), Input::ChildRunEnded(self.report()?.detached().into())))
            }
            Message::CancelAndReport(child) => Some((child.clone(), Input::CancelAndReport)),
            Message::Cancel(child) => {
                let (reason, by) = (Some(PARENT_CANCELLED.to_owned()), self.id.to_string());
                Some((child.clone(), Input::Cancel { reason, by }))
            }
        });
        (inputs.collect(), Input::OutboxDelivered { through: outbox.messages.len() })
    }
}

pub(crate) fn record_delivered(builder: &mut DecisionBuilder, through: usize) {
    if through > builder.run.state.lineage.outbox.delivered {
        builder.log(OutboxDelivered { through });
    }
}

/// Folds the records that send or deliver messages. It must see the state from before the record.
pub(crate) fn apply(run: &mut Run, task: Option<TaskId>, payload: &Payload) {
    let outbox = &mut run.state.lineage.outbox;
    match (payload, task) {
        (Payload::OutboxDelivered(done), _) => outbox.delivered = done.through,
        // A parent that cancelled the run needs no report, unless it has asked for one.
        (Payload::RunCancelled(cancelled), _)
            if cancelled.parent_run_id.is_some() && !outbox.is_report_requested => {}
        (Payload::RunCompleted(_) | Payload::RunFailed(_) | Payload::RunCancelled(_), _) => {
            send_report(run)
        }
        (Payload::ReportRequested(_), _) => {
            outbox.is_report_requested = true;
            if run.state.end.is_some() {
                send_report(run);
            }
        }
        (Payload::CancelRequested(_), Some(task)) => {
            if let Phase::AwaitingChildRun(child) = run.task(task).phase.clone() {
                run.state.lineage.outbox.messages.push(Message::CancelAndReport(child));
            }
        }
        (Payload::NodeFailed(_) | Payload::NodeCancelled(_), Some(task)) => send_cancels(run, task),
        _ => {}
    }
}

fn send_report(run: &mut Run) {
    let report = run.parent().cloned().map(Message::Report);
    run.state.lineage.outbox.messages.extend(report);
}

/// Cancels the child runs that a task which has just ended, or its children, were waiting for.
fn send_cancels(run: &mut Run, ended: TaskId) {
    let step = &run.plan.nodes[ended.node].step;
    if !matches!(step, Step::Workflow(child) if child.propagates_cancellation) {
        return;
    }
    let cancels = run.tasks_within(ended).filter_map(|(_, state)| match &state.phase {
        Phase::AwaitingChildRun(child) => Some(Message::Cancel(child.clone())),
        _ => None,
    });
    let cancels = Vec::from_iter(cancels);
    run.state.lineage.outbox.messages.extend(cancels);
}
