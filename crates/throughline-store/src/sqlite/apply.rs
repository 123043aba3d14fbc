//! Applies changes inside the writer's transaction. Each write checks its preconditions before it
//! writes anything, so a conflict needs no savepoint and cannot harm the batch's other changes.

use throughline_protocol::Timestamp;

use super::log::Heads;
use super::{
    Database, catalog, deliveries, descendants, entities, erasure, files, idempotency, multi_write,
    publish, queue, retention, run_writes, search, settings, shared_state, subscriptions, triggers,
    watches,
};
use crate::{Appended, Change, CommitError, Committed, Conflict, Firing, Tenant, Write};

/// A conflict fails only its change, and any other error fails the whole batch.
pub(super) type Applied<T = ()> = Result<T, CommitError>;

pub(super) struct Batch<'a> {
    pub db: &'a Database,
    pub heads: &'a mut Heads,
    pub epoch: i64,
    pub appended: Vec<Appended>,
    pub changed_catalog: bool,
}

/// Where a change is being applied, whose it is, and when.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub db: &'a Database,
    pub tenant: &'a Tenant,
    pub time: Timestamp,
}

impl<'a> Batch<'a> {
    pub fn new(db: &'a Database, heads: &'a mut Heads, epoch: i64) -> Self {
        Self { db, heads, epoch, appended: Vec::new(), changed_catalog: false }
    }

    pub fn apply(&mut self, change: Change) -> Applied<Committed> {
        let queue_writes = change.queue_writes();
        let Change { tenant, time, write, idempotency_record } = change;
        let context = Context { db: self.db, tenant: &tenant, time };
        if let Some(record) = &idempotency_record
            && idempotency::find(self.db, tenant.key, record.slot)?.is_some()
        {
            return Err(Conflict::IdempotencyKeyTaken.into());
        }
        let descendants = descendants::admit(context, &write)?;
        let entries_before = self.appended.len();
        self.changed_catalog |= write.changes_catalog();
        let mut ids = Vec::new();
        match write {
            Write::Nothing => {}
            Write::Run(run) => run_writes::write(self, context, run)?,
            Write::Multi(write) => ids = multi_write::write(self, context, write)?,
            Write::Erase(erasure) => erasure::erase(context, &erasure)?,
            Write::PutWorkflow { id, expected_latest, number, revision, triggers } => {
                let stored =
                    catalog::put_workflow(context, &id, expected_latest, number, &revision)?;
                triggers::replace(context, stored, &triggers)?;
            }
            Write::DeleteWorkflow { id } => catalog::delete_workflow(context, &id)?,
            Write::AdvanceTrigger(advance) => {
                triggers::check(context, Firing::Advance(advance))?;
                triggers::move_cursor(context, advance)?;
            }
            Write::TriggerCounts(write) => triggers::add_counts(context, &write)?,
            Write::AdvanceIndex(advance) => watches::advance(context, advance)?,
            Write::AddSearchBlock(block) => search::add_block(context, &block)?,
            Write::AddKey { key, hash, from_environment } => {
                catalog::add_key(context, &key, hash, from_environment)?
            }
            Write::RevokeKey { id } => catalog::revoke_key(context, &id)?,
            Write::PutEntity { name, settings, keeps_gates } => {
                entities::put_settings(context, &name, &settings, keeps_gates)?
            }
            Write::PutVar { name, value } => settings::put_var(context, &name, &value)?,
            Write::DeleteVar { name } => settings::delete_var(context, &name)?,
            Write::PutSecret { name, sealed, hosts } => {
                settings::put_secret(context, &name, &sealed, hosts)?
            }
            Write::DeleteSecret { name } => settings::delete_secret(context, &name)?,
            Write::FileChunk(chunk) => files::write_chunk(context, &chunk)?,
            Write::DiscardFile(id) => files::discard(context, id)?,
            Write::PutSharedState { key, state } => shared_state::put(context, key, &state)?,
            Write::Publish { feed, events } => {
                ids = publish::write(self, Context { tenant: &feed, ..context }, events)?
            }
            Write::PruneFeed { through, gaps, notices } => {
                retention::prune_feed(context, through, &gaps)?;
                publish::append_all(self, context, notices)?;
            }
            Write::Subscription(write) => subscriptions::write(self, context, *write)?,
            Write::Deliveries(write) => deliveries::write_state(self, context, *write)?,
            Write::Outcomes { id, outcomes } => deliveries::write_outcomes(context, id, &outcomes)?,
            Write::Recover { id, range } => deliveries::recover(context, id, range)?,
            Write::Enqueue { id, deliveries } => deliveries::enqueue(context, id, &deliveries)?,
        }
        descendants.count(context)?;
        queue::write(context, self.epoch, queue_writes)?;
        if let Some(record) = idempotency_record {
            idempotency::insert(context, record.with_event_ids(&ids))?;
        }
        let last = self.appended[entries_before..].last();
        Ok(Committed { events: ids, position: last.map(|appended| appended.entry.position) })
    }
}
