//! The limits on the subscriptions of one customer, which hold across keys, links, nodes and restarts.
//!
//! Counting and then inserting would let concurrent requests all pass. So each first reserves its
//! place in the entity's ledger, which is replaced by compare-and-swap.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use throughline_events::webhooks::Subscription;
use throughline_json as json;
use throughline_protocol::{ApiError, ErrorCode, Position, SubscriptionId, Timestamp};
use throughline_store::{
    CommitError, Entity, SharedState, StoreError, SubscriptionFilter, Tenant, Write, digest,
};

use crate::events::EepError;
use crate::quotas::{QuotaUsage, RateLimit};
use crate::{Caller, Service};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

/// How long a place is kept for a subscription that has not been stored.
const RESERVATION: Duration = Duration::from_secs(60);

const QUOTA: &str = "new subscriptions";
const RESETS_AT: &str = "resetsAt";

/// This is a stored format.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    day_ends_at: Timestamp,
    made: u32,
    /// The key and salt of each id, and when its place lapses.
    reserved: Vec<(i64, i64, Timestamp)>,
}

impl Service {
    /// Counts a subscription that a customer is about to store, or refuses it.
    pub(super) async fn reserve_place(
        &self,
        caller: &Caller,
        Subscription { row, .. }: &Subscription,
    ) -> Result<(), ApiError> {
        let Some(source) = row.source.as_ref().filter(|_| caller.is_customer()) else {
            return Ok(());
        };
        let key = digest(&[b"a customer's subscriptions", source.name.as_bytes()]);
        loop {
            let stored = self.world.store.shared_state(row.tenant.key, key).await?;
            let mut ledger = stored.as_ref().map(Ledger::read).transpose()?.unwrap_or_default();
            let now = self.world.clock.now();
            self.drop_settled(&row.tenant, &mut ledger, now).await?;
            self.check_room(&row.tenant, source, &ledger).await?;
            ledger.made += 1;
            ledger.reserved.push((row.id.key, row.id.salt, now + RESERVATION));
            let state = SharedState {
                version: stored.map_or(1, |stored| stored.version + 1),
                keep_until: ledger.day_ends_at + RESERVATION,
                value: json::to_text(&ledger).into_bytes(),
            };
            match self.world.commit(&row.tenant, Write::PutSharedState { key, state }, None).await {
                Err(CommitError::Conflict(_)) => {}
                committed => return Ok(committed.map(drop)?),
            }
        }
    }

    /// Drops a day that has ended, and the places that have lapsed or been taken.
    async fn drop_settled(
        &self,
        tenant: &Tenant,
        ledger: &mut Ledger,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        if ledger.day_ends_at <= now {
            (ledger.day_ends_at, ledger.made) = (now + DAY, 0);
        }
        for (key, salt, lapses_at) in std::mem::take(&mut ledger.reserved) {
            let id = SubscriptionId { key, salt };
            if now < lapses_at && self.world.store.subscription(tenant, id).await?.is_none() {
                ledger.reserved.push((key, salt, lapses_at));
            }
        }
        Ok(())
    }

    async fn check_room(
        &self,
        tenant: &Tenant,
        source: &Entity,
        ledger: &Ledger,
    ) -> Result<(), ApiError> {
        const PAGE: usize = 1000;
        let limits = self.settings.quotas.customers;
        let (feed, source, position) = (tenant.key, Some(source.key), Position::END);
        let mut places = Vec::from_iter(ledger.reserved.iter().map(|(key, ..)| *key));
        let mut after = Some(0);
        while let Some(key) = after {
            let live = SubscriptionFilter::Behind { feed, source, position };
            let rows = self.world.store.subscriptions(live, key, PAGE).await?;
            after = rows.get(PAGE - 1).map(|row| row.id.key);
            for row in rows {
                let Subscription { row, config } = Subscription::from_row(row)?;
                if config.of_customer && !places.contains(&row.id.key) {
                    places.push(row.id.key);
                }
            }
        }
        let most = limits.live_subscriptions;
        if places.len() >= most as usize {
            let message =
                format!("a customer may have at most {most} subscriptions; delete one first");
            return Err(ApiError::new(ErrorCode::Forbidden, message));
        }
        let (most, resets_at) = (limits.new_subscriptions, ledger.day_ends_at);
        if ledger.made >= most {
            let message = format!("this customer has used its `{QUOTA}` quota of {most}");
            let error = ApiError::new(ErrorCode::RateLimited, message);
            return Err(error.with(RESETS_AT, resets_at.to_string()));
        }
        Ok(())
    }

    /// Gives the refusal of [`Service::reserve_place`] the form that every quota's has.
    pub(super) fn with_quota_details(&self, caller: &Caller, error: ApiError) -> EepError {
        let detail = error.details.as_ref().and_then(|details| details.get(RESETS_AT));
        let Some(resets_at) = detail.and_then(|time| time.as_str()?.parse().ok()) else {
            return error.into();
        };
        let limit =
            RateLimit { requests: self.settings.quotas.customers.new_subscriptions, window: DAY };
        let usage = QuotaUsage::used_up(QUOTA, limit, resets_at, self.world.clock.now());
        self.exceeded(usage, caller).into()
    }
}

impl Ledger {
    fn read(stored: &SharedState) -> Result<Self, StoreError> {
        json::from_str(&String::from_utf8_lossy(&stored.value))
            .map_err(|error| StoreError::Damaged(format!("a customer's quota: {error}")))
    }
}
