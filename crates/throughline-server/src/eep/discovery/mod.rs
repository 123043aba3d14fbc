//! Layer 1: the documents by which a client finds this publisher and its entities.

mod card;
mod format;
mod lookup;
mod profile;
mod toon;

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE, ETAG, VARY};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::map_response;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use data_encoding::HEXLOWER;
use throughline_json::{Value, json};
use throughline_protocol::Scope;
use throughline_protocol::eep::VERSION;
use throughline_store::digest;
use tower_http::compression::CompressionLayer;

pub(crate) use profile::Profile;

use super::{Problem, no_route};
use crate::App;
use crate::reply::Reply;
use crate::request::ApiRequest;
use card::Card;
use format::Format;
use lookup::Found;

/// How long a cache may go on serving an entity that has since been closed.
const PUBLIC: &str = "public, max-age=60";
/// Every use comes back here, to be checked again.
const PRIVATE: &str = "private, no-cache";

type Served = Result<Response, Problem>;

pub(super) fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/.well-known/eep.json", get(manifest))
        .route("/.well-known/did.json", get(publisher_did))
        // Where `did:web` looks if the public URL has a path.
        .route("/did.json", get(publisher_did))
        .route("/u", get(publisher))
        .route("/u/{tenant}", any(no_route))
        .route("/u/{tenant}/{name}", get(entity))
        .route("/u/{tenant}/{name}/did.json", get(entity_did))
        .route("/u/{tenant}/{name}/{*rest}", any(no_route))
        .route("/resolve", get(resolve))
        .route("/eep/gates/{did}", get(gates))
        .route("/health", get(async || Reply::ok(&json!({"status": "ok"}))))
        .route_layer(CompressionLayer::new())
        .route_layer(map_response(finish))
}

/// EEP's schema for it is closed, and a key is listed only for what works.
async fn manifest(request: ApiRequest) -> Response {
    let publisher = &request.app.world.publisher;
    let (base, card) = (publisher.base_url(), Card::of_publisher(publisher));
    let manifest = json!({
        "did": publisher.did(),
        "eep_version": VERSION,
        "eep_versions": [VERSION],
        "preferred_version": VERSION,
        "layers": {
            "layer1": format!("{base}/u"),
            "layer2_sse": card.stream_url(),
            "layer2_webhook": card.subscribe_url(),
            "layer3_ws": card.pulse_url(),
        },
        "supported_content_types": Format::ALL.map(Format::media_type),
        "pqc_ready": false,
        "x402_enabled": false,
    });
    (card.headers(), request.json_document(PUBLIC, &manifest)).into_response()
}

async fn publisher_did(request: ApiRequest) -> Response {
    request.json_document(PUBLIC, &Card::of_publisher(&request.app.world.publisher).did_document())
}

async fn publisher(request: ApiRequest) -> Served {
    let card = Card::of_publisher(&request.app.world.publisher);
    let description = "An event publisher. Each of its entities is at /u/TENANT/NAME.";
    let document = card.document(&json!({"description": description}), &[], false);
    Ok((card.headers(), request.negotiated_document(PUBLIC, &document)?).into_response())
}

async fn entity(request: ApiRequest) -> Served {
    describe(&request, &Found::in_path(&request).await?).await
}

/// It holds nothing of the profile, so no gate closes it.
async fn entity_did(request: ApiRequest) -> Served {
    let found = Found::in_path(&request).await?;
    Ok(request.json_document(found.cache_control(), &found.card(&request).did_document()))
}

async fn resolve(request: ApiRequest) -> Served {
    let missing = || Problem::new(StatusCode::BAD_REQUEST, "invalid_request", "`did` is required");
    let did = request.query("did").filter(|did| !did.is_empty()).ok_or_else(missing)?.into_owned();
    match request.app.world.publisher.is_own_did(&did) {
        true => publisher(request).await,
        false => {
            describe(&request, &Found::named(&request, &did, &[Scope::ReadEvents]).await?).await
        }
    }
}

/// No gate closes it, since it says how to pass them.
async fn gates(request: ApiRequest) -> Served {
    let doors = [Scope::ReadEvents, Scope::ReadGates];
    let found = Found::named(&request, &request.segment(2), &doors).await?;
    let config = match found.gates()? {
        Some(gates) => gates.public_config(),
        None => {
            json!({"default_tier": "open", "tiers": {"open": {"requirements": [], "access": ["*"]}}})
        }
    };
    Ok(request.json_document(found.cache_control(), &config))
}

/// The gates come before `If-None-Match`, so that nobody who is shut out can keep a copy fresh.
async fn describe(request: &ApiRequest, found: &Found) -> Served {
    let card = found.card(request);
    if let Some(denial) = found.deny(request, "profile.read")? {
        let problem = Problem::of_gate(denial.document());
        return Ok(
            (card.headers(), problem.with("gates_config_url", card.gates_url())).into_response()
        );
    }
    let profile = Profile::stored(&found.settings)?;
    let mut types = profile.event_types();
    if request.app.world.store.workflow(&found.tenant, &found.entity.name).await?.is_some() {
        types.push("dev.openwop.event.*");
    }
    let is_gated = found.settings.gates.is_some();
    let document = card.document(&json!(profile.members()), &types, is_gated);
    let response = request.negotiated_document(found.cache_control(), &document)?;
    Ok((card.headers(), response).into_response())
}

impl ApiRequest {
    fn json_document(&self, cache_control: &'static str, document: &Value) -> Response {
        self.document_as(Format::Json, cache_control, document)
    }

    fn negotiated_document(&self, cache_control: &'static str, document: &Value) -> Served {
        let format = Format::negotiate(&self.headers).ok_or_else(not_acceptable)?;
        Ok(self.document_as(format, cache_control, document))
    }

    /// The tag is weak because the plain and the compressed bytes share it.
    fn document_as(&self, format: Format, cache_control: &str, document: &Value) -> Response {
        let body = format.render(document);
        let tag = format!("\"{}\"", HEXLOWER.encode(&digest(&[body.as_bytes()])));
        let weak_tag = format!("W/{tag}");
        let headers =
            [(ETAG, &*weak_tag), (CACHE_CONTROL, cache_control), (VARY, "Accept, Accept-Encoding")];
        match self.already_has(&tag) {
            true => (StatusCode::NOT_MODIFIED, headers).into_response(),
            false => (headers, [(CONTENT_TYPE, format.content_type())], body).into_response(),
        }
    }
}

fn not_acceptable() -> Problem {
    let types = Format::ALL.map(Format::media_type).join(", ");
    let message =
        format!("`Accept` must allow one of {types}, and `Accept-Encoding` gzip or identity");
    Problem::new(StatusCode::NOT_ACCEPTABLE, "not_acceptable", message)
}

async fn finish(mut response: Response) -> Response {
    // The compressor refuses by changing the status alone.
    if response.status() == StatusCode::NOT_ACCEPTABLE {
        response = not_acceptable().into_response();
    }
    // A cache that kept a stranger's 404 would serve it to the owner too.
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
