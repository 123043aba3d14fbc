//! Run summaries: the snapshot and open interrupts. A large run stores its summary with each
//! commit, so that lists need not fold its log.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use throughline_engine::run::{OpenInterrupt, Run, Voter};
use throughline_json::{self as json, Value};
use throughline_protocol::{InterruptKind, RunStatus, Timestamp};
use throughline_store::{RunRow, StoreError};

use crate::Runtime;
use crate::state::LARGE_RUN_BYTES;

/// A snapshot above this size, which comes from large inputs, is left out of the stored summary.
const MOST_SNAPSHOT_BYTES: usize = 16 << 10;

/// This is a stored format, and so is [`InterruptSummary`].
#[derive(Serialize, Deserialize)]
struct Summary<S> {
    etag: String,
    status: RunStatus,
    interrupts: Vec<InterruptSummary>,
    snapshot: Option<S>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InterruptSummary {
    pub node_id: String,
    pub id: String,
    pub kind: InterruptKind,
    pub title: String,
    pub requested_at: Timestamp,
    pub deadline: Option<Timestamp>,
    pub voters: Vec<String>,
    /// The id of each voter's key, as far as they are known.
    #[serde(default)]
    keys: Vec<Option<String>>,
}

/// A run's snapshot as JSON.
pub struct SnapshotText {
    pub text: String,
    pub etag: String,
    pub status: RunStatus,
}

fn interrupts_of(run: &Run) -> Vec<InterruptSummary> {
    let summary = |(node_id, open): (&str, &OpenInterrupt)| InterruptSummary {
        node_id: node_id.to_owned(),
        id: open.id.clone(),
        kind: open.shown().kind,
        title: json::excerpt(open.title().unwrap_or(node_id)),
        requested_at: open.requested_at,
        deadline: open.deadline(),
        voters: open.voters().map(|voter| voter.name).collect(),
        keys: open.voters().map(|voter| voter.key).collect(),
    };
    run.open_interrupts().map(summary).collect()
}

/// The summary to store with a commit, or `None` for a small run. A log only grows, so a stored
/// summary is always replaced and never goes stale.
pub(crate) fn to_store(run: &Run) -> Option<String> {
    (run.log_bytes() >= LARGE_RUN_BYTES).then(|| {
        let snapshot = (run.snapshot_bytes() <= MOST_SNAPSHOT_BYTES).then(|| run.snapshot());
        let (etag, status) = (run.etag(), run.status());
        json::to_text(&Summary { etag, status, interrupts: interrupts_of(run), snapshot })
    })
}

impl Runtime {
    /// The run's snapshot, as of `row` or later. `None` if the run is gone.
    pub async fn snapshot(
        self: &Arc<Self>,
        row: &RunRow,
    ) -> Result<Option<SnapshotText>, StoreError> {
        if let Some(Summary { etag, status, snapshot: Some(snapshot), .. }) =
            self.stored_summary(row).await?
        {
            return Ok(Some(SnapshotText { text: json::to_text(&snapshot), etag, status }));
        }
        let of = |run: &Run| SnapshotText {
            text: json::to_text(&run.snapshot()),
            etag: run.etag(),
            status: run.status(),
        };
        self.read(row, of).await
    }

    /// The run's open interrupts in the order of the definition, each with the voters whose votes
    /// count.
    pub async fn open_interrupts(
        self: &Arc<Self>,
        row: &RunRow,
    ) -> Result<Vec<InterruptSummary>, StoreError> {
        let mut interrupts = match self.stored_summary(row).await? {
            Some(summary) => summary.interrupts,
            None => self.read(row, interrupts_of).await?.unwrap_or_default(),
        };
        for open in &mut interrupts {
            let mut keys = std::mem::take(&mut open.keys).into_iter();
            let voters =
                open.voters.drain(..).map(|name| Voter { name, key: keys.next().flatten() });
            let voters = voters.collect();
            open.voters = self.counted_voters(&row.tenant, voters).await?;
        }
        Ok(interrupts)
    }

    async fn stored_summary(&self, row: &RunRow) -> Result<Option<Summary<Value>>, StoreError> {
        if row.log_bytes < LARGE_RUN_BYTES as u64 {
            return Ok(None);
        }
        let text = self.world.store.run_summary(&row.tenant, &row.id).await?;
        let damaged =
            |error| StoreError::Damaged(format!("the summary of the run {}: {error}", row.id));
        text.map(|text| json::from_str(&text).map_err(damaged)).transpose()
    }
}
