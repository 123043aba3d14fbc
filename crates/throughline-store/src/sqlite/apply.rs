//! Applies changes inside the writer's transaction. Each write checks its preconditions before it
//! writes anything, so a conflict needs no savepoint and cannot harm the batch's other changes.

use rusqlite::Connection;
use throughline_protocol::Timestamp;

use super::log::Heads;
use super::{
    catalog, deliveries, descendants, entities, erasure, idempotency, multi_write, publish, queue,
    retention, run_writes, settings, subscriptions, triggers,
};
use crate::{Appended, Change, Committed, Conflict, Tenant, Write};

/// The outer error fails the whole batch; the inner one fails only its change.
pub(super) type Applied<T = ()> = rusqlite::Result<Result<T, Conflict>>;

pub(super) struct Batch<'a> {
    pub connection: &'a Connection,
    pub heads: &'a mut Heads,
    pub epoch: i64,
    pub appended: Vec<Appended>,
    pub changed_catalog: bool,
}

/// Whose change is being applied, and when.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub tenant: &'a Tenant,
    pub time: Timestamp,
}

/// Turns "the statement changed a row" into a precondition.
pub(super) fn unless_stale(rows: usize) -> Result<(), Conflict> {
    if rows == 0 { Err(Conflict::Stale) } else { Ok(()) }
}

impl<'a> Batch<'a> {
    pub fn new(connection: &'a Connection, heads: &'a mut Heads, epoch: i64) -> Self {
        Self { connection, heads, epoch, appended: Vec::new(), changed_catalog: false }
    }

    pub fn apply(&mut self, change: Change) -> Applied<Committed> {
        let queue_writes = change.queue_writes();
        let Change { tenant, time, write, mut idempotency_record } = change;
        let (connection, context) = (self.connection, Context { tenant: &tenant, time });
        if let Some(idempotency_record) = &idempotency_record
            && idempotency::find(connection, tenant.key, idempotency_record.slot)?.is_some()
        {
            return Ok(Err(Conflict::IdempotencyKeyTaken));
        }
        let descendants = match descendants::admit(connection, context, &write)? {
            Ok(admitted) => admitted,
            Err(conflict) => return Ok(Err(conflict)),
        };
        let entries_before = self.appended.len();
        self.changed_catalog |= write.changes_catalog();
        let mut ids = Vec::new();
        let written = match write {
            Write::Nothing => Ok(()),
            Write::Run(run) => run_writes::write(self, context, run)?,
            Write::Multi(write) => {
                multi_write::write(self, context, write)?.map(|added| ids = added)
            }
            Write::Erase(erasure) => erasure::erase(connection, context, &erasure)?,
            Write::PutWorkflow { id, expected_latest, number, revision, triggers } => {
                let contents = (&revision, &triggers[..]);
                catalog::put_workflow(connection, context, &id, expected_latest, number, contents)?
            }
            Write::DeleteWorkflow { id } => catalog::delete_workflow(connection, context, &id)?,
            Write::AdvanceTrigger(advance) => triggers::advance(connection, context, advance)?,
            Write::AddKey { key, hash, from_environment } => {
                catalog::add_key(connection, context, &key, hash, from_environment)?
            }
            Write::RevokeKey { id } => catalog::revoke_key(connection, context, &id)?,
            Write::PutEntity { name, settings, keeps_gates } => {
                Ok(entities::put_settings(connection, tenant.key, &name, &settings, keeps_gates)?)
            }
            Write::PutVar { name, value } => settings::put_var(connection, context, &name, &value)?,
            Write::DeleteVar { name } => settings::delete_var(connection, context, &name)?,
            Write::PutSecret { name, sealed, hosts } => {
                settings::put_secret(connection, context, &name, &sealed, hosts)?
            }
            Write::DeleteSecret { name } => settings::delete_secret(connection, context, &name)?,
            Write::Publish { feed, events } => {
                publish::write(self, Context { tenant: &feed, time }, events)?
                    .map(|published| ids = published)
            }
            Write::PruneFeed { through, gaps } => {
                retention::prune_feed(connection, context, through, &gaps)?
            }
            Write::Subscription(write) => subscriptions::write(self, context, *write)?,
            Write::Deliveries(write) => deliveries::write_state(connection, context, *write)?,
            Write::Enqueue { id, deliveries } => {
                deliveries::enqueue(connection, context, id, &deliveries)?
            }
        };
        if let Err(conflict) = written {
            return Ok(Err(conflict));
        }
        descendants.count(connection, context)?;
        queue::write(self, context, queue_writes)?;
        if let Some(idempotency_record) = &mut idempotency_record {
            idempotency_record.fill_in_event_ids(&ids);
            idempotency::insert(connection, context, idempotency_record)?;
        }
        let last = self.appended[entries_before..].last();
        Ok(Ok(Committed { events: ids, position: last.map(|appended| appended.entry.position) }))
    }
}
