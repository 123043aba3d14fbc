//! The limit on the descendants of one run.

use std::ops::Range;
use std::sync::Arc;

use futures_util::future::join_all;
use throughline_protocol::RunStatus;
use throughline_store::*;

use crate::support::*;

on_every_database!(
    every_generation_counts_against_the_root,
    a_change_that_would_pass_the_limit_writes_nothing,
    a_parent_made_in_the_same_change_counts_too,
    a_run_whose_root_is_gone_becomes_one,
    of_racing_children_only_those_that_fit_start,
);

const REFUSED: Option<Conflict> = Some(Conflict::TooManyDescendants);

/// A run like `model` that is not yet stored.
fn child(model: &Run, key: i64, parent: i64, max_descendants: u32) -> Run {
    let mut run = model.clone();
    (run.id.key, run.parent) = (key, Some(Parent { key: parent, max_descendants }));
    (run.expected, run.progress.next_sequence) = (Expected::New { revision: 1, scope: None }, 0);
    run
}

fn children(model: &Run, keys: Range<i64>, parent: i64, limit: u32) -> Vec<RunWrite> {
    keys.map(|key| part(&mut child(model, key, parent, limit), &[event("born")])).collect()
}

async fn together(model: &Run, runs: Vec<RunWrite>) -> Option<Conflict> {
    model.client.write(Write::Multi(MultiWrite { runs, ..MultiWrite::default() })).await
}

async fn root(store: &Arc<dyn Store>) -> Run {
    let mut root = Client::of(store, "acme").await.run("pay", 1).await;
    root.append(&[event("root")]).await;
    root
}

async fn every_generation_counts_against_the_root(store: Arc<dyn Store>) {
    let mut root = root(&store).await;
    for (key, parent, outcome) in [
        (2, 1, None),
        (3, 2, None),
        (4, 3, None),
        (5, 4, REFUSED),
        (5, 1, REFUSED),
        (4, 3, Some(Conflict::Stale)),
    ] {
        assert_eq!(child(&root, key, parent, 3).attempt("born", None).await, outcome, "{key}");
    }
    // The root's version is as it was, and only a new run is counted.
    root.parent = Some(Parent { key: 2, max_descendants: 0 });
    root.append(&[event("on")]).await;
    assert_eq!(child(&root, 5, 4, 4).attempt("born", None).await, None);
}

async fn a_change_that_would_pass_the_limit_writes_nothing(store: Arc<dyn Store>) {
    let root = root(&store).await;
    assert_eq!(together(&root, children(&root, 2..1002, 1, 1003)).await, None);
    let head = store.head(&root.client.tenant).await.unwrap();

    let mut runs =
        [children(&root, 2000..2002, 2, 1003), children(&root, 2002..2004, 3, 1003)].concat();
    runs.insert(0, part(&mut root.clone(), &[event("more")]));
    let write = MultiWrite {
        runs: runs.clone(),
        events: vec![app_event("orders", "{}")],
        ..MultiWrite::default()
    };
    assert_eq!(root.client.write(Write::Multi(write)).await, REFUSED);
    assert_eq!(store.head(&root.client.tenant).await.unwrap(), head);
    runs.pop();
    assert_eq!(together(&root, runs).await, None);
}

async fn a_parent_made_in_the_same_change_counts_too(store: Arc<dyn Store>) {
    let root = Client::of(&store, "acme").await.run("pay", 1).await;
    for (limit, outcome) in [(2, REFUSED), (3, None)] {
        let first = vec![part(&mut root.clone(), &[event("root")])];
        let runs = [children(&root, 2..3, 1, limit), first, children(&root, 3..5, 2, limit)];
        assert_eq!(together(&root, runs.concat()).await, outcome);
    }
    assert_eq!(child(&root, 5, 4, 3).attempt("born", None).await, REFUSED);
}

async fn a_run_whose_root_is_gone_becomes_one(store: Arc<dyn Store>) {
    let mut root = root(&store).await;
    assert_eq!(together(&root, children(&root, 2..4, 1, 2)).await, None);
    root.progress.status = RunStatus::Completed;
    root.append(&[]).await;
    assert_eq!(store.prune(Expiring::EndedRuns, at(1), 9).await.unwrap().count, 1);
    for (key, parent, outcome) in [(4, 2, None), (5, 4, None), (6, 5, REFUSED), (6, 3, None)] {
        assert_eq!(child(&root, key, parent, 2).attempt("born", None).await, outcome, "{key}");
    }
}

async fn of_racing_children_only_those_that_fit_start(store: Arc<dyn Store>) {
    let root = root(&store).await;
    let outcomes = join_all((2..22).map(|key| child(&root, key, 1, 7).attempt("born", None))).await;
    assert_eq!(outcomes.iter().filter(|outcome| **outcome == REFUSED).count(), 13);
    assert_eq!(root.client.log().await.len(), 8);
}
