//! Subscriptions, and the progress, retries, attempts and gaps of their deliveries.

use async_trait::async_trait;
use serde_json::Value;
use throughline_protocol::{EventId, Position, SubscriptionId};

use super::columns::Columns;
use super::database::{Arg, args};
use super::statement::{Context, Statement};
use super::{PostgresStore, changes};
use crate::{
    AttemptFilter, AttemptOutcome, Conflict, Delivery, DeliveryAttempt, DeliveryState, ErrorClass,
    Gap, GapReason, PendingDeliveries, Result, SubscriptionFilter, SubscriptionRow,
    SubscriptionStore, SubscriptionWrite, Tenant,
};

macro_rules! select_subscriptions {
    ($condition:literal) => {
        concat!(
            "SELECT s.key, s.salt, s.tenant, (SELECT name FROM throughline.tenants WHERE key = s.tenant), owner,
                    feed, (SELECT name FROM throughline.tenants WHERE key = feed),
                    source, (SELECT name FROM throughline.entities WHERE tenant = feed AND key = source),
                    identity, revision, ended_at, terms, version, cursor, unanswered, failures, resumes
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
        self.db.first(sql, args![i64::MIN, 1_i64, tenant.key, id.key, id.salt], row_from).await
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
                (select_subscriptions!("s.tenant = $3"), vec![tenant.0.into()])
            }
            SubscriptionFilter::OfOwner(tenant, owner) => (
                select_subscriptions!("s.tenant = $3 AND owner = $4"),
                vec![tenant.0.into(), owner.as_str().into()],
            ),
            SubscriptionFilter::WithIdentity(tenant, identity) => (
                select_subscriptions!("s.tenant = $3 AND identity = $4 AND ended_at IS NULL"),
                vec![tenant.0.into(), identity[..].into()],
            ),
            SubscriptionFilter::Behind { feed, source, position } => (
                select_subscriptions!(
                    "feed = $3 AND (source = $4 OR $4 IS NULL AND source IS NULL) AND ended_at IS NULL AND cursor < $5"
                ),
                vec![feed.0.into(), source.map(|source| source.0).into(), position.0.into()],
            ),
        };
        let args: Vec<_> = [after.into(), limit.into()].into_iter().chain(rest).collect();
        self.db.all(sql, &args, row_from).await
    }

    async fn pending_deliveries(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
        limit: usize,
        count_up_to: usize,
    ) -> Result<PendingDeliveries> {
        let sql = concat!(
            "SELECT waiting, first.* FROM (SELECT count(*) AS waiting FROM (SELECT FROM throughline.deliveries", of_subscription!(), "LIMIT $5) counted) total
             LEFT JOIN (SELECT key, position, salt, redelivery, attempts, due FROM throughline.deliveries", of_subscription!(),
            "ORDER BY due, key LIMIT $4) first ON true ORDER BY due, key"
        );
        let args = args![tenant.key, id.key, id.salt, limit, count_up_to];
        let mut pending = PendingDeliveries::default();
        for mut row in self.db.rows(sql, args).await?.iter().map(Columns::of) {
            pending.waiting = row.count()?;
            if row.has_number() {
                let (key, event, redelivery) = (row.next()?, row.event_id()?, row.next()?);
                let (attempts, due) = (row.count()?, row.time()?);
                pending.first.push((key, Delivery { event, redelivery, attempts, due }));
            }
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
            "SELECT key, position, salt, number, redelivery, time, millis, verdict, status_code, error_class, event_type, run
             FROM throughline.attempts", of_subscription!(),
            "AND key < $4 AND ($5 IS NULL OR verdict = $5) AND ($6 IS NULL OR position = $6 AND salt = $7) ORDER BY key DESC LIMIT $8"
        );
        let (before, outcome) =
            (filter.before.unwrap_or(i64::MAX), filter.outcome.map(AttemptOutcome::as_str));
        let (position, salt) = filter.event.map(|event| (event.position.0, event.salt)).unzip();
        let args = args![tenant.key, id.key, id.salt, before, outcome, position, salt, limit];
        self.db.all(sql, args, |row| Ok((row.next()?, attempt_from(row)?))).await
    }

    async fn gaps(&self, tenant: &Tenant, id: SubscriptionId, limit: usize) -> Result<Vec<Gap>> {
        let sql = concat!(
            "(SELECT reason, cursor, first_position, first_salt, last_position, last_salt, events FROM throughline.gaps",
            of_subscription!(),
            "ORDER BY last_position DESC LIMIT $4)
             UNION ALL
             SELECT 'pruned', 0, (min(id))[1], (min(id))[2], (max(id))[1], (max(id))[2], count(*)
             FROM (SELECT ARRAY[position, salt] AS id FROM throughline.deliveries", of_subscription!(),
            "AND position <= (SELECT floor FROM throughline.heads h JOIN throughline.subscriptions s ON feed = h.tenant WHERE key = $2)
             ) stranded HAVING count(*) > 0"
        );
        let read = |row: &mut Columns| {
            let (reason, cursor) = (row.variant(GapReason::parse)?, Position(row.next()?));
            let (first, last) = (row.event_id()?, row.event_id()?);
            Ok(Gap { reason, cursor, first, last, events: row.count()? })
        };
        let mut gaps = self.db.all(sql, args![tenant.key, id.key, id.salt, limit], read).await?;
        gaps.sort_by_key(|gap| gap.first);
        Ok(gaps)
    }
}

fn row_from(row: &mut Columns) -> Result<SubscriptionRow> {
    Ok(SubscriptionRow {
        id: SubscriptionId { key: row.next()?, salt: row.next()? },
        tenant: row.tenant()?,
        owner: row.next()?,
        feed: row.tenant()?,
        source: row.optional_entity()?,
        identity: row.digest()?,
        revision: row.count()?,
        ended_at: row.optional_time()?,
        config: row.utf8()?,
        delivery_state: DeliveryState {
            version: row.count()?,
            cursor: Position(row.next()?),
            in_flight: row.next::<&str>()?.split(',').filter_map(EventId::parse).collect(),
            failures: row.count()?,
            resumes: row.count()?,
        },
    })
}

fn attempt_from(row: &mut Columns) -> Result<DeliveryAttempt> {
    Ok(DeliveryAttempt {
        event: row.event_id()?,
        number: row.count()?,
        redelivery: row.next()?,
        time: row.time()?,
        millis: row.count()?,
        outcome: row.variant(AttemptOutcome::parse)?,
        response: match row.optional_count()? {
            Some(status) => row.next::<Option<&str>>().map(|_| Ok(status))?,
            None => Err(row.variant(ErrorClass::parse)?),
        },
        dead_letter: row.next::<Option<String>>()?.zip(row.next()?),
    })
}

/// The write's notice is not among these: it is an entry of the batch, like any other event.
pub(super) fn put(context: Context, write: &SubscriptionWrite) -> Vec<Statement> {
    let (Context { tenant, time, node }, SubscriptionWrite { row, gap, .. }) = (context, write);
    let (source, identity) = (row.source.as_ref(), row.identity.as_ref());
    let args = args![
        tenant,
        row.id.key,
        row.id.salt,
        row.revision,
        row.ended_at,
        row.owner.as_str(),
        identity.map(|digest| &digest[..]),
        row.config.as_bytes(),
        row.feed.key,
        source.map(|source| source.key.0),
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
        statements.push(Statement::new(
            sql,
            args![tenant, row.id.key, node, row.delivery_state.cursor.0],
        ));
    }
    if row.ended_at.is_some() {
        let sql = "DELETE FROM deliveries WHERE tenant = $1 AND subscription = $2";
        statements.push(Statement::new(sql, args![tenant, row.id.key]));
    }
    let sql = "SELECT add_gaps($3, $4::jsonb), nudge_lane($1, $5, s)
               FROM subscriptions s WHERE tenant = $1 AND key = $2";
    let gaps = Value::from_iter(gap.iter().map(|gap| changes::gap(row.id, gap)));
    statements.push(Statement::new(sql, args![tenant, row.id.key, time, gaps, node]));
    statements
}

pub(super) fn enqueue(context: Context, id: SubscriptionId, deliveries: &[Delivery]) -> Statement {
    let sql = "SELECT add_deliveries(s, $4::jsonb), nudge_lane($1, $5, s) FROM subscriptions s
               WHERE tenant = $1 AND key = $2 AND salt = $3 AND ended_at IS NULL";
    let deliveries = changes::deliveries(deliveries);
    Statement::new(sql, args![context.tenant, id.key, id.salt, deliveries, context.node])
        .or_conflict(Conflict::Stale)
}
