//! Calls through a proxy. Each proxy here answers for the server too, and connects to nothing.

use throughline_platform::egress::{EgressErrorKind, GuardedClient, Policy, Proxy};

use crate::support::*;

const ESTABLISHED: &str = "HTTP/1.1 200 Connection established\r\n\r\n";
const CREDENTIALS: &str = "Basic YW5uOnBAc3M=";

fn proxy(port: u16, bypassed: &str, resolved: &str) -> Option<Proxy> {
    let url = format!("http://ann:p%40ss@127.0.0.1:{port}");
    Proxy::new(&url, &[bypassed.to_owned()], &[resolved.to_owned()]).ok()
}

#[tokio::test]
async fn a_name_is_tunnelled_to_its_checked_address_and_the_credentials_stay_outside() {
    let (port, server) =
        serve(|mut stream| [ESTABLISHED, OK].map(|reply| answer(&mut stream, reply).unwrap()));
    let ((target, target_port), refused) = (listen(), [127, 0, 0, 2].into());
    let client = client_resolving(vec![vec![refused, LOCALHOST]]).with_proxy(proxy(port, "", ""));

    let reply = client.send(get(&format!("http://shop.test:{target_port}/a?b"))).await.unwrap();

    assert_eq!(reply.body.unwrap(), "ok");
    let [outer, inner] = finish(server).await;
    assert!(outer.starts_with(&format!("CONNECT 127.0.0.1:{target_port} HTTP/1.1")), "{outer}");
    assert!(outer.contains(&format!("Proxy-Authorization: {CREDENTIALS}")), "{outer}");
    assert!(inner.starts_with("GET /a?b ") && inner.contains("host: shop.test:"), "{inner}");
    assert!(!inner.contains(CREDENTIALS), "{inner}");
    assert_never_called(&target);
}

#[tokio::test]
async fn plain_http_to_an_address_is_forwarded_with_the_operators_credentials() {
    let ((port, server), (target, target_port)) = (serve_reply(OK), listen());
    let mut request = post(target_port, "four");
    request.headers.insert("proxy-authorization", "a step's own".parse().unwrap());

    client().with_proxy(proxy(port, "", "")).send(request).await.unwrap();

    let seen = finish(server).await;
    assert!(seen.contains("cache-control: no-cache"), "{seen}");
    assert!(seen.starts_with(&format!("POST http://127.0.0.1:{target_port}/ HTTP/1.1")), "{seen}");
    assert!(
        seen.contains(CREDENTIALS) && !seen.contains("step") && seen.ends_with("four"),
        "{seen}"
    );
    assert_never_called(&target);
}

#[tokio::test]
async fn a_refusal_by_the_proxy_is_named_and_counts_as_not_sent() {
    let unauthorised = "407 Proxy Authentication Required; check the user and password in its URL";
    let (_target, target_port) = listen();
    for (origin, resolved, head, expected) in [
        ("https://shop.test", "", "407 ", unauthorised),
        ("http://127.0.0.1", "", "407 ", unauthorised),
        ("https://shop.test", "", "502 ", "502 Bad Gateway"),
        ("https://shop.test", "", "403 ", "--proxy-resolves, or else in --no-proxy"),
        ("https://shop.test", "shop.test", "403 ", "403 Forbidden"),
        ("http://127.0.0.1", "", "403 \r\nx-squid-error: ERR_ACCESS_DENIED 0", "403 Forbidden"),
    ] {
        let (port, _server) = serve_reply(&format!("HTTP/1.1 {head}\r\ncontent-length: 0\r\n\r\n"));
        let client = client_resolving(vec![vec![LOCALHOST]]).with_proxy(proxy(port, "", resolved));
        let error = client.send(get(&format!("{origin}:{target_port}"))).await.unwrap_err();
        assert_eq!(error.kind, EgressErrorKind::Connect);
        assert!(error.message.contains(": the proxy answered "), "{error}");
        assert!(error.message.ends_with(expected), "{error}");
    }
}

#[tokio::test]
async fn a_name_that_only_the_proxy_can_resolve_must_be_listed() {
    let (port, server) = serve_reply("HTTP/1.1 502 \r\n\r\n");
    let send = async |resolved| {
        let client = client_resolving(vec![]).with_proxy(proxy(port, "", resolved));
        client.send(get("https://api.shop.test")).await.unwrap_err()
    };
    let unlisted = send("").await;
    assert_eq!(unlisted.kind, EgressErrorKind::Dns);
    assert!(unlisted.message.ends_with("list the name in --proxy-resolves"), "{unlisted}");

    send("shop.test").await;
    assert!(finish(server).await.starts_with("CONNECT api.shop.test:443 "));
}

#[tokio::test]
async fn the_proxy_hears_nothing_of_a_refused_or_a_bypassing_call() {
    let ((listener, port), (target, server)) = (listen(), serve_reply(OK));
    for resolved in ["", "*"] {
        let strict =
            GuardedClient::new(Policy::default(), 64).with_proxy(proxy(port, "", resolved));
        for origin in ["https://127.0.0.1", "https://localhost", "http://localhost"] {
            let error = strict.send(get(&format!("{origin}:{target}"))).await.unwrap_err();
            assert_eq!(error.kind, EgressErrorKind::Blocked);
        }
    }
    client().with_proxy(proxy(port, "127.0.0.0/8", "")).send(post(target, "")).await.unwrap();
    assert!(!finish(server).await.contains(CREDENTIALS));
    assert_never_called(&listener);
}

#[tokio::test]
async fn a_proxy_that_is_down_is_named_as_the_cause() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind((LOCALHOST, 0).into()).unwrap();
    let (port, (target, target_port)) = (socket.local_addr().unwrap().port(), listen());
    let client = client().with_proxy(proxy(port, "", ""));
    let error = client.send(post(target_port, "")).await.unwrap_err();
    assert_eq!(error.kind, EgressErrorKind::Connect);
    assert!(error.message.starts_with("the proxy is out of reach: could not connect"), "{error}");
    assert_never_called(&target);
}
