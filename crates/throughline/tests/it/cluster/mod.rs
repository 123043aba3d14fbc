//! Several nodes on one PostgreSQL database, whatever database the other tests use.

mod chaos;
mod connecting;
mod late_statements;
mod migrate_db;
mod outages;
mod published_events;
mod requests;
mod search;
mod sessions;
mod takeover;
mod triggers;

use std::sync::Arc;

use throughline_testbed::Postgres;

use crate::events::helpers::*;

const FLAGS: [&str; 7] = [
    "--test-mode",
    "--allow-egress",
    "127.0.0.1/32",
    "--public-url",
    "https://events.example",
    "--retry-schedule",
    "50ms,1h",
];

fn database_on(server: &Postgres) -> Arc<Database> {
    Arc::new(Database::on(server))
}

fn node(database: &Arc<Database>) -> Host {
    Host::on(Arc::clone(database), &FLAGS)
}

/// A node that reaches its database through a proxy on this port.
fn node_through(port: u16, database: &Arc<Database>) -> Host {
    let url = database.postgres().url_through(port);
    Host::on(Arc::clone(database), &[&FLAGS[..], &["--db", &url]].concat())
}

/// Nodes that all start at the same moment, on an empty database.
fn cluster<const N: usize>() -> [Host; N] {
    let database = database_on(&Postgres::shared());
    concurrently(N, |_| node(&database)).try_into().ok().unwrap()
}

fn live_nodes(database: &Database) -> usize {
    database.postgres().sql("SELECT count(*) FROM throughline.live_nodes").parse().unwrap()
}

/// Skips the wait for the lease of the one node that was killed or frozen. That is the lease which
/// ends first, once the others have renewed theirs twice: it may have had one heartbeat under way.
fn end_silent_lease(database: &Database) {
    let sql = |sql: &str| database.postgres().sql(sql);
    for _ in 0..2 {
        let latest = sql("SELECT max(expires_at) FROM throughline.nodes");
        let unrenewed =
            format!("SELECT count(*) <= 1 FROM throughline.nodes WHERE expires_at <= '{latest}'");
        eventually("the other nodes' heartbeats", || {
            sql("NOTIFY throughline, '0 nudge'");
            (sql(&unrenewed) == "t").then_some(())
        });
    }
    sql("UPDATE throughline.nodes SET expires_at = now()
         WHERE id = (SELECT id FROM throughline.nodes ORDER BY expires_at LIMIT 1)");
}

/// Changes a setting for the connections that nodes make from now on.
fn set_default(database: &Database, setting: &str) {
    let name = database.postgres().sql("SELECT current_database()");
    database.postgres().sql(&format!("ALTER ROLE app IN DATABASE {name} SET {setting}"));
}

fn blocked_statements(database: &Database) -> usize {
    let sql = "SELECT count(*) FROM pg_stat_activity
               WHERE datname = current_database() AND wait_event_type = 'Lock'";
    database.postgres().sql(sql).parse().unwrap()
}
