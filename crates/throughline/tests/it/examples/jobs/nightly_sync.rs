//! A schedule starts a loop over thousands of records.

use std::collections::BTreeSet;

use super::*;
use crate::triggers::{runs_of, triggers_of};

/// Serves this many records. The mirror refuses every 1,250th, and holds back the first `held`.
fn serve(mock: &Mock, records: u64, held: u64) {
    mock.script(move |request| {
        let Some(query) = request.line.strip_prefix("GET /crm/records?limit=250") else {
            let id = request.json()["id"].as_u64().unwrap();
            return (id > held)
                .then(|| Answer::status(if id.is_multiple_of(1250) { 400 } else { 204 }));
        };
        let start = query.strip_prefix("&cursor=").map_or(0, |cursor| cursor.parse().unwrap());
        let end = records.min(start + 250);
        let page = Value::from_iter((start + 1..=end).map(|id| json!({"id": id})));
        Some(Answer::json(json!({"records": page, "next": (end < records).then_some(end)})))
    });
}

#[test]
fn five_thousand_records_go_twenty_at_a_time_and_the_failures_are_published() {
    let (host, mock) = hosting("nightly_sync", &["crm", "mirror"]);
    serve(&mock, 5000, 21);
    let run = host.start_run("nightly_sync", json!({"day": "2030-01-31"}));
    let mut under_way = Vec::from_iter((0..20).map(|_| mock.next()));
    let attempts = items(&run.get("/effects").is(200)["effects"]).len();
    assert_eq!(attempts, 20 + 20, "the pages, and the records under way");
    under_way.pop().unwrap().answer(Answer::status(204));
    under_way.push(mock.next());
    under_way.into_iter().for_each(|held| drop(held.answer(Answer::status(204))));

    // Each wait has a deadline of its own, which a busy machine needs.
    for thousands in 1..=5 {
        mock.until("more records", |requests| requests.len() >= thousands * 1000);
    }
    let failures = json!({"the server answered 400 Bad Request": [1250, 2500, 3750, 5000]});
    let report =
        json!({"day": "2030-01-31", "records": 5000, "synced": 4996, "failures": failures});
    assert_eq!(run.outputs()["report"], report);
    let sent = mock.requests();
    let distinct = BTreeSet::from_iter(sent.iter().map(|request| &request.line));
    assert_eq!([sent.len(), distinct.len()], [20 + 5000; 2]);
    let feed = host.get("/eep/events?source=crm").is(200);
    let [event] = items(&feed["events"]) else { panic!("{feed}") };
    assert_eq!((text(&event["type"]), &event["data"]), ("com.example.sync.finished", &report));
}

#[test]
fn it_is_due_at_half_past_two_in_berlin_and_its_trigger_gives_it_the_day() {
    let (host, mock) = hosting("nightly_sync", &["crm", "mirror"]);
    let schedule = &triggers_of(&host, "nightly_sync")[0];
    // Once a year the clock skips 02:30.
    let time = &text(&schedule["next_local_time"])[11..];
    assert!(["02:30:00+01:00", "02:30:00+02:00", "03:00:00+02:00"].contains(&time), "{time}");

    serve(&mock, 3, 0);
    let every_second = shipped("nightly_sync").replace("30 2 * * *", "'* * * * * *'");
    host.register("nightly_sync", &every_second);
    let report = runs_of(&host, "nightly_sync", 1)[0].outputs()["report"].take();
    assert_eq!((text(&report["day"]).len(), &report["synced"]), ("2030-01-31".len(), &json!(3)));
}
