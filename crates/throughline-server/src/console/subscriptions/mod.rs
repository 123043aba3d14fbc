//! Subscriptions, as the operator's routes show them to the visitor's key.

mod deliveries;

use askama::Template;
use throughline_events::webhooks::{Reason, Status, Subscription};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, Scope};

use self::deliveries::{Chart, Log};
use super::PAGE_SIZE;
use super::events::locator;
use super::frame::{Frame, Notice, Pager};
use super::show::{State, When, count, roughly, text};
use super::visit::{Form, Shown, Visit, render};
use crate::subscriptions::{ApiSurface, find_page};

/// How many events are looked at to count a backlog, for each row of the list and for one alone.
const COUNTED_IN_LIST: usize = 100;
const COUNTED_ALONE: usize = 2000;

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct Subscriptions {
    frame: Frame,
    /// Where to make one, for a key that may.
    create_url: Option<String>,
    rows: Vec<Summary>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "subscription.html")]
struct Page {
    frame: Frame,
    it: Summary,
    /// Why the host stopped it, and what to do.
    reason: Option<&'static str>,
    created: When,
    expires: Option<When>,
    /// What finds its source, in a query.
    locator: String,
    may_pause: bool,
    may_resume: bool,
    may_test: bool,
    may_redeliver: bool,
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

impl Summary {
    async fn of(visit: &Visit, subscription: &Subscription, most: usize) -> Result<Self, ApiError> {
        let view = ApiSurface::Api.view(&visit.app, subscription);
        let backlog = visit.app.webhooks.unsent(subscription, most).await?;
        let or = |member: &Value, otherwise: &str| member.as_str().unwrap_or(otherwise).to_owned();
        Ok(Self {
            id: text(&view["id"]),
            state: State::of(subscription.config.status.as_str()),
            endpoint: or(&view["url"], "Read as a stream"),
            source: or(&view["source"], "every run"),
            owner: text(&view["owner"]),
            types: view["types"].as_array().into_iter().flatten().map(text).collect(),
            backlog: count(backlog.events) + if backlog.is_partial { "+" } else { "" },
            age: backlog.since.map(|since| roughly(visit.now.since(since))),
        })
    }
}

pub(super) async fn list(visit: Visit) -> Shown {
    let (found, next) = find_page(&visit.request, ApiSurface::Api, PAGE_SIZE).await?;
    let mut rows = Vec::new();
    for subscription in &found {
        rows.push(Summary::of(&visit, subscription, COUNTED_IN_LIST).await?);
    }
    let create_url = format!("{}/api/subscriptions", visit.app.world.publisher.base_url());
    render(&Subscriptions {
        frame: visit.frame(),
        create_url: visit.may(Scope::Admin).then_some(create_url),
        rows,
        pager: Pager::new(&visit, next.as_deref()),
    })
}

pub(super) async fn show(visit: Visit) -> Shown {
    let (caller, subscription) =
        ApiSurface::Api.open(&visit.request, Scope::ReadSubscriptions).await?;
    let Subscription { row, config } = &subscription;
    let may_change = ApiSurface::Api.reaches(&caller, Scope::WriteSubscriptions, &subscription);
    let may_pause = may_change && config.status == Status::Active;
    let source = row.source.as_ref().map(|source| locator(&visit, &row.feed, &source.name));
    let page = Page {
        frame: visit.frame(),
        it: Summary::of(&visit, &subscription, COUNTED_ALONE).await?,
        reason: config.reason.map(advice),
        created: When::new(config.created_at, visit.now),
        expires: config.lease.map(|lease| When::new(lease.expires_at, visit.now)),
        locator: source.unwrap_or_default(),
        may_pause,
        may_resume: may_change && config.status == Status::Paused,
        may_test: may_pause && !subscription.is_openwop(),
        may_redeliver: may_pause && config.url.is_some(),
        chart: Chart::of(&visit, row).await?,
        log: Log::of(&visit, row).await?,
    };
    render(&page)
}

fn advice(reason: Reason) -> &'static str {
    match reason {
        Reason::DeliveryFailures => {
            "Paused because too many events in a row could not be delivered. Mend the endpoint, then resume."
        }
        Reason::NoLiveKey => "Paused because its owner has no live key. Make one, then resume.",
        Reason::TierNotMet => "Paused because its owner no longer meets the source's gates.",
        Reason::ChallengeFailed => "Rejected because the endpoint did not answer the challenge.",
    }
}

pub(super) async fn act(visit: Visit) -> Shown {
    let action = visit.form.action();
    let (route, body, notice) = match action {
        "pause" => (action, json!({}), Notice::Paused),
        "resume" => (action, json!({"backlog": "deliver"}), Notice::Resumed),
        "skip" => ("resume", json!({"backlog": "skip"}), Notice::Resumed),
        "test" => (action, json!({}), Notice::Tested),
        "redeliver" => {
            let ids: Vec<_> = visit.form.all("event").collect();
            (action, json!({"event_ids": ids}), Notice::Redelivered)
        }
        _ => return Err(Form::unknown_action()),
    };
    // Anyone but an admin sends test events under EEP's quota.
    let surface = if action == "test" && !visit.may(Scope::Admin) { "eep" } else { "api" };
    let id = visit.request.raw_segment(2);
    let reply = visit.post(&format!("/{surface}/subscriptions/{id}/{route}"), body).await?;
    let notice = if reply["unavailable"][0].is_null() { notice } else { Notice::Unavailable };
    Ok(visit.go_to(&notice.on(visit.path())))
}
