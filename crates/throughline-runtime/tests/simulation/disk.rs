//! The database that all nodes share: the real SQLite store, in memory. Nodes reach it through a
//! [`Link`](crate::link::Link), which has the faults.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use throughline_protocol::{SubscriptionId, Timestamp};
use throughline_store::sqlite::SqliteStore;
use throughline_store::*;

use crate::chronicle::{Chronicle, Sight};
use crate::dice::Dice;
use crate::leases::Leases;
use crate::life::Life;
use crate::network::Exchange;

/// Checks each commit and call at the moment at which it happens.
pub trait Witness: Send + Sync {
    fn committed(&self, node: NodeId, change: &Change, appended: &[Appended]);
    fn called(&self, call: &Exchange, earlier: &[Exchange], leases: &Leases);
    fn answered(&self, call: &Exchange);
}

pub struct Disk {
    /// The truth, for a test to read without faults.
    pub store: SqliteStore,
    pub is_shared: bool,
    pub leases: Mutex<Leases>,
    /// The percentage of operations that meet each kind of fault.
    pub fault_rate: AtomicU64,
    /// The percentage of wake-ups that are lost on top of that.
    pub hint_loss: AtomicU64,
    /// How many milliseconds each operation takes before it takes effect.
    pub latency: AtomicU64,
    /// How often each operation has been asked for.
    pub calls: Mutex<BTreeMap<&'static str, usize>>,
    pub witness: OnceLock<Arc<dyn Witness>>,
    pub chronicle: Arc<Chronicle>,
    pub dice: Dice,
    lives: Mutex<Vec<Arc<Life>>>,
    journal: Arc<Journal>,
}

#[derive(Default)]
struct Journal {
    all: Mutex<Vec<Arc<Entry>>>,
    unannounced: Mutex<Vec<Appended>>,
}

impl LogListener for Journal {
    fn appended(&self, entries: &[Appended]) {
        self.all.lock().extend(entries.iter().map(|appended| Arc::clone(&appended.entry)));
        self.unannounced.lock().extend_from_slice(entries);
    }
}

/// The store in memory never waits, so nothing can come between an operation and its bookkeeping.
pub fn at_once<T>(operation: impl Future<Output = T>) -> T {
    tokio::task::unconstrained(operation).now_or_never().unwrap()
}

impl Disk {
    pub fn new(is_shared: bool, dice: Dice, chronicle: Arc<Chronicle>) -> Self {
        let (store, journal) = (SqliteStore::in_memory().unwrap(), Arc::<Journal>::default());
        store.listen(Arc::clone(&journal) as _);
        let (leases, fault_rate, hint_loss, latency, calls, witness, lives) = Default::default();
        Self {
            store,
            is_shared,
            leases,
            fault_rate,
            hint_loss,
            latency,
            calls,
            witness,
            chronicle,
            dice,
            lives,
            journal,
        }
    }

    /// Every entry that was ever committed, pruned or not.
    pub fn journal(&self) -> MutexGuard<'_, Vec<Arc<Entry>>> {
        self.journal.all.lock()
    }

    pub fn begin_life(&self) -> Arc<Life> {
        let mut lives = self.lives.lock();
        let life = Arc::new(Life::new(NodeId(lives.len() as i64 + 1), &self.chronicle));
        self.leases.lock().join(life.id, !self.is_shared);
        lives.push(Arc::clone(&life));
        life
    }

    /// Whether any process has ended or lost its lease.
    pub fn has_lost_a_node(&self) -> bool {
        let leases = self.leases.lock();
        self.lives.lock().iter().any(|life| life.is_dead() || leases.has_lapsed(life.id))
    }

    pub fn strikes(&self) -> bool {
        self.dice.chance(self.fault_rate.load(Relaxed))
    }

    pub fn loses_hint(&self) -> bool {
        let is_lost = self.strikes() || self.dice.chance(self.hint_loss.load(Relaxed));
        is_lost.then(|| self.chronicle.count(Sight::LostWakeUp)).is_some()
    }

    pub fn commit(&self, me: NodeId, change: Change) -> Result<Committed, CommitError> {
        let outcome = match &change.write {
            Write::Lane(lane) if self.is_shared && !self.leases.lock().holds_lane(me, lane.id) => {
                Err(Conflict::Stale.into())
            }
            _ => at_once(self.store.commit(change.clone())),
        };
        if let Err(CommitError::Conflict(Conflict::Stale)) = outcome {
            self.chronicle.count(Sight::StaleWrite);
        }
        let committed = outcome?;
        let appended = std::mem::take(&mut *self.journal.unannounced.lock());
        self.leases.lock().follow(me, &change);
        self.chronicle.count(Sight::Commit);
        self.witness.get().inspect(|witness| witness.committed(me, &change, &appended));
        self.announce(me, &appended);
        Ok(committed)
    }

    /// The writer hears of the entries themselves, and the others only of how far they go.
    fn announce(&self, writer: NodeId, appended: &[Appended]) {
        for life in self.lives.lock().iter().filter(|life| life.hears_hints()) {
            let is_nudged = self.leases.lock().has_nudges(life.id);
            if (appended.is_empty() && !is_nudged) || self.loses_hint() {
                continue;
            }
            match (life.listener.get(), appended.last()) {
                (Some(listener), _) if life.id == writer => listener.appended(appended),
                (Some(listener), Some(last)) => listener.advanced(last.tenant, last.entry.position),
                _ => {}
            }
            if is_nudged {
                life.prompt.notify_one();
            }
        }
    }

    /// Taking a lane raises its version, which shuts out whatever its last holder still writes.
    pub fn claim_lanes(&self, me: NodeId, limit: usize) -> Vec<(Tenant, SubscriptionId)> {
        let (free, mut claimed) = (self.leases.lock().free_lanes(me), Vec::new());
        for (tenant, id) in free {
            let row = at_once(self.store.subscription(&tenant, id)).unwrap();
            let Some(row) = row.filter(|row| row.ended_at.is_none() && claimed.len() < limit)
            else {
                continue;
            };
            let (settled, waiting, attempts, gaps) = Default::default();
            let write = LaneWrite { id, state: row.lane, settled, waiting, attempts, gaps };
            let (write, time) = (Write::Lane(write.into()), Timestamp::default());
            let change = Change { tenant: tenant.clone(), time, write, idempotency_record: None };
            at_once(self.store.commit(change)).unwrap();
            self.leases.lock().take_lane(me, &tenant, id);
            self.chronicle.note(|| format!("node {} takes the lane of {}", me.0, row.owner));
            self.chronicle.count(Sight::LaneTakenOver);
            claimed.push((tenant, id));
        }
        claimed
    }
}
