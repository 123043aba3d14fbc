//! Automatic changes of state: a lease's warning and expiry, pauses, and the end of a pause for
//! lack of access.
//!
//! Each is saved like a client's change, with its notice in the same commit. If a client's change
//! came first, the save fails, and the worker decides again on the new configuration.

use std::time::Duration;

use throughline_protocol::Timestamp;
use throughline_store::{CommitError, Conflict, GapReason};
use tokio::time::Instant;

use super::DeliveryWorker;
use crate::webhooks::{
    Notice, Reason, SaveExtras, Selector, Status, Subscription, SubscriptionMatcher,
};

/// The wait between two checks of a lost access grows by a tenth each time, within these bounds.
const FIRST_ACCESS_WAIT: Duration = Duration::from_millis(500);
const LONGEST_ACCESS_WAIT: Duration = Duration::from_secs(30);

/// EEP pauses a subscription once this many events in a row have used up their attempts.
const FAILURES_TO_PAUSE: u32 = 5;

impl DeliveryWorker<'_> {
    pub(super) fn lease_deadline(&self) -> Option<Timestamp> {
        let config = &self.subscription.config;
        let lease = config.lease.filter(|_| !config.status.has_ended())?;
        Some(lease.warn_at.unwrap_or(lease.expires_at))
    }

    pub(super) async fn enforce_lease(&mut self) -> Result<(), CommitError> {
        let now = self.webhooks.world.clock.now();
        if self.lease_deadline().is_none_or(|deadline| now < deadline) {
            return Ok(());
        }
        let mut changed = self.subscription.clone();
        match &mut changed.config.lease {
            Some(lease) if now < lease.expires_at => {
                lease.warn_at = None;
                self.save(changed, Notice::Expiring, SaveExtras::default()).await
            }
            _ => {
                // The backlog begins at the stored cursor, which has moved since the last reload.
                let stored = self.webhooks.find(&changed.row.tenant, changed.row.id).await?;
                let stored = stored.ok_or(Conflict::Stale)?.row;
                (changed.row.delivery_state, changed.row.undelivered) =
                    (stored.delivery_state, stored.undelivered);
                let backlog = self.webhooks.abandon_backlog(&mut changed, GapReason::Ended).await?;
                changed.end(Status::Expired, None);
                self.save(changed.clone(), Notice::Expired, backlog.extras).await?;
                self.webhooks.hand_over(&changed).await;
                Ok(())
            }
        }
    }

    /// OpenWOP has no way to resume a webhook, so its failures only become dead letters. One that
    /// has opted into Standard Webhooks can ask for a stop.
    pub(super) fn reason_to_pause(&self) -> Option<Reason> {
        match self.subscription.config.selector {
            Selector::OpenWop { standard_headers: false, .. } => None,
            _ if self.is_gone => Some(Reason::EndpointGone),
            Selector::Eep { .. } if self.progress.failures() >= FAILURES_TO_PAUSE => {
                Some(Reason::DeliveryFailures)
            }
            _ => None,
        }
    }

    /// Pauses only once progress is flushed, so that whoever hears of the pause finds its cause in
    /// the delivery log.
    pub(super) async fn pause_if_due(&mut self) -> Result<(), CommitError> {
        match self.reason_to_pause() {
            Some(reason) if self.pipeline.is_some() && self.progress.is_flushed() => {
                self.pause(reason).await
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn pause(&mut self, reason: Reason) -> Result<(), CommitError> {
        let mut changed = self.subscription.clone();
        changed.pause(Some(reason));
        self.save(changed, Notice::Paused, SaveExtras::default()).await?;
        tracing::warn!("the subscription {} is paused: {reason}", self.subscription.wire_id());
        Ok(())
    }

    /// Ends a pause for lack of access once the owner has it again. Another process can make a key,
    /// and gates can open with time, so this polls.
    pub(super) async fn resume_if_allowed(&mut self) -> Result<(), CommitError> {
        let subscription = &self.subscription;
        if !matches!(subscription.config.reason, Some(Reason::NoLiveKey | Reason::TierNotMet)) {
            self.access_check = None;
            return Ok(());
        }
        let wait = match self.access_check {
            None => FIRST_ACCESS_WAIT,
            Some((at, wait)) if at <= Instant::now() => (wait * 11 / 10).min(LONGEST_ACCESS_WAIT),
            Some(_) => return Ok(()),
        };
        self.access_check = Some((Instant::now() + wait, wait));
        let mut matcher = SubscriptionMatcher::new(&self.webhooks.world, subscription)?;
        if matcher.check_owner().await?.is_none() {
            let mut changed = subscription.clone();
            changed.resume_unasked();
            self.webhooks.save(&changed, SaveExtras::default()).await?;
            tracing::info!("the subscription {} has resumed", changed.wire_id());
        }
        Ok(())
    }

    async fn save(
        &mut self,
        changed: Subscription,
        notice: Notice<'_>,
        mut extras: SaveExtras,
    ) -> Result<(), CommitError> {
        extras.notices.insert(0, changed.notice(notice, &self.webhooks.world.random));
        self.webhooks.save(&changed, extras).await
    }
}
