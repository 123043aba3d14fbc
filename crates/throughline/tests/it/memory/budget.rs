//! `--memory`, and its default.

use super::*;

fn budget_mib(host: &Client) -> usize {
    let pools = ["requests", "calls", "replies", "deliveries", "responses", "runs"];
    pools.iter().map(|name| pool(host, name, "capacity_bytes")).sum::<usize>() >> 20
}

#[test]
fn the_pools_share_the_budget_that_is_given() {
    let host = host_with(48, &[]);
    assert_eq!(budget_mib(&host), 48);
    assert_eq!((pool(&host, "calls", "used_bytes"), pool(&host, "calls", "waiters")), (0, 0));
    host.assert_peak_under(96);
}

#[test]
fn the_default_is_half_of_a_low_limit_on_the_process() {
    let variables = [("MIMALLOC_ARENA_RESERVE", "32MiB"), ("TOKIO_WORKER_THREADS", "2")];
    assert_eq!(budget_mib(&Host::under_ulimit("-d 409600", &[], &variables)), 200);
}

#[test]
fn a_budget_that_is_too_small_or_no_size_is_refused() {
    for (size, fault) in [("15MiB", "at least 16MiB"), ("512", "at least"), ("lots", "512MiB")] {
        let outcome = Workspace::new().run(&["serve", "--memory", size]);
        assert_ne!(outcome.code, Some(0));
        assert_contains(&outcome.stderr, fault);
    }
}
