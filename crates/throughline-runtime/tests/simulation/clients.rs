//! The people who use a simulated host, and what they were told.

use std::sync::Arc;

use parking_lot::Mutex;
use throughline_engine::run::{DrainPolicy, Input};
use throughline_feed::Feed;
use throughline_protocol::{BoundId, Position, RunId, RunStatus};
use throughline_store::{ChangeStore, Entry, Stream};

use crate::host::Host;

const WORKFLOWS: &[(&str, &str, &[&str])] = &[
    (
        "refund",
        "",
        &[
            "order: CALL, retry: {attempts: 5, delay: 50ms}",
            "review: type: approval, after: order, timeout: 2s",
            "pay: CALL, after: review",
        ],
    ),
    (
        "fan",
        "",
        &[
            "left: CALL, retry: {delay: 0s}",
            "right: CALL, retry: 1",
            "nap: type: sleep, for: 200ms",
            "review: type: approval, after: nap",
            "first: CALL, after: [left, right], trigger_rule: any_success",
            "join: type: noop, after: [left, right, first], trigger_rule: all_complete",
        ],
    ),
    (
        "hurried",
        "timeout: 3s",
        &["ask: CALL", "nap: type: sleep, after: ask, for: 700ms", "tell: CALL, after: nap"],
    ),
];

pub async fn register_workflows(host: &Host) {
    for (id, root_keys, steps) in WORKFLOWS {
        host.register(id, root_keys, steps).await;
    }
}

/// What the host acknowledged to one client.
#[derive(Debug)]
pub struct Promises {
    pub run: RunId,
    pub is_cancelled: bool,
    pub approved_by: Vec<&'static str>,
}

/// Starts one run and sees it to its end. Most clients only approve when they are asked to, since
/// any request would revive a run that the host had wrongly dropped.
pub async fn client(host: &Host, number: u8) -> Promises {
    let dice = &host.dice;
    dice.dawdle(1_000).await;
    let run = create_once(host, dice.pick(WORKFLOWS).0, [number; 16]).await;
    let (mut is_cancelled, mut approved_by) = (false, Vec::new());
    let mut whims = dice.pick(&[0, 0, 0, 1, 3]);
    loop {
        dice.dawdle(400).await;
        match host.status(&run).await {
            status if status.is_terminal() => return Promises { run, is_cancelled, approved_by },
            RunStatus::Paused => _ = host.submit(&run, Input::Resume { reason: None }).await,
            RunStatus::WaitingApproval if dice.chance(50) => {
                let (ann, bob) =
                    tokio::join!(biased; host.approve(&run, "ann"), host.approve(&run, "bob"));
                approved_by.extend([ann.map(|_| "ann"), bob.map(|_| "bob")].into_iter().flatten());
            }
            _ if whims > 0 => {
                whims -= 1;
                if dice.chance(25) {
                    is_cancelled |= host.cancel(&run).await.is_ok();
                } else {
                    let policy = dice.pick(DrainPolicy::ALL);
                    _ = host.submit(&run, Input::Pause { reason: None, policy }).await;
                }
            }
            _ => {}
        }
    }
}

/// Repeats the request under one idempotency key until it has an answer.
async fn create_once(host: &Host, workflow: &str, slot: [u8; 16]) -> RunId {
    loop {
        if let Ok(run) = host.create(workflow, Some(slot)).await {
            return run;
        }
        host.dice.dawdle(100).await;
        if let Ok(Some(receipt)) = host.disk.receipt(&host.tenant, slot).await {
            let id = BoundId::parse(str::from_utf8(&receipt.reply).unwrap()).unwrap();
            return id.to_run_id().unwrap();
        }
    }
}

/// Follows the tenant's feed from the last entry in `seen`, until the host next crashes.
pub fn follow(host: &Host, seen: &Arc<Mutex<Vec<Entry>>>) {
    let (world, seen) = (host.world(), Arc::clone(seen));
    let cursor = seen.lock().last().map_or(Position::START, |entry| entry.position);
    let mut tail = Feed::start(&world).tail(&host.tenant, vec![Stream::Tenant], cursor);
    world.tasks.spawn(async move {
        loop {
            let entries = tail.next().await.unwrap_or_default();
            seen.lock().extend(entries.into_iter().map(Arc::unwrap_or_clone));
        }
    });
}
