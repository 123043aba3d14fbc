//! Logging in, and telling our own forms from forged ones.
//!
//! A session is a cookie that holds the key and an expiry, sealed under the master key. Any node
//! can open it, and each request checks the key again, so revoking a key ends its sessions.
//! Logging out stores a receipt for the cookie, which each request looks for too.

use std::time::Duration;

use askama::Template;
use axum::http::HeaderValue;
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::response::{IntoResponse, Response};
use data_encoding::BASE64URL_NOPAD;
use throughline_events::retention::IDEMPOTENCY_RETENTION;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::{CommitError, Conflict, Digest, IdempotencyRecord, Write, digest};
use url::Url;

use super::frame::Frame;
use super::visit::{Shown, Visit, render_refused, root};
use crate::auth::Caller;
use crate::request::ApiRequest;
use crate::{App, keys};

const COOKIE_NAME: &str = "throughline_session";
const LIFETIME: Duration = Duration::from_secs(12 * 60 * 60);
const FORM_PURPOSE: &str = "console form";

// The record of a logout must outlast the cookie, on nodes whose clocks differ too.
const _: () = assert!(LIFETIME.as_secs() * 2 <= IDEMPOTENCY_RETENTION.as_secs());

/// Sets a session apart from anything else that is sealed.
const MARK: &str = "console-login";

/// Browsers drop a cookie past 4 KiB.
const MAX_KEY_BYTES: usize = 2048;

pub(super) struct Session {
    pub caller: Caller,
    pub authorization: HeaderValue,
    cookie: String,
}

impl Session {
    pub async fn resume(request: &ApiRequest) -> Result<Option<Self>, ApiError> {
        let lists = request.headers.get_all(COOKIE).into_iter();
        let lists: Vec<_> = lists.map(|list| String::from_utf8_lossy(list.as_bytes())).collect();
        let opened = lists.iter().flat_map(|list| list.split(';')).find_map(|pair| {
            let cookie = pair.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('=')?;
            Some((cookie.to_owned(), key_in(&request.app, cookie)?))
        });
        let Some((cookie, key)) = opened else { return Ok(None) };
        let Ok(authorization) = format!("Bearer {key}").try_into() else { return Ok(None) };
        let caller = match request.app.authenticate(keys::hash(&key)).await {
            Err(error) if error.code.status() == 401 => return Ok(None),
            caller => caller?,
        };
        let session = Self { caller, authorization, cookie };
        let logout = request
            .app
            .world
            .store
            .idempotency_record(session.caller.tenant(), session.slot())
            .await?;
        Ok(logout.is_none().then_some(session))
    }

    async fn end(&self, app: &App) -> Result<(), ApiError> {
        let idempotency_record =
            IdempotencyRecord { slot: self.slot(), request: self.slot(), reply: Vec::new() };
        match app.world.commit(self.caller.tenant(), Write::Nothing, Some(idempotency_record)).await
        {
            Ok(_) | Err(CommitError::Conflict(Conflict::ReceiptTaken)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    /// A cookie opens in only one spelling, so its text names the session.
    fn slot(&self) -> Digest {
        digest(&[b"console logout", self.cookie.as_bytes()])
    }

    /// What each of this session's forms must carry.
    pub fn form_token(&self, app: &App) -> String {
        app.world.vault.sign(FORM_PURPOSE, &self.cookie)
    }
}

fn key_in(app: &App, cookie: &str) -> Option<String> {
    let opened = app.world.vault.open(&BASE64URL_NOPAD.decode(cookie.as_bytes()).ok()?).ok()?;
    let (expiry, key) = str::from_utf8(&opened).ok()?.strip_prefix(MARK)?.split_once(' ')?;
    (app.world.clock.now().millis() < expiry.parse::<i64>().ok()?).then(|| key.to_owned())
}

/// A form with a session needs its token. One without, such as the login's, has only the browser's
/// word on where it came from.
pub(super) fn check_form(visit: &Visit) -> Result<(), ApiError> {
    let token = visit.form.filled("csrf").unwrap_or_default();
    let is_signed =
        |session: &Session| visit.app.world.vault.verify(FORM_PURPOSE, &session.cookie, token);
    if is_from_this_origin(&visit.request) && visit.session.as_ref().is_none_or(is_signed) {
        return Ok(());
    }
    let message = "that form is out of date or came from another site; load the page and try again";
    Err(ApiError::new(ErrorCode::Forbidden, message))
}

/// Browsers send `Sec-Fetch-Site` only over HTTPS and to the local host.
fn is_from_this_origin(request: &ApiRequest) -> bool {
    if let Some(site) = request.header("sec-fetch-site") {
        return site == "same-origin" || site == "none";
    }
    let Some(origin) = request.header(ORIGIN) else { return true };
    let public = Url::parse(request.app.world.publisher.base_url());
    public.is_ok_and(|url| url.origin().ascii_serialization() == origin)
        || origin
            .split_once("://")
            .is_some_and(|(_, host)| request.header(HOST) == Some(host.into()))
}

/// `Lax`, so that an approver who follows a link from a message is still logged in.
fn with_cookie(app: &App, value: &str, lifetime: Duration, response: Response) -> Response {
    let secure = if app.world.publisher.base_url().starts_with("https:") { "; Secure" } else { "" };
    let (path, seconds) = (root(app), lifetime.as_secs());
    let cookie = format!(
        "{COOKIE_NAME}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}"
    );
    ([(SET_COOKIE, cookie)], response).into_response()
}

#[derive(Template)]
#[template(path = "login.html")]
struct Login<'a> {
    frame: Frame,
    next: &'a str,
    error: Option<&'a ApiError>,
}

pub(super) async fn home(visit: Visit) -> Shown {
    visit.caller()?;
    let message = "this key may not read runs, workflows, approvals, events or subscriptions";
    let first = visit.frame().tabs.first().map(|tab| visit.go_to(&format!("/{}", tab.name)));
    first.ok_or_else(|| ApiError::new(ErrorCode::Forbidden, message))
}

pub(super) async fn ask_for_key(visit: Visit) -> Shown {
    let next = visit.query("next").unwrap_or_default();
    render_refused(&Login { frame: visit.frame(), next: &next, error: None }, None)
}

pub(super) async fn log_in(visit: Visit) -> Shown {
    let (world, next) = (&visit.app.world, visit.form.filled("next").unwrap_or_default());
    let key = visit.form.filled("key").unwrap_or_default().trim();
    let checked = match visit.app.check_key(visit.request.peer, key).await {
        Ok(_) if key.len() > MAX_KEY_BYTES => {
            Err(ApiError::invalid(format!("a key of over {MAX_KEY_BYTES} bytes fits no cookie")))
        }
        Ok(_) if would_drop_cookie(&visit) => Err(ApiError::invalid(format!(
            "this host's logins work only over https; go to {}/console",
            world.publisher.base_url()
        ))),
        checked => checked,
    };
    if let Some(error) = checked.as_ref().err() {
        return render_refused(
            &Login { frame: visit.frame(), next, error: Some(error) },
            Some(error),
        );
    }
    // The browser is about to drop the cookie that it has, and could then never log it out.
    if let Some(replaced) = &visit.session {
        replaced.end(&visit.app).await?;
    }
    let contents = format!("{MARK}{} {key}", (visit.now + LIFETIME).millis());
    let cookie = BASE64URL_NOPAD.encode(&world.vault.seal(contents.as_bytes(), &world.random));
    let next = next.strip_prefix(&root(&visit.app)).filter(|path| is_below_root(path));
    Ok(with_cookie(&visit.app, &cookie, LIFETIME, visit.go_to(next.unwrap_or_default())))
}

/// A browser keeps a `Secure` cookie from plain `http` only if that is on its own machine.
fn would_drop_cookie(visit: &Visit) -> bool {
    let is_local =
        |host: &str| ["localhost", "127.", "[::1]"].iter().any(|local| host.starts_with(local));
    let origin = visit.request.header(ORIGIN).unwrap_or_default();
    visit.app.world.publisher.base_url().starts_with("https:")
        && origin.strip_prefix("http://").is_some_and(|host| !is_local(host))
}

fn is_below_root(path: &str) -> bool {
    path.starts_with('/') && path.bytes().all(|byte| byte.is_ascii_graphic())
}

pub(super) async fn log_out(visit: Visit) -> Shown {
    if let Some(session) = &visit.session {
        session.end(&visit.app).await?;
    }
    Ok(with_cookie(&visit.app, "", Duration::ZERO, visit.go_to("/login")))
}
