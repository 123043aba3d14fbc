//! Brings a database to this release's schema, which has two parts.
//!
//! Tables come from numbered migrations, and their number is the database's format. Routines come
//! from files that are edited in place, and are replaced whenever they differ from the installed
//! ones. Either is an upgrade: one transaction, after which nodes with another schema can no longer
//! write. A schema is never replaced by that of an earlier release.

use std::sync::LazyLock;
use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::database::{Failure, select};
use crate::{OpenError, digest};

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
    concat!(
        include_str!("migrations/002_large_runs.sql"),
        include_str!("migrations/002_calls.sql"),
        include_str!("migrations/002_search.sql"),
        include_str!("migrations/002_customers.sql"),
        include_str!("migrations/002_trigger_counts.sql"),
        include_str!("migrations/002_watches.sql"),
        include_str!("migrations/002_undelivered.sql"),
    ),
];

const FORMAT: usize = MIGRATIONS.len();

const RELEASE: &str = env!("CARGO_PKG_VERSION");

const ROUTINES: &str = concat!(
    include_str!("routines/fence.sql"),
    include_str!("routines/commit.sql"),
    include_str!("routines/catalog.sql"),
    include_str!("routines/runs.sql"),
    include_str!("routines/publish.sql"),
    include_str!("routines/subscriptions.sql"),
    include_str!("routines/gaps.sql"),
    include_str!("routines/triggers.sql"),
    include_str!("routines/watches.sql"),
    include_str!("routines/queue.sql"),
    include_str!("routines/descendants.sql"),
    include_str!("routines/accounts.sql"),
    include_str!("routines/files.sql"),
    include_str!("routines/reads.sql"),
    include_str!("routines/search.sql"),
    include_str!("routines/leases.sql"),
    include_str!("routines/retention.sql"),
);

/// Comments and indentation are left out, so that editing them stops no running node.
static ROUTINES_DIGEST: LazyLock<i64> = LazyLock::new(|| {
    let code =
        ROUTINES.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("--"));
    i128::from_be_bytes(digest(&Vec::from_iter(code.map(str::as_bytes)))) as i64
});

/// Identifies this release's schema. Every statement that writes passes it to `require_schema`.
pub(super) fn id() -> Vec<i64> {
    vec![FORMAT as i64, *ROUTINES_DIGEST]
}

/// What a database holds. All is zero or empty in a new one, and all but the format in format 1.
#[derive(Default)]
struct Installed {
    format: usize,
    routines_digest: i64,
    /// The release that installed the routines.
    release: String,
}

/// Reads [`Installed`] from `host`, whose columns depend on the format.
const SELECT_INSTALLED: &str =
    "SELECT version::bigint, coalesce((to_jsonb(h)->>'routines')::bigint, 0),
    coalesce(to_jsonb(h)->>'release', '') FROM throughline.host h";

const DROP_ROUTINES: &str = "DO $$
    DECLARE
        routine regprocedure;
    BEGIN
        FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'throughline'::regnamespace LOOP
            EXECUTE format('DROP ROUTINE %s CASCADE', routine);
        END LOOP;
    END $$;";

/// Waits for the writes under way, and blocks later ones until they can be refused. Every table is
/// locked before any work begins, so that a deadlock with a running node wastes none.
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

/// The key of the advisory lock on upgrades: "THRU" in ASCII.
const LOCK: u32 = 0x5448_5255;

/// How long an upgrade that could not get its locks waits, so that running nodes can go on.
const LOCK_PAUSE: Duration = Duration::from_secs(1);

pub(super) async fn migrate(client: &Client) -> Result<(), OpenError> {
    loop {
        let installed = installed(client).await?;
        let found = installed.format;
        if found > FORMAT {
            return Err(OpenError::Newer { found, known: FORMAT });
        } else if found == FORMAT && installed.routines_digest == *ROUTINES_DIGEST {
            return Ok(());
        } else if version_numbers(&installed.release) > version_numbers(RELEASE) {
            return Err(OpenError::NewerRelease(installed.release));
        } else if found == FORMAT {
            tracing::info!("replacing the database's routines with those of this release");
        } else if found > 0 {
            tracing::info!("upgrading the database from format {found} to {FORMAT}");
        }
        let Err(error) = client.batch_execute(&upgrade(&installed)).await else { return Ok(()) };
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

fn version_numbers(release: &str) -> Vec<u64> {
    release.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}

/// Only reads, so a database that is refused stays untouched.
async fn installed(client: &Client) -> Result<Installed, OpenError> {
    let sql = "SELECT current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'),
                      current_setting('server_version_num')::int >= 140000,
                      count(*) FILTER (WHERE tablename = 'host') > 0, count(*) > 0
               FROM pg_tables WHERE schemaname = 'throughline'";
    let (is_utf8, is_recent, has_host, has_tables): (bool, bool, bool, bool) =
        select(client, sql).await?;
    if !is_utf8 {
        Err(OpenError::Database("its encoding must be UTF8".to_owned()))
    } else if !is_recent {
        Err(OpenError::Database("PostgreSQL 14 or later is needed".to_owned()))
    } else if has_host {
        let (format, routines_digest, release) = select(client, SELECT_INSTALLED).await?;
        Ok(Installed { format, routines_digest, release })
    } else if has_tables {
        Err(OpenError::Foreign)
    } else {
        Ok(Installed::default())
    }
}

/// The SQL of an upgrade, which is sent as one message and so is one transaction. It fails with
/// `assert_failure` if another node has upgraded since `from` was read. It ends every lease, since
/// the nodes that hold them can no longer write.
fn upgrade(from: &Installed) -> String {
    let (Installed { format: found, routines_digest: found_digest, .. }, digest) =
        (from, *ROUTINES_DIGEST);
    format!(
        "SET LOCAL statement_timeout = 0;
         SELECT pg_advisory_xact_lock({LOCK});
         DO $$
         DECLARE
             stored_format bigint := 0;
             stored_digest bigint := 0;
             stored_release text;
         BEGIN
             IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'throughline') THEN
                 CREATE SCHEMA throughline;
             ELSIF EXISTS (SELECT FROM pg_tables WHERE schemaname = 'throughline') THEN
                 {SELECT_INSTALLED} INTO stored_format, stored_digest, stored_release;
             END IF;
             IF (stored_format, stored_digest) <> ({found}, {found_digest}) THEN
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
         UPDATE host SET version = {FORMAT}, routines = {digest}, release = '{RELEASE}';",
        MIGRATIONS[*found..].concat(),
    )
}
