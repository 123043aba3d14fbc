//! PgBouncer in front of a test's PostgreSQL.

use crate::Postgres;
use crate::server::{Server, ServerDirectory, find, free_port};

/// A pooler in transaction mode, with fewer connections to the server than one node opens to it.
pub struct PgBouncer {
    _server: Server,
    _directory: ServerDirectory,
    pub port: u16,
}

impl PgBouncer {
    pub fn in_front_of(postgres: &Postgres) -> Self {
        let (directory, port) = (ServerDirectory::new(), free_port());
        directory.write("users.txt", &format!("\"app\" \"{}\"\n", Postgres::PASSWORD));
        let settings = [
            "[databases]",
            &format!("* = host=127.0.0.1 port={}", postgres.port()),
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            &format!("listen_port = {port}"),
            "unix_socket_dir =",
            "auth_type = scram-sha-256",
            "auth_file = users.txt",
            "pool_mode = transaction",
            "default_pool_size = 4",
            // Wipes each session after each transaction, so that any reliance on one shows.
            "server_reset_query_always = 1",
        ];
        directory.write("pgbouncer.ini", &settings.join("\n"));
        let program = find("pgbouncer", vec!["/usr/sbin".into()], "pgbouncer");
        let started = directory.start(&program, &["pgbouncer.ini"], "process up", "KILL");
        Self {
            _server: started.unwrap_or_else(|log| panic!("PgBouncer did not start:\n{log}")),
            _directory: directory,
            port,
        }
    }
}
