//! The order in which waiting changes are written. Each tenant gets an even share of the writer, so
//! one that floods it delays another by no more than the batch under way.
//!
//! This is self-clocked fair queueing. A change's finish tag is the total cost of its flow's
//! changes up to it, and a flow that was idle starts from the tag that was last served. A tenant's
//! large changes are a flow of their own, so its small ones do not wait behind them.
//!
//! Order alone would still make each commit of a quiet tenant wait for one full batch of the flood,
//! and a run has several commits. So while a quiet tenant is active, the flood is throttled: it
//! gets small batches, and pauses after each for as long as that took.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::TenantKey;

/// The fixed cost of a change, as bytes on top of its size.
const OVERHEAD: u64 = 2 << 10;

/// The cost of a full batch. That is some 200 small changes, enough to make the sync a small part
/// of its time. A larger change goes alone.
const BATCH: u64 = 512 << 10;

const LARGE: usize = 64 << 10;

/// The cost of a full batch while a flood is throttled.
const THROTTLED_BATCH: u64 = BATCH / 4;

/// How long a tenant counts as active after its last change.
const ACTIVE_WINDOW: Duration = Duration::from_secs(1);

/// A batch that took longer than this met a slow disk or an outage, which is no reason for a long
/// pause.
const MAX_PAUSE: Duration = Duration::from_millis(100);

/// How long the writer sleeps when only a paused flood is waiting.
pub(crate) const PAUSE: Duration = Duration::from_micros(250);

/// The most changes in the queue. Further ones wait in the writer's channel, in order of arrival.
const CAPACITY: usize = 16 << 10;

/// A tenant, and whether the changes are large.
type Flow = (TenantKey, bool);

pub(crate) struct FairQueue<J> {
    /// The jobs by finish tag, each with its cost.
    waiting: BTreeMap<(u64, Flow), (u64, J)>,
    /// Jobs that join the next batch, and count against no tenant.
    urgent: Vec<J>,
    /// The finish tag of each flow's last change, while that is still waiting.
    last_tags: BTreeMap<Flow, u64>,
    virtual_time: u64,
    /// The last tenant to be served that was not flooding, and when.
    quiet_tenant: Option<(TenantKey, Instant)>,
    throttle: Throttle,
}

/// How floods are held back. A tenant floods while more than a batch of its changes wait.
#[derive(Clone, Copy, PartialEq)]
enum Throttle {
    /// There is no flood, or no tenant that it would delay.
    Off,
    ServedSince(Instant),
    PausedUntil(Instant),
}

impl<J> FairQueue<J> {
    pub fn new() -> Self {
        Self {
            waiting: BTreeMap::new(),
            urgent: Vec::new(),
            last_tags: BTreeMap::new(),
            virtual_time: 0,
            quiet_tenant: None,
            throttle: Throttle::Off,
        }
    }

    pub fn is_throttling(&self) -> bool {
        self.throttle != Throttle::Off
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.urgent.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.waiting.len() + self.urgent.len() < CAPACITY
    }

    pub fn push(&mut self, tenant: TenantKey, bytes: usize, job: J) {
        let flow = (tenant, bytes >= LARGE);
        let (cost, finish_tag) =
            (OVERHEAD + bytes as u64, self.last_tags.entry(flow).or_insert(self.virtual_time));
        *finish_tag += cost;
        self.waiting.insert((*finish_tag, flow), (cost, job));
    }

    pub fn push_urgent(&mut self, job: J) {
        self.urgent.push(job);
    }

    /// Takes the next batch, which is empty if only a paused flood is waiting. A flow's changes
    /// keep their order. Call this as soon as the previous batch is written, since it times that
    /// batch.
    pub fn next_batch(&mut self, now: Instant) -> Vec<J> {
        let floods = self.last_tags.iter().filter(|(_, last)| **last > self.virtual_time + BATCH);
        let floods: Vec<_> = floods.map(|((tenant, _), _)| *tenant).collect();
        self.throttle = self.next_phase(&floods, now);
        let is_paused = matches!(self.throttle, Throttle::PausedUntil(_));
        let room = if self.is_throttling() && !is_paused { THROTTLED_BATCH } else { BATCH };

        let (mut chosen, mut total) = (Vec::new(), 0);
        for (&(finish_tag, flow @ (tenant, _)), &(cost, _)) in &self.waiting {
            let is_flooding = floods.binary_search(&tenant).is_ok();
            if is_flooding && is_paused {
                continue;
            }
            if !chosen.is_empty() && total + cost > room {
                break;
            }
            if !is_flooding {
                self.quiet_tenant = Some((tenant, now));
            }
            if self.last_tags.get(&flow) == Some(&finish_tag) {
                self.last_tags.remove(&flow);
            }
            (self.virtual_time, total) = (self.virtual_time.max(finish_tag), total + cost);
            chosen.push((finish_tag, flow));
        }
        let batch = chosen.iter().filter_map(|key| self.waiting.remove(key));
        let batch = self.urgent.drain(..).chain(batch.map(|(_, job)| job)).collect();
        if self.is_empty() {
            self.throttle = Throttle::Off;
        }
        batch
    }

    fn next_phase(&self, floods: &[TenantKey], now: Instant) -> Throttle {
        let is_active = |(tenant, seen)| now < seen + ACTIVE_WINDOW && !floods.contains(&tenant);
        match self.throttle {
            _ if floods.is_empty() || !self.quiet_tenant.is_some_and(is_active) => Throttle::Off,
            Throttle::ServedSince(began) => Throttle::PausedUntil(now + MAX_PAUSE.min(now - began)),
            Throttle::PausedUntil(end) if now < end => self.throttle,
            _ => Throttle::ServedSince(now),
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = J> + use<J> {
        self.last_tags.clear();
        let waiting = std::mem::take(&mut self.waiting).into_values().map(|(_, job)| job);
        std::mem::take(&mut self.urgent).into_iter().chain(waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOODER: TenantKey = TenantKey(1);
    const OTHER: TenantKey = TenantKey(2);

    fn flooded(bytes: usize, changes: usize) -> FairQueue<usize> {
        let mut queue = FairQueue::new();
        (0..changes).for_each(|number| queue.push(FLOODER, bytes, number));
        queue
    }

    /// A clock that moves a millisecond each time that it is read.
    fn ticking() -> impl FnMut() -> Instant {
        let mut now = Instant::now();
        move || {
            now += Duration::from_millis(1);
            now
        }
    }

    #[test]
    fn a_small_change_passes_the_large_ones_of_its_own_tenant() {
        let mut queue = flooded(1 << 20, 100);
        queue.push(FLOODER, 100, 100);
        let batches = [(); 3].map(|()| queue.next_batch(Instant::now()));
        assert_eq!(batches, [[100], [0], [1]]);
    }

    #[test]
    fn a_change_is_in_the_next_batch_however_many_of_another_tenant_wait() {
        let (mut queue, mut now) = (flooded(100, 5000), ticking());
        for _ in 0..10 {
            queue.next_batch(now());
            queue.push(OTHER, 100, usize::MAX);
            assert!(queue.next_batch(now()).contains(&usize::MAX));
        }
    }

    #[test]
    fn an_urgent_change_joins_the_next_batch_and_does_not_pause_a_flood() {
        let (mut queue, mut now) = (flooded(1 << 20, 9), ticking());
        for number in 0..9 {
            queue.push_urgent(99);
            assert_eq!(queue.next_batch(now()), [99, number]);
        }
        assert!(queue.is_empty());
    }

    #[test]
    fn a_small_change_does_not_wait_for_a_large_one() {
        let (mut queue, mut now) = (flooded(1 << 20, 3), ticking());
        assert_eq!(queue.next_batch(now()), [0]);
        queue.push(OTHER, 100, 9);
        assert_eq!([queue.next_batch(now()), queue.next_batch(now())], [[9], [1]]);
    }

    #[test]
    fn small_changes_do_not_starve_a_large_one() {
        let (mut queue, mut now) = (flooded(1 << 20, 1), ticking());
        let overtaken = (0..1000).position(|_| {
            queue.push(OTHER, 0, 9);
            queue.next_batch(now()).contains(&0)
        });
        assert_eq!(overtaken, Some(512));
    }

    #[test]
    fn a_flood_pauses_as_long_as_its_batch_took_while_another_tenant_is_active() {
        let (mut queue, start) = (flooded(1 << 20, 9), Instant::now());
        let at = |millis| start + Duration::from_millis(millis);
        queue.push(OTHER, 100, 99);
        assert_eq!([queue.next_batch(at(0)), queue.next_batch(at(1))], [[99], [0]]);
        assert!(queue.next_batch(at(21)).is_empty());
        queue.push(OTHER, 100, 99);
        assert_eq!(queue.next_batch(at(22)), [99]);
        assert!(queue.next_batch(at(40)).is_empty());
        assert_eq!(queue.next_batch(at(41)), [1]);
        assert_eq!([queue.next_batch(at(1022)), queue.next_batch(at(1042))], [[2], [3]]);
    }

    #[test]
    fn a_tenant_that_is_alone_never_pauses_and_its_changes_keep_their_order() {
        let (mut queue, mut now) = (flooded(0, 1), ticking());
        queue.next_batch(now());
        (0..1000).for_each(|number| queue.push(FLOODER, number % 7 * 100_000, number));
        let batches = std::iter::repeat_with(|| queue.next_batch(now()));
        let served = batches.take_while(|batch| !batch.is_empty()).flatten();
        let (small, large): (Vec<_>, Vec<_>) = served.partition(|number| number % 7 == 0);
        assert!(small.is_sorted() && large.is_sorted() && small.len() + large.len() == 1000);
        assert!(queue.last_tags.is_empty());
    }
}
