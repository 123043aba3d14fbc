//! `GET /eep/stream`

use axum::response::Response;
use data_encoding::HEXLOWER;
use throughline_events::history::History;
use throughline_events::{AsCloudEvent, EventTail, Viewer, eep_type};
use throughline_platform::World;
use throughline_protocol::pattern::{Pattern, without_domain};
use throughline_protocol::{ApiError, Scope};
use throughline_store::Tenant;

use super::Problem;
use super::quota::OpenStream;
use crate::request::ApiRequest;
use crate::sse::{self, Ended, Outlet};

const MAX_PATTERNS: usize = 50;

/// A reader who is catching up has changes to entities brought in after this many events.
const EVENTS_PER_LOOK: u32 = 256;

/// Where the stream starts is settled before the `200`, so no later event can be missed.
pub(super) async fn stream(request: ApiRequest) -> Result<Response, Problem> {
    let caller = request.authorize_also_by_query(Scope::ReadEvents).await?;
    let (app, world) = (&request.app, &request.app.world);
    let patterns = request.query("events").map(|list| patterns(&list)).transpose()?;
    let mut viewer = request.viewer(&caller)?;
    let selection = viewer.select(request.query("source").as_deref(), true).await?;
    let after = match request
        .header("last-event-id")
        .filter(|id| !id.is_empty())
        .or(request.query("last_event_id"))
    {
        Some(cursor) => {
            History { world, feed: &app.feed, viewer: &mut viewer, selection: &selection }
                .resume_point(&cursor)
                .await?
        }
        None => app.feed.end(&selection.feed).await?,
    };
    let writer = Writer {
        _open: OpenStream::admit(app, &caller)?,
        world: world.clone(),
        events: app.feed.events(&selection, after).metered(&world.budget.responses, caller.share()),
        feed: selection.feed,
        viewer,
        patterns,
        connection: format!("sse_{}", HEXLOWER.encode(&world.random.bytes::<12>())),
    };
    Ok(sse::respond(app, caller, |outlet| writer.follow(outlet)))
}

fn patterns(list: &str) -> Result<Vec<Pattern>, ApiError> {
    let patterns: Vec<_> = list
        .split(',')
        .map(|text| Pattern::parse(text.trim()))
        .collect::<Result<_, _>>()
        .map_err(ApiError::invalid)?;
    match patterns.len() <= MAX_PATTERNS {
        true => Ok(patterns),
        false => {
            Err(ApiError::invalid(format!("`events` may list at most {MAX_PATTERNS} patterns")))
        }
    }
}

struct Writer {
    _open: OpenStream,
    world: World,
    feed: Tenant,
    events: EventTail,
    viewer: Viewer,
    patterns: Option<Vec<Pattern>>,
    /// Serves as `eep_subscription_id`.
    connection: String,
}

impl Writer {
    /// A reader whom retention overtakes is cut off, and learns why from the `410` on its return.
    /// So is one who loses the entity, since going on would move its cursor past what it missed.
    async fn follow(mut self, mut outlet: Outlet) -> Result<(), Ended> {
        outlet.heartbeat();
        loop {
            self.viewer.refresh();
            for _ in 0..EVENTS_PER_LOOK {
                let batch = self.events.batch();
                let Some(held) = self.events.ready().await? else { break };
                // No event may be judged by gates that were replaced before it was published.
                if self.events.batch() != batch {
                    self.viewer.refresh();
                }
                let (event, feed) = (held.get(), &self.feed);
                let kind = eep_type(&event);
                // The specification's examples leave the domain out of their patterns.
                let matches = |pattern: &Pattern| {
                    pattern.matches(&kind) || pattern.matches(without_domain(&kind))
                };
                if self.patterns.as_ref().is_some_and(|patterns| !patterns.iter().any(matches)) {
                    continue;
                }
                if self.viewer.sees(feed, &event).await? {
                    let data = AsCloudEvent {
                        publisher: &self.world.publisher,
                        feed,
                        event,
                        subscription: Some(&self.connection),
                    };
                    outlet.frame(Some(event.id()), kind, data);
                    outlet.flush_if_full().await?;
                } else if self.viewer.was_denied(&event.entry.source) {
                    return outlet.flush().await;
                }
            }
            outlet.wait_for(self.events.readable()).await?;
        }
    }
}
