//! Hands each effect to its executor, and masks the secrets in what comes back.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_engine::run::limits::MAX_OUTPUT_BYTES;
use throughline_engine::run::{self, Answer, Call, Effect, Reply};
use throughline_feed::World;
use throughline_feed::egress::{Egress, Request, Response};
use throughline_feed::telemetry::Traced;
use throughline_protocol::{ErrorCode, Failure, RunId, TraceContext};
use throughline_store::TenantKey;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::executors::mask::Mask;
use crate::executors::model;
use crate::executors::script::Scripts;

/// How many calls a tenant may have open. Further ones wait their turn, and their timeouts start
/// only then, so one tenant's slow endpoint cannot use up the host's sockets.
const CALLS_PER_TENANT: usize = 1024;

pub(crate) struct Caller {
    egress: Arc<dyn Egress>,
    scripts: Scripts,
    slots: Mutex<BTreeMap<TenantKey, Arc<Semaphore>>>,
}

impl Caller {
    pub fn new(world: &World, scripts: Scripts) -> Self {
        Self { egress: Arc::clone(&world.egress), scripts, slots: Mutex::default() }
    }

    /// `sink` gets a model's answer as it comes.
    pub async fn call(
        &self,
        tenant: TenantKey,
        run: &RunId,
        Call { effect, timeout, .. }: Call,
        trace: Option<&TraceContext>,
        mask: &Mask,
        mut sink: impl FnMut(&str) + Send,
    ) -> Result<Answer, Failure> {
        let egress = Traced(&*self.egress, trace);
        match effect {
            Effect::Http(request) => {
                let _slot = self.slot(tenant).await;
                let sent = Self::send(&egress, request, timeout).await;
                let Response { status, mut headers, body } = sent.map_err(|f| mask.failure(f))?;
                mask.headers(&mut headers);
                Ok(Answer::Http(Reply { status, headers, body: body.map(|body| mask.body(body)) }))
            }
            Effect::Script(program) => {
                Box::pin(self.scripts.run(run, program, timeout)).await.map(Answer::Script)
            }
            Effect::Ai(question) => {
                let _slot = self.slot(tenant).await;
                let sink = |text: &str| {
                    if question.streams {
                        sink(text);
                    }
                };
                let asking = Box::pin(model::ask(&egress, &question, timeout, mask, sink));
                Ok(Answer::Ai(asking.await.into()))
            }
            Effect::Sealed(_) | Effect::Publish(_) | Effect::Child(_) => {
                let message = "only the run's driver can make this call";
                Err(Failure::permanent(ErrorCode::InternalError, "no-executor", message))
            }
        }
    }

    async fn slot(&self, tenant: TenantKey) -> Option<OwnedSemaphorePermit> {
        let fresh = || Arc::new(Semaphore::new(CALLS_PER_TENANT));
        let slots = Arc::clone(self.slots.lock().entry(tenant).or_insert_with(fresh));
        slots.acquire_owned().await.ok()
    }

    async fn send(
        egress: &dyn Egress,
        request: run::Request,
        timeout: Duration,
    ) -> Result<Response, Failure> {
        let run::Request { method, url, headers, body } = request;
        let request = Request {
            method,
            url,
            headers,
            body,
            body_limit: MAX_OUTPUT_BYTES,
            body_patience: None,
        };
        let Ok(sent) = tokio::time::timeout(timeout, egress.send(request)).await else {
            let message = format!("no reply came within {}", humantime::format_duration(timeout));
            return Err(Failure::transient(ErrorCode::UpstreamUnavailable, "timeout", message));
        };
        Ok(sent?)
    }
}
