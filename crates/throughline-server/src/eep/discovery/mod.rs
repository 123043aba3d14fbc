//! The documents by which a client finds this publisher and its entities, which EEP calls layer 1.
//! They are cached, compressed, and offered in three formats.

mod format;
mod toon;

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, VARY};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::any;
use data_encoding::HEXLOWER;
use serde::Serialize;
use throughline_json::to_text;
use throughline_protocol::ApiError;
use throughline_protocol::api::Route;
use throughline_protocol::api::eep_discovery::*;

use throughline_service::digest;
use throughline_service::entities::EntityUrls;
use throughline_service::entities::discovery::{Discovered, EntityRef};
use throughline_service::events::GateProofs;
use tower_http::compression::CompressionLayer;

use self::format::Format;
use super::{PROOFS_HEADER, Problem, no_route};
use crate::App;
use crate::operations::health;
use crate::reply::ResponseOf;
use crate::request::ApiRequest;
use crate::routing::{RouteRequest, Routes};

/// A cache may go on serving an entity for this long after it was made private.
const PUBLIC: &str = "public, max-age=60";
/// The client must revalidate, so its access is checked at every use.
const PRIVATE: &str = "private, no-cache";

type Served<T> = Result<ResponseOf<T>, Problem>;

pub(super) fn routes() -> Routes {
    Routes::default()
        .add(manifest)
        .add(host_did::<EepGetHostDid>)
        .add(host_did::<EepGetHostDidUnderPath>)
        .add(host)
        .add(entity)
        .add(entity_did)
        .add(resolve)
        .add(gates)
        .add(health::<EepGetHealth>)
}

pub(super) fn router() -> Router<Arc<App>> {
    routes()
        .into_router()
        .route("/u/{tenant}", any(no_route))
        .route("/u/{tenant}/{entity}/{*rest}", any(no_route))
        .route_layer(CompressionLayer::new())
        .route_layer(map_response(finish_errors))
}

async fn manifest(request: RouteRequest<EepGetManifest>) -> Served<EepManifest> {
    let urls = EntityUrls::of_host(&request.service().world.publisher);
    let manifest = urls.manifest(Format::ALL.map(Format::media_type).into());
    let response = cacheable(&request, Format::Json, true, to_text(&manifest));
    Ok(ResponseOf::new((link_headers(&urls), response)))
}

async fn host_did<R: Route>(request: RouteRequest<R>) -> Served<DidDocument> {
    let urls = EntityUrls::of_host(&request.service().world.publisher);
    Ok(json_document(&request, Discovered { document: urls.did_document(), urls, is_public: true }))
}

async fn host(request: RouteRequest<EepGetHost>) -> Served<EntityCard> {
    let Discovered { document, urls, is_public } = request.service().host_card();
    negotiated_card(&request, &document, &urls, is_public)
}

async fn entity(request: RouteRequest<EepGetEntity>) -> Served<EntityCard> {
    let EepGetEntity { tenant, name } = &request.route;
    entity_card(&request, EntityRef::Path { tenant, name }).await
}

async fn resolve(request: RouteRequest<EepResolve>) -> Served<EntityCard> {
    let did = request.params::<ResolveQuery>().did.filter(|did| !did.is_empty());
    let did = did.ok_or_else(|| ApiError::invalid("`did` is required"))?;
    match request.service().world.publisher.is_own_did(&did) {
        true => host(RouteRequest { route: EepGetHost {}, http: request.http }).await,
        false => entity_card(&request, EntityRef::Source(&did)).await,
    }
}

async fn entity_did(request: RouteRequest<EepGetEntityDid>) -> Served<DidDocument> {
    let (caller, EepGetEntityDid { tenant, name }) =
        (request.optional_caller().await?, &request.route);
    let found =
        request.service().entity_did_document(caller.as_ref(), EntityRef::Path { tenant, name });
    Ok(json_document(&request, found.await?))
}

async fn gates(request: RouteRequest<EepGetGates>) -> Served<PublicGates> {
    let (caller, entity) =
        (request.optional_caller().await?, EntityRef::Source(&request.route.source));
    Ok(json_document(&request, request.service().entity_gates(caller.as_ref(), entity).await?))
}

/// The gates are checked before `If-None-Match`, so a client that they refuse cannot revalidate.
async fn entity_card<R: Route>(
    request: &RouteRequest<R>,
    entity: EntityRef<'_>,
) -> Served<EntityCard> {
    let (caller, proofs) =
        (request.optional_caller().await?, GateProofs(request.header(PROOFS_HEADER)));
    let Discovered { document, urls, is_public } =
        request.service().entity_card(caller.as_ref(), entity, proofs).await?;
    match document {
        Ok(card) => negotiated_card(request, &card, &urls, is_public),
        Err(denial) => {
            let mut problem = denial.document();
            problem["gates_config_url"] = urls.gates_url().into();
            Ok(ResponseOf::new((link_headers(&urls), Problem::of_gate(&problem))))
        }
    }
}

fn negotiated_card(
    request: &ApiRequest,
    card: &EntityCard,
    urls: &EntityUrls,
    is_public: bool,
) -> Served<EntityCard> {
    let format = Format::negotiate(&request.headers).ok_or_else(not_acceptable)?;
    let response = cacheable(request, format, is_public, format.render(card));
    Ok(ResponseOf::new((link_headers(urls), response)))
}

fn json_document<T: Serialize>(request: &ApiRequest, found: Discovered<T>) -> ResponseOf<T> {
    ResponseOf::new(cacheable(request, Format::Json, found.is_public, to_text(&found.document)))
}

/// `body` under an entity tag, or `304` if the client has it. The tag is weak, because the plain and
/// the compressed bytes share it.
fn cacheable(request: &ApiRequest, format: Format, is_public: bool, body: String) -> Response {
    let tag = format!("\"{}\"", HEXLOWER.encode(&digest(&[body.as_bytes()])));
    let (weak_tag, cache_control) = (format!("W/{tag}"), if is_public { PUBLIC } else { PRIVATE });
    let headers =
        [(ETAG, &*weak_tag), (CACHE_CONTROL, cache_control), (VARY, "Accept, Accept-Encoding")];
    match request.already_has(&tag) {
        true => (StatusCode::NOT_MODIFIED, headers).into_response(),
        false => (headers, [(CONTENT_TYPE, format.content_type())], body).into_response(),
    }
}

/// The links share one header line, since many clients read only the first.
fn link_headers(urls: &EntityUrls) -> AppendHeaders<[(&'static str, String); 2]> {
    let EntityEndpoints { subscribe, stream, .. } = urls.endpoints();
    let links = [
        format!(r#"<{subscribe}>; rel="subscribe"; type="application/json""#),
        format!(r#"<{stream}>; rel="monitor""#),
        format!(r#"<{}>; rel="eep"; type="application/json""#, urls.manifest_url()),
    ];
    AppendHeaders([("eep-entity-did", urls.did.clone()), ("link", links.join(", "))])
}

fn not_acceptable() -> Problem {
    let types = Format::ALL.map(Format::media_type).join(", ");
    let message =
        format!("`Accept` must allow one of {types}, and `Accept-Encoding` gzip or identity");
    Problem::new(StatusCode::NOT_ACCEPTABLE, "not_acceptable", &message)
}

async fn finish_errors(mut response: Response) -> Response {
    // The compression layer refuses an encoding by changing the status and leaving the body.
    if response.status() == StatusCode::NOT_ACCEPTABLE {
        response = not_acceptable().into_response();
    }
    // A cache that kept an anonymous client's 404 would also serve it to the entity's owner.
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
