//! Backing up, and restoring.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use throughline_testbed::Postgres;

use super::*;

/// A waiting run that needs a secret, and a paused subscription that is owed an event.
struct Work {
    shop: Mock,
    endpoint: Endpoint,
    run: Run,
    link: String,
    subscription: Subscription,
    event: String,
}

impl Work {
    fn begin(host: &Host) -> Self {
        let (shop, endpoint) = (Mock::start(), Endpoint::healthy());
        host.put("/api/secrets/token", r#"{"value": "from-before", "hosts": ["127.0.0.1"]}"#)
            .is(204);
        let source = "
inputs: {url: string}
steps:
  gate: {type: approval, title: Go on?}
  call: {type: http, after: gate, url: '{{ inputs.url }}', headers: {x-token: '{{ secrets.token }}'}}";
        let run = host.launch(source, json!({"url": shop.url})).suspended();
        let subscription = Subscription::new(host, &endpoint);
        subscription.act("/pause").is(200);
        Self { shop, endpoint, link: run.link(""), run, subscription, event: publish(host) }
    }

    fn goes_on_at(&self, host: &Host) {
        host.anonymous().post(&self.link, json!({"resumeValue": {"action": "accept"}})).is(200);
        assert_eq!(self.shop.next().answer(Answer::status(200)).header("x-token"), "from-before");
        self.run.by(host).outputs();
        self.subscription.by(host).act("/resume").is(200);
        self.endpoint.receive_event(&self.event);
    }
}

#[test]
fn a_backup_taken_amid_writes_restores_to_one_moment() {
    const BATCH: usize = 3;
    let (host, restored) = (Host::on(Database::sqlite(), &LOOPBACK), Database::sqlite());
    let (work, is_done) = (Work::begin(&host), AtomicBool::new(false));
    let batch = || host.post("/api/events", vec![event(json!({"source": "busy"})); BATCH].into());
    batch().is(201);
    let printed = std::thread::scope(|scope| {
        scope.spawn(|| {
            (0..300).take_while(|_| !is_done.load(Relaxed)).for_each(|_| drop(batch().is(201)))
        });
        let outcome = host.command(&["backup", &restored.name()]);
        is_done.store(true, Relaxed);
        outcome.succeeded().to_owned()
    });
    let key = host.database.name() + ".key";
    assert_contains(&printed, &key);
    assert_eq!(fs::metadata(restored.name()).unwrap().mode() & 0o777, 0o600);
    batch().is(201);
    let all = ids(&history(&host, "source=busy&limit=1000"));
    host.kill();

    let restored_key = restored.name() + ".key";
    host.command(&["serve", "--listen", "127.0.0.1:0", "--db", &restored.name()])
        .failed_in_one_line(&["another master key", ".key"]);
    assert!(!fs::exists(&restored_key).unwrap(), "the refused start left a wrong key");

    fs::copy(key, restored_key).unwrap();
    let restored_host = Host::on(restored, &LOOPBACK);
    let kept = ids(&history(&restored_host, "source=busy&limit=1000"));
    assert!(all.starts_with(&kept) && (BATCH..all.len()).contains(&kept.len()));
    assert_eq!(kept.len() % BATCH, 0);
    // A reader who had got further is told so.
    restored_host.get(&format!("/eep/events?source=busy&since={}", all.last().unwrap())).is(410);
    work.goes_on_at(&restored_host);
}

#[test]
fn a_secret_of_any_tenant_keeps_a_host_from_starting_without_its_master_key() {
    let host = Host::on(Database::sqlite(), &[]);
    host.tenant("other").put("/api/secrets/token", r#"{"value": "from-before"}"#).is(204);
    host.kill();
    let path = host.database.name() + ".key";
    let key = fs::read_to_string(&path).unwrap();
    let is_refused = || {
        host.command(&["serve", "--listen", "127.0.0.1:0"])
            .failed_in_one_line(&["another master key"]);
    };
    fs::remove_file(&path).unwrap();
    is_refused();
    fs::write(&path, "A".repeat(43) + "=").unwrap();
    is_refused();

    // As an editor on Windows would save it.
    fs::write(&path, format!("\u{feff}{}\r\n", key.trim())).unwrap();
    host.restart();
    host.get("/readyz").is(200);
}

#[test]
fn a_damaged_secret_does_not_put_the_right_master_key_in_doubt() {
    let (host, endpoint) = (Host::on(Database::sqlite(), &LOOPBACK), Endpoint::healthy());
    host.put("/api/secrets/token", r#"{"value": "from-before"}"#).is(204);
    Subscription::new(&host, &endpoint);
    host.kill();
    let database = rusqlite::Connection::open(host.database.name()).unwrap();
    assert_eq!(database.execute("UPDATE secrets SET sealed = x'00'", []), Ok(1));
    host.restart();
    host.put("/api/secrets/token", r#"{"value": "anew"}"#).is(204);
}

#[test]
fn postgres_is_left_to_pg_dump_whose_copy_restores() {
    let server = Postgres::shared();
    let (host, restored) = (Host::on(Database::on(&server), &LOOPBACK), Database::on(&server));
    let work = Work::begin(&host);
    let refusal = host.command(&["backup", "copy.db"]);
    let flags = ["--schema=throughline", "--no-owner"];
    refusal.failed_in_one_line(&["pg_dump", &flags.join(" "), "THROUGHLINE_MASTER_KEY"]);
    assert!(!refusal.stderr.contains(Postgres::PASSWORD));

    host.database.postgres().dump_into(restored.postgres(), &flags);
    let master_key = host.database.master_key();
    host.kill();
    let variables = [("THROUGHLINE_MASTER_KEY", &*master_key)];
    restored.end_leases();
    work.goes_on_at(&Host::with_variables(restored, &LOOPBACK, &variables));
}

#[test]
fn a_backup_that_cannot_be_made_is_one_line_and_leaves_nothing() {
    let workspace = Workspace::new().with_file("notes.txt", "No database.\n".repeat(99));
    workspace.run(&["keys", "create", "--role", "admin"]).succeeded();
    for (args, cause) in [
        (["notes.txt", "throughline.db"], "exists already"),
        (["missing/copy.db", "throughline.db"], "No such file"),
        (["copy.db", "missing.db"], "no database at missing.db"),
        (["copy.db", "notes.txt"], "not a database"),
        (["copy.db", ":memory:"], "in memory"),
    ] {
        workspace.run(&["backup", args[0], "--db", args[1]]).failed_in_one_line(&[cause]);
    }
    let names = fs::read_dir(workspace.path()).unwrap().map(|file| file.unwrap().file_name());
    let mut names = names.map(|name| name.into_string().unwrap());
    assert!(names.all(|name| name == "notes.txt" || name.starts_with("throughline.db")));
    assert_contains(workspace.run(&["backup", "it's a copy.db"]).succeeded(), "MASTER_KEY");
}
