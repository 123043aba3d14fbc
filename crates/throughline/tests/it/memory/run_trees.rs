//! A workflow that starts itself, with no base case.

use super::*;

const RUNAWAY: &str = "
steps:
  gate: {type: approval, required_if: 'inputs.is_root | default(false)'}
  again: {type: workflow, workflow: test, after: gate, for_each: range(10), concurrency: 10}
inputs: {is_root: boolean}";

/// Returns how many runs there were.
fn until_all_have_ended(host: &Host) -> f64 {
    let ended = |outcome| host.metric(&format!("runs_ended_total{{outcome=\"{outcome}\"}}"));
    eventually("every run to end", || {
        let (ended, started) =
            (ended("failed") + ended("cancelled"), host.metric("runs_started_total"));
        let is_none_live = || items(&host.get("/runs?status=running").is(200)["runs"]).is_empty();
        (ended == started && is_none_live()).then_some(started)
    })
}

#[test]
fn it_ends_at_the_limit_on_descendants() {
    let host = host_with(16, &[]);
    let root = host.launch(RUNAWAY, json!({"is_root": true})).suspended();
    host.database.execute("UPDATE $runs SET descendants = 100000 - 150");
    root.decide("gate", "accept").is(200);
    let error = root.error();
    assert_eq!(error["code"], "recursion_limit_exceeded");
    assert_contains(text(&error["message"]), "at most 100000 runs");
    assert!((141.0..=151.0).contains(&until_all_have_ended(&host)));
    host.assert_peak_under(90);
}

#[test]
fn a_cancel_of_the_root_stops_them_all() {
    let host = host_with(16, &[]);
    let root = host.launch(RUNAWAY, json!({}));
    eventually("a large family", || (host.metric("runs_started_total") > 200.0).then_some(()));
    root.cancel().is(200);
    let at_the_cancel = host.metric("runs_started_total");
    // Only children that had a slot by then are still started.
    assert!(until_all_have_ended(&host) < at_the_cancel + 200.0);
    assert_eq!(host.metric("runs_ended_total{outcome=\"failed\"}"), 0.0);
    host.assert_peak_under(90);
}
