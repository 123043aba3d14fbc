//! Starting a run, and waiting for its result.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use throughline_engine::run::RunOptions;
use throughline_events::{Tail, terminal_event};
use throughline_protocol::api::runs::*;
use throughline_protocol::{
    ApiError, BoundId, ErrorCode, Failure, Owner, Position, RunId, RunStatus, TraceContext,
};
use throughline_runtime::{self as runtime, Outcome};
use throughline_store::{RunScope, StoreError, Stream, TOMBSTONE, Tenant, digest};

use super::no_such_run;
use crate::idempotency::IdempotencyGuard;
use crate::params::{parse_param, seconds_or_duration};
use crate::{Caller, Input, Reply, Service};

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_secs(60 * 60);

/// OpenWOP's request headers that affect the start of a run, as they were sent.
#[derive(Default)]
pub struct StartHeaders<'a> {
    pub dedup: Option<Cow<'a, str>>,
    pub force_engine_version: Option<Cow<'a, str>>,
}

impl Service {
    pub async fn create_run(
        self: &Arc<Self>,
        caller: &Caller,
        headers: StartHeaders<'_>,
        input: Input<'_, NewRun>,
    ) -> Result<Reply<RunCreated>, ApiError> {
        caller.authorize::<CreateRun>()?;
        let start = PendingRun::new(self, caller, headers, input.trace.clone())?;
        let key = input.idempotency_key.clone();
        self.idempotent(caller.operation("createRun", ""), input, async move |body, guard| {
            guard.service.holds.serve(&guard.tenant, key).await;
            let (workflow, options) = check_supported(body.parse().await?, &guard.tenant)?;
            let (id, url) = (start.id.clone(), guard.service.run_url(&start.id));
            let reply = move |outcome: Outcome| {
                let created = RunCreated {
                    run_id: id.clone(),
                    status: status_at_creation(outcome),
                    events_url: format!("{url}/events"),
                    status_url: url.clone(),
                };
                Reply::json(StatusCode::CREATED, &created)
            };
            start.commit(&workflow, options, &guard, reply).await
        })
        .await
    }

    /// Starts a run for a caller who will wait for its result. The idempotency record holds only the
    /// run's id, so a repeated request waits for that same run.
    pub async fn run_workflow(
        self: &Arc<Self>,
        caller: &Caller,
        workflow: &str,
        query: &WaitQuery,
        headers: StartHeaders<'_>,
        input: Input<'_, StartOptions>,
    ) -> Result<RunWaiter, ApiError> {
        caller.authorize::<RunWorkflow>()?;
        let timeout = parse_param(
            "timeout",
            query.timeout.as_deref(),
            "a number of seconds or a duration, up to 1h",
            |text| seconds_or_duration(text).filter(|wait| *wait <= LONGEST_WAIT),
        )?;
        let start = PendingRun::new(self, caller, headers, input.trace.clone())?;
        let (tenant, mut id) = (caller.tenant(), start.id.clone());
        // Watching begins before the commit, so the end of a quick run needs no read of the store.
        let mut tail = self.feed.watch_run(tenant, id.key).terminal_only();

        let operation = caller.operation("runWorkflow", workflow);
        let (workflow, reply) =
            (workflow.to_owned(), Reply::raw(StatusCode::CREATED, id.to_string()));
        let started = self.idempotent(operation, input, async move |body, guard| {
            start.commit(&workflow, body.parse().await?, &guard, move |_| reply.clone()).await
        });
        let started: Reply<RunResult> = started.await?;
        if started.is_replay && started.status.is_success() {
            id = caller.run_id(&BoundId::parse(&started.body)?)?;
            tail = self.feed.tail(tenant, vec![Stream::Run(id.key)], Position::START);
        }
        Ok(RunWaiter {
            tail: tail.metered(&self.world.budget.responses, caller.share()),
            timeout: timeout.unwrap_or(DEFAULT_WAIT),
            tenant: tenant.clone(),
            id,
            started,
        })
    }
}

/// OpenWOP forbids a terminal status in the reply that announces a run, however fast the run was.
pub(super) fn status_at_creation(outcome: Outcome) -> RunStatus {
    if outcome.status.is_terminal() { RunStatus::Running } else { outcome.status }
}

/// Refuses the fields that this host does not support, since ignoring one would break its promise.
/// Returns the workflow's id and the options.
fn check_supported(run: NewRun, tenant: &Tenant) -> Result<(String, StartOptions), ApiError> {
    if run.tenant_id.is_some_and(|named| named != *tenant.name) {
        return Err(ApiError::new(ErrorCode::Forbidden, "`tenantId` is not this key's tenant"));
    }
    if let Some(mode) = run.mode {
        return Err(match mode.as_str() {
            "eval" => ApiError::new(
                ErrorCode::CapabilityNotProvided,
                "this host does not offer evaluations",
            ),
            _ => ApiError::invalid_field("mode", "leave `mode` out for an ordinary run"),
        });
    }
    let unsupported = [
        ("callbackUrl", run.callback_url),
        ("residency", run.residency),
        ("runSecrets", run.run_secrets),
        ("evalSuiteRef", run.eval_suite_ref),
        ("agentId", run.agent_id),
    ];
    if let Some((name, _)) = unsupported.iter().find(|(_, value)| value.is_some()) {
        return Err(ApiError::invalid_field(name, format!("this host does not offer `{name}`")));
    }
    let NewRun { workflow_id, inputs, tags, metadata, configurable, scope_id, .. } = run;
    let missing = || ApiError::invalid_field("workflowId", "`workflowId` is required");
    Ok((
        workflow_id.ok_or_else(missing)?,
        StartOptions { inputs, tags, metadata, configurable, scope_id },
    ))
}

/// What is known of a new run before the request's body is read.
struct PendingRun {
    id: RunId,
    owner: Owner,
    /// Whether no other live run may have the same `scopeId`.
    is_exclusive: bool,
    trace: Option<TraceContext>,
}

impl PendingRun {
    fn new(
        service: &Service,
        caller: &Caller,
        headers: StartHeaders<'_>,
        trace: Option<TraceContext>,
    ) -> Result<Self, ApiError> {
        if headers.force_engine_version.is_some() {
            let message = "this host has one engine version";
            return Err(ApiError::new(ErrorCode::ForceEngineVersionForbidden, message));
        }
        if headers.dedup.as_ref().is_some_and(|value| !value.eq_ignore_ascii_case("enforce")) {
            let message = "OpenWOP-Dedup can only be `enforce`";
            return Err(ApiError::invalid_field("OpenWOP-Dedup", message));
        }
        let id = service.runtime.new_run_id(caller.tenant());
        Ok(Self {
            id,
            owner: caller.subject().into(),
            is_exclusive: headers.dedup.is_some(),
            trace,
        })
    }

    /// Stores the run together with the idempotency record of what `reply` returns.
    async fn commit<T>(
        self,
        workflow: &str,
        StartOptions { inputs, tags, metadata, configurable, scope_id }: StartOptions,
        guard: &IdempotencyGuard,
        reply: impl Fn(Outcome) -> Reply<T> + Clone + Send + Sync + 'static,
    ) -> Result<Reply<T>, ApiError> {
        let Self { id, owner, is_exclusive: exclusive, trace } = self;
        let inputs = inputs.unwrap_or_default();
        let options = RunOptions { inputs, tags, metadata, configurable, ..RunOptions::default() };
        let scope = scope_id.map(|id| RunScope { digest: digest(&[id.as_bytes()]), exclusive });
        let runtime = &guard.service.runtime;
        let workflow = runtime.workflows.current(&guard.tenant, workflow).await?;
        let run = runtime::NewRun { id, workflow, owner, options, scope, trace };
        runtime.create(&guard.tenant, run, guard.record_for(reply.clone())).await.map(reply)
    }
}

/// A run whose caller is waiting for its result.
pub struct RunWaiter {
    tenant: Tenant,
    id: RunId,
    tail: Tail,
    timeout: Duration,
    /// The reply to the start. It can be a replayed refusal, and there is then no run.
    started: Reply<RunResult>,
}

impl RunWaiter {
    /// Waits for the run to end. Returns `None` at the timeout. It is safe to drop this future.
    pub async fn wait(&mut self) -> Option<Result<Reply<RunResult>, ApiError>> {
        if !self.started.status.is_success() {
            return Some(Ok(self.started.clone()));
        }
        tokio::time::timeout(self.timeout, self.result()).await.ok()
    }

    /// The reply for a caller who has stopped waiting: the run's status, or its result if it has
    /// just ended.
    pub async fn give_up(mut self, service: &Service) -> Result<Reply<RunResult>, ApiError> {
        let row = service.world.store.run(&self.tenant, &self.id).await?.ok_or_else(no_such_run)?;
        match row.progress.status {
            status if status.is_terminal() => self.result().await,
            status => Ok(self.reply(StatusCode::ACCEPTED, status, RunEnding::default())),
        }
    }

    async fn result(&mut self) -> Result<Reply<RunResult>, ApiError> {
        loop {
            let entries = self.tail.next().await?;
            let terminal = entries.iter().rev().find_map(|entry| terminal_event(entry));
            let Some((status, payload)) = terminal else { continue };
            if payload == TOMBSTONE {
                return Err(no_such_run());
            }
            let ending = throughline_json::from_str(payload)
                .map_err(|error| StoreError::Damaged(error.to_string()))?;
            return Ok(self.reply(StatusCode::OK, status, ending));
        }
    }

    fn reply(&self, code: StatusCode, status: RunStatus, ending: RunEnding) -> Reply<RunResult> {
        let error = ending.error.as_ref().map(Failure::without_retryable);
        let result = RunResult { run_id: self.id.clone(), status, outputs: ending.outputs, error };
        let mut reply = Reply::json(code, &result);
        reply.is_replay = self.started.is_replay;
        reply
    }
}
