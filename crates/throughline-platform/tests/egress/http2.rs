//! Servers that speak only HTTP/2, here without TLS.

use std::future::poll_fn;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use h2::server::SendResponse;
use h2::{Reason, RecvStream};
use throughline_platform::egress::{EgressErrorKind, ExchangeError, Request};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::support::*;
use crate::transfers::{lost, streamed};

/// A request, the means to answer it, and the number of its connection.
type Call = (http::Request<RecvStream>, SendResponse<Bytes>, usize);

/// A server that allows one stream on a connection.
async fn server() -> (u16, mpsc::UnboundedReceiver<Call>) {
    let listener = TcpListener::bind((LOCALHOST, 0)).await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let (calls, received) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        for number in 0..100 {
            let (socket, calls) = (listener.accept().await.unwrap().0, calls.clone());
            tokio::spawn(async move {
                let mut builder = h2::server::Builder::new();
                let mut connection = builder.max_concurrent_streams(1).handshake(socket).await?;
                while let Some((request, reply)) = connection.accept().await.transpose()? {
                    drop(calls.send((request, reply, number)));
                }
                Ok::<_, h2::Error>(())
            });
        }
    });
    (port, received)
}

async fn body_of(mut body: RecvStream) -> Result<Vec<u8>, h2::Error> {
    let mut whole = Vec::new();
    while let Some(piece) = body.data().await.transpose()? {
        body.flow_control().release_capacity(piece.len())?;
        whole.extend(piece);
    }
    Ok(whole)
}

fn ok(mut reply: SendResponse<Bytes>) {
    let mut body = reply.send_response(http::Response::new(()), false).unwrap();
    body.send_data("ok".into(), true).unwrap();
}

#[tokio::test]
async fn each_request_arrives_once_and_on_the_same_connection() {
    let ((port, mut calls), client) = (server().await, client());
    let long = "x".repeat(8 << 20);
    let mut connections = Vec::new();
    for (body, expected) in [(long.clone().into(), &*long), (streamed(4, &["ab", "cd"]), "abcd")] {
        let mut request: Request = post(port, body);
        for (name, value) in [("host", "shop.test"), ("connection", "close"), ("x-a", " b ")] {
            request.headers.insert(name, value.parse().unwrap());
        }
        let (reply, ()) = tokio::join!(client.send(request), async {
            let (request, reply, connection) = calls.recv().await.unwrap();
            let (head, body) = request.into_parts();
            assert_eq!(head.uri, "http://shop.test/");
            assert_eq!((head.headers.get("host"), head.headers.get("connection")), (None, None));
            assert_eq!(head.headers["x-a"], "b");
            assert!(body_of(body).await.unwrap() == expected.as_bytes());
            connections.push(connection);
            ok(reply);
        });
        assert_eq!(reply.unwrap().body.unwrap(), "ok");
    }
    assert_eq!(connections, [1, 1]);
    assert!(calls.is_empty());
}

#[tokio::test]
async fn a_body_that_fails_resets_its_stream() {
    let ((port, mut calls), client) = (server().await, client());
    let (reply, ()) = tokio::join!(client.send(post(port, "")), async {
        ok(calls.recv().await.unwrap().1);
    });
    reply.unwrap();
    let error = open(&client, post(port, streamed(4, &["ab", "cd", "!"]))).await.err();
    assert_eq!(error, Some(ExchangeError::RequestBody(lost())));
    while let Ok((request, ..)) = calls.try_recv() {
        assert!(body_of(request.into_body()).await.is_err());
    }
}

#[tokio::test]
async fn only_a_request_that_was_certainly_not_processed_is_sent_again() {
    for (reason, kind, times) in [
        (Reason::REFUSED_STREAM, EgressErrorKind::Connect, 2),
        (Reason::INTERNAL_ERROR, EgressErrorKind::Broken, 1),
        (Reason::NO_ERROR, EgressErrorKind::Broken, 1),
    ] {
        let ((port, mut calls), client, mut seen) = (server().await, client(), 0);
        let refuse = async {
            while let Some((_request, mut reply, _)) = calls.recv().await {
                seen += 1;
                reply.send_reset(reason);
            }
        };
        tokio::select! {
            sent = client.send(post(port, "")) => assert_eq!(sent.unwrap_err().kind, kind),
            () = refuse => panic!("the server stopped"),
        }
        assert_eq!(seen, times, "{reason}");
    }
}

#[tokio::test]
async fn a_goaway_says_whether_the_request_may_have_been_processed() {
    const SETTINGS: [u8; 9] = [0, 0, 0, 4, 0, 0, 0, 0, 0];
    for (last_stream, kind, connections) in
        [(0, EgressErrorKind::Connect, 3), (1, EgressErrorKind::Broken, 2)]
    {
        let (listener, port) = listen();
        let server = std::thread::spawn(move || {
            for mut stream in listener.incoming().take(connections).map(Result::unwrap) {
                let mut seen = Vec::new();
                while !seen.ends_with(b"pay") {
                    let mut byte = [0];
                    std::io::Read::read_exact(&mut stream, &mut byte).unwrap();
                    seen.extend(byte);
                }
                let goaway = [0, 0, 8, 7, 0, 0, 0, 0, 0, 0, 0, 0, last_stream, 0, 0, 0, 2];
                stream.write_all(&[&SETTINGS[..], &goaway].concat()).unwrap();
                stream.shutdown(std::net::Shutdown::Write).unwrap();
                drop(std::io::copy(&mut stream, &mut std::io::sink()));
            }
            listener
        });
        assert_eq!(client().send(post(port, "pay")).await.unwrap_err().kind, kind);
        assert_never_called(&finish(server).await);
    }
}

#[tokio::test]
async fn a_server_that_only_hangs_up_is_not_tried_again() {
    let (port, _server) = serve_reply("");
    let error = client().send(post(port, "pay")).await.unwrap_err();
    assert_eq!(error.kind, EgressErrorKind::Broken);
    assert!(error.message.ends_with("(if it speaks only HTTP/2, use https)"), "{error}");
}

#[tokio::test]
async fn a_reply_that_is_reset_midway_is_not_taken_for_whole() {
    let ((port, mut calls), client) = (server().await, client());
    let (reply, mut body) = tokio::join!(open(&client, post(port, "")), async {
        calls.recv().await.unwrap().1.send_response(http::Response::new(()), false).unwrap()
    });
    body.send_reset(Reason::NO_ERROR);
    assert!(matches!(whole(reply.unwrap()).await, Err(ExchangeError::Failed(_))));
}

#[tokio::test]
async fn an_unread_reply_stays_with_the_server_and_holds_up_no_other() {
    const LENGTH: usize = 20 << 20;
    let ((port, mut calls), client) = (server().await, client());
    let (unread, mut body) = tokio::join!(open(&client, post(port, "")), async {
        calls.recv().await.unwrap().1.send_response(http::Response::new(()), false).unwrap()
    });
    let written = Arc::new(AtomicUsize::new(0));
    let count = written.clone();
    tokio::spawn(async move {
        // A model's tokens come in frames as small as the first of these.
        for size in [vec![1; 1 << 10], vec![1 << 10; (LENGTH >> 10) - 1]].concat() {
            body.reserve_capacity(size);
            while body.capacity() < size {
                poll_fn(|context| body.poll_capacity(context)).await;
            }
            body.send_data(vec![0; size].into(), false).unwrap();
            count.fetch_add(size, Relaxed);
        }
        body.send_data(Bytes::new(), true).unwrap();
    });
    let (other, ()) = tokio::join!(client.send(post(port, "")), async {
        ok(calls.recv().await.unwrap().1);
    });
    assert_eq!(other.unwrap().body.unwrap(), "ok");

    // The paused clock moves only once every task is stuck.
    tokio::time::pause();
    sleep(Duration::from_secs(1)).await;
    tokio::time::resume();
    assert!(written.load(Relaxed) < 12 << 20, "more was read than the sockets' buffers hold");
    let mut unread = unread.unwrap();
    unread.set_body_limit(LENGTH);
    assert_eq!(whole(unread).await.unwrap().body.unwrap().len(), LENGTH);
}

#[tokio::test]
async fn a_head_is_taken_up_to_the_limit_and_refused_by_name_past_it() {
    for (bytes, is_taken) in [(60_000, true), (70_000, false)] {
        let ((port, mut calls), client) = (server().await, client());
        let (reply, _) = tokio::join!(client.send(post(port, "")), async {
            let head = http::Response::builder().header("x", "y".repeat(bytes)).body(());
            calls.recv().await.unwrap().1.send_response(head.unwrap(), true).unwrap()
        });
        let is_named = reply.err().map(|error| error.message.ends_with("64 KiB of them"));
        assert_eq!(is_named, (!is_taken).then_some(true));
    }
}

#[tokio::test]
async fn a_server_that_answers_no_ping_is_given_up() {
    let (listener, port) = listen();
    let server = std::thread::spawn(move || {
        answer(&mut listener.accept().unwrap().0, "\0\0\0\x04\0\0\0\0\0").unwrap();
        let mut silent = listener.accept().unwrap().0;
        answer(&mut silent, "").unwrap();
        silent
    });
    let client = client();
    let (sent, _silent) = tokio::join!(client.send(post(port, "")), async {
        let silent = finish(server).await;
        tokio::time::pause();
        silent
    });
    let error = sent.unwrap_err();
    assert_eq!(error.kind, EgressErrorKind::Broken);
    assert!(error.message.ends_with("timed out"), "{error}");
}

#[tokio::test]
async fn a_connection_whose_reply_was_abandoned_is_not_used_again() {
    let ((port, mut calls), client) = (server().await, client());
    let mut connections = Vec::new();
    for is_complete in [true, false, true] {
        let (reply, _body) = tokio::join!(open(&client, post(port, "")), async {
            let (_, mut reply, connection) = calls.recv().await.unwrap();
            connections.push(connection);
            reply.send_response(http::Response::new(()), is_complete).unwrap()
        });
        drop(reply.unwrap());
    }
    assert_eq!(connections, [1, 1, 3]);
}
