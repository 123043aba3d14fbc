//! RFC 0258: a gate sends work back to `draft`, a bounded number of times.

use serde_json::{Value, json};

use super::Host;
use super::run::{Run, events, events_of, has_ended};
use crate::exchange::Exchange;
use crate::finding::{Finding, Outcome, ProbeResult, Verdict};

const GATE: &str = "gate";
/// How often the fixture may be sent back.
const ROUNDS: usize = 2;

/// A run that was sent back as often as it may be, then once more, and was then accepted.
pub struct Refined<'a> {
    run: Run<'a>,
    /// Its log as the gate asked for the second time.
    after_one: Exchange,
    /// The reply to the refine that was one too many, and the snapshot after it.
    excess: Exchange,
    after_excess: Exchange,
    log: Exchange,
}

fn feedback(round: usize) -> Value {
    json!({"scope": "whole", "text": format!("Round {round}")})
}

fn questions(log: &Exchange) -> Vec<&Value> {
    events_of(log, "interrupt.requested", GATE)
}

/// The gate's completions that send work back.
fn markers(log: &Exchange) -> Vec<&Value> {
    let completions = events_of(log, "node.completed", GATE).into_iter();
    completions.filter(|event| event["payload"].get("loopback").is_some()).collect()
}

async fn answer(run: &Run<'_>, value: Value) -> ProbeResult<Exchange> {
    run.post(&format!("/interrupts/{GATE}"), json!({"resumeValue": value})).await
}

/// Waits for the gate's question of this round, from 1, and gives the log then and the reply.
async fn refine(run: &Run<'_>, round: usize) -> ProbeResult<(Exchange, Exchange)> {
    let awaited = format!("the gate's question {round}");
    let log = run.until(&awaited, |log| questions(log).len() >= round).await?;
    Ok((log, answer(run, json!({"action": "refine", "refineFeedback": feedback(round)})).await?))
}

async fn refined<'h, 'a>(host: &'h Host<'a>) -> ProbeResult<&'h Refined<'a>> {
    let drive = async || {
        if host.advertised("loopback/maxIterations")?.as_u64() < Some(ROUNDS as u64) {
            return Err(Finding::inapplicable("`loopback.maxIterations` is below the fixture's"));
        }
        let run = host.start("conformance-loopback-refine").await?;
        refine(&run, 1).await?.1.expect_status(200, "a refine")?;
        let (after_one, reply) = refine(&run, ROUNDS).await?;
        reply.expect_status(200, "a refine")?;
        let (_, excess) = refine(&run, ROUNDS + 1).await?;
        let after_excess = run.snapshot().await?;
        answer(&run, json!({"action": "accept"})).await?.expect_status(200, "an accept")?;
        Ok(Refined { log: run.ended().await?, run, after_one, excess, after_excess })
    };
    host.refined.get_or_init(drive).await.as_ref().map_err(Finding::clone)
}

pub async fn rearms(host: &Host<'_>) -> Verdict {
    let log = &refined(host).await?.after_one;
    let marker =
        json!({"edgeId": "again", "targetNodeId": "draft", "round": 1, "rearmed": ["draft", GATE]});
    let is_marked = matches!(markers(log)[..], [only] if only["payload"]["loopback"] == marker);
    log.require(is_marked, &format!("the gate must complete once with `loopback` {marker}"))?;
    let starts = ["draft", "apply"].map(|node| events_of(log, "node.started", node).len());
    log.require(starts == [2, 0], "a refine must start `draft` again, and not `apply`")?;
    let keys = Vec::from_iter(questions(log).iter().map(|asked| asked["payload"]["key"].as_str()));
    let is_new = matches!(keys[..], [Some(first), Some(second)] if first != second);
    log.require(is_new, "the gate must ask again under a new key")?;
    Ok("a refine runs the region again, and releases nothing after it")
}

pub async fn history(host: &Host<'_>) -> Verdict {
    let (log, mut rounds) = (&refined(host).await?.log, Vec::new());
    for visit in events_of(log, "node.completed", "draft") {
        let (outputs, round) = (&visit["payload"]["outputs"], rounds.len() + 1);
        let rule = format!("visit {round} must get each earlier round, and nothing else");
        log.require(outputs["rounds"].as_array() == Some(&rounds), &rule)?;
        rounds.push(json!({"round": round, "outputs": outputs, "refineFeedback": feedback(round)}));
    }
    log.require(rounds.len() == ROUNDS + 1, "`draft` must complete once for each visit")?;
    Ok("each visit gets the earlier outputs and feedback, oldest first")
}

pub async fn approval_data(host: &Host<'_>) -> Verdict {
    let log = &refined(host).await?.log;
    let shown =
        questions(log).into_iter().map(|asked| asked["payload"]["data"]["loopback"].clone());
    let due =
        |round| json!({"round": round, "maxIterations": ROUNDS, "exhausted": round == ROUNDS});
    log.require(shown.eq((0..=ROUNDS).map(due)), "each question must say which round it is")?;
    Ok("each question has its round, the limit, and whether that is reached")
}

pub async fn withdraws(host: &Host<'_>) -> Verdict {
    let Refined { excess, after_excess, log, .. } = refined(host).await?;
    let last = questions(log).pop().and_then(|last| last["payload"]["data"]["actions"].as_array());
    let is_withdrawn = last.is_some_and(|all| !all.is_empty() && !all.contains(&json!("refine")));
    log.require(is_withdrawn, "the last question must offer every action but `refine`")?;
    excess.clone().expect_error(400, "validation_error", "a refine past the limit")?;
    let waits = after_excess.json["status"] == "waiting-approval";
    after_excess.require(waits, "a refused refine must leave the run waiting")?;
    let is_applied = events_of(log, "node.started", "apply").len() == 1
        && events(log).iter().any(|event| event["type"] == "run.completed");
    log.require(is_applied, "an accept must run `apply` once, and complete the run")?;
    Ok("at the limit `refine` is withdrawn and refused, and an accept goes on")
}

pub async fn fails_when_exhausted(host: &Host<'_>) -> Verdict {
    host.advertised("loopback")?;
    let run = host.start("conformance-loopback-refine-fail").await?;
    refine(&run, 1).await?.1.expect_status(200, "a refine")?;
    refine(&run, 2).await?;
    let log = run.ended().await?;
    let mut rest = events(&log).iter();
    for (kind, members) in [
        ("workflow.loopback-limit", json!({"/nodeId": GATE, "/iterations": 1, "/limit": 1})),
        ("cap.breached", json!({"/kind": "loopback-iterations", "/limit": 1, "/observed": 2})),
        ("run.failed", json!({"/error/code": "loop_limit_exceeded", "/failedNodeId": GATE})),
    ] {
        let holds = rest.find(|event| event["type"] == kind).is_some_and(|event| {
            let mut members = members.as_object().into_iter().flatten();
            members.all(|(at, value)| event["payload"].pointer(at) == Some(value))
        });
        log.require(holds, &format!("`{kind}` must come next, with {members}"))?;
    }
    Ok("one refine too many fails the run, with the limit's events in order")
}

/// `replay.md` has a replay take each answer from its source. OpenWOP's scenario wants it to wait.
pub async fn replay_rearms(host: &Host<'_>) -> Verdict {
    host.require_replays()?;
    let Refined { run, log, .. } = refined(host).await?;
    let marker = markers(log).first().and_then(|marker| marker["sequence"].as_u64());
    let from = marker.ok_or_else(|| log.fail("no completion of the gate has `loopback`"))? + 1;
    let fork = run.replay(from).await?;
    let waits = |snapshot: &Exchange| snapshot.json["status"] == "waiting-approval";
    let moved = |log: &Exchange| has_ended(log) || questions(log).len() > 1;
    let replayed = fork.until("the replay to reach the gate", moved).await?;
    let is_rearmed = events_of(&replayed, "node.started", "draft").len() > 1;
    replayed.require(is_rearmed, "a replay from after a refine must start `draft` again")?;
    let snapshot = fork.snapshot().await?;
    if waits(&snapshot) {
        let detail = "the replay asks again, as the scenario wants and `replay.md` forbids";
        return Err(snapshot.finding(Outcome::Observed, detail));
    }
    let replayed = fork.ended().await?;
    let rounds =
        |log| Vec::from_iter(markers(log).into_iter().map(|it| &it["payload"]["loopback"]));
    replayed.require(rounds(&replayed) == rounds(log), "a replay must have its source's rounds")?;
    Ok("a replay runs the region again, and takes each answer from its source")
}
