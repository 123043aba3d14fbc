//! Subscriptions, and the reads of their deliveries' progress, retries, attempts and gaps.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use throughline_protocol::{EventId, Position, SubscriptionId};

use super::database::{Arg, args};
use super::statement::{Context, Statement};
use super::{PostgresStore, deliveries};
use crate::rows::{Columns, decode_unless_null};
use crate::{
    AttemptFilter, AttemptOutcome, Conflict, Delivery, DeliveryAttempt, Gap, Outstanding,
    PendingDeliveries, Predecessor, Result, SubscriptionFilter, SubscriptionRow, SubscriptionStore,
    SubscriptionWrite, Tenant, WaitingEvents,
};

macro_rules! select_subscriptions {
    ($condition:literal) => {
        concat!(
            "SELECT s.key, s.salt, s.tenant, (SELECT name FROM throughline.tenants WHERE key = s.tenant), owner,
                    feed, (SELECT name FROM throughline.tenants WHERE key = feed),
                    source, (SELECT name FROM throughline.entities WHERE tenant = feed AND key = source),
                    identity, revision, ended_at, terms, version, cursor, unanswered, failures, resumes,
                    delivered_to, failing_since, held_until,
                    (SELECT coalesce(sum(events), 0)::bigint FROM throughline.gaps WHERE tenant = s.tenant AND subscription = s.key)
                    + (SELECT count(*) FROM throughline.deliveries WHERE tenant = s.tenant AND subscription = s.key
                       AND position <= (SELECT floor FROM throughline.heads WHERE tenant = feed) AND NOT redelivery)
             FROM throughline.subscriptions s JOIN throughline.lanes l ON (l.tenant, l.subscription) = (s.tenant, s.key)
             WHERE ",
            $condition,
            " AND s.key > $1 ORDER BY s.key LIMIT $2"
        )
    };
}

/// Confines a table to the subscription whose tenant, key and salt are the first three parameters.
macro_rules! of_subscription {
    () => {
        " WHERE tenant = $1 AND subscription = $2
          AND EXISTS (SELECT FROM throughline.subscriptions WHERE tenant = $1 AND key = $2 AND salt = $3) "
    };
}

#[async_trait]
impl SubscriptionStore for PostgresStore {
    async fn subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<SubscriptionRow>> {
        let sql = select_subscriptions!("s.tenant = $3 AND s.key = $4 AND s.salt = $5");
        self.db.first(sql, args![i64::MIN, 1_i64, tenant.key, id.key, id.salt]).await
    }

    async fn subscriptions(
        &self,
        filter: SubscriptionFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<SubscriptionRow>> {
        let (sql, rest): (_, Vec<Arg>) = match filter {
            SubscriptionFilter::Live => (select_subscriptions!("ended_at IS NULL"), vec![]),
            SubscriptionFilter::OfTenant(tenant) => {
                (select_subscriptions!("s.tenant = $3"), vec![tenant.into()])
            }
            SubscriptionFilter::OfOwner(tenant, owner) => (
                select_subscriptions!("s.tenant = $3 AND owner = $4"),
                vec![tenant.into(), owner.as_str().into()],
            ),
            SubscriptionFilter::WithIdentity(tenant, identity) => (
                select_subscriptions!("s.tenant = $3 AND identity = $4 AND ended_at IS NULL"),
                vec![tenant.into(), identity[..].into()],
            ),
            SubscriptionFilter::Ended { tenant, feed, source } => (
                select_subscriptions!(
                    "s.tenant = $3 AND feed = $4 AND (source = $5 OR $5 IS NULL AND source IS NULL) AND ended_at IS NOT NULL"
                ),
                vec![tenant.into(), feed.into(), source.map(|source| source.0).into()],
            ),
            SubscriptionFilter::Behind { feed, source, position } => (
                select_subscriptions!(
                    "feed = $3 AND (source = $4 OR $4 IS NULL AND source IS NULL) AND ended_at IS NULL AND cursor < $5"
                ),
                vec![feed.into(), source.map(|source| source.0).into(), position.0.into()],
            ),
        };
        let args: Vec<_> = [after.into(), limit.into()].into_iter().chain(rest).collect();
        self.db.all(sql, &args).await
    }

    async fn pending_deliveries(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        limit: usize,
        count_up_to: usize,
    ) -> Result<PendingDeliveries> {
        let sql = "WITH earliest AS (SELECT * FROM throughline.earliest_deliveries($1, $2, $3, greatest($4, $5)))
             SELECT first.*, waiting FROM (SELECT least(count(*), $5) AS waiting FROM earliest) total
             LEFT JOIN (SELECT key, position, salt, redelivery, attempts, due FROM earliest ORDER BY due, key LIMIT $4) first
             ON true ORDER BY due, key";
        let args = args![tenant.key, id.key, id.salt, limit, count_up_to];
        let mut pending = PendingDeliveries::default();
        for row in &self.db.rows(sql, args).await? {
            pending.first.extend(decode_unless_null::<(i64, Delivery)>(row)?);
            pending.waiting = Columns::starting_at(row, 6).next()?;
        }
        Ok(pending)
    }

    async fn attempts(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        filter: AttemptFilter,
        limit: usize,
    ) -> Result<Vec<(i64, DeliveryAttempt)>> {
        let sql = concat!(
            "SELECT key, position, salt, number, redelivery, time, millis, verdict, status_code, error_class, event_type, run,
                    response_body
             FROM throughline.attempts", of_subscription!(),
            "AND key < $4 AND ($5 IS NULL OR verdict = $5) AND ($6 IS NULL OR position = $6 AND salt = $7) ORDER BY key DESC LIMIT $8"
        );
        let (before, outcome) =
            (filter.before.unwrap_or(i64::MAX), filter.outcome.map(AttemptOutcome::as_str));
        let (position, salt) = filter.event.map(|event| (event.position.0, event.salt)).unzip();
        let args = args![tenant.key, id.key, id.salt, before, outcome, position, salt, limit];
        self.db.all(sql, args).await
    }

    async fn delivered_to(
        &self,
        tenant: &Tenant,
        keys: &[i64],
        event: EventId,
    ) -> Result<Vec<i64>> {
        let sql = "SELECT DISTINCT wanted FROM unnest($2) wanted, LATERAL (
                       SELECT salt, verdict FROM throughline.attempts
                       WHERE tenant = $1 AND subscription = wanted AND position = $3 OFFSET 0
                   ) a WHERE salt = $4 AND verdict = 'delivered'";
        self.db.all(sql, args![tenant.key, keys.to_vec(), event.position.0, event.salt]).await
    }

    async fn gaps(&self, tenant: &Tenant, id: SubscriptionId, limit: usize) -> Result<Vec<Gap>> {
        let sql = concat!(
            "(SELECT reason, cursor, first_position, first_salt, last_position, last_salt, events FROM throughline.gaps",
            of_subscription!(),
            "AND reason <> 'undeliverable' ORDER BY last_position DESC LIMIT $4)
             UNION ALL
             SELECT 'pruned', 0, (min(id))[1], (min(id))[2], (max(id))[1], (max(id))[2], count(*)
             FROM (SELECT ARRAY[position, salt] AS id FROM throughline.deliveries", of_subscription!(),
            "AND NOT redelivery AND position <= (SELECT floor FROM throughline.heads h JOIN throughline.subscriptions s ON feed = h.tenant WHERE key = $2)
             ) stranded HAVING count(*) > 0"
        );

        let mut gaps: Vec<Gap> =
            self.db.all(sql, args![tenant.key, id.key, id.salt, limit]).await?;
        gaps.sort_by_key(|gap| gap.first);
        Ok(gaps)
    }

    async fn undelivered(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        range: RangeInclusive<Position>,
        limit: usize,
    ) -> Result<Vec<EventId>> {
        let sql = "SELECT position, salt FROM throughline.listed_events($1, $2, $4, $5, $6)
                   WHERE EXISTS (SELECT FROM throughline.subscriptions WHERE tenant = $1 AND key = $2 AND salt = $3)
                   ORDER BY position";
        let args = args![tenant.key, id.key, id.salt, range.start().0, range.end().0, limit];
        self.db.all(sql, args).await
    }

    async fn waiting_events(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        through: Position,
        count_up_to: usize,
    ) -> Result<WaitingEvents> {
        let sql = concat!(
            "SELECT count(*), min(position),
                    count(*) FILTER (WHERE (SELECT true FROM throughline.listing_gaps($1, $2, position) LIMIT 1)),
                    (SELECT min(due) FROM throughline.deliveries", of_subscription!(), ")
             FROM (SELECT DISTINCT position FROM throughline.deliveries", of_subscription!(), "AND position <= $4
                   AND position > (SELECT floor FROM throughline.heads h JOIN throughline.subscriptions s ON feed = h.tenant
                                   WHERE s.tenant = $1 AND key = $2)
                   ORDER BY position LIMIT $5) waiting"
        );
        let args = args![tenant.key, id.key, id.salt, through.0, count_up_to];
        Ok(self.db.first(sql, args).await?.unwrap_or_default())
    }

    async fn outstanding(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        events: &[Position],
    ) -> Result<Vec<(Position, Outstanding)>> {
        let sql = "SELECT event, due, reason FROM (
                SELECT event, place, (SELECT min(due + 0) FROM throughline.deliveries
                                      WHERE tenant = $1 AND subscription = $2 AND position = event) AS due,
                       (SELECT reason FROM throughline.listing_gaps($1, $2, event) LIMIT 1)
                FROM unnest($4) WITH ORDINALITY AS wanted (event, place)
                WHERE EXISTS (SELECT FROM throughline.subscriptions WHERE tenant = $1 AND key = $2 AND salt = $3)
            ) found WHERE due IS NOT NULL OR reason IS NOT NULL ORDER BY place";
        let events = Vec::from_iter(events.iter().map(|position| position.0));
        self.db.all(sql, args![tenant.key, id.key, id.salt, events]).await
    }
}

/// The write's notices are not among these: they are entries of the batch, like any other event.
pub(super) fn put(context: Context, write: &SubscriptionWrite) -> Vec<Statement> {
    let (Context { tenant, node, .. }, row) = (context, &write.row);
    let SubscriptionRow { id, revision, ended_at, owner, feed, .. } = row;
    let source = row.source.as_ref().map(|source| source.key.0);
    let (identity, terms) =
        (row.identity.as_ref().map(|digest| &digest[..]), row.config.as_bytes());
    let args = args![
        tenant, id.key, id.salt, *revision, *ended_at, owner, identity, terms, feed.key, source
    ];
    let identity_is_free = "SELECT WHERE $5 IS NOT NULL OR NOT EXISTS (
        SELECT FROM subscriptions WHERE tenant = $1 AND identity = $7 AND ended_at IS NULL AND key <> $2)";
    let save = match row.revision {
        0 => "INSERT INTO subscriptions VALUES ($1, $2, $3, $9, $10, 1, $5, $6, $7, $8) ON CONFLICT DO NOTHING",
        _ => "UPDATE subscriptions SET revision = $4 + 1, ended_at = $5, owner = $6, identity = $7, terms = $8
              WHERE tenant = $1 AND key = $2 AND salt = $3 AND revision = $4",
    };
    let mut statements = Vec::from(
        [identity_is_free, save].map(|sql| Statement::new(sql, args).or_conflict(Conflict::Stale)),
    );
    if row.revision == 0 {
        let sql = "INSERT INTO lanes VALUES ($1, $2, $3, 0, $4, 0, 0, '')";
        let cursor = row.delivery_state.cursor.0;
        statements.push(Statement::new(sql, args![tenant, id.key, node, cursor]));
    }
    statements.extend(write.abandoned.iter().map(|what| deliveries::abandon(context, *id, what)));
    for Predecessor { key, through } in &write.predecessors {
        let sql = "SELECT take_over(s, $3, $4) FROM subscriptions s WHERE tenant = $1 AND key = $2";
        statements.push(Statement::new(sql, args![tenant, id.key, *key, through.0]));
    }
    let sql = "SELECT nudge_lane($1, $3, s) FROM subscriptions s WHERE tenant = $1 AND key = $2";
    statements.push(Statement::new(sql, args![tenant, id.key, node]));
    statements
}
