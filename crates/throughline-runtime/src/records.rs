//! Between the engine's records and the store's lines.

use std::sync::Arc;

use throughline_engine::plan::Plan;
use throughline_engine::run::{Record, Run};
use throughline_protocol::{EventType, RunId, RunStatus, Timestamp};
use throughline_store::{Entry, Line, Lines, StoreError};

pub(crate) fn push_records(lines: &mut Lines, plan: &Plan, records: &[Record]) {
    for Record { kind, private, unit, payload } in records {
        let subject = &unit.map(|unit| plan.id_of(unit)).unwrap_or_default();
        lines.push(Line { private: *private, kind, subject, payload });
    }
}

pub(crate) fn fold(id: RunId, plan: Arc<Plan>, log: &[Entry]) -> Result<Run, StoreError> {
    let mut run = Run::empty(id, plan);
    for entry in log {
        entry.lines.iter().try_for_each(|line| fold_line(&mut run, line, entry.time))?;
    }
    Ok(run)
}

/// Takes one stored line into a run's state.
pub fn fold_line(run: &mut Run, line: Line, time: Timestamp) -> Result<(), StoreError> {
    run.fold(line.kind, line.subject, line.payload, time)
        .map_err(|error| StoreError::Damaged(format!("in the run {}, {error}", run.id())))
}

/// If the entry ends its run: how, and the payload of the terminal event.
pub fn terminal_event(entry: &Entry) -> Option<(RunStatus, &str)> {
    let line = entry.lines.iter().last()?;
    Some((EventType::parse(line.kind)?.terminal_status()?, line.payload))
}
