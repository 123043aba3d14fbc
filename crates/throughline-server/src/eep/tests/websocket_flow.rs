//! Pings, slow readers, fairness among channels, and retention.

use std::time::Duration;

use futures_util::StreamExt;
use throughline_json::json;
use throughline_protocol::EventId;
use tokio::time::{Instant, sleep};

use super::host::TestHost;

const TICK: &str = "com.shop.tick";

#[tokio::test(start_paused = true)]
async fn a_ping_goes_out_every_fifteen_seconds() {
    let host = TestHost::start().await;
    let (mut client, start) = (host.reader().await, Instant::now());
    for seconds in [15, 30, 45] {
        assert_eq!(client.any().await["action"], "ping");
        assert_eq!(start.elapsed().as_secs(), seconds);
        client.send("system/pong", json!({})).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_may_pause_but_one_that_stalls_gets_4000_and_resumes_where_it_was() {
    let host = TestHost::start().await;
    let (mut slow, mut other) = (host.reader().await, host.reader().await);
    slow.subscribe("shop").await;
    host.publish("shop", TICK, 1000).await;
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
    let host = TestHost::start().await;
    let mut client = host.reader().await;
    host.world.tasks.stop().await;
    assert!(client.0.next().await.unwrap().is_err());
}

#[tokio::test(start_paused = true)]
async fn a_long_replay_holds_up_neither_another_channel_nor_a_request() {
    let host = TestHost::start().await;
    let mut client = host.reader().await;
    client.subscribe("quiet").await;
    host.publish("busy", TICK, 1000).await;
    let replay = json!({"source_did": "busy", "from_seq": 0});
    client.request("system/replay", replay.clone(), "update").await;

    host.publish("quiet", TICK, 1).await;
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
    client.request("system/ping", json!({}), "pong").await;
}

#[tokio::test(start_paused = true)]
async fn a_replay_from_a_later_seq_skips_no_event_of_a_subscriber() {
    let host = TestHost::start().await;
    let mut client = host.reader().await;
    client.subscribe("shop").await;
    host.publish("shop", TICK, 1000).await;
    client.expect("update").await;
    client.send("system/replay", json!({"source_did": "shop", "from_seq": 900})).await;
    let (next, complete) = client.events_from(1).await;
    assert_eq!((next, &complete["data"]["last_seq"]), (1000, &json!(999)));
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_retention_overtakes_is_told_what_it_missed() {
    for retained_from in [700, 1000] {
        let host = TestHost::start().await;
        let ids = host.publish("shop", TICK, 1000).await;
        let mut client = host.reader().await;
        client
            .request("system/replay", json!({"source_did": "shop", "from_seq": 0}), "update")
            .await;
        host.prune(ids[retained_from - 1]).await;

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
    let host = TestHost::start().await;
    let ids = host.publish("shop", TICK, 10).await;
    host.prune(ids[3]).await;
    let mut client = host.reader().await;
    client.send("system/replay", json!({"source_did": "shop", "from_seq": 4})).await;
    assert_eq!(client.events_from(4).await.0, 10);
    let too_old = json!({"source_did": "shop", "from_seq": 3});
    assert_eq!(
        client.request("system/replay", too_old, "gap_detected").await["data"]["received_seq"],
        4
    );
    assert_eq!(client.next().await, json!({"close": 4009}));
}

#[tokio::test(start_paused = true)]
async fn chat_history_reports_that_messages_were_pruned() {
    let host = TestHost::start().await;
    let (mut client, mut ids) = (host.reader().await, Vec::new());
    for message in ["first", "second"] {
        let sent =
            client.request("chat/send", json!({"entity_did": "shop", "message": message}), "sent");
        ids.push(sent.await["data"]["message_id"].take());
    }
    host.prune(EventId::parse(ids[0].as_str().unwrap()).unwrap()).await;

    let before = |id| json!({"entity_did": "shop", "before": id});
    let page = client.request("chat/history", before(&ids[1]), "history").await["data"].take();
    assert_eq!(
        [&page["messages"], &page["has_more"], &page["pruned"]],
        [&json!([]), &json!(false), &json!(true)]
    );
    let refusal = client.request("chat/history", before(&ids[0]), "error").await;
    assert_eq!(refusal["error"]["code"], "retention_window_exceeded");
}

#[tokio::test(start_paused = true)]
async fn a_key_sends_sixty_messages_a_minute_over_all_its_sockets() {
    let host = TestHost::start().await;
    let key = host.key("acme", "ada", None).await;
    let mut sockets = [host.connect(&key).await, host.connect(&key).await];
    let hello = || json!({"entity_did": "shop", "message": "hello"});
    for turn in 0..60 {
        sockets[turn % 2].request("chat/send", hello(), "sent").await;
    }
    let error = sockets[0].request("chat/send", hello(), "error").await["error"].take();
    assert_eq!(
        (&error["code"], &error["retry_after_seconds"]),
        (&json!("rate_limited"), &json!(60))
    );
    host.reader().await.request("chat/send", hello(), "sent").await;
    sleep(Duration::from_secs(60)).await;
    sockets[0].request("chat/send", hello(), "sent").await;
    assert_eq!(sockets[0].subscribe("shop").await["next_seq"], 62);
}
