//! The triggers and their counts, and the JSON with which a batch moves triggers and queues.

use async_trait::async_trait;
use serde_json::{Value, json};
use throughline_protocol::Timestamp;

use super::PostgresStore;
use super::changes::bytea;
use super::database::args;
use super::statement::{Context, Statement};
use crate::queue::{QueueWrite, pack_keys};
use crate::{
    ANY_PUBLISHED, Awaits, ConcurrencyLimits, CountsWrite, EntityKey, NewTrigger, Queueing, Result,
    Tenant, TriggerAdvance, TriggerCount, TriggerRow, TriggerStore,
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
        let sql = select_triggers!("tenant = $2 AND workflow = $3 ORDER BY key");
        self.db.all(sql, args![self.db.id, tenant.key, workflow.0]).await
    }

    async fn trigger_counts(
        &self,
        tenant: &Tenant,
        workflow: EntityKey,
    ) -> Result<Vec<TriggerCount>> {
        let sql = "SELECT name, reason, count, last_at, message FROM throughline.trigger_counts
                   WHERE tenant = $1 AND workflow = $2 ORDER BY name, reason";
        self.db.all(sql, args![tenant.key, workflow.0]).await
    }

    async fn scheduled_triggers(
        &self,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<TriggerRow>> {
        let sql = select_triggers!(
            "due_at IS NOT NULL AND (due_at, key) > ($2, $3) ORDER BY due_at, key LIMIT $4"
        );
        self.db.all(sql, args![self.db.id, after.0, after.1, limit]).await
    }

    async fn trigger_became_due(&self) {
        self.shared.trigger_became_due.notified().await;
    }
}

/// Makes `triggers` those of the workflow. One whose name and digest are unchanged keeps its row.
pub(super) fn replace_triggers(
    Context { tenant, node, .. }: Context,
    workflow: &str,
    revision: u32,
    triggers: &[NewTrigger],
) -> Vec<Statement> {
    const OF_WORKFLOW: &str = "tenant = $1 AND workflow = entity_key($1, $2)";
    // A trigger that was disabled and no longer is becomes due at once.
    let keep = format!(
        "UPDATE triggers SET revision = $3, due_at = coalesce($8, CASE WHEN due_at = $9 THEN 0 ELSE due_at END)
         WHERE {OF_WORKFLOW} AND name = $4 AND terms = $5"
    );
    let delete_changed =
        format!("DELETE FROM triggers WHERE {OF_WORKFLOW} AND name = $4 AND terms <> $5");
    let add = format!(
        "INSERT INTO triggers (tenant, workflow, revision, name, terms, source, mark, due_at, node)
         SELECT $1, entity_key($1, $2), $3, $4, $5,
                CASE WHEN $7 IS NOT NULL THEN ensure_entity($1, $7) WHEN $6 IS NULL THEN {ANY_PUBLISHED} END,
                coalesce($6, position), coalesce($6, $8), $10
         FROM heads WHERE tenant = $1 AND NOT EXISTS (SELECT FROM triggers WHERE {OF_WORKFLOW} AND name = $4)"
    );
    let mut statements = Vec::new();
    for NewTrigger { name, config_digest, awaits } in triggers {
        let (time, source, disabled) = match awaits {
            Awaits::Time(time) => (Some(*time), None, None),
            Awaits::Events(source) => (None, source.as_deref(), None),
            Awaits::Disabled(source) => (None, source.as_deref(), Some(Timestamp::MAX)),
        };
        let (name, never) = (name.as_str(), time.is_none().then_some(Timestamp::MAX));
        let terms = &config_digest[..];
        let args =
            args![tenant, workflow, revision, name, terms, time, source, disabled, never, node];
        statements.extend([&keep, &delete_changed, &add].map(|sql| Statement::new(sql, args)));
    }
    let delete_others = format!("DELETE FROM triggers WHERE {OF_WORKFLOW} AND revision <> $3");
    statements.push(Statement::new(&delete_others, args![tenant, workflow, revision]));
    statements
}

pub(super) fn add_counts(Context { tenant, .. }: Context, write: &CountsWrite) -> Vec<Statement> {
    let add = "INSERT INTO trigger_counts AS c SELECT $1, $2, $3, $4, $5, $6, $7, $8
               FROM workflows WHERE tenant = $1 AND entity = $2 AND current IS NOT NULL
               ON CONFLICT (tenant, workflow, name, reason)
               DO UPDATE SET count = c.count + $5, last_at = greatest(c.last_at, $6),
                   message = CASE WHEN $6 >= c.last_at THEN $7 ELSE c.message END, write_id = $8
               WHERE c.write_id <> $8";
    let delete_others = "DELETE FROM trigger_counts
                         WHERE tenant = $1 AND workflow = $2 AND strpos($3, ',' || name || ',') = 0";
    let workflow = write.workflow.0;
    let add = |TriggerCount { trigger, reason, count, last_at, message }: &TriggerCount| {
        let (count, text) = (*count as i64, message.as_bytes());
        Statement::new(
            add,
            args![tenant, workflow, trigger, reason, count, *last_at, text, write.id],
        )
    };
    let last = Statement::new(delete_others, args![tenant, workflow, &write.trigger_list()]);
    write.counts.iter().map(add).chain([last]).collect()
}

pub(super) fn encode_advance(TriggerAdvance { key, revision, from, to }: TriggerAdvance) -> Value {
    json!({
        "key": key, "workflow": revision.workflow.0, "revision": revision.number,
        "from": from.number(), "to": to.number(),
    })
}

pub(super) fn encode_queue_write(QueueWrite { workflow, run, queueing }: QueueWrite) -> Value {
    match queueing {
        Queueing::Leave => json!({"run": run}),
        Queueing::Enter => json!({"run": run, "stage": 2}),
        Queueing::Join(ConcurrencyLimits { key_digest, per_key, total }, awaited_by) => json!({
            "run": run, "workflow": workflow.0, "lane": bytea(key_digest), "per_lane": per_key, "total": total,
            "awaited_by": pack_keys(&awaited_by).map(bytea),
        }),
    }
}
