//! Two limits on requests: how many a key may make in a window, and how many a tenant may have
//! under way. Each node counts its own, in memory.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use bytes::Bytes;
use parking_lot::RwLock;
use throughline_platform::telemetry::metrics::Surface;
use throughline_protocol::api::ErrorFormat;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_service::body::ParseLock;
use throughline_service::{TenantKey, keys};

use crate::App;
use crate::auth::bearer_key;
use crate::reply::IntoRefusal;
use crate::request::ApiRequest;
use crate::surface::surface_of;

/// How long a large body, of a request or a response, waits for the memory budget before the request is shed.
pub(crate) const BUDGET_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Load {
    tenants: RwLock<BTreeMap<TenantKey, Arc<TenantLoad>>>,
    keyless: Arc<TenantLoad>,
    waiting: Arc<TenantLoad>,
}

/// The requests under way of one tenant, or of all senders that have no key.
#[derive(Default)]
pub(crate) struct TenantLoad {
    requests: AtomicUsize,
    pub tenant: Option<TenantKey>,
    pub parse_lock: Arc<ParseLock>,
}

/// Counts as one request until it is dropped.
pub(crate) struct LoadPermit(Arc<TenantLoad>);

impl Drop for LoadPermit {
    fn drop(&mut self) {
        self.0.requests.fetch_sub(1, Relaxed);
    }
}

impl Load {
    fn take(&self, tenant: TenantKey, max: u32) -> Option<LoadPermit> {
        let known = self.tenants.read().get(&tenant).cloned();
        let new = || Arc::new(TenantLoad { tenant: Some(tenant), ..TenantLoad::default() });
        let permit = LoadPermit(
            known.unwrap_or_else(|| self.tenants.write().entry(tenant).or_insert_with(new).clone()),
        );
        (permit.0.requests.fetch_add(1, Relaxed) < max as usize).then_some(permit)
    }

    fn wait(&self) -> LoadPermit {
        self.waiting.requests.fetch_add(1, Relaxed);
        LoadPermit(Arc::clone(&self.waiting))
    }

    pub fn waiting(&self) -> usize {
        self.waiting.requests.load(Relaxed)
    }

    pub fn under_way(&self) -> usize {
        self.tenants.read().values().map(|tenant| tenant.requests.load(Relaxed)).sum()
    }
}

/// The same bytes, which keep `permit` until the last of them is dropped.
pub(crate) fn with_permit(bytes: Bytes, permit: impl Send + 'static) -> Bytes {
    struct WithPermit<P> {
        bytes: Bytes,
        _permit: P,
    }

    impl<P> AsRef<[u8]> for WithPermit<P> {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    Bytes::from_owner(WithPermit { bytes, _permit: permit })
}

impl App {
    /// The error for a request that is refused because of load. It is counted in the metrics.
    pub(crate) fn shed(&self, message: impl Into<String>) -> ApiError {
        self.service.world.telemetry.metrics.requests_shed.inc();
        ApiError::new(ErrorCode::ServiceUnavailable, message)
    }
}

impl ApiRequest {
    pub(crate) fn tenant_load(&self) -> Arc<TenantLoad> {
        Arc::clone(
            self.load_permit.lock().as_ref().map_or(&self.app.load.keyless, |permit| &permit.0),
        )
    }

    /// Counts the request as its tenant's load until its handler returns, which for a stream is as
    /// soon as it is open.
    pub fn count_as_load(&self, tenant: TenantKey) -> Result<(), ApiError> {
        let App { load, settings, .. } = &*self.app;
        let mut permit = self.load_permit.lock();
        if permit.is_none() {
            *permit = Some(load.take(tenant, settings.max_requests).ok_or_else(|| {
                self.app.shed("this tenant has too many requests under way; try again")
            })?);
        }
        Ok(())
    }

    /// Stops counting the request as load, and waits for `event`. Returns nothing if the host begins
    /// to stop first.
    pub async fn idle_until<T>(&self, event: impl Future<Output = T>) -> Option<T> {
        self.load_permit.lock().take();
        // This is never polled if `event` is ready at once.
        let stop = async {
            let _waiting = self.app.load.wait();
            self.app.service.world.tasks.draining().await;
        };
        tokio::select! {
            biased;
            event = event => Some(event),
            () = stop => None,
        }
    }
}

/// Puts the routes that `router` has so far under the rate limit. Without one it adds nothing.
pub(crate) fn limit_rate(router: Router<Arc<App>>, app: &Arc<App>) -> Router<Arc<App>> {
    match app.service.settings.quotas.requests {
        Some(_) => router.route_layer(from_fn_with_state(Arc::clone(app), count_request)),
        None => router,
    }
}

/// Only live keys are counted, so that made-up ones take no memory.
async fn count_request(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let in_query = || {
        let mut pairs = form_urlencoded::parse(request.uri().query()?.as_bytes());
        pairs.find(|(name, _)| name == "api_key").map(|(_, secret)| keys::hash(&secret))
    };
    if let Some(hash) = bearer_key(request.headers()).or_else(in_query)
        && let Ok(caller) = app.service.authenticate(hash).await
        && let Err(exceeded) = app.service.count_request(&caller)
    {
        return exceeded.into_refusal(match surface_of(request.uri().path()) {
            Surface::Eep => ErrorFormat::Eep,
            _ => ErrorFormat::OpenWop,
        });
    }
    next.run(request).await
}
