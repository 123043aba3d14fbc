//! The pages of subscriptions: the list, and one subscription with its buttons.

mod deliveries;

use askama::Template;
use throughline_protocol::api::Nothing;
use throughline_protocol::api::subscriptions::{
    BacklogPolicy, OwnerFilter, RedeliveryRequest, Resumption, StatusFilter, Subscription,
};
use throughline_protocol::{AttemptOutcome, Scope, StatusReason};
use throughline_service::subscriptions::ApiSurface::{Api, Eep};
use throughline_service::subscriptions::{Action, SubscriptionSummary};

use self::deliveries::{Chart, Log};
use super::format::{State, When, count, roughly, sentence};
use super::layout::{Flash, Layout, Pager};
use super::visit::{Form, PageResult, Visit, encoded, render};

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct ListPage {
    layout: Layout,
    /// Shown in an example on the empty page, if the key may create a subscription.
    create_url: Option<String>,
    rows: Vec<Summary>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "subscription.html")]
struct SubscriptionPage {
    layout: Layout,
    summary: Summary,
    /// Why the subscription is stopped, and what to do about it.
    advice: Option<String>,
    created: When,
    expires: Option<When>,
    /// The value of `?source=` that selects the subscription's source.
    source_param: String,
    actions: Vec<Action>,
    chart: Chart,
    log: Log,
}

struct Summary {
    id: String,
    state: State,
    endpoint: String,
    source: String,
    owner: String,
    types: Vec<String>,
    backlog: String,
    age: Option<String>,
}

impl SubscriptionPage {
    fn offers(&self, action: Action) -> bool {
        self.actions.contains(&action)
    }
}

impl Summary {
    fn new(
        visit: &Visit,
        SubscriptionSummary { subscription, backlog }: SubscriptionSummary,
    ) -> Self {
        Self {
            id: subscription.id,
            state: State::of(subscription.state.status.as_str()),
            endpoint: subscription.url.unwrap_or_else(|| "Read as a stream".to_owned()),
            source: subscription.source.unwrap_or_else(|| "every run".to_owned()),
            owner: subscription.owner,
            types: subscription.types,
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
        layout: visit.layout(),
        create_url: visit.may(Scope::Admin).then_some(create_url),
        rows: summaries.into_iter().map(|summary| Summary::new(&visit, summary)).collect(),
        pager: Pager::new(&visit, next_cursor.as_deref()),
    })
}

pub(super) async fn show(visit: Visit) -> PageResult {
    let (caller, id) = (visit.caller()?, visit.request.segment(2));
    let outcome = visit.query("result").as_deref().and_then(AttemptOutcome::parse);
    let details = visit.service.subscription_details(caller, &id, outcome, &visit.page()).await?;
    let state = &details.summary.subscription.state;
    let resume_refusal = details.resume_refusal.as_ref().map(|error| sentence(&error.message));
    render(&SubscriptionPage {
        layout: visit.layout(),
        advice: state.reason.map(|reason| advice(reason).to_owned()).or(resume_refusal),
        created: When::new(state.created_at, visit.now),
        expires: state.expires_at.map(|time| When::new(time, visit.now)),
        source_param: details.source_ref.as_deref().map(encoded).unwrap_or_default(),
        chart: Chart::new(&visit, &details.latest_attempts),
        log: Log::new(&visit, &details, outcome),
        actions: details.actions,
        summary: Summary::new(&visit, details.summary),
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
        StatusReason::TierNotMet => "Paused because its owner no longer meets the source's gates.",
        StatusReason::ChallengeFailed => {
            "Rejected because the endpoint did not answer the challenge."
        }
    }
}

pub(super) async fn act(visit: Visit) -> PageResult {
    let (service, caller, id) = (&visit.service, visit.caller()?, &visit.request.segment(2));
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
