//! Streamed bodies, decoded replies, and the limits on both.

use std::io::{BufRead, BufReader, Read, Write};
use std::time::Duration;

use async_compression::tokio::bufread::GzipEncoder;
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, TryStreamExt, stream};
use http::{HeaderMap, StatusCode};
use throughline_platform::egress::{
    Body, Egress, EgressError, ExchangeError, Request, ResponseReader, ResponseStream,
    deadline_after,
};
use throughline_protocol::{ErrorCode, Failure};
use tokio::io::AsyncReadExt;
use tokio::time::sleep;

use crate::support::*;

pub fn lost() -> Failure {
    Failure::permanent(ErrorCode::InternalError, "lost", "the file is gone")
}

/// A body of these pieces, where `!` is a failure.
pub fn streamed(length: u64, pieces: &'static [&'static str]) -> Body {
    let piece = |&text: &&'static str| if text == "!" { Err(lost()) } else { Ok(text.into()) };
    Body::streamed(length, move || stream::iter(pieces.iter().map(piece)))
}

#[tokio::test]
async fn a_streamed_body_goes_with_its_length() {
    for (length, pieces) in [(4, &["ab", "", "cd", ""][..]), (0, &[])] {
        let (port, server) = serve_reply(OK);
        client().send(post(port, streamed(length, pieces))).await.unwrap();
        let seen = finish(server).await;
        assert!(seen.contains(&format!("content-length: {length}\r\n")), "{seen}");
        assert!(seen.ends_with(&format!("\r\n\r\n{}", pieces.concat())), "{seen}");
    }
}

#[tokio::test]
async fn a_body_that_fails_or_has_another_length_never_arrives_whole() {
    for (pieces, cause) in [
        (&["ab", "!"][..], "the file is gone"),
        (&["ab", "cd", "!"], "the file is gone"),
        (&["ab"], "its stated 4 bytes"),
        (&["ab", "cde"], "its stated 4 bytes"),
        (&["ab", "cd", "e"], "its stated 4 bytes"),
    ] {
        let (port, server) = serve(|stream| std::io::read_to_string(stream).unwrap());
        let error = open(&client(), post(port, streamed(4, pieces))).await.err();
        let Some(ExchangeError::RequestBody(failure)) = error else { panic!("{error:?}") };
        assert!(failure.message.ends_with(cause), "{failure:?}");
        assert!(!finish(server).await.contains("abcd"));
    }
    let (listener, port) = listen();
    let error = open(&client(), post(port, streamed(0, &["!"]))).await.err();
    assert_eq!(error, Some(ExchangeError::RequestBody(lost())));
    assert_never_called(&listener);
}

#[tokio::test]
async fn an_early_reply_is_returned_and_ends_the_upload() {
    let (port, server) = serve(|mut stream| {
        stream.read_exact(&mut [0]).unwrap();
        stream.write_all(b"HTTP/1.1 413 \r\ncontent-length: 0\r\n\r\n").unwrap();
        std::io::read_to_string(stream).unwrap()
    });
    let stalled = || stream::iter([Ok("ab".into())]).chain(stream::pending());
    let client = client();
    assert_eq!(client.send(post(port, Body::streamed(4, stalled))).await.unwrap().status, 413);
    assert!(finish(server).await.ends_with("ab"));
}

#[tokio::test]
async fn an_early_success_counts_only_once_the_upload_is_whole() {
    for reads_on in [true, false] {
        let (port, server) = serve(move |stream| {
            let mut reader = BufReader::new(&stream);
            while reader.skip_until(b'\n').unwrap() > "\r\n".len() {}
            let mut body = [0; 4];
            reader.read_exact(&mut body[..2]).unwrap();
            (&stream).write_all(OK.as_bytes()).unwrap();
            reads_on.then(|| reader.read_exact(&mut body[2..]).map(|()| body).unwrap())
        });
        let (rest, has_rest) = tokio::sync::watch::channel(false);
        let body = Body::streamed(4, move || {
            let mut has_rest = has_rest.clone();
            let rest = async move {
                has_rest.wait_for(|it| *it).await.map(|_| "cd".into()).map_err(|_| lost())
            };
            stream::iter([Ok("ab".into())]).chain(stream::once(rest))
        });
        let client = client();
        let mut reply = open(&client, post(port, body)).await.unwrap();
        assert_eq!(reply.next().await, Ok(Some("ok".into())));
        if reads_on {
            assert!(reply.next().now_or_never().is_none());
            rest.send_replace(true);
        }
        assert_eq!(reply.next().await.is_ok(), reads_on);
        assert_eq!(finish(server).await, reads_on.then_some(*b"abcd"));
    }
}

#[tokio::test]
async fn the_limit_applies_to_decoded_bytes_and_can_be_raised() {
    let gzip = async |text: &[u8]| {
        let mut encoded = Vec::new();
        GzipEncoder::new(text).read_to_end(&mut encoded).await.unwrap();
        encoded
    };
    let long = [b'x'; 1000];
    for (sent, limit, expected) in [
        (gzip(b"12345678").await, 8, Ok(Some(&b"12345678"[..]))),
        (gzip(&long).await, 999, Ok(None)),
        (gzip(&long).await, 1000, Ok(Some(&long))),
        (b"plain".to_vec(), 8, Err("the body is not valid gzip: Invalid gzip header")),
    ] {
        let (port, _server) = serve(move |mut stream| {
            let headers = format!("content-encoding: gzip\r\ncontent-length: {}", sent.len());
            answer(&mut stream, &format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n")).unwrap();
            stream.write_all(&sent).unwrap();
        });
        let mut reply = open(&client(), post(port, "")).await.unwrap().decoded();
        reply.set_body_limit(limit);
        match whole(reply).await {
            Ok(reply) => assert_eq!(Ok(reply.body.as_deref()), expected),
            Err(ExchangeError::BadCoding(error)) => assert_eq!(Err(&*error.to_string()), expected),
            Err(other) => panic!("{other:?}"),
        }
    }
}

/// Takes each piece of a request, and gives each of five in reply, after this long.
struct Slow(Duration);

#[async_trait]
impl Egress for Slow {
    async fn open(&self, request: Request) -> Result<ResponseStream, EgressError> {
        let pause = self.0;
        if let Body::Streamed(body) = request.body {
            body.pieces().for_each(|_| sleep(pause)).await;
        }
        let body = stream::iter([(); 5]).then(move |()| sleep(pause));
        let body = body.map(Ok).map_ok(|()| Bytes::from("x")).boxed();
        Ok(ResponseStream { status: StatusCode::OK, headers: HeaderMap::new(), body })
    }
}

#[tokio::test(start_paused = true)]
async fn a_transfer_that_opts_in_times_out_only_when_it_is_idle() {
    let limit = Duration::from_secs(10);
    let upload = || post(1, streamed(4, &["a", "b", "c", "d"]));
    for (pause, expected) in [(9, Ok(Some("xxxxx".into()))), (11, Err(ExchangeError::TimedOut))] {
        let slow = Slow(Duration::from_secs(pause));
        let both_ways = ResponseReader::open_with_idle_timeout(&slow, upload(), limit);
        let both_ways = async { whole(both_ways.await?).await }.await;
        assert_eq!(both_ways.map(|reply| reply.body), expected);

        let download = ResponseReader::open(&slow, post(1, ""), deadline_after(limit)).await;
        let mut download = download.unwrap();
        download.set_idle_timeout(limit);
        assert_eq!(whole(download).await.map(|reply| reply.body), expected);

        let by_deadline = ResponseReader::open(&slow, upload(), deadline_after(limit)).await;
        assert_eq!(by_deadline.err(), Some(ExchangeError::TimedOut));
    }
}
