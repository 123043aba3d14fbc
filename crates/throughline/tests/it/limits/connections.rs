//! Heads, bodies that are still on their way, the number of connections, and WebSocket frames.

use std::io::Write;
use std::net::TcpStream;

use tungstenite::Message;
use tungstenite::protocol::frame::Frame;
use tungstenite::protocol::frame::coding::{Data, OpCode};

use super::*;
use crate::pulse::Socket;
use crate::support::raw::{connect_and_send, post, status};

#[test]
fn heads() {
    let (host, [bytes, headers]) = (Capped::start(), documented("A request's line and headers"));
    let ask = |headers: String| {
        status(connect_and_send(&host, &format!("GET /healthz HTTP/1.1\r\n{headers}\r\n")))
    };
    let long = |size| ask(format!("a: {}\r\n", letters(size - 30)));
    assert_eq!([bytes, bytes + 1, 16 << 20].map(long), [200, 431, 431]);
    assert_eq!([headers, headers + 1].map(|count| ask("a: b\r\n".repeat(count))), [200, 431]);
}

#[test]
fn a_body_is_refused_as_soon_as_it_is_known_to_be_too_large() {
    let (host, [bytes]) = (Capped::start(), documented("A body"));
    assert_eq!(
        status(connect_and_send(&host, &post("/runs", "content-length: 99999999999999"))),
        413
    );
    for size in [16, 1 << 16] {
        let chunks = format!("{size:x}\r\n{}\r\n", letters(size)).repeat(bytes / size + 1);
        let unfinished = post("/runs", "transfer-encoding: chunked") + &chunks;
        assert_eq!(status(connect_and_send(&host, &unfinished)), 413);
    }
}

#[test]
fn past_the_limit_on_connections_only_probes_are_served() {
    let host = Capped::with_flags(&["--max-connections", "3"]);
    let open = (Socket::open(&host), host.stream("/eep/stream"), connect_and_send(&host, ""));
    for path in ["/runs", "/eep/events"] {
        let shed = host.get(path);
        shed.refused(503, "service_unavailable").saying("too many connections");
        assert_eq!(shed.header("retry-after"), Some("1"));
    }
    host.get("/readyz").is(200);

    drop(open);
    eventually("all three places", || {
        let _two = [connect_and_send(&host, ""), connect_and_send(&host, "")];
        (host.get("/runs").status == 200).then_some(())
    });
}

#[test]
fn connections_leave_a_quarter_of_the_open_files_to_the_host() {
    let workspace = Workspace::new();
    let mut shell = workspace.program("sh");
    let serve = r#"ulimit -n 200 && exec "$0" serve --listen 127.0.0.1:0 --max-connections 50000"#;
    let mut host = Process::spawn(shell.args(["-c", serve, Workspace::BINARY]));
    let url = host.stdout.line().unwrap().rsplit(' ').next().unwrap().to_owned();
    let ask = |connection: &mut TcpStream| {
        connection.set_read_timeout(Some(DEADLINE)).unwrap();
        connection.write_all(b"GET /.well-known/openwop HTTP/1.1\r\nhost: a\r\n\r\n").unwrap();
        status(connection)
    };
    let connect = |_| TcpStream::connect(url.replace("http://", "")).unwrap();
    // Of 150 files, 64 go to the connections that are being turned away.
    let mut open = Vec::from_iter((0..86).map(connect));
    assert_eq!(ask(&mut open[85]), 200);
    assert_eq!(ask(&mut connect(86)), 503);
    host.stderr.until("lowers --max-connections to 86");
}

#[test]
fn websocket_messages() {
    let (host, [bytes]) = (Capped::start(), documented("A message, in one frame or many"));
    let ping = r#"{"v": 1, "type": "system", "action": "ping"}"#;
    let mut socket = Socket::open(&host);
    socket.send_text(&(ping.to_owned() + &" ".repeat(bytes - ping.len())));
    socket.expect("system/pong");
    for (piece, data) in [(bytes, Data::Text), (1, Data::Continue)] {
        let unfinished = Frame::message(letters(piece), OpCode::Data(data), false);
        socket.0.send(Message::Frame(unfinished)).unwrap();
    }
    assert_eq!(socket.closed(), 1009);

    // The head of a frame of a tebibyte, and its mask.
    let mut socket = Socket::open(&host);
    let head = [&[0x81, 0xff][..], &(1_u64 << 40).to_be_bytes(), &[0; 4]].concat();
    socket.0.get_mut().write_all(&head).unwrap();
    assert_eq!(socket.closed(), 1009);

    let (mut socket, [entities]) = (Socket::open(&host), documented("Entities on one socket"));
    for name in names("shop", entities) {
        socket.subscribe(&name);
    }
    socket.refused("system/subscribe", json!({"source_did": "other"}), "too_many_channels");
}
