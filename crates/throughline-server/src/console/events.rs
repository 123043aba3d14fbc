//! The history of events, newest first, as the visitor's key sees it.

use askama::Template;
use throughline_events::history::History;
use throughline_events::{AsCloudEvent, Selection, Viewer, eep_type};
use throughline_json::Value;
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, ErrorCode, EventId, Position, RunId, Scope};
use throughline_store::{Event, Tenant};

use super::PAGE_SIZE;
use super::code::Code;
use super::frame::{Frame, Pager};
use super::show::{When, run_name};
use super::visit::{Shown, Visit, encoded, render};

#[derive(Template)]
#[template(path = "events.html")]
struct Events {
    frame: Frame,
    source: String,
    /// Where to publish, for a key that may.
    publish_url: Option<String>,
    rows: Vec<Row>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "event.html")]
struct One {
    frame: Frame,
    event: Row,
    envelope: Code,
}

struct Row {
    id: EventId,
    /// What finds the event's source again, in a query.
    locator: String,
    kind: String,
    source: String,
    subject: String,
    run: Option<String>,
    data: String,
    when: When,
}

impl Row {
    fn new(visit: &Visit, feed: &Tenant, event: &Event) -> Self {
        let (entry, line) = (event.entry, event.record);
        let run = entry.run.map(|run| RunId {
            tenant: feed.name.clone(),
            key: run.key,
            salt: entry.salt,
        });
        let subject =
            throughline_json::from_str::<String>(line.subject).ok().filter(|_| run.is_none());
        Self {
            id: event.id(),
            locator: locator(visit, feed, &entry.source.name),
            kind: eep_type(event).into_owned(),
            source: entry.source.name.to_string(),
            subject: shortened(subject.as_deref().unwrap_or(line.subject), 80),
            run: run.as_ref().map(run_name),
            data: shortened(line.payload, 120),
            when: When::new(entry.time, visit.now),
        }
    }
}

/// An entity as a query's `source`: by name, or by DID if it is another tenant's.
pub(super) fn locator(visit: &Visit, feed: &Tenant, name: &str) -> String {
    match visit.caller().is_ok_and(|caller| caller.tenant() == feed) {
        true => encoded(name),
        false => encoded(&visit.app.world.publisher.entity_did(&feed.name, name)),
    }
}

/// Each page counts as a query of history.
async fn look(visit: &Visit) -> Result<(Viewer, Selection), ApiError> {
    let (app, caller) = (&visit.app, visit.authorize(Scope::ReadEvents)?);
    app.meters.history.take(app, caller).map_err(|_| {
        ApiError::new(ErrorCode::RateLimited, "this key has used up this hour's queries of history")
    })?;
    let viewer = Viewer::of_key(&app.world, &caller.key);
    let selection = viewer.select(visit.query("source").as_deref(), false).await?;
    Ok((viewer, selection))
}

pub(super) async fn list(visit: Visit) -> Shown {
    let ((mut viewer, selection), app) = (look(&visit).await?, &visit.app);
    let cursors = visit.request.cursors(visit.caller()?.tenant());
    let before = cursors.position(&visit.request.page())?.map_or(Position::END, Position);
    let mut history =
        History { world: &app.world, feed: &app.feed, viewer: &mut viewer, selection: &selection };
    let mut rows = Vec::new();
    let keep = |event: Event| rows.push(Row::new(&visit, &selection.feed, &event));
    let next = history.recent(before, PAGE_SIZE, keep).await?.map(|next| cursors.issue(next.0));
    let publish_url = format!("{}/api/events", app.world.publisher.base_url());
    render(&Events {
        frame: visit.frame(),
        source: visit.query("source").unwrap_or_default(),
        publish_url: visit.may(Scope::EventsPublish).then_some(publish_url),
        rows,
        pager: Pager::new(&visit, next.as_deref()),
    })
}

pub(super) async fn show(visit: Visit) -> Shown {
    let (mut viewer, Selection { feed, .. }) = look(&visit).await?;
    let gone = || ApiError::not_found("that event has expired, or this key may not see it");
    let id = EventId::parse(visit.request.raw_segment(2)).ok_or_else(gone)?;
    let held = visit.app.feed.event(&feed, id).await?.ok_or_else(gone)?;
    let (event, publisher) = (held.get(), &visit.app.world.publisher);
    if !viewer.sees(&feed, &event).await? {
        return Err(gone());
    }
    let envelope = AsCloudEvent { publisher, feed: &feed, event, subscription: None }.to_string();
    let envelope = Code::json(&throughline_json::from_str::<Value>(&envelope).unwrap_or_default());
    render(&One { frame: visit.frame(), event: Row::new(&visit, &feed, &event), envelope })
}
