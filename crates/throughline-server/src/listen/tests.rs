//! Slow and idle connections, on a paused clock, held to the times that the manual states.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::post;
use throughline_service::status_of;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::{Instant, sleep};

use super::{Acceptor, OVERFLOW_TIMEOUT};
use crate::eep::tests::host::TestHost;
use crate::{ApiRequest, App, Settings};

const PROBE: &str = "GET /healthz HTTP/1.1\r\nhost: host\r\n\r\n";
const SECOND: Duration = Duration::from_secs(1);

fn documented_limit(what: &str) -> Duration {
    let row = include_str!("../../../../docs/reference/limits.md").lines().find_map(|line| {
        line.strip_prefix("| ")?.strip_prefix(what)?.strip_prefix(" | ")?.split_once(" s |")
    });
    Duration::from_secs(row.unwrap().0.parse().unwrap())
}

async fn acceptor(max_connections: u32) -> Acceptor {
    let settings = Settings { max_connections, ..Settings::default() };
    let app = App::start(TestHost::start().await.world, settings);
    let upload = async |State(app), request| match ApiRequest::new(request, app).body::<()>().await
    {
        Ok(_) => (StatusCode::OK, String::new()),
        Err(error) => (status_of(error.code), error.message),
    };
    let router = crate::router(&app).route("/upload", post(upload).with_state(Arc::clone(&app)));
    Acceptor::new(app, router, None)
}

async fn connect(acceptor: &Acceptor, request: &str) -> DuplexStream {
    let (mut client, server) = tokio::io::duplex(1024);
    acceptor.admit(server, ([127, 0, 0, 1], 0).into()).await;
    client.write_all(request.as_bytes()).await.unwrap();
    client
}

/// All that the host sends, and how many whole seconds pass until it closes. Meanwhile the client
/// sends `trickle` every 0.7 s.
async fn until_closed(pipe: DuplexStream, trickle: &str) -> (String, Duration) {
    let ((mut reader, mut writer), start) = (tokio::io::split(pipe), Instant::now());
    let trickling = async {
        for _ in 0..1000 {
            sleep(Duration::from_millis(700)).await;
            let _ = writer.write_all(trickle.as_bytes()).await;
        }
    };
    let mut response = String::new();
    tokio::select! {
        read = reader.read_to_string(&mut response) => assert!(read.is_ok()),
        () = trickling => panic!("the connection stays open"),
    }
    (response, Duration::from_secs(start.elapsed().as_secs()))
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_is_silent_or_never_ends_its_head_is_closed() {
    let (acceptor, limit) =
        (acceptor(1).await, documented_limit("Silence between requests, or sending a head"));
    for (request, trickle) in [("", ""), ("GET / HTTP/1.1\r\nx: ", "x"), (PROBE, "")] {
        let (response, after) = until_closed(connect(&acceptor, request).await, trickle).await;
        assert_eq!((response.contains("200 OK"), after), (request == PROBE, limit));
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_trickles_or_stops_is_refused() {
    let (acceptor, limit) = (acceptor(1).await, documented_limit("Sending a body"));
    for (framing, trickle) in [
        ("content-length: 9999", "x"),
        ("content-length: 9999", ""),
        ("transfer-encoding: chunked", "1\r\nx\r\n"),
    ] {
        let head = format!("POST /upload HTTP/1.1\r\nhost: host\r\n{framing}\r\n\r\n");
        let (response, after) = until_closed(connect(&acceptor, &head).await, trickle).await;
        let cause = format!("body must arrive within {}s", limit.as_secs());
        assert!(response.starts_with("HTTP/1.1 400") && response.contains(&cause), "{response}");
        assert_eq!(after, limit);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_may_pause_but_one_that_stalls_is_cut_off() {
    let (acceptor, limit) =
        (acceptor(1).await, documented_limit("Taking no bytes of a reply or a stream"));
    let request = "GET /openapi.json HTTP/1.1\r\nhost: host\r\nconnection: close\r\n\r\n";
    for (pause, is_whole) in [(limit - SECOND, true), (limit + SECOND, false)] {
        let pipe = connect(&acceptor, request).await;
        sleep(pause).await;
        let (response, _) = until_closed(pipe, "").await;
        let (_, body) = response.split_once("\r\n\r\n").unwrap();
        assert_eq!(throughline_json::from_str::<throughline_json::Value>(body).is_ok(), is_whole);
    }
}

#[tokio::test(start_paused = true)]
async fn silent_connections_past_the_limit_soon_make_way_for_a_probe() {
    let (acceptor, start) = (acceptor(1).await, Instant::now());
    let mut silent = Vec::new();
    for _ in 0..100 {
        silent.push(connect(&acceptor, "").await);
    }
    let (response, _) = until_closed(connect(&acceptor, PROBE).await, "").await;
    assert!(response.starts_with("HTTP/1.1 200"), "{response}");
    assert_eq!(start.elapsed().as_secs(), OVERFLOW_TIMEOUT.as_secs());
}
