//! What a lane sends next, and the last checks before it does.

use std::sync::Arc;

use throughline_platform::budget::Permit;
use throughline_store::{CommitError, Delivery, GapReason, HeldEvent, StoreError};

use super::Lane;
use super::books::Job;
use super::flight::attempt;
use super::freshness::Freshness;
use crate::TailError;

/// How many events a lane looks at before it lets other tasks run.
const STRIDE: usize = 512;

pub(super) enum Dispatched {
    AllForNow,
    /// The lane goes on as soon as other tasks have run.
    ToBeContinued,
}

enum Next {
    Nothing,
    /// Something was dealt with that needs no request.
    Passed,
    Candidate(Job, HeldEvent),
}

impl Lane<'_> {
    /// Starts as many attempts as there is room for, due retries first.
    pub(super) async fn dispatch(&mut self) -> Result<Dispatched, CommitError> {
        let mut checked_at = None;
        for _ in 0..STRIDE {
            if !self.has_room() {
                return Ok(Dispatched::AllForNow);
            }
            let (job, held) = match self.next_job().await? {
                Next::Nothing => return Ok(Dispatched::AllForNow),
                Next::Passed => continue,
                Next::Candidate(job, held) => (job, held),
            };
            let Some(permit) = self.admit(job, &held) else { return Ok(Dispatched::AllForNow) };
            // One check serves for all that came before it. A later event may follow a revocation.
            let needs_check = checked_at.is_none_or(|checked| checked <= held.get().entry.time);
            if needs_check {
                checked_at = Some(self.webhooks.world.clock.now());
                self.consult_cluster().await?;
            }
            let Some(route) = &mut self.route else { return Ok(Dispatched::AllForNow) };
            if needs_check && let Some(barred) = route.matcher.check_owner().await? {
                return self.pause_as_barred(barred).await.map(|()| Dispatched::AllForNow);
            }
            let is_visible =
                route.matcher.viewer.sees(&self.subscription.row.feed, &held.get()).await?;
            // Nothing is awaited between this check and the start of the attempt.
            if self.nudges.has_changed().unwrap_or(false) {
                return Ok(Dispatched::AllForNow);
            }
            if job.key.is_none() {
                route.events.advance();
            }
            match (is_visible, job.key) {
                (true, _) => {
                    self.busy.get_or_insert_with(|| self.webhooks.world.tasks.drain_guard());
                    self.flights.spawn(attempt(Arc::clone(&route.courier), job, held, permit));
                    self.books.begin(job);
                    self.pace.sent(self.subscription.config.rate_limit);
                }
                (false, Some(_)) => self.books.give_up(job, GapReason::Skipped),
                (false, None) => self.books.pass_over(job.delivery.event.position),
            }
        }
        Ok(match self.has_room() && self.takes_new_events() {
            true => Dispatched::ToBeContinued,
            false => Dispatched::AllForNow,
        })
    }

    fn admit(&mut self, job: Job, held: &HeldEvent) -> Option<Arc<Permit>> {
        let route = self.route.as_mut()?;
        let is_last_of_entry = job.key.is_some() || route.events.left_in_entry() == 1;
        route.admission.admit(
            self.record.share(route.courier.origin),
            &held.get(),
            is_last_of_entry,
        )
    }

    async fn next_job(&mut self) -> Result<Next, StoreError> {
        let (now, takes_new_events) = (self.webhooks.world.clock.now(), self.takes_new_events());
        if let Some(job) = self.books.next_waiting().filter(|job| job.delivery.due <= now) {
            self.route.iter_mut().for_each(|route| route.events.release());
            let Some(held) =
                self.webhooks.feed.event(&self.subscription.row.feed, job.delivery.event).await?
            else {
                self.books.give_up(job, GapReason::Pruned);
                return Ok(Next::Passed);
            };
            return Ok(Next::Candidate(job, held));
        }
        let Some(route) = self.route.as_mut().filter(|_| takes_new_events) else {
            return Ok(Next::Nothing);
        };
        let mut next = route.events.peek().await.map(Option::<&_>::cloned);
        if let Ok(Some(held)) = &next
            && route.freshness.may_be_erased(held.get().entry, self.webhooks)
        {
            let (selection, cursor) = (self.subscription.selection(), self.books.cursor());
            route.events = self.webhooks.feed.events(&selection, cursor);
            route.freshness = Freshness::now(self.webhooks);
            // This is used however long it takes, or a slow store would stop the lane.
            next = route.events.peek().await.map(Option::<&_>::cloned);
        }
        let held = match next {
            Ok(Some(held)) => held,
            Ok(None) => return Ok(Next::Nothing),
            // Retention has recorded the gap.
            Err(TailError::Overtaken) => return Ok(Next::Passed),
            Err(TailError::Store(error)) => return Err(error),
        };
        let event = held.get().id();
        if !route.matcher.selects(&held.get()).await? {
            route.events.advance();
            self.books.pass_over(event.position);
            return Ok(Next::Passed);
        }
        Ok(Next::Candidate(
            Job {
                key: None,
                delivery: Delivery { event, redelivery: false, attempts: 0, due: now },
            },
            held,
        ))
    }
}
