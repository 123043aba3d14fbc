//! Handles a request to a webhook trigger: verifies it, deduplicates it, and starts a run.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Method};
use throughline_engine::trigger::{Response, Trigger, TriggerKind, TriggerType, Webhook};
use throughline_json::{Value, json};
use throughline_platform::budget::Share;
use throughline_platform::files::Files;
use throughline_protocol::api::workflows::CountReason as Reason;
use throughline_protocol::{ApiError, ErrorCode, RunId, TraceContext, is_name};
use throughline_store::{CommitError, Conflict, Firing, digest};

use super::{BoundTrigger, handshakes, headers};
use crate::Runtime;
use crate::inbound::{Posted, form, one_line};

#[derive(Clone)]
pub struct WebhookRequest {
    pub method: Method,
    pub headers: HeaderMap,
    pub query: String,
    pub body: Bytes,
    pub trace: Option<TraceContext>,
}

#[derive(Clone, Debug)]
pub enum WebhookOutcome {
    Started(RunId),
    /// Holds the run that the first delivery started.
    Repeated(RunId),
    /// The trigger's `when` is false.
    Ignored,
    /// The answer to a handshake, or what the trigger's `respond` puts in place of the others.
    Response(Response),
}

/// A webhook trigger of a workflow's current revision.
#[derive(Clone)]
pub struct WebhookTrigger {
    pub(super) bound: Arc<BoundTrigger>,
    pub(super) webhook: Arc<Webhook>,
}

/// An error for the sender, and the reason under which it is counted.
pub(super) struct Refusal(pub Reason, pub ApiError);

impl Refusal {
    /// An error that is about size or load has that as its reason, wherever it arose.
    fn of(reason: Reason) -> impl Fn(ApiError) -> Self {
        move |error| match error.code {
            ErrorCode::PayloadTooLarge => Self(Reason::TooLarge, error),
            ErrorCode::ServiceUnavailable | ErrorCode::InternalError => {
                Self(Reason::Unavailable, error)
            }
            _ => Self(reason, error),
        }
    }
}

impl<E: Into<ApiError>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self(Reason::Unavailable, error.into())
    }
}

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
        let unknown = || {
            if let Some(times) = self.log_limit.admit(&["unknown webhook"], self.world.clock.now())
            {
                let path = one_line(&format!("/hooks/{tenant}/{workflow}/{trigger}"));
                tracing::info!(path, times, "there is no webhook at this address");
            }
            no_such_webhook()
        };
        if !is_name(tenant) || !is_name(workflow) {
            return Err(unknown());
        }
        let tenant = self.world.store.tenant(tenant).await?.ok_or_else(unknown)?;
        let workflow = self.workflows.registered(&tenant, workflow).await?.ok_or_else(unknown)?;
        let mut disabled = workflow.plan.disabled_triggers.iter();
        if disabled.any(|it| it.name == trigger && it.kind == TriggerType::Webhook) {
            let message = "the trigger is disabled";
            self.count((&tenant, &workflow.entity, trigger), Reason::Disabled, message);
            return Err(no_such_webhook());
        }
        let bound = BoundTrigger::named(self, tenant, workflow, trigger).ok_or_else(unknown)?;
        let TriggerKind::Webhook(webhook) = &bound.trigger().kind else { return Err(unknown()) };
        Ok(WebhookTrigger { webhook: Arc::clone(webhook), bound: Arc::new(bound) })
    }

    /// The address that a webhook trigger's senders call.
    pub fn webhook_url(&self, tenant: &str, workflow: &str, trigger: &str) -> String {
        format!("{}/hooks/{tenant}/{workflow}/{trigger}", self.world.publisher.base_url())
    }
}

impl WebhookTrigger {
    /// Answers or refuses a request whose body need not be read. `None` means that it must be.
    pub fn screen(&self, method: &Method, query: &str) -> Result<Option<Response>, ApiError> {
        let answer = handshakes::hub_challenge(method, query);
        if answer.is_none() && !self.webhook.methods.contains(method) {
            let message = format!("the trigger's `methods` do not list {method}");
            self.bound.count(Reason::WrongMethod, &message);
            return Err(no_such_webhook());
        }
        Ok(answer)
    }

    /// Counts a delivery whose body could not be read, and returns its error.
    pub fn unread(&self, error: ApiError) -> ApiError {
        self.refuse(Refusal::of(Reason::Incomplete)(error))
    }

    fn refuse(&self, Refusal(reason, error): Refusal) -> ApiError {
        self.bound.count(reason, &error.message);
        error
    }

    /// Takes a request that has passed [`Self::screen`]. A run is durable before this returns it.
    /// After an error the sender may try again.
    pub async fn receive(self, request: WebhookRequest) -> Result<WebhookOutcome, ApiError> {
        let tasks = self.bound.runtime.world.tasks.clone();
        let deliver = async move { self.deliver(request).await.map_err(|it| self.refuse(it)) };
        tasks.spawn_detached(deliver).await
    }

    async fn deliver(&self, request: WebhookRequest) -> Result<WebhookOutcome, Refusal> {
        let (Self { bound, webhook }, undecodable) = (self, Refusal::of(Reason::Undecodable));
        let BoundTrigger { runtime, tenant, workflow, .. } = &**bound;
        let scheme = webhook.verify.as_ref().map(|verify| verify.scheme);
        if let Some(answer) = scheme.and_then(|it| handshakes::certificate_check(it, &request.body))
        {
            return Ok(WebhookOutcome::Response(answer));
        }

        let share = Share::keyless((&tenant.name, &workflow.entity.name, &bound.trigger().name));
        let request = Arc::new(request);
        let verifier = self.verifier(&request).await?;
        let posted = Posted::inflate(runtime, share, &request.headers, request.body.clone()).await;
        if let Some(verifier) = verifier {
            verifier.check(runtime, posted.as_ref().map(Posted::bytes)).await?;
        }
        let (posted, charset) = (posted.map_err(&undecodable)?, &webhook.charset);
        let size = posted.bytes().len();
        let mut content = posted.parse(runtime, charset.clone()).await.map_err(&undecodable)?;
        if !bound.trigger().keeps_form {
            content.unwrap_payload(runtime).await.map_err(&undecodable)?;
        }
        let mut firing = bound.firing(json!({
            "method": request.method.as_str(),
            "headers": headers::visible(webhook.verify.as_ref(), &request.headers),
            "query": form::query(&request.query, charset.clone()).map_err(&undecodable)?,
        }));
        firing["body"] = content.value();

        let decision = self.evaluate(size, &firing, move |trigger, webhook, firing| {
            let answer = scheme.and_then(|it| handshakes::signed_challenge(it, &firing["body"]));
            Ok(match answer {
                Some(answer) => Err(WebhookOutcome::Response(answer)),
                None if trigger.wants(firing).map_err(Refusal::of(Reason::WhenFailed))? => {
                    Ok(webhook.delivery_name(firing).map_err(Refusal::of(Reason::DedupeFailed))?)
                }
                None => Err(WebhookOutcome::Ignored),
            })
        });
        let outcome = match decision.await? {
            Ok(delivery_name) => {
                let files = Files::new(&runtime.world, tenant);
                if content.store_files(&files, Vec::new()).await.map_err(&undecodable)? {
                    firing["body"] = content.value();
                }
                let started = self.start(size, &firing, delivery_name, request.trace.clone()).await;
                // After a failure of the store, the run may yet be committed.
                if !matches!(started, Err(Refusal(Reason::Unavailable, _))) {
                    content.discard_files(&files);
                }
                started?
            }
            Err(outcome) => outcome,
        };
        Ok(self.conclude(size, &firing, outcome).await)
    }

    async fn start(
        &self,
        size: usize,
        firing: &Value,
        delivery_name: Option<String>,
        trace: Option<TraceContext>,
    ) -> Result<WebhookOutcome, Refusal> {
        let bound = &self.bound;
        let inputs = self.evaluate(size, firing, |trigger, _, firing| {
            trigger.inputs_for(firing).map_err(Refusal::of(Reason::InputsFailed))
        });
        let inputs = Ok((inputs.await?, Default::default()));
        let run = bound.decide(&json!({}), inputs, trace).await?;
        let run = run.map_err(Refusal::of(Reason::InputsFailed))?;
        let delivery = delivery_name.map(|name| {
            let parts = [&*bound.workflow.entity.name, &bound.trigger().name, &name];
            Firing::Delivery(digest(&parts.map(str::as_bytes)))
        });
        match run.commit(delivery).await {
            Err(CommitError::Conflict(Conflict::Delivered(run))) => {
                Ok(WebhookOutcome::Repeated(run))
            }
            created => Ok(WebhookOutcome::Started(created?)),
        }
    }

    /// Counts a delivery that started no run, and applies `respond`. If that fails the delivery is
    /// still taken, so the sender gets the receipt.
    async fn conclude(
        &self,
        size: usize,
        firing: &Value,
        outcome: WebhookOutcome,
    ) -> WebhookOutcome {
        let run = match &outcome {
            WebhookOutcome::Response(_) => return outcome,
            WebhookOutcome::Started(run) => Some(run.clone()),
            WebhookOutcome::Repeated(run) => {
                let message = format!("the delivery has already started the run {run}");
                self.bound.count(Reason::Duplicate, &message);
                Some(run.clone())
            }
            WebhookOutcome::Ignored => {
                self.bound.count(Reason::WhenFalse, "`when` is false for the delivery");
                None
            }
        };
        if self.webhook.respond.is_none() {
            return outcome;
        }
        let response = self.evaluate(size, firing, move |_, webhook, firing| {
            webhook.response(firing, run.as_ref()).map_err(Refusal::of(Reason::RespondFailed))
        });
        let response = response.await.map_err(|refusal| self.refuse(refusal));
        response.ok().flatten().map_or(outcome, WebhookOutcome::Response)
    }

    /// Evaluates expressions, on a blocking thread if the body's `size` is large.
    async fn evaluate<T: Send + 'static>(
        &self,
        size: usize,
        firing: &Value,
        work: impl FnOnce(&Trigger, &Webhook, &Value) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (Self { bound, webhook }, firing) = (self.clone(), firing.clone());
        let work = move || work(bound.trigger(), &webhook, &firing);
        self.bound.runtime.blocking.run(size, work).await?
    }
}
