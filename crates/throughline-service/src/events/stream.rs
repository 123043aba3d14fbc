//! Following the feed from a cursor, as server-sent events.

use std::sync::Arc;

use data_encoding::HEXLOWER;
use throughline_events::history::{History, start_cursor};
use throughline_events::{AsCloudEvent, EventTail, Viewer, eep_type};
use throughline_protocol::ApiError;
use throughline_protocol::api::eep_events::{EepStreamEvents, StreamQuery};
use throughline_protocol::eep::Publisher;
use throughline_protocol::pattern::{Pattern, without_domain};
use throughline_store::Tenant;

use super::{EepError, GateProofs};
use crate::quotas::StreamPermit;
use crate::sse::{BodyStream, SseWriter, StreamEnd};
use crate::{Caller, Service};

const MAX_PATTERNS: usize = 50;

/// While a reader catches up, its access is checked again after this many events.
const EVENTS_PER_ACCESS_CHECK: u32 = 256;

impl Service {
    /// The starting point is fixed before this returns, so the stream has every later event.
    pub async fn stream_events(
        self: &Arc<Self>,
        caller: Caller,
        query: &StreamQuery,
        proofs: GateProofs<'_>,
    ) -> Result<BodyStream, EepError> {
        caller.authorize::<EepStreamEvents>()?;
        let Self { world, feed, .. } = &**self;
        let patterns = query.events.as_deref().map(parse_patterns).transpose()?;
        let mut viewer = self.viewer(&caller, proofs.parse()?);
        let selection = viewer.select(query.source.as_deref(), true).await?;
        let mut history = History { world, feed, viewer: &mut viewer, selection: &selection };
        let (after, start) = match &query.last_event_id {
            Some(cursor) => (history.resume_point(cursor).await?, cursor.clone()),
            None => {
                let end = feed.end(&selection.feed).await?;
                (end, start_cursor(world, &selection.feed, end))
            }
        };
        let stream = EventStream {
            _permit: self.acquire_stream(&caller)?,
            id: format!("sse_{}", HEXLOWER.encode(&world.random.bytes::<12>())),
            publisher: world.publisher.clone(),
            events: feed.events(&selection, after).metered(&world.budget.responses, caller.share()),
            feed: selection.feed,
            viewer,
            patterns,
        };
        Ok(self.stream(caller, |writer| stream.write_to(writer, start)))
    }
}

fn parse_patterns(list: &str) -> Result<Vec<Pattern>, ApiError> {
    let patterns = list.split(',').map(|text| Pattern::parse(text.trim()));
    let patterns: Vec<_> = patterns.collect::<Result<_, _>>().map_err(ApiError::invalid)?;
    if patterns.len() > MAX_PATTERNS {
        return Err(ApiError::invalid(format!(
            "`events` may list at most {MAX_PATTERNS} patterns"
        )));
    }
    Ok(patterns)
}

struct EventStream {
    /// Sent in each event as `eep_subscription_id`.
    id: String,
    publisher: Publisher,
    feed: Tenant,
    events: EventTail,
    viewer: Viewer,
    patterns: Option<Vec<Pattern>>,
    _permit: StreamPermit,
}

impl EventStream {
    /// The stream fails if retention overtakes its reader, who learns why from the `410` on
    /// reconnecting. It ends if the reader loses access to an entity, because going on would move the
    /// reader's cursor past events that it did not get.
    async fn write_to(mut self, mut writer: SseWriter, start: String) -> Result<(), StreamEnd> {
        writer.open_at(&start);
        loop {
            self.viewer.refresh();
            for _ in 0..EVENTS_PER_ACCESS_CHECK {
                let batch = self.events.batch();
                let Some(held) = self.events.ready().await? else { break };
                // A new batch may hold events that were published after the entity's gates changed.
                if self.events.batch() != batch {
                    self.viewer.refresh();
                }
                let (event, feed) = (held.get(), &self.feed);
                let event_type = eep_type(&event);
                let is_visible = self.viewer.sees(feed, &event).await?;
                if !self.wants(&event_type) {
                    // Otherwise the cursor would expire with events that the reader never wanted.
                    if is_visible {
                        writer.pass(event.id());
                    }
                } else if is_visible {
                    let (publisher, subscription) = (&self.publisher, Some(self.id.as_str()));
                    let data = AsCloudEvent { publisher, feed, event, subscription };
                    writer.frame(Some(event.id()), event_type, data);
                    writer.flush_if_full().await?;
                } else if self.viewer.was_denied(&event.entry.source) {
                    return writer.flush().await;
                }
            }
            writer.wait_for(self.events.readable()).await?;
        }
    }

    fn wants(&self, event_type: &str) -> bool {
        // The examples in EEP's specification leave the domain out of their patterns.
        let matches = |pattern: &Pattern| {
            pattern.matches(event_type) || pattern.matches(without_domain(event_type))
        };
        self.patterns.as_ref().is_none_or(|patterns| patterns.iter().any(matches))
    }
}
