//! Managing subscriptions. EEP's routes and the operator's under `/api/` are the same handlers
//! behind two doors, which differ in whose subscriptions they reach and in how they spell them.

pub(crate) mod change;
pub(crate) mod create;
mod delivery_log;
mod redeliver;
pub(crate) mod terms;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use futures_util::future::BoxFuture;
use throughline_events::webhooks::{Status, Subscription};
use throughline_json::json;
use throughline_protocol::{ApiError, BoundId, Scope, SubscriptionId};
use throughline_store::SubscriptionFilter;

use crate::App;
use crate::auth::Caller;
use crate::eep::Problem;
use crate::reply::{Refusal, Reply};
use crate::request::ApiRequest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ApiSurface {
    /// The caller's own EEP subscriptions.
    Eep,
    /// The caller's own of both protocols, or for an admin everyone's.
    Api,
}

impl ApiSurface {
    /// The routes that both doors have.
    pub fn routes(self, list_path: &str) -> Router<Arc<App>> {
        let at = |rest: &str| format!("{list_path}/{{id}}{rest}");
        Router::new()
            .route(list_path, get(self.handler(list)))
            .route(&at(""), self.one_subscription())
            .route(&at("/pause"), post(self.handler(change::pause)))
            .route(&at("/resume"), post(self.handler(change::resume)))
            .route(&at("/rotate-secret"), post(self.handler(change::rotate_secret)))
            .route(&at("/redeliver"), post(self.handler(redeliver::redeliver)))
            .route(&at("/delivery-log"), get(self.handler(delivery_log::page)))
    }

    pub fn one_subscription(self) -> MethodRouter<Arc<App>> {
        get(self.handler(show)).delete(self.handler(change::cancel))
    }

    /// Answers the handler's refusals in this door's form.
    pub fn handler<F>(
        self,
        handle: fn(ApiRequest, Self) -> F,
    ) -> impl Fn(ApiRequest) -> BoxFuture<'static, Response> + Clone + Send + Sync
    where
        F: Future<Output = Result<Reply, ApiError>> + Send + 'static,
    {
        move |request| {
            Box::pin(async move {
                match (handle(request, self).await, self) {
                    (Ok(reply), _) => reply.into_response(),
                    (Err(error), Self::Eep) => Problem::from(error).into_response(),
                    (Err(error), Self::Api) => Refusal(error).into_response(),
                }
            })
        }
    }

    /// A caller with `scope`, or one whom the operator's door lets in without it.
    async fn admit(self, request: &ApiRequest, scope: Scope) -> Result<Caller, ApiError> {
        let caller = request.authenticate().await?;
        self.lets_in(&caller, scope).map(|()| caller)
    }

    pub fn lets_in(self, caller: &Caller, scope: Scope) -> Result<(), ApiError> {
        let is_excused = self == Self::Api
            && (caller.key.may(Scope::Admin) || caller.key.may(Scope::WebhooksManage));
        if is_excused { Ok(()) } else { caller.require(scope) }
    }

    pub fn reaches(self, caller: &Caller, scope: Scope, subscription: &Subscription) -> bool {
        let (key, row) = (&caller.key, &subscription.row);
        let is_within = |source: &String| {
            row.feed == row.tenant
                && row.source.as_ref().is_some_and(|entity| *entity.name == **source)
        };
        let is_own =
            row.owner == key.name && (key.sources.is_empty() || key.sources.iter().any(is_within));
        match (self, subscription.is_openwop()) {
            (Self::Api, _) if key.may(Scope::Admin) => true,
            (Self::Api, true) => is_own && key.may(Scope::WebhooksManage),
            (Self::Eep, true) => false,
            (_, false) => is_own && key.may(scope),
        }
    }

    /// The subscription in the path. Another caller's looks like one that does not exist.
    pub async fn open(
        self,
        request: &ApiRequest,
        scope: Scope,
    ) -> Result<(Caller, Subscription), ApiError> {
        let caller = self.admit(request, scope).await?;
        let segment = request.raw_segment(2);
        let bound =
            BoundId::parse_segment(segment).ok().filter(|id| id.tenant == *caller.tenant().name);
        let id = SubscriptionId::parse(bound.as_ref().map_or(segment, |id| &id.local))
            .ok_or_else(no_such_subscription)?;
        let found = request.app.webhooks.find(caller.tenant(), id).await?;
        let subscription = found
            .filter(|found| self.reaches(&caller, scope, found))
            .ok_or_else(no_such_subscription)?;
        Ok((caller, subscription))
    }

    /// What a page calls the cursor of the next one.
    fn cursor_key(self) -> &'static str {
        match self {
            Self::Eep => "next_cursor",
            Self::Api => "nextCursor",
        }
    }
}

pub(crate) fn no_such_subscription() -> ApiError {
    ApiError::not_found("there is no such subscription")
}

async fn show(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let (_, subscription) = surface.open(&request, Scope::ReadSubscriptions).await?;
    Ok(Reply::ok(&surface.view(&request.app, &subscription)))
}

/// A page and the cursor of the next, oldest first. Cancelled ones are left out unless `?status=`
/// asks for them.
pub(crate) async fn find_page(
    request: &ApiRequest,
    surface: ApiSurface,
    most: usize,
) -> Result<(Vec<Subscription>, Option<String>), ApiError> {
    let caller = surface.admit(request, Scope::ReadSubscriptions).await?;
    let (tenant, limit) = (caller.tenant(), request.page_size(most, most)?);
    let status = request.parsed_query(
        "status",
        &format!("one of {}", Status::NAMES.join(", ")),
        Status::parse,
    )?;
    let filter = match (
        surface == ApiSurface::Api && caller.key.may(Scope::Admin),
        request.query("owner"),
    ) {
        (true, None) => SubscriptionFilter::OfTenant(tenant.key),
        (true, Some(owner)) => SubscriptionFilter::OfOwner(tenant.key, owner.into_owned()),
        (false, _) => SubscriptionFilter::OfOwner(tenant.key, caller.key.name.clone()),
    };
    let cursors = request.cursors(tenant);
    let (mut after, mut found) = (cursors.position(&request.page())?.unwrap_or(0), Vec::new());
    while found.len() <= limit {
        let rows = request.app.world.store.subscriptions(filter.clone(), after, limit + 1).await?;
        let Some(last) = rows.last() else { break };
        after = last.id.key;
        for row in rows {
            let subscription = Subscription::from_row(row)?;
            let is_wanted = status
                .map_or(subscription.config.status != Status::Cancelled, |status| {
                    status == subscription.config.status
                });
            if is_wanted && surface.reaches(&caller, Scope::ReadSubscriptions, &subscription) {
                found.push(subscription);
            }
        }
    }
    let next = cursors.end_page(&mut found, limit, |subscription| subscription.row.id.key);
    Ok((found, next))
}

async fn list(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let (found, next) = find_page(&request, surface, 1000).await?;
    let views: Vec<_> =
        found.iter().map(|subscription| surface.view(&request.app, subscription)).collect();
    let mut page = json!({"subscriptions": views, "count": views.len()});
    if let Some(next) = next {
        page[surface.cursor_key()] = next.into();
    }
    Ok(Reply::json(StatusCode::OK, &page))
}
