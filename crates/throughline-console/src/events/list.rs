//! The search of the events that the visitor's key may see.

use std::time::Duration;

use askama::Template;
use throughline_protocol::{ApiError, Scope, Timestamp};
use throughline_service::events::{EventFilter, EventSummary};

use crate::format::{self, Choice};
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, render_with_error};

#[derive(Template)]
#[template(path = "events.html")]
struct ListPage {
    layout: Layout,
    /// The form's fields, as they were sent.
    text: String,
    source: String,
    since: String,
    until: String,
    /// The entities that the key is confined to.
    sources: Vec<Choice>,
    /// Shown in an example on the empty page, if the key may publish.
    publish_url: Option<String>,
    events: Vec<EventSummary>,
    /// What was wrong with the form.
    refusal: Option<ApiError>,
    pager: Pager,
}

impl ListPage {
    fn has_filters(&self) -> bool {
        [&self.source, &self.since, &self.until].iter().any(|field| !field.is_empty())
    }
}

pub(crate) async fn list(visit: Visit) -> PageResult {
    let caller = visit.caller()?;
    caller.require(Scope::ReadEvents)?;
    let found = match filter(&visit) {
        Ok(filter) => visit.service.find_events(caller, filter, &visit.page()).await,
        Err(error) => Err(error),
    };
    let ((events, next_cursor), refusal) = match found {
        Ok(found) => (found, None),
        Err(error) if matches!(error.code.status(), 400 | 403 | 404) => {
            (Default::default(), Some(error))
        }
        Err(error) => return Err(error),
    };
    let [text, source, since, until] =
        ["q", "source", "since", "until"].map(|name| visit.query(name).unwrap_or_default());
    let publish_url = format!("{}/api/events", visit.base_url());
    let choice = |name: &String| Choice::new(name, name, Some(&source));
    let page = ListPage {
        layout: Layout::of(&visit),
        sources: caller.key.sources.iter().map(choice).collect(),
        text,
        source,
        since,
        until,
        publish_url: visit.may(Scope::EventsPublish).then_some(publish_url),
        events,
        refusal,
        pager: Pager::new(&visit, next_cursor.as_deref()),
    };
    render_with_error(&page, page.refusal.as_ref())
}

/// The form gives each time as a minute in UTC, and the last minute counts whole.
fn filter(visit: &Visit) -> Result<EventFilter, ApiError> {
    let minute = |name| {
        let time = visit.query(name).map(|text| format!("{text}:00Z").parse::<Timestamp>());
        let invalid = |_| ApiError::invalid_field(name, "a time reads like 2030-01-31T09:00");
        time.transpose().map_err(invalid)
    };
    Ok(EventFilter {
        text: visit.query("q"),
        source: visit.query("source"),
        since: minute("since")?,
        until: minute("until")?.map(|start| start + Duration::from_millis(59_999)),
    })
}

/// Leaves out the middle of a long subject, since similar ones tend to differ at an end.
fn elided(subject: &str) -> String {
    const KEPT: usize = 24;
    let start = subject.char_indices().nth(KEPT).map(|(at, _)| at);
    let end = subject.char_indices().nth_back(KEPT - 1).map(|(at, _)| at);
    match start.zip(end).filter(|(start, end)| start < end) {
        Some((start, end)) => format!("{}…{}", &subject[..start], &subject[end..]),
        None => subject.to_owned(),
    }
}
