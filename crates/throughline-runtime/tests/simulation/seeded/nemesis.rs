//! Crashes, freezes, partitions and stops nodes. Each fails independently, so at times none is up.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::host::Host;
use crate::process::{ArmedFault, FaultPoint, NodeFault};
use crate::recorder::Counter;
use crate::webhooks::support::sleep_ms;

/// Returns once every node is up and well again.
pub async fn run(host: &Host, pace: u64) {
    let (rng, peers) = (&host.rng, host.setup.lock().peers);
    let most = rng.pick(&[0, 2, 4, 4]);
    let faults_of_node = async |index| {
        for _ in 0..rng.below(most + 1) {
            rng.sleep_up_to(pace).await;
            match rng.chance(10) {
                true => stop(host, index).await,
                false => inject_fault(host, index).await,
            }
            if host.node_at(index).process.is_dead() {
                rng.sleep_up_to(rng.pick(&[0, 100, 2_500, 9_000])).await;
                host.restart_at(index);
            }
        }
    };
    join_all((0..=peers).map(faults_of_node)).await;
}

async fn inject_fault(host: &Host, index: usize) {
    let (rng, node) = (&host.rng, host.node_at(index));
    // Some faults are shorter than the lease, and some longer than it and a heartbeat.
    let span =
        Duration::from_millis(rng.pick(&[300, 2_500, 6_000, 7_000, 7_500]) + rng.below(1_000));
    let freeze = NodeFault::Freeze(span);
    let fault = rng.pick(&[
        NodeFault::Crash,
        NodeFault::Crash,
        NodeFault::Crash,
        freeze,
        freeze,
        NodeFault::Partition(span),
    ]);
    let point =
        rng.pick(&[FaultPoint::BeforeCommit, FaultPoint::AfterCommit, FaultPoint::BeforeReply]);
    // Without skips, most faults would hit the first commit of a burst.
    let skips = rng.below(if point == FaultPoint::BeforeReply { 2 } else { rng.pick(&[1, 8, 24]) });
    node.process.arm(ArmedFault { fault, point, skips });
    for _ in 0..rng.pick(&[0, 10, 10, 30]) {
        if node.process.is_armed() {
            sleep_ms(200).await;
        }
    }
    node.process.inject_now();
    if !node.process.is_dead() {
        sleep(span).await;
    }
}

/// Stops a node gracefully, as `SIGTERM` does.
async fn stop(host: &Host, index: usize) {
    let node = host.node_at(index);
    host.recorder.log(|| format!("node {} is told to stop", node.process.id.0));
    host.recorder.count(Counter::Stop);
    let _ = timeout(Duration::from_secs(2), node.world.tasks.drain()).await;
    node.world.stop().await;
    node.process.kill();
}
