//! Reading past events. Each page counts against the key's quota of history.

use std::fmt::Write as _;

use http::StatusCode;
use throughline_events::AsCloudEvent;
use throughline_events::history::{History, Range};
use throughline_protocol::ApiError;
use throughline_protocol::api::PageQuery;
use throughline_protocol::api::eep_events::{EepListEvents, EventPage, HistoryQuery};
use throughline_store::{Event, Tenant};

use super::{EepError, GateProofs};
use crate::params::page_size;
use crate::{Caller, Reply, Service};

const TYPICAL_EVENT_BYTES: usize = 2 << 10;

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

    /// An entity's name if it is in the caller's tenant, and otherwise its DID.
    pub(crate) fn source_ref(&self, caller: &Caller, feed: &Tenant, name: &str) -> String {
        match caller.tenant() == feed {
            true => name.to_owned(),
            false => self.world.publisher.entity_did(&feed.name, name),
        }
    }

    pub(super) fn cloud_event<'a>(
        &'a self,
        feed: &'a Tenant,
        event: Event<'a>,
    ) -> AsCloudEvent<'a> {
        AsCloudEvent { publisher: &self.world.publisher, feed, event, subscription: None }
    }
}
