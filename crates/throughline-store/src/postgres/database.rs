//! The connection pools, and how a statement is sent, timed out and retried.

use std::error::Error;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use deadpool_postgres::{Hook, Manager, Object, Pool, PoolError};
use serde_json::{Value, json};
use throughline_protocol::Timestamp;
use tokio::time::timeout;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, ToSql, Type};
use tokio_postgres::{Client, Row};

use super::changes::bytea;
use super::statement::Statement;
use super::texts::Texts;
use super::{Address, schema, tls};
use crate::rows::{self, Cell, FromRow, damaged, decode};
use crate::{NodeId, OpenError, Result, StoreError, TenantKey};

const READ_CONNECTIONS: usize = 8;

/// For the writer and the heartbeat, which must never wait behind reads.
const RESERVED_CONNECTIONS: usize = 2;

/// How long to wait for a connection.
pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Longer than the server's lock timeout, so this is reached only if the server is silent.
pub(super) const STATEMENT_TIMEOUT: Duration = Duration::from_secs(6);

/// A statement's time limit grows by a second for each so many bytes that it sends.
const SLOWEST_BYTES_PER_SECOND: usize = 4 << 20;

/// A connection's buffers never shrink, so one that has carried more than this at once is closed.
const LARGEST_KEPT_BUFFER: usize = 8 << 20;

pub(super) struct Database {
    reads: Pool,
    reserved: Pool,
    /// This process's id as a writer and, if it serves, as a node.
    pub id: NodeId,
    /// The number of a batch whose outcome is unknown, or 0. It must be fenced before the next
    /// read.
    in_doubt: AtomicI64,
}

/// Why a statement failed, and what is known of its effect.
#[derive(Debug)]
pub(super) struct Failure {
    pub outcome: Outcome,
    timed_out: bool,
    message: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Outcome {
    NotSent,
    RolledBack(SqlState),
    /// The connection broke or timed out, so the statement may have committed.
    Unknown,
}

impl Failure {
    fn timeout(outcome: Outcome) -> Self {
        Self { outcome, timed_out: true, message: "the server did not answer in time".to_owned() }
    }
}

impl From<Failure> for StoreError {
    fn from(failure: Failure) -> Self {
        Self::Unavailable(failure.message)
    }
}

impl From<Failure> for OpenError {
    fn from(failure: Failure) -> Self {
        Self::Database(failure.message)
    }
}

impl From<tokio_postgres::Error> for Failure {
    /// Takes only the server's main message, since its details can quote users' data.
    fn from(error: tokio_postgres::Error) -> Self {
        let refusal = error.as_db_error();
        let rolled_back =
            refusal.filter(|refusal| refusal.parsed_severity() == Some(Severity::Error));
        let message = match (refusal, error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        let state = rolled_back.map(|refusal| refusal.code().clone());
        let outcome = state.map_or(Outcome::Unknown, Outcome::RolledBack);
        Self { outcome, timed_out: false, message }
    }
}

impl Database {
    pub async fn connect(address: &Address) -> Result<Self, OpenError> {
        let connector = tls::connector(address)?;
        let pool = |size| {
            let manager = Manager::new(address.config.clone(), connector.clone());
            let builder =
                Pool::builder(manager).max_size(size).post_create(end_abandoned_statements());
            builder.build().map_err(|error| OpenError::Database(error.to_string()))
        };
        let (reads, reserved) = (pool(READ_CONNECTIONS)?, pool(RESERVED_CONNECTIONS)?);
        let client = connection(&reserved).await?;
        check_isolation(&client).await?;
        schema::migrate(&client).await?;
        let id = NodeId(select(&client, "SELECT nextval('throughline.node_ids')").await?);
        Ok(Self { reads, reserved, id, in_doubt: AtomicI64::new(0) })
    }

    /// Runs a statement that is safe to repeat. A batch that is in doubt is fenced first, so what
    /// this reads is final.
    pub async fn rows(&self, sql: &str, args: &[Arg]) -> Result<Vec<Row>> {
        let in_doubt = self.in_doubt.load(Ordering::SeqCst);
        if in_doubt != 0 {
            self.try_fence(&self.reads, in_doubt).await?;
        }
        match run(&self.reads, sql, args, STATEMENT_TIMEOUT).await {
            // A connection can die unnoticed while it is idle.
            Err(failure) if failure.outcome == Outcome::Unknown && !failure.timed_out => {
                self.drop_idle_connections();
                Ok(run(&self.reads, sql, args, STATEMENT_TIMEOUT).await?)
            }
            rows => Ok(rows?),
        }
    }

    pub async fn all<T: FromRow>(&self, sql: &str, args: &[Arg]) -> Result<Vec<T>> {
        self.rows(sql, args).await?.iter().map(|row| decode(row)).collect()
    }

    pub async fn first<T: FromRow>(&self, sql: &str, args: &[Arg]) -> Result<Option<T>> {
        self.rows(sql, args).await?.first().map(|row| decode(row)).transpose()
    }

    pub async fn one<T: FromRow>(&self, sql: &str, args: &[Arg]) -> Result<T> {
        self.first(sql, args).await?.ok_or_else(|| damaged("a row is missing"))
    }

    /// Runs a write that belongs to no change and is safe to repeat. Returns its count of rows.
    pub async fn execute(&self, statement: Statement) -> Result<usize> {
        let sql =
            "SELECT throughline.execute_statement($1::jsonb) FROM throughline.require_schema($2)";
        self.one(sql, args![json!(statement), schema::id()]).await
    }

    /// Runs a statement once, on a connection that reads cannot take.
    pub async fn run_reserved(
        &self,
        sql: &str,
        args: &[Arg],
        time_limit: Duration,
    ) -> Result<Vec<Row>, Failure> {
        let rows = run(&self.reserved, sql, args, time_limit).await;
        if rows.as_ref().is_err_and(|failure| failure.outcome == Outcome::Unknown) {
            self.drop_idle_connections();
        }
        rows
    }

    /// Fences a batch whose reply was lost: waits for it if it is running, and otherwise keeps it
    /// from ever starting. If the database is away, the next read does that. Returns true only if
    /// the batch certainly did not commit and never will.
    pub async fn fence(&self, batch: i64) -> bool {
        self.try_fence(&self.reserved, batch).await.unwrap_or_else(|_| {
            self.in_doubt.store(batch, Ordering::SeqCst);
            false
        })
    }

    /// Makes the outcome of this batch and of every earlier one final. Returns true if this one did
    /// not commit.
    async fn try_fence(&self, pool: &Pool, batch: i64) -> Result<bool> {
        let sql = "SELECT throughline.advance_writer($1, $2) FROM throughline.require_schema($3)";
        let rows = run(pool, sql, args![self.id.0, batch, schema::id()], STATEMENT_TIMEOUT).await?;
        let _ = self.in_doubt.compare_exchange(batch, 0, Ordering::SeqCst, Ordering::SeqCst);
        rows.first().map_or(Ok(false), |row| decode(row))
    }

    /// What broke one connection has most likely broken the others.
    fn drop_idle_connections(&self) {
        for pool in [&self.reads, &self.reserved] {
            pool.retain(|_, _| false);
        }
    }
}

/// Has the server end a statement whose client has gone. By default one that waits for a lock does
/// not notice, and timed-out statements would in time use up the server's connections. Cancel
/// requests are no alternative: they can crash PgBouncer 1.18, and expose a commit before a
/// synchronous replica has it.
fn end_abandoned_statements() -> Hook {
    Hook::async_fn(|client, _| {
        Box::pin(async {
            // Not every operating system lets the server do this.
            let _ = client.batch_execute("SET client_connection_check_interval = '1s'").await;
            Ok(())
        })
    })
}

/// A batch must see what was committed while it waited for its locks.
async fn check_isolation(client: &Client) -> Result<(), OpenError> {
    let isolation: String =
        select(client, "SELECT current_setting('transaction_isolation')").await?;
    match isolation.as_str() {
        "read committed" | "read uncommitted" => Ok(()),
        other => Err(OpenError::Database(format!(
            "its transactions are {other}; run \
             ALTER ROLE CURRENT_USER SET default_transaction_isolation = 'read committed'"
        ))),
    }
}

/// Reads one row while the database is being opened.
pub(super) async fn select<T: FromRow>(client: &Client, sql: &str) -> Result<T, OpenError> {
    Ok(decode(&client.query_typed_one(sql, &[]).await.map_err(Failure::from)?)?)
}

async fn connection(pool: &Pool) -> Result<Object, Failure> {
    let not_sent = |message| Failure { outcome: Outcome::NotSent, timed_out: false, message };
    match timeout(CONNECT_TIMEOUT, pool.get()).await {
        Ok(Ok(client)) => Ok(client),
        Ok(Err(PoolError::Backend(error))) => Err(not_sent(Failure::from(error).message)),
        Ok(Err(error)) => Err(not_sent(error.to_string())),
        Err(_) => Err(Failure::timeout(Outcome::NotSent)),
    }
}

async fn run(
    pool: &Pool,
    sql: &str,
    args: &[Arg],
    time_limit: Duration,
) -> Result<Vec<Row>, Failure> {
    let client = connection(pool).await?;
    let sent: usize = args.iter().map(Arg::bulk).sum();
    let time_limit = time_limit + Duration::from_secs((sent / SLOWEST_BYTES_PER_SECOND) as u64);
    let args: Vec<_> = args.iter().map(Arg::typed).collect();
    let failure = match timeout(time_limit, client.query_typed(sql, &args)).await {
        Ok(Ok(rows)) => {
            if rows.iter().map(Row::raw_size_bytes).fold(sent, usize::max) > LARGEST_KEPT_BUFFER {
                drop(Object::take(client));
            }
            return Ok(rows);
        }
        Ok(Err(error)) => Failure::from(error),
        Err(_) => Failure::timeout(Outcome::Unknown),
    };
    if failure.outcome == Outcome::Unknown || sent > LARGEST_KEPT_BUFFER {
        drop(Object::take(client));
    }
    Err(failure)
}

impl rows::Row for Row {
    fn cell(&self, index: usize) -> Result<Cell<'_>> {
        Ok(self.try_get::<_, Option<Cell>>(index).map_err(damaged)?.unwrap_or(Cell::Null))
    }
}

impl<'a> FromSql<'a> for Cell<'a> {
    fn from_sql(kind: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(match *kind {
            Type::INT8 => Self::Number(FromSql::from_sql(kind, raw)?),
            Type::BOOL => Self::Number(bool::from_sql(kind, raw)?.into()),
            Type::INT8_ARRAY => Self::Numbers(FromSql::from_sql(kind, raw)?),
            _ => Self::Bytes(raw),
        })
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

/// A statement's parameter. Its type goes with it, so that no statement has to be prepared.
pub(super) enum Arg {
    Number(Option<i64>),
    Numbers(Vec<i64>),
    Flag(bool),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
    Texts(Texts),
}

macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::postgres::database::Arg::from($value)),*] };
}
pub(super) use args;

impl Arg {
    pub fn typed(&self) -> (&(dyn ToSql + Sync), Type) {
        match self {
            Self::Number(number) => (number, Type::INT8),
            Self::Numbers(numbers) => (numbers, Type::INT8_ARRAY),
            Self::Flag(flag) => (flag, Type::BOOL),
            Self::Text(text) => (text, Type::TEXT),
            Self::Bytes(bytes) => (bytes, Type::BYTEA),
            Self::Texts(texts) => (texts, Type::BYTEA_ARRAY),
        }
    }

    /// The value as PostgreSQL reads it from text. Returns `None` for null.
    pub fn to_text(&self) -> Option<String> {
        let array = |items: Vec<String>| Some(format!("{{{}}}", items.join(",")));
        match self {
            Self::Number(number) => number.map(|number| number.to_string()),
            Self::Numbers(numbers) => array(numbers.iter().map(i64::to_string).collect()),
            Self::Flag(flag) => Some(flag.to_string()),
            Self::Text(text) => text.clone(),
            Self::Bytes(bytes) => bytes.as_ref().map(bytea),
            Self::Texts(texts) => {
                array(texts.iter().map(|text| format!("\\{}", bytea(text))).collect())
            }
        }
    }

    fn bulk(&self) -> usize {
        match self {
            Self::Text(Some(text)) => text.len(),
            Self::Texts(texts) => texts.bytes(),
            _ => 0,
        }
    }
}

/// PostgreSQL's text cannot hold NUL. No stored name has one, so a name that does must only find
/// nothing, and not fail its statement.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{1}")
}

macro_rules! arg_from {
    ($($type:ty: $convert:expr;)+) => {$(
        impl From<$type> for Arg {
            fn from(value: $type) -> Self {
                $convert(value)
            }
        }
    )+};
}

arg_from! {
    i64: |number| Arg::Number(Some(number));
    Option<i64>: Arg::Number;
    u32: |number: u32| Arg::Number(Some(number.into()));
    // Capped, so that adding to a count in SQL cannot overflow.
    usize: |count: usize| Arg::Number(Some(count.min(1 << 40) as i64));
    Vec<i64>: Arg::Numbers;
    bool: Arg::Flag;
    &str: |text| Arg::Text(Some(storable(text)));
    &String: |text: &String| Arg::from(text.as_str());
    Option<&str>: |text: Option<&str>| Arg::Text(text.map(storable));
    Value: |json: Value| Arg::Text(Some(json.to_string()));
    &[u8]: |bytes: &[u8]| Arg::Bytes(Some(bytes.to_vec()));
    Option<&[u8]>: |bytes: Option<&[u8]>| Arg::Bytes(bytes.map(<[u8]>::to_vec));
    TenantKey: |tenant: TenantKey| Arg::from(tenant.0);
    NodeId: |node: NodeId| Arg::from(node.0);
    Timestamp: |time: Timestamp| Arg::from(time.millis());
    Option<Timestamp>: |time: Option<Timestamp>| Arg::Number(time.map(Timestamp::millis));
}
