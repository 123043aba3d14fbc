//! Making a new run from another's log: a retry, a branch or a replay.

use std::sync::Arc;

use http::StatusCode;
use throughline_engine::run::RunOptions;
use throughline_protocol::ApiError;
use throughline_protocol::api::forks::*;
use throughline_protocol::api::{Nothing, from_body};
use throughline_runtime::ForkKind;
use throughline_store::RunRow;

use super::start::status_at_creation;
use crate::idempotency::IdempotencyGuard;
use crate::{Caller, Input, Reply, Service};

impl Service {
    pub async fn fork_run(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        input: Input<'_, ForkRequest>,
    ) -> Result<Reply<Fork>, ApiError> {
        let source = self.authorize_run::<ForkRun>(caller, run).await?;
        let (target, by) = (source.id.to_string(), caller.key.name.clone());
        self.idempotent(caller.operation("forkRun", &target), input, async move |body, guard| {
            commit(source, fork_kind(body.parse().await?)?, by, &guard).await
        })
        .await
    }

    pub async fn retry_run(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        input: Input<'_, Nothing>,
    ) -> Result<Reply<Fork>, ApiError> {
        let source = self.authorize_run::<RetryRun>(caller, run).await?;
        let (target, by) = (source.id.to_string(), caller.key.name.clone());
        self.idempotent(caller.operation("retryRun", &target), input, async move |body, guard| {
            let Nothing {} = body.parse().await?;
            commit(source, ForkKind::Retry, by, &guard).await
        })
        .await
    }
}

fn fork_kind(request: ForkRequest) -> Result<ForkKind, ApiError> {
    let overlay = request.run_options_overlay.unwrap_or_default();
    match (request.mode, request.from_seq) {
        (ForkMode::Replay, _) if overlay.values().any(|option| !option.is_null()) => {
            let message = "a replay has its source's options; use a branch to change them";
            Err(ApiError::invalid_field("runOptionsOverlay", message))
        }
        (ForkMode::Replay, from) => Ok(ForkKind::Replay { from_sequence: from.unwrap_or(0) }),
        (ForkMode::Branch, None) => {
            Err(ApiError::invalid_field("fromSeq", "`fromSeq` is required"))
        }
        (ForkMode::Branch, Some(from_sequence)) => {
            let OptionsOverlay { tags, metadata, configurable } = from_body(&overlay.into())?;
            let overlay = RunOptions { tags, metadata, configurable, ..RunOptions::default() };
            Ok(ForkKind::Branch { from_sequence, overlay: Box::new(overlay) })
        }
    }
}

async fn commit(
    source: RunRow,
    kind: ForkKind,
    by: String,
    guard: &IdempotencyGuard,
) -> Result<Reply<Fork>, ApiError> {
    let runtime = &guard.service.runtime;
    let id = runtime.new_run_id(&guard.tenant);
    let (mode, from_seq) = match kind {
        ForkKind::Replay { from_sequence } => (Some(ForkMode::Replay), Some(from_sequence)),
        ForkKind::Branch { from_sequence, .. } => (Some(ForkMode::Branch), Some(from_sequence)),
        ForkKind::Retry => (None, None),
    };
    let (run_id, source_id, url) = (id.clone(), source.id.clone(), guard.service.run_url(&id));
    let reply = move |outcome| {
        let fork = Fork {
            run_id: run_id.clone(),
            source_run_id: source_id.clone(),
            events_url: format!("{url}/events"),
            mode,
            from_seq,
            status: status_at_creation(outcome),
        };
        Reply::json(StatusCode::CREATED, &fork)
    };
    runtime.fork(source, id, kind, by, guard.record_for(reply.clone())).await.map(reply)
}
