//! A webhook is retried until it is taken, or until it becomes a dead letter.

use std::sync::Arc;
use std::time::Duration;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};

use super::Host;
use super::run::{NOOP, Run, segment};
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, ProbeResult, Verdict};
use crate::receiver::{Delivery, Inbox};
use crate::session::{Request, WAIT_TIMEOUT};
use crate::unique;

/// A webhook, and the one run that its tag matches.
struct TestWebhook<'a> {
    path: String,
    secret: String,
    inbox: Inbox,
    run: Run<'a>,
}

impl<'a> TestWebhook<'a> {
    async fn with_a_run(host: &Host<'a>, events: &[&str], refusals: usize) -> ProbeResult<Self> {
        let (session, inbox) = (host.session, host.receiver.inbox(refusals)?);
        let tags = [format!("check-{}", unique())];
        let terms = json!({"url": inbox.url, "events": events, "tags": tags});
        let reply = session.send(Request::post("/webhooks", terms)).await?;
        if reply.code() == "webhook_url_rejected" {
            let detail = "the host will not send to the receiver's address (--receiver-url)";
            return Err(reply.finding(Outcome::Blocked, detail));
        }
        let reply = reply.expect_status(201, "registering a webhook")?;
        let path = format!("/webhooks/{}", segment(reply.string("webhookId")?));
        session.defer_cleanup(Request::delete(&path));
        let secret = reply.string("secret")?.to_owned();
        let create = Request::post("/runs", json!({"workflowId": NOOP, "tags": tags}));
        Ok(Self { path, secret, inbox, run: Run::create(session, create).await? })
    }

    fn require_valid_delivery(&self, delivery: &Delivery) -> ProbeResult<()> {
        let rule = "a webhook with tags must get only the runs that share one";
        delivery.require(delivery.json["runId"] == self.run.id, rule)?;
        let mac = delivery.mac(&self.secret, &format!("{}.", delivery.header("openwop-timestamp")));
        let signature = format!("sha256={}", HEXLOWER.encode(mac.as_ref()));
        let rule = "`OpenWOP-Signature` must verify with the webhook's secret";
        delivery.require(delivery.header("openwop-signature") == signature, rule)
    }
}

pub async fn retried(host: &Host<'_>) -> Verdict {
    const EVENTS: [&str; 2] = ["run.started", "run.completed"];
    let retries = host.advertised("webhooks")?["retryPolicy"]["maxAttempts"] != 1;
    let hook = TestWebhook::with_a_run(host, &EVENTS, retries.into()).await?;
    for kind in EVENTS {
        let taken = |all: &[Arc<Delivery>]| {
            let mut taken = all.iter().filter(|delivery| delivery.status.is_success());
            taken.find(|delivery| delivery.json["event"]["type"] == kind).cloned()
        };
        let awaited = format!("`{kind}` to be delivered, or retried after a 500");
        let delivery = hook.inbox.until(host.session, &awaited, taken).await?;
        hook.require_valid_delivery(&delivery)?;
        let (_, logged) = hook.run.until_logged(kind).await?;
        let is_same = |name: &&str| delivery.json["event"][*name] == logged[*name];
        let rule = "a delivered event must be the one in the run's log";
        delivery.require(["eventId", "sequence", "payload"].iter().all(is_same), rule)?;
    }
    match retries {
        true => Ok("a 500 is retried, and every event arrives signed"),
        false => Err(Finding::partial("every event arrives, but the policy allows no retry")),
    }
}

pub async fn dead_lettered(host: &Host<'_>) -> Verdict {
    const REQUIRED: &str =
        "deliveryId webhookId runId eventId eventType attempts deadLetteredAt expiresAt reason";
    host.advertised("webhooks/deadLetter")?;
    let most = host.advertised("webhooks/retryPolicy/maxAttempts")?.as_u64();
    let most = most.and_then(|most| u32::try_from(most).ok()).unwrap_or_default();
    host.discovery()?.require(most > 0, "`maxAttempts` must be a number above 0")?;
    let bound = host.advertised("webhooks/retryPolicy/maxElapsedMs").ok();
    let is_sound = bound.is_none_or(|bound| bound.as_u64() > Some(0));
    host.discovery()?.require(is_sound, "`maxElapsedMs` must be a number above 0")?;
    let hook = TestWebhook::with_a_run(host, &["run.completed"], usize::MAX).await?;
    let exhausted = until_exhausted(host, &hook.inbox, most).await;
    if let Some(bound) = bound.and_then(Value::as_u64).map(Duration::from_millis) {
        require_within(bound, &hook.inbox, most)?;
    }
    exhausted?;

    let find = |page: &Exchange| -> Option<Value> {
        let mut letters = page.json["deliveries"].as_array()?.iter();
        letters.find(|letter| letter["runId"] == hook.run.id).cloned()
    };
    let read = Request::get(format!("{}/dead-letters", hook.path));
    let page =
        host.session.until("a dead letter", WAIT_TIMEOUT, read, |p| find(p).is_some()).await?;
    let letter = find(&page).unwrap_or_default();
    page.require_closed("a dead letter", &letter, REQUIRED, "lastStatus")?;
    let made = hook.inbox.deliveries().len();
    let rule = format!("attempts must stop at {most}, and be counted; the receiver got {made}");
    page.require(made == most as usize && letter["attempts"] == most, &rule)?;
    Ok("attempts stop at `maxAttempts`, and the dead letter holds no payload")
}

/// RFC 0225: the last attempt comes no later than `bound` after the first.
fn require_within(bound: Duration, inbox: &Inbox, most: u32) -> ProbeResult<()> {
    let attempts = inbox.deliveries();
    let (Some(first), Some(last)) = (attempts.first(), attempts.last()) else { return Ok(()) };
    let is_over = attempts.len() >= most as usize;
    let taken = if is_over { last.at - first.at } else { first.at.elapsed() };
    let rule = format!("the attempts must be over within `maxElapsedMs`, which is {bound:?}");
    last.require(taken <= bound, &rule)
}

/// No backoff shrinks, so one wait can show that the rest will not fit in the time left.
async fn until_exhausted(host: &Host<'_>, inbox: &Inbox, most: u32) -> ProbeResult<()> {
    let decide = |attempts: &[Arc<Delivery>]| {
        let left = most.saturating_sub(attempts.len() as u32);
        if left == 0 {
            return Some(Ok(()));
        }
        let [.., earlier, later] = attempts else { return None };
        let detail = format!("the host's {most} attempts outlast the time left (--timeout)");
        ((later.at - earlier.at) * left > host.session.time_left())
            .then(|| Err(Finding::blocked(detail)))
    };
    inbox.until(host.session, &format!("all {most} attempts"), decide).await?
}
