//! Copies a SQLite database into an empty PostgreSQL one, keeping every key, position and id.
//!
//! The copy is one transaction, so one that is interrupted leaves nothing and can be run again.

use std::path::Path;
use std::pin::pin;

use bytes::Bytes;
use futures_util::SinkExt;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use throughline_protocol::EventId;
use tokio_postgres::Transaction;
use tokio_postgres::types::Type;

use super::changes::bytea;
use super::database::Failure;
use super::{Address, schema, tls};
use crate::{OpenError, sqlite};

const CHUNK_BYTES: usize = 256 << 10;

/// Each table, with the SQLite query that fills it. A result's name is the column that it fills.
/// Node 0 never has a lease, so the first node to start takes over every call and subscription.
const TABLES: &[(&str, &str)] = &[
    ("tenants", "SELECT key, name FROM tenants"),
    (
        "heads",
        "SELECT key AS tenant, max(floor,
                    (SELECT ifnull(max(position), 0) FROM log WHERE tenant = t.key AND run IS NOT NULL),
                    (SELECT ifnull(max(position), 0) FROM log WHERE tenant = t.key AND run IS NULL)) AS position,
                floor, pruned_position, pruned_salt, published_position, published_salt FROM tenants t",
    ),
    ("api_keys", "SELECT * FROM api_keys"),
    (
        "entities",
        "SELECT key, tenant, name, publishes, pruned_position, pruned_salt, max(pruned_events, ifnull(
                    (SELECT source_seq + events FROM log WHERE source = e.key ORDER BY position DESC LIMIT 1), 0)
                ) AS next_seq FROM entities e",
    ),
    (
        "entity_settings",
        "SELECT tenant, entity, public, public_chat, CAST(profile AS BLOB) AS profile, CAST(gates AS BLOB) AS gates
         FROM entity_settings JOIN entities ON key = entity",
    ),
    ("secrets", "SELECT * FROM secrets"),
    ("vars", "SELECT tenant, name, updated_at, CAST(value AS BLOB) AS value FROM vars"),
    ("workflows", "SELECT tenant, w.* FROM workflows w JOIN entities ON key = entity"),
    (
        "revisions",
        "SELECT tenant, workflow, number, created_at, CAST(definition AS BLOB) AS definition,
                CAST(source AS BLOB) AS source FROM revisions JOIN entities ON key = workflow",
    ),
    (
        "runs",
        "SELECT key, salt, tenant, workflow, revision, scope, version, status, next_sequence, wake_at, calling, ended_at,
                delivery, log_bytes, deferred_queue, deferred_since, deferred_bytes, root, descendants, 0 AS node FROM runs",
    ),
    ("run_summaries", "SELECT tenant, run, CAST(summary AS BLOB) AS summary FROM run_summaries JOIN runs ON key = run"),
    ("pruned_runs", "SELECT * FROM pruned_runs"),
    ("erased_firings", "SELECT * FROM erased_firings"),
    ("accounts", "SELECT * FROM accounts"),
    ("account_runs", "SELECT * FROM account_runs"),
    ("run_tags", "SELECT * FROM run_tags"),
    ("files", "SELECT * FROM files"),
    ("file_chunks", "SELECT tenant, c.* FROM file_chunks c CROSS JOIN files ON key = file"),
    ("run_files", "SELECT tenant, r.* FROM run_files r CROSS JOIN files ON key = file"),
    ("shared_state", "SELECT * FROM shared_state"),
    ("triggers", "SELECT *, 0 AS node FROM triggers"),
    (
        "trigger_counts",
        "SELECT tenant, workflow, name, reason, count, last_at, CAST(message AS BLOB) AS message, write_id FROM trigger_counts",
    ),
    (
        "event_indexes",
        "SELECT id, tenant, source, CAST(selector AS BLOB) AS selector, start, mark, is_due, kept_to, gap_mark, gap_end FROM event_indexes",
    ),
    ("indexed_events", "SELECT * FROM indexed_events"),
    ("search_blocks", "SELECT * FROM search_blocks"),
    ("search_buckets", "SELECT * FROM search_buckets"),
    ("watches", "SELECT * FROM watches"),
    ("queue", "SELECT tenant, q.* FROM queue q CROSS JOIN entities e ON e.key = workflow"),
    (
        "log",
        "SELECT position, salt, time, tenant, source, source_seq, run, sequence, events, chat, audience_tenant,
                audience_name, addressee, CAST(text_of(lines, text_bytes, compressed) AS BLOB) AS lines FROM log",
    ),
    (
        "inherited_parts",
        "SELECT tenant, run, position, i.next_sequence, CAST(lines AS BLOB) AS lines
         FROM inherited_parts i JOIN runs ON key = run",
    ),
    (
        "receipts",
        "SELECT tenant, slot, request, created_at, reply, NULL AS event_positions, NULL AS event_salts FROM receipts",
    ),
    (
        "subscriptions",
        "SELECT key, salt, tenant, owner, feed, source, identity, revision, ended_at, CAST(terms AS BLOB) AS terms
         FROM subscriptions",
    ),
    ("lanes", "SELECT tenant, l.*, 0 AS node FROM lanes l JOIN subscriptions ON key = subscription"),
    ("deliveries", "SELECT tenant, d.* FROM deliveries d CROSS JOIN subscriptions s ON s.key = subscription"),
    ("attempts", "SELECT tenant, a.* FROM attempts a CROSS JOIN subscriptions s ON s.key = subscription"),
    ("gaps", "SELECT tenant, g.* FROM gaps g JOIN subscriptions ON key = subscription"),
    (
        "undelivered",
        "SELECT tenant, u.* FROM undelivered u CROSS JOIN gaps g ON g.list = u.list CROSS JOIN subscriptions ON key = subscription",
    ),
];

const TABLES_WITH_COUNTERS: [&str; 7] =
    ["tenants", "api_keys", "entities", "triggers", "queue", "deliveries", "attempts"];

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("cannot read the source: {0}")]
    Source(OpenError),
    #[error("cannot write the target: {0}")]
    Target(OpenError),
    #[error("the target already holds other data; give it an empty database")]
    NotEmpty,
}

impl From<rusqlite::Error> for ImportError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Source(error.into())
    }
}

impl From<tokio_postgres::Error> for ImportError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Target(Failure::from(error).into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Imported {
    Rows(u64),
    /// The target is a finished copy of this very source.
    Already,
}

/// `progress` is told the table, the rows copied so far, and the rows in all. No host may be serving
/// the file, and none can start to until this returns.
pub async fn import(
    from: &Path,
    to: &Address,
    master_key_id: &str,
    mut progress: impl FnMut(&str, u64, u64),
) -> Result<Imported, ImportError> {
    let (source, _lock) = sqlite::open_for_copy(from).map_err(ImportError::Source)?;
    let (mut client, connection) =
        to.config.connect(tls::connector(to).map_err(ImportError::Target)?).await?;
    tokio::spawn(connection);
    schema::migrate(&client).await.map_err(ImportError::Target)?;

    let sql = "SELECT epoch || ' ' || (SELECT ifnull(max(position), 0) FROM log) || ' '
                      || (SELECT ifnull(group_concat(id), '') FROM (SELECT id FROM api_keys ORDER BY key DESC LIMIT 1)) FROM host";
    let fingerprint: String = source.query_row(sql, [], |row| row.get(0))?;
    let target = client.transaction().await?;
    let sql = "SET LOCAL search_path = throughline; SET LOCAL statement_timeout = 0;
               SELECT set_config(name, 'on', true) FROM pg_settings WHERE name = 'synchronous_commit' AND setting = 'off';
               LOCK host, tenants IN EXCLUSIVE MODE";
    target.batch_execute(sql).await?;
    target.execute_typed("SELECT require_schema($1)", &[(&schema::id(), Type::INT8_ARRAY)]).await?;
    let sql = "SELECT copied_from, EXISTS (SELECT FROM tenants) FROM host";
    let found = target.query_typed_one(sql, &[]).await?;
    match (found.try_get::<_, Option<&str>>(0)?, found.try_get(1)?) {
        (Some(earlier), _) if earlier == fingerprint => return Ok(Imported::Already),
        (_, true) => return Err(ImportError::NotEmpty),
        (_, false) => {}
    }

    let (mut total, mut copied) = (0, 0);
    for (_, query) in TABLES {
        let sql = format!("SELECT count(*) FROM ({query})");
        total += source.query_row(&sql, [], |row| row.get(0).map(i64::unsigned_abs))?;
    }
    for &(table, query) in TABLES {
        let report = |rows| progress(table, copied + rows, total);
        copied += copy(&source, &target, table, query, report).await?;
    }
    for table in TABLES_WITH_COUNTERS {
        let sql = format!(
            "SELECT setval(pg_get_serial_sequence('{table}', 'key'), max(key)) FROM {table}"
        );
        target.batch_execute(&sql).await?;
    }
    let sql = "UPDATE host SET copied_from = $1, master_key_id = $2";
    target.execute_typed(sql, &[(&fingerprint, Type::TEXT), (&master_key_id, Type::TEXT)]).await?;
    let sql = "ANALYZE runs, log, receipts, attempts, entities, subscriptions, lanes";
    target.batch_execute(sql).await?;
    target.commit().await?;
    Ok(Imported::Rows(copied))
}

async fn copy(
    source: &Connection,
    target: &Transaction<'_>,
    table: &str,
    query: &str,
    mut progress: impl FnMut(u64),
) -> Result<u64, ImportError> {
    let mut select = source.prepare(query)?;
    let columns = Vec::from_iter(select.column_names()).join(", ");
    let mut sink = pin!(target.copy_in(&format!("COPY {table} ({columns}) FROM STDIN")).await?);
    let (width, mut rows) = (select.column_count(), select.query([])?);
    let (mut chunk, mut count) = (String::new(), 0);
    while let Some(row) = rows.next()? {
        let fields = (0..width).map(|column| row.get_ref(column).map(field));
        let mut fields = fields.collect::<Result<Vec<_>, _>>()?;
        if table == "receipts" {
            fields.splice(4.., reply_fields(row.get_ref(4)?));
        }
        chunk.extend([fields.join("\t").as_str(), "\n"]);
        count += 1;
        if chunk.len() >= CHUNK_BYTES {
            sink.send(Bytes::from(std::mem::take(&mut chunk))).await?;
            progress(count);
        }
    }
    sink.send(Bytes::from(chunk)).await?;
    progress(count);
    Ok(sink.finish().await?)
}

/// A value in the text format of `COPY`.
fn field(value: ValueRef) -> String {
    match value {
        ValueRef::Null => "\\N".to_owned(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Blob(bytes) => format!("\\{}", bytea(bytes)),
        ValueRef::Text(text) => {
            let text = super::database::storable(&String::from_utf8_lossy(text));
            text.replace('\\', "\\\\")
                .replace('\n', "\\n")
                .replace('\r', "\\r")
                .replace('\t', "\\t")
        }
    }
}

/// SQLite keeps an event's id under its key as text, and PostgreSQL as numbers.
fn reply_fields(reply: ValueRef) -> [String; 3] {
    let null = || field(ValueRef::Null);
    match reply.as_blob().ok().and_then(|bytes| EventId::parse(str::from_utf8(bytes).ok()?)) {
        Some(EventId { position, salt }) => {
            [field(ValueRef::Blob(b"")), format!("{{{}}}", position.0), format!("{{{salt}}}")]
        }
        None => [field(reply), null(), null()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_of_a_tenants_data_is_copied_with_its_counter() {
        const OF_THE_CLUSTER: [&str; 5] = ["host", "catalog", "nodes", "writers", "nudges"];
        let migrations = schema::MIGRATIONS.concat();
        for definition in migrations.split("CREATE TABLE ").skip(1) {
            let (name, rest) = definition.split_once(' ').unwrap();
            if migrations.contains(&format!("DROP TABLE {name};")) {
                continue;
            }
            let is_copied = TABLES.iter().any(|(table, _)| *table == name);
            assert_ne!(is_copied, OF_THE_CLUSTER.contains(&name), "{name}");
            let has_counter = rest.split("\nCREATE ").next().unwrap().contains("AS IDENTITY");
            assert_eq!(has_counter, TABLES_WITH_COUNTERS.contains(&name), "{name}");
        }
    }
}
