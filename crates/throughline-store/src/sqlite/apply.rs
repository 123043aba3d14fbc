//! Applies changes inside the writer's transaction. Each checks its preconditions before it writes
//! anything, so a conflict needs no savepoint and cannot harm its neighbours.

use rusqlite::Connection;
use throughline_protocol::Timestamp;

use super::log::Heads;
use super::{catalog, receipts, runs};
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
        let Change { tenant, time, write, receipt } = change;
        let (connection, context) = (self.connection, Context { tenant: &tenant, time });
        if let Some(receipt) = &receipt
            && receipts::find(connection, tenant.key, receipt.slot)?.is_some()
        {
            return Ok(Err(Conflict::ReceiptTaken));
        }
        let entries_before = self.appended.len();
        self.changed_catalog |= !matches!(write, Write::Nothing | Write::Run(_));
        let written = match write {
            Write::Nothing => Ok(()),
            Write::Run(run) => runs::write(self, context, run)?,
            Write::PutWorkflow { id, expected_latest, number, revision } => {
                catalog::put_workflow(connection, context, &id, expected_latest, number, &revision)?
            }
            Write::DeleteWorkflow { id } => catalog::delete_workflow(connection, context, &id)?,
            Write::AddKey { key, hash, from_environment } => {
                catalog::add_key(connection, context, &key, hash, from_environment)?
            }
            Write::RevokeKey { id } => catalog::revoke_key(connection, context, &id)?,
        };
        if let Err(conflict) = written {
            return Ok(Err(conflict));
        }
        if let Some(receipt) = receipt {
            receipts::insert(connection, context, &receipt)?;
        }
        let last = self.appended[entries_before..].last();
        Ok(Ok(Committed { position: last.map(|appended| appended.entry.position) }))
    }
}
