//! The login and logout pages, the session cookie, and protection against cross-site forms.

use std::time::Duration;

use askama::Template;
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::response::{IntoResponse, Response};
use throughline_protocol::{ApiError, ErrorCode};
use throughline_service::{SESSION_LIFETIME, Session};
use url::Url;

use crate::layout::Layout;
use crate::visit::{PageResult, Visit, render_with_error};

/// The portal has a cookie of its own, so that a link leaves an operator's session as it is.
fn cookie_name(visit: &Visit) -> &'static str {
    if visit.is_portal() { "throughline_portal" } else { "throughline_session" }
}

/// The session in the request's cookies, if there is a live one.
pub(crate) async fn resume(visit: &Visit) -> Result<Option<Session>, ApiError> {
    let lists = visit.request.headers.get_all(COOKIE).into_iter();
    let lists = Vec::from_iter(lists.map(|list| String::from_utf8_lossy(list.as_bytes())));
    let pairs = lists.iter().flat_map(|list| list.split(';'));
    let tokens = Vec::from_iter(
        pairs.filter_map(|pair| pair.trim().strip_prefix(cookie_name(visit))?.strip_prefix('=')),
    );
    match visit.is_portal() {
        true => visit.service.resume_portal_session(&tokens).await,
        false => visit.service.resume_session(&tokens).await,
    }
}

/// Refuses a cross-site form. With a session, a form needs its CSRF token. Without one, as at
/// login, only the browser's origin headers can be checked.
pub(crate) fn check_csrf(visit: &Visit) -> Result<(), ApiError> {
    let token = visit.form.filled("csrf").unwrap_or_default();
    let is_signed = |session: &Session| visit.service.is_csrf_token(session, token);
    if is_from_this_origin(visit) && visit.session.as_ref().is_none_or(is_signed) {
        return Ok(());
    }
    let message = "that form is out of date or came from another site; load the page and try again";
    Err(ApiError::new(ErrorCode::Forbidden, message))
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to the local host.
fn is_from_this_origin(visit: &Visit) -> bool {
    let request = &visit.request;
    if let Some(site) = request.header("sec-fetch-site") {
        return site == "same-origin" || site == "none";
    }
    let Some(origin) = request.header(ORIGIN) else { return true };
    let public = Url::parse(visit.base_url());
    public.is_ok_and(|url| url.origin().ascii_serialization() == origin)
        || origin
            .split_once("://")
            .is_some_and(|(_, host)| request.header(HOST) == Some(host.into()))
}

/// `Lax`, so that an approver who follows a link from a message is still logged in.
pub(crate) fn with_cookie(
    visit: &Visit,
    value: &str,
    lifetime: Duration,
    response: Response,
) -> Response {
    let secure = if visit.base_url().starts_with("https:") { "; Secure" } else { "" };
    let (name, path, seconds) = (cookie_name(visit), visit.root(), lifetime.as_secs());
    let cookie =
        format!("{name}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(SET_COOKIE, cookie)], response).into_response()
}

#[derive(Template)]
#[template(path = "login.html")]
struct Login<'a> {
    layout: Layout,
    next: &'a str,
    error: Option<&'a ApiError>,
}

pub(crate) async fn home(visit: Visit) -> PageResult {
    visit.caller()?;
    let message = "this key may not read runs, workflows, approvals, events or subscriptions";
    let first =
        Layout::of(&visit).tabs.first().map(|tab| visit.redirect(&format!("/{}", tab.name)));
    first.ok_or_else(|| ApiError::new(ErrorCode::Forbidden, message))
}

pub(crate) async fn login_form(visit: Visit) -> PageResult {
    login_page(&visit, &visit.query("next").unwrap_or_default(), None)
}

fn login_page(visit: &Visit, next: &str, error: Option<&ApiError>) -> PageResult {
    render_with_error(&Login { layout: Layout::of(visit), next, error }, error)
}

pub(crate) async fn log_in(visit: Visit) -> PageResult {
    let next = visit.form.filled("next").unwrap_or_default();
    let key = visit.form.filled("key").unwrap_or_default().trim();
    let token = match visit.service.log_in(visit.request.peer, key).await {
        Ok(_) if would_drop_cookie(&visit) => Err(ApiError::invalid(format!(
            "this host's logins work only over https; go to {}/console",
            visit.base_url()
        ))),
        token => token,
    };
    let token = match token {
        Ok(token) => token,
        Err(error) => return login_page(&visit, next, Some(&error)),
    };
    // The browser is about to drop the cookie that it has, and could then never log it out.
    if let Some(replaced) = &visit.session {
        visit.service.log_out(replaced).await?;
    }
    let next = next.strip_prefix(&visit.root()).filter(|path| is_below_root(path));
    Ok(with_cookie(&visit, &token, SESSION_LIFETIME, visit.redirect(next.unwrap_or_default())))
}

/// A browser keeps a `Secure` cookie from plain `http` only if that is on its own machine.
fn would_drop_cookie(visit: &Visit) -> bool {
    let is_local =
        |host: &str| ["localhost", "127.", "[::1]"].iter().any(|local| host.starts_with(local));
    let origin = visit.request.header(ORIGIN).unwrap_or_default();
    visit.base_url().starts_with("https:")
        && origin.strip_prefix("http://").is_some_and(|host| !is_local(host))
}

fn is_below_root(path: &str) -> bool {
    path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic())
}

pub(crate) async fn log_out(visit: Visit) -> PageResult {
    if let Some(session) = &visit.session {
        visit.service.log_out(session).await?;
    }
    let next = if visit.is_portal() { "" } else { "/login" };
    Ok(with_cookie(&visit, "", Duration::ZERO, visit.redirect(next)))
}
