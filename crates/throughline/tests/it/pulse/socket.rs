//! A client of `/eep/pulse`. Each call blocks until its frame comes.

use std::net::TcpStream;
use std::time::Instant;

use tungstenite::client::IntoClientRequest;
use tungstenite::{Error, HandshakeError, Message, WebSocket};

use crate::support::*;

pub struct Socket(pub WebSocket<TcpStream>);

impl Socket {
    #[track_caller]
    pub fn open(client: &Client) -> Self {
        Self::try_open(client, "").unwrap()
    }

    /// Fails with the status that the upgrade got.
    pub fn try_open(client: &Client, query: &str) -> Result<Self, u16> {
        let address = client.url().replace("http://", "");
        let mut request = format!("ws://{address}/eep/pulse{query}").into_client_request().unwrap();
        request.headers_mut().extend(client.headers().clone());
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(DEADLINE)).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut socket = match tungstenite::client(request, stream) {
            Ok((socket, _)) => Self(socket),
            Err(HandshakeError::Failure(Error::Http(reply))) => {
                return Err(reply.status().as_u16());
            }
            Err(error) => panic!("{error}"),
        };
        socket.expect("system/connected");
        Ok(socket)
    }

    /// `name` is the type and the action, as in `system/replay`.
    pub fn send(&mut self, name: &str, data: Value) {
        let (kind, action) = name.split_once('/').unwrap();
        self.send_text(&json!({"v": 1, "type": kind, "action": action, "data": data}).to_string());
    }

    pub fn send_text(&mut self, text: &str) {
        self.0.send(Message::text(text)).unwrap();
    }

    /// The next frame that is no ping, or the close code.
    #[track_caller]
    fn receive(&mut self) -> Result<Value, u16> {
        let start = Instant::now();
        while start.elapsed() < DEADLINE {
            let frame: Value = match self.0.read().unwrap() {
                Message::Text(text) => throughline_json::from_str(&text).unwrap(),
                Message::Close(close) => return Err(close.unwrap().code.into()),
                other => panic!("{other:?} is no frame of EEP's"),
            };
            wire::check(
                &frame,
                "v*:positive type*:text action*:text seq:count data*:object error:object",
            );
            if frame["action"] != "ping" {
                return Ok(frame);
            }
        }
        panic!("gave up waiting for a frame")
    }

    #[track_caller]
    pub fn next(&mut self) -> Value {
        self.receive().expect("the socket was closed")
    }

    #[track_caller]
    pub fn closed(&mut self) -> u16 {
        self.receive().expect_err("the socket is still open")
    }

    #[track_caller]
    pub fn expect(&mut self, name: &str) -> Value {
        let frame = self.next();
        assert_eq!(format!("{}/{}", text(&frame["type"]), text(&frame["action"])), name, "{frame}");
        frame
    }

    /// Sends a frame, and returns the `data` of its reply.
    #[track_caller]
    pub fn ask(&mut self, name: &str, data: Value, answer: &str) -> Value {
        self.send(name, data);
        self.expect(answer)["data"].take()
    }

    /// Asserts the error's code, and returns its frame.
    #[track_caller]
    pub fn refused(&mut self, name: &str, data: Value, code: &str) -> Value {
        self.send(name, data);
        let frame = self.expect("system/error");
        assert_eq!(frame["error"]["code"], code, "{frame}");
        frame
    }

    /// Subscribes to an entity, and returns its next `seq`.
    #[track_caller]
    pub fn subscribe(&mut self, source: &str) -> usize {
        let start =
            self.ask("system/subscribe", json!({"source_did": source}), "system/subscribed");
        start["next_seq"].as_u64().unwrap() as usize
    }

    /// The event in the next frame, which has this `seq`. Null if it is hidden.
    #[track_caller]
    pub fn event(&mut self, seq: usize) -> Value {
        let mut frame = self.expect("entity/update");
        assert_eq!(frame["seq"], seq, "{frame}");
        frame["data"]["event"].take()
    }

    /// The events of a whole replay.
    #[track_caller]
    pub fn replay(&mut self, source: &str, seqs: std::ops::Range<usize>) -> Vec<Value> {
        self.send("system/replay", json!({"source_did": source, "from_seq": seqs.start}));
        let events = seqs.clone().map(|seq| self.event(seq)).collect();
        let last_seq = json!(seqs.end.checked_sub(1));
        assert_eq!(self.expect("system/replay_complete")["data"]["last_seq"], last_seq);
        events
    }

    /// The host takes a request and a batch of events in turn, so a frame that was due would come
    /// before the second answer.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        for _ in 0..2 {
            self.ask("system/ping", json!({}), "system/pong");
        }
    }
}
