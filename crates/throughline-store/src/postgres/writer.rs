//! The node's single writer. It sends the waiting changes as one statement, and never waits for
//! more to fill a batch.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use throughline_protocol::{EventId, Position};
use tokio::sync::{mpsc, oneshot};
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_util::task::AbortOnDropHandle;

use super::changes::Encoded;
use super::database::{Arg, Failure, Outcome, STATEMENT_TIMEOUT, args};
use super::{PostgresStore, Shared, schema};
use crate::fair_queue::{FairQueue, PAUSE};
use crate::rows::damaged;
use crate::{
    Appended, Change, ChangeStore, Cluster, CommitError, Committed, Digest, EVENT_ID_PLACEHOLDER,
    Entity, EntityKey, Entry, IdempotencyRecord, LogListener, NewEvent, Result, RunWrite,
    StoreError, Tenant, Write, catch_panic,
};

/// The capacity of the channel to the writer. Callers wait when it is full.
const QUEUE: usize = 1024;

/// How often a batch that certainly did not commit is sent.
const TRIES: usize = 3;

pub(super) struct Job {
    change: Change,
    encoded: Encoded,
    reply: oneshot::Sender<Result<Committed, CommitError>>,
}

#[async_trait]
impl ChangeStore for PostgresStore {
    async fn commit(&self, change: Change) -> Result<Committed, CommitError> {
        let stopped = || StoreError::Unavailable("the store has stopped".to_owned());
        let (reply, outcome) = oneshot::channel();
        let job = Job { encoded: Encoded::new(&change, self.db.id), change, reply };
        self.queue.send(job).await.map_err(|_| stopped())?;
        outcome.await.map_err(|_| stopped())?
    }

    fn listen(&self, listener: Arc<dyn LogListener>) {
        let _ = self.shared.listener.set(listener);
    }

    fn cluster(&self) -> Option<&dyn Cluster> {
        Some(self)
    }

    async fn check_writable(&self) -> Result<()> {
        let sql = "SELECT pg_is_in_recovery() OR current_setting('transaction_read_only') <> 'off'
                   FROM throughline.require_schema($1)";
        match self.db.one(sql, args![schema::id()]).await? {
            true => Err(StoreError::Unavailable("it is read-only".to_owned())),
            false => Ok(()),
        }
    }

    async fn idempotency_record(
        &self,
        tenant: &Tenant,
        slot: Digest,
    ) -> Result<Option<IdempotencyRecord>> {
        let sql =
            "SELECT request, reply, coalesce(event_positions, '{}'), coalesce(event_salts, '{}')
                   FROM throughline.receipts WHERE tenant = $1 AND slot = $2";
        let found = self.db.first(sql, args![tenant.key, &slot[..]]).await?;
        Ok(found.map(|(request, mut reply, positions, salts): (_, Vec<u8>, Vec<i64>, Vec<i64>)| {
            let id = |(position, salt)| EventId { position: Position(position), salt };
            let ids = Vec::from_iter(positions.into_iter().zip(salts).map(id));
            // The record of an event's own idempotency key stores only the event's id.
            if reply.is_empty() && !ids.is_empty() {
                reply = EVENT_ID_PLACEHOLDER.into();
            }
            IdempotencyRecord { slot, request, reply }.with_event_ids(&ids)
        }))
    }
}

pub(super) fn start(shared: &Arc<Shared>) -> (mpsc::Sender<Job>, AbortOnDropHandle<()>) {
    let (sender, mut waiting) = mpsc::channel::<Job>(QUEUE);
    let mut writer = Writer { shared: Arc::clone(shared), batches: 0 };
    let work = async move {
        // After a panic, the changes that the writer had taken fail, and it waits for the next.
        while catch_panic("the writer", writer.serve(&mut waiting)).await.is_err() {
            writer.shared.database.fence(writer.batches).await;
        }
    };
    (sender, AbortOnDropHandle::new(tokio::spawn(work)))
}

fn fail(jobs: impl IntoIterator<Item = Job>, error: &StoreError) {
    for job in jobs {
        let _ = job.reply.send(Err(error.clone().into()));
    }
}

/// The classes of data exceptions, violated constraints and exceeded limits.
fn is_bad_data(state: &SqlState) -> bool {
    matches!(state.code().get(..2), Some("22" | "23" | "54"))
}

struct Writer {
    shared: Arc<Shared>,
    batches: i64,
}

impl Writer {
    async fn serve(&mut self, waiting: &mut mpsc::Receiver<Job>) {
        let mut queue = FairQueue::new();
        loop {
            while queue.has_room() {
                match if queue.is_empty() { waiting.recv().await } else { waiting.try_recv().ok() }
                {
                    Some(job) if job.change.is_urgent() => queue.push_urgent(job),
                    Some(job) => queue.push(job.change.tenant.key, job.encoded.bytes(), job),
                    None if queue.is_empty() => return,
                    None => break,
                }
            }
            let batch = queue.next_batch(std::time::Instant::now());
            if batch.is_empty() {
                tokio::time::sleep(PAUSE).await;
            } else if let Some(outage) = self.commit(batch).await {
                // Changes that waited through an outage fail with it, instead of each waiting for
                // its own timeout.
                let queued = std::iter::from_fn(|| waiting.try_recv().ok());
                fail(queue.drain().chain(queued), &outage);
            }
        }
    }

    /// Returns the error if the database could not be reached.
    async fn commit(&mut self, jobs: Vec<Job>) -> Option<StoreError> {
        let failure = match self.send(&jobs).await {
            Ok(rows) => {
                self.reply(jobs, &rows);
                return None;
            }
            Err(failure) => failure,
        };
        let is_bad_data =
            matches!(&failure.outcome, Outcome::RolledBack(state) if is_bad_data(state));
        if is_bad_data && jobs.len() > 1 {
            // One change has bad data, and must not fail the others, so each is sent alone.
            for job in jobs {
                Box::pin(self.commit(vec![job])).await;
            }
            return None;
        }
        let is_outage = !matches!(failure.outcome, Outcome::RolledBack(_));
        let error = StoreError::from(failure);
        fail(jobs, &error);
        is_outage.then_some(error)
    }

    async fn send(&mut self, jobs: &[Job]) -> Result<Vec<Row>, Failure> {
        let database = &self.shared.database;
        let tenants = jobs.iter().flat_map(|job| [&job.change.tenant, job.change.feed()]);
        let tenants = BTreeSet::from_iter(tenants.map(|tenant| tenant.key.0));
        let changes =
            jobs.iter().map(|job| job.encoded.json.as_str()).collect::<Vec<_>>().join(",");
        let mut args = [
            database.id.into(),
            0_i64.into(),
            Vec::from_iter(tenants).into(),
            Arg::Text(Some(format!("[{changes}]"))),
            Arg::Texts(jobs.iter().map(|job| &job.encoded.texts).collect()),
            schema::id().into(),
        ];
        let mut tries = 0;
        loop {
            (self.batches, tries) = (self.batches + 1, tries + 1);
            args[1] = self.batches.into();
            let sql = "CALL throughline.commit_batch($1, $2, $3, $4::jsonb, $5, $6)";
            let failure = match database.run_reserved(sql, &args, STATEMENT_TIMEOUT).await {
                Ok(rows) => return Ok(rows),
                Err(failure) => failure,
            };
            let may_retry = match &failure.outcome {
                Outcome::Unknown => database.fence(self.batches).await,
                Outcome::RolledBack(state) => {
                    [SqlState::T_R_DEADLOCK_DETECTED, SqlState::T_R_SERIALIZATION_FAILURE]
                        .contains(state)
                }
                Outcome::NotSent => false,
            };
            if !may_retry || tries == TRIES {
                return Err(failure);
            }
        }
    }

    /// Notifies the listener first, as the contract asks, and then replies to each caller.
    fn reply(&self, jobs: Vec<Job>, rows: &[Row]) {
        let mut results = match Results::read(rows) {
            Ok(results) => results,
            Err(error) => return fail(jobs, &error),
        };
        let (mut appended, mut replies) = (Vec::new(), Vec::new());
        for Job { change, reply, encoded } in jobs {
            replies.push((reply, results.take(change, &encoded, &mut appended)));
        }
        if let Some(listener) = self.shared.listener.get() {
            listener.appended(&appended);
        }
        if results.any_trigger_due {
            self.shared.trigger_became_due.notify_one();
        }
        if results.any_index_due {
            self.shared.index_became_due.notify_one();
        }
        for (reply, outcome) in replies {
            let _ = reply.send(outcome);
        }
    }
}

/// What `commit_batch` returned, taken in the order of the changes.
struct Results {
    conflicts: std::vec::IntoIter<Option<String>>,
    /// Position, salt, follows, source and source seq.
    entries: [std::vec::IntoIter<Option<i64>>; 5],
    any_trigger_due: bool,
    any_index_due: bool,
}

impl Results {
    fn read(rows: &[Row]) -> Result<Self> {
        let row = rows.first().ok_or_else(|| damaged("a commit had no result"))?;
        let conflicts = row.try_get(0).map(Vec::into_iter).map_err(damaged)?;
        let column = |index: usize| row.try_get(index).map(Vec::into_iter).map_err(damaged);
        let entries = [column(1)?, column(2)?, column(3)?, column(4)?, column(5)?];
        let flag = |index: usize| row.try_get(index).map_err(damaged);
        Ok(Self { conflicts, entries, any_trigger_due: flag(6)?, any_index_due: flag(7)? })
    }

    fn take(
        &mut self,
        change: Change,
        encoded: &Encoded,
        appended: &mut Vec<Appended>,
    ) -> Result<Committed, CommitError> {
        if let Some(code) = self.conflicts.next().flatten() {
            let conflict = encoded.conflict(&code, &change.tenant);
            return Err(conflict.ok_or_else(|| damaged(code))?.into());
        }
        let (tenant, time) = (change.feed().key, change.time);
        let of_event = |NewEvent { source, records, origin, .. }| {
            (source.into(), None, origin.into_audience(), records)
        };
        let is_publish = matches!(change.write, Write::Publish { .. } | Write::Multi(_));
        let of_run = |write: RunWrite| {
            let (name, offset) = (write.workflow.name.clone(), write.offset());
            (!write.records.is_empty()).then_some((name, Some(offset), None, write.records))
        };
        let drafts: Vec<(Arc<str>, _, _, _)> = match change.write {
            Write::Run(write) => of_run(write).into_iter().collect(),
            Write::Multi(write) => {
                let runs = write.runs.into_iter().filter_map(of_run);
                write.events.into_iter().map(of_event).chain(runs).collect()
            }
            Write::Publish { events, .. } => events.into_iter().map(of_event).collect(),
            Write::Subscription(write) => write.notices.into_iter().map(of_event).collect(),
            Write::Deliveries(write) => write.notices.into_iter().map(of_event).collect(),
            Write::PruneFeed { notices, .. } => notices.into_iter().map(of_event).collect(),
            _ => Vec::new(),
        };
        let mut committed = Committed::default();
        for (name, run, audience, records) in drafts {
            let [Some(position), Some(salt), follows, source, source_seq] =
                self.entries.each_mut().map(|column| column.next().flatten())
            else {
                return Err(damaged("a commit's result is short").into());
            };
            let position = Position(position);
            if is_publish && run.is_none() {
                committed.events.push(EventId { position, salt });
            }
            if let (Some(follows), Some(key), Some(source_seq)) = (follows, source, source_seq) {
                let (source, follows) = (Entity { key: EntityKey(key), name }, Position(follows));
                let entry =
                    Entry { position, salt, time, source, source_seq, run, audience, records };
                appended.push(Appended { tenant, follows, entry: Arc::new(entry) });
                committed.position = Some(position);
            }
        }
        Ok(committed)
    }
}
