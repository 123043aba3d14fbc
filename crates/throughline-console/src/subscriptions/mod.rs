//! The pages of subscriptions: the list, and one subscription with its buttons.

pub(crate) mod deliveries;
pub(super) mod endpoint;

use std::collections::BTreeSet;

use askama::Template;
use throughline_protocol::api::Nothing;
use throughline_protocol::api::subscriptions::{
    BacklogPolicy, OwnerFilter, RedeliveryRequest, Resumption, StatusFilter, Subscription,
};
use throughline_protocol::{AttemptOutcome, Scope, StatusReason};
use throughline_service::subscriptions::ApiSurface::{Api, Eep};
use throughline_service::subscriptions::{Action, SubscriptionDetails, SubscriptionSummary};

use self::deliveries::Chart;
use crate::format::{self, Choice, count, roughly, sentence};
use crate::layout::{Flash, Layout, Pager};
use crate::visit::{Form, PageResult, Visit, render};

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct ListPage<'a> {
    layout: Layout,
    /// Shown in an example on the empty page, if the key may create a subscription.
    create_url: Option<String>,
    rows: Vec<Summary<'a>>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "subscription.html")]
struct SubscriptionPage<'a> {
    layout: Layout,
    summary: Summary<'a>,
    details: &'a SubscriptionDetails,
    /// Why the subscription is stopped, and what to do about it.
    advice: Option<String>,
    chart: Chart,
    outcomes: Vec<Choice>,
    /// The events on this page that used up their attempts and can be redelivered.
    undeliverable: BTreeSet<&'a str>,
    pager: Pager,
}

impl SubscriptionPage<'_> {
    fn offers(&self, action: Action) -> bool {
        self.details.actions.contains(&action)
    }
}

struct Summary<'a> {
    subscription: &'a Subscription,
    endpoint: &'a str,
    source: &'a str,
    backlog: String,
    /// Of the oldest event in the backlog.
    age: Option<String>,
}

impl<'a> Summary<'a> {
    fn new(visit: &Visit, summary: &'a SubscriptionSummary) -> Self {
        let SubscriptionSummary { subscription, backlog } = summary;
        Self {
            subscription,
            endpoint: subscription.url.as_deref().unwrap_or("Read as a stream"),
            source: subscription.source.as_deref().unwrap_or("every run"),
            backlog: count(backlog.events) + if backlog.is_partial { "+" } else { "" },
            age: backlog.since.map(|since| roughly(visit.now.since(since))),
        }
    }
}

pub(super) async fn list(visit: Visit) -> PageResult {
    let [owner, status] = ["owner", "status"].map(|name| visit.query(name));
    let filters = (OwnerFilter { owner }, StatusFilter { status });
    let (summaries, next_cursor) =
        visit.service.subscription_summaries(visit.caller()?, filters, &visit.page()).await?;
    let create_url = format!("{}/api/subscriptions", visit.base_url());
    render(&ListPage {
        layout: Layout::of(&visit),
        create_url: visit.may(Scope::Admin).then_some(create_url),
        rows: summaries.iter().map(|summary| Summary::new(&visit, summary)).collect(),
        pager: Pager::new(&visit, next_cursor.as_deref()),
    })
}

pub(super) async fn show(visit: Visit) -> PageResult {
    let (caller, id) = (visit.caller()?, visit.id());
    let outcome = visit.query("result").as_deref().and_then(AttemptOutcome::parse);
    let details = visit.service.subscription_details(caller, &id, outcome, &visit.page()).await?;
    let reason = details.summary.subscription.state.reason;
    let resume_refusal = details.resume_refusal.as_ref().map(|error| sentence(&error.message));
    let undeliverable = details.log.iter().filter(|entry| {
        entry.can_redeliver && entry.attempt.final_status == AttemptOutcome::Undeliverable
    });
    render(&SubscriptionPage {
        layout: Layout::of(&visit),
        summary: Summary::new(&visit, &details.summary),
        details: &details,
        advice: reason.map(|reason| advice(reason).to_owned()).or(resume_refusal),
        chart: Chart::new(&details.latest_attempts),
        outcomes: Choice::of_statuses(AttemptOutcome::NAMES, outcome.map(AttemptOutcome::as_str)),
        undeliverable: undeliverable.map(|entry| entry.attempt.event_id.as_str()).collect(),
        pager: Pager::new(&visit, details.next_cursor.as_deref()),
    })
}

fn advice(reason: StatusReason) -> &'static str {
    match reason {
        StatusReason::DeliveryFailures => {
            "Paused because too many events in a row could not be delivered. Mend the endpoint, then resume."
        }
        StatusReason::NoLiveKey => {
            "Paused because its owner has no live key. Make one, then resume."
        }
        StatusReason::EndpointGone => "Paused because the endpoint answered 410 Gone.",
        StatusReason::TierNotMet => "Paused because its owner no longer meets the source's gates.",
        StatusReason::ChallengeFailed => {
            "Rejected because the endpoint did not answer the challenge."
        }
    }
}

pub(super) async fn act(visit: Visit) -> PageResult {
    let (service, caller, id) = (&visit.service, visit.caller()?, &visit.id());
    let flash = match visit.form.action() {
        "pause" => {
            let input = visit.input(&Nothing {});
            service.pause_subscription::<Subscription>(caller, id, input).await?.decode()?;
            Flash::Paused
        }
        action @ ("resume" | "skip") => {
            let backlog =
                if action == "skip" { BacklogPolicy::Skip } else { BacklogPolicy::Deliver };
            let input = visit.input(&Resumption { backlog: Some(backlog) });
            service.resume_subscription::<Subscription>(caller, id, input).await?.decode()?;
            Flash::Resumed
        }
        "test" => {
            // Only an admin may send test events outside EEP's quota.
            let surface = if visit.may(Scope::Admin) { Api } else { Eep };
            service.send_test_event(surface, caller, id, visit.input(&())).await?.decode()?;
            Flash::Tested
        }
        "redeliver" => {
            let event_ids = Some(visit.form.all("event").map(String::from).collect());
            let input = visit.input(&RedeliveryRequest { event_ids, since: None, until: None });
            let redelivery = service.redeliver(Api, caller, id, input).await?.decode()?;
            if redelivery.unavailable.is_empty() { Flash::Redelivered } else { Flash::Unavailable }
        }
        _ => return Err(Form::unknown_action()),
    };
    Ok(visit.redirect(&flash.on(visit.path())))
}
