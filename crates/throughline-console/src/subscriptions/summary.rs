//! What both the list and a subscription's own page say about it.

use throughline_protocol::SubscriptionHealth as Health;
use throughline_protocol::api::subscriptions::Subscription;
use throughline_service::subscriptions::{Backlog, SubscriptionSummary};

use crate::format::{count, counted, roughly};
use crate::visit::Visit;

pub(super) struct Summary<'a> {
    pub subscription: &'a Subscription,
    pub health: Health,
    /// The two parts of the endpoint's URL.
    pub origin: &'a str,
    pub path: &'a str,
    pub source: &'a str,
    pub backlog: Backlog,
    /// Of the oldest event in the backlog.
    pub age: Option<String>,
}

impl<'a> Summary<'a> {
    pub fn new(visit: &Visit, summary: &'a SubscriptionSummary) -> Self {
        let SubscriptionSummary { subscription, backlog } = summary;
        let url = subscription.url.as_deref().unwrap_or("Read as a stream");
        let path_start = url.match_indices('/').nth(2).map_or(url.len(), |(index, _)| index);
        let (origin, path) = url.split_at(path_start);
        Self {
            subscription,
            health: subscription.state.health(),
            origin,
            path,
            source: subscription.source.as_deref().unwrap_or("every run"),
            backlog: *backlog,
            age: backlog.since.map(|since| roughly(visit.now.since(since))),
        }
    }

    /// Its health, or how it ended.
    pub fn condition(&self) -> &'static str {
        match self.health {
            Health::Ended => self.subscription.state.status.as_str(),
            health => health.as_str(),
        }
    }

    pub fn is_caught_up(&self) -> bool {
        self.backlog.events == 0 && !self.backlog.is_partial
    }

    /// It stands beside the count of undelivered events, and so leaves out those that are queued.
    pub fn backlog_count(&self) -> String {
        self.qualified(count(self.backlog.events.saturating_sub(self.backlog.recovering)))
    }

    pub fn backlog_events(&self) -> String {
        self.qualified(counted(&self.backlog.events, "event"))
    }

    fn qualified(&self, amount: String) -> String {
        if self.backlog.is_partial { format!("at least {amount}") } else { amount }
    }
}
