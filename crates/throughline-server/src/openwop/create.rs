//! Starting a run.

use axum::http::StatusCode;
use throughline_engine::run::RunOptions;
use throughline_json::json;
use throughline_protocol::{ApiError, ErrorCode, RunId, RunStatus, Scope, TraceContext};
use throughline_runtime::{NewRun, Outcome};
use throughline_store::{RunScope, digest};

use crate::auth::Caller;
use crate::fields::Fields;
use crate::idempotency::IdempotencyGuard;
use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;

/// The fields that say how a run starts.
pub(crate) const OPTIONS: &[&str] = &["inputs", "tags", "metadata", "configurable", "scopeId"];

/// Fields of families that this host does not advertise. Ignoring one would break its promise.
const NOT_OFFERED: &[&str] = &["callbackUrl", "residency", "runSecrets", "evalSuiteRef", "agentId"];

pub(super) async fn create(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::RunsCreate).await?;
    let start = Start::new(&request, &caller)?;
    let key = request.idempotency_key()?;
    let reply = request.once(caller.operation("createRun", ""), async move |payload, guard| {
        guard.service.holds.serve(&guard.tenant, key).await;
        let known = [&["workflowId", "tenantId", "mode"], OPTIONS, NOT_OFFERED].concat();
        let mut fields = Fields::closed(payload.json().await?, &known)?;
        refuse_what_is_not_offered(&mut fields, &guard)?;
        let workflow_id: String = fields.required("workflowId")?;
        let (id, base) = (start.id.clone(), guard.service.world.publisher.base_path().to_owned());
        start.run(&workflow_id, fields, &guard, move |outcome| created(&id, &base, outcome)).await
    });
    Ok(reply.await?)
}

/// The protocol forbids a terminal status here, however fast the run was.
fn created(id: &RunId, base_path: &str, outcome: Outcome) -> Reply {
    let status = if outcome.status.is_terminal() { RunStatus::Running } else { outcome.status };
    let url = format!("{base_path}/runs/{}", id.url_form());
    let body = json!({"runId": id, "status": status, "eventsUrl": format!("{url}/events"), "statusUrl": url});
    Reply::json(StatusCode::CREATED, &body)
}

fn refuse_what_is_not_offered(
    fields: &mut Fields,
    guard: &IdempotencyGuard,
) -> Result<(), ApiError> {
    if fields.optional::<String>("tenantId")?.is_some_and(|named| named != *guard.tenant.name) {
        return Err(ApiError::new(ErrorCode::Forbidden, "`tenantId` is not this key's tenant"));
    }
    let not_offered = |what: &str| format!("this host does not offer {what}");
    match fields.optional::<String>("mode")?.as_deref() {
        None => {}
        Some("eval") => {
            return Err(ApiError::new(
                ErrorCode::CapabilityNotProvided,
                not_offered("evaluations"),
            ));
        }
        Some(_) => {
            return Err(ApiError::invalid_field("mode", "leave `mode` out for an ordinary run"));
        }
    }
    match NOT_OFFERED.iter().find(|name| fields.has(name)) {
        Some(name) => Err(ApiError::invalid_field(name, not_offered(&format!("`{name}`")))),
        None => Ok(()),
    }
}

/// A run that is about to start, as far as the request's head tells.
pub(crate) struct Start {
    pub id: RunId,
    caller: Caller,
    /// Whether the run must have its `scopeId` to itself.
    exclusive: bool,
    trace: Option<TraceContext>,
}

impl Start {
    pub fn new(request: &ApiRequest, caller: &Caller) -> Result<Self, ApiError> {
        if request.header("openwop-force-engine-version").is_some() {
            let message = "this host has one engine version";
            return Err(ApiError::new(ErrorCode::ForceEngineVersionForbidden, message));
        }
        let dedup = request.header("openwop-dedup");
        if dedup.as_ref().is_some_and(|value| !value.eq_ignore_ascii_case("enforce")) {
            return Err(ApiError::invalid_field(
                "OpenWOP-Dedup",
                "OpenWOP-Dedup can only be `enforce`",
            ));
        }
        let id = request.app.runtime.new_run_id(caller.tenant());
        Ok(Self { id, caller: caller.clone(), exclusive: dedup.is_some(), trace: request.trace() })
    }

    pub async fn run(
        self,
        workflow_id: &str,
        mut fields: Fields,
        guard: &IdempotencyGuard,
        reply: impl Fn(Outcome) -> Reply + Clone + Send + Sync + 'static,
    ) -> Result<Reply, ApiError> {
        let Self { id, caller, exclusive, trace } = self;
        let options = RunOptions {
            inputs: fields.optional("inputs")?.unwrap_or_default(),
            tags: fields.optional("tags")?,
            metadata: fields.optional("metadata")?,
            configurable: fields.optional("configurable")?,
            ..RunOptions::default()
        };
        let scope = fields.optional::<String>("scopeId")?;
        let scope = scope.map(|scope| RunScope { digest: digest(&[scope.as_bytes()]), exclusive });
        let runtime = &guard.service.runtime;
        let workflow = runtime.workflows.current(&guard.tenant, workflow_id).await?;
        let run = NewRun { id, workflow, owner: caller.subject().into(), options, scope, trace };
        runtime.create(&guard.tenant, run, guard.record_for(reply.clone())).await.map(reply)
    }
}
