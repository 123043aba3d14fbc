//! Clients that start, approve, pause and cancel runs, and record what the host acknowledged.

use throughline_engine::run::{DrainPolicy, Input};
use throughline_json::json;
use throughline_protocol::{ApiError, BoundId, ErrorCode, RunId, RunStatus};
use throughline_runtime::Outcome;

use super::workflows::VOTE_MILLIS;
use crate::host::Host;
use crate::recorder::Counter;
use crate::webhooks::support::sleep_ms;

/// What the host acknowledged to one client.
#[derive(Debug)]
pub struct Acknowledged {
    pub run: RunId,
    pub is_cancelled: bool,
    pub approved_by: Vec<&'static str>,
}

/// Starts one run and sees it to its end. Most clients only answer when they are asked, since any
/// request would revive a run that the host had wrongly dropped.
pub async fn client(host: &Host, job: &str, number: u8, pace: u64) -> Acknowledged {
    let rng = &host.rng;
    rng.sleep_up_to(2 * pace).await;
    let run = create_once(host, job, [number; 16]).await;
    let mut acks = Acknowledged { run: run.clone(), is_cancelled: false, approved_by: Vec::new() };
    match job {
        "vote" => race(host, &mut acks).await,
        "parent" | "saga" if rng.chance(35) => {
            rng.sleep_up_to(rng.pick(&[5, 100, 900])).await;
            acks.is_cancelled = host.cancel(&run).await.is_ok();
        }
        _ => {}
    }
    let mut interventions = rng.pick(&[0, 0, 0, 1, 3]);
    loop {
        rng.sleep_up_to(400).await;
        match host.status(&run).await {
            status if status.is_terminal() => return acks,
            RunStatus::Paused => _ = host.submit(&run, Input::Resume { reason: None }).await,
            RunStatus::WaitingApproval if rng.chance(50) => {
                let (ann, bob) =
                    tokio::join!(biased; host.approve(&run, "ann"), host.approve(&run, "bob"));
                let approvers = [ann.map(|_| "ann"), bob.map(|_| "bob")];
                acks.approved_by.extend(approvers.into_iter().flatten());
            }
            RunStatus::WaitingInput => {
                let answer = rng.pick(&["succeeded", "failed", "resend", "resend"]);
                let value = json!({"answers": [{"id": "outcome", "answer": answer}]});
                _ = host.resolve(&run, "charge", value, "ann").await;
            }
            _ if interventions > 0 => {
                interventions -= 1;
                if rng.chance(30) {
                    acks.is_cancelled |= host.cancel(&run).await.is_ok();
                } else {
                    let policy = rng.pick(DrainPolicy::ALL);
                    _ = host.submit(&run, Input::Pause { reason: None, policy }).await;
                }
            }
            _ => {}
        }
    }
}

/// Repeats the request under one idempotency key until it has an answer. An impatient client has two
/// copies under way at once.
async fn create_once(host: &Host, workflow: &str, slot: [u8; 16]) -> RunId {
    let retry_until_created = async || loop {
        if let Ok(run) = host.create(workflow, Some(slot)).await {
            // Invariant 1: this fails unless the run is stored.
            host.status(&run).await;
            return run;
        }
        host.rng.sleep_up_to(200).await;
        let node = host.node();
        if let Ok(Some(idempotency_record)) =
            node.serve(node.world.store.idempotency_record(&host.tenant, slot)).await
        {
            host.recorder.count(Counter::SameKeyRetry);
            let id = BoundId::parse(str::from_utf8(&idempotency_record.reply).unwrap()).unwrap();
            return id.to_run_id().unwrap();
        }
    };
    if host.rng.chance(75) {
        return retry_until_created().await;
    }
    let (first, second) = tokio::join!(biased; retry_until_created(), retry_until_created());
    assert_eq!(first, second, "one key gave two runs");
    first
}

/// Two approvals and a cancel arrive within milliseconds of each other and of the timeout. Whichever
/// wins ends the run, so each loser has one right answer.
async fn race(host: &Host, acks: &mut Acknowledged) {
    let (rng, run) = (&host.rng, &acks.run.clone());
    let began = host.log_of(run).await[0].time;
    sleep_ms((VOTE_MILLIS - rng.pick(&[3, 10])).saturating_sub(host.now().millis_since(began)))
        .await;
    let approve = async |by| {
        rng.sleep_up_to(12).await;
        has_won(host.approve(run, by).await, ErrorCode::InterruptAlreadyResolved)
    };
    let cancel = async {
        rng.sleep_up_to(12).await;
        has_won(host.cancel(run).await, ErrorCode::RunTerminal)
    };
    let (ann, bob, cancel) = tokio::join!(biased; approve("ann"), approve("bob"), cancel);
    acks.is_cancelled = cancel == Some(true);
    acks.approved_by.extend(ann.filter(|has_won| *has_won).map(|_| "ann"));
    acks.approved_by.extend(bob.filter(|has_won| *has_won).map(|_| "bob"));

    let (resolve_lost, cancel_lost) = ([ann, bob].contains(&Some(false)), cancel == Some(false));
    let counters: &[_] = match host.status(run).await {
        RunStatus::Completed => &[
            (resolve_lost, Counter::ResolveBeatResolve),
            (cancel_lost, Counter::ResolveBeatCancel),
            (true, Counter::ResolveBeatTimeout),
        ],
        RunStatus::Cancelled => {
            assert!(!cancel_lost, "a cancel was refused and took effect");
            &[(resolve_lost, Counter::CancelBeatResolve), (true, Counter::CancelBeatTimeout)]
        }
        RunStatus::Failed => &[
            (resolve_lost, Counter::TimeoutBeatResolve),
            (cancel_lost, Counter::TimeoutBeatCancel),
        ],
        live => return assert!(!resolve_lost && !cancel_lost, "lost to nobody in a {live} run"),
    };
    counters
        .iter()
        .filter(|(is_seen, _)| *is_seen)
        .for_each(|(_, counter)| host.recorder.count(*counter));
}

/// Whether a request won its race, or `None` if its outcome is unknown.
fn has_won(reply: Result<Outcome, ApiError>, refusal: ErrorCode) -> Option<bool> {
    match reply {
        Ok(_) => Some(true),
        Err(error) if error.code == ErrorCode::ServiceUnavailable => None,
        Err(error) => {
            assert_eq!(error.code, refusal, "the loser of a race gets the wrong answer");
            Some(false)
        }
    }
}
