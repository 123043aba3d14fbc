//! Decodes rows. Both databases select a record's columns in the order that is given here, so each
//! record has one decoder.

use std::any::type_name;
use std::sync::Arc;

use hipstr::HipStr;
use throughline_protocol::{
    EventId, Position, Role, RunId, RunStatus, Scopes, Spending, SubscriptionId, Timestamp,
};

use crate::queue::unpack_keys;
use crate::{
    ANY_PUBLISHED, ApiKey, AttemptOutcome, Audience, CallOwners, Deferral, Delivery,
    DeliveryAttempt, DeliveryState, Digest, Entity, EntityKey, EntitySettings, Entry, ErrorClass,
    EventIndex, ExpiredEntries, Gap, GapReason, IndexedEvent, InheritedPart, Outstanding,
    OwnedSubscription, Progress, Pruned, QueueEntry, Records, Result, Revision, RunOffset, RunRow,
    SealedSecret, SearchBlock, Secret, SharedState, Stage, StoreError, Stream, SubscriptionRow,
    Tenant, TenantKey, TriggerCursor, TriggerRow, Var, WaitingEvents, WatchRow, WorkflowHead,
};

/// The value in one column.
pub(crate) enum Cell<'a> {
    Null,
    /// Also a boolean.
    Number(i64),
    /// Also a text.
    Bytes(&'a [u8]),
    Numbers(Vec<Option<i64>>),
}

/// A row of either database.
pub(crate) trait Row {
    fn cell(&self, index: usize) -> Result<Cell<'_>>;
}

pub(crate) fn decode<T: FromRow>(row: &dyn Row) -> Result<T> {
    Columns::starting_at(row, 0).next()
}

/// Returns `None` if the row's first column is null.
pub(crate) fn decode_unless_null<T: FromRow>(row: &dyn Row) -> Result<Option<T>> {
    Columns::starting_at(row, 0).optional(0)
}

pub(crate) fn damaged(cause: impl ToString) -> StoreError {
    StoreError::Damaged(cause.to_string())
}

/// Reads a row's columns in order.
pub(crate) struct Columns<'a> {
    row: &'a dyn Row,
    index: usize,
}

impl<'a> Columns<'a> {
    pub fn starting_at(row: &'a dyn Row, index: usize) -> Self {
        Self { row, index }
    }

    pub fn next<T: FromRow>(&mut self) -> Result<T> {
        T::from_row(self)
    }

    /// Reads a record of `width` columns, unless the first of them is null.
    fn optional<T: FromRow>(&mut self, width: usize) -> Result<Option<T>> {
        if let Cell::Null = self.row.cell(self.index)? {
            self.index += width;
            return Ok(None);
        }
        self.next().map(Some)
    }

    /// Reads a run's key and salt, and then its tenant.
    fn run(&mut self) -> Result<(RunId, Tenant)> {
        let (key, salt, tenant): (_, _, Tenant) = self.next()?;
        Ok((tenant.run_id(key, salt), tenant))
    }
}

/// A value that takes one column.
pub(crate) trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

/// A value that takes one or more consecutive columns.
pub(crate) trait FromRow: Sized {
    fn from_row(row: &mut Columns) -> Result<Self>;
}

impl<T: FromCell> FromRow for T {
    fn from_row(row: &mut Columns) -> Result<Self> {
        let cell = row.row.cell(row.index)?;
        row.index += 1;
        T::from_cell(cell)
            .ok_or_else(|| damaged(format!("column {} is no {}", row.index, type_name::<T>())))
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        if let Cell::Null = cell { Some(None) } else { T::from_cell(cell).map(Some) }
    }
}

/// Implements [`FromCell`] for each type, from the kind of cell that it is stored as.
macro_rules! cells {
    ($($type:ty: $kind:ident($stored:ident) => $value:expr;)+) => {$(
        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                let Cell::$kind($stored) = cell else { return None };
                Some($value)
            }
        }
    )+};
}

cells! {
    bool: Number(number) => number != 0;
    i64: Number(number) => number;
    u16: Number(number) => number.try_into().ok()?;
    u32: Number(number) => number.try_into().ok()?;
    u64: Number(number) => number.try_into().ok()?;
    usize: Number(number) => number.try_into().ok()?;
    Timestamp: Number(millis) => Timestamp::from_millis(millis);
    Position: Number(number) => Position(number);
    TenantKey: Number(key) => TenantKey(key);
    EntityKey: Number(key) => EntityKey(key);
    Stage: Number(stage) => *Stage::ALL.get(usize::try_from(stage).ok()?)?;
    Vec<i64>: Numbers(numbers) => numbers.into_iter().collect::<Option<_>>()?;
    Vec<Option<EntityKey>>: Numbers(keys) => keys.iter().map(|key| key.map(EntityKey)).collect();
    Vec<u8>: Bytes(bytes) => bytes.to_vec();
    Digest: Bytes(bytes) => bytes.try_into().ok()?;
    String: Bytes(bytes) => text(bytes)?.into();
    Arc<str>: Bytes(bytes) => text(bytes)?.into();
    HipStr<'static>: Bytes(bytes) => text(bytes)?.into();
    Vec<String>: Bytes(list) => text(list)?.split_terminator(',').map(str::to_owned).collect();
    Vec<EventId>: Bytes(list) => text(list)?.split(',').filter_map(EventId::parse).collect();
    Role: Bytes(name) => text(name)?.parse().ok()?;
    RunStatus: Bytes(name) => RunStatus::parse(text(name)?)?;
    AttemptOutcome: Bytes(name) => AttemptOutcome::parse(text(name)?)?;
    ErrorClass: Bytes(name) => ErrorClass::parse(text(name)?)?;
    GapReason: Bytes(name) => GapReason::parse(text(name)?)?;
}

fn text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok()
}

/// Implements [`FromRow`] for each struct, reading its fields in the order in which they are listed.
macro_rules! records {
    ($($type:ty { $($field:ident),+ })+) => {$(
        impl FromRow for $type {
            fn from_row(row: &mut Columns) -> Result<Self> {
                Ok(Self { $($field: row.next()?),+ })
            }
        }
    )+};
}

records! {
    Tenant { key, name }
    Entity { key, name }
    EntitySettings { public, public_chat, profile, gates }
    WorkflowHead { entity, current, latest, updated_at }
    Revision { definition, source }
    Secret { name, hosts, updated_at }
    SealedSecret { sealed, hosts }
    Var { name, value, updated_at }
    SharedState { version, keep_until, value }
    TriggerRow { key, tenant, workflow, revision, name, cursor, due, is_owned_by_peer }
    EventIndex { id, tenant, source, selector, cursor, gap_cursor }
    IndexedEvent { id, bytes }
    WatchRow { digest, index, missed, index_cursor, head, next }

    EventId { position, salt }
    Entry { position, salt, time, source, source_seq, run, audience, records }
    RunOffset { key, sequence }
    Audience { tenant, name, addressee }
    Records { events, text }
    InheritedPart { position, next_sequence, text }
    Progress { status, next_sequence, wake_at, calling, deferred }
    Deferral { queue, since, bytes }
    Spending { tokens, retries, steps }
    SearchBlock { after, last, earliest, latest }
    Pruned { count, more }
    ExpiredEntries { batch, through, awaited }

    SubscriptionId { key, salt }
    SubscriptionRow { id, tenant, owner, feed, source, identity, revision, ended_at, config, delivery_state, undelivered }
    DeliveryState { version, cursor, in_flight, failures, resumes, delivered_to, failing_since, held_until }
    Outstanding { due, missed }
    OwnedSubscription { revision, version }
    WaitingEvents { events, oldest, undelivered, next_due }
    Delivery { event, redelivery, attempts, due }
    DeliveryAttempt { event, number, redelivery, time, millis, outcome, response, dead_letter, response_body }
    Gap { reason, cursor, first, last, events }
}

/// Implements [`FromRow`] for an `Option` of each record, which takes the given number of columns.
macro_rules! optional_records {
    ($($type:ty: $width:literal),+) => {$(
        impl FromRow for Option<$type> {
            fn from_row(row: &mut Columns) -> Result<Self> {
                row.optional($width)
            }
        }
    )+};
}

optional_records! { IndexedEvent: 3, Entity: 2, EventId: 2, RunOffset: 2, Deferral: 3, (String, i64): 2 }

impl FromRow for Option<Box<Audience>> {
    fn from_row(row: &mut Columns) -> Result<Self> {
        Ok(row.optional(3)?.map(Box::new))
    }
}

impl<A: FromRow, B: FromRow> FromRow for (A, B) {
    fn from_row(row: &mut Columns) -> Result<Self> {
        Ok((row.next()?, row.next()?))
    }
}

impl<A: FromRow, B: FromRow, C: FromRow> FromRow for (A, B, C) {
    fn from_row(row: &mut Columns) -> Result<Self> {
        Ok((row.next()?, row.next()?, row.next()?))
    }
}

impl<A: FromRow, B: FromRow, C: FromRow, D: FromRow> FromRow for (A, B, C, D) {
    fn from_row(row: &mut Columns) -> Result<Self> {
        Ok((row.next()?, row.next()?, row.next()?, row.next()?))
    }
}

impl FromRow for ApiKey {
    fn from_row(row: &mut Columns) -> Result<Self> {
        let (id, tenant, name) = row.next()?;
        let (role, scopes): (Option<Role>, String) = row.next()?;
        let scopes = match role {
            Some(role) => role.scopes(),
            None => Scopes::parse(scopes.split_terminator(',')).map_err(damaged)?,
        };
        let (sources, created_at, expires_at, revoked_at) = row.next()?;
        Ok(Self { id, tenant, name, role, scopes, sources, created_at, expires_at, revoked_at })
    }
}

/// Each database goes on to fill in `orphaned` and `call_owners` from columns of its own.
impl FromRow for RunRow {
    fn from_row(row: &mut Columns) -> Result<Self> {
        let (id, tenant) = row.run()?;
        Ok(Self {
            id,
            tenant,
            workflow: row.next()?,
            revision: row.next()?,
            version: row.next()?,
            progress: row.next()?,
            log_bytes: row.next()?,
            ended_at: row.next()?,
            orphaned: false,
            call_owners: CallOwners::default(),
        })
    }
}

impl FromRow for QueueEntry {
    fn from_row(row: &mut Columns) -> Result<Self> {
        let (run, tenant) = row.run()?;
        let (workflow, key_digest, has_total, stage) = row.next()?;
        let awaited_by = unpack_keys(row.next()?);
        Ok(Self { run, tenant, workflow, key_digest, has_total, stage, awaited_by })
    }
}

impl FromRow for TriggerCursor {
    fn from_row(row: &mut Columns) -> Result<Self> {
        Ok(match row.next()? {
            None => Self::Time(row.next()?),
            Some(ANY_PUBLISHED) => Self::Feed(Stream::Published, row.next()?),
            Some(source) => Self::Feed(Stream::Source(EntityKey(source)), row.next()?),
        })
    }
}

/// An attempt's status, or else the class of its error.
impl FromRow for Result<u16, ErrorClass> {
    fn from_row(row: &mut Columns) -> Result<Self> {
        match row.next()? {
            (Some(status), _) => Ok(Ok(status)),
            (None, Some(class)) => Ok(Err(class)),
            (None, None) => Err(damaged("an attempt has no result")),
        }
    }
}
