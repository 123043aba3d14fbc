//! Portal links: the form that makes one, opening one, and the page after its end.

use std::time::Duration;

use askama::Template;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use throughline_protocol::ApiError;
use throughline_protocol::api::WireDuration;
use throughline_protocol::api::portal::{CreatePortalLink, NewPortalLink, PortalLink};

use crate::format::Choice;
use crate::layout::Layout;
use crate::session::with_cookie;
use crate::visit::{PageResult, Visit, render, render_with_error};

const LIFETIMES: [(&str, &str); 3] = [("1h", "1 hour"), ("8h", "8 hours"), ("24h", "24 hours")];

#[derive(Template)]
#[template(path = "portal_link.html")]
struct LinkPage<'a> {
    layout: Layout,
    entity: &'a str,
    lifetimes: Vec<Choice>,
    link: Option<PortalLink>,
    error: Option<&'a ApiError>,
}

#[derive(Template)]
#[template(path = "portal_ended.html")]
struct EndedPage {
    layout: Layout,
}

pub(crate) async fn link_form(visit: Visit) -> PageResult {
    visit.caller()?.authorize::<CreatePortalLink>()?;
    link_page(&visit, &visit.query("source").unwrap_or_default(), Ok(None))
}

pub(crate) async fn make_link(visit: Visit) -> PageResult {
    let (caller, entity) =
        (visit.caller()?, visit.form.filled("entity").unwrap_or_default().trim());
    caller.authorize::<CreatePortalLink>()?;
    let expires_in = visit.form.filled("expires_in").map(|text| WireDuration(text.into()));
    let input = visit.input(&NewPortalLink { expires_in });
    let made = visit.service.create_portal_link(caller, entity, input).await;
    link_page(&visit, entity, made.and_then(|reply| reply.decode()).map(Some))
}

fn link_page(
    visit: &Visit,
    entity: &str,
    made: Result<Option<PortalLink>, ApiError>,
) -> PageResult {
    let (link, error) = made.map_or_else(|error| (None, Some(error)), |link| (link, None));
    let lifetimes = Choice::among(&LIFETIMES, visit.form.filled("expires_in"));
    let error = error.as_ref();
    render_with_error(
        &LinkPage { layout: Layout::of(visit), entity, lifetimes, link, error },
        error,
    )
}

/// Trades the link's token for a cookie and leads on, so the token never shows in the address bar.
/// It changes nothing on the host, so a scanner that follows the link does not spoil it.
pub(crate) async fn open(visit: Visit) -> PageResult {
    let Some((token, expires_at)) = visit.service.open_portal_link(visit.raw_id()).await? else {
        return Ok(ended(Layout::of(&visit)));
    };
    // The cookie's age is in whole seconds, and must not end before the session does.
    let lifetime = expires_at.since(visit.now) + Duration::from_secs(1);
    Ok(with_cookie(&visit, &token, lifetime, visit.redirect("/subscriptions")))
}

/// What the portal shows in place of a login.
pub(crate) fn ended(layout: Layout) -> Response {
    (StatusCode::FORBIDDEN, render(&EndedPage { layout }).unwrap_or_default()).into_response()
}
