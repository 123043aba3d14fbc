//! The pages of events: the history that the visitor's key may see, newest first, and one event.

use askama::Template;
use throughline_protocol::Scope;
use throughline_service::events::EventSummary;

use crate::format;
use crate::highlight::Code;
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, render};

#[derive(Template)]
#[template(path = "events.html")]
struct ListPage {
    layout: Layout,
    source: String,
    /// Shown in an example on the empty page, if the key may publish.
    publish_url: Option<String>,
    events: Vec<EventSummary>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "event.html")]
struct EventPage {
    layout: Layout,
    event: EventSummary,
    envelope: Code,
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let (caller, source) = (visit.caller()?, visit.query("source"));
    let (events, next_cursor) =
        visit.service.recent_events(caller, source.as_deref(), &visit.page()).await?;
    let publish_url = format!("{}/api/events", visit.base_url());
    render(&ListPage {
        layout: Layout::of(&visit),
        source: source.unwrap_or_default(),
        publish_url: visit.may(Scope::EventsPublish).then_some(publish_url),
        events,
        pager: Pager::new(&visit, next_cursor.as_deref()),
    })
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    let (id, source) = (visit.id(), visit.query("source"));
    let (event, envelope) =
        visit.service.get_event(visit.caller()?, source.as_deref(), &id).await?;
    render(&EventPage { layout: Layout::of(&visit), event, envelope: Code::json(&envelope) })
}
