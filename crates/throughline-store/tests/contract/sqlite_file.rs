//! What only a database in a file can show: restarts, other processes, and group commit.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};

use futures_util::FutureExt;
use futures_util::future::join_all;
use rusqlite::Connection;
use tempfile::TempDir;
use throughline_store::sqlite::SqliteStore;
use throughline_store::*;

use crate::support::*;

pub struct Database(TempDir);

impl Database {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("test.db")
    }

    pub async fn open(&self, role: Role) -> Client {
        let store: Arc<dyn Store> = Arc::new(SqliteStore::open(&self.path(), role).unwrap());
        Client::of(&store, "acme").await
    }

    pub fn execute(&self, sql: &str) {
        Connection::open(self.path()).unwrap().execute_batch(sql).unwrap();
    }

    /// The name and the bytes of every file in the directory.
    pub fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(&self.0).unwrap().map(|file| file.unwrap().path());
        let mut files: Vec<_> = paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect();
        files.sort();
        files
    }

    /// Whether any of its files has this text anywhere.
    pub fn holds(&self, text: &str) -> bool {
        self.files().iter().any(|(_, bytes)| memchr::memmem::find(bytes, text.as_bytes()).is_some())
    }

    /// Why the file is refused, for each role, after checking that no byte has changed.
    fn refusals(&self) -> [OpenError; 2] {
        let before = self.files();
        let refusals = [Role::Serve, Role::Administer]
            .map(|role| SqliteStore::open(&self.path(), role).err().unwrap());
        assert!(self.files() == before, "a refused file was changed");
        refusals
    }
}

/// A stored run, ready for its second change.
async fn resumed(client: &Client, key: i64) -> Run {
    let run = client.run("pay", key).await;
    let row = run.row().await.unwrap();
    Run { expected: Expected::Version(row.version), progress: row.progress, ..run }
}

#[tokio::test]
async fn everything_is_there_after_reopening_and_the_log_goes_on_from_its_end() {
    let database = Database::new();
    let (key, log) = {
        let acme = database.open(Role::Serve).await;
        let key = acme.key("k", "ann");
        acme.add_key(&key, 1).await;
        let run = Run { time: at(100), ..acme.run("pay", 1).await };
        assert_eq!(run.attempt("before", Some(1)).await, None);
        (key, acme.log().await)
    };

    let acme = database.open(Role::Serve).await;
    assert_eq!(
        (acme.log().await, acme.idempotency_record(1).await),
        (log.clone(), Some(idempotency_record(1)))
    );
    assert_eq!(acme.store.key_by_hash([1; 32]).await.unwrap().as_deref(), Some(&key));

    let listener = Listener::of(&acme.store);
    let mut run = Run { time: at(0), ..resumed(&acme, 1).await };
    run.append(&[event("after")]).await;
    assert_eq!(payloads(&acme.log().await), ["before", "after"]);
    let hint = listener.0.lock().unwrap().remove(0);
    assert_eq!((hint.follows, hint.entry.source_seq), (log[0].position, 1));
}

#[tokio::test]
async fn a_restart_orphans_every_run_and_abandons_those_in_mid_call() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    for key in 1..=4 {
        let mut run = acme.run("pay", key).await;
        run.progress.calling = key != 2;
        run.append(&[event("a")]).await;
    }
    drop(acme);

    let acme = database.open(Role::Serve).await;
    let runs = acme.store.runs(&acme.tenant, RunFilter::default(), 9).await.unwrap();
    assert!(runs.iter().map(|run| run.orphaned).eq([true; 4]));
    assert_eq!(keys_of(acme.store.abandoned_runs(0, 2).await), [1, 3]);
    assert_eq!(keys_of(acme.store.abandoned_runs(3, 2).await), [4]);

    let mut adopted = resumed(&acme, 3).await;
    adopted.append(&[]).await;
    assert!(!adopted.row().await.unwrap().orphaned);
    assert_eq!(keys_of(acme.store.abandoned_runs(0, 9).await), [1, 4]);
    drop((acme, adopted));

    let acme = database.open(Role::Serve).await;
    assert_eq!(keys_of(acme.store.abandoned_runs(0, 9).await), [1, 3, 4]);
}

#[tokio::test]
async fn a_second_server_is_refused_until_the_first_has_gone() {
    let database = Database::new();
    let first = database.open(Role::Serve).await;
    let mut paths = vec![database.path(), database.0.path().join("./test.db")];
    #[cfg(unix)]
    {
        paths.push(database.0.path().join("link.db"));
        std::os::unix::fs::symlink(database.path(), &paths[2]).unwrap();
    }
    for path in &paths {
        assert!(matches!(SqliteStore::open(path, Role::Serve), Err(OpenError::InUse)), "{path:?}");
    }
    drop(first);
    assert!(SqliteStore::open(&database.path(), Role::Serve).is_ok());
}

#[tokio::test]
async fn an_administrator_adds_a_key_beside_the_server_and_disturbs_no_run() {
    let database = Database::new();
    let server = database.open(Role::Serve).await;
    let mut run = server.run("pay", 1).await;
    run.progress.calling = true;
    run.append(&[event("a")]).await;
    assert_eq!(server.store.key_by_hash([1; 32]).await.unwrap(), None);

    let administrator = database.open(Role::Administer).await;
    let key = administrator.key("k", "ann");
    assert_eq!(administrator.add_key(&key, 1).await, None);
    assert_eq!(administrator.store.abandoned_runs(0, 9).await.unwrap(), []);
    drop(administrator);

    assert_eq!(server.store.key_by_hash([1; 32]).await.unwrap().as_deref(), Some(&key));
    assert!(!run.row().await.unwrap().orphaned);
    run.append(&[event("b")]).await;
}

#[tokio::test]
async fn a_server_starts_while_an_administrator_has_the_file_open() {
    let database = Database::new();
    let administrator = database.open(Role::Administer).await;
    assert_eq!(database.open(Role::Serve).await.tenant, administrator.tenant);
}

#[tokio::test]
async fn a_newer_file_is_refused_untouched() {
    let database = Database::new();
    drop(database.open(Role::Serve).await);
    database.execute("PRAGMA user_version = 999");
    for refusal in database.refusals() {
        assert!(matches!(refusal, OpenError::Newer { found: 999, .. }), "{refusal}");
    }
}

#[test]
fn another_programs_database_is_refused_untouched() {
    for sql in [
        "CREATE TABLE notes (text)",
        "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)",
        "PRAGMA user_version = 1",
        "PRAGMA user_version = -1",
        "PRAGMA application_id = 7",
    ] {
        let database = Database::new();
        database.execute(sql);
        for refusal in database.refusals() {
            assert!(matches!(refusal, OpenError::Foreign), "{sql}: {refusal}");
        }
    }
}

#[test]
fn a_file_that_is_no_database_is_refused_untouched() {
    let database = Database::new();
    fs::write(database.path(), "id: refund\nsteps: {}\n").unwrap();
    for refusal in database.refusals() {
        assert!(refusal.to_string().contains("not a database"), "{refusal}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn only_its_owner_can_read_a_new_database_or_its_journal() {
    use std::os::unix::fs::PermissionsExt;
    let database = Database::new();
    let _open = database.open(Role::Serve).await;
    for name in ["test.db", "test.db-wal"] {
        let mode = fs::metadata(database.0.path().join(name)).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

/// Reports how many entries each transaction held, and blocks the writer until it is released.
struct BlockingListener {
    sizes: mpsc::Sender<usize>,
    release: Mutex<mpsc::Receiver<()>>,
}

impl LogListener for BlockingListener {
    fn appended(&self, entries: &[Appended]) {
        self.sizes.send(entries.len()).unwrap();
        let _ = self.release.lock().unwrap().recv();
    }
}

#[tokio::test]
async fn changes_that_wait_share_one_transaction_and_are_judged_in_order() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    let (mut run, other) = (acme.run("pay", 1).await, acme.run("pay", 2).await);
    let ((sizes, transactions), (release, held)) = (mpsc::channel(), mpsc::channel());
    acme.store.listen(Arc::new(BlockingListener { sizes, release: Mutex::new(held) }));

    // Its caller goes away at once, and the change commits all the same.
    assert!(acme.store.commit(run.change(&[event("0")])).now_or_never().is_none());
    assert_eq!(transactions.recv(), Ok(1));

    let mut following = run.clone();
    following.change(&[event("1")]);
    let mut waiting = Box::pin(join_all([
        run.clone().attempt("1", Some(1)),
        run.attempt("stale", Some(2)),
        other.clone().attempt("duplicate", Some(1)),
        following.attempt("2", Some(2)),
        other.attempt("3", None),
    ]));
    assert!((&mut waiting).now_or_never().is_none());
    drop(release);

    let conflicts = [None, Some(Conflict::Stale), Some(Conflict::IdempotencyKeyTaken), None, None];
    assert_eq!(waiting.await, conflicts);
    assert_eq!(transactions.recv(), Ok(3));
    assert_eq!(payloads(&acme.log().await), ["0", "1", "2", "3"]);
}

#[tokio::test]
async fn a_transaction_that_fails_midway_leaves_nothing_and_no_gap() {
    let database = Database::new();
    let acme = database.open(Role::Serve).await;
    let listener = Listener::of(&acme.store);
    let mut run = acme.run("pay", 1).await;
    let first = run.append(&[event("a")]).await.position;

    // The idempotency record is written last, after the run's row and its entry.
    database.execute(
        "CREATE TRIGGER full BEFORE INSERT ON receipts BEGIN SELECT raise(ABORT, 'full'); END",
    );
    let doomed = Change {
        idempotency_record: Some(idempotency_record(1)),
        ..run.clone().change(&[event("lost")])
    };
    let failure = acme.store.commit(doomed).await.unwrap_err();
    assert!(matches!(failure, CommitError::Store(StoreError::Unavailable(_))), "{failure}");

    run.append(&[event("b")]).await;
    assert_eq!(payloads(&acme.log().await), ["a", "b"]);
    let listener = listener.0.lock().unwrap();
    assert_eq!(
        (listener.len(), Some(listener[1].follows), listener[1].entry.source_seq),
        (2, first, 1)
    );
}
