//! Reads a row's columns in order.

use throughline_protocol::{EventId, Position, Timestamp};
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use crate::{Entity, EntityKey, Result, StoreError, Tenant, TenantKey};

pub(super) struct Columns<'a> {
    row: &'a Row,
    index: usize,
}

pub(super) fn damaged(cause: impl ToString) -> StoreError {
    StoreError::Damaged(cause.to_string())
}

impl<'a> Columns<'a> {
    pub fn of(row: &'a Row) -> Self {
        Self { row, index: 0 }
    }

    pub fn skipping(self, columns: usize) -> Self {
        Self { index: self.index + columns, ..self }
    }

    pub fn next<T: FromSql<'a>>(&mut self) -> Result<T> {
        self.index += 1;
        self.row.try_get(self.index - 1).map_err(damaged)
    }

    /// Whether the next column is a number, and not null. It is not consumed.
    pub fn has_number(&self) -> bool {
        matches!(self.row.try_get::<_, Option<i64>>(self.index), Ok(Some(_)))
    }

    pub fn count<T: TryFrom<i64>>(&mut self) -> Result<T> {
        self.optional_count()?.ok_or_else(|| damaged("a number is missing"))
    }

    pub fn optional_count<T: TryFrom<i64>>(&mut self) -> Result<Option<T>> {
        let convert = |number| T::try_from(number).map_err(|_| damaged("a number is out of range"));
        self.next::<Option<i64>>()?.map(convert).transpose()
    }

    pub fn time(&mut self) -> Result<Timestamp> {
        self.next().map(Timestamp::from_millis)
    }

    pub fn optional_time(&mut self) -> Result<Option<Timestamp>> {
        Ok(self.next::<Option<i64>>()?.map(Timestamp::from_millis))
    }

    pub fn variant<T>(&mut self, parse: fn(&str) -> Option<T>) -> Result<T> {
        let variant = self.next()?;
        parse(variant)
            .ok_or_else(|| damaged(format!("`{variant}` is not a word that this version knows")))
    }

    pub fn utf8(&mut self) -> Result<String> {
        String::from_utf8(self.next()?).map_err(damaged)
    }

    pub fn optional_utf8(&mut self) -> Result<Option<String>> {
        self.next::<Option<_>>()?.map(String::from_utf8).transpose().map_err(damaged)
    }

    pub fn digest<const N: usize>(&mut self) -> Result<Option<[u8; N]>> {
        self.next::<Option<&[u8]>>()?.map(|bytes| bytes.try_into().map_err(damaged)).transpose()
    }

    pub fn tenant(&mut self) -> Result<Tenant> {
        Ok(Tenant { key: TenantKey(self.next()?), name: self.next::<&str>()?.into() })
    }

    pub fn entity(&mut self) -> Result<Entity> {
        self.optional_entity()?.ok_or_else(|| damaged("an entity is missing"))
    }

    pub fn optional_entity(&mut self) -> Result<Option<Entity>> {
        let parts = self.next::<Option<i64>>()?.zip(self.next::<Option<&str>>()?);
        Ok(parts.map(|(key, name)| Entity { key: EntityKey(key), name: name.into() }))
    }

    pub fn event_id(&mut self) -> Result<EventId> {
        Ok(EventId { position: Position(self.next()?), salt: self.next()? })
    }
}
