use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::join_all;
use throughline_store::TenantKey;

use super::*;

fn share(tenant: i64, group: i64) -> Share {
    Share { tenant: TenantKey(tenant), group }
}

fn pool(capacity: usize) -> Pool {
    Pool::new(capacity, 0, usize::MAX)
}

fn all_it_can_get(pool: &Pool, share: Share, bytes: usize) -> Vec<Permit> {
    std::iter::from_fn(|| pool.try_take(share, bytes)).collect()
}

#[test]
fn groups_that_take_all_they_can_leave_room_for_another_and_for_another_tenant() {
    let pool = pool(1 << 20);
    let held = Vec::from_iter((0..20).map(|group| all_it_can_get(&pool, share(1, group), 1024)));
    assert_eq!(held[0].len(), 672);
    assert!(held.iter().all(|permits| !permits.is_empty()));
    assert!(all_it_can_get(&pool, share(2, 0), 1024).len() > 100);
    assert!(pool.usage().used <= 1 << 20);
    drop(held);
    assert_eq!(pool.usage().used, 0);
}

#[test]
fn the_number_of_permits_is_bounded_too() {
    assert_eq!(all_it_can_get(&Pool::new(1 << 20, 0, 10), share(1, 1), 1).len(), 10);
    let few_sockets = Budget::new(DEFAULT_BYTES, 300);
    let held = (0..1000).flat_map(|tenant| all_it_can_get(&few_sockets.calls, share(tenant, 0), 1));
    assert_eq!(Vec::from_iter(held).len(), 200);
}

#[test]
fn what_is_larger_than_the_pool_is_granted_to_one_at_a_time_beside_small_ones() {
    let pool = pool(1000);
    let giant = pool.try_take(share(1, 1), 5000).unwrap();
    let mut second = pin!(pool.take(share(2, 1), 5000));
    assert!(second.as_mut().now_or_never().is_none());
    assert!(pool.try_take(share(1, 0), 10).is_some());
    drop(giant);
    assert!(second.now_or_never().is_some());
}

#[test]
fn a_large_request_is_not_starved_by_a_stream_of_small_ones() {
    let pool = pool(1600);
    let mut small = all_it_can_get(&pool, share(1, 0), 10);
    let mut large = pin!(pool.take(share(1, 1), 700));
    let mut turnovers = 0;
    while large.as_mut().now_or_never().is_none() {
        small.remove(0).resize(0);
        small.extend(pool.try_take(share(1, 0), 10));
        turnovers += 1;
        assert!(turnovers < 100);
    }
}

#[test]
fn a_tenant_whose_groups_crowd_each_other_holds_up_no_other_tenant() {
    let pool = pool(1600);
    let _held = Vec::from_iter((0..7).map(|group| pool.try_take(share(1, group), 200).unwrap()));
    let mut eighth = pin!(pool.take(share(1, 7), 200));
    assert!(eighth.as_mut().now_or_never().is_none());
    assert!(pool.try_take(share(2, 0), 200).is_some());
}

#[test]
fn a_waiter_keeps_its_place_between_its_waits() {
    let pool = pool(100);
    let (held, mut waiter) = (pool.charge(share(1, 0), 500), PermitWaiter::new(&pool));
    assert!(waiter.claim(share(1, 0), 500).is_none());
    assert!(waiter.granted().now_or_never().is_none());
    drop(held);
    assert!(pool.try_take(share(1, 0), 500).is_none());
    assert!(waiter.granted().now_or_never().is_some());
    assert!(waiter.claim(share(1, 0), 400).is_some());
    assert_eq!(pool.usage(), Usage { capacity: 100, used: 0, waiters: 0 });
}

#[test]
fn waiting_groups_take_turns_and_a_waiter_who_leaves_blocks_nobody() {
    let pool = pool(100);
    let held = [pool.charge(share(9, 0), 50), pool.charge(share(9, 0), 50)];
    let mut waiters = Vec::from_iter(
        [(1, 50), (1, 2), (1, 2), (2, 2)]
            .map(|(tenant, bytes)| Box::pin(pool.take(share(tenant, 0), bytes))),
    );
    assert!(waiters.iter_mut().all(|waiter| waiter.now_or_never().is_none()));
    assert!(pool.is_short() && pool.usage().waiters == 4);
    let [mut first, _second] = held;
    first.resize(46);
    drop(waiters.remove(0));
    let granted = Vec::from_iter(waiters.iter_mut().map(|waiter| waiter.now_or_never()));
    assert_eq!(Vec::from_iter(granted.iter().map(Option::is_some)), [true, false, true]);
}

#[tokio::test]
async fn readers_who_together_need_more_than_there_is_all_finish() {
    let pool = pool(1000);
    let read = async |tenant| {
        let mut reservation = Reservation::new(&pool, share(tenant, 0), 0);
        for bytes in (50..=900).step_by(50) {
            reservation.grow_to(bytes).await;
            assert!(pool.usage().used <= 1000 + 1350);
            tokio::task::yield_now().await;
        }
    };
    join_all((0..20).map(read)).await;
    assert_eq!(pool.usage(), Usage { capacity: 1000, used: 0, waiters: 0 });
}
