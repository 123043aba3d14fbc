//! `throughline migrate-db`

use std::sync::Arc;

use throughline_testbed::Postgres;

use super::{FLAGS, database_on, node};
use crate::events::helpers::signatures::passes_eep;
use crate::events::helpers::*;
use crate::sources::{CALL, GATE, NOOP};

/// A host on SQLite, and an empty database that has the same master key.
pub(super) fn source_and_target() -> (Host, Arc<Database>) {
    let (source, target) = (Database::sqlite(), database_on(&Postgres::shared()));
    std::fs::write(source.name() + ".key", target.master_key()).unwrap();
    (Host::on(source, &FLAGS), target)
}

pub(super) fn migrate(workspace: &Workspace, from: &Host, to: &Database) -> Process {
    workspace.spawn(&["migrate-db", "--from", &from.database.name(), "--to", &to.name()])
}

fn migrate_with_key(from: &Database, to: &Database, master_key: &str) -> Outcome {
    let workspace = Workspace::new();
    let mut command =
        workspace.command(&["migrate-db", "--from", &from.name(), "--to", &to.name()]);
    Process::spawn(command.env("THROUGHLINE_MASTER_KEY", master_key)).finish()
}

#[test]
fn waiting_runs_cursors_ids_and_secrets_carry_over() {
    let ((old, target), shop, endpoint) =
        (source_and_target(), Mock::start(), Endpoint::answering(500));
    let awkward = json!({"data": {"text": "\0 \t \n \\ \u{1f4b8}"}, "idempotency_key": "order 7"});
    let cursor = publish_with(&old, awkward.clone());
    let (customer, subscription) =
        (customer(&old, "acme", "shop"), Subscription::new(&old, &endpoint));
    publish(&old);
    subscription.until_logged(2);
    subscription.act("/pause").is(200);
    let backlog = publish(&old);
    old.register("gate", GATE);
    let (key, create) = (fresh_key(), json!({"workflowId": "gate", "tags": ["eu"]}));
    let waiting = old.keyed(&key).create(create.clone());
    let link = waiting.link("");
    let branch = waiting.post(":fork", json!({"mode": "branch", "fromSeq": 2})).is(201);
    let branch = old.run_named(text(&branch["runId"])).suspended();
    let inherited = branch.log();
    let calling = old.launch(CALL, json!({"url": shop.url}));
    let _lost = shop.next();
    let (events, attempts, log) = (history(&old, ""), subscription.log(""), waiting.log());
    old.kill();

    let outcome = migrate(&Workspace::new(), &old, &target).finish();
    assert_contains(outcome.succeeded(), "Copied");
    assert_contains(&outcome.stderr, "copying log");
    let new = node(&target);

    assert!(history(&new, "").starts_with(&events));
    assert_eq!(publish_with(&new, awkward), cursor);
    assert_eq!(new.keyed(&key).create(create).id, waiting.id);
    assert_eq!(waiting.by(&new).log(), log);
    assert_eq!(branch.by(&new).log(), inherited);
    let tagged = crate::console::Browser::of(&new).page("/runs?q=eu");
    assert_contains(&tagged, waiting.id.trim_start_matches("default/"));
    new.post(&link, json!({"resumeValue": {"action": "accept"}})).is(200);
    assert_eq!(waiting.by(&new).status(), "completed");
    shop.next().answer(Answer::status(200));
    assert_eq!(calling.by(&new).outputs()["status"], 200);

    let subscription = subscription.by(&new);
    assert_eq!(subscription.log(""), attempts);
    endpoint.answer(204);
    subscription.act("/resume").is(200);
    assert!(passes_eep(&endpoint.receive_event(&backlog), subscription.secret()));
    let later = publish(&new);
    let customer = new.with("authorization", customer.headers()["authorization"].to_str().unwrap());
    assert_eq!(ids(&history(&customer, &format!("since={backlog}"))), [later]);
    new.tenant("newcomer").launch(NOOP, json!({})).ended();
}

#[test]
fn an_interrupted_copy_can_be_run_again() {
    let ((old, target), workspace) = (source_and_target(), Workspace::new());
    let published = publish_many(&old, 10);
    migrate(&workspace, &old, &target).finish().failed_in_one_line(&["another process"]);
    old.stop().succeeded();

    // Makes the schema, so that the copy can be stopped at one of its last tables.
    workspace.run(&["keys", "create", "--db", &target.name()]).succeeded();
    migrate(&workspace, &old, &target).finish().failed_in_one_line(&["empty database"]);
    target.postgres().sql("TRUNCATE throughline.tenants, throughline.heads, throughline.api_keys");
    let lock = target.postgres().hold("LOCK throughline.attempts");
    let mut interrupted = migrate(&workspace, &old, &target);
    interrupted.stderr.until("copying deliveries");
    drop((interrupted, lock));

    assert_contains(migrate(&workspace, &old, &target).finish().succeeded(), "Copied");
    assert_contains(migrate(&workspace, &old, &target).finish().succeeded(), "already holds");
    assert_eq!(ids(&history(&node(&target), "")), published);
}

#[test]
fn a_master_key_that_the_source_did_not_use_is_refused() {
    let ((old, target), workspace) = (source_and_target(), Workspace::new());
    old.stop().succeeded();
    migrate_with_key(&old.database, &target, &old.database.master_key())
        .failed_in_one_line(&["is not the key in", "test.db.key"]);
    assert_contains(migrate(&workspace, &old, &target).finish().succeeded(), "Copied");
}

#[test]
fn the_master_key_must_open_the_secrets_wherever_it_comes_from() {
    let ((old, target), workspace) = (source_and_target(), Workspace::new());
    old.put("/api/secrets/TOKEN", r#"{"value": "open-sesame"}"#).is(204);
    old.stop().succeeded();
    let key_file = old.database.name() + ".key";
    std::fs::write(&key_file, old.database.master_key()).unwrap();
    migrate(&workspace, &old, &target).finish().failed_in_one_line(&["another master key"]);

    std::fs::remove_file(key_file).unwrap();
    let copy = |key: String| migrate_with_key(&old.database, &target, &key);
    copy(old.database.master_key()).failed_in_one_line(&["another master key"]);
    assert_contains(copy(target.master_key()).succeeded(), "Copied");
}

#[test]
fn a_source_with_no_tables_is_refused_and_left_as_it_is() {
    let target = database_on(&Postgres::shared());
    // Only the second gives the file a header.
    for sql in ["", "VACUUM"] {
        let source = Database::sqlite();
        rusqlite::Connection::open(source.name()).unwrap().execute_batch(sql).unwrap();
        let before = source.contents();
        migrate_with_key(&source, &target, &target.master_key())
            .failed_in_one_line(&["it is empty"]);
        assert_eq!(source.contents(), before);
    }
}

#[test]
fn a_url_given_as_the_source_is_not_repeated() {
    let url = "postgres://app:hunter2@127.0.0.1/shop";
    let outcome = Workspace::new().run(&["migrate-db", "--from", url, "--to", url]);
    outcome.failed_in_one_line(&["--from must be"]);
    assert!(!outcome.stderr.contains("hunter2"));
}

#[test]
fn a_secret_with_its_hosts_and_a_var_carry_over() {
    let ((old, target), shop) = (source_and_target(), Mock::start());
    old.put("/api/secrets/TOKEN", r#"{"value": "open-sesame", "hosts": ["127.0.0.1"]}"#);
    old.put("/api/vars/PATH", r#"{"value": "orders"}"#);
    old.stop().succeeded();
    migrate(&Workspace::new(), &old, &target).finish().succeeded();

    let source = "
inputs: {url: {type: string}}
steps: {call: {type: http, url: '{{ inputs.url }}/{{ vars.PATH }}', headers: {x-token: '{{ secrets.TOKEN }}'}}}";
    let new = node(&target);
    new.launch(source, json!({"url": shop.url}));
    assert_eq!(shop.next().answer(Answer::status(200)).header("x-token"), "open-sesame");
}
