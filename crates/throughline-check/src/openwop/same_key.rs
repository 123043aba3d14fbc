//! Of concurrent requests with one `Idempotency-Key`, exactly one executes.

use futures_util::future::try_join_all;
use serde_json::json;

use super::Host;
use super::run::{NOOP, create_request, created};
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, ProbeResult, Verdict};
use crate::session::Request;
use crate::unique;

const RACERS: usize = 8;
const HOLD_SEAM: &str = "/conformance/seams/sample/test/idempotency/hold";

/// A loser may wait a while for the winner, so the hold has to outlast that.
const HOLD_MS: u64 = 3000;

/// Sends concurrent creates under one key, and returns the replies. At least one is a success.
async fn race(host: &Host<'_>, key: &str, racers: usize) -> ProbeResult<Vec<Exchange>> {
    let create = || host.session.send(create_request(NOOP).with("Idempotency-Key", key));
    let replies = try_join_all((0..racers).map(|_| create())).await?;
    if let Some(best) = replies.iter().min_by_key(|reply| (reply.status == 409, reply.status)) {
        created(best.clone())?;
    }
    Ok(replies)
}

/// The one race that two rows share, so that both judge the same replies.
async fn race_without_hold<'a>(host: &'a Host<'_>) -> ProbeResult<&'a [Exchange]> {
    host.advertised("idempotency")?;
    let replies = host.race.get_or_init(async || race(host, &unique(), RACERS).await).await;
    replies.as_deref().map_err(Finding::clone)
}

fn require_one_run(replies: &[Exchange]) -> ProbeResult<()> {
    let mut successes = replies.iter().filter(|reply| reply.is_success());
    let Some(first) = successes.next() else { return Ok(()) };
    let id = first.string("runId")?;
    match successes.find(|other| other.json["runId"] != id) {
        Some(other) => Err(first.fail("one key must make one run").showing(other.evidence())),
        None => Ok(()),
    }
}

/// Passes only if some loser was refused in flight.
fn check_losers(replies: &[Exchange]) -> ProbeResult<()> {
    let is_replay = |reply: &Exchange| reply.header("openwop-idempotent-replay") == Some("true");
    let (successes, refusals): (Vec<_>, Vec<_>) = replies.iter().partition(|r| r.is_success());
    let unmarked = successes.iter().filter(|reply| !is_replay(reply)).count();
    if unmarked != 1 {
        let rule = "every success but the winner's must have `OpenWOP-Idempotent-Replay: true`";
        let finding = Finding::fail(format!("{rule}, and {unmarked} lack it"));
        return Err(successes.iter().map(|reply| reply.evidence()).fold(finding, Finding::showing));
    }
    for refusal in &refusals {
        require_in_flight(refusal)?;
    }
    if let Some(bare) = refusals.iter().find(|reply| reply.header("retry-after").is_none()) {
        return Err(bare.finding(Outcome::Observed, "the 409 should have `Retry-After`"));
    }
    match refusals.is_empty() {
        true => Err(Finding::partial("each loser got the winner's reply; none was seen in flight")),
        false => Ok(()),
    }
}

fn require_in_flight(refusal: &Exchange) -> ProbeResult<()> {
    refusal.clone().expect_error(409, "idempotency_in_flight", "a loser that is not replayed")?;
    let mut details = refusal.json["details"].as_object().into_iter().flat_map(|all| all.keys());
    let has_timing =
        details.any(|name| name.to_lowercase().replace(['_', '-'], "").starts_with("retryafter"));
    refusal.require(!has_timing, "retry timing must go in `Retry-After`, not in `details`")?;
    let parses =
        |wait: &str| wait.parse::<u64>().is_ok() || httpdate::parse_http_date(wait).is_ok();
    let is_readable = refusal.header("retry-after").is_none_or(parses);
    refusal.require(is_readable, "`Retry-After` must be whole seconds or a date")
}

pub async fn one_winner(host: &Host<'_>) -> Verdict {
    require_one_run(race_without_hold(host).await?)?;
    Ok("concurrent creates with one key make one run")
}

pub async fn loser_outcome(host: &Host<'_>) -> Verdict {
    check_losers(race_without_hold(host).await?)?;
    Ok("each loser gets a marked replay or 409 idempotency_in_flight")
}

pub async fn refused_under_hold(host: &Host<'_>) -> Verdict {
    host.advertised("idempotency")?;
    let key = unique();
    let hold = Request::post(HOLD_SEAM, json!({"key": key, "holdMs": HOLD_MS}));
    let armed = host.session.send(hold).await?;
    if armed.status == 404 {
        return Err(Finding::inapplicable("the host does not mount the hold seam"));
    }
    armed.expect_status(201, "arming the hold seam")?;
    let replies = race(host, &key, 2).await?;
    require_one_run(&replies)?;
    check_losers(&replies)?;
    Ok("while the key is held, a rival gets 409 idempotency_in_flight")
}
