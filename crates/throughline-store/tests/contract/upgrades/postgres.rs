use std::sync::Arc;
use std::time::Duration;

use throughline_store::postgres::{Address, PostgresStore};
use throughline_testbed::{Postgres, PostgresDatabase};
use tokio_postgres::NoTls;

use super::*;
use crate::databases;

const FORMAT_1: &str = concat!(
    include_str!("../../../src/postgres/migrations/001_tables.sql"),
    include_str!("../../../src/postgres/migrations/001_writes.sql"),
    include_str!("../../../src/postgres/migrations/001_triggers.sql"),
    include_str!("../../../src/postgres/migrations/001_joint.sql"),
    include_str!("../../../src/postgres/migrations/001_commit.sql"),
    include_str!("../../../src/postgres/migrations/001_upkeep.sql"),
);

const OLD_BATCH: &str = r#"CALL throughline.commit_batch(77, 1, '{1}', '[{"kind": "put_secret",
    "tenant": 1, "time": 0, "name": "OLD", "sealed": "\\x00"}]'::jsonb)"#;

/// Every other way in which the node 77 of format 1 writes.
const OLD_WRITES: &[&str] = &[
    "SELECT * FROM throughline.heartbeat(77, 1, 6000)",
    "SELECT throughline.advance_writer(77, 2)",
    "SELECT throughline.leave(77)",
    "SELECT throughline.ensure_tenant('new')",
    "SELECT throughline.ensure_entity(1, 'new')",
    "SELECT throughline.prune_runs(9, 9)",
    "SELECT throughline.prune_subscriptions(9, 9)",
    "UPDATE throughline.host SET master_key_id = coalesce(master_key_id, 'old')",
    "WITH nudged AS (INSERT INTO throughline.nudges VALUES (77, 'subscription', 1, 1, 1))
     UPDATE throughline.lanes l SET node = 77, version = version + 1",
    "WITH deleted AS (DELETE FROM throughline.receipts RETURNING 1) SELECT count(*) FROM deleted",
    "WITH deleted AS (DELETE FROM throughline.attempts RETURNING 1) SELECT count(*) FROM deleted",
    "WITH deleted AS (DELETE FROM throughline.gaps RETURNING 1) SELECT count(*) FROM deleted",
];

/// Runs statements on a connection of their own, as the role that a node has.
fn run(database: &PostgresDatabase, sql: &str) -> impl Future<Output = Result<(), String>> + use<> {
    let (url, sql) = (database.url(), sql.to_owned());
    let task = tokio::spawn(async move {
        let (client, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
        tokio::spawn(connection);
        client.batch_execute(&sql).await.map_err(|error| error.as_db_error().unwrap().to_string())
    });
    async { task.await.unwrap() }
}

async fn of_format_1() -> PostgresDatabase {
    let database = Postgres::shared().database();
    let sql = format!(
        r"CREATE SCHEMA throughline; SET search_path = throughline; {FORMAT_1}
          UPDATE host SET version = 1;
          SELECT ensure_entity(ensure_tenant('acme'), 'pay'), heartbeat(77, 0, 600000);
          UPDATE heads SET position = 5000;
          INSERT INTO runs VALUES (1, 1, 1001, 1, 1, 1, 4, 77, NULL, NULL, true, 'running'),
                                  (1, 9, 1009, 1, 1, 1, 0, 77, NULL, 0, false, 'completed');
          INSERT INTO inheritances VALUES (1, 1, '\x{}');
          INSERT INTO log VALUES (1, 5000, 1001, 0, 1, 0, 1, 3, 1, NULL, NULL, NULL, false, '\x{}');
          INSERT INTO subscriptions VALUES (1, 1, 1, 1, NULL, 1, 0, 'ann', NULL, '')",
        hex(&inheritance()),
        hex(OWN_ENTRY),
    );
    run(&database, &sql).await.unwrap();
    database
}

/// Starts a node of this release.
fn upgrade(
    database: &PostgresDatabase,
) -> impl Future<Output = Result<PostgresStore, OpenError>> + use<> {
    let address = Address::parse(&database.url()).unwrap();
    let task = tokio::spawn(async move { PostgresStore::open(&address, Role::Serve).await });
    async { task.await.unwrap() }
}

const WAITING: &str =
    "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";

async fn until_waiting(database: &PostgresDatabase, sessions: usize) {
    for _ in 0..3000 {
        if database.sql(&format!("SELECT count(*) {WAITING}")) == sessions.to_string() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("{sessions} sessions never waited");
}

/// Holds an upgrade after it has done all its work, until the result is dropped.
fn hold_the_upgrade_at_its_end(database: &PostgresDatabase) -> impl Send + use<> {
    database.sql(
        "CREATE FUNCTION public.wait() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
         AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
         CREATE TRIGGER wait AFTER UPDATE OF version ON throughline.host EXECUTE FUNCTION public.wait()",
    );
    database.hold("SELECT pg_advisory_xact_lock(1)")
}

async fn acme(database: &PostgresDatabase) -> Client {
    Client::of(&databases::node(database).await, "acme").await
}

fn assert_refused(sql: &str, outcome: Result<(), String>) {
    let error = outcome.expect_err(sql);
    assert!(error.contains("it has been upgraded to format"), "{sql}: {error}");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_database_opens_whole_and_the_old_nodes_leases_end() {
    let database = of_format_1().await;
    finish_the_run(&acme(&database).await).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_old_node_writes_nothing_after_the_upgrade() {
    let (old, upgraded) = (of_format_1().await, of_format_1().await);
    upgrade(&upgraded).await.unwrap().leave().await;
    let before = upgraded.dump();
    for sql in [&OLD_BATCH].into_iter().chain(OLD_WRITES) {
        run(&old, sql).await.unwrap();
        assert_refused(sql, run(&upgraded, sql).await);
    }
    assert_eq!(upgraded.dump(), before);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_old_write_that_waited_for_the_upgrades_locks_fails() {
    let database = of_format_1().await;
    let obstacle = hold_the_upgrade_at_its_end(&database);
    let upgraded = upgrade(&database);
    until_waiting(&database, 1).await;
    let writes = [&OLD_BATCH].into_iter().chain(OLD_WRITES).map(|sql| (sql, run(&database, sql)));
    let writes: Vec<_> = writes.collect();
    until_waiting(&database, 1 + writes.len()).await;

    drop(obstacle);
    upgraded.await.unwrap();
    for (sql, outcome) in writes {
        // One whose routine was dropped under it may fail with another message.
        outcome.await.expect_err(sql);
    }
    finish_the_run(&acme(&database).await).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_old_batch_that_is_under_way_commits_before_the_upgrade() {
    let database = of_format_1().await;
    let obstacle = database.hold("SELECT FROM throughline.heads FOR UPDATE");
    let batch = run(&database, OLD_BATCH);
    until_waiting(&database, 1).await;
    let upgraded = upgrade(&database);
    until_waiting(&database, 2).await;

    drop(obstacle);
    batch.await.unwrap();
    let secret = upgraded.await.unwrap().secret(TenantKey(1), "OLD").await;
    assert!(secret.unwrap().is_some());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_upgrade_gives_way_to_the_old_nodes_while_a_backup_holds_a_table() {
    let database = of_format_1().await;
    let backup = database.hold("LOCK throughline.runs IN ACCESS SHARE MODE");
    let upgraded = upgrade(&database);
    until_waiting(&database, 1).await;
    run(&database, OLD_WRITES[0]).await.unwrap();
    drop(backup);
    upgraded.await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn an_upgrade_that_is_killed_leaves_the_old_format_whole() {
    let database = of_format_1().await;
    let (obstacle, before) = (hold_the_upgrade_at_its_end(&database), database.dump());
    let killed = upgrade(&database);
    until_waiting(&database, 1).await;
    database.sql(&format!("SELECT pg_terminate_backend(pid) {WAITING}"));
    assert!(killed.await.is_err());

    drop(obstacle);
    assert_eq!(database.dump(), before);
    run(&database, OLD_BATCH).await.unwrap();
    finish_the_run(&acme(&database).await).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_later_format_stops_this_release_in_the_same_way() {
    let (store, database) = databases::postgres().await;
    let (acme, cluster) = (Client::of(&store, "acme").await, store.cluster().unwrap());
    database.sql("UPDATE throughline.host SET version = 99");
    // The lock waits for a heartbeat that is under way.
    database.sql("BEGIN; LOCK throughline.host; DELETE FROM throughline.nodes; COMMIT");
    let before = database.dump();

    let commit = store.commit(acme.change(acme.publication([app_event("orders", "{}")]))).await;
    assert_refused("a commit", commit.map(drop).map_err(|error| error.to_string()));
    for outcome in [
        store.ensure_tenant("new").await.map(drop),
        store.ensure_entity(&acme.tenant, "new").await.map(drop),
        store.prune(Expiring::EndedRuns, at(0), 9).await.map(drop),
        store.prune(Expiring::IdempotencyRecords, at(0), 9).await.map(drop),
        cluster.claim_subscriptions(9).await.map(drop),
        store.check_writable().await,
    ] {
        assert_refused("a write", outcome.map_err(|error| error.to_string()));
    }
    assert!(matches!(upgrade(&database).await, Err(OpenError::Newer { found: 99, .. })));
    assert_eq!(database.dump(), before);
}

/// Makes the database look as if `release` had installed routines that differ from this release's.
fn install_other_routines(database: &PostgresDatabase, release: &str) {
    database.sql(&format!(
        "BEGIN; LOCK throughline.host; DELETE FROM throughline.nodes;
         UPDATE throughline.host SET routines = 7, release = '{release}';
         DROP FUNCTION throughline.write_run; COMMIT"
    ));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn routines_that_differ_are_replaced_and_the_nodes_that_used_them_stop_writing() {
    for release in ["0.0.9", env!("CARGO_PKG_VERSION")] {
        let database = Postgres::shared().database();
        upgrade(&database).await.unwrap().leave().await;
        install_other_routines(&database, release);
        let heartbeat = "SELECT throughline.heartbeat(77, 1, 6000, '{2, 7}')";
        run(&database, heartbeat).await.unwrap();

        let (acme, _) = tokio::join!(acme(&database), acme(&database));
        acme.run("pay", 1).await.append(&[event("started")]).await;
        let refusal = run(&database, heartbeat).await.unwrap_err();
        assert!(refusal.contains("upgraded to the routines of release"), "{refusal}");
        assert_eq!(database.sql("SELECT count(*) FROM throughline.nodes WHERE id = 77"), "0");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_routines_of_a_later_release_are_left_alone() {
    let (store, database) = databases::postgres().await;
    let acme = Client::of(&store, "acme").await;
    install_other_routines(&database, "999.0.0");
    let before = database.dump();

    let put = Write::PutVar { name: "A".to_owned(), value: "1".to_owned() };
    let refusal = store.commit(acme.change(put)).await.unwrap_err().to_string();
    assert!(refusal.contains("the routines of release 999.0.0"), "{refusal}");
    assert!(matches!(upgrade(&database).await, Err(OpenError::NewerRelease(_))));
    assert_eq!(database.dump(), before);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_later_release_with_the_same_routines_shares_the_database() {
    let (store, database) = databases::postgres().await;
    database.sql("UPDATE throughline.host SET release = '999.0.0'");
    upgrade(&database).await.unwrap();
    store.ensure_tenant("acme").await.unwrap();
    assert_eq!(database.sql("SELECT count(*) FROM throughline.live_nodes"), "2");
}

#[tokio::test]
async fn events_that_never_arrived_become_undelivered() {
    let database = of_format_1().await;
    let sql = format!(
        "SET search_path = throughline;
         INSERT INTO subscriptions VALUES (1, 7, 1, 1, 1, 1, NULL, 'ann', NULL, '{{}}');
         INSERT INTO lanes VALUES (1, 7, 77, 0, 60, 0, 0, '');
         INSERT INTO deliveries VALUES (1, 7, 1, 50, 1, 1, 0, false);
         INSERT INTO attempts (tenant, subscription, position, salt, number, redelivery, time, millis, verdict, status_code)
         SELECT 1, 7, column1, 1, column2, column3, 0, 0, column4, 500 FROM (VALUES {ATTEMPTS}) a"
    );
    run(&database, &sql).await.unwrap();
    let store: Arc<dyn Store> = Arc::new(upgrade(&database).await.unwrap());
    check_the_undelivered(&Client::of(&store, "acme").await).await;
}
