//! Runs one delivery attempt, and applies its result to the worker.
//!
//! As Standard Webhooks asks, an endpoint steers its sender with its answers: `410` stops it, `429`,
//! `502` and `504` slow it down, and `Retry-After` holds back every request.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use throughline_platform::budget::{CONNECTION_BYTES, Permit};
use throughline_protocol::EventId;
use throughline_store::{
    AttemptOutcome, CommitError, Delivery, DeliveryAttempt, ErrorClass, GapReason, Missed,
    Outcomes, OwnedEvent, Write,
};
use tokio::task::JoinError;
use tokio::time::Instant;

use super::permits::EndpointHealth;
use super::progress::Job;
use super::{DeliveryWorker, joined};
use crate::webhooks::notice::is_addressed;
use crate::webhooks::retry::with_jitter;
use crate::webhooks::sender::{Answer, WebhookSender};
use crate::webhooks::{Notice, Subscription, Webhooks};

/// The hold after a `429` that names no time.
const DEFAULT_HOLD: Duration = Duration::from_secs(1);

/// A longer `Retry-After` is cut to this, so that one bad answer cannot outlast retention.
const LONGEST_HOLD: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Finished {
    job: Job,
    attempt: DeliveryAttempt,
    retry_after: Option<Duration>,
    is_notice: bool,
    is_addressed: bool,
    /// The subscription's count of resumes when the attempt began.
    resumes: u32,
}

/// Any failure gets the outcome `Failed` here. The caller decides whether it was the last attempt.
pub(super) async fn attempt(
    sender: Arc<WebhookSender>,
    job: Job,
    owned: OwnedEvent,
    resumes: u32,
    _permit: Arc<Permit>,
) -> Finished {
    let (event, time, began) = (owned.get(), sender.world.clock.now(), Instant::now());
    let dead_letter = event.entry.run.map(|run| (event.record.kind.to_owned(), run.key));
    let (is_notice, is_addressed) = (event.entry.audience.is_some(), is_addressed(&event));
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
        Answer::missing(ErrorClass::Connect)
    });
    let is_delivered = answer.is_success();
    let attempt = DeliveryAttempt {
        event,
        number: job.delivery.attempts + 1,
        redelivery: job.delivery.redelivery,
        time,
        millis: u32::try_from(began.elapsed().as_millis()).unwrap_or(u32::MAX),
        outcome: if is_delivered { AttemptOutcome::Delivered } else { AttemptOutcome::Failed },
        response: answer.status,
        dead_letter: dead_letter.filter(|_| !is_delivered),
        response_body: answer.body,
    };
    Finished { job, attempt, retry_after: answer.retry_after, is_notice, is_addressed, resumes }
}

impl DeliveryWorker<'_> {
    pub(super) fn on_result(&mut self, ended: Result<Finished, JoinError>) {
        let Some(Finished { job, mut attempt, retry_after, is_notice, is_addressed, resumes }) =
            joined(ended)
        else {
            return;
        };
        let health = EndpointHealth::after(&attempt);
        if std::mem::replace(&mut self.health, health) != health {
            // The health decides which queue the worker waits in for permits, so leave the old one.
            self.pipeline.iter_mut().for_each(|pipeline| pipeline.permits.waiter.cancel());
        }
        let Webhooks { world, schedule, .. } = &**self.webhooks;
        let mut retry_at = None;
        if attempt.outcome == AttemptOutcome::Delivered {
            self.throttle.succeeded();
        } else {
            let is_new = self.progress.is_new(&attempt);
            self.throttle.failed(
                attempt.event,
                is_new,
                matches!(attempt.response, Ok(429 | 502 | 504)),
            );
            if is_new || attempt.redelivery && self.throttle.is_failing() {
                self.progress.mark_failing(attempt.time);
            }
            let wait = schedule.get(job.delivery.attempts as usize);
            retry_at =
                wait.map(|wait| world.clock.now() + with_jitter(*wait, world.random.number()));
            if retry_at.is_none() {
                attempt.outcome = AttemptOutcome::Undeliverable;
            }
            // An answer from before a resume or a new URL no longer speaks for the endpoint.
            if resumes == self.subscription.config.resumes {
                let default = schedule.first().map_or(DEFAULT_HOLD, |wait| DEFAULT_HOLD.min(*wait));
                if let Some(hold) = retry_after.or((attempt.response == Ok(429)).then_some(default))
                {
                    self.progress.hold_until(world.clock.now() + hold.min(LONGEST_HOLD));
                }
                self.is_gone |= attempt.response == Ok(410);
            }
        }
        world.telemetry.metrics.deliveries.inc(attempt.outcome);
        tracing::debug!(
            subscription = %self.subscription.wire_id(),
            event = %attempt.event,
            attempt = attempt.number,
            outcome = %attempt.outcome,
            status = attempt.response.ok(),
            error = attempt.response.err().map(|class| class.as_str()),
            "a delivery was attempted"
        );
        let is_given_up = attempt.outcome == AttemptOutcome::Undeliverable;
        attempt.dead_letter.take_if(|_| !is_given_up);
        if is_given_up && !attempt.redelivery && !is_addressed && !self.progress.is_overtaken(job) {
            self.progress.miss(Missed::one(GapReason::Undeliverable, attempt.event));
            // A notice about a notice could cause another, without end.
            if !is_notice {
                let notice = Notice::Undeliverable(&attempt);
                self.progress.announce(self.subscription.notice(notice, &world.random));
            }
        }
        self.progress.finish(job, attempt, retry_at);
    }
}

impl Webhooks {
    /// Makes and logs one attempt at a [`Notice::Probe`], whatever holds the worker back.
    pub async fn probe(
        &self,
        subscription: &Subscription,
        event: EventId,
    ) -> Result<(), CommitError> {
        let (world, row) = (&self.world, &subscription.row);
        let sender = WebhookSender::of(world, subscription)?;
        let Some((sender, owned)) = sender.zip(self.feed.event(&row.feed, event).await?) else {
            return Ok(());
        };
        let share = EndpointHealth::Slow.share(sender.origin);
        let permit = world.budget.deliveries.take(share, CONNECTION_BYTES).await;
        let delivery = Delivery { event, redelivery: false, attempts: 0, due: world.clock.now() };
        let job = Job { key: None, delivery };
        let mut attempt = attempt(Arc::new(sender), job, owned, 0, Arc::new(permit)).await.attempt;
        if attempt.outcome == AttemptOutcome::Failed {
            attempt.outcome = AttemptOutcome::Undeliverable;
        }
        let outcomes = Outcomes { attempts: vec![attempt], ..Outcomes::default() };
        world.commit(&row.tenant, Write::Outcomes { id: row.id, outcomes }, None).await.map(drop)
    }
}
