//! The order in which waiting changes are written. Each tenant gets an even share of the writer, so
//! one that floods it delays another by no more than the batch under way.
//!
//! This is self-clocked fair queueing: a change's place is the work that its tenant will have had
//! by its end, and a tenant that was idle starts level with the change last served.

use std::collections::BTreeMap;

use crate::TenantKey;

/// What any change costs, counted as so many bytes on top of its own.
const OVERHEAD: u64 = 2 << 10;

/// A batch takes some 200 small changes, which is enough to make its sync a small part of it. A
/// change that is larger than this goes alone.
const BATCH: u64 = 512 << 10;

/// Past this many, further changes wait outside, in the order in which they came.
const CAPACITY: usize = 16 << 10;

pub(crate) struct Turns<J> {
    /// By place, each with its cost.
    waiting: BTreeMap<(u64, TenantKey), (u64, J)>,
    /// The place of each tenant's last change, while that is still waiting.
    last_places: BTreeMap<TenantKey, u64>,
    served: u64,
}

impl<J> Turns<J> {
    pub fn new() -> Self {
        Self { waiting: BTreeMap::new(), last_places: BTreeMap::new(), served: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn has_room(&self) -> bool {
        self.waiting.len() < CAPACITY
    }

    pub fn push(&mut self, tenant: TenantKey, bytes: usize, job: J) {
        let (cost, place) =
            (OVERHEAD + bytes as u64, self.last_places.entry(tenant).or_insert(self.served));
        *place += cost;
        self.waiting.insert((*place, tenant), (cost, job));
    }

    /// A tenant's changes keep their order.
    pub fn next_batch(&mut self) -> Vec<J> {
        let (mut batch, mut total) = (Vec::new(), 0);
        while let Some(next) = self.waiting.first_entry()
            && (batch.is_empty() || total + next.get().0 <= BATCH)
        {
            let ((place, tenant), (cost, job)) = next.remove_entry();
            if self.last_places.get(&tenant) == Some(&place) {
                self.last_places.remove(&tenant);
            }
            (self.served, total) = (place, total + cost);
            batch.push(job);
        }
        batch
    }

    pub fn drain(&mut self) -> impl Iterator<Item = J> + use<J> {
        self.last_places.clear();
        std::mem::take(&mut self.waiting).into_values().map(|(_, job)| job)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOODER: TenantKey = TenantKey(1);
    const OTHER: TenantKey = TenantKey(2);

    fn flooded(bytes: usize, changes: usize) -> Turns<usize> {
        let mut turns = Turns::new();
        (0..changes).for_each(|number| turns.push(FLOODER, bytes, number));
        turns
    }

    #[test]
    fn a_change_is_in_the_next_batch_however_many_of_another_tenant_wait() {
        let mut turns = flooded(100, 5000);
        turns.next_batch();
        turns.push(OTHER, 100, usize::MAX);
        assert!(turns.next_batch().contains(&usize::MAX));
    }

    #[test]
    fn a_small_change_does_not_wait_for_a_large_one() {
        let mut turns = flooded(1 << 20, 3);
        assert_eq!(turns.next_batch(), [0]);
        turns.push(OTHER, 100, 9);
        assert_eq!([turns.next_batch(), turns.next_batch()], [[9], [1]]);
    }

    #[test]
    fn small_changes_do_not_starve_a_large_one() {
        let mut turns = flooded(1 << 20, 1);
        let overtaken = (0..1000).position(|_| {
            turns.push(OTHER, 0, 9);
            turns.next_batch() == [0]
        });
        assert_eq!(overtaken, Some(512));
    }

    #[test]
    fn a_tenants_changes_keep_their_order_and_leave_nothing_behind() {
        let mut turns = Turns::new();
        (0..1000).for_each(|number| turns.push(FLOODER, number % 7 * 100_000, number));
        let batches = std::iter::from_fn(|| (!turns.is_empty()).then(|| turns.next_batch()));
        assert!(batches.flatten().eq(0..1000));
        assert!(turns.last_places.is_empty());
    }
}
