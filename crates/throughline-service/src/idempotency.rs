//! `Idempotency-Key`: of all the requests with one key, exactly one takes effect.
//!
//! The guarantee rests on the idempotency record, which holds the reply and commits with the change
//! under a unique key. The lock in memory only keeps duplicates from starting, so a crash leaves
//! nothing to expire or take over.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use parking_lot::Mutex;
use throughline_protocol::{ApiError, ErrorCode, RunId, TraceContext};
use throughline_runtime::{IdempotencyRecordFor, Outcome};
use throughline_store::{
    CommitError, Committed, Digest, IdempotencyRecord, StoreError, Tenant, TenantKey, Write,
    digest, with_event_ids,
};
use tokio::sync::watch;

use crate::body::{Body, Input};
use crate::{Caller, Reply, Service};

/// How long a duplicate waits for the reply to the request that is executing.
const DUPLICATE_WAIT: Duration = Duration::from_secs(1);

/// What, besides its body, makes two requests the same. All of it is hashed into stored records.
pub(crate) struct Operation<'a> {
    pub tenant: &'a Tenant,
    /// A key's name, so that a retry may come with a rotated key.
    pub caller: &'a str,
    /// Keeps the keys of different operations apart.
    pub name: &'static str,
    /// The ids in the path, decoded.
    pub target: &'a str,
}

impl Caller {
    pub(crate) fn operation<'a>(&'a self, name: &'static str, target: &'a str) -> Operation<'a> {
        Operation { tenant: self.tenant(), caller: &self.key.name, name, target }
    }
}

/// The right to execute a request. A success must commit [`IdempotencyGuard::record`] with its change.
#[derive(Clone)]
pub(crate) struct IdempotencyGuard {
    pub service: Arc<Service>,
    pub tenant: Tenant,
    /// Nothing if the request has no key.
    identity: Option<Identity>,
    trace: Option<TraceContext>,
}

#[derive(Clone, Copy)]
struct Identity {
    /// The hash of the operation's name and the key.
    slot: Digest,
    /// The hash of the caller, the target and the body.
    request: Digest,
}

impl Service {
    /// Reads the body and runs `work`, unless a request with the same idempotency key has run or is
    /// running. The reply is then that request's.
    pub(crate) async fn idempotent<B, T: 'static, F>(
        self: &Arc<Self>,
        operation: Operation<'_>,
        mut input: Input<'_, B>,
        work: impl FnOnce(Body<B>, IdempotencyGuard) -> F,
    ) -> Result<Reply<T>, ApiError>
    where
        B: 'static,
        F: Future<Output = Result<Reply<T>, ApiError>> + Send + 'static,
    {
        let (key, trace) = (input.idempotency_key.take(), input.trace.take());
        key.as_deref().map(check_key).transpose()?;
        let body = input.read().await?;
        let identity = match key {
            Some(key) => Some(Identity::of(&operation, &key, &body).await?),
            None => None,
        };
        let (service, tenant) = (Arc::clone(self), operation.tenant.clone());
        let guard = IdempotencyGuard { service, tenant, identity, trace };
        let Some(identity) = identity else { return work(body, guard).await };
        let lock = match KeyLock::acquire(&guard, identity) {
            Ok(lock) => lock,
            Err(original) => return guard.wait_for(original, identity).await,
        };
        let execution = work(body, guard.clone());
        // The lock must last as long as the work, which a dropped connection does not stop.
        let locked_work = async move {
            let reply = guard.execute(execution).await;
            drop(lock);
            reply
        };
        self.world.tasks.spawn_detached(locked_work).await
    }
}

pub fn check_key(key: &str) -> Result<(), ApiError> {
    let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"._~-".contains(&byte);
    if (22..=128).contains(&key.len()) && key.bytes().all(is_unreserved) {
        return Ok(());
    }
    let message = "an Idempotency-Key has 22 to 128 letters, digits or `._~-`; a UUID will do";
    Err(ApiError::new(ErrorCode::IdempotencyKeyInvalid, message))
}

impl Identity {
    /// A JSON body counts as the same whatever its spacing and the order of its keys.
    async fn of<B>(operation: &Operation<'_>, key: &str, body: &Body<B>) -> Result<Self, ApiError> {
        let (caller, target) = (operation.caller.to_owned(), operation.target.to_owned());
        let request = body.read(move |text| {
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
        && !code.invites_retry()
        && !matches!(code.status(), 401 | 403 | 500..)
}

fn mismatch() -> ApiError {
    ApiError::new(
        ErrorCode::IdempotencyKeyMismatch,
        "this Idempotency-Key belongs to a different request",
    )
}

impl IdempotencyGuard {
    /// The record to commit with the change, if the request has a key. It stores a byte that says
    /// whether the body is encrypted, the status, and the body.
    pub fn record<T>(&self, reply: &Reply<T>) -> Option<IdempotencyRecord> {
        let (Identity { slot, request }, world) = (self.identity?, &self.service.world);
        let mut stored = vec![u8::from(reply.holds_secret)];
        stored.extend(reply.status.as_u16().to_be_bytes());
        match reply.holds_secret {
            true => stored.extend(world.vault.seal(reply.body.as_bytes(), &world.random)),
            false => stored.extend(reply.body.as_bytes()),
        }
        Some(IdempotencyRecord { slot, request, reply: stored })
    }

    /// The same for a reply that depends on where the change leaves a run.
    pub fn record_for<T>(
        &self,
        reply: impl Fn(Outcome) -> Reply<T> + Send + Sync + 'static,
    ) -> IdempotencyRecordFor {
        let guard = self.identity.map(|_| self.clone());
        Box::new(move |outcome| guard.as_ref()?.record(&reply(outcome)))
    }

    /// Gives a run an input, and replies with what `reply` makes of the outcome.
    pub async fn submit<T>(
        &self,
        id: &RunId,
        input: throughline_engine::run::Input,
        reply: impl Fn(Outcome) -> Reply<T> + Clone + Send + Sync + 'static,
    ) -> Result<Reply<T>, ApiError> {
        let record = self.record_for(reply.clone());
        self.service.runtime.submit(&self.tenant, id, input, record).await.map(reply)
    }

    /// Commits `write` together with the record of `reply`.
    pub async fn commit<T>(
        &self,
        write: Write,
        reply: &Reply<T>,
    ) -> Result<Committed, CommitError> {
        self.service.world.commit(&self.tenant, write, self.record(reply)).await
    }

    /// Commits new events, and puts their ids where `reply` has marks for them.
    pub async fn publish<T>(
        &self,
        mut write: Write,
        mut reply: Reply<T>,
    ) -> Result<Reply<T>, ApiError> {
        if let (Write::Publish { events, .. }, Some(trace)) = (&mut write, &self.trace) {
            events.iter_mut().for_each(|event| event.records.end_with_trace(trace));
        }
        let ids = self.commit(write, &reply).await?.events;
        reply.body =
            String::from_utf8_lossy(&with_event_ids(reply.body.as_bytes(), &ids)).into_owned();
        Ok(reply)
    }

    /// A guard for one of the several changes that a request makes, so that a retry after a crash
    /// can tell which of them are its own.
    pub fn part(&self, index: usize) -> Self {
        let identity = self.identity.map(|Identity { slot, request }| Identity {
            slot: digest(&[&slot, &request, &(index as u64).to_be_bytes()]),
            request,
        });
        Self { identity, ..self.clone() }
    }

    /// The stored reply to this key, if it has one.
    pub async fn replay<T>(&self) -> Result<Option<Reply<T>>, ApiError> {
        let Some(Identity { slot, request }) = self.identity else { return Ok(None) };
        match self.service.world.store.idempotency_record(&self.tenant, slot).await? {
            Some(record) if record.request != request => Err(mismatch()),
            Some(record) => Ok(Some(self.decode(&record.reply)?)),
            None => Ok(None),
        }
    }

    fn decode<T>(&self, stored: &[u8]) -> Result<Reply<T>, StoreError> {
        let damaged = || StoreError::Damaged("a stored reply cannot be read".to_owned());
        let (&[sealed, high, low], body) = stored.split_first_chunk().ok_or_else(damaged)?;
        let body = if sealed == 0 { body.to_vec() } else { self.service.world.vault.open(body)? };
        let status =
            StatusCode::from_u16(u16::from_be_bytes([high, low])).map_err(|_| damaged())?;
        let mut reply = Reply::raw(status, String::from_utf8(body).map_err(|_| damaged())?);
        (reply.is_replay, reply.holds_secret) = (true, sealed != 0);
        Ok(reply)
    }

    async fn execute<T>(
        &self,
        work: impl Future<Output = Result<Reply<T>, ApiError>>,
    ) -> Result<Reply<T>, ApiError> {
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

    /// A duplicate never executes. It gets only what the store holds, which is always final.
    async fn wait_for<T>(
        &self,
        mut original: InFlight,
        identity: Identity,
    ) -> Result<Reply<T>, ApiError> {
        let still_running =
            tokio::time::timeout(DUPLICATE_WAIT, original.ended.changed()).await.is_err();
        match self.replay().await? {
            Some(reply) => Ok(reply),
            None if still_running && original.request != identity.request => Err(mismatch()),
            None => Err(ApiError::new(
                ErrorCode::IdempotencyInFlight,
                "another request with this Idempotency-Key has no final reply yet; send this one again",
            )),
        }
    }
}

/// The keys whose requests are executing in this process.
#[derive(Default)]
pub(crate) struct InFlightRequests(Mutex<BTreeMap<(TenantKey, Digest), InFlight>>);

#[derive(Clone)]
struct InFlight {
    request: Digest,
    /// Closes when the request's lock is dropped.
    ended: watch::Receiver<()>,
}

/// Marks a key as in flight until it is dropped.
struct KeyLock {
    service: Arc<Service>,
    key: (TenantKey, Digest),
    _ended: watch::Sender<()>,
}

impl KeyLock {
    fn acquire(guard: &IdempotencyGuard, identity: Identity) -> Result<Self, InFlight> {
        let key = (guard.tenant.key, identity.slot);
        match guard.service.in_flight.0.lock().entry(key) {
            Entry::Occupied(taken) => Err(taken.get().clone()),
            Entry::Vacant(free) => {
                let (sender, ended) = watch::channel(());
                free.insert(InFlight { request: identity.request, ended });
                Ok(Self { service: Arc::clone(&guard.service), key, _ended: sender })
            }
        }
    }
}

impl Drop for KeyLock {
    fn drop(&mut self) {
        self.service.in_flight.0.lock().remove(&self.key);
    }
}
