//! The `subscriptions` table.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::apply::{Applied, Batch, Context};
use super::{Database, SqliteStore, deliveries, gaps, publish, sql_limit};
use crate::{
    AttemptFilter, DeliveryAttempt, Gap, Outstanding, PendingDeliveries, Result,
    SubscriptionFilter, SubscriptionRow, SubscriptionStore, SubscriptionWrite, Tenant, TenantKey,
    WaitingEvents,
};

macro_rules! select_subscriptions {
    ($condition:literal) => {
        concat!(
            "SELECT s.key, s.salt, t.key, t.name, owner, f.key, f.name, e.key, e.name, identity,
                    revision, ended_at, terms, version, cursor, unanswered, failures, resumes,
                    delivered_to, failing_since, held_until,
                    (SELECT ifnull(sum(events), 0) FROM gaps g WHERE g.subscription = s.key)
                    + (SELECT count(*) FROM deliveries d
                       WHERE d.subscription = s.key AND position <= f.floor AND NOT redelivery)
             FROM subscriptions s CROSS JOIN lanes ON subscription = s.key
             CROSS JOIN tenants t ON t.key = s.tenant CROSS JOIN tenants f ON f.key = feed
             LEFT JOIN entities e ON e.key = source WHERE ",
            $condition,
            " AND s.key > ? ORDER BY s.key LIMIT ?"
        )
    };
}

#[async_trait]
impl SubscriptionStore for SqliteStore {
    async fn subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<SubscriptionRow>> {
        let sql = select_subscriptions!("s.key = ? AND s.salt = ? AND s.tenant = ?");
        self.connections.first(sql, [id.key, id.salt, tenant.key.0, 0, 1]).await
    }

    async fn subscriptions(
        &self,
        filter: SubscriptionFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<SubscriptionRow>> {
        let (sql, mut values): (_, Vec<Value>) = match filter {
            SubscriptionFilter::Live => (select_subscriptions!("+ended_at IS NULL"), vec![]),
            SubscriptionFilter::OfTenant(tenant) => {
                (select_subscriptions!("s.tenant = ?"), vec![tenant.0.into()])
            }
            SubscriptionFilter::OfOwner(tenant, owner) => (
                select_subscriptions!("s.tenant = ? AND owner = ?"),
                vec![tenant.0.into(), owner.into()],
            ),
            SubscriptionFilter::WithIdentity(tenant, identity) => (
                select_subscriptions!("s.tenant = ? AND identity = ? AND ended_at IS NULL"),
                vec![tenant.0.into(), identity.to_vec().into()],
            ),
            SubscriptionFilter::Ended { tenant, feed, source } => (
                select_subscriptions!(
                    "+s.tenant = ? AND feed = ? AND source IS ? AND ended_at IS NOT NULL"
                ),
                vec![tenant.0.into(), feed.0.into(), source.map(|source| source.0).into()],
            ),
            SubscriptionFilter::Behind { feed, source, position } => (
                select_subscriptions!(
                    "feed = ? AND source IS ? AND ended_at IS NULL AND cursor < ?"
                ),
                vec![feed.0.into(), source.map(|source| source.0).into(), position.0.into()],
            ),
        };
        values.extend([after.into(), sql_limit(limit).into()]);
        self.connections.all(sql, params_from_iter(values)).await
    }

    async fn pending_deliveries(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        limit: usize,
        count_up_to: usize,
    ) -> Result<PendingDeliveries> {
        let query = move |db: &_| deliveries::pending_deliveries(db, id.key, limit, count_up_to);
        self.read_of(tenant, id, query).await
    }

    async fn attempts(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        filter: AttemptFilter,
        limit: usize,
    ) -> Result<Vec<(i64, DeliveryAttempt)>> {
        self.read_of(tenant, id, move |db| deliveries::attempts(db, id.key, filter, limit)).await
    }

    async fn delivered_to(
        &self,
        tenant: &Tenant,
        keys: &[i64],
        event: EventId,
    ) -> Result<Vec<i64>> {
        let sql = "SELECT DISTINCT subscription
                   FROM attempts a INDEXED BY attempts_by_event CROSS JOIN subscriptions s ON s.key = subscription
                   WHERE position = ? AND a.salt = ? AND verdict = 'delivered' AND tenant = ?
                   ORDER BY subscription";
        let values = [event.position.0, event.salt, tenant.key.0];
        let all: Vec<i64> = self.connections.all(sql, values).await?;
        Ok(keys.iter().copied().filter(|key| all.binary_search(key).is_ok()).collect())
    }

    async fn gaps(&self, tenant: &Tenant, id: SubscriptionId, limit: usize) -> Result<Vec<Gap>> {
        self.read_of(tenant, id, move |db| gaps::newest(db, id.key, limit)).await
    }

    async fn undelivered(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        range: RangeInclusive<Position>,
        limit: usize,
    ) -> Result<Vec<EventId>> {
        self.read_of(tenant, id, move |db| gaps::listed_events(db, id.key, range, limit)).await
    }

    async fn waiting_events(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        through: Position,
        count_up_to: usize,
    ) -> Result<WaitingEvents> {
        let query = move |db: &_| deliveries::waiting_events(db, id.key, through, count_up_to);
        self.read_of(tenant, id, query).await
    }

    async fn outstanding(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        events: &[Position],
    ) -> Result<Vec<(Position, Outstanding)>> {
        let events = events.to_vec();
        self.read_of(tenant, id, move |db| gaps::outstanding(db, id.key, &events)).await
    }
}

impl SqliteStore {
    /// Runs a query about a subscription. The result is empty unless the subscription is this
    /// tenant's.
    async fn read_of<T: Default + Send + 'static>(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        query: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let tenant = tenant.key;
        let read = move |db: &Database| match is_live(db, tenant, id)? {
            Some(_) => query(db),
            None => Ok(T::default()),
        };
        self.connections.read(read).await
    }
}

/// Returns `None` if the tenant has no such subscription.
pub(super) fn is_live(
    db: &Database,
    tenant: TenantKey,
    id: SubscriptionId,
) -> Result<Option<bool>> {
    let sql =
        "SELECT ended_at IS NULL FROM subscriptions WHERE key = ? AND salt = ? AND tenant = ?";
    db.first(sql, [id.key, id.salt, tenant.0])
}

pub(super) fn write(batch: &mut Batch, context: Context, write: SubscriptionWrite) -> Applied {
    let SubscriptionWrite { row, notices, abandoned, predecessors } = write;
    let SubscriptionRow { id, owner, feed, identity, revision, config, .. } = row;
    let (db, tenant) = (context.db, context.tenant.key.0);
    let ended_at = row.ended_at.map(Timestamp::millis);
    if revision == 0 {
        let source = row.source.map(|source| source.key.0);
        db.execute_or_stale(
            "INSERT OR IGNORE INTO subscriptions VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?)",
            (id.key, id.salt, tenant, owner, feed.key.0, source, identity, ended_at, config),
        )?;
        let cursor = row.delivery_state.cursor;
        let sql = "INSERT INTO lanes VALUES (?, 0, ?, 0, 0, '', 0, NULL, NULL, 0)";
        db.execute(sql, [id.key, cursor.0])?;
    } else {
        db.execute_or_stale(
            "UPDATE OR IGNORE subscriptions
             SET revision = revision + 1, owner = ?, identity = ?, ended_at = ?, terms = ?
             WHERE key = ? AND salt = ? AND tenant = ? AND revision = ?",
            (owner, identity, ended_at, config, id.key, id.salt, tenant, revision),
        )?;
    }
    if let Some(abandoned) = abandoned {
        deliveries::abandon(context, id.key, abandoned)?;
    }
    predecessors.into_iter().try_for_each(|ended| gaps::take_over(db, id.key, ended))?;
    Ok(publish::append_all(batch, Context { tenant: &feed, ..context }, notices)?)
}
