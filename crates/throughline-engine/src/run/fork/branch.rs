//! A branch continues from a point in its source's log as a new run, and makes its calls under new
//! idempotency keys.

use throughline_protocol::{ApiError, ErrorCode, EventType, RunId, Timestamp};

use crate::run::interrupts::starters;
use crate::run::log::{ForkMode, KeysShared, LogRecord, Reopened, RunStarted};
use crate::run::{DecisionBuilder, Fork, History, Run, RunOptions, TaskId};

impl<'a> History<'a> {
    /// Gives the error with which [`History::branch`] would refuse this point in the log.
    pub fn check_branch(&self, from_sequence: u64) -> Result<(), ApiError> {
        let inherited = self.before_branch(from_sequence)?;
        // Only an inherited decision can forbid a branch, so most logs need no fold.
        if barred_decisions(self.run, inherited).next().is_none() {
            return Ok(());
        }
        let run = Run::of_log(self.run.id.clone(), &self.run.plan, inherited)?;
        check_spends_no_approval(&run, inherited)
    }

    /// The records that a branch from this event inherits.
    fn before_branch(&self, from_sequence: u64) -> Result<&[LogRecord<'a>], ApiError> {
        let cut = self.position_of(from_sequence)?;
        Ok(if from_sequence == 0 { &[] } else { &self.log[..cut] })
    }

    /// Each option of `overlay` that is set replaces the source's. Its inputs are not read.
    pub fn branch(
        &self,
        id: RunId,
        from_sequence: u64,
        overlay: RunOptions,
        now: Timestamp,
    ) -> Result<Fork<'a>, ApiError> {
        let (cut, plan) = (self.position_of(from_sequence)?, &self.run.plan);
        let mut fork = self.forked(ForkMode::Branch);
        fork.configurable = overlay.check_labels(plan)?.or(fork.configurable);
        fork.tags = overlay.tags.or(fork.tags);
        fork.metadata = overlay.metadata.or(fork.metadata);

        let inherited = self.before_branch(from_sequence)?.to_vec();
        let mut run = Run::of_log(id, plan, &inherited)?;
        check_spends_no_approval(&run, &inherited)?;
        let afresh =
            |(task, _)| (task, Reopened { identity: None, child: None, side_effect: None });
        let active_tasks = run.active_tasks().map(afresh).collect();
        let mut builder = DecisionBuilder::new(&mut run, now);
        if let Some(started) = self.run.state.started.as_ref().filter(|_| inherited.is_empty()) {
            let (tags, metadata) = (fork.tags.clone(), fork.metadata.clone());
            builder.hide(self.log[0].open(plan)?.hidden);
            builder.log(RunStarted { tags, metadata, ..started.clone() });
            for record in self.log[1..cut].iter().filter(|record| record.task.is_none()) {
                builder.log(record.parse(plan)?);
            }
        }
        super::continue_fork(&mut builder, fork, active_tasks);
        starters::add_starters(&mut builder, self.starters());
        let shared = self.run.own_keys_in_use().into_iter();
        let node_ids = Vec::from_iter(shared.map(|task| builder.node_id(task)));
        if !node_ids.is_empty() {
            builder.log(KeysShared { node_ids });
        }
        let decision = builder.yield_to_tick();
        Ok(Fork { inherited, run, decision })
    }
}

/// Refuses a branch that inherits a decision under `self_approval: false`. Whoever branches could
/// otherwise repeat alone what they were barred from approving.
fn check_spends_no_approval(run: &Run, inherited: &[LogRecord]) -> Result<(), ApiError> {
    let is_passed =
        |gate: &TaskId| gate.child.is_some() || run.phase(gate.node).outputs().is_some();
    let Some(gate) = barred_decisions(run, inherited).find(is_passed) else { return Ok(()) };
    let message = format!(
        "`{}` has `self_approval: false`, so its decision holds for one run; branch from its start, or retry the run",
        run.plan.nodes[gate.node].id
    );
    Err(ApiError::new(ErrorCode::ForkPointInvalid, message))
}

/// The approvals with `self_approval: false` that have a decision in these records.
fn barred_decisions(run: &Run, records: &[LogRecord]) -> impl Iterator<Item = TaskId> {
    let decisions =
        records.iter().filter(|record| record.event() == Some(EventType::InterruptResolved));
    decisions.filter_map(|record| record.task).filter(|gate| run.barred_at(gate.node).is_some())
}
