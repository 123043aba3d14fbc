//! A run's messages to other runs. They follow from its log, and each stays in the outbox until a
//! record says that it was delivered. Delivering one twice is harmless.

use throughline_protocol::RunId;

use crate::run::decision::DecisionBuilder;
use crate::run::input::Input;
use crate::run::lifecycle::control::PARENT_CANCELLED;
use crate::run::log::OutboxDelivered;
use crate::run::related::Lineage;
use crate::run::state::Run;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum OutboxMessage {
    Report(RunId),
    Cancel(RunId),
    CancelAndReport(RunId),
}

impl DecisionBuilder<'_> {
    pub(crate) fn record_delivered(&mut self, through: usize) {
        if through > self.run.state.lineage.delivered {
            self.log(OutboxDelivered { through });
        }
    }
}

impl Run {
    pub fn has_outbox_messages(&self) -> bool {
        let lineage = &self.state.lineage;
        lineage.outbox.len() > lineage.delivered && !lineage.is_replay()
    }

    /// About the size of what [`Run::outbox`] gives.
    pub fn outbox_bytes(&self) -> usize {
        const EACH: usize = 256;
        let Lineage { outbox, delivered, .. } = &self.state.lineage;
        let size = |message: &OutboxMessage| match message {
            OutboxMessage::Report(_) => EACH + self.report().map_or(0, |report| report.size()),
            OutboxMessage::Cancel(_) | OutboxMessage::CancelAndReport(_) => EACH,
        };
        outbox.iter().skip(*delivered).map(size).sum()
    }

    /// The undelivered messages, each as an input for another run, and the input that tells this
    /// run that they have all been delivered.
    pub fn outbox(&self) -> (Vec<(RunId, Input)>, Input) {
        let Lineage { outbox, delivered, .. } = &self.state.lineage;
        let owed = outbox.iter().skip(*delivered).filter(|_| self.has_outbox_messages());
        let owed = owed.filter_map(|message| match message {
            OutboxMessage::Report(parent) => {
                Some((parent.clone(), Input::ChildRunEnded(self.report()?.detached().into())))
            }
            OutboxMessage::CancelAndReport(child) => Some((child.clone(), Input::CancelAndReport)),
            OutboxMessage::Cancel(child) => {
                let (reason, by) = (Some(PARENT_CANCELLED.to_owned()), self.id.to_string());
                Some((child.clone(), Input::Cancel { reason, by }))
            }
        });
        (owed.collect(), Input::OutboxDelivered { through: outbox.len() })
    }
}
