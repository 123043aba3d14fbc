//! Slow and idle connections, on a paused clock, held to the times that the manual states.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::time::{Instant, sleep};

use super::{Door, SPARE_TIMEOUT};
use crate::eep::tests::rig::Rig;
use crate::{App, Settings};

const PROBE: &str = "GET /healthz HTTP/1.1\r\nhost: host\r\n\r\n";
const SECOND: Duration = Duration::from_secs(1);

fn stated(what: &str) -> Duration {
    let row = include_str!("../../../../docs/reference/limits.md").lines().find_map(|line| {
        line.strip_prefix("| ")?.strip_prefix(what)?.strip_prefix(" | ")?.split_once(" s |")
    });
    Duration::from_secs(row.unwrap().0.parse().unwrap())
}

async fn door(max_connections: u32) -> Door {
    let settings = Settings { max_connections, ..Settings::default() };
    Door::new(App::start(Rig::start().await.world, settings), None)
}

async fn connect(door: &Door, first_words: &str) -> DuplexStream {
    let (mut near, far) = tokio::io::duplex(1024);
    door.admit(far, ([127, 0, 0, 1], 0).into()).await;
    near.write_all(first_words.as_bytes()).await.unwrap();
    near
}

/// All that the host says, and how many whole seconds pass until it closes. Meanwhile the client
/// sends `drip` every 0.7 s.
async fn until_closed(pipe: DuplexStream, drip: &str) -> (String, Duration) {
    let ((mut reader, mut writer), start) = (tokio::io::split(pipe), Instant::now());
    let dripping = async {
        for _ in 0..1000 {
            sleep(Duration::from_millis(700)).await;
            let _ = writer.write_all(drip.as_bytes()).await;
        }
    };
    let mut said = String::new();
    tokio::select! {
        read = reader.read_to_string(&mut said) => assert!(read.is_ok()),
        () = dripping => panic!("the connection stays open"),
    }
    (said, Duration::from_secs(start.elapsed().as_secs()))
}

#[tokio::test(start_paused = true)]
async fn a_connection_that_is_silent_or_never_ends_its_head_is_closed() {
    let (door, limit) = (door(1).await, stated("Silence between requests, or sending a head"));
    for (first_words, drip) in [("", ""), ("GET / HTTP/1.1\r\nx: ", "x"), (PROBE, "")] {
        let (said, after) = until_closed(connect(&door, first_words).await, drip).await;
        assert_eq!((said.contains("200 OK"), after), (first_words == PROBE, limit));
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_drips_or_stops_is_refused() {
    let (door, limit) = (door(1).await, stated("Sending a body"));
    for (framing, drip) in [
        ("content-length: 9999", "x"),
        ("content-length: 9999", ""),
        ("transfer-encoding: chunked", "1\r\nx\r\n"),
    ] {
        let head = format!("POST /console/login HTTP/1.1\r\nhost: host\r\n{framing}\r\n\r\n");
        let (said, after) = until_closed(connect(&door, &head).await, drip).await;
        let cause = format!("body must arrive within {}s", limit.as_secs());
        assert!(said.starts_with("HTTP/1.1 400") && said.contains(&cause), "{said}");
        assert_eq!(after, limit);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_may_pause_but_one_that_stalls_is_cut_off() {
    let (door, limit) = (door(1).await, stated("Taking no bytes of a reply or a stream"));
    let request = "GET /openapi.json HTTP/1.1\r\nhost: host\r\nconnection: close\r\n\r\n";
    for (pause, is_whole) in [(limit - SECOND, true), (limit + SECOND, false)] {
        let pipe = connect(&door, request).await;
        sleep(pause).await;
        let (said, _) = until_closed(pipe, "").await;
        let (_, body) = said.split_once("\r\n\r\n").unwrap();
        assert_eq!(throughline_json::from_str::<throughline_json::Value>(body).is_ok(), is_whole);
    }
}

#[tokio::test(start_paused = true)]
async fn silent_connections_past_the_limit_soon_make_way_for_a_probe() {
    let (door, start) = (door(1).await, Instant::now());
    let mut silent = Vec::new();
    for _ in 0..100 {
        silent.push(connect(&door, "").await);
    }
    let (said, _) = until_closed(connect(&door, PROBE).await, "").await;
    assert!(said.starts_with("HTTP/1.1 200"), "{said}");
    assert_eq!(start.elapsed().as_secs(), SPARE_TIMEOUT.as_secs());
}
