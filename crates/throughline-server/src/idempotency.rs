//! `Idempotency-Key`: of all the requests with one key, exactly one takes effect.
//!
//! The guarantee rests on the receipt, which commits with the change under a unique key. The claim
//! in memory only keeps rivals from starting, so a crash leaves nothing to expire or take over.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use parking_lot::Mutex;
use throughline_protocol::{ApiError, ErrorCode, TraceContext};
use throughline_runtime::{IdempotencyRecordFor, Outcome};
use throughline_store::{
    CommitError, Committed, Digest, IdempotencyRecord, StoreError, Tenant, TenantKey, Write,
    digest, with_event_ids,
};
use tokio::sync::watch;

use crate::App;
use crate::auth::Caller;
use crate::reply::{Reply, invites_retry};
use crate::request::{ApiRequest, Payload};

/// How long a loser waits for the winner's reply.
const PATIENCE: Duration = Duration::from_secs(1);

/// A request, as far as it decides whether a second one is the same.
pub(crate) struct Operation<'a> {
    pub tenant: &'a Tenant,
    /// A key's name, so that a retry may come with a rotated key.
    pub caller: &'a str,
    pub name: &'static str,
    /// The ids in the path, decoded.
    pub target: &'a str,
}

impl Caller {
    pub fn operation<'a>(&'a self, name: &'static str, target: &'a str) -> Operation<'a> {
        Operation { tenant: self.tenant(), caller: &self.key.name, name, target }
    }
}

/// The right to execute a request. A success must commit [`IdempotencyGuard::idempotency_record`] with its change.
#[derive(Clone)]
pub(crate) struct IdempotencyGuard {
    pub app: Arc<App>,
    pub tenant: Tenant,
    /// Nothing if the request has no key.
    identity: Option<Identity>,
    trace: Option<TraceContext>,
}

#[derive(Clone, Copy)]
struct Identity {
    slot: Digest,
    request: Digest,
}

impl ApiRequest {
    pub fn idempotency_key(&self) -> Result<Option<String>, ApiError> {
        self.header("idempotency-key")
            .map(|key| check_key(&key).map(|()| key.into_owned()))
            .transpose()
    }

    /// Reads the body and runs `work`, unless a request with the same key has or is.
    pub async fn once<F>(
        &self,
        operation: Operation<'_>,
        work: impl FnOnce(Payload, IdempotencyGuard) -> F,
    ) -> Result<Reply, ApiError>
    where
        F: Future<Output = Result<Reply, ApiError>> + Send + 'static,
    {
        let key = self.idempotency_key()?;
        let payload = self.payload().await?;
        let identity = match key {
            Some(key) => Some(Identity::of(&operation, &key, &payload).await?),
            None => None,
        };
        let guard = IdempotencyGuard {
            app: Arc::clone(&self.app),
            tenant: operation.tenant.clone(),
            identity,
            trace: self.trace(),
        };
        let Some(identity) = identity else { return work(payload, guard).await };
        let claim = match Claims::claim(&guard, identity) {
            Ok(claim) => claim,
            Err(rival) => return guard.wait_for(rival, identity).await,
        };
        let execution = work(payload, guard.clone());
        // The claim must last as long as the work, which a dropped connection does not stop.
        let claimed_work = async move {
            let reply = guard.execute(execution).await;
            drop(claim);
            reply
        };
        self.app.world.tasks.spawn_detached(claimed_work).await
    }
}

pub(crate) fn check_key(key: &str) -> Result<(), ApiError> {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"._~-".contains(&byte);
    if (22..=128).contains(&key.len()) && key.bytes().all(is_unreserved) {
        return Ok(());
    }
    let message = "an Idempotency-Key has 22 to 128 letters, digits or `._~-`; a UUID will do";
    Err(ApiError::new(ErrorCode::IdempotencyKeyInvalid, message))
}

impl Identity {
    /// A JSON body counts as the same whatever its spacing and the order of its keys.
    async fn of(operation: &Operation<'_>, key: &str, payload: &Payload) -> Result<Self, ApiError> {
        let (caller, target) = (operation.caller.to_owned(), operation.target.to_owned());
        let request = payload.read(move |text| {
            let canonical = text.json().map(|body| throughline_json::canonical(&body));
            let body = canonical.as_ref().map_or(&text.bytes[..], String::as_bytes);
            digest(&[caller.as_bytes(), target.as_bytes(), body])
        });
        let slot = digest(&[operation.name.as_bytes(), key.as_bytes()]);
        Ok(Self { slot, request: request.await? })
    }
}

/// Whether a refusal is kept as the key's answer. The others let the same key try again.
fn is_final(code: ErrorCode) -> bool {
    code != ErrorCode::ValidationError
        && !invites_retry(code)
        && !matches!(code.status(), 401 | 403 | 500..)
}

fn mismatch() -> ApiError {
    ApiError::new(
        ErrorCode::IdempotencyKeyMismatch,
        "this Idempotency-Key belongs to a different request",
    )
}

impl IdempotencyGuard {
    /// The stored form is a byte that says whether the body is sealed, the status, and the body.
    pub fn idempotency_record(&self, reply: &Reply) -> Option<IdempotencyRecord> {
        let (Identity { slot, request }, world) = (self.identity?, &self.app.world);
        let mut stored = vec![u8::from(reply.holds_secret)];
        stored.extend(reply.status.as_u16().to_be_bytes());
        match reply.holds_secret {
            true => stored.extend(world.vault.seal(reply.body.as_bytes(), &world.random)),
            false => stored.extend(reply.body.as_bytes()),
        }
        Some(IdempotencyRecord { slot, request, reply: stored })
    }

    /// For a reply that depends on where the change leaves a run.
    pub fn receipt_for(
        &self,
        reply: impl Fn(Outcome) -> Reply + Send + Sync + 'static,
    ) -> IdempotencyRecordFor {
        let guard = self.identity.map(|_| self.clone());
        Box::new(move |outcome| guard.as_ref()?.idempotency_record(&reply(outcome)))
    }

    /// Commits `write` together with the receipt for `reply`.
    pub async fn commit(&self, write: Write, reply: &Reply) -> Result<Committed, CommitError> {
        self.app.world.commit(&self.tenant, write, self.idempotency_record(reply)).await
    }

    /// Commits new events, and puts their ids where `reply` has marks for them.
    pub async fn publish(&self, mut write: Write, reply: Reply) -> Result<Reply, ApiError> {
        if let (Write::Publish { events, .. }, Some(trace)) = (&mut write, &self.trace) {
            events.iter_mut().for_each(|event| event.lines.end_with_trace(trace));
        }
        let ids = self.commit(write, &reply).await?.events;
        let body =
            String::from_utf8_lossy(&with_event_ids(reply.body.as_bytes(), &ids)).into_owned();
        Ok(Reply { body, ..reply })
    }

    /// A ticket for one of the several changes that a request makes, so that a retry after a crash
    /// can tell which of them are its own.
    pub fn part(&self, index: usize) -> Self {
        let identity = self.identity.map(|Identity { slot, request }| Identity {
            slot: digest(&[&slot, &request, &(index as u64).to_be_bytes()]),
            request,
        });
        Self { identity, ..self.clone() }
    }

    /// The stored reply to this key, if it has one.
    pub async fn replay(&self) -> Result<Option<Reply>, ApiError> {
        let Some(Identity { slot, request }) = self.identity else { return Ok(None) };
        match self.app.world.store.idempotency_record(&self.tenant, slot).await? {
            Some(idempotency_record) if idempotency_record.request != request => Err(mismatch()),
            Some(idempotency_record) => Ok(Some(self.decode(&idempotency_record.reply)?)),
            None => Ok(None),
        }
    }

    fn decode(&self, stored: &[u8]) -> Result<Reply, StoreError> {
        let damaged = || StoreError::Damaged("a stored reply cannot be read".to_owned());
        let (&[sealed, high, low], body) = stored.split_first_chunk().ok_or_else(damaged)?;
        let body = if sealed == 0 { body.to_vec() } else { self.app.world.vault.open(body)? };
        Ok(Reply {
            status: StatusCode::from_u16(u16::from_be_bytes([high, low])).map_err(|_| damaged())?,
            body: String::from_utf8(body).map_err(|_| damaged())?,
            is_replay: true,
            holds_secret: sealed != 0,
        })
    }

    async fn execute(
        &self,
        work: impl Future<Output = Result<Reply, ApiError>>,
    ) -> Result<Reply, ApiError> {
        if let Some(reply) = self.replay().await? {
            return Ok(reply);
        }
        let mut error = match work.await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        if is_final(error.code) {
            let kept = self.commit(Write::Nothing, &Reply::error(&error)).await;
            error = kept.err().map_or(error, ApiError::from);
        }
        // The store found the key taken, by a request that this process did not see.
        if error.code == ErrorCode::IdempotencyInFlight {
            return self.replay().await?.ok_or(error);
        }
        Err(error)
    }

    /// A loser never executes, and gets only what the store holds, which is always final.
    async fn wait_for(&self, mut rival: InFlight, identity: Identity) -> Result<Reply, ApiError> {
        let still_running = tokio::time::timeout(PATIENCE, rival.ended.changed()).await.is_err();
        match self.replay().await? {
            Some(reply) => Ok(reply),
            None if still_running && rival.request != identity.request => Err(mismatch()),
            None => Err(ApiError::new(
                ErrorCode::IdempotencyInFlight,
                "another request with this Idempotency-Key has no final reply yet; send this one again",
            )),
        }
    }
}

/// The keys whose requests are executing in this process.
#[derive(Default)]
pub(crate) struct Claims(Mutex<BTreeMap<(TenantKey, Digest), InFlight>>);

#[derive(Clone)]
struct InFlight {
    request: Digest,
    /// Closes when the claim ends.
    ended: watch::Receiver<()>,
}

struct Claim {
    app: Arc<App>,
    key: (TenantKey, Digest),
    _ended: watch::Sender<()>,
}

impl Claims {
    fn claim(guard: &IdempotencyGuard, identity: Identity) -> Result<Claim, InFlight> {
        let key = (guard.tenant.key, identity.slot);
        match guard.app.claims.0.lock().entry(key) {
            Entry::Occupied(taken) => Err(taken.get().clone()),
            Entry::Vacant(free) => {
                let (sender, ended) = watch::channel(());
                free.insert(InFlight { request: identity.request, ended });
                Ok(Claim { app: Arc::clone(&guard.app), key, _ended: sender })
            }
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.app.claims.0.lock().remove(&self.key);
    }
}
