//! Versioned migrations, safe when several nodes start together.

use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::columns::Columns;
use super::database::Failure;
use crate::OpenError;

/// A released migration is never edited: a change to a table or a function is a new one at the end.
pub(super) const MIGRATIONS: &[&str] = &[concat!(
    include_str!("migrations/001_tables.sql"),
    include_str!("migrations/001_writes.sql"),
    include_str!("migrations/001_triggers.sql"),
    include_str!("migrations/001_joint.sql"),
    include_str!("migrations/001_commit.sql"),
    include_str!("migrations/001_upkeep.sql"),
)];

/// "THRU"
const LOCK: u32 = 0x5448_5255;

pub(super) async fn migrate(client: &Client, migrations: &[&str]) -> Result<(), OpenError> {
    loop {
        let (found, known) = (version(client).await?, migrations.len());
        if found > known {
            return Err(OpenError::Newer { found, known });
        }
        if found == known {
            return Ok(());
        }
        match client.batch_execute(&upgrade(found, migrations)).await {
            Err(error) if error.code() != Some(&SqlState::ASSERT_FAILURE) => {
                return Err(Failure::from(error).into());
            }
            _ => {}
        }
    }
}

/// Only reads, so a database that is refused stays untouched.
async fn version(client: &Client) -> Result<usize, OpenError> {
    let sql =
        "SELECT current_setting('server_encoding'), current_setting('server_version_num')::int,
                      count(*) FILTER (WHERE tablename = 'host') > 0, count(*) > 0
               FROM pg_tables WHERE schemaname = 'throughline'";
    let row = client.query_typed_one(sql, &[]).await.map_err(Failure::from)?;
    let mut row = Columns::of(&row);
    if !matches!(row.next()?, "UTF8" | "SQL_ASCII") {
        return Err(OpenError::Database("its encoding must be UTF8".to_owned()));
    }
    if row.next::<i32>()? < 140_000 {
        return Err(OpenError::Database("PostgreSQL 14 or later is needed".to_owned()));
    }
    match (row.next()?, row.next()?) {
        (false, false) => Ok(0),
        (false, true) => Err(OpenError::Foreign),
        (true, _) => {
            let row =
                client.query_typed_one("SELECT version::bigint FROM throughline.host", &[]).await;
            Ok(Columns::of(&row.map_err(Failure::from)?).count()?)
        }
    }
}

/// One message, and so one transaction. It takes the lock, and gives way with an assertion failure
/// if another node has migrated in the meantime.
fn upgrade(found: usize, migrations: &[&str]) -> String {
    format!(
        "SELECT pg_advisory_xact_lock({LOCK});
         DO $$
         DECLARE
             stored integer := 0;
         BEGIN
             IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'throughline') THEN
                 CREATE SCHEMA throughline;
             ELSIF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'throughline') THEN
                 SELECT version INTO stored FROM throughline.host;
             END IF;
             IF stored <> {found} THEN
                 RAISE assert_failure;
             END IF;
         END $$;
         SELECT set_config('search_path', 'throughline', true);
         {}
         UPDATE host SET version = {};",
        migrations[found..].concat(),
        migrations.len(),
    )
}
