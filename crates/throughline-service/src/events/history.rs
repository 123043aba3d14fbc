//! Reading past events. Each page or event counts against the key's quota of history.

use std::fmt::Write as _;

use http::StatusCode;
use throughline_events::history::{History, Range};
use throughline_events::{AsCloudEvent, Selection, Viewer, eep_type};
use throughline_json::{self as json, Value};
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::eep_events::{EepListEvents, EventPage, HistoryQuery};
use throughline_protocol::text::shortened;
use throughline_protocol::{ApiError, EventId, Position, RunId, Timestamp};
use throughline_store::{Event, Tenant};

use super::{EepError, GateProofs};
use crate::params::page_size;
use crate::{Caller, Reply, Service};

const TYPICAL_EVENT_BYTES: usize = 2 << 10;

/// An event as a row of a list for people.
pub struct EventSummary {
    pub id: EventId,
    pub event_type: String,
    /// The entity's name.
    pub source: String,
    /// How the caller names the source in a query of events.
    pub source_ref: String,
    pub run: Option<RunId>,
    /// The subject and the data are cut to about a line.
    pub subject: String,
    pub data: String,
    pub time: Timestamp,
}

impl Service {
    /// A page of history, oldest first. Each event's stored JSON is copied into the reply unparsed.
    pub async fn list_events(
        &self,
        caller: &Caller,
        query: HistoryQuery,
        proofs: GateProofs<'_>,
    ) -> Result<Reply<EventPage>, EepError> {
        caller.authorize::<EepListEvents>()?;
        let HistoryQuery { source, since, until, limit, cursor: None } = query else {
            return Err(ApiError::invalid("history takes its `next_cursor` as `since`").into());
        };
        self.charge(&self.quotas.history, caller)?;
        let viewer = &mut self.viewer(caller, proofs.parse()?);
        let selection = &viewer.select(source.as_deref(), false).await?;
        let range = Range { since: since.as_deref(), until: until.as_deref() };
        // As in EEP's reference implementation, an invalid limit counts as the default.
        let limit = page_size(&PageQuery { limit, cursor: None }, 100, 1000).unwrap_or(100);

        // Unused capacity is never touched and so costs nothing, while growing would copy the page.
        let (mut body, mut comma) = (String::with_capacity(limit * TYPICAL_EVENT_BYTES), "");
        body += r#"{"events":["#;
        let mut history = History { world: &self.world, feed: &self.feed, viewer, selection };
        let next = history.page(range, limit, |held| {
            let _ = write!(body, "{comma}{}", self.cloud_event(&selection.feed, held.get()));
            comma = ",";
        });
        match next.await? {
            Some(id) => body += &format!(r#"],"next_cursor":"{id}"}}"#),
            None => body += "]}",
        }
        Ok(Reply::raw(StatusCode::OK, body))
    }

    /// A page of history, newest first, and the cursor of the next.
    pub async fn recent_events(
        &self,
        caller: &Caller,
        source: Option<&str>,
        page: &PageQuery,
    ) -> Result<(Vec<EventSummary>, Option<String>), ApiError> {
        let (viewer, selection) = &mut self.browse(caller, source).await?;
        let cursors = self.cursors(caller.tenant(), "/console/events");
        let before = cursors.position(page)?.map_or(Position::END, Position);
        let mut history = History { world: &self.world, feed: &self.feed, viewer, selection };
        let mut events = Vec::new();
        let keep =
            |event: Event| events.push(self.summarize_event(caller, &selection.feed, &event));
        let next = history.recent(before, page_size(page, 100, 100)?, keep).await?;
        Ok((events, next.map(|position| cursors.issue(position.0))))
    }

    /// One event, and its CloudEvent. `source` is needed to find an event of another tenant.
    pub async fn get_event(
        &self,
        caller: &Caller,
        source: Option<&str>,
        id: &str,
    ) -> Result<(EventSummary, Value), ApiError> {
        let (mut viewer, Selection { feed, .. }) = self.browse(caller, source).await?;
        if let Some(id) = EventId::parse(id)
            && let Some(held) = self.feed.event(&feed, id).await?
            && viewer.sees(&feed, &held.get()).await?
        {
            let envelope = json::from_str(&self.cloud_event(&feed, held.get()).to_string());
            return Ok((
                self.summarize_event(caller, &feed, &held.get()),
                envelope.unwrap_or_default(),
            ));
        }
        Err(ApiError::not_found("that event has expired, or this key may not see it"))
    }

    /// An entity's name if it is in the caller's tenant, and otherwise its DID.
    pub(crate) fn source_ref(&self, caller: &Caller, feed: &Tenant, name: &str) -> String {
        match caller.tenant() == feed {
            true => name.to_owned(),
            false => self.world.publisher.entity_did(&feed.name, name),
        }
    }

    async fn browse(
        &self,
        caller: &Caller,
        source: Option<&str>,
    ) -> Result<(Viewer, Selection), ApiError> {
        caller.authorize::<EepListEvents>()?;
        self.charge(&self.quotas.history, caller).map_err(|exceeded| ApiError {
            message: "this key has used up this hour's queries of history".to_owned(),
            ..exceeded.into()
        })?;
        let viewer = self.viewer(caller, Vec::new());
        let selection = viewer.select(source, false).await?;
        Ok((viewer, selection))
    }

    fn cloud_event<'a>(&'a self, feed: &'a Tenant, event: Event<'a>) -> AsCloudEvent<'a> {
        AsCloudEvent { publisher: &self.world.publisher, feed, event, subscription: None }
    }

    fn summarize_event(&self, caller: &Caller, feed: &Tenant, event: &Event) -> EventSummary {
        let (entry, record) = (event.entry, event.record);
        let run = entry.run.map(|run| RunId {
            tenant: feed.name.clone(),
            key: run.key,
            salt: entry.salt,
        });
        // A published event's subject is stored as a JSON string, and a run's as the bare step id.
        let decoded = json::from_str::<String>(record.subject).ok().filter(|_| run.is_none());
        EventSummary {
            id: event.id(),
            event_type: eep_type(event).into_owned(),
            source: entry.source.name.to_string(),
            source_ref: self.source_ref(caller, feed, &entry.source.name),
            run,
            subject: shortened(decoded.as_deref().unwrap_or(record.subject), 80),
            data: shortened(record.payload, 120),
            time: entry.time,
        }
    }
}
