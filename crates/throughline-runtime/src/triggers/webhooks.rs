//! Handles a request to a webhook trigger: verifies it, deduplicates it, and starts a run.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method};
use throughline_engine::trigger::{TriggerKind, Verify, Webhook};
use throughline_json::{self as json, Object, Value, json};
use throughline_protocol::{ApiError, ErrorCode, RunId, TraceContext, is_name};
use throughline_store::{CommitError, Conflict, Firing, digest};

use super::{BoundTrigger, signature};
use crate::{Runtime, Secrets};

/// These headers, like signatures, are hidden from the workflow, since a run's inputs appear in its
/// events.
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

pub struct WebhookRequest {
    pub method: Method,
    pub headers: HeaderMap,
    pub query: String,
    pub body: Bytes,
    pub trace: Option<TraceContext>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WebhookOutcome {
    Started(RunId),
    /// Holds the run that the first delivery started.
    Repeated(RunId),
    /// The trigger's `when` is false.
    Ignored,
}

/// A webhook trigger of a workflow's current revision.
pub struct WebhookTrigger(BoundTrigger);

/// The caller has no key, so the error does not reveal which part of the address is unknown.
fn no_such_webhook() -> ApiError {
    ApiError::not_found("there is no webhook that takes this method at this address")
}

impl Runtime {
    pub async fn webhook_trigger(
        self: &Arc<Self>,
        tenant: &str,
        workflow: &str,
        trigger: &str,
    ) -> Result<WebhookTrigger, ApiError> {
        if !is_name(tenant) || !is_name(workflow) {
            return Err(no_such_webhook());
        }
        let tenant = self.world.store.tenant(tenant).await?.ok_or_else(no_such_webhook)?;
        let workflow =
            self.workflows.registered(&tenant, workflow).await?.ok_or_else(no_such_webhook)?;
        let bound = BoundTrigger::named(self, tenant, workflow, trigger);
        bound.map(WebhookTrigger).ok_or_else(no_such_webhook)
    }
}

impl WebhookTrigger {
    /// A run is durable before this returns it. After an error the sender may try again.
    pub async fn receive(self, request: WebhookRequest) -> Result<WebhookOutcome, ApiError> {
        let tasks = self.0.runtime.world.tasks.clone();
        tasks.spawn_detached(async move { self.deliver(&request).await }).await
    }

    async fn deliver(&self, request: &WebhookRequest) -> Result<WebhookOutcome, ApiError> {
        let (Self(bound), trigger) = (self, self.0.trigger());
        let webhook = match &trigger.kind {
            TriggerKind::Webhook(webhook) if webhook.methods.contains(&request.method) => webhook,
            _ => return Err(no_such_webhook()),
        };
        if let Some(verify) = &webhook.verify {
            self.verify(verify, request).await?;
        }
        let firing = bound.firing(members(webhook, request)?);
        let Some(inputs) = trigger.inputs_for(&firing)? else { return Ok(WebhookOutcome::Ignored) };
        let delivery = webhook.delivery_name(&firing)?.map(|name| {
            let parts = [&*bound.workflow.entity.name, &trigger.name, &name];
            Firing::Delivery(digest(&parts.map(str::as_bytes)))
        });
        let inputs = Ok((inputs, Default::default()));
        let run = bound.decide(&json!({}), inputs, request.trace.clone()).await??;
        match run.commit(delivery).await {
            Err(CommitError::Conflict(Conflict::Delivered(run))) => {
                Ok(WebhookOutcome::Repeated(run))
            }
            created => Ok(WebhookOutcome::Started(created?)),
        }
    }

    /// The length of the shortest secret that would verify a request, if there is any.
    pub async fn shortest_secret(&self) -> Result<Option<usize>, ApiError> {
        let TriggerKind::Webhook(Webhook { verify: Some(verify), .. }) = &self.0.trigger().kind
        else {
            return Ok(None);
        };
        Ok(self.secrets(verify).await?.iter().map(|secret| secret.trim().len()).min())
    }

    async fn secrets(&self, verify: &Verify) -> Result<Vec<String>, ApiError> {
        let secrets =
            Secrets::new(&self.0.runtime.world).read(self.0.tenant.key, &verify.secrets).await?;
        Ok(secrets.into_iter().map(|secret| secret.value).collect())
    }

    async fn verify(&self, verify: &Verify, request: &WebhookRequest) -> Result<(), ApiError> {
        let (world, values) = (&self.0.runtime.world, self.secrets(verify).await?);
        if values.is_empty() {
            let message = "this webhook's secret is not set; store it with `PUT /api/secrets/NAME`";
            return Err(ApiError::new(ErrorCode::ServiceUnavailable, message));
        }
        signature::check(verify, &values, request, world.clock.now())
            .map_err(|fault| ApiError::new(ErrorCode::Unauthenticated, fault))
    }
}

fn members(webhook: &Webhook, request: &WebhookRequest) -> Result<Value, ApiError> {
    let is_kept = |name: &&http::HeaderName| {
        let is_ours = webhook.verify.as_ref().is_some_and(|verify| verify.header == *name);
        !is_ours && !CREDENTIALS.contains(&name.as_str()) && !name.as_str().contains("signature")
    };
    let headers = request.headers.keys().filter(is_kept).map(|name| {
        let values = request.headers.get_all(name).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        (name.to_string(), values.join(", ").into())
    });
    let (headers, query) = (headers.collect::<Object>(), form(request.query.as_bytes()));
    let mut members =
        json!({"method": request.method.as_str(), "headers": headers, "query": query});
    members["body"] = body(request)?;
    Ok(members)
}

/// Parses the body. A JSON object or array is accepted under any media type, since `curl -d` labels
/// everything a form.
fn body(request: &WebhookRequest) -> Result<Value, ApiError> {
    let media_type =
        request.headers.get(http::header::CONTENT_TYPE).and_then(|text| text.to_str().ok());
    let claims = |part| media_type.is_some_and(|text| text.to_ascii_lowercase().contains(part));
    match json::parse(&request.body[..]) {
        _ if request.body.is_empty() => Ok(Value::Null),
        Ok(body) if claims("json") || body.is_object() || body.is_array() => Ok(body),
        Err(error) if claims("json") => {
            Err(ApiError::invalid(format!("the body is not valid JSON: {error}")))
        }
        _ if claims("x-www-form-urlencoded") => Ok(form(&request.body).into()),
        _ => str::from_utf8(&request.body).map(Value::from).map_err(|_| {
            ApiError::new(ErrorCode::UnsupportedMediaType, "the body must be text in UTF-8")
        }),
    }
}

/// Parses a query or a form. A repeated name gets an array of values.
fn form(text: &[u8]) -> Object {
    let mut fields = Object::new();
    for (name, value) in url::form_urlencoded::parse(text) {
        match fields.entry((*name).into()).or_insert(Value::Null) {
            first @ Value::Null => *first = value.into(),
            Value::Array(values) => values.push(value.into()),
            single => *single = vec![single.take(), value.into()].into(),
        }
    }
    fields
}
