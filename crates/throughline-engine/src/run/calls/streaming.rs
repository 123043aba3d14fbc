//! Text that a call gives before its reply is complete, which is logged as `output.chunk` events.

use throughline_json::Value;

use crate::plan::Sensitivity;
use crate::run::decision::DecisionBuilder;
use crate::run::log::{Attempt, OutputChunk, TaskId};

/// The host hands a chunk over again if it does not know whether its commit succeeded. The offset
/// tells such a repeat from new text.
pub(crate) fn handle_chunk(
    builder: &mut DecisionBuilder,
    attempt: Attempt,
    offset: usize,
    text: &str,
) {
    let is_shown = builder.plan.nodes[attempt.task.node].sensitive == Sensitivity::None;
    if is_shown && builder.run.awaits(attempt) && builder.task(attempt.task).streamed == offset {
        log_chunk(builder, attempt.task, text, false, None);
    }
}

/// Logs the last chunk, if the task has streamed any.
pub(super) fn end_stream(builder: &mut DecisionBuilder, task: TaskId, meta: Option<Value>) {
    if builder.task(task).streamed > 0 {
        log_chunk(builder, task, "", true, meta);
    }
}

/// A last chunk without `meta` tells a reader to drop what it has of this step's text.
pub(super) fn abandon_stream(builder: &mut DecisionBuilder, task: TaskId) {
    end_stream(builder, task, None);
}

fn log_chunk(
    builder: &mut DecisionBuilder,
    task: TaskId,
    text: &str,
    is_last: bool,
    meta: Option<Value>,
) {
    let (node_id, run_id) = (builder.node_id(task), builder.run.id.to_string());
    builder.log_at(task, OutputChunk { node_id, run_id, chunk: text.to_owned(), is_last, meta });
}
