//! What calls keep in the database: files, OAuth tokens and rate limits.

mod files;
mod oauth;
pub mod provider;
mod rate_limits;

use crate::support::*;

/// Bytes that are no text, in which a misplaced chunk would show.
pub fn binary(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8 ^ 0x80).collect()
}

fn set_var(client: &Client, name: &str, value: &str) {
    client.put(&format!("/api/vars/{name}"), &json!({"value": value}).to_string()).is(204);
}

/// Nodes of one cluster, whatever database the other tests use.
fn nodes<const N: usize>() -> [Host; N] {
    let database = std::sync::Arc::new(Database::on(&throughline_testbed::Postgres::shared()));
    std::array::from_fn(|_| Host::on(database.clone(), &["--allow-egress", "127.0.0.1/32"]))
}
