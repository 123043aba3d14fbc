//! One subscription: whether everything has arrived, what has not, and the delivery log.

use askama::Template;
use throughline_protocol::{AttemptOutcome, GapReason, SubscriptionHealth as Health, Timestamp};
use throughline_service::subscriptions::{Action, Fate, LogEntry, SubscriptionDetails};

use super::deliveries::{self, Chart};
use super::summary::Summary;
use super::wording::{self, Verdict};
use crate::format::{self, Choice, counted};
use crate::layout::{Layout, Pager};
use crate::visit::{PageResult, Visit, render};

#[derive(Template)]
#[template(path = "subscription.html")]
struct SubscriptionPage<'a> {
    layout: Layout,
    summary: Summary<'a>,
    details: &'a SubscriptionDetails,
    verdict: Verdict,
    chart: Chart,
    outcomes: Vec<Choice>,
    pager: Pager,
}

/// When a waiting delivery will be sent.
enum Departure {
    OnResume,
    Now,
    At(Timestamp),
}

impl SubscriptionPage<'_> {
    fn offers(&self, action: Action) -> bool {
        self.details.actions.contains(&action)
    }

    fn held_until(&self) -> Option<Timestamp> {
        let is_active = !matches!(self.summary.health, Health::Paused | Health::Ended);
        let held_until = self.summary.subscription.state.held_until;
        held_until.filter(|until| is_active && *until > self.layout.now)
    }

    fn departure(&self, due: &Timestamp) -> Departure {
        match self.held_until().map_or(*due, |until| until.max(*due)) {
            _ if self.summary.health == Health::Paused => Departure::OnResume,
            moment if moment.since(self.layout.now).as_secs() == 0 => Departure::Now,
            moment => Departure::At(moment),
        }
    }

    /// The label of the button that recovers everything, if there is anything for it to do.
    fn recovery(&self) -> Option<String> {
        let resumes = self.offers(Action::Resume);
        let retry = self.summary.backlog.next_due.filter(|_| self.held_until().is_none());
        match self.details.unqueued() {
            _ if !self.offers(Action::Recover) => None,
            0 => retry
                .filter(|due| matches!(self.departure(due), Departure::At(_)))
                .map(|_| "Retry now".to_owned()),
            events if resumes => Some(format!("Resume and recover {}", counted(&events, "event"))),
            events => Some(format!("Recover {}", counted(&events, "event"))),
        }
    }

    /// The latest attempt, if it explains the trouble or is the result of a test.
    fn telling_attempt(&self) -> Option<&LogEntry> {
        let is_troubled = matches!(self.summary.health, Health::Paused | Health::Failing);
        self.details.latest.as_ref().filter(|entry| {
            let has_failed = entry.attempt.final_status != AttemptOutcome::Delivered;
            is_troubled && (has_failed || deliveries::is_test(entry))
        })
    }
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    let (caller, id) = (visit.caller()?, visit.id());
    let outcome = visit.query("result").as_deref().and_then(AttemptOutcome::parse);
    let details = visit.service.subscription_details(caller, &id, outcome, &visit.page()).await?;
    let summary = Summary::new(&visit, &details.summary);
    let Pager { first, next } = Pager::new(&visit, details.next_cursor.as_deref());
    let [first, next] = [first, next].map(|link| link.map(|link| link + "#log"));
    render(&SubscriptionPage {
        layout: Layout::of(&visit),
        verdict: Verdict::new(&summary, &details),
        summary,
        details: &details,
        chart: Chart::new(&details.latest_attempts),
        outcomes: Choice::of_statuses(AttemptOutcome::NAMES, outcome.map(AttemptOutcome::as_str)),
        pager: Pager { first, next },
    })
}
