//! A connection whose statements are prepared once, and whose rows are decoded by type.

use std::ops::Deref;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, Params, Row};

use super::apply::Applied;
use crate::rows::{self, Cell, FromRow, damaged, decode};
use crate::{Conflict, Result, catch_blocking_panic};

pub(super) struct Database(pub Connection);

impl Database {
    /// Returns how many rows the statement changed.
    pub fn execute(&self, sql: &str, values: impl Params) -> Result<usize> {
        Ok(self.prepare_cached(sql)?.execute(values)?)
    }

    /// Makes "the statement changes a row" a precondition.
    pub fn execute_or_stale(&self, sql: &str, values: impl Params) -> Applied {
        if self.execute(sql, values)? == 0 { Err(Conflict::Stale.into()) } else { Ok(()) }
    }

    pub fn all<T: FromRow>(&self, sql: &str, values: impl Params) -> Result<Vec<T>> {
        self.prepare_cached(sql)?.query_and_then(values, |row| decode(row))?.collect()
    }

    pub fn first<T: FromRow>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        self.prepare_cached(sql)?.query_and_then(values, |row| decode(row))?.next().transpose()
    }

    pub fn one<T: FromRow>(&self, sql: &str, values: impl Params) -> Result<T> {
        self.first(sql, values)?.ok_or_else(|| damaged("a row is missing"))
    }

    pub fn exists(&self, sql: &str, values: impl Params) -> Result<bool> {
        Ok(self.prepare_cached(sql)?.exists(values)?)
    }

    /// Like rusqlite's own transactions, but with statements that are prepared once. A panic rolls
    /// back, as an error does.
    pub fn in_transaction<T>(&self, begin: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.execute(begin, [])?;
        let commit = || work().and_then(|value| self.execute("COMMIT", []).map(|_| value));
        let result = catch_blocking_panic("a transaction", commit);
        if !self.is_autocommit() {
            self.execute("ROLLBACK", [])?;
        }
        result?
    }
}

impl Deref for Database {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        &self.0
    }
}

impl rows::Row for Row<'_> {
    fn cell(&self, index: usize) -> Result<Cell<'_>> {
        match self.get_ref(index)? {
            ValueRef::Null => Ok(Cell::Null),
            ValueRef::Integer(number) => Ok(Cell::Number(number)),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Ok(Cell::Bytes(bytes)),
            ValueRef::Real(_) => Err(damaged("a number has a fraction")),
        }
    }
}
