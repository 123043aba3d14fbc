//! Throttling of wrong credentials, through the router on a paused clock.

use std::net::SocketAddr;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{ConnectInfo, Request};
use futures_util::FutureExt;
use throughline_protocol::ApiError;
use throughline_runtime::Secrets;
use throughline_service::keys::KeyRequest;
use throughline_service::throttle::*;
use tokio::time::Instant;
use tower::ServiceExt;

use crate::eep::tests::host::TestHost;

const LIMIT: u32 = 30;
const GUESSER: &str = "192.0.2.1";
const SHORT_KEY: &str = "hunter2";

/// The status, and how many milliseconds it took on the paused clock.
async fn ask(host: &TestHost, from: &str, method: &str, path: &str, key: &str) -> (u16, u128) {
    let peer = ConnectInfo(SocketAddr::new(from.parse().unwrap(), 0));
    let request = Request::builder().method(method).uri(path).extension(peer);
    let request = request.header("authorization", format!("Bearer {key}"));
    // HMAC-SHA256 of nothing, under the secret `key`.
    let mac = "5d5d139563c95b5967b9bd9a8c9b233a9dedb45072794cd232dc1b74832607d0";
    let request = request.header("x-mac", if key == "signed" { mac } else { "00" });
    let (router, began) = (crate::router(&host.app), Instant::now());
    let Ok(response) = router.oneshot(request.body(Body::empty()).unwrap()).await;
    (response.status().as_u16(), began.elapsed().as_millis())
}

fn fail(host: &TestHost, from: &str, target: Target, times: u32) {
    for _ in 0..times {
        // The failure is counted at the first poll, before any delay.
        host.app
            .service
            .attempt(Peer(from.parse().ok()), target)
            .failed(ApiError::invalid(""))
            .now_or_never();
    }
}

async fn with_keys() -> (TestHost, String) {
    let host = TestHost::start().await;
    let short = KeyRequest::admin().grant(&host.tenant, SHORT_KEY, host.world.clock.now());
    host.commit(short.unwrap().into_write(false)).await;
    let long = host.key("acme", "reader", None).await;
    (host, long)
}

#[tokio::test(start_paused = true)]
async fn failures_wait_ever_longer_until_their_window_ends() {
    let host = TestHost::start().await;
    let guess = async || ask(&host, GUESSER, "GET", "/interrupts/guess", "").await;
    fail(&host, GUESSER, Target::Link, LIMIT - 1);
    assert_eq!(guess().await, (401, 0));
    assert_eq!(guess().await, (429, 1));
    fail(&host, GUESSER, Target::Link, 498);
    assert_eq!(guess().await, (429, 500));
    fail(&host, GUESSER, Target::Link, 10_000);
    assert_eq!(guess().await, (429, 2000));
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert_eq!(guess().await, (401, 0));
}

#[tokio::test(start_paused = true)]
async fn a_right_key_is_served_and_if_it_is_short_no_sooner_than_a_wrong_one() {
    let (host, long) = with_keys().await;
    let try_key = async |from, key| ask(&host, from, "GET", "/eep/events", key).await;
    fail(&host, GUESSER, Target::Key, 10_000);
    assert_eq!(try_key(GUESSER, &long).await, (200, 0));
    assert_eq!(try_key(GUESSER, SHORT_KEY).await, (200, 2000));
    assert_eq!(try_key(GUESSER, "hunter3").await, (429, 2000));
    assert_eq!(try_key("192.0.2.2", SHORT_KEY).await, (200, 0));
    assert_eq!(try_key("192.0.2.2", "hunter3").await, (401, 0));
}

#[tokio::test(start_paused = true)]
async fn the_same_goes_for_a_hooks_short_secret() {
    let (host, _) = with_keys().await;
    Secrets::new(&host.world).put(&host.tenant, "HOOK", "key", None, None).await.unwrap();
    let source = "
triggers: {in: {type: webhook, when: false, verify: {scheme: hmac, secret: HOOK, header: x-mac}}}
steps: {only: {type: noop}}";
    let put =
        Request::put("/api/workflows/w").header("authorization", format!("Bearer {SHORT_KEY}"));
    let Ok(registered) =
        crate::router(&host.app).oneshot(put.body(Body::from(source)).unwrap()).await;
    assert_eq!(registered.status(), 201);

    let deliver = async |how| ask(&host, GUESSER, "POST", "/hooks/acme/w/in", how).await;
    assert_eq!(deliver("signed").await, (200, 0));
    let hook = Target::HookSecret(throughline_service::digest(&[b"acme", b"w", b"in"]));
    fail(&host, GUESSER, hook, 10_000);
    assert_eq!(deliver("signed").await, (200, 2000));
    assert_eq!(deliver("forged").await, (429, 2000));
}
