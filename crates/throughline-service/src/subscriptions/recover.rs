//! Recovery after an outage: one request sends all that a subscription has not got.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use throughline_events::webhooks::Subscription;
use throughline_json::excerpt;
use throughline_protocol::api::subscriptions::{Recovery, RecoveryRequest};
use throughline_protocol::{ApiError, EventId, GapReason, Position, Timestamp};
use throughline_store::{CommitError, Conflict};

use super::update::Change;
use super::{Action, ApiSurface};
use crate::{Caller, Input, Reply, Service};

impl Service {
    /// It can be repeated at any point, and sends no event twice for that.
    pub async fn recover(
        self: &Arc<Self>,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        input: Input<'_, RecoveryRequest>,
    ) -> Result<Reply<Recovery>, ApiError> {
        let subscription = self.find_to_change(surface, caller, id).await?;
        let (id, target) = (subscription.row.id, subscription.row.id.to_string());
        let (operation, caller) = (caller.operation("recover", &target), caller.clone());
        self.idempotent(operation, input, async move |body, guard| {
            let target = id.to_string();
            let (service, request): (_, RecoveryRequest) = (&guard.service, body.parse().await?);
            let range = range_of(&request)?;
            service.check_action(Action::Recover, &subscription).await?;
            // Another change of either subscription makes a takeover stale.
            while !service.take_over(surface, &caller, &target, request.from.as_deref()).await? {}

            let queued = service.webhooks.recover(&subscription, range.clone()).await?;
            let gaps = service.world.store.gaps(&guard.tenant, id, usize::MAX).await?;
            let pruned = gaps.iter().filter(|gap| {
                gap.reason == GapReason::Pruned
                    && gap.first.position <= *range.end()
                    && gap.last.position >= *range.start()
            });
            let unavailable = pruned.map(|gap| gap.events).sum();
            let reply = |changed: &Subscription, _| {
                let (subscription_id, status) = (target.clone(), changed.config.status);
                let held_until = changed.held_until();
                let recovery =
                    Recovery { subscription_id, status, held_until, queued, unavailable };
                Reply::json(StatusCode::ACCEPTED, &recovery)
            };
            Change::Recover.commit(&guard, id, reply).await
        })
        .await
    }

    /// Moves the gaps of the subscription's predecessors to it, or those of `from`. Returns false if
    /// that was stale.
    async fn take_over(
        &self,
        surface: ApiSurface,
        caller: &Caller,
        id: &str,
        from: Option<&str>,
    ) -> Result<bool, ApiError> {
        let mut successor = self.find_to_change(surface, caller, id).await?;
        let chosen = match from {
            None => None,
            Some(from) => {
                let ended = self.find_to_change(surface, caller, from).await?;
                let (old, new) = (&ended.row, &successor.row);
                if old.ended_at.is_none() || (&old.feed, &old.source) != (&new.feed, &new.source) {
                    let message = "`from` must be a subscription to the same source that has ended";
                    return Err(ApiError::invalid_field("from", message));
                }
                Some(ended)
            }
        };
        let saved = async {
            let extras = match chosen {
                Some(ended) => self.webhooks.succeed_to(&mut successor, ended).await?,
                None => self.webhooks.succeed(&mut successor).await?,
            };
            match extras.predecessors.is_empty() {
                true => Ok(()),
                false => self.webhooks.save(&successor, extras).await,
            }
        };
        match saved.await {
            Err(CommitError::Conflict(Conflict::Stale)) => Ok(false),
            saved => Ok(saved.map(|()| true)?),
        }
    }
}

fn range_of(request: &RecoveryRequest) -> Result<RangeInclusive<Position>, ApiError> {
    let bound = |field, text: &Option<String>, margin: Duration, default| {
        let Some(text) = text else { return Ok(default) };
        let time = || text.parse().ok().map(|time: Timestamp| Position::floor_at(time + margin));
        EventId::parse(text).map(|id| id.position).or_else(time).ok_or_else(|| {
            let message = format!(
                "`{field}` is an event's id or a time such as 2030-01-31T09:00:00Z, and not `{}`",
                excerpt(text)
            );
            ApiError::invalid_field(field, message)
        })
    };
    let start = bound("since", &request.since, Duration::ZERO, Position::START)?;
    let end = bound("until", &request.until, Duration::from_millis(1), Position::END)?;
    match start <= end {
        true => Ok(start..=end),
        false => Err(ApiError::invalid_field("until", "`until` is before `since`")),
    }
}
