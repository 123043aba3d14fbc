//! A subscription's state in plain words, for someone who has not read the manual.

use throughline_protocol::{
    GapReason, StatusReason, SubscriptionHealth as Health, SubscriptionStatus,
};
use throughline_service::subscriptions::{Gap, SubscriptionDetails};

use super::summary::Summary;
use crate::format::{capitalised, counted, events_have, sentence};

/// The answer to "did everything arrive?", and what to do if not.
pub(super) struct Verdict {
    pub tone: &'static str,
    pub headline: String,
    pub remarks: Vec<String>,
}

impl Verdict {
    pub fn new(summary: &Summary, details: &SubscriptionDetails) -> Self {
        let (state, backlog) = (&summary.subscription.state, summary.backlog);
        let (unqueued, lost) = (details.unqueued(), details.lost);
        let missing = (unqueued > 0).then(|| format!("{} not arrived", events_have(&unqueued)));
        let gone = (lost > 0).then(|| format!("{} lost to retention", events_were(lost)));
        let waiting = (backlog.events > 0).then(|| {
            let events = capitalised(&summary.backlog_events());
            match (summary.health, backlog.events) {
                (Health::Paused | Health::Failing, 1) => format!("{events} waits to be sent"),
                (Health::Paused | Health::Failing, _) => format!("{events} wait to be sent"),
                (_, 1) => format!("{events} is on its way"),
                _ => format!("{events} are on their way"),
            }
        });
        let mut facts = [("bad", missing), ("busy", waiting), ("bad", gone)]
            .into_iter()
            .filter_map(|(tone, fact)| Some((tone, fact?)));

        let plain = |tone, headline: &str| (tone, headline.to_owned());
        let (tone, headline) = match summary.health {
            Health::Ended if unqueued > 0 => plain("bad", ending(state.status)),
            Health::Ended => plain("off", ending(state.status)),
            Health::Paused if state.reason.is_some() => plain("bad", "Deliveries have stopped"),
            Health::Paused => plain("hold", "Deliveries are paused"),
            Health::Failing => plain("bad", "The endpoint is failing"),
            Health::Undelivered | Health::Healthy => facts.next().unwrap_or_else(|| match () {
                () if summary.subscription.url.is_none() => {
                    plain("off", "The subscriber reads the stream, so nothing is sent")
                }
                () if backlog.is_partial => plain("busy", "Counting the backlog"),
                () if details.latest_attempts.is_empty() => plain("idle", "Nothing to deliver yet"),
                () => plain("good", "Everything has arrived"),
            }),
        };
        let mut remarks = Vec::from_iter(facts.map(|(_, fact)| fact + "."));
        remarks.extend(advice(summary, details));
        Self { tone, headline, remarks }
    }
}

fn events_were(number: u64) -> String {
    counted(&number, "event") + if number == 1 { " was" } else { " were" }
}

fn ending(status: SubscriptionStatus) -> &'static str {
    match status {
        SubscriptionStatus::Expired => "This subscription has expired",
        SubscriptionStatus::Rejected => "This subscription was rejected",
        _ => "This subscription was cancelled",
    }
}

fn advice(summary: &Summary, details: &SubscriptionDetails) -> Option<String> {
    let state = &summary.subscription.state;
    let advice = match (state.reason, summary.health) {
        (Some(StatusReason::DeliveryFailures), _) => {
            "Too many events in a row failed every attempt. Mend the endpoint, check it with a test event, then recover."
        }
        (Some(StatusReason::EndpointGone), _) => {
            "The endpoint answered 410 Gone, which asks for no more events. Change the URL or mend the endpoint, then resume."
        }
        (Some(StatusReason::NoLiveKey), _) => {
            "Its owner has no live key. Deliveries go on by themselves once there is a new one."
        }
        (Some(StatusReason::TierNotMet), _) => {
            "Its owner no longer meets the source's gates. Deliveries go on by themselves once it is renewed with new proofs."
        }
        (Some(StatusReason::ChallengeFailed), _) => "The endpoint did not answer the challenge.",
        (None, Health::Paused) => match &details.resume_refusal {
            Some(refusal) => return Some(sentence(&refusal.message)),
            None => "New events are kept, and are sent when you resume.",
        },
        (None, Health::Ended) if state.successor.is_some() => {
            "A newer subscription has taken over whatever it missed."
        }
        (None, Health::Ended) if details.unqueued() > 0 => {
            "A new subscription with the same owner, URL, types and filter takes over what history still holds. Its types can be changed afterwards."
        }
        (None, Health::Undelivered) if details.unqueued() > 0 => {
            "The host has stopped trying. Recover sends each one once."
        }
        (None, _) => return None,
    };
    Some(advice.to_owned())
}

/// Why the host stopped a subscription, for a row of the list.
pub(super) fn cause(reason: &StatusReason) -> &'static str {
    match reason {
        StatusReason::DeliveryFailures => "too many failures",
        StatusReason::EndpointGone => "endpoint is gone",
        StatusReason::NoLiveKey => "no live key",
        StatusReason::TierNotMet => "tier not met",
        StatusReason::ChallengeFailed => "challenge failed",
    }
}

pub(super) fn gap(gap: &Gap) -> String {
    let events = events_were(gap.events);
    match gap.reason {
        GapReason::Skipped => format!("{events} skipped"),
        GapReason::Ended => format!("{events} still waiting when a subscription ended"),
        GapReason::Undeliverable => format!("{events} undeliverable"),
        GapReason::Pruned => format!("{events} lost to retention before delivery"),
    }
}
