//! The page of one event, with what has become of it at each subscription.

use askama::Template;
use throughline_protocol::api::subscriptions::RedeliveryRequest;
use throughline_protocol::{GapReason, SubscriptionStatus, Timestamp};
use throughline_service::events::EventSummary;
use throughline_service::subscriptions::{
    ApiSurface, DeliveryState, EventDeliveries, EventDelivery,
};

use crate::format;
use crate::highlight::Code;
use crate::layout::{Flash, Layout, Pager};
use crate::subscriptions::deliveries;
use crate::visit::{Form, PageResult, Visit, render, see_other};

#[derive(Template)]
#[template(path = "event.html")]
struct EventPage {
    layout: Layout,
    event: EventSummary,
    envelope: Code,
    deliveries: EventDeliveries,
    pager: Pager,
}

impl EventPage {
    /// Whether an attempt is yet to come, which the page then waits for.
    fn is_live(&self) -> bool {
        self.deliveries.page.iter().any(|delivery| {
            delivery.due.is_some()
                || matches!(delivery.state, DeliveryState::NotSent | DeliveryState::Retrying)
        })
    }
}

pub(crate) async fn show(visit: Visit) -> PageResult {
    let (service, caller) = (&visit.service, visit.caller()?);
    let (id, source) = (visit.id(), visit.query("source"));
    let (event, envelope) = service.get_event(caller, source.as_deref(), &id).await?;
    let deliveries =
        service.event_deliveries(caller, source.as_deref(), &id, &visit.page()).await?;
    render(&EventPage {
        layout: Layout::of(&visit),
        event,
        envelope: Code::json(&envelope),
        pager: Pager::new(&visit, deliveries.next_cursor.as_deref()),
        deliveries,
    })
}

pub(crate) async fn redeliver(visit: Visit) -> PageResult {
    let (service, caller) = (&visit.service, visit.caller()?);
    let subscription = visit.form.filled("redeliver").ok_or_else(Form::unknown_action)?;
    let request = RedeliveryRequest { event_ids: Some(vec![visit.id()]), since: None, until: None };
    let reply = service.redeliver(ApiSurface::Api, caller, subscription, visit.input(&request));
    let is_queued = reply.await?.decode()?.unavailable.is_empty();
    let flash = if is_queued { Flash::Redelivered } else { Flash::Unavailable };
    Ok(see_other(visit.link_with(Flash::PARAMETER, Some(flash.as_str()))))
}

/// The words of a state's badge, and its tone.
fn badge(state: &DeliveryState) -> (&'static str, &'static str) {
    match state {
        DeliveryState::Delivered => ("Delivered", "good"),
        DeliveryState::NotSent => ("Not sent yet", "idle"),
        DeliveryState::Retrying => ("Retrying", "wait"),
        DeliveryState::Undelivered(_) => ("Undelivered", "bad"),
        DeliveryState::NotMatching => ("Does not match", "off"),
        DeliveryState::Earlier | DeliveryState::PassedOver => ("Not sent", "off"),
    }
}

fn is_paused(delivery: &EventDelivery) -> bool {
    delivery.subscription.state.status == SubscriptionStatus::Paused
}

/// Why it is in its state, unless the state or the time of the next attempt says it all.
fn explanation(delivery: &EventDelivery) -> Option<&'static str> {
    Some(match delivery.state {
        DeliveryState::NotSent | DeliveryState::Retrying if is_paused(delivery) => {
            "The subscription is paused. The event waits until it is resumed."
        }
        DeliveryState::Delivered | DeliveryState::NotSent | DeliveryState::Retrying => return None,
        DeliveryState::Undelivered(GapReason::Undeliverable) => "It used up its attempts.",
        DeliveryState::Undelivered(GapReason::Skipped) => "It was skipped with the backlog.",
        DeliveryState::Undelivered(GapReason::Ended) => "The subscription ended before it arrived.",
        DeliveryState::Undelivered(GapReason::Pruned) => "It expired before it arrived.",
        DeliveryState::NotMatching => {
            "The subscription's types or filter leave it out, or its owner may not see it."
        }
        DeliveryState::Earlier => "It was published before the subscription was made.",
        DeliveryState::PassedOver => {
            "It matches now, but no attempt is on record. It may not have matched when it was published."
        }
    })
}

fn is_ahead(time: &Timestamp, now: &Timestamp) -> bool {
    time.since(*now).as_secs() > 0
}

/// The end of the rest that holds back the event's first attempt.
fn held_until(delivery: &EventDelivery, now: &Timestamp) -> Option<Timestamp> {
    let end = delivery.subscription.state.held_until;
    end.filter(|end| delivery.state == DeliveryState::NotSent && end > now)
}
