//! The one writer. It puts the waiting changes into one transaction, syncs once, and only then
//! tells anyone.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

use super::apply::Batch;
use super::connections::in_transaction;
use super::log::Heads;
use super::open::BUSY_TIMEOUT;
use super::{Shared, triggers};
use crate::turns::{PAUSE, Turns};
use crate::{Change, CommitError, Committed, StoreError};

/// The write-ahead log is copied into the file every 16 MiB. No commit is made meanwhile, so beside
/// a flood it is copied in smaller steps.
const CHECKPOINT_PAGES: i64 = 4000;
const CHECKPOINT_PAGES_IN_A_FLOOD: i64 = 250;

type Reply = oneshot::Sender<Result<Committed, CommitError>>;

pub(super) enum Job {
    Commit(Box<Change>, Reply),
    Chore(Box<dyn FnOnce(&mut Writer) + Send>),
}

pub(super) struct Writer {
    connection: Connection,
    shared: Arc<Shared>,
    heads: Heads,
}

impl Writer {
    pub fn new(connection: Connection, shared: Arc<Shared>) -> Self {
        Self { connection, shared, heads: Heads::default() }
    }

    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Group commit: it takes what is waiting, and never waits for more.
    pub fn serve(mut self, mut waiting: mpsc::Receiver<Job>) {
        let (mut turns, mut checkpoint_pages) = (Turns::new(), None);
        loop {
            let mut chores = Vec::new();
            while turns.has_room() {
                let is_idle = turns.is_empty() && chores.is_empty();
                match if is_idle { waiting.blocking_recv() } else { waiting.try_recv().ok() } {
                    Some(Job::Commit(change, reply)) if change.goes_first() => {
                        turns.push_first(Job::Commit(change, reply))
                    }
                    Some(Job::Commit(change, reply)) => {
                        turns.push(change.tenant.key, change.bytes(), Job::Commit(change, reply))
                    }
                    Some(chore) => chores.push(chore),
                    None if is_idle => return,
                    None => break,
                }
            }
            let batch = turns.next_batch(Instant::now());
            if batch.is_empty() && chores.is_empty() {
                std::thread::sleep(PAUSE);
            }
            let pages = match turns.holds_back_a_flood() {
                true => CHECKPOINT_PAGES_IN_A_FLOOD,
                false => CHECKPOINT_PAGES,
            };
            if checkpoint_pages.replace(pages) != Some(pages) {
                let _ = self.connection.pragma_update(None, "wal_autocheckpoint", pages);
            }
            self.work(batch.into_iter().chain(chores));
        }
    }

    pub fn work(&mut self, jobs: impl IntoIterator<Item = Job>) {
        let (mut changes, mut replies, mut chores) = (Vec::new(), Vec::new(), Vec::new());
        for job in jobs {
            match job {
                Job::Commit(change, reply) => {
                    changes.push(*change);
                    replies.push(reply);
                }
                Job::Chore(chore) => chores.push(chore),
            }
        }
        if !changes.is_empty() {
            self.commit(changes, replies);
        }
        chores.into_iter().for_each(|chore| chore(self));
    }

    pub fn alone<T>(
        &self,
        chore: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        in_transaction(&self.connection, "BEGIN IMMEDIATE", || chore(&self.connection))
    }

    /// A long read can keep this from finishing, and then the next one does the rest.
    pub fn checkpoint(&self) {
        let _ = self.connection.busy_timeout(Duration::from_millis(20));
        if let Err(error) = self.connection.pragma_update(None, "wal_checkpoint", "TRUNCATE") {
            tracing::warn!("the database could not be compacted: {error}");
        }
        let _ = self.connection.busy_timeout(BUSY_TIMEOUT);
    }

    fn commit(&mut self, changes: Vec<Change>, replies: Vec<Reply>) {
        let mut batch = Batch::new(&self.connection, &mut self.heads, self.shared.epoch);
        let outcomes = in_transaction(&self.connection, "BEGIN IMMEDIATE", || {
            let outcomes = changes.into_iter().map(|change| batch.apply(change));
            Ok((outcomes.collect::<Result<Vec<_>, _>>()?, triggers::stir(&batch)?))
        });
        self.shared.last_batch_failed.store(outcomes.is_err(), Ordering::Relaxed);
        if batch.changed_catalog {
            self.shared.cache.clear();
        }
        match outcomes {
            Ok((outcomes, has_stirred)) => {
                if has_stirred {
                    self.shared.trigger_stirred.notify_one();
                }
                if let Some(listener) = self.shared.listener.get() {
                    listener.appended(&batch.appended);
                }
                for (reply, outcome) in replies.into_iter().zip(outcomes) {
                    let _ = reply.send(outcome.map_err(CommitError::from));
                }
            }
            Err(error) => {
                self.heads = Heads::default();
                let error = CommitError::from(StoreError::from(error));
                for reply in replies {
                    let _ = reply.send(Err(error.clone()));
                }
            }
        }
    }
}
