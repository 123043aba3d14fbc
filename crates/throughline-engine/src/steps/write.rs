//! The `write` step, and a run's channels.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::plan::channel::Write;
use crate::plan::{Plan, Step};
use crate::run::decision::DecisionBuilder;
use crate::run::payloads::ChannelWritten;
use crate::run::scope::expression_failure;
use crate::run::{Run, TaskId};

impl Plan {
    /// Each channel before any write; nothing if there are none.
    pub(crate) fn initial_channels(&self) -> Option<Value> {
        let channels = &self.flow.channels;
        let initial =
            channels.iter().map(|(name, channel)| (name.as_str(), channel.initial.clone()));
        (!channels.is_empty()).then(|| initial.collect())
    }
}

impl Run {
    pub(crate) fn reduce(&mut self, task: TaskId, value: Value, time: Timestamp) {
        if let Step::Write(write) = &self.plan.nodes[task.node].step
            && let Some(channel) = self.plan.flow.channels.get(&write.channel)
            && let Some(channels) = &mut self.state.channels
            && let Some(held) = channels.get_mut(&write.channel)
        {
            channel.reduce(held, value, write, time);
        }
    }
}

impl DecisionBuilder<'_> {
    pub(crate) fn write(&mut self, task: TaskId, write: &Write) -> Result<(), Failure> {
        let value = self.in_step(task, |scope, budget| match &write.value {
            Some(value) => value.render(scope, budget).map_err(expression_failure("value")),
            None => Ok(scope.ports(budget)?.into_values().next().unwrap_or_default()),
        })?;
        self.admit("the value", json::storable_size(&value))?;
        let name = &write.channel;
        if let Some((channel, held)) =
            self.plan.flow.channels.get(name).zip(self.run.state.channels.as_ref())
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
        self.complete_step(task, Object::new());
        Ok(())
    }
}
