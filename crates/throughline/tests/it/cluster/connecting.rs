//! URLs, the master key, TLS and a pooler.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use throughline_testbed::{PgBouncer, Postgres};

use super::{blocked_statements, database_on, node, node_through, set_default};
use crate::events::helpers::*;
use crate::sources::{CALL, GATE};

/// Starts a node that must refuse to.
#[track_caller]
fn refused(url: &str, master_key: &str, cause: &str) {
    let workspace = Workspace::new();
    let mut command = workspace.command(&["serve", "--listen", "127.0.0.1:0", "--db", url]);
    let outcome = Process::spawn(command.env("THROUGHLINE_MASTER_KEY", master_key)).finish();
    outcome.failed_in_one_line(&[cause]);
    for password in ["hunter", Postgres::PASSWORD] {
        assert!(!outcome.stderr.contains(password), "{}", outcome.stderr);
    }
}

#[test]
fn a_bad_url_or_master_key_is_one_line_with_no_password() {
    let server = Postgres::start(&["fsync=off"], &[]);
    let database = database_on(&server);
    let (url, key) = (database.name(), database.master_key());
    for (url, cause) in [
        (url.replace(Postgres::PASSWORD, "hunter2"), "password authentication failed"),
        (url.replace(Postgres::PASSWORD, "hunter@2"), "percent-encoded"),
        (url.replace("postgres://", "mysql://"), "postgres:// URL"),
        (url.replace("postgres://", "postgres:/"), "postgres:// URL"),
        (url.replace("postgres://", "postgres//"), "postgres:// URL"),
        (format!("{url}_misspelt"), "does not exist"),
        (format!("{url}?sslmode=always"), "sslmode must be"),
        (format!("{url}?sslmode=require"), "TLS"),
    ] {
        refused(&url, &key, cause);
    }
    refused(&url, "", "THROUGHLINE_MASTER_KEY");
    let _first = node(&database);
    refused(&url, &Database::new().master_key(), "another master key");
    server.crash();
    refused(&url, &key, "refused");
}

#[test]
fn of_nodes_that_start_together_with_no_key_one_makes_it() {
    let (database, workspace) = (database_on(&Postgres::shared()), Workspace::new());
    drop(node(&database));
    database.postgres().sql("TRUNCATE throughline.api_keys");
    // Holds each node between its look for a key and its commit.
    let lock = database.block_writes();
    let mut command = workspace.command(&["serve", "--listen", "127.0.0.1:0"]);
    let nodes = [(); 2].map(|()| Process::spawn(database.configure(&mut command)));
    eventually("two commits", || (blocked_statements(&database) == 2).then_some(()));
    drop(lock);

    let shown = nodes.map(|mut node| node.stdout.until("Next,").contains("the admin key"));
    assert_ne!(shown[0], shown[1]);
    assert_eq!(database.postgres().sql("SELECT count(*) FROM throughline.api_keys"), "1");
}

#[test]
fn a_schema_of_another_program_is_left_alone() {
    let database = database_on(&Postgres::shared());
    database.postgres().sql("CREATE SCHEMA throughline; CREATE TABLE throughline.notes ()");
    refused(&database.name(), &database.master_key(), "another program");
}

#[test]
fn a_stricter_isolation_level_is_refused_with_its_remedy() {
    let database = database_on(&Postgres::shared());
    set_default(&database, "default_transaction_isolation = 'repeatable read'");
    refused(&database.name(), &database.master_key(), "SET default_transaction_isolation");
}

#[test]
fn a_url_from_a_file_may_end_in_a_line_break() {
    let database = database_on(&Postgres::shared());
    Workspace::new().run(&["keys", "create", "--db", &(database.name() + "\r\n")]).succeeded();
}

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

#[test]
fn sslmode_decides_what_is_encrypted_and_verified() {
    let (issuer, key) = (authority(), KeyPair::generate().unwrap());
    let certificate =
        CertificateParams::new(["localhost".to_owned()]).unwrap().signed_by(&key, &issuer).unwrap();
    let files = [
        ("server.crt", &*certificate.pem()),
        ("server.key", &key.serialize_pem()),
        (
            "pg_hba.conf",
            "host all postgres 127.0.0.1/32 trust\nhostssl all app 127.0.0.1/32 scram-sha-256",
        ),
    ];
    let database = database_on(&Postgres::start(&["ssl=on", "fsync=off"], &files));
    let workspace = Workspace::new()
        .with_file("ca.pem", issuer.pem())
        .with_file("windows.pem", format!("\u{feff}{}", issuer.pem().replace('\n', "\r\n")))
        .with_file("other.pem", authority().pem());

    for (host, query, refusal) in [
        ("127.0.0.1", "", None),
        ("127.0.0.1", "sslmode=disable", Some("no encryption")),
        ("127.0.0.1", "sslmode=require", None),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=ca.pem", None),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=windows.pem", None),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert=other.pem", Some("certificate")),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert=ca.pem", Some("not valid for name")),
        ("localhost", "sslmode=verify-full&sslrootcert=ca.pem", None),
        ("localhost", "sslmode=verify-full", Some("certificate")),
        ("localhost", "sslmode=verify-full&sslrootcert=missing.pem", Some("sslrootcert")),
    ] {
        let url = format!("{}?{query}", database.name().replace("127.0.0.1", host));
        let outcome = workspace.run(&["keys", "create", "--role", "viewer", "--db", &url]);
        match refusal {
            Some(cause) => outcome.failed_in_one_line(&[cause]),
            None => assert_eq!(outcome.succeeded().lines().count(), 1),
        }
    }
}

#[test]
fn a_cluster_works_behind_pgbouncer_in_transaction_mode() {
    let server = Postgres::shared();
    let (pooler, database) = (PgBouncer::in_front_of(&server), database_on(&server));
    let nodes = concurrently(2, |_| node_through(pooler.port, &database));
    let (one, other, shop, endpoint) = (&nodes[0], &nodes[1], Mock::start(), Endpoint::healthy());

    let run = one.launch(GATE, json!({}));
    let mut stream = run.stream("");
    run.by(other).decide("gate", "accept").is(200);
    stream.until("run.completed");

    publish(one);
    Subscription::new(one, &endpoint);
    let published = concurrently(8, |index| publish_many(&nodes[index % 2], 10)).concat();
    endpoint.receive(published.len());
    assert_same_ids(&endpoint.ids(), &published);

    let run = one.launch(CALL, json!({"url": shop.url})).by(other);
    let _lost = shop.next();
    one.stop().succeeded();
    shop.next().answer(Answer::status(200));
    assert_eq!(run.outputs()["status"], 200);
}
