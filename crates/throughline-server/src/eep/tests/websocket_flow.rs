//! Pings, slow readers, turns and retention.

use std::time::Duration;

use futures_util::StreamExt;
use throughline_json::json;
use throughline_protocol::EventId;
use tokio::time::{Instant, sleep};

use super::rig::Rig;

const TICK: &str = "com.shop.tick";

#[tokio::test(start_paused = true)]
async fn a_ping_goes_out_every_fifteen_seconds() {
    let rig = Rig::start().await;
    let (mut client, start) = (rig.reader().await, Instant::now());
    for seconds in [15, 30, 45] {
        assert_eq!(client.any().await["action"], "ping");
        assert_eq!(start.elapsed().as_secs(), seconds);
        client.send("system/pong", json!({})).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_may_pause_but_one_that_stalls_gets_4000_and_resumes_where_it_was() {
    let rig = Rig::start().await;
    let (mut slow, mut other) = (rig.reader().await, rig.reader().await);
    slow.subscribe("shop").await;
    rig.publish("shop", TICK, 1000).await;
    sleep(Duration::from_secs(9)).await;
    for seq in 0..500 {
        assert_eq!(slow.next().await["seq"], seq);
    }

    let stalled = Instant::now();
    other.send("system/replay", json!({"source_did": "shop", "from_seq": 0})).await;
    assert_eq!((other.events_from(0).await.0, stalled.elapsed()), (1000, Duration::ZERO));
    sleep(Duration::from_secs(11)).await;
    let (next, last) = slow.events_from(500).await;
    assert_eq!(last, json!({"close": 4000}));
    assert!(next < 1000);

    other.send("system/replay", json!({"source_did": "shop", "from_seq": next})).await;
    assert_eq!(other.events_from(next).await.0, 1000);
}

#[tokio::test(start_paused = true)]
async fn stopping_the_host_ends_its_sockets() {
    let rig = Rig::start().await;
    let mut client = rig.reader().await;
    rig.world.tasks.stop().await;
    assert!(client.0.next().await.unwrap().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_long_replay_holds_up_neither_another_channel_nor_a_request() {
    let rig = Rig::start().await;
    let mut client = rig.reader().await;
    client.subscribe("quiet").await;
    rig.publish("busy", TICK, 1000).await;
    let replay = json!({"source_did": "busy", "from_seq": 0});
    client.ask("system/replay", replay.clone(), "update").await;

    rig.publish("quiet", TICK, 1).await;
    let mut overtaken = 0;
    while client.next().await["data"]["source_did"] != "did:web:host:u:acme:quiet" {
        overtaken += 1;
    }
    assert!(overtaken < 128, "{overtaken}");

    client.send("system/replay", replay).await;
    let (next, refusal) = client.events_from(overtaken + 1).await;
    assert_eq!(refusal["error"]["code"], "conflict");
    client.send("system/unsubscribe", json!({"source_did": "busy"})).await;
    let (next, answer) = client.events_from(next).await;
    assert_eq!(answer["action"], "unsubscribed");
    assert!(next < 1000);
    client.ask("system/ping", json!({}), "pong").await;
}

#[tokio::test(start_paused = true)]
async fn a_replay_from_further_on_skips_nothing_that_a_subscriber_awaits() {
    let rig = Rig::start().await;
    let mut client = rig.reader().await;
    client.subscribe("shop").await;
    rig.publish("shop", TICK, 1000).await;
    client.expect("update").await;
    client.send("system/replay", json!({"source_did": "shop", "from_seq": 900})).await;
    let (next, complete) = client.events_from(1).await;
    assert_eq!((next, &complete["data"]["last_seq"]), (1000, &json!(999)));
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_retention_overtakes_is_told_what_it_missed() {
    for retained_from in [700, 1000] {
        let rig = Rig::start().await;
        let ids = rig.publish("shop", TICK, 1000).await;
        let mut client = rig.reader().await;
        client.ask("system/replay", json!({"source_did": "shop", "from_seq": 0}), "update").await;
        rig.prune(ids[retained_from - 1]).await;

        let (next, gap) = client.events_from(1).await;
        let did = "did:web:host:u:acme:shop";
        let missing =
            json!({"source_did": did, "expected_seq": next, "received_seq": retained_from});
        assert_eq!((&gap["action"], &gap["data"]), (&json!("gap_detected"), &missing));
        assert_eq!(client.next().await, json!({"close": 4009}));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_may_start_at_the_oldest_retained_event_and_no_earlier() {
    let rig = Rig::start().await;
    let ids = rig.publish("shop", TICK, 10).await;
    rig.prune(ids[3]).await;
    let mut client = rig.reader().await;
    client.send("system/replay", json!({"source_did": "shop", "from_seq": 4})).await;
    assert_eq!(client.events_from(4).await.0, 10);
    let too_old = json!({"source_did": "shop", "from_seq": 3});
    assert_eq!(
        client.ask("system/replay", too_old, "gap_detected").await["data"]["received_seq"],
        4
    );
    assert_eq!(client.next().await, json!({"close": 4009}));
}

#[tokio::test(start_paused = true)]
async fn chat_history_owns_up_to_what_retention_took() {
    let rig = Rig::start().await;
    let (mut client, mut ids) = (rig.reader().await, Vec::new());
    for message in ["first", "second"] {
        let sent =
            client.ask("chat/send", json!({"entity_did": "shop", "message": message}), "sent");
        ids.push(sent.await["data"]["message_id"].take());
    }
    rig.prune(EventId::parse(ids[0].as_str().unwrap()).unwrap()).await;

    let before = |id| json!({"entity_did": "shop", "before": id});
    let page = client.ask("chat/history", before(&ids[1]), "history").await["data"].take();
    assert_eq!(
        [&page["messages"], &page["has_more"], &page["pruned"]],
        [&json!([]), &json!(false), &json!(true)]
    );
    let refusal = client.ask("chat/history", before(&ids[0]), "error").await;
    assert_eq!(refusal["error"]["code"], "retention_window_exceeded");
}

#[tokio::test(start_paused = true)]
async fn a_key_sends_sixty_messages_a_minute_over_all_its_sockets() {
    let rig = Rig::start().await;
    let key = rig.key("acme", "ada", None).await;
    let mut sockets = [rig.connect(&key).await, rig.connect(&key).await];
    let hello = || json!({"entity_did": "shop", "message": "hello"});
    for turn in 0..60 {
        sockets[turn % 2].ask("chat/send", hello(), "sent").await;
    }
    let error = sockets[0].ask("chat/send", hello(), "error").await["error"].take();
    assert_eq!(
        (&error["code"], &error["retry_after_seconds"]),
        (&json!("rate_limited"), &json!(60))
    );
    rig.reader().await.ask("chat/send", hello(), "sent").await;
    sleep(Duration::from_secs(60)).await;
    sockets[0].ask("chat/send", hello(), "sent").await;
    assert_eq!(sockets[0].subscribe("shop").await["next_seq"], 62);
}
