//! Makes the HTTP calls of steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_engine::run::limits::MAX_OUTPUT_BYTES;
use throughline_engine::run::{Answer, Call, Effect, Reply};
use throughline_feed::World;
use throughline_feed::egress::{Egress, EgressError, Fault, Request};
use throughline_protocol::{ErrorCode, Failure};
use throughline_store::TenantKey;
use tokio::sync::Semaphore;

/// How many calls a tenant may have open. Further ones wait their turn, and their timeouts start
/// only then, so one tenant's slow endpoint cannot use up the host's sockets.
const CALLS_PER_TENANT: usize = 1024;

pub(crate) struct Caller {
    egress: Arc<dyn Egress>,
    slots: Mutex<BTreeMap<TenantKey, Arc<Semaphore>>>,
}

impl Caller {
    pub fn new(world: &World) -> Self {
        Self { egress: Arc::clone(&world.egress), slots: Mutex::default() }
    }

    pub async fn call(&self, tenant: TenantKey, call: Call) -> Result<Answer, Failure> {
        let fresh = || Arc::new(Semaphore::new(CALLS_PER_TENANT));
        let slots = Arc::clone(self.slots.lock().entry(tenant).or_insert_with(fresh));
        let _slot = slots.acquire().await;

        let Call { effect: Effect::Http(request), timeout, .. } = call;
        let throughline_engine::run::Request { method, url, headers, body } = request;
        let request = Request {
            method,
            url,
            headers,
            body,
            body_limit: MAX_OUTPUT_BYTES,
            body_patience: None,
        };
        let Ok(sent) = tokio::time::timeout(timeout, self.egress.send(request)).await else {
            let message = format!("no reply came within {}", humantime::format_duration(timeout));
            return Err(Failure::transient(ErrorCode::UpstreamUnavailable, "timeout", message));
        };
        let response = sent.map_err(failure)?;
        Ok(Answer::Http(Reply {
            status: response.status,
            headers: response.headers,
            body: response.body,
        }))
    }
}

fn failure(EgressError { fault, message }: EgressError) -> Failure {
    let reason = match fault {
        Fault::Blocked => return Failure::permanent(ErrorCode::EgressDenied, "blocked", message),
        Fault::Dns => "dns",
        Fault::Tls => "tls",
        Fault::Connect => "connect",
    };
    Failure::transient(ErrorCode::UpstreamUnavailable, reason, message)
}
