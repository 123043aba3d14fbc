//! Schedules, event triggers and queues, through crashes and on a database that fails.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use throughline_events::publish::Publication;
use throughline_json::{Value, json};
use throughline_protocol::{EventId, RunStatus};
use throughline_runtime::TriggerBacklog;
use throughline_store::Write;
use tokio::time::sleep;

use crate::host::{Host, Setup};
use crate::network::Reply;

const HOUR: Duration = Duration::from_secs(3600);
const ON_ORDERS: &str = "inputs: {n: number}
triggers: {t: {type: event, source: shop, types: shop.paid, inputs: {n: '{{ trigger.data.n }}'}}}";

impl Host {
    async fn with_triggers(seed: u64, root_keys: &str, step: &str) -> Self {
        let setup = Setup { has_runtime: true, has_triggers: true, ..Setup::default() };
        let host = Self::start(seed, setup).await;
        host.register("flow", root_keys, &[step]).await;
        host
    }

    pub async fn be_down_for(&self, span: Duration) {
        self.crash().await;
        sleep(span).await;
        self.restart();
    }

    pub async fn publish_event(&self, kind: &str, n: u64) -> EventId {
        let (source, kind, data) =
            ("shop".into(), kind.into(), json!({"n": n}).as_object().cloned());
        let event = Publication { source, kind, data, ..Publication::default() };
        let events = vec![event.check(&self.world().random).unwrap()];
        self.write(Write::Publish { feed: self.tenant.clone(), events }).await.events[0]
    }

    /// A member of the payload of each event of one type, in the order of their commits.
    fn logged(&self, kind: &str, pointer: &str) -> Vec<Value> {
        let journal = self.db.journal();
        let lines = journal.iter().flat_map(|entry| entry.records.iter());
        let payloads =
            lines.filter(|line| line.kind == kind).map(|line| line.payload.parse::<Value>());
        payloads.filter_map(|payload| payload.unwrap().pointer(pointer).cloned()).collect()
    }

    fn fired_for(&self) -> Vec<Value> {
        self.logged("run.started", "/metadata/trigger/scheduled_for")
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_fires_once_for_each_time_through_faults_and_crashes() {
    for seed in 0..8 {
        let minutely = "triggers: {t: {type: schedule, cron: '* * * * *'}}";
        let host = Host::with_triggers(seed, minutely, "a: type: noop").await;
        host.db.fault_rate.store(25, Relaxed);
        let end = tokio::time::Instant::now() + Duration::from_secs(7 * 60 + 30);
        while tokio::time::Instant::now() + Duration::from_secs(25) < end {
            host.rng.sleep_up_to(10_000).await;
            host.be_down_for(Duration::from_millis(host.rng.below(5_000))).await;
        }
        tokio::time::sleep_until(end).await;
        let times: Vec<_> =
            (1..=7).map(|minute| format!("2030-01-01T00:0{minute}:00.000Z")).collect();
        assert_eq!(host.fired_for(), times, "seed {seed}");
        host.crash().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_may_not_overlap_skips_or_keeps_its_latest_time_through_faults() {
    // A run takes 3m 15s. Minute 4 is never wanted, so with `latest` minute 3 goes on waiting, and
    // `missed: skip` does not drop it.
    for (overlap, minutes) in [("skip", &[1, 5, 9][..]), ("latest", &[1, 3, 7])] {
        let root = format!(
            "triggers: {{t: {{type: schedule, cron: '* * * * *', overlap: {overlap}, missed: skip,
                when: \"':04:' not in trigger.scheduled_for\"}}}}"
        );
        let times = minutes.iter().map(|minute| format!("2030-01-01T00:0{minute}:00.000Z"));
        let times = Vec::from_iter(times);
        for seed in 0..4 {
            let host = Host::with_triggers(seed, &root, "a: type: sleep, for: 195s").await;
            host.db.fault_rate.store(10, Relaxed);
            let end = tokio::time::Instant::now() + Duration::from_secs(9 * 60 + 50);
            while tokio::time::Instant::now() + Duration::from_secs(45) < end {
                host.rng.sleep_up_to(40_000).await;
                host.be_down_for(Duration::from_millis(host.rng.below(2_000))).await;
            }
            tokio::time::sleep_until(end).await;
            assert_eq!(host.fired_for(), times, "{overlap}, seed {seed}");
            host.crash().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn counts_are_exact_though_their_writes_fail() {
    let root = "triggers: {t: {type: webhook, verify: none}}";
    let host = Host::with_triggers(0, root, "a: type: noop").await;
    let runtime = host.runtime();
    let hook = runtime.webhook_trigger(&host.tenant.name, "flow", "t").await.unwrap();
    let workflow = runtime.workflows.current(&host.tenant, "flow").await.unwrap().entity;
    host.db.fault_rate.store(30, Relaxed);
    for _ in 0..200 {
        hook.screen(&http::Method::GET, "").unwrap_err();
        sleep(Duration::from_millis(300)).await;
    }
    host.db.fault_rate.store(0, Relaxed);
    sleep(Duration::from_secs(5)).await;
    let counts = host.world().store.trigger_counts(&host.tenant, workflow.key).await.unwrap();
    assert_eq!(Vec::from_iter(counts.iter().map(|row| row.count)), [200]);
}

#[tokio::test(start_paused = true)]
async fn triggers_timers_and_recovery_go_on_after_a_panic() {
    let steps = ["nap: type: sleep, for: 1s", "pay: CALL, after: nap"];
    for broken in ["scheduled_triggers", "timers", "abandoned_runs"] {
        let host = Host::with_triggers(0, "", "a: type: noop").await;
        host.register("flow", ON_ORDERS, &steps).await;
        *host.network.replies.lock() = &[Reply::Hang];
        host.publish_event("shop.paid", 1).await;
        sleep(Duration::from_secs(2)).await;
        host.crash().await;

        // One run now needs recovery, and the next needs its trigger and then its timer.
        *host.network.replies.lock() = &[Reply::Status(200)];
        *host.db.interceptor.lock() = Some(Box::new(move |operation| {
            assert_ne!(operation, broken, "an injected panic");
            Ok(())
        }));
        host.restart();
        host.publish_event("shop.paid", 2).await;
        sleep(Duration::from_secs(20)).await;
        assert_eq!(host.logged("run.completed", "").len(), 1, "{broken}");
        *host.db.interceptor.lock() = None;
        sleep(Duration::from_secs(60)).await;
        assert_eq!(host.logged("run.completed", "").len(), 2, "{broken}");
        host.crash().await;
    }
}

#[tokio::test(start_paused = true)]
async fn after_days_of_downtime_a_schedule_fires_once_or_not_at_all() {
    let [caught_up, next] = ["2030-01-03T01:30:00.000Z", "2030-01-04T01:30:00.000Z"];
    for (missed, expected) in [("once", &[caught_up, next][..]), ("skip", &[next])] {
        let nightly = "type: schedule, cron: 30 2 * * *, timezone: Europe/Berlin";
        let root = format!("triggers: {{t: {{{nightly}, missed: {missed}}}}}");
        let host = Host::with_triggers(0, &root, "a: type: noop").await;
        host.be_down_for(73 * HOUR + HOUR / 2 - Duration::from_secs(10)).await;
        sleep(Duration::from_secs(20)).await;
        assert_eq!(host.fired_for(), expected);
        host.crash().await;
    }
}

#[tokio::test(start_paused = true)]
async fn each_event_starts_one_run_and_they_are_admitted_in_order() {
    for seed in 0..12 {
        let host =
            Host::with_triggers(seed, &format!("{ON_ORDERS}\nconcurrency: 1"), "a: CALL").await;
        host.db.fault_rate.store(host.rng.pick(&[0, 10, 25]), Relaxed);
        for n in 0..20 {
            host.publish_event("shop.paid", n).await;
            host.publish_event("shop.viewed", n).await;
            host.rng.sleep_up_to(host.rng.pick(&[0, 0, 300])).await;
            if host.rng.chance(15) {
                host.be_down_for(Duration::from_millis(host.rng.below(500))).await;
            }
        }
        host.db.fault_rate.store(0, Relaxed);
        sleep(Duration::from_secs(60)).await;
        host.crash().await;
        assert_eq!(host.logged("run.started", "/inputs/n"), Vec::from_iter(0..20), "seed {seed}");

        let (mut arrivals, mut admissions) = (Vec::new(), Vec::new());
        for entry in host.db.journal().iter() {
            for line in entry.records.iter() {
                match line.kind {
                    "run.started" => arrivals.extend([entry.run.unwrap().key; 2]),
                    "admitted" | "run.completed" => admissions.push(entry.run.unwrap().key),
                    _ => {}
                }
            }
        }
        assert_eq!(admissions, arrivals, "seed {seed}");
    }
}

#[tokio::test(start_paused = true)]
async fn events_that_retention_took_first_are_reported_by_a_failed_run() {
    let host = Host::with_triggers(0, ON_ORDERS, "a: type: noop").await;
    host.crash().await;
    let lost = host.publish_event("shop.paid", 1).await;
    host.publish_event("shop.paid", 2).await;
    host.write(Write::PruneFeed { through: lost.position, gaps: Vec::new(), notices: Vec::new() })
        .await;
    host.be_down_for(HOUR).await;
    sleep(Duration::from_secs(5)).await;
    assert_eq!(host.logged("run.failed", "/error/details/through"), [lost.to_string()]);
    assert_eq!(host.logged("run.started", "/inputs"), [json!({}), json!({"n": 2})]);
}

#[tokio::test(start_paused = true)]
async fn a_disabled_trigger_reports_what_retention_took_and_goes_on_with_the_rest() {
    let disabled = ON_ORDERS.replace("type: event", "type: event, enabled: false");
    let host = Host::with_triggers(0, &disabled, "a: type: noop").await;
    let lost = host.publish_event("shop.paid", 1).await;
    host.publish_event("shop.paid", 2).await;
    host.write(Write::PruneFeed { through: lost.position, gaps: Vec::new(), notices: Vec::new() })
        .await;
    host.be_down_for(HOUR).await;
    sleep(Duration::from_secs(5)).await;
    assert_eq!(host.logged("run.started", "/inputs").len(), 0);

    let (world, workflow) =
        (host.world(), host.runtime().workflows.current(&host.tenant, "flow").await.unwrap());
    let rows = world.store.triggers(&host.tenant, workflow.entity.key).await.unwrap();
    let filter = workflow.plan.disabled_triggers[0].filter.as_ref().unwrap();
    let backlog = TriggerBacklog::of(&world, &rows[0], filter).await.unwrap();
    assert_eq!(backlog, TriggerBacklog { events: 1, is_partial: false, is_pruned: true });

    host.register("flow", ON_ORDERS, &["a: type: noop"]).await;
    sleep(Duration::from_secs(5)).await;
    assert_eq!(host.logged("run.failed", "/error/details/through"), [lost.to_string()]);
    assert_eq!(host.logged("run.started", "/inputs"), [json!({}), json!({"n": 2})]);
}

#[tokio::test(start_paused = true)]
async fn a_schedule_that_is_enabled_again_does_not_make_up_for_its_pause() {
    let schedule = |enabled| {
        format!("triggers: {{t: {{type: schedule, cron: '*/2 * * * *', enabled: {enabled}}}}}")
    };
    let host = Host::with_triggers(0, &schedule(true), "a: type: noop").await;
    for enabled in [false, true] {
        host.register("flow", &schedule(enabled), &["a: type: noop"]).await;
        sleep(Duration::from_secs(150)).await;
    }
    assert_eq!(host.fired_for(), ["2030-01-01T00:04:00.000Z"]);
}

#[tokio::test(start_paused = true)]
async fn time_in_the_queue_does_not_count_against_the_timeout() {
    let host =
        Host::with_triggers(0, "concurrency: 1\ntimeout: 15s", "a: type: sleep, for: 10s").await;
    let mut runs = Vec::new();
    for _ in 0..3 {
        runs.push(host.create("flow", None).await.unwrap());
    }
    sleep(Duration::from_secs(19)).await;
    assert_eq!(host.status(&runs[2]).await, RunStatus::Pending);
    sleep(Duration::from_millis(11_100)).await;
    assert_eq!(host.status(&runs[2]).await, RunStatus::Completed);
}
