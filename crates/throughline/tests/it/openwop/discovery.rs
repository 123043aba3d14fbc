//! What a client meets before it has a run: discovery, unknown routes and CORS.

use crate::sources::NOOP;
use crate::support::*;

#[test]
fn discovery_has_an_etag_that_survives_a_restart() {
    let host = Host::start();
    let get = |etag: &str| host.anonymous().with("if-none-match", etag).get("/.well-known/openwop");
    let first = get("\"stale\"");
    assert_eq!(first.is(200)["implementation"]["name"], "throughline");
    host.restart();
    let unchanged = get(first.header("etag").unwrap());
    assert_eq!(unchanged.is(304), Value::Null);
    assert_eq!(unchanged.header("etag"), first.header("etag"));
}

#[test]
fn a_runs_owner_comes_from_an_advertised_lane() {
    let host = Host::start();
    let lane = host.get("/.well-known/openwop").is(200)["auth"]["lanes"][0].take();
    let run = host.key(&["--tenant", "acme", "--name", "billing"]).launch(NOOP, json!({}));
    let subject = json!({
        "issuer": lane["issuers"][0], "subjectId": "billing", "tenant": "acme",
        "lane": lane["lane"], "kind": run.snapshot()["owner"]["subject"]["kind"],
    });
    let owner = json!({"tenant": "acme", "subject": subject});
    assert_eq!(run.snapshot()["owner"], owner);
    assert_eq!(run.until("run.started")["owner"], owner);
}

#[test]
fn an_unknown_route_is_404_in_the_envelope_with_or_without_a_key() {
    let host = Host::start();
    let run = host.launch(NOOP, json!({}));
    let routes = [
        ("GET", "/v1/runs".to_owned()),
        ("GET", "/v2/runs".to_owned()),
        ("GET", "/agents".to_owned()),
        ("DELETE", "/runs".to_owned()),
        ("POST", run.path("")),
        ("POST", run.path(":explode")),
        ("GET", run.path(":pause")),
        ("GET", run.path("/annotations")),
        ("GET", "/eep/nothing".to_owned()),
    ];
    for (method, path) in routes {
        for client in [&*host, &host.anonymous()] {
            client.send(method, &path, "").refused(404, "not_found");
        }
    }
}

#[test]
fn the_health_check_needs_no_key() {
    assert_eq!(Host::start().anonymous().get("/healthz").is(200)["status"], "ok");
}

const ORIGIN: &str = "https://app.example";
const ALLOW_ORIGIN: &str = "access-control-allow-origin";

fn preflight(host: &Host, origin: &str, path: &str) -> Reply {
    let browser = host.anonymous().with("origin", origin);
    browser.with("access-control-request-method", "POST").send("OPTIONS", path, "")
}

#[test]
fn no_origin_is_granted_by_default() {
    let host = Host::start();
    assert_eq!(preflight(&host, ORIGIN, "/runs").header(ALLOW_ORIGIN), None);
    assert_eq!(host.with("origin", ORIGIN).get("/runs").header(ALLOW_ORIGIN), None);
}

#[test]
fn a_listed_origin_may_send_and_read_the_protocols_headers() {
    let host = Host::with_flags(&["--cors-origin", "https://App.example/"]);
    for path in ["/runs", "/api/workflows/hello/run", "/eep/events"] {
        let granted = preflight(&host, ORIGIN, path);
        assert_eq!((granted.status, granted.header(ALLOW_ORIGIN)), (200, Some(ORIGIN)));
        assert_contains(granted.header("access-control-allow-methods").unwrap(), "POST");
        for name in ["authorization", "idempotency-key", "last-event-id", "openwop-version"] {
            assert_contains(granted.header("access-control-allow-headers").unwrap(), name);
        }
    }
    let refusal = host.anonymous().with("origin", ORIGIN).get("/runs");
    assert_eq!((refusal.status, refusal.header(ALLOW_ORIGIN)), (401, Some(ORIGIN)));
    for name in ["etag", "retry-after", "openwop-idempotent-replay"] {
        assert_contains(refusal.header("access-control-expose-headers").unwrap(), name);
    }
    assert_eq!(preflight(&host, "https://other.example", "/runs").header(ALLOW_ORIGIN), None);
}

#[test]
fn a_star_grants_any_origin() {
    let host = Host::with_flags(&["--cors-origin", "*"]);
    assert_eq!(preflight(&host, ORIGIN, "/runs").header(ALLOW_ORIGIN), Some("*"));
}
