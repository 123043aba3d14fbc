//! Picks what a worker sends next, and makes the last checks before each attempt.

use std::sync::Arc;

use throughline_platform::budget::Permit;
use throughline_protocol::{Position, Timestamp};
use throughline_store::{CommitError, Delivery, Gap, GapReason, OwnedEvent, StoreError};

use super::DeliveryWorker;
use super::attempt::attempt;
use super::erasure::ErasureGuard;
use super::progress::Job;
use crate::webhooks::{Notice, Reason, Subscription};
use crate::{AccessDenied, TailError};

/// How many events a worker examines before it yields to other tasks.
const YIELD_EVERY: usize = 512;

pub(super) enum Dispatched {
    Done,
    /// The worker continues as soon as other tasks have run.
    Yielded,
}

enum Next {
    Nothing,
    /// An event or a retry was handled without a request.
    Passed,
    Candidate(Job, OwnedEvent),
}

impl DeliveryWorker<'_> {
    /// Starts as many attempts as there is room for, due retries first.
    pub(super) async fn dispatch(&mut self) -> Result<Dispatched, CommitError> {
        let (mut checked_at, mut read_ahead) = (None, None);
        for _ in 0..YIELD_EVERY {
            if !self.has_room() {
                return Ok(Dispatched::Done);
            }
            let (job, owned) = match self.next_job(&mut read_ahead).await? {
                Next::Nothing => return Ok(Dispatched::Done),
                Next::Passed => continue,
                Next::Candidate(job, owned) => (job, owned),
            };
            let Some(permit) = self.admit(job, &owned) else { return Ok(Dispatched::Done) };
            // One check of the owner's access covers all events committed before it. A later event
            // may follow a revocation, and needs a new check.
            let needs_check = checked_at.is_none_or(|checked| checked <= owned.get().entry.time);
            if needs_check {
                checked_at = Some(self.webhooks.world.clock.now());
                self.check_ownership().await?;
            }
            let Some(pipeline) = &mut self.pipeline else { return Ok(Dispatched::Done) };
            if needs_check && let Some(denied) = pipeline.matcher.check_owner().await? {
                let reason = match denied {
                    AccessDenied::NoKey => Reason::NoLiveKey,
                    AccessDenied::Gate(_) => Reason::TierNotMet,
                };
                return self.pause(reason).await.map(|()| Dispatched::Done);
            }
            let is_visible =
                pipeline.matcher.viewer.sees(&self.subscription.row.feed, &owned.get()).await?;
            // Nothing is awaited between this check and the start of the attempt.
            if self.changes.has_changed().unwrap_or(false) {
                return Ok(Dispatched::Done);
            }
            if job.key.is_none() {
                pipeline.events.advance();
            }
            match (is_visible, job.key) {
                (true, _) => {
                    self.drain_guard.get_or_insert_with(|| self.webhooks.world.tasks.drain_guard());
                    let (sender, resumes) =
                        (Arc::clone(&pipeline.sender), self.subscription.config.resumes);
                    self.in_flight.spawn(attempt(sender, job, owned, resumes, permit));
                    self.progress.begin(job);
                    self.is_giving_up = false;
                    self.throttle.sent(self.subscription.config.rate_limit);
                }
                (false, Some(_)) => self.give_up(job, GapReason::Skipped),
                (false, None) => self.progress.skip(job.delivery.event.position),
            }
        }
        let has_more = self.has_room() && self.takes_new_events();
        Ok(if has_more { Dispatched::Yielded } else { Dispatched::Done })
    }

    /// Ends a waiting delivery that can no longer be made. A redelivery's event has arrived or is in
    /// a gap already, so only a retry makes a new one. Of a run of those, the first is announced.
    fn give_up(&mut self, job: Job, reason: GapReason) {
        let Delivery { event, redelivery, .. } = job.delivery;
        let gap = Gap { reason, cursor: Position::START, first: event, last: event, events: 1 };
        if !redelivery && !std::mem::replace(&mut self.is_giving_up, true) {
            let notice = self.subscription.notice(Notice::Gap(gap), &self.webhooks.world.random);
            self.progress.announce(notice);
        }
        self.progress.give_up(job, (!redelivery).then_some(gap));
    }

    fn admit(&mut self, job: Job, owned: &OwnedEvent) -> Option<Arc<Permit>> {
        let pipeline = self.pipeline.as_mut()?;
        let is_last_of_entry = job.key.is_some() || pipeline.events.left_in_entry() == 1;
        let share = self.health.share(pipeline.sender.origin);
        pipeline.permits.admit(share, &owned.get(), is_last_of_entry)
    }

    /// Reads at once the published events of the due deliveries that there is room for. A run's
    /// event is read alone and just before it is sent, since it can be erased.
    async fn read_due_events(&mut self, now: Timestamp) -> Result<Vec<OwnedEvent>, StoreError> {
        let Subscription { row, config } = &self.subscription;
        let room = self.throttle.concurrency().saturating_sub(self.in_flight.len());
        let due = self.progress.waiting_jobs().take_while(|job| job.delivery.due <= now).take(room);
        let positions = Vec::from_iter(due.map(|job| job.delivery.event.position));
        let is_one_by_one =
            config.ordered || config.rate_limit.is_some() || self.throttle.is_failing();
        if is_one_by_one || positions.len() < 2 {
            return Ok(Vec::new());
        }
        let entries = self.webhooks.feed.entries_at(&row.feed, &positions).await?;
        let published = entries.into_iter().filter(|entry| entry.run.is_none());
        Ok(published.filter_map(|entry| OwnedEvent::all_of(&Arc::new(entry)).next()).collect())
    }

    async fn next_job(
        &mut self,
        read_ahead: &mut Option<Vec<OwnedEvent>>,
    ) -> Result<Next, StoreError> {
        let (now, takes_new_events) = (self.webhooks.world.clock.now(), self.takes_new_events());
        if let Some(job) = self.progress.next_waiting().filter(|job| job.delivery.due <= now) {
            self.pipeline.iter_mut().for_each(|pipeline| pipeline.events.release());
            let read_ahead = match read_ahead {
                Some(events) => events,
                None => read_ahead.insert(self.read_due_events(now).await?),
            };
            let (feed, event) = (&self.subscription.row.feed, job.delivery.event);
            if let Some(index) = read_ahead.iter().position(|owned| owned.get().id() == event) {
                return Ok(Next::Candidate(job, read_ahead.swap_remove(index)));
            }
            let Some(owned) = self.webhooks.feed.event(feed, event).await? else {
                self.give_up(job, GapReason::Pruned);
                return Ok(Next::Passed);
            };
            return Ok(Next::Candidate(job, owned));
        }
        let Some(pipeline) = self.pipeline.as_mut().filter(|_| takes_new_events) else {
            return Ok(Next::Nothing);
        };
        let mut next = pipeline.events.peek().await.map(Option::<&_>::cloned);
        if let Ok(Some(owned)) = &next
            && pipeline.erasure_guard.may_be_erased(owned.get().entry, self.webhooks)
        {
            let (selection, cursor) = (self.subscription.selection(), self.progress.cursor());
            pipeline.events = self.webhooks.feed.events(&selection, cursor);
            pipeline.erasure_guard = ErasureGuard::now(self.webhooks);
            // Use this read however long it takes, or a slow store would stall the worker for ever.
            next = pipeline.events.peek().await.map(Option::<&_>::cloned);
        }
        let owned = match next {
            Ok(Some(owned)) => owned,
            Ok(None) => return Ok(Next::Nothing),
            // Retention has recorded the gap.
            Err(TailError::Overtaken) => return Ok(Next::Passed),
            Err(TailError::Store(error)) => return Err(error),
        };
        let event = owned.get().id();
        if !pipeline.matcher.selects(&owned.get()).await? {
            pipeline.events.advance();
            self.progress.skip(event.position);
            return Ok(Next::Passed);
        }
        let delivery = Delivery { event, redelivery: false, attempts: 0, due: now };
        Ok(Next::Candidate(Job { key: None, delivery }, owned))
    }
}
