//! `events`

use super::{Shell, json_lines};
use crate::events::helpers::signatures::{passes_eep, passes_standard, secret};
use crate::events::helpers::*;

const LISTENING: &str = "Listening for events";

fn first_cells(output: &str) -> Vec<&str> {
    output.lines().filter_map(|line| line.split('\t').next()).collect()
}

#[test]
fn published_data_comes_back_exactly() {
    let host = publisher();
    let (shell, data) = (Shell::of(&host), r#"{"z":18446744073709551617,"a":[1.10,null]}"#);
    let id = shell.ok(&format!("events publish shop {PAID} --data {data} --subject o-1"));
    let event = shell.json("events list --source shop");
    assert_eq!((text(&event["id"]), &*event["data"].to_string()), (&*id, data));
    assert_contains(&shell.ok("events list"), &format!("\tshop\t{PAID}\t{data}"));
}

#[test]
fn a_search_prints_the_newest_matches_first() {
    let (host, subjects) = (publisher(), ["o-1", "o-2", "o-1"]);
    let ids = subjects.map(|subject| publish_with(&host, json!({"subject": subject})));
    let shell = Shell::of(&host);
    let found = shell.ok("events search --subject o-1 --type com.* --since 2001-01-01T01:00+01:00");
    assert_eq!(first_cells(&found), [&ids[2], &ids[0]]);
    assert_contains(&found, &format!("\tshop\t{PAID}\to-1"));
    assert_eq!(shell.json(&format!("events search --id msg_{}", ids[1]))["subject"], "o-2");
    assert_eq!(shell.ok("events search --source bank"), "");
    shell.run("events search --type a..b").exited(2, &["is not a pattern"]);
}

#[test]
fn a_faulty_file_gets_its_line_and_its_cause() {
    let host = publisher();
    let good = event(json!({}));
    for (content, fault) in [
        (format!("{good}\n\n{{\"type\": \"a.b\"}}\n"), "f, line 3: `source` is required\n"),
        (format!("{good}\n{{\"a\": 1,}}\n"), "line 2: expected JSON: trailing comma at column 9"),
        (format!("[\n{good}\n]\n"), "line 1: it opens a JSON array"),
        (format!("{good}\r{good}\r"), "line 1: the file's lines end in a lone CR"),
    ] {
        Shell::of(&host)
            .with_file("f", &content)
            .run("events publish --file f")
            .exited(2, &[fault]);
    }
    assert_eq!(Shell::of(&host).ok("events list"), "");
}

#[test]
fn a_file_goes_in_batches_and_a_fault_says_how_far_it_got() {
    let host = publisher();
    let lines = format!("{}\r\n", event(json!({}))).repeat(1001);
    let shell = Shell::of(&host)
        .with_file("good", &format!("\u{feff}{lines}\r\n"))
        .with_file("bad", &format!("{lines}oops\n"));
    let published = shell.ok("events publish --file good");
    assert_eq!(published.lines().count(), 1001);
    assert_eq!(first_cells(&shell.ok("events list --all")), first_cells(&published));
    shell.run("events publish --file bad").exited(2, &["bad, line 1002", "first 1000 lines"]);
    assert_eq!(shell.ok("events list --all").lines().count(), 2001);
}

#[test]
fn a_tail_goes_on_from_its_saved_cursor() {
    let host = publisher();
    let (shell, ids) = (Shell::of(&host), publish_many(&host, 5));
    let tail =
        |count| shell.ok(&format!("events tail --cursor place --from-start --count {count}"));
    assert_eq!(first_cells(&tail(2)), ids[..2]);
    assert_eq!(first_cells(&tail(3)), ids[2..]);
    let again = shell.ok(&format!("events tail --cursor place --since {} --count 1", ids[0]));
    assert_eq!(first_cells(&again), ids[1..2]);
}

#[test]
fn a_tail_that_is_killed_before_its_first_event_misses_nothing() {
    let host = publisher();
    let shell = Shell::of(&host);
    publish(&host);
    shell.spawn("events tail --cursor place").stderr.until(LISTENING);
    let ids = publish_many(&host, 2);
    assert_eq!(first_cells(&shell.ok("events tail --cursor place --count 2")), ids);
}

#[test]
fn a_saved_time_leaves_out_the_events_before_it() {
    let host = publisher();
    publish(&host);
    let mut events = Vec::new();
    eventually("an event with a later time", || {
        publish(&host);
        events = history(&host, "");
        (events[0]["time"] != events[events.len() - 1]["time"]).then_some(())
    });
    let newest = events.last().unwrap();
    let shell = Shell::of(&host).with_file("place", text(&newest["time"]));
    assert_eq!(shell.json("events tail --cursor place --count 1")["id"], newest["id"]);
}

#[test]
fn a_tail_loses_and_repeats_nothing_when_its_connection_breaks() {
    let host = publisher();
    let (shell, relay) = Shell::relayed(&host);
    let mut tail = shell.spawn(&format!("events tail --type {PAID} --count 3"));
    tail.stderr.until(LISTENING);
    let mut ids = Vec::new();
    // The first break comes before any event, when only the stream's first id is known.
    for _ in 0..3 {
        relay.cut();
        publish_with(&host, json!({"type": "com.shop.order.viewed"}));
        let id = publish(&host);
        tail.stdout.until(&id);
        ids.push(id);
    }
    assert_eq!(first_cells(tail.finish().succeeded()), ids);
}

#[test]
fn a_cursor_that_retention_has_passed_is_reported_and_kept() {
    let host = publisher();
    let ids = publish_many(&host, 2);
    prune_feed(&host);
    let oldest = publish(&host);
    let shell = Shell::of(&host).with_file("place", &ids[0]).with_file("notes", "mine");
    for _ in 0..2 {
        let outcome = shell.run("events tail --cursor place --from-start");
        assert_eq!(outcome.exited(7, &["cursor is gone", &oldest, "delete place"]).stdout, "");
    }
    shell.run(&format!("events list --since {}", ids[0])).exited(7, &[&oldest]);
    shell.run("events tail --cursor notes").exited(2, &["notes holds something other"]);
    shell.run("events tail --cursor no/such/place").exited(1, &["cannot keep the cursor"]);
}

#[test]
fn a_forwarded_event_is_signed_and_is_not_passed_until_it_is_accepted() {
    // The host may not reach the endpoint itself, as when it runs somewhere else.
    let (host, endpoint, secret) = (Host::with_flags(&[]), Endpoint::holding(), secret(7));
    let (shell, ids) = (Shell::of(&host), publish_many(&host, 2));
    let line =
        format!("events tail --from-start --cursor place --json --forward {}/in", endpoint.url);
    let forward = |rest: &str| {
        Process::spawn(
            shell.command(&format!("{line}{rest}")).env("THROUGHLINE_WEBHOOK_SECRET", &secret),
        )
    };
    let mut first = forward("");
    endpoint.next().answer(Answer::status(204));
    endpoint.next().answer(Answer::status(500));
    first.stderr.until("answered 500");
    let unanswered = endpoint.next();
    drop((first, unanswered));

    endpoint.answer(200);
    assert_eq!(column(&json_lines(forward(" --count 1").finish().succeeded()), "id"), ids[1..]);
    assert_eq!(endpoint.ids(), [0, 1, 1, 1].map(|index| ids[index].clone()));
    for delivery in endpoint.deliveries() {
        assert!(passes_eep(&delivery, &secret) && passes_standard(&delivery, &secret));
        assert_eq!(delivery.header("webhook-id"), format!("msg_{}", event_id(&delivery)));
        assert!(!delivery.headers.contains_key("authorization"));
    }
}
