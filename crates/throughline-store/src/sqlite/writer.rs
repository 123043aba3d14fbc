//! The single writer. It puts the waiting changes into one transaction, syncs once, and only then
//! notifies the listener and replies.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rusqlite::Connection;
use tokio::sync::{mpsc, oneshot};

use super::apply::Batch;
use super::log::Heads;
use super::open::BUSY_TIMEOUT;
use super::{Database, Shared, triggers, watches};
use crate::fair_queue::{FairQueue, PAUSE};
use crate::{Change, CommitError, Committed, Result};

/// The write-ahead log is checkpointed every 16 MiB. A checkpoint blocks commits, so they are
/// smaller while a flood is throttled.
const CHECKPOINT_PAGES: i64 = 4000;
const THROTTLED_CHECKPOINT_PAGES: i64 = 250;

type Reply = oneshot::Sender<Result<Committed, CommitError>>;

pub(super) enum Job {
    Commit(Box<Change>, Reply),
    Maintenance(Box<dyn FnOnce(&Database) + Send>),
}

pub(super) struct Writer {
    pub db: Database,
    shared: Arc<Shared>,
    heads: Heads,
}

impl Writer {
    pub fn new(connection: Connection, shared: Arc<Shared>) -> Self {
        Self { db: Database(connection), shared, heads: Heads::default() }
    }

    /// Group commit: it takes what is waiting, and never waits for more.
    pub fn serve(&mut self, waiting: &mut mpsc::Receiver<Job>) {
        let (mut queue, mut checkpoint_pages) = (FairQueue::new(), None);
        loop {
            let mut maintenance_jobs = Vec::new();
            while queue.has_room() {
                let is_idle = queue.is_empty() && maintenance_jobs.is_empty();
                match if is_idle { waiting.blocking_recv() } else { waiting.try_recv().ok() } {
                    Some(Job::Commit(change, reply)) if change.is_urgent() => {
                        queue.push_urgent((change, reply))
                    }
                    Some(Job::Commit(change, reply)) => {
                        queue.push(change.tenant.key, change.bytes(), (change, reply))
                    }
                    Some(Job::Maintenance(maintenance)) => maintenance_jobs.push(maintenance),
                    None if is_idle => return,
                    None => break,
                }
            }
            let batch = queue.next_batch(Instant::now());
            if batch.is_empty() && maintenance_jobs.is_empty() {
                std::thread::sleep(PAUSE);
            }
            let pages = match queue.is_throttling() {
                true => THROTTLED_CHECKPOINT_PAGES,
                false => CHECKPOINT_PAGES,
            };
            if checkpoint_pages.replace(pages) != Some(pages) {
                let _ = self.db.pragma_update(None, "wal_autocheckpoint", pages);
            }
            if !batch.is_empty() {
                self.commit(batch);
            }
            maintenance_jobs.into_iter().for_each(|maintenance| maintenance(&self.db));
        }
    }

    /// Does one job on the caller's thread.
    pub fn work(&mut self, job: Job) {
        match job {
            Job::Commit(change, reply) => self.commit(vec![(change, reply)]),
            Job::Maintenance(maintenance) => maintenance(&self.db),
        }
    }

    fn commit(&mut self, jobs: Vec<(Box<Change>, Reply)>) {
        let (changes, replies): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        let mut batch = Batch::new(&self.db, &mut self.heads, self.shared.epoch);
        let outcomes = self.db.in_transaction("BEGIN IMMEDIATE", || {
            let outcomes = changes.into_iter().map(|change| match batch.apply(*change) {
                Err(CommitError::Store(error)) => Err(error),
                committed_or_conflict => Ok(committed_or_conflict),
            });
            let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
            Ok((outcomes, triggers::mark_due(&batch)?, watches::mark_due(&batch)?))
        });
        self.shared.last_batch_failed.store(outcomes.is_err(), Ordering::Relaxed);
        if batch.changed_catalog {
            self.shared.cache.clear();
        }
        match outcomes {
            Ok((outcomes, any_trigger_due, any_index_due)) => {
                if any_index_due {
                    self.shared.index_became_due.notify_one();
                }
                if any_trigger_due {
                    self.shared.trigger_became_due.notify_one();
                }
                if let Some(listener) = self.shared.listener.get() {
                    listener.appended(&batch.appended);
                }
                for (reply, outcome) in replies.into_iter().zip(outcomes) {
                    let _ = reply.send(outcome);
                }
            }
            Err(error) => {
                self.heads = Heads::default();
                for reply in replies {
                    let _ = reply.send(Err(error.clone().into()));
                }
            }
        }
    }
}

/// A long read can keep a checkpoint from finishing. The next one then does the rest.
pub(super) fn checkpoint(db: &Database) {
    let _ = db.busy_timeout(Duration::from_millis(20));
    if let Err(error) = db.pragma_update(None, "wal_checkpoint", "TRUNCATE") {
        tracing::warn!("the database could not be compacted: {error}");
    }
    let _ = db.busy_timeout(BUSY_TIMEOUT);
}
