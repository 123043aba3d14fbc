//! Where the store's work runs. A file has one writer thread and a few reading connections; a
//! database in memory has one connection, used on the caller's thread.

use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;
use rusqlite::Params;
use tokio::sync::{Semaphore, mpsc, oneshot};

use super::Database;
use super::open::Lock;
use super::writer::{Job, Writer, checkpoint};
use crate::rows::FromRow;
use crate::{Change, CommitError, Committed, Result, StoreError, catch_blocking_panic};

/// The capacity of the channel to the writer. Callers wait when it is full.
const QUEUE: usize = 1024;

pub(super) enum Connections {
    Inline(Box<Mutex<Writer>>),
    Threaded(Threads),
}

/// The fields drop in order: the queue closes, the writer finishes, and then the lock goes.
pub(super) struct Threads {
    readers: Arc<Mutex<Vec<Database>>>,
    free_readers: Arc<Semaphore>,
    queue: mpsc::Sender<Job>,
    _writer: JoinOnDrop,
    _lock: Option<Lock>,
}

struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        if let Some(thread) = self.0.take().filter(|t| t.thread().id() != thread::current().id()) {
            let _ = thread.join();
        }
    }
}

fn stopped<E>(_: E) -> StoreError {
    StoreError::Unavailable("the store has stopped".to_owned())
}

impl Connections {
    pub fn threaded(
        mut writer: Writer,
        readers: Vec<Database>,
        lock: Option<Lock>,
    ) -> io::Result<Self> {
        let (queue, mut waiting) = mpsc::channel(QUEUE);
        let thread = thread::Builder::new().name("sqlite-writer".to_owned());
        let thread = thread.spawn(move || {
            // After a panic, the jobs that the writer had taken fail, and it waits for the next.
            while catch_blocking_panic("the writer", || writer.serve(&mut waiting)).is_err() {}
        })?;
        Ok(Self::Threaded(Threads {
            free_readers: Arc::new(Semaphore::new(readers.len())),
            readers: Arc::new(Mutex::new(readers)),
            queue,
            _writer: JoinOnDrop(Some(thread)),
            _lock: lock,
        }))
    }

    pub async fn commit(&self, change: Change) -> Result<Committed, CommitError> {
        let (reply, outcome) = oneshot::channel();
        self.submit(Job::Commit(Box::new(change), reply)).await?;
        outcome.await.map_err(stopped)?
    }

    /// Runs maintenance in a transaction of its own, between batches.
    pub async fn write<T: Send + 'static>(
        &self,
        maintenance: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (reply, outcome) = oneshot::channel();
        let job = move |db: &Database| {
            let _ = reply.send(db.in_transaction("BEGIN IMMEDIATE", || maintenance(db)));
        };
        self.submit(Job::Maintenance(Box::new(job))).await?;
        outcome.await.map_err(stopped)?
    }

    /// Copies the write-ahead log into the file and empties it, which is when the file shrinks.
    pub async fn checkpoint(&self) -> Result<()> {
        self.submit(Job::Maintenance(Box::new(checkpoint))).await
    }

    async fn submit(&self, job: Job) -> Result<()> {
        match self {
            Self::Inline(writer) => writer.lock().work(job),
            Self::Threaded(threads) => threads.queue.send(job).await.map_err(stopped)?,
        }
        Ok(())
    }

    pub async fn all<T: FromRow + Send + 'static>(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Vec<T>> {
        self.read(move |db| db.all(sql, values)).await
    }

    pub async fn first<T: FromRow + Send + 'static>(
        &self,
        sql: &'static str,
        values: impl Params + Send + 'static,
    ) -> Result<Option<T>> {
        self.read(move |db| db.first(sql, values)).await
    }

    /// Runs `query` against one moment of the database.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Database) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let threads = match self {
            Self::Inline(writer) => return query(&writer.lock().db),
            Self::Threaded(threads) => threads,
        };
        let permit = Arc::clone(&threads.free_readers).acquire_owned().await.map_err(stopped)?;
        let readers = Arc::clone(&threads.readers);
        let task = tokio::task::spawn_blocking(move || {
            let db = readers.lock().pop().ok_or(()).map_err(stopped)?;
            let result = db.in_transaction("BEGIN", || query(&db));
            readers.lock().push(db);
            drop(permit);
            result
        });
        task.await.map_err(stopped)?
    }
}

#[cfg(test)]
mod tests {
    use crate::sqlite::SqliteStore;
    use crate::{CatalogStore, Role};

    #[tokio::test]
    async fn a_panic_rolls_its_transaction_back_and_costs_no_connection() {
        let directory = tempfile::tempdir().unwrap();
        let store = SqliteStore::open(&directory.path().join("test.db"), Role::Serve).unwrap();
        for _ in 0..10 {
            assert!(store.connections.read::<()>(|_| panic!("injected")).await.is_err());
            let write = store.connections.write::<()>(|db| {
                db.execute("INSERT INTO tenants (name) VALUES ('lost')", [])?;
                panic!("injected")
            });
            assert!(write.await.is_err());
        }
        store.ensure_tenant("acme").await.unwrap();
        assert_eq!(store.tenant("lost").await.unwrap(), None);
    }
}
