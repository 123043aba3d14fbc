//! Start-up that the commands and the embedding API share: opening the world, and adding keys.

use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use throughline_platform::budget::Budget;
use throughline_platform::egress::{GuardedClient, Policy, Proxy};
use throughline_platform::world::{Clock, Random, Tasks};
use throughline_platform::{Vault, World};
use throughline_protocol::ApiError;
use throughline_protocol::eep::Publisher;
use throughline_server::App;
pub use throughline_service::DEFAULT_TENANT;
use throughline_service::keys::{GrantedKey, KeyRequest};
use throughline_store::{
    Change, CommitError, Conflict, IdempotencyRecord, KeyFilter, Store, digest,
};
use url::Url;

/// Where outbound requests may go, and by which way.
pub struct Network {
    pub allowed: Vec<IpNet>,
    /// The private ranges that are open to a URL which a customer set.
    pub allowed_to_customers: Vec<IpNet>,
    pub proxy: Option<Proxy>,
}

/// The world around what [`Database::serve`](crate::database::Database::serve) opened, with the
/// system's clock, network and randomness.
pub fn system_world(
    (store, vault): (Arc<dyn Store>, Vault),
    Network { allowed, allowed_to_customers, proxy }: Network,
    public_url: &Url,
    budget: Budget,
) -> World {
    let egress = GuardedClient::new(Policy::new(allowed), budget.max_sockets).with_proxy(proxy);
    World {
        store,
        vault,
        customer_egress: Arc::new(egress.for_customers(Policy::new(allowed_to_customers))),
        egress: Arc::new(egress),
        publisher: Publisher::new(public_url),
        clock: Clock::System,
        random: Random::System,
        tasks: Tasks::default(),
        budget: Arc::new(budget),
        telemetry: Arc::default(),
    }
}

/// Adds a key straight to the database, where a tenant's first needs no role.
pub async fn add_key(
    store: &dyn Store,
    tenant: &str,
    request: KeyRequest,
    secret: &str,
    from_environment: bool,
) -> Result<(), ApiError> {
    let tenant = store.ensure_tenant(tenant).await?;
    let is_first = store.keys(&tenant, KeyFilter::default(), 1).await?.is_empty();
    let request = if is_first { request.as_first() } else { request };
    let new = request.grant(&tenant, secret, Clock::System.now())?;
    // A host must start with the key from its environment, whatever other keys are named.
    if !from_environment {
        new.check_name_is_distinct(store).await?;
    }
    store.commit(change_that_adds(new, from_environment)).await?;
    Ok(())
}

/// Returns false if the database already has a key. If several nodes start together, an idempotency
/// record lets only one of them add it.
pub async fn add_first_key(store: &dyn Store, secret: &str) -> Result<bool, ApiError> {
    if store.has_keys().await? {
        return Ok(false);
    }
    let tenant = store.ensure_tenant(DEFAULT_TENANT).await?;
    let change =
        change_that_adds(KeyRequest::admin().grant(&tenant, secret, Clock::System.now())?, false);
    let slot = digest(&[b"the first key"]);
    let idempotency_record = Some(IdempotencyRecord { slot, request: slot, reply: Vec::new() });
    match store.commit(Change { idempotency_record, ..change }).await {
        Ok(_) => Ok(true),
        Err(CommitError::Conflict(Conflict::IdempotencyKeyTaken)) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

fn change_that_adds(new: GrantedKey, from_environment: bool) -> Change {
    let (tenant, time) = (new.key.tenant.clone(), new.key.created_at);
    Change { tenant, time, write: new.into_write(from_environment), idempotency_record: None }
}

pub fn web_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("expected a URL such as https://example.com")
}

pub fn address_range(text: &str) -> Result<IpNet, &'static str> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "expected an address or a range, such as 127.0.0.1 or 10.0.0.0/8")
}

/// Every route of a host: the API's and the console's.
pub fn router(app: &Arc<App>) -> axum::Router {
    throughline_server::router(app).merge(throughline_console::router(app))
}
