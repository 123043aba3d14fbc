//! Answering an interrupt.

use std::sync::Arc;

use http::HeaderMap;
use throughline_engine::run::{self as engine, Input as RunInput};
use throughline_protocol::api::AnyJson;
use throughline_protocol::api::approvals::*;
use throughline_protocol::{ApiError, ErrorCode, Intent};
use throughline_runtime::Outcome;
use throughline_runtime::tokens::CallbackToken;
use throughline_store::RunRow;

use super::Link;
use crate::idempotency::{IdempotencyGuard, Operation};
use crate::throttle::{Peer, Target};
use crate::{Caller, Input, Reply, Service};

impl Service {
    /// Answers whichever interrupt the step has open.
    pub async fn resolve_interrupt(
        self: &Arc<Self>,
        caller: &Caller,
        run: &str,
        step: &str,
        input: Input<'_, Answer>,
    ) -> Result<Reply<Resolution>, ApiError> {
        let row = self.authorize_run::<ResolveInterruptByRun>(caller, run).await?;
        let (target, step, voter) = (format!("{} {step}", row.id), step.to_owned(), caller.clone());
        let operation = caller.operation("resolveInterruptByRun", &target);
        self.idempotent(operation, input, async move |body, guard| {
            submit(&guard, &row, step, None, body.parse().await?, Some(&voter)).await
        })
        .await
    }

    /// Answers the one interrupt that a link names. With a `voter` the answer has a name, which an
    /// approval with approvers or a quorum needs.
    pub async fn resolve_interrupt_by_link(
        self: &Arc<Self>,
        link: Link,
        voter: Option<Caller>,
        input: Input<'_, Answer>,
    ) -> Result<Reply<Resolution>, ApiError> {
        if link.0.intent != Intent::Resolve {
            let message = "this token can only inspect the interrupt";
            return Err(ApiError::new(ErrorCode::Forbidden, message));
        }
        voter.iter().try_for_each(|voter| link.check_voter(voter))?;
        let Link(mut token) = link;
        let row = self.resolve_token(&mut token).await?;
        let operation = Operation {
            tenant: &row.tenant.clone(),
            caller: &voter.as_ref().map(|voter| voter.key.name.clone()).unwrap_or_default(),
            name: "resolveInterruptByToken",
            target: &token.interrupt_id.clone(),
        };
        self.idempotent(operation, input, async move |body, guard| {
            let answer = body.parse().await?;
            if token.expires_at <= guard.service.world.clock.now() {
                // This refuses, and says whether the interrupt is over too.
                guard.service.open_request(&row, &token).await?;
            }
            submit(&guard, &row, token.node_id, Some(token.interrupt_id), answer, voter.as_ref())
                .await
        })
        .await
    }

    /// The sender of a callback knows nothing of this host. So the body is the event itself, in any
    /// ordinary form, and an `Idempotency-Key` is ignored.
    pub async fn deliver_callback(
        &self,
        peer: Peer,
        token: &str,
        headers: &HeaderMap,
        input: Input<'_, AnyJson>,
    ) -> Result<CallbackReceipt, ApiError> {
        let CallbackToken { run_id, node_id } =
            match CallbackToken::verify(token, &self.world.vault) {
                Ok(token) => token,
                Err(error) => {
                    self.runtime.log_refused_callback(None, &error);
                    return Err(self.attempt(peer, Target::Callback).failed(error).await);
                }
            };
        let deliver = async {
            let (tenant, id) = self.locate_run(&run_id).await?;
            let body = input.read().await?.bytes().clone();
            self.runtime.receive_callback((&tenant, &id, &node_id), headers, body).await
        };
        let log = |error: &_| self.runtime.log_refused_callback(Some((&run_id, &node_id)), error);
        deliver.await.inspect_err(log).map(|()| CallbackReceipt { received: true })
    }
}

async fn submit(
    guard: &IdempotencyGuard,
    row: &RunRow,
    node_id: String,
    interrupt_id: Option<String>,
    Answer { resume_value: value }: Answer,
    voter: Option<&Caller>,
) -> Result<Reply<Resolution>, ApiError> {
    // Only an approval that takes names can have earlier votes, and only stored keys can be revoked.
    let revoked =
        match voter.is_some_and(|voter| !voter.is_local()) && value.get("action").is_some() {
            true => guard.service.runtime.revoked_voters(row, &node_id).await?,
            false => Vec::new(),
        };
    let (run_id, step) = (row.id.clone(), node_id.clone());
    let reply = move |Outcome { status, .. }| {
        Reply::ok(&Resolution { run_id: run_id.clone(), node_id: step.clone(), status })
    };
    let (by, key) = voter.map(|voter| (voter.subject(), voter.key.id.clone())).unzip();
    let resolution = engine::Resolution { node_id, interrupt_id, value, by, key, revoked };
    guard.submit(&row.id, RunInput::Resolve(resolution), reply).await
}
