//! Subscribing and replaying.

use super::socket::Socket;
use super::{SHOP, host, publish};
use crate::sources::NOOP;
use crate::support::*;

fn ids(events: &[Value]) -> Vec<Value> {
    events.iter().map(|event| event["id"].clone()).collect()
}

#[test]
fn a_subscriber_gets_its_entitys_events_from_the_announced_seq_until_it_unsubscribes() {
    let host = host(&[]);
    publish(&host, "shop", 2);
    let mut socket = Socket::open(&host);
    let start = socket.ask("system/subscribe", json!({"source_did": "shop"}), "system/subscribed");
    assert_eq!(start, json!({"source_did": SHOP, "next_seq": 2}));
    assert_eq!(socket.subscribe(SHOP), 2);

    publish(&host, "other", 1);
    let data = r#"{"z":12345678901234567890123,"a":"\u0000é"}"#;
    let body = format!(r#"{{"source":"shop","type":"com.shop.sale.made","data":{data}}}"#);
    host.send("POST", "/api/events", body).is(201);
    let mut event = socket.event(2);
    assert_eq!(event["data"].to_string(), data);
    let connection = event.as_object_mut().unwrap().remove("eep_subscription_id").unwrap();
    assert!(text(&connection).starts_with("ws_"));
    assert_eq!(event, host.get("/eep/events?source=shop").is(200)["events"][2]);

    socket.ask("system/unsubscribe", json!({"source_did": SHOP}), "system/unsubscribed");
    publish(&host, "shop", 1);
    socket.assert_quiet();
}

#[test]
fn a_replay_starts_at_any_seq_after_a_crash_and_subscribes_to_nothing() {
    let host = host(&[]);
    let mut all = Vec::new();
    for count in [1, 7, 2, 70, 1] {
        all.extend(publish(&host, "shop", count));
        publish(&host, "other", 3);
    }
    host.restart();
    let mut socket = Socket::open(&host);
    for from in 0..=all.len() {
        assert_eq!(ids(&socket.replay("shop", from..all.len())), all[from..]);
    }
    socket.replay("new", 0..0);
    for from_seq in [all.len() as u64 + 1, u64::MAX] {
        let data = json!({"source_did": "shop", "from_seq": from_seq});
        assert_eq!(
            socket.refused("system/replay", data, "seq_out_of_range")["error"]["next_seq"],
            all.len()
        );
    }
    publish(&host, "shop", 1);
    socket.assert_quiet();
}

#[test]
fn runs_replay_from_the_middle_of_a_commit_and_leave_only_numbers_to_a_key_without_runs_read() {
    let host = host(&[]);
    host.register("shop", NOOP);
    let log = [(); 3].map(|()| host.start_run("shop", json!({})).ended()).concat();
    let mut socket = Socket::open(&host);
    for from in 0..log.len() {
        let events = socket.replay("shop", from..log.len());
        assert_eq!(
            events.iter().map(|event| event["data"].clone()).collect::<Vec<_>>(),
            log[from..]
        );
    }

    let mut outsider = Socket::open(&host.key(&["--scopes", "read:events"]));
    outsider.send("system/replay", json!({"source_did": "shop", "from_seq": 0}));
    for seq in 0..log.len() {
        let data = json!({"source_did": SHOP});
        assert_eq!(
            outsider.next(),
            json!({"v": 1, "type": "entity", "action": "update", "seq": seq, "data": data})
        );
    }
    outsider.expect("system/replay_complete");
}

#[test]
fn nothing_is_lost_or_doubled_between_a_replay_and_live_events() {
    let host = host(&[]);
    let (backlog, writers, calls, batch) = (500, 2, 40, 5);
    let total = backlog + writers * calls * batch;
    publish(&host, "shop", backlog);
    concurrently(writers + 2, |thread| {
        if thread < writers {
            return (0..calls).for_each(|_| drop(publish(&host, "shop", batch)));
        }
        let (mut socket, from_start) =
            (Socket::open(&host), json!({"source_did": "shop", "from_seq": 0}));
        if thread == writers {
            assert_eq!(
                socket.ask("system/subscribe", from_start, "system/subscribed")["next_seq"],
                0
            );
            socket.event(0);
        } else {
            let mut live = socket.subscribe("shop")..;
            socket.send("system/replay", from_start);
            while let Some(seq) = socket.next()["seq"].as_u64().filter(|seq| *seq > 0) {
                assert_eq!(Some(seq as usize), live.next());
            }
        }
        let (mut next, mut completions) = (1, 0);
        while next < total || completions == 0 {
            let frame = socket.next();
            if frame["action"] == "replay_complete" {
                assert_eq!(frame["data"]["last_seq"], next - 1);
                completions += 1;
            } else {
                assert_eq!(frame["seq"], next);
                next += 1;
            }
        }
        assert_eq!(completions, 1);
        socket.assert_quiet();
    });
}

#[test]
fn numbers_go_on_after_everything_was_pruned_and_an_older_replay_gets_4009() {
    let host = host(&["--test-mode", "--event-retention", "50ms", "--history-quota", "1000000"]);
    publish(&host, "shop", 3);
    let start = std::time::Instant::now();
    while host.get("/eep/events").is(200)["events"] != json!([]) {
        assert!(start.elapsed() < DEADLINE, "the events were never pruned");
    }
    host.restart();
    let mut socket = Socket::open(&host);
    assert_eq!(socket.subscribe("shop"), 3);
    socket.replay("shop", 3..3);
    let gap = socket.ask(
        "system/replay",
        json!({"source_did": "shop", "from_seq": 1}),
        "system/gap_detected",
    );
    assert_eq!(gap, json!({"source_did": SHOP, "expected_seq": 1, "received_seq": 3}));
    assert_eq!(socket.closed(), 4009);
}

#[test]
fn a_socket_follows_a_hundred_entities_and_no_more() {
    let host = host(&[]);
    let mut socket = Socket::open(&host);
    for number in 0..100 {
        socket.subscribe(&format!("shop{number}"));
    }
    socket.refused("system/subscribe", json!({"source_did": "shop"}), "too_many_channels");
    for number in [99, 0, 50] {
        let sent = publish(&host, &format!("shop{number}"), 1);
        assert_eq!(ids(&[socket.event(0)]), sent);
    }
    socket.ask("system/unsubscribe", json!({"source_did": "shop7"}), "system/unsubscribed");
    assert_eq!(socket.subscribe("shop"), 0);
}
