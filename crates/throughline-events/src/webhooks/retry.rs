//! The timing of delivery attempts: their timeout, and the jitter on retry delays.

use std::time::Duration;

/// How long an endpoint has to answer a delivery. Standard Webhooks asks for 15 to 30 seconds.
pub(super) const TIMEOUT: Duration = Duration::from_secs(20);

/// The most that jitter adds to a delay, so that deliveries which failed together do not retry
/// together.
const JITTER_PERMILLE: u32 = 100;

/// An allowance for recording one attempt and finding the next.
const OVERHEAD: Duration = Duration::from_secs(2);

pub(super) fn with_jitter(wait: Duration, random: u64) -> Duration {
    wait.saturating_add(wait / 1000 * (random % u64::from(JITTER_PERMILLE + 1)) as u32)
}

/// From the start of the first attempt to the end of the last, if each begins when it is due.
pub fn longest_delivery(waits: &[Duration]) -> Duration {
    let waits = waits.iter().map(|wait| with_jitter(*wait, JITTER_PERMILLE.into()));
    waits.fold(TIMEOUT + OVERHEAD, |sum, wait| {
        sum.saturating_add(wait).saturating_add(TIMEOUT + OVERHEAD)
    })
}
