//! The events by which the host reports on a subscription. The admins and the triggers of its tenant
//! hear of all but tests. Its owner hears of tests, pauses and the lease, and reads of undelivered
//! events in the subscription itself.

use throughline_json::json;
use throughline_platform::world::Random;
use throughline_protocol::pattern::Pattern;
use throughline_store::{Audience, DeliveryAttempt, Event, Gap, NewEvent, Origin, TenantKey};

use super::Subscription;
use crate::eep_type;
use crate::publish::host_event;

const TEST: &str = "com.eep.subscription.test";

/// The source of the notices about OpenWOP's webhooks, which follow no one entity.
const OPENWOP_SOURCE: &str = "openwop-webhooks";

/// An addressee that is no subscription's key.
const NOBODY: i64 = 0;

#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    Test,
    /// A test event that no worker sends, since [`Webhooks::probe`](super::Webhooks::probe) does.
    Probe,
    Expiring,
    Expired,
    Paused,
    Gap(Gap),
    /// The last attempt at an event.
    Undeliverable(&'a DeliveryAttempt),
}

impl Subscription {
    pub fn notice(&self, notice: Notice, random: &Random) -> NewEvent {
        let Self { row, config } = self;
        let (id, expires_at) = (row.id, config.lease.map(|lease| lease.expires_at));
        let (action, mut data) = match notice {
            Notice::Test | Notice::Probe => ("test", json!({"subscription_id": id})),
            Notice::Expiring => {
                ("expiring", json!({"subscription_id": id, "expires_at": expires_at}))
            }
            Notice::Expired => {
                ("expired", json!({"subscription_id": id, "expires_at": expires_at}))
            }
            Notice::Paused => ("paused", json!({"subscription_id": id, "reason": config.reason})),
            Notice::Gap(Gap { reason, events, first, last, .. }) => (
                "gap",
                json!({
                    "subscription_id": id, "reason": reason, "count": events,
                    "first_event_id": first, "last_event_id": last,
                }),
            ),
            Notice::Undeliverable(last) => (
                "undeliverable",
                json!({"subscription_id": id, "event_id": last.event, "attempts": last.number}),
            ),
        };
        match notice {
            Notice::Undeliverable(DeliveryAttempt { response: Ok(status), .. }) => {
                data["status_code"] = json!(status)
            }
            Notice::Undeliverable(DeliveryAttempt { response: Err(class), .. }) => {
                data["error_class"] = json!(class)
            }
            _ => {}
        }
        let addressee = match notice {
            Notice::Test | Notice::Expiring => Some(id.key),
            Notice::Probe => Some(NOBODY),
            _ => None,
        };
        // No key has an empty name.
        let is_for_owner = !matches!(notice, Notice::Gap(_) | Notice::Undeliverable(_));
        let name = if is_for_owner { row.owner.clone() } else { String::new() };
        let audience = Audience { tenant: row.tenant.key, name, addressee };
        let source = row.source.as_ref().map_or(OPENWOP_SOURCE, |source| &source.name);
        let kind = format!("com.eep.subscription.{action}");
        host_event(source, &kind, &data, Origin::Notice(audience), random)
    }
}

/// Whether the event is a notice that the operators of `tenant` hear of. A test event concerns only
/// its subscriber.
pub fn is_notice_for_operators(event: &Event, tenant: TenantKey) -> bool {
    let is_theirs = event.entry.audience.as_ref().is_some_and(|audience| audience.tenant == tenant);
    is_theirs && event.record.kind != TEST
}

/// Whether the event is a test or a lease's warning. Those are of use only at once and to one
/// subscription, so they never count as undelivered.
pub(super) fn is_addressed(event: &Event) -> bool {
    event.entry.audience.as_ref().is_some_and(|audience| audience.addressee.is_some())
}

/// Whether one of `patterns` selects the event. A notice is selected only by a pattern that names
/// the host's types, so that whoever asks for `*` gets only what was published.
pub fn has_wanted_type(patterns: &[Pattern], event: &Event) -> bool {
    let (kind, is_notice) = (eep_type(event), event.entry.audience.is_some());
    let applies = |pattern: &&Pattern| !is_notice || pattern.as_str().starts_with("com.eep.");
    patterns.iter().filter(applies).any(|pattern| pattern.matches(&kind))
}
