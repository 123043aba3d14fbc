//! Text that a call gives before its reply is complete, which is logged as `output.chunk` events.

use throughline_json::Value;

use crate::run::log::OutputChunk;
use crate::run::{Attempt, DecisionBuilder, TaskId};

/// The host hands a chunk over again if it does not know whether its commit succeeded. The offset
/// tells such a repeat from new text.
pub(crate) fn handle_chunk(
    builder: &mut DecisionBuilder,
    attempt: Attempt,
    offset: usize,
    text: &str,
) {
    let is_shown = !builder.plan.nodes[attempt.task.node].is_sensitive();
    if is_shown && builder.run.awaits(attempt) && builder.task(attempt.task).streamed == offset {
        builder.log_at(attempt.task, chunk_of(builder, attempt.task, text));
    }
}

/// Logs the last chunk, if the task has streamed any. One without `meta` tells a reader to drop what
/// it has of this step's text.
pub(super) fn end_stream(builder: &mut DecisionBuilder, task: TaskId, meta: Option<Value>) {
    if builder.task(task).streamed > 0 {
        builder.log_at(task, OutputChunk { is_last: true, meta, ..chunk_of(builder, task, "") });
    }
}

fn chunk_of(builder: &DecisionBuilder, task: TaskId, text: &str) -> OutputChunk {
    let (node_id, run_id) = (builder.node_id(task), builder.run.id.to_string());
    OutputChunk { node_id, run_id, chunk: text.to_owned(), is_last: false, meta: None }
}
