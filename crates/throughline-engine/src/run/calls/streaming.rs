//! Text that a call gives before its reply is complete, which is logged as `output.chunk` events.

use throughline_json::Value;

use crate::plan::Sensitivity;
use crate::run::decision::DecisionBuilder;
use crate::run::log::{Attempt, OutputChunk, TaskId};

impl DecisionBuilder<'_> {
    /// The host hands a chunk over again if it does not know whether its commit succeeded. The offset
    /// tells such a repeat from new text.
    pub(crate) fn handle_chunk(&mut self, attempt: Attempt, offset: usize, text: &str) {
        let is_shown = self.plan.nodes[attempt.task.node].sensitive == Sensitivity::None;
        if is_shown && self.run.awaits(attempt) && self.task(attempt.task).streamed == offset {
            self.log_chunk(attempt.task, text, false, None);
        }
    }

    /// Logs the last chunk, if the task has streamed any.
    pub(super) fn end_stream(&mut self, task: TaskId, meta: Option<Value>) {
        if self.task(task).streamed > 0 {
            self.log_chunk(task, "", true, meta);
        }
    }

    /// A last chunk without `meta` tells a reader to drop what it has of this step's text.
    pub(super) fn abandon_stream(&mut self, task: TaskId) {
        self.end_stream(task, None);
    }

    fn log_chunk(&mut self, task: TaskId, text: &str, is_last: bool, meta: Option<Value>) {
        let (node_id, run_id) = (self.node_id(task), self.run.id.to_string());
        self.log_at(task, OutputChunk { node_id, run_id, chunk: text.to_owned(), is_last, meta });
    }
}
