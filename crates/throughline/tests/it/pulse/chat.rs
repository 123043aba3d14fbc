//! Chat messages, which are events of their entity.

use super::socket::Socket;
use super::{SHOP, host, publish};
use crate::support::*;

/// Sends a chat message, and returns its id.
fn say(socket: &mut Socket, entity: &str, message: &str) -> Value {
    socket.ask("chat/send", json!({"entity_did": entity, "message": message}), "chat/sent")["message_id"].take()
}

/// Follows `before` to the oldest message of `shop`.
fn pages(socket: &mut Socket, limit: usize) -> Vec<Vec<Value>> {
    let (mut pages, mut before) = (Vec::new(), Value::Null);
    loop {
        let request = json!({"entity_did": "shop", "limit": limit, "before": before});
        let page = socket.ask("chat/history", request, "chat/history");
        assert_eq!(page["pruned"], false);
        let ids: Vec<_> =
            items(&page["messages"]).iter().map(|said| said["message_id"].clone()).collect();
        before = ids.last().unwrap().clone();
        pages.push(ids);
        if page["has_more"] == false {
            return pages;
        }
    }
}

#[test]
fn a_message_takes_a_seq_reaches_subscribers_and_webhooks_and_survives_a_crash() {
    let (host, endpoint) = (host(&["--allow-egress", "127.0.0.1/32"]), Mock::start());
    let webhook = json!({"source": "shop", "types": ["com.eep.chat.*"], "url": endpoint.url});
    host.post("/api/subscriptions", webhook).is(201);
    publish(&host, "shop", 1);
    let mut listener = Socket::open(&host);
    let seq = listener.subscribe("shop");
    let mut ada = Socket::open(&host.key(&["--name", "ada", "--source", "shop"]));
    let message = "two\nlines,\ta \"quote\", \u{0} and 🦀";
    let id = say(&mut ada, SHOP, message);

    let delivered = endpoint.next().answer(Answer::status(200)).json();
    let sender = "did:web:events.example:k:default:ada";
    assert_eq!((&delivered["id"], text(&delivered["type"])), (&id, "com.eep.chat.message"));
    assert_eq!(
        delivered["data"],
        json!({"sender_did": sender, "sender_name": "ada", "message": message})
    );
    let received = listener.expect("chat/received");
    let expected = json!({
        "source_did": SHOP, "entity_did": SHOP, "message_id": id, "seq": seq, "time": delivered["time"],
        "sender_did": sender, "sender_name": "ada", "message": message,
    });
    assert_eq!((&received["seq"], &received["data"]), (&json!(seq), &expected));

    host.restart();
    let mut socket = Socket::open(&host);
    socket.send("system/replay", json!({"source_did": "shop", "from_seq": seq}));
    assert_eq!(socket.next(), received);
}

#[test]
fn history_pages_backwards_through_one_entitys_messages() {
    let host = host(&[]);
    let (mut socket, mut newest_first) = (Socket::open(&host), Vec::new());
    for number in 0..6 {
        newest_first.insert(0, say(&mut socket, "shop", &number.to_string()));
        say(&mut socket, "other", "elsewhere");
        publish(&host, "shop", 1);
    }
    for limit in [1, 2, 4, 6, 7, 1000] {
        assert_eq!(pages(&mut socket, limit), newest_first.chunks(limit).collect::<Vec<_>>());
    }
    socket.refused("chat/history", json!({"entity_did": "shop", "limit": 0}), "invalid_message");
}

#[test]
fn a_message_has_up_to_4096_characters_and_a_page_of_long_ones_ends_early() {
    let host = host(&[]);
    let mut socket = Socket::open(&host);
    for message in [String::new(), "a".repeat(4097)] {
        socket.refused(
            "chat/send",
            json!({"entity_did": "shop", "message": message}),
            "invalid_message",
        );
    }
    let data = format!(r#"{{"entity_did":"shop","message":"{}"}}"#, r"\ud83e\udd80".repeat(4096));
    for _ in 0..20 {
        socket.send_text(&format!(r#"{{"v":1,"type":"chat","action":"send","data":{data}}}"#));
        socket.expect("chat/sent");
    }
    assert_eq!(pages(&mut socket, 100).iter().map(Vec::len).collect::<Vec<_>>(), [16, 4]);
}

#[test]
fn read_and_before_take_only_a_message_of_that_entity() {
    let host = host(&[]);
    let mut socket = Socket::open(&host);
    let event = publish(&host, "shop", 1).remove(0);
    let [id, elsewhere] = ["shop", "other"].map(|entity| say(&mut socket, entity, "hello"));
    let ack =
        socket.ask("chat/read", json!({"entity_did": "shop", "message_id": id}), "chat/read_ack");
    assert_eq!(ack, json!({"entity_did": SHOP, "message_id": id, "seq": 1}));
    for wrong in [event, elsewhere, json!("evt_1")] {
        for name in ["chat/read", "chat/history"] {
            let data = json!({"entity_did": "shop", "message_id": wrong, "before": wrong});
            socket.refused(name, data, "retention_window_exceeded");
        }
    }
}

#[test]
fn history_counts_against_the_history_quota() {
    let host = host(&["--history-quota", "1"]);
    let (mut socket, request) = (Socket::open(&host), json!({"entity_did": "shop"}));
    assert_eq!(socket.ask("chat/history", request.clone(), "chat/history")["messages"], json!([]));
    socket.refused("chat/history", request, "rate_limited");
}

#[test]
fn chat_is_closed_to_other_tenants_until_its_entity_opens_it() {
    let host = host(&[]);
    let put = |settings: Value| host.put("/api/entities/shop", &settings.to_string());
    assert_eq!(put(json!({"visibility": "public"})).is(201)["chat"], "private");
    let id = say(&mut Socket::open(&host), "shop", "among ourselves");
    let sale = publish(&host, "shop", 1).remove(0);
    let other = host.tenant("other");
    let (mut guest, hello) =
        (Socket::open(&other), json!({"entity_did": SHOP, "message": "hello", "message_id": id}));
    for action in ["chat/send", "chat/history", "chat/read"] {
        guest.refused(action, hello.clone(), "access_forbidden");
    }
    let seen = other.get(&format!("/eep/events?source={SHOP}")).is(200);
    assert_eq!(Vec::from_iter(items(&seen["events"]).iter().map(|event| &event["id"])), [&sale]);

    put(json!({"chat": "public"})).invalid().saying("only a public entity");
    assert_eq!(put(json!({"visibility": "public", "chat": "public"})).is(200)["chat"], "public");
    say(&mut guest, SHOP, "hello");
    put(json!({"visibility": "public"})).is(200);
    guest.refused("chat/send", hello, "access_forbidden");
}

#[test]
fn a_viewer_reads_chat_and_adds_nothing() {
    let host = host(&[]);
    let id = say(&mut Socket::open(&host), "shop", "hello");
    let mut viewer = Socket::open(&host.key(&["--role", "viewer"]));
    viewer.refused(
        "chat/send",
        json!({"entity_did": "shop", "message": "hi"}),
        "insufficient_scope",
    );
    assert_eq!(pages(&mut viewer, 10), [[id]]);
}

#[test]
fn a_frame_nests_no_deeper_than_other_json() {
    let host = host(&[]);
    let mut socket = Socket::open(&host);
    let nested = |levels| json!({"a": (2..levels).fold(json!(1), |inner, _| json!([inner]))});
    socket.ask("system/ping", nested(64), "system/pong");
    socket.send("system/ping", nested(65));
    assert_contains(&socket.next().to_string(), "nests deeper than 64");
}
