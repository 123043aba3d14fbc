//! The database that all nodes share: the real SQLite store, in memory. Nodes reach it through a
//! [`FaultyStore`](crate::faulty_store::FaultyStore), which injects the faults.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use throughline_protocol::{SubscriptionId, Timestamp};
use throughline_store::sqlite::SqliteStore;
use throughline_store::*;

use crate::leases::Leases;
use crate::network::RecordedCall;
use crate::process::Process;
use crate::recorder::{Counter, Recorder};
use crate::rng::Rng;

/// Checks each commit and call at the moment at which it happens.
pub trait Observer: Send + Sync {
    fn committed(&self, node: NodeId, change: &Change, appended: &[Appended]);
    fn called(&self, call: &RecordedCall, earlier: &[RecordedCall], leases: &Leases);
    fn answered(&self, call: &RecordedCall);
}

/// Is called with each operation's name before it takes effect, and may fail it or panic.
pub type Interceptor = Box<dyn FnMut(&str) -> Result<()> + Send>;

pub struct Database {
    /// The store itself, which a test can read without faults.
    pub store: SqliteStore,
    pub is_shared: bool,
    pub leases: Mutex<Leases>,
    /// The percentage of operations that meet each kind of fault.
    pub fault_rate: AtomicU64,
    /// The percentage of notifications that are lost, in addition to those that `fault_rate` loses.
    pub notification_loss: AtomicU64,
    /// How many milliseconds each operation takes before it takes effect.
    pub latency: AtomicU64,
    /// How often each operation has been asked for.
    pub calls: Mutex<BTreeMap<&'static str, usize>>,
    pub interceptor: Mutex<Option<Interceptor>>,
    pub observer: OnceLock<Arc<dyn Observer>>,
    pub recorder: Arc<Recorder>,
    pub rng: Rng,
    processes: Mutex<Vec<Arc<Process>>>,
    journal: Arc<Journal>,
}

#[derive(Default)]
struct Journal {
    all: Mutex<Vec<Arc<Entry>>>,
    pending: Mutex<Vec<Appended>>,
}

impl LogListener for Journal {
    fn appended(&self, entries: &[Appended]) {
        self.all.lock().extend(entries.iter().map(|appended| Arc::clone(&appended.entry)));
        self.pending.lock().extend_from_slice(entries);
    }
}

/// Completes an operation of the in-memory store without yielding, so that no other task runs
/// between the operation and the checks that follow it.
pub fn run_now<T>(operation: impl Future<Output = T>) -> T {
    tokio::task::unconstrained(operation).now_or_never().unwrap()
}

impl Database {
    pub fn new(is_shared: bool, rng: Rng, recorder: Arc<Recorder>) -> Self {
        let (store, journal) = (SqliteStore::in_memory().unwrap(), Arc::<Journal>::default());
        store.listen(Arc::clone(&journal) as _);
        let (leases, fault_rate, notification_loss, latency, calls, observer, processes) =
            Default::default();
        Self {
            store,
            is_shared,
            leases,
            fault_rate,
            notification_loss,
            latency,
            calls,
            interceptor: Mutex::default(),
            observer,
            recorder,
            rng,
            processes,
            journal,
        }
    }

    /// Every entry that was ever committed, pruned or not.
    pub fn journal(&self) -> MutexGuard<'_, Vec<Arc<Entry>>> {
        self.journal.all.lock()
    }

    pub fn start_process(&self) -> Arc<Process> {
        let mut processes = self.processes.lock();
        let process = Arc::new(Process::new(NodeId(processes.len() as i64 + 1), &self.recorder));
        self.leases.lock().join(process.id, !self.is_shared);
        processes.push(Arc::clone(&process));
        process
    }

    /// Whether any process has ended or lost its lease.
    pub fn has_lost_a_node(&self) -> bool {
        let leases = self.leases.lock();
        self.processes
            .lock()
            .iter()
            .any(|process| process.is_dead() || leases.has_lapsed(process.id))
    }

    pub fn draws_fault(&self) -> bool {
        self.rng.chance(self.fault_rate.load(Relaxed))
    }

    pub fn loses_notification(&self) -> bool {
        let is_lost = self.draws_fault() || self.rng.chance(self.notification_loss.load(Relaxed));
        is_lost.then(|| self.recorder.count(Counter::LostWakeUp)).is_some()
    }

    pub fn commit(&self, me: NodeId, change: Change) -> Result<Committed, CommitError> {
        let outcome = match &change.write {
            Write::Deliveries(write)
                if self.is_shared && !self.leases.lock().holds_subscription(me, write.id) =>
            {
                Err(Conflict::Stale.into())
            }
            _ => run_now(self.store.commit(change.clone())),
        };
        if let Err(CommitError::Conflict(Conflict::Stale)) = outcome {
            self.recorder.count(Counter::StaleWrite);
        }
        let committed = outcome?;
        let appended = std::mem::take(&mut *self.journal.pending.lock());
        self.leases.lock().record_commit(me, &change);
        self.recorder.count(Counter::Commit);
        self.observer.get().inspect(|observer| observer.committed(me, &change, &appended));
        self.notify_listeners(me, &appended);
        Ok(committed)
    }

    /// The writing node gets the new entries, and every other node only the feed's new position.
    fn notify_listeners(&self, writer: NodeId, appended: &[Appended]) {
        for process in
            self.processes.lock().iter().filter(|process| process.receives_notifications())
        {
            let has_signals = self.leases.lock().has_signals(process.id);
            if (appended.is_empty() && !has_signals) || self.loses_notification() {
                continue;
            }
            match (process.listener.get(), appended.last()) {
                (Some(listener), _) if process.id == writer => listener.appended(appended),
                (Some(listener), Some(last)) => listener.advanced(last.tenant, last.entry.position),
                _ => {}
            }
            if has_signals {
                process.heartbeat_now.notify_one();
            }
        }
    }

    /// Takes over subscriptions whose node has no lease. Each takeover raises the version of the
    /// subscription's progress, which fences off late writes by the previous holder.
    pub fn claim_subscriptions(&self, me: NodeId, limit: usize) -> Vec<(Tenant, SubscriptionId)> {
        let (free, mut claimed) = (self.leases.lock().unheld_subscriptions(me), Vec::new());
        for (tenant, id) in free {
            let row = run_now(self.store.subscription(&tenant, id)).unwrap();
            let Some(row) = row.filter(|row| row.ended_at.is_none() && claimed.len() < limit)
            else {
                continue;
            };
            let write = DeliveryWrite::new(id, row.feed, row.delivery_state);
            let (write, time) = (Write::Deliveries(write.into()), Timestamp::default());
            let change = Change { tenant: tenant.clone(), time, write, idempotency_record: None };
            run_now(self.store.commit(change)).unwrap();
            self.leases.lock().take_subscription(me, &tenant, id);
            self.recorder.log(|| format!("node {} takes the subscription of {}", me.0, row.owner));
            self.recorder.count(Counter::SubscriptionTakenOver);
            claimed.push((tenant, id));
        }
        claimed
    }
}
