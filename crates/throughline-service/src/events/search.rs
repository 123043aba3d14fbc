//! Finding events, for programs and for people. Each page counts against the key's quota of history.

use std::borrow::Cow;
use std::fmt::Write as _;

use http::StatusCode;
use throughline_events::history::History;
use throughline_events::search::{Condition, Criteria, subject_of};
use throughline_events::{Selection, Viewer, eep_type};
use throughline_json::{self as json, Value, excerpt};
use throughline_platform::budget::{Permit, SMALL_RESPONSE_BYTES, Share};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::search::{SearchEvents, SearchPage, SearchQuery};
use throughline_protocol::pattern::Pattern;
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, EventId, Position, RunId, Timestamp};
use throughline_store::{Event, KeyMark, OwnedEvent, Stream, Tenant};

use super::GateProofs;
use crate::params::{page_size, parse_param};
use crate::{Caller, Reply, Service};

/// A page ends early past this many bytes, and then has a cursor like any other.
const PAGE_BYTES: usize = 4 << 20;

/// What a person looks for.
#[derive(Default)]
pub struct EventFilter {
    /// A subject, a type or its first segments, an id of any kind, or a source.
    pub text: Option<String>,
    pub source: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// An event as a row of a list for people.
pub struct EventSummary {
    pub id: EventId,
    pub event_type: String,
    /// The entity's name.
    pub source: String,
    /// How the caller names the source in a query of events.
    pub source_ref: String,
    pub subject: Option<String>,
    pub run: Option<RunId>,
    /// The step that a run's event is about.
    pub step: Option<String>,
    /// Cut to about a line.
    pub data: String,
    pub time: Timestamp,
}

impl Service {
    /// `sent` is the whole query. Each event's stored JSON is copied into the reply unparsed.
    pub async fn search_events(
        &self,
        caller: &Caller,
        sent: &[(Cow<'_, str>, Cow<'_, str>)],
        query: SearchQuery,
        page: &PageQuery,
        proofs: GateProofs<'_>,
    ) -> Result<Reply<SearchPage>, ApiError> {
        self.admit_search(caller)?;
        check_parameters(sent)?;
        let (criteria, limit) = (criteria_of(&query)?, page_size(page, 100, 1000)?);
        let mut viewer = self.viewer(caller, proofs.parse()?);
        let selection = viewer.select(query.source.as_deref(), false).await?;

        let share = Share::named(selection.feed.key, "history");
        let (mut body, mut count) = (r#"{"events":["#.to_owned(), 0);
        let (mut covered, mut permit) = (SMALL_RESPONSE_BYTES, None::<Permit>);
        let take = |event: Event| {
            if count == limit || body.len() >= PAGE_BYTES {
                return false;
            }
            // If the memory budget cannot cover a longer page, it ends here.
            if body.len() > covered {
                covered = PAGE_BYTES.min(2 * body.len());
                drop(permit.take());
                permit = self.world.budget.responses.try_take(share, covered);
                if permit.is_none() {
                    return false;
                }
            }
            let comma = if count == 0 { "" } else { "," };
            let _ = write!(body, "{comma}{}", self.cloud_event(&selection.feed, event));
            count += 1;
            true
        };
        match self.search_page(caller, &mut viewer, &selection, criteria, page, take).await? {
            Some(cursor) => body += &format!(r#"],"nextCursor":"{cursor}"}}"#),
            None => body += "]}",
        }
        Ok(Reply::raw(StatusCode::OK, body))
    }

    /// A page of events, newest first, and the cursor of the next.
    pub async fn find_events(
        &self,
        caller: &Caller,
        EventFilter { text, source, since, until }: EventFilter,
        page: &PageQuery,
    ) -> Result<(Vec<EventSummary>, Option<String>), ApiError> {
        self.admit_search(caller)?;
        let mut viewer = self.viewer(caller, Vec::new());
        let mut selection = viewer.select(source.as_deref(), false).await?;
        let mut criteria = criteria_between(since, until)?;
        if let Some(text) = text {
            let mut any_of = readings_of(&text, &selection.feed);
            match viewer.select(Some(&text), false).await {
                Ok(named) if named.feed == selection.feed => {
                    any_of.extend(named.streams.into_iter().map(Condition::In));
                }
                // It names a public entity of another tenant.
                Ok(named) if source.is_none() => {
                    (selection, any_of) = (named, vec![Condition::In(Stream::Tenant)]);
                }
                Err(error) if error.code.status() >= 500 => return Err(error),
                Ok(_) | Err(_) => {}
            }
            criteria.all_of.push(any_of);
        }
        let (mut events, limit) = (Vec::new(), page_size(page, 100, 100)?);
        let take = |event: Event| {
            let has_room = events.len() < limit;
            events.extend(has_room.then(|| self.summarize_event(caller, &selection.feed, &event)));
            has_room
        };
        let next = self.search_page(caller, &mut viewer, &selection, criteria, page, take).await?;
        Ok((events, next))
    }

    /// One event, and its CloudEvent. `source` is needed to find an event of another tenant.
    pub async fn get_event(
        &self,
        caller: &Caller,
        source: Option<&str>,
        id: &str,
    ) -> Result<(EventSummary, Value), ApiError> {
        let (feed, held) = self.visible_event(caller, source, id).await?;
        let envelope = json::from_str(&self.cloud_event(&feed, held.get()).to_string());
        Ok((self.summarize_event(caller, &feed, &held.get()), envelope.unwrap_or_default()))
    }

    /// The event with this id, and the tenant whose log holds it.
    pub(crate) async fn visible_event(
        &self,
        caller: &Caller,
        source: Option<&str>,
        id: &str,
    ) -> Result<(Tenant, OwnedEvent), ApiError> {
        caller.authorize::<SearchEvents>()?;
        let mut viewer = self.viewer(caller, Vec::new());
        let Selection { feed, .. } = viewer.select(source, false).await?;
        if let Some(id) = event_id_in(id)
            && let Some(held) = self.feed.event(&feed, id).await?
            && viewer.sees(&feed, &held.get()).await?
        {
            return Ok((feed, held));
        }
        Err(ApiError::not_found("that event has expired, or you may not see it"))
    }

    fn admit_search(&self, caller: &Caller) -> Result<(), ApiError> {
        caller.authorize::<SearchEvents>()?;
        self.charge(&self.quotas.history, caller).map_err(|exceeded| ApiError {
            message: "this hour's queries of history are used up".to_owned(),
            ..exceeded.into()
        })
    }

    /// Returns the cursor of the next page.
    async fn search_page(
        &self,
        caller: &Caller,
        viewer: &mut Viewer,
        selection: &Selection,
        criteria: Criteria,
        page: &PageQuery,
        take: impl FnMut(Event) -> bool,
    ) -> Result<Option<String>, ApiError> {
        let cursors = self.cursors(caller.tenant(), "/api/events");
        let through = cursors.position(page)?.map_or(Position::END, Position);
        let mut history = History { world: &self.world, feed: &self.feed, viewer, selection };
        Ok(history.search(criteria, through, take).await?.map(|next| cursors.issue(next.0)))
    }

    fn summarize_event(&self, caller: &Caller, feed: &Tenant, event: &Event) -> EventSummary {
        let (entry, record) = (event.entry, event.record);
        let run = entry.run.map(|run| feed.run_id(run.key, entry.salt));
        EventSummary {
            id: event.id(),
            event_type: eep_type(event).into_owned(),
            source: entry.source.name.to_string(),
            source_ref: self.source_ref(caller, feed, &entry.source.name),
            subject: subject_of(feed, event).map(Cow::into_owned),
            step: (run.is_some() && !record.subject.is_empty()).then(|| record.subject.to_owned()),
            run,
            data: shortened(record.payload, 120),
            time: entry.time,
        }
    }
}

/// A parameter that was ignored would have the reply pass for that of a narrower search.
fn check_parameters(sent: &[(Cow<str>, Cow<str>)]) -> Result<(), ApiError> {
    for (index, (name, value)) in sent.iter().enumerate() {
        let fault = if !SearchQuery::PARAMETERS.contains(&&**name) {
            format!("is not one of {}", SearchQuery::PARAMETERS.join(", "))
        } else if sent[..index].iter().any(|(earlier, _)| earlier == name) {
            "is given twice".to_owned()
        } else if value.is_empty() {
            "is empty".to_owned()
        } else {
            continue;
        };
        let name = excerpt(name);
        return Err(ApiError::invalid_field(&name, format!("the parameter `{name}` {fault}")));
    }
    Ok(())
}

fn criteria_of(query: &SearchQuery) -> Result<Criteria, ApiError> {
    let time = |name, text: &Option<String>| {
        let expected = "a time such as 2030-01-31T09:00:00Z, with %2B for any `+`";
        parse_param(name, text.as_deref(), expected, |text| text.parse().ok())
    };
    let mut criteria =
        criteria_between(time("since", &query.since)?, time("until", &query.until)?)?;
    let pattern = query.r#type.as_deref().map(Pattern::parse).transpose();
    let pattern = pattern.map_err(|fault| ApiError::invalid_field("type", fault))?;
    criteria.all_of.extend(query.id.as_deref().map(readings_of_id));
    criteria.all_of.extend(query.subject.clone().map(|subject| vec![Condition::Subject(subject)]));
    criteria.all_of.extend(pattern.map(|pattern| vec![Condition::Type(pattern)]));
    Ok(criteria)
}

fn criteria_between(
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Result<Criteria, ApiError> {
    if since.zip(until).is_some_and(|(since, until)| until < since) {
        return Err(ApiError::invalid_field("until", "the range of time ends before it begins"));
    }
    Ok(Criteria { since, until, all_of: Vec::new() })
}

/// An event's id, alone or at the end of a `webhook-id`.
fn event_id_in(text: &str) -> Option<EventId> {
    let start = if text.starts_with("msg_") { text.rfind("evt_")? } else { 0 };
    EventId::parse(&text[start..])
}

/// A publisher's own id may look like one of ours, such as when it relays another host's events.
fn readings_of_id(text: &str) -> Vec<Condition> {
    let ours = event_id_in(text).map(Condition::Id);
    ours.into_iter().chain([Condition::Key(KeyMark::of(text))]).collect()
}

/// All that a person may mean by `text`, except a source.
fn readings_of(text: &str, feed: &Tenant) -> Vec<Condition> {
    let mut readings = readings_of_id(text);
    readings.push(Condition::Subject(text.to_owned()));
    if text.starts_with("run_") {
        readings.push(Condition::Subject(format!("{}/{text}", feed.name)));
    }
    let pattern = Pattern::parse(&format!("{text}.*")).or_else(|_| Pattern::parse(text));
    readings.extend(pattern.map(Condition::Type));
    readings
}
