//! Starts a task: asks its step what to do, and logs that.

use throughline_json::{self as json, Object, Value};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::run::interrupts::approval;
use crate::run::log::{ChannelWritten, SleepSet};
use crate::run::{DecisionBuilder, Run, TaskId, calls, interrupts};
use crate::steps::Step;
use crate::steps::sleep::{self, Sleep};
use crate::steps::write::Write;

/// Does the work of a task whose start was just logged. An error fails the task.
pub(crate) fn begin_task(builder: &mut DecisionBuilder, task: TaskId) {
    try_begin(builder, task).unwrap_or_else(|failure| builder.fail_task(task, failure));
}

fn try_begin(builder: &mut DecisionBuilder, task: TaskId) -> Result<(), Failure> {
    builder.run.check_undoable(task)?;
    let plan = builder.plan.clone();
    match &plan.nodes[task.node].step {
        Step::Compute(step) => {
            let outputs = builder.in_step(task, |context| step.outputs(context))?;
            builder.complete_task(task, outputs);
            Ok(())
        }
        Step::Call(_) | Step::Publish(_) | Step::Workflow(_) => calls::begin_call(builder, task),
        Step::Approval(step) => approval::begin_approval(builder, task, step),
        Step::Interrupt(step) => interrupts::begin_interrupt(builder, task, step),
        Step::Sleep(step) => begin_sleep(builder, task, step),
        Step::Write(step) => write_channel(builder, task, step),
    }
}

/// A wait's outputs, under the names that the node's own type gives them.
pub(crate) fn in_dialect(builder: &DecisionBuilder, task: TaskId, outputs: Object) -> Object {
    match builder.plan.nodes[task.node].dialect {
        Some(dialect) => dialect.rewrite_outputs(outputs, builder.now),
        None => outputs,
    }
}

/// Begins a sleep. Its end is counted from the first start, so a pause does not lengthen it.
fn begin_sleep(builder: &mut DecisionBuilder, task: TaskId, step: &Sleep) -> Result<(), Failure> {
    let from = builder.task(task).first_started_at;
    let until = builder.in_step(task, |context| step.end(from, context))?;
    builder.log_at(task, SleepSet { until });
    let end = builder.run.wait_ends_at(task, builder.task(task));
    if let Some(end) = end.filter(|end| *end <= builder.now) {
        end_sleep(builder, task, end);
    }
    Ok(())
}

/// `at` is the deadline that came due: the sleep's end, or an earlier timeout.
pub(crate) fn end_sleep(builder: &mut DecisionBuilder, task: TaskId, at: Timestamp) {
    let state = builder.task(task);
    if state.sleep_until.is_some_and(|until| at < until) {
        let message = "the step's timeout came before the end of its sleep";
        return builder
            .fail_task(task, Failure::permanent(ErrorCode::RunTimeout, "timeout", message));
    }
    let outputs = sleep::outputs(at.millis_since(state.first_started_at));
    builder.complete_task(task, in_dialect(builder, task, outputs));
}

fn write_channel(
    builder: &mut DecisionBuilder,
    task: TaskId,
    write: &Write,
) -> Result<(), Failure> {
    let value = builder.in_step(task, |context| write.value(context))?;
    builder.check_loggable("the value", json::storable_size(&value))?;
    let name = &write.channel;
    if let Some((channel, held)) =
        builder.plan.channels.get(name).zip(builder.run.state.channels.as_ref())
    {
        channel.check(&held[name], &value).map_err(|fault| {
            let message = format!("the value for the channel `{name}` {fault}");
            Failure::permanent(ErrorCode::ValidationError, "channel-write", message)
        })?;
        let written = ChannelWritten {
            channel: name.clone(),
            value,
            reducer: channel.reducer,
            node_id: builder.node_id(task),
            written_at: builder.now,
        };
        builder.log_at(task, written);
    }
    builder.complete_task(task, Object::new());
    Ok(())
}

/// Folds a write into its channel.
pub(crate) fn reduce(run: &mut Run, task: TaskId, value: Value, time: Timestamp) {
    if let Step::Write(write) = &run.plan.nodes[task.node].step
        && let Some(channel) = run.plan.channels.get(&write.channel)
        && let Some(channels) = &mut run.state.channels
        && let Some(held) = channels.get_mut(&write.channel)
    {
        channel.reduce(held, value, write.ttl, time);
    }
}
