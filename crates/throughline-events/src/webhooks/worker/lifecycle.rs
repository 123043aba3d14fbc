//! Automatic changes of state: a lease's warning and expiry, and pauses.
//!
//! Each is saved like a client's change, with its notice in the same commit. If a client's change
//! came first, the save fails, and the worker decides again on the new configuration.

use throughline_protocol::Timestamp;
use throughline_store::CommitError;

use super::DeliveryWorker;
use crate::webhooks::{Notice, Reason, SaveExtras, Status, Subscription};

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
                self.save(changed, Notice::Expiring).await
            }
            _ => {
                changed.end(Status::Expired, None);
                self.save(changed, Notice::Expired).await
            }
        }
    }

    /// OpenWOP has no way to resume a webhook, so its failures only become dead letters.
    pub(super) fn is_exhausted(&self) -> bool {
        self.progress.failures() >= FAILURES_TO_PAUSE && !self.subscription.is_openwop()
    }

    /// Pauses only once progress is flushed, so that whoever hears of the pause finds its cause in
    /// the delivery log.
    pub(super) async fn pause_if_exhausted(&mut self) -> Result<(), CommitError> {
        match self.pipeline.is_some() && self.is_exhausted() && self.progress.is_flushed() {
            true => self.pause(Reason::DeliveryFailures).await,
            false => Ok(()),
        }
    }

    pub(super) async fn pause(&mut self, reason: Reason) -> Result<(), CommitError> {
        let mut changed = self.subscription.clone();
        changed.pause(Some(reason));
        self.save(changed, Notice::Paused).await?;
        tracing::warn!("the subscription {} is paused: {reason}", self.subscription.wire_id());
        Ok(())
    }

    async fn save(&mut self, changed: Subscription, notice: Notice) -> Result<(), CommitError> {
        let notice = changed.notice(notice, &self.webhooks.world.random);
        self.webhooks.save(&changed, SaveExtras { notice, ..SaveExtras::default() }).await
    }
}
