//! The `subscriptions` table.

use async_trait::async_trait;
use rusqlite::types::Value;
use rusqlite::{Connection, OptionalExtension, Row, params, params_from_iter};
use throughline_protocol::{EventId, Position, SubscriptionId, Timestamp};

use super::apply::{Applied, Batch, Context};
use super::catalog::{entity_at, tenant_at, time_at};
use super::{SqliteStore, deliveries, publish, sql_limit};
use crate::{
    AttemptFilter, Conflict, DeliveryAttempt, DeliveryState, Gap, PendingDeliveries, Result,
    SubscriptionFilter, SubscriptionRow, SubscriptionStore, SubscriptionWrite, Tenant, TenantKey,
};

macro_rules! select_subscriptions {
    ($condition:literal) => {
        concat!(
            "SELECT s.key, s.salt, t.key, t.name, owner, f.key, f.name, e.key, e.name, identity,
                    revision, ended_at, terms, version, cursor, unanswered, failures, resumes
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
        let values = [id.key, id.salt, tenant.key.0, 0, 1];
        self.connections.first(sql, values, row_from).await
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
            SubscriptionFilter::Behind { feed, source, position } => (
                select_subscriptions!(
                    "feed = ? AND source IS ? AND ended_at IS NULL AND cursor < ?"
                ),
                vec![feed.0.into(), source.map(|source| source.0).into(), position.0.into()],
            ),
        };
        values.extend([after.into(), sql_limit(limit).into()]);
        self.connections.all(sql, params_from_iter(values), row_from).await
    }

    async fn pending_deliveries(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        limit: usize,
        count_up_to: usize,
    ) -> Result<PendingDeliveries> {
        self.read_of(tenant.key, id, move |db| {
            deliveries::pending_deliveries(db, id.key, limit, count_up_to)
        })
        .await
    }

    async fn attempts(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        filter: AttemptFilter,
        limit: usize,
    ) -> Result<Vec<(i64, DeliveryAttempt)>> {
        self.read_of(tenant.key, id, move |db| deliveries::attempts(db, id.key, filter, limit))
            .await
    }

    async fn gaps(&self, tenant: &Tenant, id: SubscriptionId, limit: usize) -> Result<Vec<Gap>> {
        self.read_of(tenant.key, id, move |db| deliveries::gaps(db, id.key, limit)).await
    }
}

impl SqliteStore {
    /// Runs a query about a subscription. The result is empty unless the subscription is this
    /// tenant's.
    async fn read_of<T: Default + Send + 'static>(
        &self,
        tenant: TenantKey,
        id: SubscriptionId,
        query: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let read = move |db: &Connection| match is_live(db, tenant, id)? {
            Some(_) => query(db),
            None => Ok(T::default()),
        };
        self.connections.read(read).await
    }
}

/// Returns `None` if the tenant has no such subscription.
pub(super) fn is_live(
    db: &Connection,
    tenant: TenantKey,
    id: SubscriptionId,
) -> rusqlite::Result<Option<bool>> {
    db.prepare_cached(
        "SELECT ended_at IS NULL FROM subscriptions WHERE key = ? AND salt = ? AND tenant = ?",
    )?
    .query_row([id.key, id.salt, tenant.0], |row| row.get(0))
    .optional()
}

fn row_from(row: &Row) -> rusqlite::Result<SubscriptionRow> {
    Ok(SubscriptionRow {
        id: SubscriptionId { key: row.get(0)?, salt: row.get(1)? },
        tenant: tenant_at(row, 2)?,
        owner: row.get(4)?,
        feed: tenant_at(row, 5)?,
        source: row.get::<_, Option<i64>>(7)?.map(|_| entity_at(row, 7)).transpose()?,
        identity: row.get(9)?,
        revision: row.get(10)?,
        ended_at: time_at(row, 11)?,
        config: row.get(12)?,
        delivery_state: DeliveryState {
            version: row.get(13)?,
            cursor: Position(row.get(14)?),
            in_flight: row.get_ref(15)?.as_str()?.split(',').filter_map(EventId::parse).collect(),
            failures: row.get(16)?,
            resumes: row.get(17)?,
        },
    })
}

pub(super) fn write(batch: &mut Batch, context: Context, write: SubscriptionWrite) -> Applied {
    let SubscriptionWrite { row, notice, gap } = write;
    let SubscriptionRow {
        id,
        owner,
        feed,
        source,
        identity,
        revision,
        ended_at,
        config,
        delivery_state,
        ..
    } = row;
    let (db, tenant, ended_at) =
        (batch.connection, context.tenant.key.0, ended_at.map(Timestamp::millis));
    let source = source.map(|source| source.key.0);
    let rows = match revision {
        0 => db
            .prepare_cached(
                "INSERT OR IGNORE INTO subscriptions VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?)",
            )?
            .execute(params![
                id.key, id.salt, tenant, owner, feed.key.0, source, identity, ended_at, config
            ])?,
        _ => db
            .prepare_cached(
                "UPDATE OR IGNORE subscriptions
                 SET revision = revision + 1, owner = ?, identity = ?, ended_at = ?, terms = ?
                 WHERE key = ? AND salt = ? AND tenant = ? AND revision = ?",
            )?
            .execute(params![
                owner, identity, ended_at, config, id.key, id.salt, tenant, revision
            ])?,
    };
    if rows == 0 {
        return Ok(Err(Conflict::Stale));
    }
    if revision == 0 {
        db.prepare_cached("INSERT INTO lanes VALUES (?, 0, ?, 0, 0, '')")?
            .execute([id.key, delivery_state.cursor.0])?;
    }
    if ended_at.is_some() {
        db.prepare_cached("DELETE FROM deliveries WHERE subscription = ?")?.execute([id.key])?;
    }
    if let Some(gap) = gap {
        deliveries::add_gap(db, id.key, &gap, context.time)?;
    }
    if let Some(notice) = notice {
        publish::append(batch, Context { tenant: &feed, ..context }, notice)?;
    }
    Ok(Ok(()))
}
