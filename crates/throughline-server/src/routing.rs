//! Mounts handlers on the routes that `throughline-protocol` declares. A handler's types name its
//! route, so it can reply only as declared, and whatever is mounted is in the OpenAPI document.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::handler::Handler;
use axum::http::header::{CACHE_CONTROL, ETAG};
use axum::http::{Method, StatusCode};
use axum::response::Response;
use axum::routing::{MethodFilter, any, on};
use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;
use throughline_json::{Value, excerpt, from_value};
use throughline_protocol::ApiError;
use throughline_protocol::api::{Accepts, Auth, Route, RouteInfo};
use throughline_service::{Caller, Input, Reply, Service};

use crate::App;
use crate::reply::{IntoHttp, IntoRefusal, ResponseOf, refusal};
use crate::request::ApiRequest;

/// A request for the route `R`.
pub(crate) struct RouteRequest<R> {
    /// The parameters of the path.
    pub route: R,
    pub http: ApiRequest,
}

impl<R> Deref for RouteRequest<R> {
    type Target = ApiRequest;

    fn deref(&self) -> &ApiRequest {
        &self.http
    }
}

impl<R: Route> RouteRequest<R> {
    pub fn service(&self) -> &Arc<Service> {
        &self.app.service
    }

    /// Authenticates the request. The use case checks the scopes.
    pub async fn caller(&self) -> Result<Caller, ApiError> {
        let may_use_query = R::INFO.auth == Auth::KeyOrQuery && !self.has_credential();
        match may_use_query.then(|| self.query("api_key")).flatten() {
            Some(secret) => self.admit(&secret).await,
            None => self.authenticate().await,
        }
    }

    /// A key that is sent must be live, even on a route that needs none.
    pub async fn optional_caller(&self) -> Result<Option<Caller>, ApiError> {
        if self.has_credential() { self.caller().await.map(Some) } else { Ok(None) }
    }

    /// A group of query parameters, all of which are optional text. Of repeats, the first counts.
    pub fn params<P: DeserializeOwned + Default>(&self) -> P
    where
        R: Accepts<P>,
    {
        let pairs = Vec::from_iter(self.query_pairs()).into_iter().rev();
        let members: Value =
            pairs.map(|(name, text)| (name.into_owned(), Value::from(&*text))).collect();
        from_value(&members).unwrap_or_default()
    }

    pub fn input(&self) -> Input<'_, R::Body> {
        self.http.input()
    }

    /// `reply` under its entity tag, or `304` if the client has that version.
    pub fn with_etag(
        &self,
        etag: &str,
        cache_control: &'static str,
        reply: impl FnOnce() -> Reply<R::Reply>,
    ) -> ResponseOf<R::Reply> {
        let unchanged = || Reply::raw(StatusCode::NOT_MODIFIED, String::new());
        let reply = if self.already_has(etag) { unchanged() } else { reply() };
        ResponseOf::new(([(ETAG, etag), (CACHE_CONTROL, cache_control)], reply.into_http()))
    }
}

/// A handler with its types erased.
#[derive(Clone)]
struct Endpoint(Arc<dyn Fn(ApiRequest) -> BoxFuture<'static, Response> + Send + Sync>);

impl Handler<(), Arc<App>> for Endpoint {
    type Future = BoxFuture<'static, Response>;

    fn call(self, request: Request, app: Arc<App>) -> Self::Future {
        self.0(ApiRequest::new(request, app))
    }
}

/// Declared routes with their handlers.
#[derive(Default)]
pub(crate) struct Routes(Vec<(&'static RouteInfo, Endpoint)>);

impl Routes {
    pub fn add<R, F, T, E>(
        mut self,
        handler: impl Fn(RouteRequest<R>) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        R: Route,
        F: Future<Output = Result<T, E>> + Send,
        T: IntoHttp<R::Reply>,
        E: IntoRefusal,
    {
        let endpoint = move |http: ApiRequest| -> BoxFuture<'static, Response> {
            let route = R::from_segments(placeholder_values(R::INFO.path, http.path()));
            Box::pin(async move {
                match handler(RouteRequest { route, http }).await {
                    Ok(reply) => reply.into_http(),
                    Err(error) => error.into_refusal(R::INFO.group.errors),
                }
            })
        };
        self.0.push((R::INFO, Endpoint(Arc::new(endpoint))));
        self
    }

    /// For a route that needs a key. The handler runs only once the request is authenticated.
    pub fn add_keyed<R, F, T, E>(
        self,
        handler: impl Fn(RouteRequest<R>, Caller) -> F + Copy + Send + Sync + 'static,
    ) -> Self
    where
        R: Route,
        F: Future<Output = Result<T, E>> + Send,
        T: IntoHttp<R::Reply>,
        E: IntoRefusal + From<ApiError>,
    {
        self.add(move |request: RouteRequest<R>| async move {
            let caller = request.caller().await?;
            handler(request, caller).await
        })
    }

    pub fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn declarations(&self) -> Vec<&'static RouteInfo> {
        self.0.iter().map(|(route, _)| *route).collect()
    }

    /// axum cannot match the action in `/runs/{runId}:pause`, so the routes that differ only in
    /// their action share one handler, which picks among them.
    pub fn into_router(self) -> Router<Arc<App>> {
        let mut by_path = BTreeMap::<_, Vec<_>>::new();
        for (route, endpoint) in self.0 {
            let (path, action) = match route.path.split_once("}:") {
                Some((start, action)) => (&route.path[..=start.len()], Some(action)),
                None => (route.path, None),
            };
            by_path.entry((path, route.method)).or_default().push((action, endpoint));
        }
        by_path.into_iter().fold(Router::new(), |router, ((path, method), endpoints)| {
            let endpoint = match endpoints.as_slice() {
                [(None, only)] => only.clone(),
                _ => by_action(endpoints),
            };
            let filter =
                method.parse::<Method>().ok().and_then(|it| MethodFilter::try_from(it).ok());
            router.route(
                path,
                match filter {
                    Some(filter) => on(filter, endpoint),
                    None => any(endpoint),
                },
            )
        })
    }
}

fn by_action(endpoints: Vec<(Option<&'static str>, Endpoint)>) -> Endpoint {
    Endpoint(Arc::new(move |request| {
        let is_action = |action: &&str| action.bytes().all(|byte| byte.is_ascii_lowercase());
        let asked = request.path().rsplit_once(':').map(|(_, action)| action).filter(is_action);
        let find = |wanted| endpoints.iter().find(|(action, _)| *action == wanted);
        // A segment with no escaped slash holds no id, so its colon is part of a malformed one.
        let is_malformed = !request.path().contains(['~', '%']);
        if let Some((_, endpoint)) = find(asked).or_else(|| find(None).filter(|_| is_malformed)) {
            return endpoint.0(request);
        }
        let supported = Vec::from_iter(endpoints.iter().filter_map(|(action, _)| *action));
        let error = no_route(&request).with("supported", supported);
        Box::pin(std::future::ready(refusal(&error)))
    }))
}

/// The segments of `path` that stand for the placeholders of `template`, without any action.
fn placeholder_values<'a>(template: &'a str, path: &'a str) -> impl Iterator<Item = &'a str> {
    template.split('/').zip(path.split('/')).filter_map(|(pattern, segment)| {
        let (_, action) = pattern.split_once('}')?;
        Some(segment.strip_suffix(action).unwrap_or(segment))
    })
}

/// OpenWOP has no error code for a wrong method, so that is `not_found` too.
pub(crate) fn no_route(request: &ApiRequest) -> ApiError {
    let (method, path) = (&request.method, excerpt(request.path()));
    ApiError::not_found(format!("there is no route {method} {path}"))
}
