//! What a tree of runs spends together.

use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::{RunStatus, Spending};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    of_racing_charges_only_those_that_fit_commit,
    a_count_that_is_past_its_limit_stops_no_other_and_never_overflows,
    an_account_lasts_as_long_as_any_of_its_runs,
);

const MOST: Spending = Spending { tokens: 100, retries: 3, steps: u64::MAX };

async fn spender(client: &Client, key: i64, [tokens, retries, steps]: [u64; 3]) -> Run {
    let charge = Charge { account: 1, added: Spending { tokens, retries, steps }, limit: MOST };
    Run { charge: Some(charge), ..client.run("pay", key).await }
}

async fn spent(client: &Client) -> [u64; 3] {
    let Spending { tokens, retries, steps } = client.store.spent(&client.tenant, 1).await.unwrap();
    [tokens, retries, steps]
}

async fn of_racing_charges_only_those_that_fit_commit(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let runs = join_all((1..=12).map(|key| spender(&acme, key, [10, 1, 2]))).await;
    let outcomes = join_all(runs.into_iter().map(|run| run.attempt("spent", None))).await;
    assert_eq!(outcomes.iter().filter(|outcome| **outcome == Some(Conflict::Stale)).count(), 9);

    let runs = vec![
        part(&mut acme.run("pay", 20).await, &[event("first")]),
        part(&mut spender(&acme, 21, [71, 0, 0]).await, &[event("second")]),
    ];
    let multi_write = Write::Multi(MultiWrite { runs, ..MultiWrite::default() });
    assert_eq!(acme.write(multi_write).await, Some(Conflict::Stale));
    assert_eq!((spent(&acme).await, acme.log().await.len()), ([30, 3, 6], 3));
    assert_eq!(spent(&Client::of(&store, "globex").await).await, [0; 3]);
}

async fn a_count_that_is_past_its_limit_stops_no_other_and_never_overflows(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for key in 1..=5 {
        let mut run = spender(&acme, key, [u64::MAX, 0, 0]).await;
        run.charge.iter_mut().for_each(|charge| charge.limit = Spending::UNLIMITED);
        run.append(&[]).await;
    }
    spender(&acme, 6, [0, 1, 0]).await.append(&[]).await;
    assert_eq!(spent(&acme).await, [1 << 61, 1, 0]);
}

async fn an_account_lasts_as_long_as_any_of_its_runs(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    let mut runs = [spender(&acme, 1, [7, 0, 0]).await, spender(&acme, 2, [0; 3]).await];
    for run in &mut runs {
        run.append(&[]).await;
    }
    for (run, left) in runs.iter_mut().zip([7, 0]) {
        run.progress.status = RunStatus::Completed;
        run.append(&[]).await;
        assert_eq!(store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap().count, 1);
        assert_eq!(spent(&acme).await, [left, 0, 0]);
    }
}
