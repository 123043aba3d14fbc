//! Outcome B: of concurrent requests with one `Idempotency-Key`, exactly one executes.

use crate::support::*;

const SEAM: &str = "/conformance/seams/sample/test/idempotency/hold";
const CREATE: &str = r#"{"workflowId": "conformance-noop"}"#;

/// The longest hold that the seam allows, and well above the second for which a loser waits.
const HOLD_SECONDS: u64 = 10;

/// Sends `body` twice under a held key. Returns the key's client, the loser's reply, and the
/// winner, which by then is known to hold the key.
fn race_under_hold(host: &Host, body: &str) -> (Client, Reply, Pending) {
    let key = fresh_key();
    let hold = json!({"key": key, "holdMs": HOLD_SECONDS * 1000});
    assert_eq!(host.post(SEAM, hold.clone()).is(201), hold);
    let client = host.keyed(&key);
    let send = || client.begin("POST", "/runs", body);
    let (loser, winner) = Pending::race(send(), send());
    loser.refused(409, "idempotency_in_flight");
    (client, loser, winner)
}

/// Skips to just before the hold's end, and sends `body` again for as long as the key is in flight.
/// The host paces this, since each loser waits.
fn first_other_answer(host: &Host, client: &Client, body: &str) -> Reply {
    host.advance_clock(HOLD_SECONDS - 2);
    let mut replies = (0..30).map(|_| client.send("POST", "/runs", body));
    replies
        .find(|reply| reply.json()["error"] != "idempotency_in_flight")
        .expect("the key is stuck")
}

#[test]
fn of_many_concurrent_creates_exactly_one_executes() {
    let host = Host::in_test_mode();
    for round in 1..=5 {
        let client = host.keyed(&fresh_key());
        let replies = concurrently(32, |_| client.send("POST", "/runs", CREATE));
        let (winners, losers): (Vec<_>, Vec<_>) =
            replies.iter().partition(|reply| reply.status == 201 && !reply.is_replay());
        assert_eq!(winners.len(), 1);
        for loser in losers {
            if loser.is_replay() {
                assert_eq!((loser.status, &loser.text), (201, &winners[0].text));
            } else {
                loser.refused(409, "idempotency_in_flight");
            }
        }
        assert_eq!(host.run_ids().len(), round);
    }
}

#[test]
fn a_loser_gets_409_with_retry_after_and_no_timing_in_details() {
    let host = Host::in_test_mode().with_fake_clock();
    let (client, loser, winner) = race_under_hold(&host, CREATE);
    assert!(loser.header("retry-after").unwrap().parse::<u32>().unwrap() >= 1);
    assert!(!loser.is_replay());
    assert_eq!(loser.details(), Value::Null);

    host.advance_clock(HOLD_SECONDS);
    let winner = winner.reply();
    assert!(!winner.is_replay());
    let retry = client.send("POST", "/runs", CREATE);
    assert!(retry.is_replay());
    assert_eq!(retry.is(201), winner.is(201));
    assert_eq!(host.run_ids(), [text(&winner.json()["runId"])]);
}

#[test]
fn a_loser_that_is_waiting_when_the_winner_ends_gets_its_final_reply() {
    let host = Host::in_test_mode().with_fake_clock();
    let (client, _, winner) = race_under_hold(&host, CREATE);
    let handed_over = first_other_answer(&host, &client, CREATE);
    assert!(handed_over.is_replay());
    assert_eq!(handed_over.is(201), winner.reply().is(201));
}

#[test]
fn a_hold_delays_no_other_key_and_no_other_tenant() {
    let host = Host::in_test_mode();
    let (stranger, key) = (host.tenant("other"), fresh_key());
    host.post(SEAM, json!({"key": key, "holdMs": 10_000})).is(201);
    let mut held = host.keyed(&key).begin("POST", "/runs", CREATE);
    for client in [host.keyed(&fresh_key()), stranger.keyed(&key)] {
        let reply;
        (reply, held) = Pending::race(held, client.begin("POST", "/runs", CREATE));
        client.run_named(text(&reply.is(201)["runId"])).outputs();
    }
    assert_eq!((host.run_ids().len(), stranger.run_ids().len()), (1, 1));
}

#[test]
fn the_seam_takes_only_a_valid_key_and_1_to_10000_ms() {
    let host = Host::in_test_mode();
    for (key, millis) in [(fresh_key(), 0), (fresh_key(), 10_001), ("short".to_owned(), 5)] {
        host.post(SEAM, json!({"key": key, "holdMs": millis})).invalid();
    }
    host.anonymous().post(SEAM, json!({})).refused(401, "unauthenticated");
}

#[test]
fn a_winners_reply_that_is_not_final_is_never_handed_over() {
    let host = Host::in_test_mode().with_fake_clock();
    let invalid = r#"{"workflowId": "conformance-noop", "tags": 7}"#;
    let (client, _, winner) = race_under_hold(&host, invalid);
    let own_answer = first_other_answer(&host, &client, invalid);
    assert!(!own_answer.invalid().is_replay());
    winner.reply().invalid();

    let corrected = client.send("POST", "/runs", CREATE);
    assert_eq!((corrected.status, corrected.is_replay()), (201, false));
}

#[test]
fn a_5xx_is_never_handed_over_and_the_retry_executes() {
    let host = Host::in_test_mode();
    host.fixture("noop").ended();
    let client = host.keyed(&fresh_key());
    let blocked = host.database.block_writes();
    let send = || client.begin("POST", "/runs", CREATE);
    let (loser, mut winner) = Pending::race(send(), send());
    loser.refused(409, "idempotency_in_flight");
    // Keeps a loser waiting until the winner has failed.
    let (failure, waiting) = loop {
        let (first, other) = Pending::race(winner, send());
        if first.status != 409 {
            break (first, other);
        }
        winner = other;
    };
    assert!(!failure.refused(503, "service_unavailable").is_replay());
    assert!(failure.header("retry-after").is_some());
    drop(blocked);

    let waited = waiting.reply();
    assert!(matches!(waited.status, 201 | 409) && !waited.is_replay(), "{waited:#?}");
    client.send("POST", "/runs", CREATE).is(201);
    assert_eq!(host.run_ids().len(), 2);
}

#[test]
fn a_dropped_connection_leaves_no_key_stuck_and_no_second_run() {
    let host = Host::in_test_mode().with_fake_clock();
    let (client, _, winner) = race_under_hold(&host, CREATE);
    drop(winner);
    let created = first_other_answer(&host, &client, CREATE).is(201);
    assert_eq!(host.run_ids(), [text(&created["runId"])]);
}

#[test]
fn a_crash_while_the_key_is_held_leaves_it_free() {
    let host = Host::in_test_mode();
    let (client, _, _winner) = race_under_hold(&host, CREATE);
    host.restart();
    let retry = client.send("POST", "/runs", CREATE);
    assert!(!retry.is_replay());
    assert_eq!(host.run_ids(), [text(&retry.is(201)["runId"])]);
}

#[test]
fn a_crash_after_the_commit_leaves_the_reply() {
    let host = Host::in_test_mode();
    let client = host.keyed(&fresh_key());
    let created = client.send("POST", "/runs", CREATE).is(201);
    host.restart();
    let retry = client.send("POST", "/runs", CREATE);
    assert!(retry.is_replay());
    assert_eq!(retry.is(201), created);
    assert_eq!(host.run_ids().len(), 1);
}
