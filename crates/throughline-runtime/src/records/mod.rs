//! Converts the engine's decisions into writes for the store, and stored records back into run
//! state.

pub(crate) mod accounts;
pub(crate) mod cipher;
pub(crate) mod queue;

use throughline_engine::plan::Plan;
use throughline_engine::run::{Decision, NewRecord, Run};
use throughline_protocol::Timestamp;
use throughline_store::{
    Digest, Entity, Entry, Expected, Progress, Record, Records, RemoteCalls, RunWrite, StoreError,
    tag_digest,
};

use crate::commands::callbacks::successor_tag;
use crate::queries::summary;

pub(crate) fn push_records(out: &mut Records, plan: &Plan, records: &[NewRecord]) {
    for NewRecord { kind, private, task, payload, sealed } in records {
        let subject = &task.map(|task| plan.id_of(task)).unwrap_or_default();
        out.push_sealed(Record { private: *private, kind, subject, payload }, sealed.as_deref());
    }
}

pub(crate) fn progress_of(run: &Run, wake_at: Option<Timestamp>) -> Progress {
    let calling = run.calls_in_flight().next().is_some();
    let (status, next_sequence) = (run.status(), run.next_sequence());
    Progress { status, next_sequence, wake_at, calling, deferred: None }
}

/// The write for a decision that was made outside the run's driver. It must ask for no call.
pub(crate) fn write_of(
    run: &Run,
    workflow: &Entity,
    expected: Expected,
    decision: &Decision,
) -> RunWrite {
    let mut records = Records::default();
    push_records(&mut records, run.plan(), &decision.records);
    RunWrite {
        id: run.id().clone(),
        workflow: workflow.clone(),
        expected,
        progress: progress_of(run, decision.wake_at),
        records,
        remote_calls: RemoteCalls::default(),
        firing: None,
        queueing: queue::queueing(run, expected, None),
        tags: tags_of(run, expected),
        summary: summary::to_store(run),
        parent: None,
        // This charges nothing, but keeps the account from expiring before the run next commits.
        charge: accounts::charge(run, run.spending()),
    }
}

/// A run's tags never change, so only its first write carries them.
pub(crate) fn tags_of(run: &Run, expected: Expected) -> Vec<Digest> {
    match expected {
        Expected::New { .. } => {
            let own = run.tags().iter().map(|tag| tag_digest(tag));
            own.chain(run.callback_predecessors().iter().map(successor_tag)).collect()
        }
        Expected::Version(_) => Vec::new(),
    }
}

/// Folds a log entry into a run. The run's values share the entry's text instead of copying it.
pub(crate) fn fold_entry(run: &mut Run, entry: &Entry) -> Result<(), StoreError> {
    entry.records.with_sealed_parts().try_for_each(|record| fold_record(run, entry, record))
}

/// Folds one record of an entry into a run's state.
pub fn fold_record(
    run: &mut Run,
    entry: &Entry,
    (record, sealed): (Record, Option<&str>),
) -> Result<(), StoreError> {
    run.fold(record.kind, record.subject, entry.records.share(record.payload), sealed, entry.time)
        .map_err(|error| StoreError::Damaged(format!("in the run {}, {error}", run.id())))
}
