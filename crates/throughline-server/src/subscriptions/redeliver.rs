//! Sending events again, to one subscription alone and under their original ids.

use std::collections::BTreeSet;

use axum::http::StatusCode;
use throughline_events::history::{History, HistoryError, Range};
use throughline_events::webhooks::{Status, Subscription, SubscriptionMatcher};
use throughline_json::{excerpt, json};
use throughline_protocol::{ApiError, ErrorCode, EventId, Scope};
use throughline_service::Service;
use throughline_store::{Delivery, OwnedEvent, Write};

use super::ApiSurface;
use crate::fields::Fields;
use crate::reply::Reply;
use crate::request::ApiRequest;

const MAX_IDS: usize = 100;

/// How many of the owner's events one request for a range looks through.
const RANGE_PAGE: usize = 1000;

/// A subscription takes no more redeliveries while this many deliveries wait.
const MAX_QUEUED: usize = 100_000;

#[derive(Default)]
struct Found {
    events: BTreeSet<EventId>,
    unavailable: Vec<String>,
    /// Where to go on, if a range was longer than one request takes.
    next_since: Option<EventId>,
}

pub(super) async fn redeliver(request: ApiRequest, surface: ApiSurface) -> Result<Reply, ApiError> {
    let (caller, subscription) = surface.open(&request, Scope::WriteSubscriptions).await?;
    let id = subscription.row.id;
    request.once(caller.operation("redeliver", &id.to_string()), async move |payload, guard| {
        let known: &[_] = if surface == ApiSurface::Api { &["event_ids", "since", "until"] } else { &["event_ids"] };
        let wanted = Wanted::take(Fields::closed(payload.json().await?, known)?)?;
        subscription.require(&[Status::Active], "sent events again")?;
        if subscription.config.url.is_none() {
            return Err(ApiError::invalid("this subscription is read over SSE; resume the stream from a cursor instead"));
        }
        let app = &guard.service;
        if app.world.store.pending_deliveries(&guard.tenant, id, 0, MAX_QUEUED).await?.waiting >= MAX_QUEUED {
            return Err(ApiError::new(ErrorCode::ServiceUnavailable, "too many deliveries are waiting already"));
        }

        let Found { events, unavailable, next_since } = wanted.find(app, &subscription).await?;
        let mut body = json!({"status": "accepted", "subscription_id": id, "redelivered": events, "unavailable": unavailable});
        if let Some(next_since) = next_since {
            body["next_since"] = json!(next_since);
        }
        let (reply, due) = (Reply::json(StatusCode::ACCEPTED, &body), app.world.clock.now());
        let deliveries = events.into_iter().map(|event| Delivery { event, redelivery: true, attempts: 0, due }).collect();
        app.webhooks.commit(&subscription, Write::Enqueue { id, deliveries }, guard.record(&reply)).await?;
        Ok(reply)
    })
    .await
}

enum Wanted {
    Ids(Vec<String>),
    Range { since: Option<String>, until: Option<String> },
}

impl Wanted {
    fn take(mut fields: Fields) -> Result<Self, ApiError> {
        let (since, until) = (fields.optional("since")?, fields.optional("until")?);
        match (fields.optional::<Vec<String>>("event_ids")?, since.is_some() || until.is_some()) {
            (None, true) => Ok(Self::Range { since, until }),
            (Some(_), true) => Err(ApiError::invalid("give `event_ids` or a range, not both")),
            (Some(ids), false) if (1..=MAX_IDS).contains(&ids.len()) => Ok(Self::Ids(ids)),
            _ => Err(ApiError::invalid_field(
                "event_ids",
                format!("`event_ids` must list 1 to {MAX_IDS} ids"),
            )),
        }
    }

    /// An event that the subscription would not get now is as unavailable as one that is gone.
    async fn find(self, app: &Service, subscription: &Subscription) -> Result<Found, ApiError> {
        let (mut matcher, mut found) =
            (SubscriptionMatcher::new(&app.world, subscription)?, Found::default());
        matcher.check_owner().await?;
        match self {
            Self::Ids(ids) => {
                for text in ids {
                    let held = match EventId::parse(&text) {
                        Some(id) => app.feed.event(&subscription.row.feed, id).await?,
                        None => None,
                    };
                    match held {
                        Some(held) if matcher.passes(&held.get()).await? => {
                            found.events.insert(held.get().id());
                        }
                        _ if found.unavailable.contains(&excerpt(&text)) => {}
                        _ => found.unavailable.push(excerpt(&text)),
                    }
                }
            }
            Self::Range { since, until } => {
                let (range, mut page) = (
                    Range { since: since.as_deref(), until: until.as_deref() },
                    Vec::<OwnedEvent>::new(),
                );
                let selection = &subscription.selection();
                let mut history = History {
                    world: &app.world,
                    feed: &app.feed,
                    viewer: &mut matcher.viewer,
                    selection,
                };
                found.next_since =
                    history.page(range, RANGE_PAGE, |held| page.push(held)).await.map_err(gone)?;
                for held in page {
                    if matcher.passes(&held.get()).await? {
                        found.events.insert(held.get().id());
                    }
                }
            }
        }
        Ok(found)
    }
}

fn gone(error: HistoryError) -> ApiError {
    match error {
        HistoryError::Store(error) => error.into(),
        HistoryError::Gone { oldest, .. } => {
            ApiError::not_found(error.to_string()).with("oldestRetainedEventId", json!(oldest))
        }
    }
}
