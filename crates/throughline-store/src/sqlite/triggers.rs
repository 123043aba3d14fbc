//! The `triggers` table, whose column `mark` is the cursor, the triggers' counts, and the inbound
//! webhooks that have started a run.

use std::collections::BTreeMap;

use async_trait::async_trait;

use throughline_protocol::Timestamp;

use super::apply::{Applied, Batch, Context};
use super::{SqliteStore, entities, log, sql_limit};
use crate::triggers::ANY_PUBLISHED;
use crate::{
    Awaits, Conflict, CountsWrite, EntityKey, Firing, NewTrigger, Result, RevisionId, Tenant,
    TriggerAdvance, TriggerCount, TriggerRow, TriggerStore,
};

macro_rules! select_triggers {
    ($rest:literal) => {
        concat!(
            "SELECT g.key, t.key, t.name, e.key, e.name, revision, g.name, source, mark, due_at, false
             FROM triggers g CROSS JOIN tenants t ON t.key = g.tenant
             CROSS JOIN entities e ON e.key = workflow WHERE ",
            $rest
        )
    };
}

#[async_trait]
impl TriggerStore for SqliteStore {
    async fn triggers(&self, tenant: &Tenant, workflow: EntityKey) -> Result<Vec<TriggerRow>> {
        let sql = select_triggers!("workflow = ? AND g.tenant = ? ORDER BY g.key");
        self.connections.all(sql, [workflow.0, tenant.key.0]).await
    }

    async fn trigger_counts(
        &self,
        tenant: &Tenant,
        workflow: EntityKey,
    ) -> Result<Vec<TriggerCount>> {
        let sql = "SELECT name, reason, count, last_at, message FROM trigger_counts
                   WHERE tenant = ? AND workflow = ? ORDER BY name, reason";
        self.connections.all(sql, [tenant.key.0, workflow.0]).await
    }

    async fn scheduled_triggers(
        &self,
        after: (Timestamp, i64),
        limit: usize,
    ) -> Result<Vec<TriggerRow>> {
        let sql = select_triggers!(
            "due_at IS NOT NULL AND (due_at, g.key) > (?, ?) ORDER BY due_at, g.key LIMIT ?"
        );
        let values = [after.0.millis(), after.1, sql_limit(limit)];
        self.connections.all(sql, values).await
    }

    async fn trigger_became_due(&self) {
        self.shared.trigger_became_due.notified().await;
    }
}

/// Makes these the workflow's triggers.
pub(super) fn replace(
    Context { db, tenant, .. }: Context,
    RevisionId { workflow, number }: RevisionId,
    triggers: &[NewTrigger],
) -> Result<()> {
    for NewTrigger { name, config_digest, awaits } in triggers {
        let keep = "UPDATE triggers SET revision = ?1, due_at = CASE
                        WHEN ?5 THEN ?6 WHEN source IS NOT NULL AND due_at = ?6 THEN 0 ELSE due_at
                    END WHERE workflow = ?2 AND name = ?3 AND terms = ?4";
        let (is_disabled, never) = (matches!(awaits, Awaits::Disabled(_)), Timestamp::MAX.millis());
        if db.execute(keep, (number, workflow.0, name, config_digest, is_disabled, never))? > 0 {
            continue;
        }
        let (source, cursor) = match awaits {
            Awaits::Time(time) => (None, time.millis()),
            Awaits::Events(source) | Awaits::Disabled(source) => {
                let source = source.as_ref().map(|name| entities::ensure(db, tenant.key, name));
                let source = source.transpose()?.map_or(ANY_PUBLISHED, |entity| entity.key.0);
                (Some(source), log::tenant_head(db, tenant.key)?.0)
            }
        };
        let due = source.is_none().then_some(cursor).or(is_disabled.then_some(never));
        db.execute(
            "REPLACE INTO triggers VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
            (tenant.key.0, workflow.0, name, number, config_digest, source, cursor, due),
        )?;
    }
    let sql = "DELETE FROM triggers WHERE workflow = ? AND revision <> ?";
    db.execute(sql, (workflow.0, number)).map(drop)
}

pub(super) fn add_counts(Context { db, tenant, .. }: Context, write: &CountsWrite) -> Result<()> {
    let (tenant, workflow) = (tenant.key.0, write.workflow.0);
    let add = "INSERT INTO trigger_counts SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8
               FROM workflows WHERE entity = ?2 AND current IS NOT NULL
               ON CONFLICT DO UPDATE SET count = count + ?5, last_at = max(last_at, ?6),
                   message = iif(?6 >= last_at, ?7, message), write_id = ?8
               WHERE write_id <> ?8";
    for TriggerCount { trigger, reason, count, last_at, message } in &write.counts {
        let (count, time) = (*count as i64, last_at.millis());
        db.execute(add, (tenant, workflow, trigger, reason, count, time, message, write.id))?;
    }
    let delete_others = "DELETE FROM trigger_counts
                         WHERE tenant = ? AND workflow = ? AND instr(?, ',' || name || ',') = 0";
    db.execute(delete_others, (tenant, workflow, write.trigger_list())).map(drop)
}

/// Checks that the trigger has not already fired for this time, event or delivery. Writes nothing.
pub(super) fn check(Context { db, tenant, .. }: Context, firing: Firing) -> Applied {
    match firing {
        Firing::Delivery(delivery) => {
            let sql = "SELECT key, salt FROM runs WHERE tenant = ?1 AND delivery = ?2 UNION ALL
                       SELECT run, salt FROM erased_firings WHERE tenant = ?1 AND delivery = ?2";
            match db.first(sql, (tenant.key.0, delivery))? {
                Some((key, salt)) => Err(Conflict::Delivered(tenant.run_id(key, salt)).into()),
                None => Ok(()),
            }
        }
        Firing::Advance(TriggerAdvance { key, revision, from, .. }) => {
            let sql = "SELECT 1 FROM triggers
                       WHERE key = ? AND tenant = ? AND workflow = ? AND revision = ? AND mark = ?";
            let values = (key, tenant.key.0, revision.workflow.0, revision.number, from.number());
            if db.exists(sql, values)? { Ok(()) } else { Err(Conflict::Stale.into()) }
        }
    }
}

/// Applies an advance that [`check`] has accepted. Events that were pruned above the new cursor
/// keep the trigger due, since it has yet to report them.
pub(super) fn move_cursor(
    Context { db, time, .. }: Context,
    advance: TriggerAdvance,
) -> Result<()> {
    let sql = "UPDATE triggers AS g SET mark = ?2, due_at = CASE
                   WHEN source IS NULL THEN ?2
                   WHEN EXISTS (SELECT 1 FROM log WHERE source = g.source AND position > ?2 AND events > 0) THEN ?3
                   WHEN source = 0 AND EXISTS (
                       SELECT 1 FROM log WHERE tenant = g.tenant AND run IS NULL AND position > ?2
                   ) THEN ?3
                   WHEN ?2 < (SELECT pruned_position FROM entities WHERE key = g.source) THEN ?3
                   WHEN source = 0 AND ?2 < (SELECT published_position FROM tenants WHERE key = g.tenant) THEN ?3
               END WHERE key = ?1";
    db.execute(sql, [advance.key, advance.to.number(), time.millis()]).map(drop)
}

/// Marks as due the triggers on the batch's new events, and returns whether there were any.
pub(super) fn mark_due(batch: &Batch) -> Result<bool> {
    let mut sources = BTreeMap::new();
    for appended in batch.appended.iter().filter(|appended| appended.entry.records.events() > 0) {
        let (tenant, entry) = (appended.tenant.0, &appended.entry);
        sources.insert((tenant, entry.source.key.0), entry.time);
        if entry.run.is_none() {
            sources.insert((tenant, ANY_PUBLISHED), entry.time);
        }
    }
    let sql = "UPDATE triggers SET due_at = ? WHERE tenant = ? AND source = ? AND due_at IS NULL";
    sources.into_iter().try_fold(false, |any, ((tenant, source), time)| {
        Ok(batch.db.execute(sql, [time.millis(), tenant, source])? > 0 || any)
    })
}
