//! A request to the console, with its session and its form, and the helpers that build a response.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::Request;
use axum::http::header::{LOCATION, RETRY_AFTER};
use axum::http::{Method, StatusCode};
use axum::response::{Html, IntoResponse, Response};
use data_encoding::HEXLOWER;
use percent_encoding::percent_decode_str;
use serde::Serialize;
use sha2::{Digest, Sha256};
use throughline_protocol::api::PageQuery;
use throughline_protocol::{ApiError, ErrorCode, Scope, Timestamp};
use throughline_server::{ApiRequest, App};
use throughline_service::{Caller, Input, PORTAL_PATH, Service, Session, status_of};

use crate::format::roughly;
use crate::layout::Flash;
use crate::session;

pub(crate) type PageResult = Result<Response, ApiError>;

/// The detail of an error that becomes its page's `Retry-After`.
const RETRY_SECONDS: &str = "retryAfterSeconds";

pub(crate) struct Visit {
    pub request: ApiRequest,
    pub service: Arc<Service>,
    pub session: Option<Session>,
    pub form: Form,
    pub now: Timestamp,
}

impl Visit {
    pub fn new(app: Arc<App>, request: Request) -> Self {
        let service = Arc::clone(&app.service);
        let (request, now) = (ApiRequest::new(request, app), service.world.clock.now());
        Self { request, service, session: None, form: Form::default(), now }
    }

    /// Resolves the session, applies the limits and reads the form.
    pub async fn admit(&mut self) -> Result<(), ApiError> {
        self.session = session::resume(self).await?;

        // Logout is exempt from the limits, so that a session can always be ended.
        if let Some(session) = self.session.as_ref().filter(|_| self.path() != "/logout") {
            let counted = match self.is_live_update() {
                true => self.service.count_live_update(&session.caller),
                false => self.service.count_request(&session.caller),
            };
            counted.map_err(|exceeded| rate_limited(exceeded.usage.seconds_until_reset()))?;
            self.request.count_as_load(session.caller.tenant().key)?;
        }
        if self.request.method == Method::POST {
            self.form = Form::parse(self.request.body::<()>().await?.bytes());
            session::check_csrf(self)?;
        }
        Ok(())
    }

    /// Whether the script of an open page is asking for that page again.
    fn is_live_update(&self) -> bool {
        self.request.method == Method::GET
            && self.request.header("throughline-live").is_some()
            && self.section() != "files"
    }

    pub fn caller(&self) -> Result<&Caller, ApiError> {
        let nobody = || ApiError::new(ErrorCode::Unauthenticated, "log in first");
        self.session.as_ref().map(|session| &session.caller).ok_or_else(nobody)
    }

    /// Whether the session has `scope`. This only decides what a page shows; the service enforces
    /// access.
    pub fn may(&self, scope: Scope) -> bool {
        self.caller().is_ok_and(|caller| caller.require(scope).is_ok())
    }

    /// A parameter of the query. A form sends its empty fields too, which count as absent.
    pub fn query(&self, name: &str) -> Option<String> {
        self.request.query(name).map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// Which page of a list the query asks for.
    pub fn page(&self) -> PageQuery {
        PageQuery { limit: Some(crate::PAGE_SIZE.to_string()), cursor: self.query("cursor") }
    }

    /// Whether this is a page of the portal, which is the console under a root of its own.
    pub fn is_portal(&self) -> bool {
        let rest = self.request.path().strip_prefix(PORTAL_PATH);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    fn mount(&self) -> &'static str {
        if self.is_portal() { PORTAL_PATH } else { crate::CONSOLE_PATH }
    }

    /// The console's path as browsers see it.
    pub fn root(&self) -> String {
        format!("{}{}", self.service.world.publisher.base_path(), self.mount())
    }

    /// This page's path below the console's root.
    pub fn path(&self) -> &str {
        self.request.path().strip_prefix(self.mount()).unwrap_or_default()
    }

    /// The first segment of that path, such as `runs`.
    pub fn section(&self) -> &str {
        self.path().split('/').nth(1).unwrap_or_default()
    }

    /// The id or token that follows the section, as it was sent.
    pub fn raw_id(&self) -> &str {
        self.path().split('/').nth(2).unwrap_or_default()
    }

    pub fn id(&self) -> String {
        percent_decode_str(self.raw_id()).decode_utf8_lossy().into_owned()
    }

    /// The URL of this page, with one query parameter set or removed.
    pub fn link_with(&self, name: &str, value: Option<&str>) -> String {
        self.link(&[], name, value)
    }

    /// The same for a filter, which leads to the list's first page.
    pub fn link_to_first_page(&self, name: &str, value: Option<&str>) -> String {
        self.link(&["cursor"], name, value)
    }

    fn link(&self, dropped: &[&str], name: &str, value: Option<&str>) -> String {
        let is_kept = |key: &str| key != name && key != Flash::PARAMETER && !dropped.contains(&key);
        let kept = form_urlencoded::parse(self.request.raw_query().as_bytes())
            .filter(|(key, text)| is_kept(key) && !text.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(kept).extend_pairs(value.map(|value| (name, value)));
        let link = format!("{}{}?{}", self.root(), self.path(), query.finish());
        link.trim_end_matches('?').to_owned()
    }

    /// Redirects to this page, with its filters and its cursor, and shows `flash` there.
    pub fn confirm(&self, flash: Flash, fragment: &str) -> Response {
        see_other(self.link_with(Flash::PARAMETER, Some(flash.as_str())) + fragment)
    }

    /// Redirects to a path below the console's root.
    pub fn redirect(&self, path: &str) -> Response {
        see_other(format!("{}{path}", self.root()))
    }

    /// The input of an action. A form which is sent twice acts once. All the forms of a page have
    /// the same `once`, so the idempotency key also covers the path and the other fields.
    pub fn input<T: Serialize + 'static>(&self, body: &T) -> Input<'static, T> {
        let key = self.form.filled("once").map(|_| {
            let sent = throughline_json::to_text(&(self.path(), &self.form.0));
            HEXLOWER.encode(&Sha256::digest(sent))
        });
        Input::of(body, key.as_deref())
    }

    pub fn base_url(&self) -> &str {
        self.service.world.publisher.base_url()
    }
}

fn rate_limited(seconds: u64) -> ApiError {
    let wait = roughly(Duration::from_secs(seconds));
    let message = format!("there have been too many requests; try again in {wait}");
    ApiError::new(ErrorCode::RateLimited, message).with(RETRY_SECONDS, seconds)
}

pub(crate) fn see_other(location: String) -> Response {
    (StatusCode::SEE_OTHER, [(LOCATION, location)]).into_response()
}

pub(crate) fn render(page: &impl Template) -> PageResult {
    let failed = |error: askama::Error| ApiError::new(ErrorCode::InternalError, error.to_string());
    Ok(Html(page.render().map_err(failed)?).into_response())
}

/// Renders a page with the status of `error`, such as a form beside what was wrong with it.
pub(crate) fn render_with_error(page: &impl Template, error: Option<&ApiError>) -> PageResult {
    let status = match error.map(|error| status_of(error.code)) {
        // A 401 would have to carry an HTTP authentication challenge.
        Some(StatusCode::UNAUTHORIZED) => StatusCode::FORBIDDEN,
        status => status.unwrap_or(StatusCode::OK),
    };
    let seconds = error.and_then(|error| error.details.as_ref()?.get(RETRY_SECONDS)?.as_u64());
    let retry_after = (status == StatusCode::TOO_MANY_REQUESTS)
        .then(|| [(RETRY_AFTER, seconds.unwrap_or(1).to_string())]);
    Ok((status, retry_after, render(page)?).into_response())
}

#[derive(Default)]
pub(crate) struct Form(Vec<(String, String)>);

impl Form {
    /// Browsers send each line break as CR LF.
    fn parse(body: &[u8]) -> Self {
        let fields = form_urlencoded::parse(body);
        Self(fields.map(|(name, text)| (name.into_owned(), text.replace("\r\n", "\n"))).collect())
    }

    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, text)| text.as_str())
    }

    pub fn filled(&self, name: &str) -> Option<&str> {
        self.all(name).next().filter(|text| !text.trim().is_empty())
    }

    /// Which button was pressed.
    pub fn action(&self) -> &str {
        self.filled("action").unwrap_or_default()
    }

    pub fn unknown_action() -> ApiError {
        ApiError::invalid_field("action", "this page has no such action")
    }
}
