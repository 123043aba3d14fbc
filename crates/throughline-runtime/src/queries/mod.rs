//! Reads a run's state or its whole log, within the memory budget.

pub(crate) mod summary;
mod votes;

use std::sync::Arc;

use throughline_engine::run::{History, LogRecord, Run};
use throughline_platform::budget::Permit;
use throughline_protocol::RunId;
use throughline_store::{Entry, LogStart, Record, RunPage, RunRow, StoreError, Tenant};

use crate::driver::Driver;
use crate::state::{LARGE_RUN_BYTES, estimated_weight};
use crate::{Runtime, records};

/// A run's row and its whole log. It holds a permit for twice the log's size, since the holder
/// usually builds something as large from it. To avoid deadlock, the holder must not load another
/// run.
pub struct RunLog {
    pub row: RunRow,
    pub entries: Vec<Entry>,
    _permit: Arc<Permit>,
}

/// A run with the log that it was folded from.
pub struct FoldedRun {
    pub run: Run,
    pub log: RunLog,
}

impl RunLog {
    /// Runs `work` on a thread that serves no requests, if the log is large.
    pub async fn offload<T: Send + 'static>(
        self,
        runtime: &Runtime,
        work: impl FnOnce(Self) -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        runtime.blocking.run(self.row.log_bytes as usize, move || work(self)).await
    }

    /// The log as the engine reads it. `run` must be its fold.
    pub fn history<'a>(&'a self, run: &'a Run) -> History<'a> {
        let records = self.entries.iter().flat_map(|entry| {
            entry.records.with_sealed_parts().map(|(record, sealed)| {
                let Record { private, kind, subject, payload } = record;
                let task = run.plan().task_named(subject);
                let sealed = sealed.map(|sealed| entry.records.share(sealed));
                let payload = entry.records.share(payload);
                LogRecord { kind, private, task, payload, sealed, time: entry.time }
            })
        });
        History::new(run, records)
    }
}

impl FoldedRun {
    pub fn history(&self) -> History<'_> {
        self.log.history(&self.run)
    }
}

impl Runtime {
    /// Calls `inspect` on the run's current state. `None` if the run is gone.
    pub async fn read<T>(
        self: &Arc<Self>,
        row: &RunRow,
        inspect: impl FnOnce(&Run) -> T,
    ) -> Result<Option<T>, StoreError> {
        // Readers of a large run share the driver's copy. A small run is loaded separately, so that
        // its readers need not wait for a commit.
        if row.log_bytes >= LARGE_RUN_BYTES as u64 {
            return Driver::of(self, &row.tenant, &row.id).read(Some(row.log_bytes), inspect).await;
        }
        let loaded =
            self.load(&row.tenant, &row.id, None, Some(estimated_weight(row.log_bytes))).await?;
        Ok(loaded.map(|(_, loaded)| inspect(&loaded.run)))
    }

    /// Like [`Runtime::read`], for a caller that does not have the run's row.
    pub async fn read_by_id<T>(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        inspect: impl FnOnce(&Run) -> T,
    ) -> Result<Option<T>, StoreError> {
        let Some(row) = self.world.store.run(tenant, id).await? else { return Ok(None) };
        self.read(&row, inspect).await
    }

    pub async fn read_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
    ) -> Result<Option<RunLog>, StoreError> {
        Ok(self.read_logs(tenant, [id]).await?.map(|[log]| log))
    }

    /// Reads several logs under one permit. `None` unless all of the runs exist.
    pub async fn read_logs<const N: usize>(
        &self,
        tenant: &Tenant,
        ids: [&RunId; N],
    ) -> Result<Option<[RunLog; N]>, StoreError> {
        let (store, mut bytes, mut logs) = (&self.world.store, 0, Vec::new());
        for id in ids {
            let Some(row) = store.run(tenant, id).await? else { return Ok(None) };
            bytes += 2 * estimated_weight(row.log_bytes);
        }
        let permit = Arc::new(self.acquire_run_permit(tenant, bytes).await);
        for id in ids {
            let (mut from, mut all) = (LogStart::Sequence(0), Vec::new());
            // A log only grows, so the last page's row goes with all the pages.
            let row = loop {
                let Some(RunPage { row, entries, more }) = store.run_log(tenant, id, from).await?
                else {
                    return Ok(None);
                };
                all.extend(entries);
                match all.last().filter(|_| more) {
                    Some(last) => from = LogStart::After(last.position),
                    None => break row,
                }
            };
            self.world.telemetry.metrics.log_bytes_loaded.inc_by(row.log_bytes);
            logs.push(RunLog { row, entries: all, _permit: Arc::clone(&permit) });
        }
        Ok(logs.try_into().ok())
    }

    pub async fn fold(&self, log: RunLog) -> Result<FoldedRun, StoreError> {
        let plan = self.workflows.plan(&log.row.tenant, log.row.revision_id()).await?;
        let fold = |log: RunLog| {
            let mut run = Run::empty(log.row.id.clone(), plan);
            log.entries.iter().try_for_each(|entry| records::fold_entry(&mut run, entry))?;
            Ok(FoldedRun { run, log })
        };
        log.offload(self, fold).await?
    }

    pub async fn read_folded(
        &self,
        tenant: &Tenant,
        id: &RunId,
    ) -> Result<Option<FoldedRun>, StoreError> {
        let Some(log) = self.read_log(tenant, id).await? else { return Ok(None) };
        self.fold(log).await.map(Some)
    }
}
