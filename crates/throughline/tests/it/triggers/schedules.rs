//! Schedules on the real clock. The simulation has days and faults.

use super::*;

#[test]
fn a_schedule_starts_runs_until_its_workflow_loses_it() {
    let host = Host::start();
    host.register("clock", EVERY_SECOND);
    let runs = runs_of(&host, "clock", 2);
    let [first, second] = [0, 1].map(|index| text(&runs[index].outputs()["at"]).to_owned());
    assert!(first < second && first.ends_with("+05:30"), "{first} {second}");
    let snapshot = runs[0].snapshot();
    assert_eq!(snapshot["metadata"]["trigger"]["name"], "tick");
    assert_eq!(snapshot["owner"]["subject"]["issuer"], "urn:throughline:trigger");
    assert_eq!(host.start_run("clock", json!({"at": "by hand"})).outputs()["at"], "by hand");

    host.register("clock", &EVERY_SECOND.replace("* * * * * *", "30 2 29 feb *"));
    let before = runs_of(&host, "clock", 0).len();
    host.restart();
    host.register("witness", EVERY_SECOND);
    runs_of(&host, "witness", 1);
    assert_eq!(runs_of(&host, "clock", 0).len(), before);
    let listed = &triggers_of(&host, "clock")[0];
    assert_contains(text(&listed["next_at"]), "-02-28T21:00:00.000Z");
    assert_contains(text(&listed["next_local_time"]), "-02-29T02:30:00+05:30");
}

#[test]
fn a_time_that_overlaps_a_run_is_skipped_or_waits_for_its_end() {
    let host = Host::start();
    for overlap in ["skip", "latest"] {
        host.register(overlap, &gated_every_second(overlap));
    }
    host.restart();
    for overlap in ["skip", "latest"] {
        let first = runs_of(&host, overlap, 1).remove(0);
        eventually("an overlap", || counts_of(&host, overlap)["overlap"].as_u64());
        assert_eq!(runs_of(&host, overlap, 1).len(), 1);
        assert_eq!(triggers_of(&host, overlap)[0]["waiting"].is_string(), overlap == "latest");
        first.decide("gate", "accept").is(200);
        assert_eq!(runs_of(&host, overlap, 2).len(), 2);
    }
}
