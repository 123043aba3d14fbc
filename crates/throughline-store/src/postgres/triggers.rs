//! Reading triggers, and what a change says of triggers and queues.

use async_trait::async_trait;
use serde_json::{Value, json};
use throughline_protocol::Timestamp;

use super::PostgresStore;
use super::changes::bytea;
use super::columns::Columns;
use super::database::{args, storable};
use crate::queue::{QueueWrite, pack_keys};
use crate::{
    Awaits, EntityKey, Limits, Mark, NewTrigger, Queueing, Result, Tenant, TriggerRow, TriggerStep,
    TriggerStore,
};

/// `$1` is this node.
macro_rules! select_triggers {
    ($rest:literal) => {
        concat!(
            "SELECT key, tenant, (SELECT name FROM throughline.tenants WHERE key = g.tenant), workflow,
                    (SELECT name FROM throughline.entities WHERE tenant = g.tenant AND key = g.workflow),
                    revision, name, source, mark, due_at,
                    node <> $1 AND node IN (SELECT id FROM throughline.live_nodes)
             FROM throughline.triggers g WHERE ",
            $rest
        )
    };
}

#[async_trait]
impl TriggerStore for PostgresStore {
    async fn triggers(&self, tenant: &Tenant, workflow: EntityKey) -> Result<Vec<TriggerRow>> {
        let (sql, me) =
            (select_triggers!("tenant = $2 AND workflow = $3 ORDER BY key"), self.database().id);
        self.database().all(sql, args![me.0, tenant.key.0, workflow.0], trigger_from).await
    }

    async fn trigger_agenda(
        &self,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<TriggerRow>> {
        let sql = select_triggers!(
            "due_at IS NOT NULL AND (due_at, key) > ($2, $3) ORDER BY due_at, key LIMIT $4"
        );
        let me = self.database().id;
        self.database().all(sql, args![me.0, after.0.millis(), after.1, limit], trigger_from).await
    }

    async fn trigger_stirred(&self) {
        self.shared.trigger_stirred.notified().await;
    }
}

fn trigger_from(row: &mut Columns) -> Result<TriggerRow> {
    Ok(TriggerRow {
        key: row.next()?,
        tenant: row.tenant()?,
        workflow: row.entity()?,
        revision: row.count()?,
        name: row.next()?,
        mark: Mark::from_columns(row.next()?, row.next()?),
        due: row.optional_time()?,
        is_a_peers: row.next()?,
    })
}

pub(super) fn encode_new(NewTrigger { name, terms, awaits }: &NewTrigger) -> Value {
    let mut encoded = json!({"name": storable(name), "terms": bytea(terms)});
    match awaits {
        Awaits::Time(time) => encoded["due_at"] = time.millis().into(),
        Awaits::Events(source) | Awaits::Disabled(source) => {
            encoded["entity"] = source.as_deref().map(storable).into();
            encoded["disabled"] = matches!(awaits, Awaits::Disabled(_)).into();
            encoded["never"] = Timestamp::MAX.millis().into();
        }
    }
    encoded
}

pub(super) fn encode_step(TriggerStep { key, revision, from, to }: TriggerStep) -> Value {
    json!({
        "key": key, "workflow": revision.workflow.0, "revision": revision.number,
        "from": from.number(), "to": to.number(),
    })
}

pub(super) fn encode_queue_write(QueueWrite { workflow, run, queueing }: QueueWrite) -> Value {
    match queueing {
        Queueing::Leave => json!({"run": run}),
        Queueing::Enter => json!({"run": run, "stage": 2}),
        Queueing::Join(Limits { lane, per_lane, total }, awaited_by) => json!({
            "run": run, "workflow": workflow.0, "lane": bytea(lane), "per_lane": per_lane, "total": total,
            "awaited_by": pack_keys(&awaited_by).map(bytea),
        }),
    }
}
