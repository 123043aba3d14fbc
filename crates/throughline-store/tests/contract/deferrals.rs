//! Runs that wait for a call's slot.

use std::sync::Arc;

use throughline_store::*;
use throughline_testbed::Postgres;

use crate::databases;
use crate::support::*;

on_every_database!(deferred_runs_come_longest_waiting_first_until_a_change_says_otherwise);

async fn deferred(client: &Client, key: i64, queue: i64, since: i64) -> Run {
    let mut run = client.run("pay", key).await;
    run.progress.calling = true;
    run.progress.deferred = Some(Deferral { queue, since: at(since), bytes: u32::MAX });
    run.append(&[]).await;
    run
}

async fn waiting(client: &Client, queue: i64, (since, key): (i64, i64), limit: usize) -> Vec<i64> {
    keys_of(client.store.deferred_runs(&client.tenant, queue, (at(since), key), limit).await)
}

async fn deferred_runs_come_longest_waiting_first_until_a_change_says_otherwise(
    store: Arc<dyn Store>,
) {
    let (acme, other) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    let mut runs = Vec::new();
    for (key, queue, since) in [(1, -7, 3), (2, -7, 1), (3, -7, 2), (4, -7, 1), (5, 8, 0)] {
        runs.push(deferred(&acme, key, queue, since).await);
    }
    deferred(&other, 6, -7, 0).await;
    assert_eq!(runs[0].row().await.unwrap().progress, runs[0].progress);
    assert_eq!(waiting(&acme, -7, (0, 0), 9).await, [2, 4, 3, 1]);
    assert_eq!(waiting(&acme, -7, (1, 2), 2).await, [4, 3]);

    runs[1].progress.deferred = None;
    runs[2].progress.deferred = runs[4].progress.deferred;
    for run in &mut runs {
        run.append(&[]).await;
    }
    assert_eq!(waiting(&acme, -7, (0, 0), 9).await, [4, 1]);
    assert_eq!(waiting(&acme, 8, (0, 0), 9).await, [3, 5]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_deferred_run_waits_on_the_node_that_last_changed_it() {
    let database = Postgres::shared().database();
    let first = Client::of(&databases::node(&database).await, "acme").await;
    let second = Client::of(&databases::node(&database).await, "acme").await;
    let run = deferred(&first, 1, 7, 1).await;
    assert!(waiting(&second, 7, (0, 0), 9).await.is_empty());
    assert!(keys_of(second.store.abandoned_runs(0, 9).await).is_empty());

    first.store.cluster().unwrap().leave().await;
    assert_eq!(keys_of(second.store.abandoned_runs(0, 9).await), [1]);
    Run { client: second.clone(), ..run }.append(&[]).await;
    assert_eq!(waiting(&second, 7, (0, 0), 9).await, [1]);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn on_postgres_a_page_of_waiting_runs_reads_few_rows_whatever_the_statistics() {
    let (_store, database) = databases::postgres().await;
    database.sql(
        "SET search_path = throughline;
         INSERT INTO runs (tenant, key, salt, workflow, revision, version, next_sequence, node, wake_at,
                           calling, status, deferred_queue, deferred_since, deferred_bytes)
         SELECT 1, n, 0, 1, 1, 1, 0, 100 + n / 5000, 7, true, 'running', 5, 7, 0 FROM generate_series(1, 19999) n;
         INSERT INTO log (tenant, position, salt, time, source, source_seq, run, sequence, events, chat, lines)
         SELECT 1, n, 0, 0, 1, 0, 1 + n % 2, n / 2, 1, false, 'x' FROM generate_series(1, 20000) n",
    );
    for statistics in ["", "ANALYZE"] {
        database.sql(statistics);
        for (page, rows) in [
            ("timers(7, 9000, 10)", 10),
            ("deferred_runs(102, 1, 5, 7, 12000, 10)", 10),
            ("abandoned_runs(102, 2000, 10)", 30),
            ("read_run_log(1, 1, 9000, -1, 10)", 11),
            ("read_run_log(1, 1, 0, 3000, 10)", 11),
        ] {
            let counts = database.sql(&format!(
                "BEGIN; SET search_path = throughline; SELECT count(*) FROM {page};
                 SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relnamespace = 'throughline'::regnamespace"
            ));
            let counts: Vec<u32> = counts.lines().map(|count| count.parse().unwrap()).collect();
            assert!(counts[0] == rows && counts[1] < 150, "{page} {statistics}: {counts:?}");
        }
    }
}
