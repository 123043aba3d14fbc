//! The layout that every page shares (navigation, flash message and pager), and the error page.

use askama::Template;
use axum::http::Method;
use axum::response::{IntoResponse, Response};
use data_encoding::HEXLOWER;
use throughline_protocol::api::approvals::ListApprovals;
use throughline_protocol::api::subscriptions::ListSubscriptions;
use throughline_protocol::{ApiError, ErrorCode, Scope, Timestamp, wire_enum};
use throughline_service::{Caller, status_of};

use crate::format::encoded;
use crate::portal;
use crate::visit::{Visit, render_with_error, see_other};

#[derive(Default)]
pub(crate) struct Layout {
    pub root: String,
    pub is_portal: bool,
    pub now: Timestamp,
    /// New for each page. See [`Visit::input`].
    pub once: String,
    /// Empty without a session, as are the next three.
    pub csrf: String,
    pub name: String,
    /// The entities that the key is confined to, or else its tenant.
    pub scope_label: String,
    pub tabs: Vec<Tab>,
    pub flash: Option<&'static str>,
}

pub(crate) struct Tab {
    pub name: &'static str,
    pub title: &'static str,
    pub is_current: bool,
}

impl Layout {
    pub fn of(visit: &Visit) -> Self {
        let caller = visit.caller().ok();
        let manages = |caller: &Caller| caller.authorize::<ListSubscriptions>().is_ok();
        let sees_approvals = |caller: &Caller| caller.authorize::<ListApprovals>().is_ok();
        let mut sections = [
            ("runs", "Runs", visit.may(Scope::RunsRead)),
            ("approvals", "Approvals", caller.is_some_and(sees_approvals)),
            ("workflows", "Workflows", visit.may(Scope::ManifestRead)),
            ("events", "Events", visit.may(Scope::ReadEvents)),
            ("subscriptions", "Subscriptions", caller.is_some_and(manages)),
        ];
        if visit.is_portal() {
            // A customer comes for its endpoints.
            sections.reverse();
        }
        let tab = |(name, title, is_open): (&'static str, _, bool)| {
            is_open.then(|| Tab { name, title, is_current: visit.section() == name })
        };
        let scope_label = caller.map(|caller| match caller.key.sources.as_slice() {
            [] => caller.tenant().name.to_string(),
            _ if visit.is_portal() => "Portal".to_owned(),
            sources => sources.join(", "),
        });
        let (session, flash) = (visit.session.as_ref(), visit.query(Flash::PARAMETER));
        Self {
            root: visit.root(),
            is_portal: visit.is_portal(),
            now: visit.now,
            once: HEXLOWER.encode(&visit.service.world.random.bytes::<16>()),
            csrf: session.map(|session| visit.service.csrf_token(session)).unwrap_or_default(),
            name: caller
                .map(|caller| caller.portal().unwrap_or(&caller.key.name).to_owned())
                .unwrap_or_default(),
            scope_label: scope_label.unwrap_or_default(),
            tabs: sections.into_iter().filter_map(tab).collect(),
            flash: flash.as_deref().and_then(Flash::parse).map(Flash::text),
        }
    }

    /// The login page, which then leads on to `next`.
    pub fn login_url(&self, next: &str) -> String {
        format!("{}/login?next={}", self.root, encoded(next))
    }

    pub fn offers(&self, section: &str) -> bool {
        self.tabs.iter().any(|tab| tab.name == section)
    }
}

wire_enum! {
    /// A message that confirms an action. The URL holds only its name, so a link cannot inject
    /// text.
    pub enum Flash {
        Paused = "paused",
        Resumed = "resumed",
        Cancelled = "cancelled",
        Forked = "forked",
        Redelivered = "redelivered",
        Unavailable = "unavailable",
        Tested = "tested",
        Recovering = "recovering",
        RecoveringOnResume = "queued",
        PartlyRecovering = "partly-recovering",
        Saved = "saved",
        Deleted = "deleted",
    }
}

impl Flash {
    pub const PARAMETER: &str = "done";

    /// `path`, with the parameter that shows this message.
    pub fn on(self, path: &str) -> String {
        format!("{path}?{}={self}", Self::PARAMETER)
    }

    fn text(self) -> &'static str {
        match self {
            Self::Paused => "Paused.",
            Self::Resumed => "Resumed.",
            Self::Cancelled => "The run was cancelled.",
            Self::Forked => "This is the new run.",
            Self::Redelivered => "Queued to be sent again.",
            Self::Unavailable => {
                "Not all could be queued: an event has expired or no longer matches."
            }
            Self::Saved => "Saved.",
            Self::Deleted => "The endpoint was deleted.",
            Self::Tested => "The delivery log shows the result of the test event.",
            Self::Recovering => "The events are on their way.",
            Self::RecoveringOnResume => "The events will be sent when deliveries resume.",
            Self::PartlyRecovering => {
                "Some subscriptions could not be recovered. Their pages say why."
            }
        }
    }
}

/// The links at the foot of a list.
pub(crate) struct Pager {
    pub first: Option<String>,
    pub next: Option<String>,
}

impl Pager {
    pub fn new(visit: &Visit, next_cursor: Option<&str>) -> Self {
        Self {
            first: visit.query("cursor").map(|_| visit.link_with("cursor", None)),
            next: next_cursor.map(|cursor| visit.link_with("cursor", Some(cursor))),
        }
    }
}

/// What the error page needs, saved before the handler consumes the visit.
pub(crate) struct ErrorContext {
    layout: Layout,
    here: String,
    is_post: bool,
}

#[derive(Template)]
#[template(path = "refusal.html")]
struct ErrorPage<'a> {
    layout: Layout,
    heading: &'static str,
    error: &'a ApiError,
    back: String,
}

impl ErrorContext {
    pub fn of(visit: &Visit) -> Self {
        let here = visit.link_with(Flash::PARAMETER, None);
        Self { layout: Layout::of(visit), here, is_post: visit.request.method == Method::POST }
    }

    pub fn render(self, error: &ApiError) -> Response {
        let Self { layout, here, is_post } = self;
        if matches!(error.code, ErrorCode::Unauthenticated | ErrorCode::CredentialRevoked) {
            return match layout.is_portal {
                true => portal::ended(layout),
                false => see_other(layout.login_url(&here)),
            };
        }
        let heading = match error.code.status() {
            500.. => "Something went wrong",
            _ if is_post => "That was not done",
            403 if !layout.is_portal => "This key cannot see that",
            404 => "Not found",
            429 => "Too many requests",
            _ => "That cannot be shown",
        };
        let stays = is_post && !here.ends_with("/logout") || error.code == ErrorCode::RateLimited;
        let back = if stays { here } else { layout.root.clone() };
        render_with_error(&ErrorPage { layout, heading, error, back }, Some(error))
            .unwrap_or_else(|_| status_of(error.code).into_response())
    }
}
