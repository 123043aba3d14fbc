//! What befalls whole nodes. Each has its own fate, so at times none is up.

use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::chronicle::Sight;
use crate::host::Host;
use crate::lanes::hooks::pass;
use crate::life::{Blow, Edge, Trap};

/// Returns once every node is up and well again.
pub async fn rain(host: &Host, pace: u64) {
    let (dice, peers) = (&host.dice, host.setup.lock().peers);
    let most = dice.pick(&[0, 2, 4, 4]);
    let fate = async |place| {
        for _ in 0..dice.below(most + 1) {
            dice.dawdle(pace).await;
            match dice.chance(10) {
                true => stop(host, place).await,
                false => strike(host, place).await,
            }
            if host.node_at(place).life.is_dead() {
                dice.dawdle(dice.pick(&[0, 100, 2_500, 9_000])).await;
                host.restart_at(place);
            }
        }
    };
    join_all((0..=peers).map(fate)).await;
}

async fn strike(host: &Host, place: usize) {
    let (dice, node) = (&host.dice, host.node_at(place));
    // Some are shorter than the lease, and some longer than it and a heartbeat.
    let span =
        Duration::from_millis(dice.pick(&[300, 2_500, 6_000, 7_000, 7_500]) + dice.below(1_000));
    let freeze = Blow::Freeze(span);
    let blow =
        dice.pick(&[Blow::Crash, Blow::Crash, Blow::Crash, freeze, freeze, Blow::CutOff(span)]);
    let edge = dice.pick(&[Edge::BeforeCommit, Edge::AfterCommit, Edge::BeforeAnswer]);
    // Without these, most blows would fall on the first commit of a burst.
    let passes = dice.below(if edge == Edge::BeforeAnswer { 2 } else { dice.pick(&[1, 8, 24]) });
    node.life.set_trap(Trap { blow, edge, passes });
    for _ in 0..dice.pick(&[0, 10, 10, 30]) {
        if node.life.has_trap() {
            pass(200).await;
        }
    }
    node.life.force_trap();
    if !node.life.is_dead() {
        sleep(span).await;
    }
}

/// As on `SIGTERM`.
async fn stop(host: &Host, place: usize) {
    let node = host.node_at(place);
    host.chronicle.note(|| format!("node {} is told to stop", node.life.id.0));
    host.chronicle.count(Sight::Stop);
    let _ = timeout(Duration::from_secs(2), node.world.tasks.drain()).await;
    node.world.stop().await;
    node.life.die();
}
