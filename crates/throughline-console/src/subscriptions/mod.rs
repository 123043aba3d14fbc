//! The pages of subscriptions, which are also a customer's portal, and the form that acts on one.

pub(crate) mod deliveries;
pub(super) mod endpoint;
mod list;
mod page;
mod summary;
mod wording;

use throughline_protocol::SubscriptionStatus;
use throughline_protocol::api::Nothing;
use throughline_protocol::api::subscriptions::{
    BacklogPolicy, RecoveryRequest, RedeliveryRequest, Resumption, Subscription,
};
use throughline_service::subscriptions::ApiSurface::Api;

pub(super) use self::list::{list, recover_all};
pub(super) use self::page::show;
use crate::layout::Flash;
use crate::visit::{Form, PageResult, Visit};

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
            service.send_test_event(Api, caller, id, visit.input(&())).await?.decode()?;
            Flash::Tested
        }
        "recover" => {
            let [since, until] =
                ["since", "until"].map(|name| visit.form.filled(name).map(String::from));
            let input =
                visit.input(&RecoveryRequest { since, until, ..RecoveryRequest::default() });
            match service.recover(Api, caller, id, input).await?.decode()?.status {
                SubscriptionStatus::Paused => Flash::RecoveringOnResume,
                _ => Flash::Recovering,
            }
        }
        "resume_and_recover" => {
            service
                .recover(Api, caller, id, visit.input(&RecoveryRequest::default()))
                .await?
                .decode()?;
            let input = visit.input(&Resumption { backlog: None });
            service.resume_subscription::<Subscription>(caller, id, input).await?.decode()?;
            Flash::Recovering
        }
        "redeliver" => {
            let event_ids = Some(visit.form.all("event").map(String::from).collect());
            let input = visit.input(&RedeliveryRequest { event_ids, since: None, until: None });
            let redelivery = service.redeliver(Api, caller, id, input).await?.decode()?;
            let is_queued = redelivery.unavailable.is_empty();
            let flash = if is_queued { Flash::Redelivered } else { Flash::Unavailable };
            return Ok(visit.confirm(flash, "#log"));
        }
        _ => return Err(Form::unknown_action()),
    };
    Ok(visit.confirm(flash, ""))
}
