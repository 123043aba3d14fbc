//! A semaphore of bytes that is fair among tenants, and among groups within a tenant.
//!
//! A tenant may hold 7/8 of what other tenants leave, and each of its groups 3/4 of what its other
//! groups leave. So a holder that keeps permits for long, such as calls to a hanging server, leaves
//! room for a newcomer. Waiters are served in order within a group, and the groups round-robin.
//!
//! A request for more than half of the pool is oversized. It counts as half, and only one is
//! granted at a time. So every request is granted eventually, and small ones proceed beside it.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;
use parking_lot::Mutex;
use throughline_store::TenantKey;
use tokio::sync::{Notify, Semaphore, oneshot};
use url::Url;

/// The tenant and group that a permit counts against. A group is typically one outbound origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Share {
    pub tenant: TenantKey,
    pub group: i64,
}

impl Share {
    /// The group is a hash of `name`, and is the same on every node of one build.
    pub fn named(tenant: TenantKey, name: impl std::hash::Hash) -> Self {
        Self { tenant, group: FixedState::default().hash_one(name).cast_signed() }
    }

    /// For clients that have shown no key, who count as one tenant.
    pub fn keyless(name: impl std::hash::Hash) -> Self {
        Self::named(TenantKey(0), name)
    }

    pub fn of_origin(tenant: TenantKey, url: &Url) -> Self {
        Self::named(tenant, (url.host_str(), url.port_or_known_default()))
    }
}

#[derive(Clone)]
pub struct Pool(Arc<Inner>);

struct Inner {
    capacity: usize,
    /// Every permit counts as at least this many bytes, which bounds their number.
    min_weight: usize,
    max_permits_per_group: usize,
    state: Mutex<State>,
    shortage: Notify,
    overdraft: Arc<Semaphore>,
}

#[derive(Default)]
struct State {
    used: usize,
    oversized: usize,
    tenants: BTreeMap<TenantKey, usize>,
    groups: BTreeMap<Share, Held>,
    waiters: BTreeMap<Share, VecDeque<Waiter>>,
    /// The groups that have waiters, the next to be served first.
    round_robin: VecDeque<Share>,
    /// Whether a group with no permits is waiting. Other groups are then held to a sixteenth of the
    /// pool each, so that room comes free.
    has_starving_group: bool,
    /// Set instead if the starving group's tenant holds most of the pool. Only that tenant's groups
    /// are then held back.
    crowded_tenant: Option<TenantKey>,
}

#[derive(Clone, Copy, Default)]
struct Held {
    bytes: usize,
    permits: usize,
}

struct Waiter {
    bytes: usize,
    grant: oneshot::Sender<Permit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Usage {
    pub capacity: usize,
    pub used: usize,
    pub waiters: usize,
}

/// Gives its bytes back when it is dropped.
#[must_use]
pub struct Permit {
    pool: Pool,
    share: Share,
    bytes: usize,
}

impl Pool {
    pub fn new(capacity: usize, min_weight: usize, max_permits_per_group: usize) -> Self {
        let capacity = capacity.max(2);
        Self(Arc::new(Inner {
            capacity,
            min_weight: min_weight.clamp(1, capacity / 2),
            max_permits_per_group,
            state: Mutex::default(),
            shortage: Notify::new(),
            overdraft: Arc::new(Semaphore::new(1)),
        }))
    }

    /// `None` if there is no room, or if others of the group are waiting.
    pub fn try_take(&self, share: Share, bytes: usize) -> Option<Permit> {
        self.try_take_in(&mut self.0.state.lock(), share, bytes)
    }

    fn try_take_in(&self, state: &mut State, share: Share, bytes: usize) -> Option<Permit> {
        (!state.waiters.contains_key(&share) && self.has_room(state, share, bytes))
            .then(|| self.issue(state, share, bytes))
    }

    /// Waits for a permit. Dropping the future leaves the queue.
    pub async fn take(&self, share: Share, bytes: usize) -> Permit {
        /// Serves the queue again if the wait is cancelled, since the waiters behind it may now
        /// fit.
        struct Waiting<'a>(&'a Pool, oneshot::Receiver<Permit>);

        impl Drop for Waiting<'_> {
            fn drop(&mut self) {
                if !self.1.is_terminated() {
                    self.1.close();
                    self.0.change(|_| {});
                }
            }
        }

        loop {
            let mut waiting = {
                let state = &mut *self.0.state.lock();
                if let Some(permit) = self.try_take_in(state, share, bytes) {
                    return permit;
                }
                let (grant, granted) = oneshot::channel();
                let queue = state.waiters.entry(share).or_default();
                state.round_robin.extend(queue.is_empty().then_some(share));
                queue.push_back(Waiter { bytes, grant });
                self.mark_starving(state, share);
                Waiting(self, granted)
            };
            self.0.shortage.notify_one();
            if let Ok(permit) = (&mut waiting.1).await {
                return permit;
            }
        }
    }

    /// Takes the bytes whether or not there is room, for what is in memory already.
    pub fn charge(&self, share: Share, bytes: usize) -> Permit {
        self.issue(&mut self.0.state.lock(), share, bytes)
    }

    pub fn usage(&self) -> Usage {
        let state = self.0.state.lock();
        let waiters = state.waiters.values().map(VecDeque::len).sum();
        Usage { capacity: self.0.capacity, used: state.used, waiters }
    }

    /// Whether anyone waits, or more is held than there is.
    pub fn is_short(&self) -> bool {
        let state = self.0.state.lock();
        !state.round_robin.is_empty() || state.used > self.0.capacity || state.oversized > 1
    }

    /// Returns some time after the pool has become [short](Self::is_short). Only one task may wait
    /// here: the one that can release permits, such as a cache.
    pub async fn shortage(&self) {
        self.0.shortage.notified().await;
    }

    /// The right to [charge](Self::charge) the pool, which one holder has at a time.
    pub(super) fn overdraft(&self) -> Arc<Semaphore> {
        Arc::clone(&self.0.overdraft)
    }

    fn weight(&self, bytes: usize) -> usize {
        bytes.clamp(self.0.min_weight, self.0.capacity / 2)
    }

    fn is_oversized(&self, bytes: usize) -> bool {
        bytes > self.0.capacity / 2
    }

    fn mark_starving(&self, state: &mut State, share: Share) {
        match state.tenants.get(&share.tenant) {
            _ if state.groups.contains_key(&share) => {}
            Some(&held) if held > self.0.capacity / 2 => state.crowded_tenant = Some(share.tenant),
            _ => state.has_starving_group = true,
        }
    }

    fn has_room(&self, state: &State, share: Share, bytes: usize) -> bool {
        let (capacity, weight) = (self.0.capacity, self.weight(bytes));
        let group = state.groups.get(&share).copied().unwrap_or_default();
        let yields = (state.has_starving_group || state.crowded_tenant == Some(share.tenant))
            && group.bytes + weight > capacity / 16;
        if state.used + weight > capacity
            || yields
            || (self.is_oversized(bytes) && state.oversized > 0)
        {
            return false;
        }
        let Some(&tenant) = state.tenants.get(&share.tenant) else { return true };
        let for_tenant = (capacity - (state.used - tenant)) / 8 * 7;
        if group.permits == 0 {
            return tenant + weight <= for_tenant;
        }
        // The last sixteenth is for the first permits of groups.
        tenant + weight <= for_tenant - for_tenant / 16
            && group.bytes + weight <= (for_tenant - (tenant - group.bytes)) / 4 * 3
            && group.permits < self.0.max_permits_per_group
    }

    fn issue(&self, state: &mut State, share: Share, bytes: usize) -> Permit {
        self.add(state, share, bytes);
        Permit { pool: self.clone(), share, bytes }
    }

    fn add(&self, state: &mut State, share: Share, bytes: usize) {
        let (weight, group) = (self.weight(bytes), state.groups.entry(share).or_default());
        *group = Held { bytes: group.bytes + weight, permits: group.permits + 1 };
        *state.tenants.entry(share.tenant).or_default() += weight;
        state.used += weight;
        state.oversized += usize::from(self.is_oversized(bytes));
        if state.used > self.0.capacity || state.oversized > 1 {
            self.0.shortage.notify_one();
        }
    }

    fn subtract(&self, state: &mut State, share: Share, bytes: usize) {
        let weight = self.weight(bytes);
        state.used -= weight;
        state.oversized -= usize::from(self.is_oversized(bytes));
        match state.groups.get_mut(&share).filter(|group| group.permits > 1) {
            Some(group) => {
                *group = Held { bytes: group.bytes - weight, permits: group.permits - 1 }
            }
            None => drop(state.groups.remove(&share)),
        }
        match state.tenants.get_mut(&share.tenant).filter(|held| **held > weight) {
            Some(held) => *held -= weight,
            None => drop(state.tenants.remove(&share.tenant)),
        }
    }

    /// Changes the state, and then serves the waiters who fit.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let (result, grants) = {
            let state = &mut *self.0.state.lock();
            (change(state), self.serve(state))
        };
        // Outside the lock, since a permit that nobody takes gives itself back.
        grants.into_iter().for_each(|(waiter, permit)| drop(waiter.grant.send(permit)));
        result
    }

    /// Grants one permit to each group in rotation, until no waiter fits. A group that gets none
    /// keeps its position.
    fn serve(&self, state: &mut State) -> Vec<(Waiter, Permit)> {
        let (mut grants, mut index) = (Vec::new(), 0);
        (state.has_starving_group, state.crowded_tenant) = (false, None);
        while let Some(&share) = state.round_robin.get(index) {
            let first = state.waiters.get(&share).and_then(VecDeque::front);
            if first.is_some_and(|first| {
                !first.grant.is_closed() && !self.has_room(state, share, first.bytes)
            }) {
                self.mark_starving(state, share);
                index += 1;
                continue;
            }
            state.round_robin.remove(index);
            let mut queue = state.waiters.remove(&share).unwrap_or_default();
            if let Some(waiter) = queue.pop_front().filter(|waiter| !waiter.grant.is_closed()) {
                let permit = self.issue(state, share, waiter.bytes);
                grants.push((waiter, permit));
            }
            if !queue.is_empty() {
                state.waiters.insert(share, queue);
                state.round_robin.push_back(share);
            }
        }
        grants
    }
}

impl Permit {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn share(&self) -> Share {
        self.share
    }

    /// Resizes the permit, whether or not there is room.
    pub fn resize(&mut self, bytes: usize) {
        self.move_if(self.share, bytes, |_| true);
    }

    /// Resizes the permit and moves it to `share`, unless growing would overdraw the pool by more
    /// than an eighth. Use it only on a pool whose [shortage](Pool::shortage) some task relieves.
    pub fn try_resize(&mut self, share: Share, bytes: usize) -> bool {
        let (pool, before) = (self.pool.clone(), self.bytes);
        let (capacity, growth) =
            (pool.0.capacity, pool.weight(bytes).saturating_sub(pool.weight(before)));
        let becomes_oversized = pool.is_oversized(bytes) && !pool.is_oversized(before);
        self.move_if(share, bytes, |state| {
            (growth == 0 || state.used + growth <= capacity + capacity / 8)
                && !(becomes_oversized && state.oversized > 0)
        })
    }

    fn move_if(&mut self, share: Share, bytes: usize, may: impl FnOnce(&State) -> bool) -> bool {
        let pool = &self.pool;
        pool.change(|state| {
            let may = may(state);
            if may {
                pool.subtract(state, self.share, self.bytes);
                pool.add(state, share, bytes);
                (self.share, self.bytes) = (share, bytes);
            }
            may
        })
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.pool.change(|state| self.pool.subtract(state, self.share, self.bytes));
    }
}
