//! The upgrade, and frames that are wrong.

use tungstenite::Message;

use super::host;
use super::socket::Socket;
use crate::support::*;

#[test]
fn a_request_without_an_upgrade_gets_426() {
    let reply = host(&[]).get("/eep/pulse");
    assert_eq!(reply.refused(426, "upgrade_required").header("upgrade"), Some("websocket"));
}

#[test]
fn an_invalid_frame_is_refused_with_its_cause_and_the_socket_stays_open() {
    let host = host(&[]);
    let mut socket = Socket::open(&host);
    let replay =
        |data| json!({"v": 1, "type": "system", "action": "replay", "data": data}).to_string();
    for (frame, cause) in [
        ("hello".to_owned(), "not valid JSON"),
        ("[".repeat(60_000), "not valid JSON"),
        ("[]".to_owned(), "expected a JSON object"),
        (r#"{"type":"system","action":"pong"}"#.to_owned(), "`v` is required"),
        (r#"{"v":1,"type":"system"}"#.to_owned(), "`action` is required"),
        (
            r#"{"v":1,"type":"entity","action":"update"}"#.to_owned(),
            "cannot send the action `update`",
        ),
        (replay(json!([])), "`data` must be an object"),
        (replay(json!({"from_seq": 0})), "`source_did` is required"),
        (replay(json!({"source_did": "shop"})), "`from_seq` is required"),
        (
            replay(json!({"source_did": "shop", "from_seq": -1})),
            "`from_seq` must be a whole number",
        ),
        (replay(json!({"source_did": "a \"shop\"", "from_seq": 0})), "cannot name an entity"),
    ] {
        socket.send_text(&frame);
        let error = socket.expect("system/error")["error"].take();
        assert_eq!(error["code"], "invalid_message");
        assert_contains(text(&error["message"]), cause);
    }
    for name in ["a2a/task_request", "commerce/offer"] {
        socket.refused(name, json!({}), "unsupported");
    }
    let foreign = "did:web:elsewhere.example:u:default:shop";
    let refusal = socket.refused("system/subscribe", json!({"source_did": foreign}), "not_found");
    assert_eq!(
        refusal["data"],
        json!({"type": "system", "action": "subscribe", "source_did": foreign})
    );
}

#[test]
fn another_version_gets_4002_and_an_oversized_message_1009() {
    let host = host(&[]);
    for (frame, code) in [(r#"{"v":2}"#.to_owned(), 4002), (" ".repeat((64 << 10) + 1), 1009)] {
        let mut socket = Socket::open(&host);
        // The host may close before the last of a large message is written.
        let _ = socket.0.send(Message::text(frame));
        assert_eq!(socket.closed(), code);
    }
}

#[test]
fn the_websockets_own_ping_and_close_are_answered() {
    let host = host(&[]);
    let Socket(mut socket) = Socket::open(&host);
    socket.send(Message::Ping("here?".into())).unwrap();
    socket.close(None).unwrap();
    let answers = std::iter::from_fn(|| socket.read().ok()).filter(|message| !message.is_text());
    assert_eq!(answers.collect::<Vec<_>>(), [Message::Pong("here?".into()), Message::Close(None)]);
}

#[test]
fn an_open_socket_does_not_hold_up_a_stop() {
    let host = host(&[]);
    let mut socket = Socket::open(&host);
    socket.subscribe("shop");
    host.stop().succeeded();
}
