//! Large request bodies.

use super::*;

#[test]
fn many_large_bodies_wait_for_memory_and_none_is_refused() {
    let host = host_with(32, &[]);
    let body = event(json!({"data": {"text": "a".repeat(1_000_000)}})).to_string();
    let whole = raw::post("/api/events", &format!("content-length: {}", body.len())) + &body;
    let chunked = raw::post("/api/events", "transfer-encoding: chunked")
        + &format!("{:x}\r\n{body}\r\n0\r\n\r\n", body.len());
    let statuses = concurrently(100, |number| {
        raw::status(raw::connect_and_send(&host, if number % 10 == 0 { &chunked } else { &whole }))
    });
    assert_eq!(statuses, [201; 100]);
    until_unused(&host, "requests");
    host.assert_peak_under(112);
}

#[test]
fn bodies_that_stall_hold_up_only_their_own_key_and_lose_their_permits() {
    let (host, bytes) = (host_with(64, &[]), 1 << 20);
    let head = raw::post("/api/events", &format!("content-length: {bytes}"));
    let _stalled = [(); 2].map(|()| raw::connect_and_send(&host, &head));
    eventually("their room", || {
        (host.metric("request_body_bytes") == f64::from(2 * bytes)).then_some(())
    });
    publish(&host);
    publish_bytes(&host.person("other"), 500_000);

    publish_bytes(&host, 900_000);
    assert!(host.metric("requests_shed_total") >= 1.0);
}
