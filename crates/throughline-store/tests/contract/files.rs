//! Files, and how long they are kept.

use std::sync::Arc;

use throughline_protocol::{FileId, RunStatus};
use throughline_store::*;

use crate::support::*;

on_every_database!(
    a_file_can_be_read_only_whole_and_only_in_its_tenant,
    a_file_lives_as_long_as_any_run_that_names_it,
    files_that_no_run_names_are_pruned_in_bounded_batches,
);

fn id(key: i64) -> FileId {
    FileId { key, salt: 7 }
}

fn chunk(key: i64, number: u32, is_last: bool) -> Write {
    let (bytes, header) = (vec![0, 0xff, number as u8].into(), is_last.then(|| vec![0, 1]));
    Write::FileChunk(FileChunk { id: id(key), number, bytes, header })
}

async fn is_readable(client: &Client, id: FileId) -> bool {
    let header = client.store.file_header(client.tenant.key, id).await.unwrap();
    let first = client.store.file_chunk(client.tenant.key, id, 0).await.unwrap();
    assert_eq!(header.is_some(), first.is_some());
    header.is_some()
}

async fn a_file_can_be_read_only_whole_and_only_in_its_tenant(store: Arc<dyn Store>) {
    let (acme, stranger) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    assert_eq!(acme.write(chunk(1, 1, false)).await, None);
    assert_eq!(acme.write(chunk(1, 2, true)).await, Some(Conflict::Stale));
    assert_eq!(acme.write(chunk(1, 0, false)).await, None);
    assert!(!is_readable(&acme, id(1)).await);
    assert_eq!(acme.write(chunk(1, 2, true)).await, None);
    assert_eq!(acme.write(chunk(1, 3, true)).await, Some(Conflict::Stale));

    assert_eq!(store.file_header(acme.tenant.key, id(1)).await.unwrap().unwrap(), [0, 1]);
    assert_eq!(store.file_chunk(acme.tenant.key, id(1), 2).await.unwrap().unwrap(), [0, 0xff, 2]);
    assert!(!is_readable(&stranger, id(1)).await);
    assert!(!is_readable(&acme, FileId { salt: 8, ..id(1) }).await);
    stranger.write(Write::DiscardFile(id(1))).await;
    assert!(is_readable(&acme, id(1)).await);
    acme.write(Write::DiscardFile(id(1))).await;
    assert!(!is_readable(&acme, id(1)).await);
    assert_eq!(acme.write(chunk(1, 3, true)).await, Some(Conflict::Stale));
}

async fn a_file_lives_as_long_as_any_run_that_names_it(store: Arc<dyn Store>) {
    let (acme, stranger) = (Client::of(&store, "acme").await, Client::of(&store, "other").await);
    acme.write(chunk(1, 0, true)).await;
    let mut runs =
        [acme.run("pay", 1).await, acme.run("pay", 2).await, stranger.run("pay", 3).await];
    for (run, ended) in runs.iter_mut().zip([0, 10, 99]) {
        run.files = vec![id(1), id(404)];
        (run.progress.status, run.time) = (RunStatus::Completed, at(ended));
        run.append(&[event("a")]).await;
    }
    acme.write(Write::DiscardFile(id(1))).await;
    assert_eq!(store.prune(Expiring::EndedRuns, at(5), 9).await.unwrap().count, 1);
    assert_eq!(store.prune(Expiring::Files, at(999), 99).await.unwrap().count, 0);
    assert!(is_readable(&acme, id(1)).await);

    let erasure = Erasure::of(runs[1].id.clone(), 1, &runs[1].log_from(0).await);
    assert_eq!(acme.write(Write::Erase(Box::new(erasure))).await, None);
    assert!(!is_readable(&acme, id(1)).await);
    assert_eq!(store.prune(Expiring::Files, at(-999), 99).await.unwrap().count, 1);
}

async fn files_that_no_run_names_are_pruned_in_bounded_batches(store: Arc<dyn Store>) {
    let acme = Client::of(&store, "acme").await;
    for number in 0..3 {
        acme.write(chunk(1, number, number == 2)).await;
    }
    acme.write_at(at(1), chunk(2, 0, false)).await;
    let two_chunks = 2 * FILE_CHUNK_BYTES / PRUNED_BYTES_EACH;
    let prune = async |cutoff| store.prune(Expiring::Files, at(cutoff), two_chunks).await.unwrap();
    assert_eq!(prune(0).await, Pruned { count: 0, more: false });
    assert_eq!(prune(2).await, Pruned { count: 0, more: true });
    assert!(!is_readable(&acme, id(1)).await);
    assert_eq!(prune(2).await, Pruned { count: 2, more: true });
    assert_eq!(prune(2).await, Pruned { count: 0, more: false });
}
