//! Gets OAuth 2 access tokens, and shares each among a tenant's runs and nodes.
//!
//! One node at a time asks the token endpoint, under a lease, since a provider that rotates refresh
//! tokens takes each only once. A renewal runs to its end even if its call is cancelled, so that the
//! new refresh token is stored.

mod endpoint;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use throughline_engine::steps::http::TokenRequest;
use throughline_platform::World;
use throughline_platform::world::Backoff;
use throughline_protocol::{Failure, Timestamp};
use throughline_store::{Digest, StoreError, Tenant, TenantKey, digest};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

pub(super) use self::endpoint::exchange_failure;
use self::endpoint::{Client, Issued};
use super::shared::{Shared, SharedValue};
use super::store_failure;

const CACHED_TOKENS: usize = 1024;
const LEASE: Duration = Duration::from_secs(5);
const LEASE_POLL: Duration = Duration::from_millis(50);

/// How many tokens of different scopes one refresh token may have at once.
const TOKENS_PER_GRANT: usize = 16;

/// How long an unused grant is kept. With a refresh token, that is longer than providers honour one.
const GRANT_RETENTION: Duration = Duration::from_secs(24 * 60 * 60);
const REFRESH_RETENTION: Duration = Duration::from_secs(5 * 365 * 24 * 60 * 60);

/// What is stored for one client, or for one refresh token and its successors.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Grant {
    client: Client,
    tokens: Vec<Token>,
    leased_until: Option<Timestamp>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Token {
    /// A digest of the request that got it. No other request may use it.
    request: Digest,
    pub value: String,
    pub issued_at: Timestamp,
    renew_at: Option<Timestamp>,
}

impl Token {
    fn is_usable(&self, rejected: Option<&str>, now: Timestamp) -> bool {
        Some(&*self.value) != rejected && self.renew_at.is_none_or(|renew_at| now < renew_at)
    }
}

impl SharedValue for Grant {
    fn keep_until(&self, now: Timestamp) -> Timestamp {
        now + if self.client.refresh_token.is_some() { REFRESH_RETENTION } else { GRANT_RETENTION }
    }
}

/// The outcome of this node's latest renewal for one request, and when it came.
type Latest = Option<(Instant, Result<Token, Failure>)>;

pub(crate) struct AccessTokens(Cache<(TenantKey, Digest), Arc<Mutex<Latest>>>);

impl Default for AccessTokens {
    fn default() -> Self {
        Self(Cache::new(CACHED_TOKENS))
    }
}

impl AccessTokens {
    /// A token that has not expired, and is not the one that a server has just `rejected`.
    pub(super) async fn get(
        &self,
        world: &World,
        tenant: &Tenant,
        request: &TokenRequest,
        rejected: Option<&str>,
    ) -> Result<Token, Failure> {
        let (id, asked_at) = (digest_of(request), Instant::now());
        let Ok(latest) =
            self.0.get_or_insert_with(&(tenant.key, id), || Ok::<_, Infallible>(Arc::default()));
        let mut latest = latest.lock_owned().await;
        match &*latest {
            Some((_, Ok(token))) if token.is_usable(rejected, world.clock.now()) => {
                return Ok(token.clone());
            }
            // The calls that waited for one renewal share its failure.
            Some((at, Err(failure))) if *at > asked_at => return Err(failure.clone()),
            _ => {}
        }
        let renewal = Renewal {
            grant: Shared::new(world, tenant, grant_key(request)),
            request: request.clone(),
            id,
            rejected: rejected.map(str::to_owned),
        };
        let drain_guard = world.tasks.drain_guard();
        let renewing = world.tasks.spawn_detached(async move {
            let result = renewal.run().await.unwrap_or_else(|error| Err(unreadable(&error)));
            *latest = Some((Instant::now(), result.clone()));
            drop(drain_guard);
            Ok::<_, StoreError>(result)
        });
        renewing.await.map_err(|error| unreadable(&error))?
    }
}

fn unreadable(error: &StoreError) -> Failure {
    store_failure("the OAuth token could not be read", error)
}

fn digest_of(request: &TokenRequest) -> Digest {
    let secret = request.client_secret.as_deref().unwrap_or_default();
    digest(&[&grant_key(request), request.params.as_bytes(), secret.as_bytes()])
}

/// A refresh token's successors are kept under the one that the step names, whatever its scopes and
/// its client secret are later. So a new one in the step starts afresh.
fn grant_key(TokenRequest { url, client_id, refresh_token, params, .. }: &TokenRequest) -> Digest {
    let [kind, grant] = match refresh_token {
        Some(token) => ["refresh token", token],
        None => ["client credentials", params],
    };
    digest(&[kind, url.as_str(), client_id, grant].map(str::as_bytes))
}

struct Renewal {
    grant: Shared<Grant>,
    request: TokenRequest,
    id: Digest,
    rejected: Option<String>,
}

enum Claim {
    /// Another node has renewed it already.
    Found(Token),
    Leased(Client),
    Busy,
    /// The lease that ended at this time was never released.
    Lapsed(Timestamp),
}

impl Renewal {
    async fn run(&self) -> Result<Result<Token, Failure>, StoreError> {
        let mut outwaited = None;
        let client = loop {
            match self.grant.update(|grant, now| self.claim(grant, now, outwaited)).await? {
                Claim::Found(token) => return Ok(Ok(token)),
                Claim::Leased(client) => break client,
                Claim::Busy => sleep(LEASE_POLL).await,
                // If the database was away, the holder is about to store a new refresh token.
                Claim::Lapsed(until) => {
                    sleep(LEASE).await;
                    outwaited = Some(until);
                }
            }
        };
        let issued = tokio::select! {
            biased;
            issued = endpoint::ask(&self.grant.world, &self.request, client) => issued,
            never = self.extend_lease() => match never {},
        };
        let issued = issued.map(|Issued { access_token, renew_at, client }| {
            let issued_at = self.grant.world.clock.now();
            (Token { request: self.id, value: access_token, issued_at, renew_at }, client)
        });
        let record = |grant: &mut Grant, _| {
            grant.leased_until = None;
            if let Ok((token, client)) = &issued {
                grant.client = client.clone();
                grant.tokens.retain(|other| other.request != self.id);
                grant.tokens.insert(0, token.clone());
                grant.tokens.truncate(TOKENS_PER_GRANT);
            }
        };
        // The old refresh token may be void by now, so the new one must be stored, however late.
        let mut backoff = Backoff::default();
        while let Err(error) = self.grant.update(record).await {
            tracing::warn!("an OAuth token will be stored later: {error}");
            backoff.wait().await;
        }
        Ok(issued.map(|(token, _)| token))
    }

    fn claim(&self, grant: &mut Grant, now: Timestamp, outwaited: Option<Timestamp>) -> Claim {
        let own = grant.tokens.iter().find(|token| token.request == self.id);
        if let Some(token) = own.filter(|token| token.is_usable(self.rejected.as_deref(), now)) {
            return Claim::Found(token.clone());
        }
        match grant.leased_until {
            // A lease that ends far ahead is from before the clock was set back.
            Some(until) if now < until && until < now + 10 * LEASE => return Claim::Busy,
            Some(until) if self.request.refresh_token.is_some() && outwaited != Some(until) => {
                return Claim::Lapsed(until);
            }
            _ => {}
        }
        grant.leased_until = Some(now + LEASE);
        Claim::Leased(grant.client.clone())
    }

    async fn extend_lease(&self) -> Infallible {
        loop {
            sleep(LEASE / 4).await;
            let _ = self.grant.update(|grant, now| grant.leased_until = Some(now + LEASE)).await;
        }
    }
}
