//! Runs one delivery attempt, and applies its result to the worker.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use throughline_platform::budget::Permit;
use throughline_store::{AttemptOutcome, DeliveryAttempt, ErrorClass, OwnedEvent};
use tokio::task::JoinError;
use tokio::time::Instant;

use super::permits::EndpointHealth;
use super::progress::Job;
use super::{DeliveryWorker, joined};
use crate::webhooks::Webhooks;
use crate::webhooks::retry::with_jitter;
use crate::webhooks::sender::WebhookSender;

/// Any failure gets the outcome `Failed` here. `on_result` decides whether it was the last attempt.
pub(super) async fn attempt(
    sender: Arc<WebhookSender>,
    job: Job,
    owned: OwnedEvent,
    _permit: Arc<Permit>,
) -> (Job, DeliveryAttempt) {
    let (event, time, began) = (owned.get(), sender.world.clock.now(), Instant::now());
    let dead_letter = event.entry.run.map(|run| (event.record.kind.to_owned(), run.key));
    let event = event.id();
    let sending = async move {
        let response = sender.deliver(owned.get(), time);
        // The permit covers only the request body, and the log entry may be far larger.
        drop(owned);
        response.await
    };
    // A panic must count as a failed attempt, or the event would stay in flight and not be retried.
    let answer = AssertUnwindSafe(sending).catch_unwind().await.unwrap_or_else(|_| {
        tracing::error!(%event, "a delivery met a fault in the host, and counts as failed");
        Err(ErrorClass::Connect)
    });
    let is_delivered = answer.is_ok_and(|status| (200..300).contains(&status));
    let attempt = DeliveryAttempt {
        event,
        number: job.delivery.attempts + 1,
        redelivery: job.delivery.redelivery,
        time,
        millis: u32::try_from(began.elapsed().as_millis()).unwrap_or(u32::MAX),
        outcome: if is_delivered { AttemptOutcome::Delivered } else { AttemptOutcome::Failed },
        response: answer,
        dead_letter: dead_letter.filter(|_| !is_delivered),
    };
    (job, attempt)
}

impl DeliveryWorker<'_> {
    pub(super) fn on_result(&mut self, ended: Result<(Job, DeliveryAttempt), JoinError>) {
        let Some((job, mut attempt)) = joined(ended) else { return };
        let health = EndpointHealth::after(&attempt);
        if std::mem::replace(&mut self.health, health) != health {
            // The health decides which queue the worker waits in for permits, so leave the old one.
            self.pipeline.iter_mut().for_each(|pipeline| pipeline.permits.waiter.cancel());
        }
        let mut retry_at = None;
        if attempt.outcome == AttemptOutcome::Delivered {
            self.throttle.succeeded();
        } else {
            self.throttle.failed(attempt.event);
            let Webhooks { world, schedule, .. } = &**self.webhooks;
            let wait = schedule.get(job.delivery.attempts as usize);
            retry_at =
                wait.map(|wait| world.clock.now() + with_jitter(*wait, world.random.number()));
            if retry_at.is_none() {
                attempt.outcome = AttemptOutcome::Undeliverable;
            }
        }
        self.webhooks.world.telemetry.metrics.deliveries.inc(attempt.outcome);
        tracing::debug!(
            subscription = %self.subscription.wire_id(),
            event = %attempt.event,
            attempt = attempt.number,
            outcome = %attempt.outcome,
            status = attempt.response.ok(),
            error = attempt.response.err().map(|class| class.as_str()),
            "a delivery was attempted"
        );
        attempt.dead_letter.take_if(|_| attempt.outcome != AttemptOutcome::Undeliverable);
        self.progress.finish(job, attempt, retry_at);
    }
}
