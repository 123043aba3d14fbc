//! The pages of events: the history that the visitor's key may see, newest first, and one event.

use askama::Template;
use throughline_protocol::Scope;
use throughline_service::events::EventSummary;

use crate::format::{When, run_name};
use crate::highlight::Code;
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, encoded, render};

#[derive(Template)]
#[template(path = "events.html")]
struct ListPage {
    layout: Layout,
    source: String,
    /// Shown in an example on the empty page, if the key may publish.
    publish_url: Option<String>,
    rows: Vec<Row>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "event.html")]
struct EventPage {
    layout: Layout,
    row: Row,
    envelope: Code,
}

struct Row {
    event: EventSummary,
    /// The value of `?source=` that selects the event's source.
    source_param: String,
    run: Option<String>,
    when: When,
}

impl Row {
    fn new(visit: &Visit, event: EventSummary) -> Self {
        Self {
            source_param: encoded(&event.source_ref),
            run: event.run.as_ref().map(run_name),
            when: When::new(event.time, visit.now),
            event,
        }
    }
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let (caller, source) = (visit.caller()?, visit.query("source"));
    let (events, next_cursor) =
        visit.service.recent_events(caller, source.as_deref(), &visit.page()).await?;
    let publish_url = format!("{}/api/events", visit.base_url());
    render(&ListPage {
        layout: visit.layout(),
        source: source.unwrap_or_default(),
        publish_url: visit.may(Scope::EventsPublish).then_some(publish_url),
        rows: events.into_iter().map(|event| Row::new(&visit, event)).collect(),
        pager: Pager::new(&visit, next_cursor.as_deref()),
    })
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    let (id, source) = (visit.request.segment(2), visit.query("source"));
    let (event, envelope) =
        visit.service.get_event(visit.caller()?, source.as_deref(), &id).await?;
    let (row, envelope) = (Row::new(&visit, event), Code::json(&envelope));
    render(&EventPage { layout: visit.layout(), row, envelope })
}
