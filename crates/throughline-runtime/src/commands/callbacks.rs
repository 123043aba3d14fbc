//! Delivers a callback to its run, and refuses it if no run can ever consume it.

use std::sync::Arc;

use throughline_engine::run::{Input, Run};
use throughline_json::Value;
use throughline_protocol::{ApiError, ErrorCode, RunId, RunStatus};
use throughline_store::{Digest, Tenant, digest};

use crate::{Runtime, no_such_run};

/// A tag on every retry of `predecessor`, by which the retry is found once `predecessor` has
/// expired. No user's tag has the same digest.
pub(crate) fn successor_tag(predecessor: &RunId) -> Digest {
    digest(&[b"retry of", predecessor.to_string().as_bytes()])
}

impl Runtime {
    /// Gives a callback to its run or, if that has been retried, to the latest retry.
    pub async fn deliver_callback(
        self: &Arc<Self>,
        tenant: &Tenant,
        id: &RunId,
        node_id: String,
        payload: Value,
    ) -> Result<(), ApiError> {
        let store = &self.world.store;
        let row = match store.run(tenant, id).await? {
            Some(row) => Some(row),
            None => store.runs_tagged(tenant, successor_tag(id), i64::MAX, 1).await?.pop(),
        };
        let row = row.ok_or_else(no_such_run)?;
        let input = Input::Callback { node_id: node_id.clone(), payload };
        let (recipient, outcome) =
            self.submit_following_retries(tenant, row.id, input, Box::new(|_| None)).await?;
        if is_cancelled(outcome.status)
            && self.is_undeliverable(tenant, &recipient, &node_id).await?
        {
            let message = "the run has been cancelled, and no retry can take it up";
            return Err(ApiError::new(ErrorCode::InterruptAlreadyResolved, message));
        }
        Ok(())
    }

    /// Whether a callback that a cancelled child has buffered can never be used. That depends on
    /// whether an ancestor can still be retried, which the child's own log does not say.
    async fn is_undeliverable(
        self: &Arc<Self>,
        tenant: &Tenant,
        child: &RunId,
        node_id: &str,
    ) -> Result<bool, ApiError> {
        let parent_if_buffered =
            |run: &Run| run.parent().filter(|_| run.keeps_callbacks(node_id)).cloned();
        let mut next = self.read_by_id(tenant, child, parent_if_buffered).await?.flatten();
        while let Some(ancestor) = next {
            let inspect = |run: &Run| match run.retried_as() {
                Some(_) => (true, None),
                None if is_cancelled(run.status()) => (run.can_continue(), run.parent().cloned()),
                None => (run.can_continue(), None),
            };
            let Some((true, above)) = self.read_by_id(tenant, &ancestor, inspect).await? else {
                return Ok(true);
            };
            next = above;
        }
        Ok(false)
    }
}

fn is_cancelled(status: RunStatus) -> bool {
    matches!(status, RunStatus::Cancelled | RunStatus::Cancelling)
}
