//! A run that one node erases after another node's delivery worker has read its events ahead.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_protocol::{RunId, RunStatus, Timestamp};
use throughline_store::*;

use super::support::sleep_ms;
use crate::host::{Host, Setup};
use crate::network::Reply::Status;

/// A cluster with an ordered webhook for runs' events, whose endpoint takes 400 ms.
async fn cluster() -> Host {
    let setup = Setup { peers: 1, schedule: Some(Vec::new()), ..Setup::default() };
    let host = Host::start(0, setup).await;
    host.add_key("ann", None).await;
    let mut draft = host.draft("ann", None, "node.completed").await;
    draft.config.ordered = true;
    host.save(&draft).await;
    host.endpoints.answer(Status(200), 400);
    host
}

/// Commits a run of ten events, each of which holds `[42]`.
async fn add_run(host: &Host, time: Timestamp) -> RunId {
    let tenant = host.tenant.clone();
    let id = RunId { tenant: tenant.name.clone(), key: 1, salt: 1 };
    let line = Record { private: false, kind: "node.completed", subject: "", payload: "[42]" };
    let status = RunStatus::Completed;
    let write = Write::Run(RunWrite {
        id: id.clone(),
        workflow: host.db.store.ensure_entity(&tenant, "flow").await.unwrap(),
        expected: Expected::New { revision: 1, scope: None },
        progress: Progress {
            status,
            next_sequence: 10,
            wake_at: None,
            calling: false,
            deferred: None,
        },
        records: [line; 10].into_iter().collect(),
        remote_calls: RemoteCalls::default(),
        firing: None,
        files: Vec::new(),
        watches: Default::default(),
        queueing: None,
        summary: None,
        parent: None,
        charge: None,
        tags: Vec::new(),
    });
    host.db
        .commit(host.node().process.id, Change { tenant, time, write, idempotency_record: None })
        .unwrap();
    id
}

/// Events that lie in the future are what a delivery worker sees once its clock has been set back.
#[tokio::test(start_paused = true)]
async fn erased_data_goes_out_for_at_most_a_second_whatever_the_time_of_day_says() {
    for hours_ahead in [0, 1] {
        let host = cluster().await;
        let id = add_run(&host, host.now() + Duration::from_hours(hours_ahead)).await;
        sleep_ms(100).await;
        host.write(Write::Erase(Erasure::of(id.clone(), 1, &host.log_of(&id).await).into())).await;
        let trusted_until = host.now() + Duration::from_secs(1);
        sleep_ms(10_000).await;

        let posts = host.endpoints.posts("ann");
        assert!(posts.len() == 10 && posts[0].body.contains("[42]"));
        let mut later = posts.iter().filter(|post| post.began > trusted_until);
        assert!(later.all(|post| post.body.contains(TOMBSTONE)), "{hours_ahead} h ahead");
    }
}

#[tokio::test(start_paused = true)]
async fn a_worker_goes_on_when_each_read_takes_longer_than_it_is_trusted() {
    let host = cluster().await;
    host.db.latency.store(1_200, Relaxed);
    add_run(&host, host.now()).await;
    sleep_ms(120_000).await;
    assert_eq!(host.endpoints.posts("ann").len(), 10);
}
