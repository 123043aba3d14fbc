//! Who started a run, and so may not decide its approvals under `self_approval: false`.

use throughline_protocol::Subject;

use crate::plan::NodeIndex;
use crate::run::log::AlsoStartedBy;
use crate::run::{DecisionBuilder, Run};
use crate::steps::Step;

impl Run {
    /// What expressions see as `run.started_by`. No key's name has a slash. A child, a retry and a
    /// branch all have the owner of the run that they come from.
    pub(crate) fn started_by(&self) -> Option<String> {
        let owner = &self.state.started.as_ref()?.owner.subject;
        Some(match owner.issuer == Subject::TRIGGER_ISSUER {
            true => format!("trigger/{}", owner.subject_id),
            false => owner.subject_id.clone(),
        })
    }

    /// The names that may not decide an approval, or `None` if it allows self-approval.
    pub(crate) fn barred_at(&self, gate: NodeIndex) -> Option<Vec<String>> {
        let Step::Approval(gate) = &self.plan.nodes[gate].step else { return None };
        let starters = || self.started_by().into_iter().chain(self.state.co_starters.clone());
        (!gate.allows_self_approval).then(|| starters().collect())
    }
}

/// Records who, beside the owner, made a retry or a branch that this run comes from.
pub(crate) fn add_starters(builder: &mut DecisionBuilder, names: impl IntoIterator<Item = String>) {
    let known = |name: &String| {
        builder.run.state.co_starters.contains(name)
            || builder.run.started_by().as_ref() == Some(name)
    };
    let names = Vec::from_iter(names.into_iter().filter(|name| !known(name)));
    if !names.is_empty() {
        builder.log(AlsoStartedBy { names });
    }
}
