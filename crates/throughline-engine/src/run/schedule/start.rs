//! Starts a task: asks its step what to do, and logs that.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::plan::Plan;
use crate::run::decision::DecisionBuilder;
use crate::run::log::{ChannelWritten, SleepSet, TaskId};
use crate::run::scope::RunScope;
use crate::run::state::Run;
use crate::steps::Step;
use crate::steps::api::StepContext;
use crate::steps::sleep::{self, Sleep};
use crate::steps::write::Write;

impl DecisionBuilder<'_> {
    /// Does the work of a task whose start was just logged. An error fails the task.
    pub(crate) fn begin_task(&mut self, task: TaskId) -> Result<(), Failure> {
        self.run.check_undoable(task)?;
        let plan = self.plan.clone();
        match &plan.nodes[task.node].step {
            Step::Compute(step) => {
                let outputs = self.in_step(task, |context| step.outputs(context))?;
                self.complete_task(task, outputs);
                Ok(())
            }
            Step::Call(_) | Step::Publish(_) | Step::Workflow(_) => self.begin_call(task),
            Step::Approval(step) => self.begin_approval(task, step),
            Step::Interrupt(step) => self.begin_interrupt(task, step),
            Step::Sleep(step) => self.begin_sleep(task, step),
            Step::Write(step) => self.write_channel(task, step),
        }
    }

    /// Lets a step evaluate its settings.
    pub(crate) fn in_step<T>(
        &mut self,
        task: TaskId,
        evaluate: impl FnOnce(&mut StepContext) -> T,
    ) -> T {
        self.evaluate(|run, budget| {
            evaluate(&mut StepContext { run: &RunScope::of_task(run, task), budget })
        })
    }

    /// A wait's outputs, under the names that the node's own type gives them.
    pub(crate) fn in_dialect(&self, task: TaskId, outputs: Object) -> Object {
        match self.plan.nodes[task.node].dialect {
            Some(dialect) => dialect.rewrite_outputs(outputs, self.now),
            None => outputs,
        }
    }

    /// The end is counted from the first start, so a pause does not lengthen a sleep.
    fn begin_sleep(&mut self, task: TaskId, step: &Sleep) -> Result<(), Failure> {
        let from = self.task(task).first_started_at;
        let until = self.in_step(task, |context| step.end(from, context))?;
        self.log_at(task, SleepSet { until });
        let end = self.run.wait_ends_at(task, self.task(task));
        if let Some(end) = end.filter(|end| *end <= self.now) {
            self.end_sleep(task, end);
        }
        Ok(())
    }

    /// `at` is the deadline that came due: the sleep's end, or an earlier timeout.
    pub(crate) fn end_sleep(&mut self, task: TaskId, at: Timestamp) {
        let state = self.task(task);
        if state.sleep_until.is_some_and(|until| at < until) {
            let message = "the step's timeout came before the end of its sleep";
            return self
                .fail_task(task, Failure::permanent(ErrorCode::RunTimeout, "timeout", message));
        }
        let outputs = sleep::outputs(at.millis_since(state.first_started_at));
        self.complete_task(task, self.in_dialect(task, outputs));
    }

    fn write_channel(&mut self, task: TaskId, write: &Write) -> Result<(), Failure> {
        let value = self.in_step(task, |context| write.value(context))?;
        self.check_loggable("the value", json::storable_size(&value))?;
        let name = &write.channel;
        if let Some((channel, held)) =
            self.plan.channels.get(name).zip(self.run.state.channels.as_ref())
        {
            channel.check(&held[name], &value).map_err(|fault| {
                let message = format!("the value for the channel `{name}` {fault}");
                Failure::permanent(ErrorCode::ValidationError, "channel-write", message)
            })?;
            let written = ChannelWritten {
                channel: name.clone(),
                value,
                reducer: channel.reducer,
                node_id: self.node_id(task),
                written_at: self.now,
            };
            self.log_at(task, written);
        }
        self.complete_task(task, Object::new());
        Ok(())
    }
}

impl Plan {
    /// Each channel before any write; nothing if there are none.
    pub(crate) fn initial_channels(&self) -> Option<Value> {
        let channels = &self.channels;
        let initial =
            channels.iter().map(|(name, channel)| (name.as_str(), channel.initial.clone()));
        (!channels.is_empty()).then(|| initial.collect())
    }
}

impl Run {
    /// Folds a write into its channel.
    pub(crate) fn reduce(&mut self, task: TaskId, value: Value, time: Timestamp) {
        if let Step::Write(write) = &self.plan.nodes[task.node].step
            && let Some(channel) = self.plan.channels.get(&write.channel)
            && let Some(channels) = &mut self.state.channels
            && let Some(held) = channels.get_mut(&write.channel)
        {
            channel.reduce(held, value, write.ttl, time);
        }
    }
}
