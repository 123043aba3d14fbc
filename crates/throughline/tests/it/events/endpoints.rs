//! Endpoints that misbehave, or that the egress guard forbids. Each attempt leaves one row.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener};

use super::helpers::*;

/// What the log holds once one event has been sent to `url`.
fn logged(host: &Host, url: &str) -> Vec<String> {
    let subscription = Subscription::by_operator(host, url, json!({"source": fresh_key()}));
    publish_with(host, json!({"source": subscription.created["source"]}));
    outcomes(&subscription.until_logged(1))
}

/// Accepts one connection, writes `reply` whatever the request is, and closes it.
/// Returns its address.
fn raw_server(reply: &'static [u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let (mut connection, _) = listener.accept()?;
        connection.read_exact(&mut [0])?;
        connection.write_all(reply)?;
        connection.shutdown(Shutdown::Write)?;
        std::io::copy(&mut connection, &mut std::io::sink())
    });
    address
}

#[test]
fn a_redirect_is_a_failure_and_is_not_followed() {
    let (host, endpoint, target) =
        (publisher_without_retries(), Endpoint::healthy(), Endpoint::healthy());
    for status in [302, 307] {
        let location = target.url.clone();
        endpoint.script(move |_| Some(Answer::status(status).header("location", &location)));
        assert_eq!(logged(&host, &endpoint.url), [format!("1 failed {status}")]);
        assert_eq!(Subscription::new(&host, &endpoint).created["status"], "rejected");
    }
    assert!(target.requests().is_empty());
}

#[test]
fn the_status_decides_whatever_becomes_of_the_body() {
    let (host, endpoint) = (publisher_without_retries(), Endpoint::healthy());
    endpoint.on_delivery(|_| Some(Answer::status(200).endless_body()));
    assert_eq!(logged(&host, &endpoint.url), ["1 delivered 200"]);
    endpoint.on_delivery(|_| Some(Answer::status(500).endless_body()));
    assert_eq!(logged(&host, &endpoint.url), ["1 failed 500"]);
    endpoint.on_delivery(|_| Some(Answer::status(200).stalled()));
    assert_eq!(logged(&host, &endpoint.url), ["1 delivered 200"]);
    let cut = raw_server(b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\nhalf");
    assert_eq!(logged(&host, &format!("http://{cut}")), ["1 delivered 200"]);
}

#[test]
fn a_connection_that_gives_no_reply_has_an_error_class() {
    let host = publisher_without_retries();
    for reply in [&b""[..], b"HTTP/1.1 200 OK\r\ncontent-le", b"220 ready for mail\r\n"] {
        assert_eq!(logged(&host, &format!("http://{}", raw_server(reply))), ["1 failed connect"]);
    }
    let plain = raw_server(b"HTTP/1.1 400 Bad Request\r\n\r\n");
    assert_eq!(logged(&host, &format!("https://{plain}")), ["1 failed tls"]);

    let not_listening = tokio::net::TcpSocket::new_v4().unwrap();
    not_listening.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", not_listening.local_addr().unwrap());
    assert_eq!(logged(&host, &url), ["1 failed connect"]);
}

#[test]
fn a_silent_endpoint_times_out_and_delays_no_other() {
    let (host, silent, healthy) =
        (publisher_without_retries().with_fake_clock(), Endpoint::holding(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &silent);
    Subscription::new(&host, &healthy);
    let unanswered = host.while_clock_is_stopped(|| {
        publish_many(&host, 8);
        let unanswered: Vec<_> = (0..8).map(|_| silent.next()).collect();
        healthy.receive(8);
        assert!(subscription.attempts("").is_empty());
        unanswered
    });

    host.advance_clock(10);
    unanswered.into_iter().for_each(|request| request.until_abandoned());
    let attempts = subscription.until_logged(8);
    assert_eq!(outcomes(&attempts), ["1 failed timeout"; 8]);
    assert!(attempts[0]["response_time_ms"].as_u64() >= Some(10_000));
}

#[test]
fn one_failing_event_delays_no_other() {
    let (host, endpoint) = (publisher_without_retries(), Endpoint::answering(500));
    let subscription = Subscription::new(&host, &endpoint);
    publish(&host);
    subscription.until_logged(1);
    endpoint.answer(200);
    publish_many(&host, 20);
    assert_eq!(outcomes(&subscription.until_logged(21)[1..]), ["1 delivered 200"; 20]);
}

#[test]
fn a_private_address_is_refused_by_every_route_with_the_flag_that_allows_it() {
    let (host, endpoint) = (Host::with_flags(&[]), Endpoint::healthy());
    let address = endpoint.url.strip_prefix("http://").unwrap();
    let port = address.rsplit(':').next().unwrap();
    for url in [
        format!("http://{address}"),
        format!("https://{address}"),
        format!("https://localhost:{port}"),
        format!("https://[::ffff:127.0.0.1]:{port}"),
    ] {
        let eep = host.post("/eep/subscribe", subscribe_request(&url, json!({})));
        eep.refused(400, "invalid_request").saying("--allow-egress");
        for (path, body) in [
            ("/api/subscriptions", json!({"source": "shop", "types": [PAID], "url": url})),
            ("/webhooks", json!({"url": url, "events": ["run.completed"]})),
        ] {
            host.post(path, body).refused(400, "webhook_url_rejected").saying("--allow-egress");
        }
    }
    assert!(endpoint.requests().is_empty());
}

#[test]
fn the_guard_judges_each_attempt_anew() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    host.restart_with(&["--test-mode", "--retry-schedule", "10ms"]);
    publish(&host);
    let attempts = subscription.until_logged(2);
    assert_eq!(outcomes(&attempts), ["1 failed blocked", "2 undeliverable blocked"]);
    assert!(endpoint.deliveries().is_empty());
}
