//! Retention beside a steady load, on a virtual clock.

use std::time::Duration;

use throughline_events::retention::Retention;

use super::*;

const SPAN: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_millis(100);

async fn end_runs(log: &Log, world: &World, workflow: &Entity, count: usize) {
    let run = |_| {
        let key = log.runs.fetch_add(1, Ordering::Relaxed);
        let status = RunStatus::Completed;
        RunWrite {
            id: RunId { tenant: log.tenant.name.clone(), key, salt: 0 },
            workflow: workflow.clone(),
            expected: Expected::New { revision: 1, scope: None },
            progress: Progress {
                status,
                next_sequence: 1,
                wake_at: None,
                calling: false,
                deferred: None,
            },
            records: Records::from_iter([Record {
                private: false,
                kind: "k",
                subject: "",
                payload: "1",
            }]),
            remote_calls: Default::default(),
            firing: None,
            files: Vec::new(),
            watches: Default::default(),
            queueing: None,
            tags: Vec::new(),
            summary: None,
            parent: None,
            charge: None,
        }
    };
    let write = MultiWrite { runs: (0..count).map(run).collect(), ..MultiWrite::default() };
    world.commit(&log.tenant, Write::Multi(write), None).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn under_load_nothing_is_overdue_for_long_and_a_quiet_tenant_is_swept_too() {
    let busy = Log::new().await;
    let quiet = busy.of_another_tenant().await;
    let (world, workflow) = (busy.world(), busy.entity("pay").await);
    for tick in 0..120 {
        end_runs(&busy, &world, &workflow, 30).await;
        if tick == 20 {
            end_runs(&quiet, &world, &quiet.entity("pay").await, 1).await;
        }
        tokio::time::sleep(TICK).await;
    }
    tokio::time::sleep(SPAN - 120 * TICK).await;

    Retention { events: SPAN, attempts: SPAN, runs: SPAN }.start(&world);
    for _ in 0..11 {
        tokio::time::sleep(10 * TICK).await;
        let (store, overdue) = (&world.store, world.clock.now() - SPAN - 3 * TICK);
        assert_eq!(store.expired_entries(&busy.tenant, overdue, 9).await.unwrap().batch.count, 0);
        assert_eq!(store.prune(Expiring::EndedRuns, overdue, 9).await.unwrap().count, 0);
    }
    for (log, is_empty) in [(busy, false), (quiet, true)] {
        let page = log.store.read(&log.tenant, &[Stream::Tenant], Position::START, 1).await;
        assert_eq!(page.unwrap().entries.is_empty(), is_empty);
    }
}
