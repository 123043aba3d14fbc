//! Catching up shows a caller only what is theirs to see.

use serde_json::json;

use super::Publisher;
use super::history::query;
use super::subscription::subscribe;
use crate::finding::{Finding, ProbeResult, Verdict};
use crate::session::{Caller, Request};

/// A key that the publisher refuses outright would pass every probe here.
async fn require_working_key(publisher: &Publisher<'_>, read: Request) -> ProbeResult<()> {
    let reply = publisher.session.send(read.by(Caller::OtherTenant)).await?;
    reply.expect_status(200, "a caller's read of their own").map(drop)
}

pub async fn history(publisher: &Publisher<'_>) -> Verdict {
    let (session, subscription) = (publisher.session, publisher.subscription().await?);
    let (source, since) = (("source", &*subscription.source), ("since", &*subscription.events[0]));
    require_working_key(publisher, query(&[("limit", "1")])).await?;
    for caller in [Caller::Anonymous, Caller::OtherTenant] {
        for request in [query(&[source, since]), query(&[since]), query(&[source])] {
            let reply = session.send(request.by(caller)).await?;
            if matches!(reply.status, 429 | 500..) {
                return Err(reply.unexpected("a stranger's read", "a page or a refusal"));
            }
            let events = reply.list("events").unwrap_or_default();
            let mut shown = events.iter().map(|event| &event["id"]);
            let oldest = &reply.json["oldest_retained_event_id"];
            if !shown.any(|id| subscription.made(id)) && !subscription.made(oldest) {
                continue;
            }
            let other_tenant = subscribe(session, caller, &subscription.source, None).await?;
            if other_tenant.is_success() {
                return Err(Finding::blocked(
                    "the entity is open to others; name a private one (--entity)",
                ));
            }
            let rule = "history must show only what the caller could have subscribed to";
            return Err(reply.fail(rule).showing(other_tenant.evidence()));
        }
    }
    Ok("neither another tenant nor a caller with no key sees the events")
}

pub async fn subscription(publisher: &Publisher<'_>) -> Verdict {
    let subscription = publisher.subscription().await?;
    let path = &subscription.path;
    require_working_key(publisher, Request::get("/eep/subscriptions")).await?;
    let requests = [
        Request::get(path),
        Request::get(format!("{path}/delivery-log")),
        Request::post(format!("{path}/redeliver"), json!({"event_ids": [subscription.events[0]]})),
    ];
    for request in requests {
        let reply = publisher.session.send(request.by(Caller::OtherTenant)).await?;
        // This 403 admits that the subscription exists, so it is a failure and no block.
        let admits = reply.status == 403 && reply.code() != "insufficient_scope";
        reply.require(!admits, "another caller's subscription must get 404, not 403")?;
        reply.expect_status(404, "another caller's subscription")?;
    }
    Ok("another caller gets 404 for the subscription, its log and redelivery")
}
