//! A loop's results: what is kept of each pass, and how readers page through results that are too
//! large for an event.

use std::ops::Range;

use throughline_json::{self as json, Object, Value, excerpt, json};
use throughline_protocol::{ApiError, ErrorCode, Failure};

use crate::limits::MAX_OUTPUT_BYTES;
use crate::plan::{Collect, Loop, NodeIndex};
use crate::run::log::{ChildCompleted, PrivateOutputs};
use crate::run::{DecisionBuilder, Phase, Run, RunScope, TaskId};

/// The failure reason of a pass that had its effect, and then failed in `collect`.
pub(crate) const COLLECT_FAILED: &str = "collect";
/// Outputs up to this size take far less memory as one text than as the values that built them.
const COMPACTED_BYTES: usize = 8 << 10;
/// A page ends past this size, though it always has one pass.
const PAGE_BYTES: usize = 1 << 20;

/// A loop's outputs, for a range of its passes.
pub struct ResultsPage {
    pub outputs: Object,
    /// The first pass that is not on the page, if there is one.
    pub next: Option<usize>,
}

pub(crate) fn complete_pass(
    builder: &mut DecisionBuilder,
    task: TaskId,
    outputs: Object,
) -> Result<(), Failure> {
    let plan = builder.plan.clone();
    let node = &plan.nodes[task.node];
    let completed = match (node.looping.as_deref(), &node.collect) {
        // Nothing reads a compensation's outputs, and they must not fill the log before all is
        // undone.
        (Some(Loop::Undo { .. }), _) => ChildCompleted { outputs: Object::new(), collected: None },
        (_, Some(collect)) => evaluate_collect(builder, task, collect, outputs)?,
        (_, None) => {
            builder.check_loggable("the step's output", json::storable_object_size(&outputs))?;
            let outputs =
                if outputs.size() <= COMPACTED_BYTES { outputs.detached() } else { outputs };
            ChildCompleted { outputs, collected: None }
        }
    };
    builder.log_at(task, completed);
    Ok(())
}

/// Evaluates `collect`. The result is detached, since it would otherwise keep all of the pass's
/// outputs in memory.
fn evaluate_collect(
    builder: &mut DecisionBuilder,
    task: TaskId,
    collect: &Collect,
    outputs: Object,
) -> Result<ChildCompleted, Failure> {
    let read_later = only(&outputs, &Vec::from_iter(collect.read_later.iter().map(Vec::as_slice)));
    builder.check_loggable("the step's output", json::storable_object_size(&read_later))?;
    let (read_later, result) = (read_later.detached(), outputs.into());
    let value = builder.evaluate(|run, budget| {
        collect.value.render(&RunScope::of_task(run, task).with_result(&result), budget)
    });
    let fault = |code, message: &str| {
        Failure::permanent(code, COLLECT_FAILED, format!("`collect`: {message}"))
    };
    let value = value
        .map_err(|error| fault(ErrorCode::NodeConfigInvalid, &error.message))
        .and_then(|value| {
            let admitted = builder.check_loggable("its value", json::storable_size(&value));
            admitted.map(|()| value).map_err(|refusal| fault(refusal.code, &refusal.message))
        });
    match value {
        Ok(value) => Ok(ChildCompleted { outputs: read_later, collected: Some(value.detached()) }),
        Err(failure) => {
            // A compensation of this pass still needs these outputs.
            builder.log_at(task, PrivateOutputs { outputs: Some(read_later) });
            Err(failure)
        }
    }
}

/// The members that these paths lead to or through.
fn only(members: &Object, paths: &[&[String]]) -> Object {
    if paths.is_empty() || paths.iter().any(|path| path.is_empty()) {
        return if paths.is_empty() { Object::new() } else { members.clone() };
    }
    let kept = members.iter().filter_map(|(name, member)| {
        let within = paths.iter().filter(|path| path[0] == **name).map(|path| &path[1..]);
        let within = Some(Vec::from_iter(within)).filter(|within| !within.is_empty())?;
        let inner = member.as_object().map(|inner| only(inner, &within).into());
        Some((name.clone(), inner.unwrap_or_else(|| member.clone())))
    });
    kept.collect()
}

impl Run {
    /// The placeholder that events show for a loop's outputs, if those are too large for one.
    pub(crate) fn placeholder_for(&self, node: NodeIndex, outputs: &Object) -> Option<Object> {
        let count = |name| outputs.get(name).and_then(Value::as_array).map_or(0, Vec::len);
        (self.plan.nodes[node].looping.is_some() && outputs.size() > MAX_OUTPUT_BYTES).then(|| {
            let omitted = json!({"results": count("results"), "errors": count("errors"), "bytes": outputs.size()});
            Object::from_iter([("omitted", omitted)])
        })
    }

    /// The outputs of a loop that has completed, as a reader sees them, for up to `most` passes.
    pub fn results(&self, step: &str, from: usize, most: usize) -> Result<ResultsPage, ApiError> {
        let node = self.plan.index_by_id.get(step).copied();
        let Some(node) = node.filter(|node| self.plan.nodes[*node].looping.is_some()) else {
            return Err(ApiError::not_found(format!("the run has no loop `{}`", excerpt(step))));
        };
        let Phase::Completed(outputs) = self.phase(node) else {
            return Err(self.conflict(format!("the loop `{step}` has not completed")));
        };
        let list =
            |name| outputs.get(name).and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let (results, errors) = (list("results"), list("errors"));
        let errors_of = |Range { start, end }: Range<usize>| {
            let before =
                |pass| errors.partition_point(|error| error["index"].as_u64() < Some(pass as u64));
            &errors[before(start)..before(end)]
        };
        let from = from.min(results.len());
        let (mut to, mut bytes) = (from, 0);
        while to < results.len() && to - from < most && bytes < PAGE_BYTES {
            bytes +=
                errors_of(to..to + 1).iter().chain([&results[to]]).map(Value::size).sum::<usize>();
            to += 1;
        }
        let mut page = Object::from_iter([("results", Value::from_iter(&results[from..to]))]);
        if outputs.contains_key("errors") {
            page.insert("errors", Value::from_iter(errors_of(from..to)));
        }
        Ok(ResultsPage {
            outputs: self.shown_results(TaskId::step(node), page),
            next: (to < results.len()).then_some(to),
        })
    }
}
