//! The wait-for graph of one tenant's concurrency queues. A run is identified by its index in the
//! slice of queue entries.

use std::collections::{BTreeMap, BTreeSet};

use throughline_store::{Digest, QueueEntry, Stage};

#[derive(Debug, PartialEq)]
pub(super) enum Resolution {
    /// Admit these runs, each in the slot of an ancestor that waits for it.
    Lend(Vec<usize>),
    /// `waiters` wait for each other in a cycle. Failing `victim` breaks it.
    Fail { victim: usize, waiters: Vec<usize> },
}

/// A limited set of slots: a workflow's for one concurrency key, or with no key its total.
type Pool = (i64, Option<Digest>);

fn key_pool(entry: &QueueEntry) -> Pool {
    (entry.workflow.0, Some(entry.key_digest))
}

fn total_pool(entry: &QueueEntry) -> Pool {
    (entry.workflow.0, None)
}

fn held(entry: &QueueEntry) -> Vec<Pool> {
    match entry.stage {
        Stage::AwaitsKey => Vec::new(),
        Stage::AwaitsTotal => vec![key_pool(entry)],
        Stage::Admitted => vec![key_pool(entry), total_pool(entry)],
    }
}

fn awaited(entry: &QueueEntry) -> Option<Pool> {
    match entry.stage {
        Stage::AwaitsKey => Some(key_pool(entry)),
        Stage::AwaitsTotal => Some(total_pool(entry)),
        Stage::Admitted => None,
    }
}

pub(super) fn resolve(entries: &[QueueEntry]) -> Option<Resolution> {
    let borrowers = borrowers(entries);
    if borrowers.is_empty() { deadlock(entries) } else { Some(Resolution::Lend(borrowers)) }
}

/// The queued runs that may borrow a slot. A run lends each slot to one descendant at a time, in
/// queue order.
fn borrowers(entries: &[QueueEntry]) -> Vec<usize> {
    let loans = |entry: &QueueEntry| {
        let slots_of = |key: &i64| [(key_pool(entry), *key), (total_pool(entry), *key)];
        Vec::from_iter(entry.awaited_by.iter().flat_map(slots_of))
    };
    let running = || entries.iter().filter(|entry| entry.stage == Stage::Admitted);
    let holdings: BTreeSet<_> = running()
        .flat_map(|entry| [(key_pool(entry), entry.run.key), (total_pool(entry), entry.run.key)])
        .collect();
    let mut lent: BTreeSet<_> = running().flat_map(loans).collect();
    let mut borrowers = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let can_borrow = |pool| {
            let mut nearest_first = entry.awaited_by.iter().rev().map(|key| (pool, *key));
            nearest_first.find(|own| holdings.contains(own)).is_some_and(|own| !lent.contains(&own))
        };
        if awaited(entry).is_some_and(can_borrow)
            && (!entry.has_total || can_borrow(total_pool(entry)))
        {
            lent.extend(loans(entry));
            borrowers.push(index);
        }
    }
    borrowers
}

/// For each holder of a pool, the queued runs that must start before it can end.
type Blockers = BTreeMap<Pool, Vec<Vec<usize>>>;

/// The pools that no holder will ever leave, with only the waits that lead to such pools.
fn stuck_pools(entries: &[QueueEntry]) -> Blockers {
    let mut awaiting = BTreeMap::<i64, Vec<usize>>::new();
    for (index, entry) in entries.iter().enumerate().filter(|(_, it)| it.stage != Stage::Admitted) {
        for key in entry.awaited_by.iter().chain([&entry.run.key]) {
            awaiting.entry(*key).or_default().push(index);
        }
    }
    let mut pools = Blockers::new();
    for entry in entries {
        for pool in held(entry) {
            let blockers = awaiting.get(&entry.run.key).cloned().unwrap_or_default();
            pools.entry(pool).or_default().push(blockers);
        }
    }
    loop {
        let stuck = BTreeSet::from_iter(pools.keys().copied());
        let is_stuck =
            |index: &usize| awaited(&entries[*index]).is_some_and(|pool| stuck.contains(&pool));
        pools.values_mut().flatten().for_each(|blockers| blockers.retain(is_stuck));
        pools.retain(|_, holders| holders.iter().all(|blockers| !blockers.is_empty()));
        if pools.len() == stuck.len() {
            return pools;
        }
    }
}

/// Finds a cycle, and picks the youngest tree in it as the victim. Runs that only wait behind the
/// cycle are spared.
fn deadlock(entries: &[QueueEntry]) -> Option<Resolution> {
    let pools = stuck_pools(entries);
    let holders = |pool: &Pool| pools.get(pool).into_iter().flatten();
    let reach = |start: &Pool| {
        let (mut reached, mut next) = (BTreeSet::from([*start]), vec![*start]);
        while let Some(pool) = next.pop() {
            let further = holders(&pool).flatten().filter_map(|index| awaited(&entries[*index]));
            next.extend(further.filter(|pool| reached.insert(*pool)));
        }
        reached
    };
    // The smallest reachable set contains only a cycle.
    let cycle = pools.keys().map(reach).min_by_key(BTreeSet::len)?;
    let candidates = cycle.iter().flat_map(holders).flatten();
    let (_, victim) =
        candidates.filter_map(|index| Some((entries[*index].awaited_by.first()?, *index))).max()?;
    let waiters = cycle.iter().flat_map(holders).filter_map(|blockers| blockers.first().copied());
    Some(Resolution::Fail { victim, waiters: waiters.chain([victim]).collect() })
}

#[cfg(test)]
mod tests {
    use throughline_protocol::RunId;
    use throughline_store::{EntityKey, Tenant, TenantKey};

    use super::*;

    /// Each word is a run: its workflow, its key, then `!` if it runs, `?` if it waits for its key or
    /// `~` if for the total, and the indexes of those that wait for it. Workflow `T` has a total.
    fn plan(runs: &str) -> Option<Result<Vec<usize>, usize>> {
        let entry = |(word, key): (&str, i64)| {
            let [workflow, concurrency_key, stage, awaited_by @ ..] = word.as_bytes() else {
                panic!("{word}")
            };
            QueueEntry {
                tenant: Tenant { key: TenantKey(1), name: "acme".into() },
                run: RunId { tenant: "acme".into(), key, salt: 0 },
                workflow: EntityKey((*workflow).into()),
                key_digest: [*concurrency_key; 16],
                has_total: *workflow == b'T',
                stage: match stage {
                    b'!' => Stage::Admitted,
                    b'?' => Stage::AwaitsKey,
                    _ => Stage::AwaitsTotal,
                },
                awaited_by: awaited_by.iter().map(|digit| (digit - b'0').into()).collect(),
            }
        };
        resolve(&Vec::from_iter(runs.split(' ').zip(0..).map(entry))).map(|resolution| {
            match resolution {
                Resolution::Lend(borrowers) => Ok(borrowers),
                Resolution::Fail { victim, .. } => Err(victim),
            }
        })
    }

    #[test]
    fn a_slot_is_lent_to_one_descendant_at_a_time() {
        assert_eq!(plan("Ax! Ax?0 Ax?0"), Some(Ok(vec![1])));
        assert_eq!(plan("Ax! Ax!0 Ax?0"), None);
        assert_eq!(plan("Ax! Ax!0 Ax?0 Ax?01"), Some(Ok(vec![3])));
        assert_eq!(plan("Ax! Ax! Ax?0 Ax?1"), Some(Ok(vec![2, 3])));
        assert_eq!(plan("Ax! Bx!0 Ax?01"), Some(Ok(vec![2])));
        assert_eq!(plan("Tx! Ty~0 Tz~0 Tx?0"), Some(Ok(vec![1])));
        assert_eq!(plan("Ax! Ay! Ay?0"), None);
    }

    #[test]
    fn the_youngest_tree_of_a_cycle_fails() {
        assert_eq!(plan("Ax! Bx! Ax?1 Bx?0"), Some(Err(2)));
        assert_eq!(plan("Ax! Ay! Ay?0 Ax?1"), Some(Err(3)));
        assert_eq!(plan("Ax! Bx! Cx! Bx?0 Ax?2 Cx?1"), Some(Err(4)));
        assert_eq!(plan("Tx! Ty~ Ty?0"), Some(Err(2)));
    }

    #[test]
    fn nothing_fails_that_a_free_holder_or_anothers_failure_would_let_go_on() {
        assert_eq!(plan("Ax! Bx! Ax?1 Bx?0 Bx!"), None);
        assert_eq!(plan("Ax! Bx! Cx! Ax?1 Bx?0 Ax?2"), Some(Err(3)));
    }
}
