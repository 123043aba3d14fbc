//! Versioned migrations, safe when several nodes start together and while older ones still run.

use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::columns::Columns;
use super::database::Failure;
use crate::OpenError;

/// A released migration is never edited: a change to a table is a new one at the end. Only the first
/// holds routines, and [`ROUTINES`] replace those.
pub(super) const MIGRATIONS: &[&str] = &[
    concat!(
        include_str!("migrations/001_tables.sql"),
        include_str!("migrations/001_writes.sql"),
        include_str!("migrations/001_triggers.sql"),
        include_str!("migrations/001_joint.sql"),
        include_str!("migrations/001_commit.sql"),
        include_str!("migrations/001_upkeep.sql"),
    ),
    include_str!("migrations/002_large_runs.sql"),
];

/// What this release writes. Each statement that writes names it to `require_format`.
pub(super) const FORMAT: usize = MIGRATIONS.len();

/// Installed afresh whenever the format is raised. So they are edited in place, and a release that
/// changes one needs a migration, if only an empty one.
const ROUTINES: &str = concat!(
    include_str!("routines/fence.sql"),
    include_str!("routines/writes.sql"),
    include_str!("routines/triggers.sql"),
    include_str!("routines/joint.sql"),
    include_str!("routines/descendants.sql"),
    include_str!("routines/accounts.sql"),
    include_str!("routines/commit.sql"),
    include_str!("routines/reads.sql"),
    include_str!("routines/leases.sql"),
    include_str!("routines/retention.sql"),
);

const DROP_ROUTINES: &str = "DO $$
    DECLARE
        routine regprocedure;
    BEGIN
        FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'throughline'::regnamespace LOOP
            EXECUTE format('DROP ROUTINE %s CASCADE', routine);
        END LOOP;
    END $$;";

/// Lets every write that is under way end, and holds back the rest until they can be refused. All
/// is locked before any work, so that a deadlock with a running node wastes none.
const LOCK_TABLES: &str = "DO $$
    DECLARE
        name text;
    BEGIN
        FOR name IN
            SELECT tablename FROM pg_tables WHERE schemaname = 'throughline'
            ORDER BY tablename <> 'host', tablename <> 'writers', tablename
        LOOP
            EXECUTE format('LOCK %I', name);
        END LOOP;
    END $$;";

/// "THRU"
const LOCK: u32 = 0x5448_5255;

/// How long the running nodes are left in peace after an upgrade could not get its locks.
const LOCK_PAUSE: Duration = Duration::from_secs(1);

pub(super) async fn migrate(client: &Client) -> Result<(), OpenError> {
    loop {
        let found = version(client).await?;
        if found > FORMAT {
            return Err(OpenError::Newer { found, known: FORMAT });
        }
        if found == FORMAT {
            return Ok(());
        }
        if found > 0 {
            tracing::info!("upgrading the database from format {found} to {FORMAT}");
        }
        let Err(error) = client.batch_execute(&upgrade(found)).await else { continue };
        match error.code() {
            Some(&SqlState::ASSERT_FAILURE) => {}
            Some(&SqlState::LOCK_NOT_AVAILABLE | &SqlState::T_R_DEADLOCK_DETECTED) => {
                tracing::warn!("the upgrade waits for another session, such as a backup, to end");
                tokio::time::sleep(LOCK_PAUSE).await;
            }
            _ => return Err(Failure::from(error).into()),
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
/// if another node has migrated in the meantime. It ends every lease, since no node of the old format
/// can write again.
fn upgrade(found: usize) -> String {
    format!(
        "SET LOCAL statement_timeout = 0;
         SELECT pg_advisory_xact_lock({LOCK});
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
         SET LOCAL lock_timeout = '3s';
         SET LOCAL client_min_messages = warning;
         {LOCK_TABLES}
         {DROP_ROUTINES}
         {}
         {DROP_ROUTINES}
         {ROUTINES}
         DELETE FROM nodes;
         UPDATE host SET version = {FORMAT};",
        MIGRATIONS[found..].concat(),
    )
}
