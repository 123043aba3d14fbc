//! Deleting a run's data on request.

use std::sync::Arc;

use serde::Deserialize;
use throughline_json::json;
use throughline_protocol::{ApiError, ErrorCode, RunId};
use throughline_store::{Entry, Erasure, IdempotencyRecord, RunRow, StoreError, Tenant, Write};

use crate::runtime::run_key;
use crate::{Runtime, no_such_run};

/// How many forks one refusal names.
const FORKS: usize = 100;

impl Runtime {
    /// Refuses while the run can still change, or while a fork holds a copy of its log. It never
    /// folds the log, so a run that is damaged can be erased too.
    pub async fn erase(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        idempotency_record: Option<IdempotencyRecord>,
    ) -> Result<(), ApiError> {
        let row = self.world.store.run(tenant, id).await?.ok_or_else(no_such_run)?;
        self.check_erasable(&row, FORKS).await?;
        let log = self.read_log(tenant, id).await?.ok_or_else(no_such_run)?;
        // Erase at the version that was checked, so that a fork or a retry made since then is a
        // conflict.
        let erasure = Erasure::of(row.id, row.version, &log.entries);
        drop(log);
        self.world.commit(tenant, Write::Erase(Box::new(erasure)), idempotency_record).await?;
        drop(self.cache.take(run_key(tenant, id)));
        Ok(self.world.store.scrub().await?)
    }

    /// Whether [`Runtime::erase`] would accept the run now.
    pub async fn is_erasable(&self, row: &RunRow) -> bool {
        self.check_erasable(row, 1).await.is_ok()
    }

    /// A refusal because of forks names up to `max_forks` of them.
    async fn check_erasable(&self, row: &RunRow, max_forks: usize) -> Result<(), ApiError> {
        if !row.progress.status.is_terminal() {
            let message = "the run has not ended; cancel it first";
            return Err(ApiError::new(ErrorCode::RunStateConflict, message));
        }
        if row.progress.wake_at.is_some() {
            let message = "the run has yet to tell its parent or children of its end; try again";
            return Err(ApiError::new(ErrorCode::ServiceUnavailable, message));
        }
        let forks = self.forks_of(row, max_forks).await?;
        if !forks.is_empty() {
            let message = "forks or retries hold copies of this run's log; delete those first";
            let conflict = ApiError::new(ErrorCode::RunStateConflict, message);
            return Err(conflict.with("forks", json!(forks)));
        }
        Ok(())
    }

    async fn forks_of(&self, source: &RunRow, limit: usize) -> Result<Vec<RunId>, StoreError> {
        let (store, mut forks) = (&self.world.store, Vec::new());
        for id in store.forks_mentioning(source).await? {
            let stored = self.read_log(&source.tenant, &id).await?;
            if stored.is_some_and(|log| descends_from(&log.entries, &source.id)) {
                forks.push(id);
            }
            if forks.len() == limit {
                break;
            }
        }
        Ok(forks)
    }
}

fn descends_from(log: &[Entry], ancestor: &RunId) -> bool {
    #[derive(Deserialize)]
    struct Forked {
        source: RunId,
    }
    let records = log.iter().flat_map(|entry| entry.records.iter());
    records
        .filter(|record| record.private && record.kind == "forked")
        .filter_map(|record| throughline_json::from_str::<Forked>(record.payload).ok())
        .any(|forked| forked.source == *ancestor)
}
