//! Forks a run: a replay, a branch or a retry. The fork is created in one commit, and is then
//! independent of its source.

use std::collections::BTreeSet;
use std::sync::Arc;

use throughline_engine::limits::MAX_EARLY_CALLBACKS;
use throughline_engine::run::{ChildRunRequest, Fork, LogRecord, RunOptions};
use throughline_json::Object;
use throughline_protocol::{ApiError, RunId, Timestamp};
use throughline_store::{
    Change, CommitError, Conflict, Expected, Inheritance, MultiWrite, Record, Records, RunRow,
    Write,
};

use crate::blocking::run_blocking;
use crate::settings::vars;
use crate::{FoldedRun, IdempotencyRecordFor, Outcome, Runtime, no_such_run, records};

#[derive(Clone)]
pub enum ForkKind {
    Replay { from_sequence: u64 },
    Branch { from_sequence: u64, overlay: Box<RunOptions> },
    Retry,
}

impl FoldedRun {
    fn fork(
        &mut self,
        id: RunId,
        kind: ForkKind,
        by: String,
        vars: Object,
        now: Timestamp,
    ) -> Result<MultiWrite, ApiError> {
        let fork = match kind {
            ForkKind::Replay { from_sequence } => self.history().replay(id, from_sequence, now),
            ForkKind::Branch { from_sequence, overlay } => {
                self.history().forked_by(Some(by)).branch(id, from_sequence, *overlay, now)
            }
            ForkKind::Retry => return self.retry(id, None, Some(by), vars, now),
        };
        Ok(MultiWrite { source: Some(self.log.row.id.clone()), ..self.creation_of(fork?) })
    }

    /// The write that creates a retry, with the new run first. It also advances the version of the
    /// source, which rules out a second retry.
    pub(crate) fn retry(
        &mut self,
        id: RunId,
        parent: Option<&ChildRunRequest>,
        by: Option<String>,
        vars: Object,
        now: Timestamp,
    ) -> Result<MultiWrite, ApiError> {
        let fork = self.history().forked_by(by).with_vars(vars).retry(id.clone(), parent, now)?;
        let (mut write, row) = (self.creation_of(fork), &self.log.row);
        let mut decision = self.run.record_retry(id, now);
        decision.wake_at = row.progress.wake_at;
        let expected = Expected::Version(row.version);
        write.runs.push(records::write_of(&self.run, &row.workflow, expected, &decision));
        Ok(write)
    }

    fn creation_of(&self, Fork { inherited, run, decision }: Fork) -> MultiWrite {
        let (mut inheritance, mut files) = (Inheritance::default(), BTreeSet::new());
        for LogRecord { kind, private, task, payload, sealed, time } in &inherited {
            let subject = &task.map(|task| run.plan().id_of(task)).unwrap_or_default();
            let mut records = Records::default();
            records.push_sealed(
                Record { private: *private, kind, subject, payload },
                sealed.as_deref(),
            );
            inheritance.push(*time, &records);
            files.extend(records::files_named(run.plan(), &records));
        }
        let expected = records::expected_new(&run, self.log.row.revision);
        let mut write = records::write_of(&run, &self.log.row.workflow, expected, &decision);
        write.files.extend(files);
        let runs = vec![write];
        let inherited = (!inheritance.is_empty()).then(|| (run.id().key, inheritance));
        MultiWrite { runs, inheritances: Vec::from_iter(inherited), ..MultiWrite::default() }
    }
}

impl Runtime {
    /// Makes the run `id` from `source`, on the revision that the source has. `by` names the
    /// key that asks for it.
    pub async fn fork(
        self: &Arc<Self>,
        source: RunRow,
        id: RunId,
        kind: ForkKind,
        by: String,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        if !matches!(kind, ForkKind::Replay { .. }) {
            self.workflows.head(&source.tenant, &source.workflow.name).await?;
        }
        let fork = Arc::clone(self).make_fork(source, id, kind, by, idempotency_record);
        self.world.tasks.spawn_detached(fork).await
    }

    async fn make_fork(
        self: Arc<Self>,
        source: RunRow,
        id: RunId,
        kind: ForkKind,
        by: String,
        idempotency_record: IdempotencyRecordFor,
    ) -> Result<Outcome, ApiError> {
        /// An ended run can change only a few times: to record its outbox, its retry or early
        /// callbacks.
        const TRIES: usize = 4 + MAX_EARLY_CALLBACKS;
        let tenant = &source.tenant;
        for _ in 0..TRIES {
            let mut folded = self.read_folded(tenant, &source.id).await?.ok_or_else(no_such_run)?;
            let (time, own_id, kind) = (self.world.clock.now(), id.clone(), kind.clone());
            let vars = match kind {
                ForkKind::Retry => vars::named_by(&self.world, tenant, folded.run.plan()).await?,
                ForkKind::Branch { .. } | ForkKind::Replay { .. } => Object::new(),
            };
            let by = by.clone();
            // A replay evaluates all of its run's expressions again.
            let fork = move || (folded.fork(own_id, kind, by, vars, time), folded);
            // The source's permit covers the write too, until that has committed.
            let (write, source) = run_blocking(fork).await?;
            let write = write?;
            let log_bytes = source.log.row.log_bytes;
            let outcome = Outcome { status: write.runs[0].progress.status, at: time };
            let (write, idempotency_record) = (Write::Multi(write), idempotency_record(outcome));
            let change = Change { tenant: tenant.clone(), time, write, idempotency_record };
            match self.world.apply(change).await {
                Err(CommitError::Conflict(Conflict::Stale)) => continue,
                committed => committed?,
            };
            if !outcome.status.is_terminal() {
                self.wake_soon(tenant, &id, log_bytes, time);
            }
            return Ok(outcome);
        }
        Err(CommitError::from(Conflict::Stale).into())
    }
}
