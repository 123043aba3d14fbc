//! Converts the engine's decisions into writes for the store, and stored records back into run
//! state. A write also carries what follows from the run for its concurrency queue, and for the
//! account that a tree of runs shares.

use std::collections::BTreeSet;

use throughline_engine::plan::Plan;
use throughline_engine::run::{Decision, NewRecord, Run, Scoped};
use throughline_protocol::{FileId, RunStatus, Spending, Timestamp};
use throughline_store::{
    Charge, ConcurrencyLimits, Entity, Entry, Expected, Progress, Queueing, Record, Records,
    RemoteCalls, RunScope, RunWrite, StoreError, Tenant, WatchWrites, digest, tag_digest,
};

use crate::Runtime;
use crate::commands::callbacks::successor_tag;
use crate::driver::events::{Watches, watch_writes};
use crate::queries::summary;

pub(crate) fn push_records(out: &mut Records, plan: &Plan, records: &[NewRecord]) {
    for NewRecord { kind, private, task, payload, sealed } in records {
        let subject = &task.map(|task| plan.id_of(task)).unwrap_or_default();
        out.push_sealed(Record { private: *private, kind, subject, payload }, sealed.as_deref());
    }
}

/// The files that these records name, whether readers see their ids or not.
pub(crate) fn files_named(plan: &Plan, records: &Records) -> Vec<FileId> {
    let mut files = BTreeSet::new();
    for (record, sealed) in records.with_sealed_parts() {
        files.extend(FileId::all_in(record.payload));
        if let Some(text) = sealed.and_then(|sealed| plan.cipher.as_ref()?.open(sealed)) {
            files.extend(FileId::all_in(&text));
        }
    }
    files.into_iter().collect()
}

pub(crate) fn progress_of(run: &Run, wake_at: Option<Timestamp>) -> Progress {
    let calling = run.calls_in_flight().next().is_some();
    let (status, next_sequence) = (run.status(), run.next_sequence());
    Progress { status, next_sequence, wake_at, calling, deferred: None }
}

/// What the first write of a run expects.
pub(crate) fn expected_new(run: &Run, revision: u32) -> Expected {
    let scope = run.scope().map(|&Scoped { digest, exclusive }| RunScope { digest, exclusive });
    Expected::New { revision, scope }
}

/// The write for a decision that was made outside the run's driver. It must ask for no call.
pub(crate) fn write_of(
    run: &Run,
    workflow: &Entity,
    expected: Expected,
    decision: &Decision,
) -> RunWrite {
    let mut write = row_write(run, workflow, expected, None, progress_of(run, decision.wake_at));
    push_records(&mut write.records, run.plan(), &decision.records);
    write.files = files_named(run.plan(), &write.records);
    // Only a new run, or one that has ended, is written in this way.
    write.watches = watch_writes(&Watches::new(), run);
    // This charges nothing, but keeps the account from expiring before the run next commits.
    RunWrite { charge: charge(run, run.spending()), ..write }
}

/// The write that takes the run's row from `before` to `progress`, as yet without records.
pub(crate) fn row_write(
    run: &Run,
    workflow: &Entity,
    expected: Expected,
    before: Option<Progress>,
    progress: Progress,
) -> RunWrite {
    // A run's tags never change, so only its first write carries them.
    let own_tags = run.tags().iter().map(|tag| tag_digest(tag));
    let tags = own_tags.chain(run.callback_predecessors().iter().map(successor_tag));
    RunWrite {
        id: run.id().clone(),
        workflow: workflow.clone(),
        expected,
        progress,
        records: Records::default(),
        remote_calls: RemoteCalls::default(),
        firing: None,
        queueing: queueing(run, expected, before),
        tags: if matches!(expected, Expected::New { .. }) { tags.collect() } else { Vec::new() },
        files: Vec::new(),
        watches: WatchWrites::default(),
        summary: summary::to_store(run),
        parent: None,
        charge: None,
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

impl Runtime {
    /// The total spent from the run's account. `None` if the run has no account, or has ended.
    pub(crate) async fn read_account(
        &self,
        tenant: &Tenant,
        run: &Run,
    ) -> Result<Option<Spending>, StoreError> {
        match run.account().filter(|_| !run.status().is_terminal()) {
            Some(account) => self.world.store.spent(tenant, account.key).await.map(Some),
            None => Ok(None),
        }
    }
}

/// The charge for a commit: the spending that the run knows of, minus what the account held when it
/// was `read`. That is what the run has just spent and, for a new account, what it inherited.
pub(crate) fn charge(run: &Run, read: Spending) -> Option<Charge> {
    run.account().map(|account| Charge {
        account: account.key,
        added: run.spending().zip(read, u64::saturating_sub),
        limit: run.assumed_limits(),
    })
}

/// How committing this state of the run changes its workflow's queue. `before` is the stored state.
fn queueing(run: &Run, expected: Expected, before: Option<Progress>) -> Option<Queueing> {
    let concurrency = run.plan().concurrency.as_ref()?;
    let was_waiting =
        |before: Progress| before.status == RunStatus::Pending && !is_admitted(before);
    match expected {
        Expected::New { .. } => {
            let key_digest = digest(&[run.queued_under()?.as_bytes()]);
            let (per_key, total) = (concurrency.limit, concurrency.total);
            let ancestors = run.slot_holding_ancestors().iter().map(|id| id.key).collect();
            Some(Queueing::Join(ConcurrencyLimits { key_digest, per_key, total }, ancestors))
        }
        Expected::Version(_) if run.status().is_terminal() => Some(Queueing::Leave),
        Expected::Version(_) => {
            (before.is_some_and(was_waiting) && !run.is_queued()).then_some(Queueing::Enter)
        }
    }
}

/// Whether the store has admitted a queued run. It does so by setting the run's timer, and a queued
/// run has no other.
pub(crate) fn is_admitted(stored: Progress) -> bool {
    stored.status == RunStatus::Pending && stored.wake_at.is_some()
}
