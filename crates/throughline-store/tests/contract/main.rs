//! What every [`Store`](throughline_store::Store) promises, tested through the trait alone.

#![cfg(test)]

/// Makes a test of each named function on each database. A new database is one more line here.
macro_rules! on_every_database {
    ($($test:ident),+ $(,)?) => {
        on_every_database!(@on file: $($test)+);
        on_every_database!(@on memory: $($test)+);
        on_every_database!(@on postgres: $($test)+);
    };
    (@on $database:ident: $($test:ident)+) => {
        mod $database {$(
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn $test() {
                let (store, _resources) = crate::databases::$database().await;
                super::$test(store).await;
            }
        )+}
    };
}

mod accounts;
mod changes;
mod cluster;
mod databases;
mod deferrals;
mod deliveries;
mod descendants;
mod differential;
mod entities;
mod erasure;
mod files;
mod import;
mod keys;
mod log;
mod multi_write;
mod pruning;
mod publish;
mod queue;
mod retention;
mod run_log;
mod runs;
mod search;
mod secrets;
mod shared_state;
mod sqlite_file;
mod sqlite_retention;
mod subscriptions;
mod support;
mod triggers;
mod undelivered;
mod upgrades;
mod watches;
mod workflows;
