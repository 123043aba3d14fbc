//! The guarded client against listeners that each test opens on loopback.

#![cfg(test)]

mod customers;
mod http2;
mod proxy;
mod support;
mod transfers;

use std::io::Read;
use std::net::{IpAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use support::*;
use throughline_platform::egress::{EgressErrorKind, GuardedClient, Policy};

#[tokio::test]
async fn an_allowed_host_gets_the_request_and_its_reply_comes_back() {
    for host in ["127.0.0.1", "localhost"] {
        let (port, server) = serve_reply("HTTP/1.1 201 Created\r\nx-reply: yes\r\n\r\nmade");
        let mut request = get(&format!("http://{host}:{port}/hook?n=1"));
        (request.method, request.body) = (Method::POST, "héllo".into());
        request.headers.insert("x-request", "yes".parse().unwrap());

        let reply = client().send(request).await.unwrap();

        assert_eq!(reply.status, 201);
        assert_eq!(reply.headers["x-reply"], "yes");
        assert_eq!(reply.body.unwrap(), "made");
        let seen = server.join().unwrap();
        let agent = concat!("user-agent: Throughline/", env!("CARGO_PKG_VERSION"));
        for line in ["POST /hook?n=1 HTTP/1.1", "x-request: yes", agent, "héllo"] {
            assert!(seen.lines().any(|seen| seen == line), "{line} is not in {seen}");
        }
    }
}

#[tokio::test]
async fn a_urls_user_and_password_go_as_basic_authentication_unless_a_header_says_otherwise() {
    for (own, sent) in [(None, "Basic YW5uOnBAc3M="), (Some("Bearer own"), "Bearer own")] {
        let (port, server) = serve_reply(OK);
        let mut request = get(&format!("http://ann:p%40ss@127.0.0.1:{port}/path#fragment"));
        request.headers.extend(own.map(|own| (http::header::AUTHORIZATION, own.parse().unwrap())));
        client().send(request).await.unwrap();

        let request = server.join().unwrap();
        let mut lines: Vec<_> = request.lines().filter(|line| !line.starts_with("user-")).collect();
        lines.sort_unstable();
        let (authorization, host) =
            (format!("authorization: {sent}"), format!("host: 127.0.0.1:{port}"));
        assert_eq!(lines, ["", "GET /path HTTP/1.1", "accept: */*", &authorization, &host]);
    }
}

#[tokio::test]
async fn a_refused_host_is_never_connected_to() {
    let (listener, port) = listen();
    let client = GuardedClient::new(Policy::default(), 64);
    for host in ["127.0.0.1", "localhost"] {
        let url = format!("http://user:password@{host}:{port}/path?token=secret");
        let error = client.send(get(&url)).await.unwrap_err();
        assert_eq!(error.kind, EgressErrorKind::Blocked);
        assert_eq!(
            error.message,
            format!(
                "refused to call {host}: 127.0.0.1 is a loopback address; \
                 allow it with --allow-egress 127.0.0.1/32"
            )
        );
    }
    assert_never_called(&listener);
}

// Only Linux has a second IPv4 loopback address without being set up for it.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_connection_goes_only_to_an_address_that_was_checked_for_it() {
    let (port, _server) = serve_reply("HTTP/1.1 204 No Content\r\nconnection: close\r\n\r\n");
    let other = IpAddr::from([127, 0, 0, 2]);
    let out_of_bounds = TcpListener::bind((other, port)).unwrap();
    let client = client_resolving(vec![vec![other, LOCALHOST], vec![other]]);
    let request = get(&format!("http://shop.test:{port}"));

    assert_eq!(client.send(request.clone()).await.unwrap().status, 204);
    assert_eq!(client.send(request).await.unwrap_err().kind, EgressErrorKind::Blocked);
    assert_never_called(&out_of_bounds);
}

#[tokio::test]
async fn a_name_that_does_not_resolve_is_a_dns_fault() {
    let error = client_resolving(vec![]).send(get("http://shop.test/secret")).await.unwrap_err();
    assert_eq!(error.kind, EgressErrorKind::Dns);
    assert_eq!(error.message, "could not resolve shop.test: no such name");
}

#[tokio::test]
async fn a_redirect_is_returned_and_not_followed() {
    let (target, target_port) = listen();
    let location = format!("http://127.0.0.1:{target_port}/");
    let (port, _server) = serve_reply(&format!("HTTP/1.1 307 \r\nlocation: {location}\r\n\r\n"));

    let reply = client().send(get(&format!("http://127.0.0.1:{port}"))).await.unwrap();

    assert_eq!(reply.status, 307);
    assert_eq!(reply.headers["location"], location);
    assert_never_called(&target);
}

#[tokio::test]
async fn a_body_is_kept_up_to_the_limit_and_not_awaited_past_it() {
    for (rest, expected) in [
        ("content-length: 8\r\n\r\n12345678", Some("12345678")),
        ("content-length: 9\r\n\r\n1", None),
        ("transfer-encoding: chunked\r\n\r\n4\r\n1234\r\n4\r\n5678\r\n0\r\n\r\n", Some("12345678")),
        ("transfer-encoding: chunked\r\n\r\n4\r\n1234\r\n5\r\n56789\r\n", None),
    ] {
        // The stream is returned, so that it stays open while the client decides.
        let (port, _server) = serve(move |mut stream| {
            answer(&mut stream, &format!("HTTP/1.1 200 OK\r\n{rest}")).unwrap();
            stream
        });
        let reply = client().send(get(&format!("http://127.0.0.1:{port}"))).await.unwrap();
        assert_eq!(reply.status, 200);
        assert_eq!(reply.body, expected.map(Into::into), "{rest}");
    }
}

#[tokio::test]
async fn idle_connections_are_closed_once_there_are_more_than_the_limit() {
    let client = GuardedClient::new(loopback_allowed(), 1);
    let mut servers = Vec::new();
    for _ in 0..4 {
        let (port, server) = serve(|mut stream| {
            answer(&mut stream, OK).unwrap();
            // Well before the pool would close it for being idle.
            stream.set_read_timeout(Some(Duration::from_secs(25))).unwrap();
            stream.read(&mut [0]).ok()
        });
        client.send(get(&format!("http://127.0.0.1:{port}"))).await.unwrap();
        servers.push(server);
    }
    for server in servers.drain(..3) {
        assert_eq!(finish(server).await, Some(0));
    }
    assert!(!servers[0].is_finished());
}

#[tokio::test]
async fn a_head_is_taken_up_to_the_limits_and_refused_by_name_past_them() {
    for (count, bytes, is_taken) in
        [(99, 660, true), (1, 66_000, false), (20, 20_000, false), (100, 1, false)]
    {
        let headers = format!("x: {}\r\n", "y".repeat(bytes)).repeat(count);
        let reply = format!("HTTP/1.1 200 OK\r\n{headers}content-length: 0\r\n\r\n");
        let (port, _server) = serve(move |mut stream| drop(answer(&mut stream, &reply)));
        let sent = client().send(get(&format!("http://127.0.0.1:{port}"))).await;
        let refusal = "the reply from 127.0.0.1 has over 100 headers, or 64 KiB of them";
        assert_eq!(
            sent.err().map(|error| error.message).as_deref(),
            (!is_taken).then_some(refusal)
        );
    }
}

#[tokio::test]
async fn a_cut_reply_is_a_broken_connection_that_names_only_the_host() {
    for cut in [
        "",
        "HTTP/1.1 200 OK\r\ncontent-length: 8\r\n\r\n1234",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n4\r\n1234\r\n",
    ] {
        let (port, _server) = serve_reply(cut);
        let url = format!("http://secret:secret@127.0.0.1:{port}/secret?secret");
        let error = client().send(get(&url)).await.unwrap_err();
        assert_eq!(error.kind, EgressErrorKind::Broken);
        assert!(error.message.starts_with("no complete reply came from 127.0.0.1: "), "{error}");
        assert!(!error.message.contains("secret"), "{error}");
    }
}

#[tokio::test]
async fn a_port_that_is_not_listening_is_a_connect_fault() {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind((LOCALHOST, 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let error = client().send(get(&url)).await.unwrap_err();
    assert_eq!(error.kind, EgressErrorKind::Connect);
    assert!(error.message.starts_with("could not connect to 127.0.0.1: "), "{error}");
}

#[tokio::test]
async fn a_url_too_long_to_send_is_refused() {
    let (listener, port) = listen();
    let url = format!("http://127.0.0.1:{port}/{}", "secret".repeat(20_000));
    let error = client().send(get(&url)).await.unwrap_err();
    assert_eq!(error.kind, EgressErrorKind::Blocked);
    assert!(!error.message.contains("secret"));
    assert_never_called(&listener);
}

#[tokio::test]
async fn requests_in_a_row_share_one_connection() {
    let (port, server) = serve(|mut stream| [(); 3].map(|()| answer(&mut stream, OK).unwrap()));
    let client = client();
    for n in 0..3 {
        client.send(get(&format!("http://127.0.0.1:{port}/{n}"))).await.unwrap();
    }
    assert!(server.join().unwrap()[2].starts_with("GET /2 "));
}

#[tokio::test]
async fn the_body_decides_a_requests_length_whatever_its_headers_say() {
    for (method, body) in [(Method::POST, ""), (Method::POST, "four"), (Method::DELETE, "four")] {
        let (port, server) = serve_reply(OK);
        let mut request = get(&format!("http://127.0.0.1:{port}"));
        (request.method, request.body) = (method, body.into());
        request.headers.insert("content-length", 1.into());
        request.headers.insert("transfer-encoding", "chunked".parse().unwrap());
        client().send(request).await.unwrap();

        let seen = server.join().unwrap();
        assert!(seen.contains(&format!("content-length: {}\r\n", body.len())), "{seen}");
        assert!(seen.ends_with(body) && !seen.contains("chunked"), "{seen}");
    }
}

#[tokio::test]
async fn dropping_a_call_closes_its_connection() {
    let (arrived, arrival) = tokio::sync::oneshot::channel();
    let (port, server) = serve(|mut stream| {
        answer(&mut stream, "").unwrap();
        arrived.send(()).unwrap();
        stream.read(&mut [0]).unwrap()
    });
    let client = client();
    tokio::select! {
        reply = client.send(get(&format!("http://127.0.0.1:{port}"))) => panic!("{reply:?}"),
        _ = arrival => {}
    }
    assert_eq!(finish(server).await, 0);
}

/// Trust and proxies come from the environment, so this test runs itself as a child process.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn https_trusts_ssl_cert_file_and_uses_no_proxy() {
    if let Ok(url) = std::env::var("EGRESS_TEST_URL") {
        let allowed = std::env::var("EGRESS_TEST_ALLOW").unwrap().parse().into_iter().collect();
        match GuardedClient::new(Policy::new(allowed), 64).send(get(&url)).await {
            Ok(reply) => println!("replied {}", reply.status),
            Err(error) => println!("{:?}: {error}", error.kind),
        }
        return;
    }

    let certify = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let identity = certify();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
    #[expect(deprecated, reason = "the client uses ring too")]
    let provider = rustls::crypto::ring::default_provider();
    let config = rustls::ServerConfig::builder_with_provider(provider.into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![identity.cert.der().clone()], key).unwrap());
    let (trusted, stranger) = (identity.cert.pem(), certify().cert.pem());
    let (proxy, proxy_port) = listen();

    for (host, allowed, roots, expected) in [
        ("localhost", "127.0.0.1/32", &*trusted, "replied 200"),
        ("localhost", "", &trusted, "Blocked: refused to call localhost"),
        ("127.0.0.1", "", &trusted, "Blocked: refused to call 127.0.0.1"),
        ("127.0.0.1", "127.0.0.1/32", &trusted, "Tls: TLS failed with 127.0.0.1: invalid peer"),
        ("localhost", "127.0.0.1/32", &stranger, "Tls: TLS failed with localhost: invalid peer"),
        ("localhost", "127.0.0.1/32", "", "Tls: cannot verify localhost: unexpected error: No CA"),
    ] {
        let tls = rustls::ServerConnection::new(config.clone()).unwrap();
        let (port, _server) = serve(|tcp| answer(&mut rustls::StreamOwned::new(tls, tcp), OK));
        let roots_file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&roots_file, roots).unwrap();

        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "https_trusts_ssl_cert_file_and_uses_no_proxy", "--nocapture"])
            .env_clear()
            .env("EGRESS_TEST_URL", format!("https://{host}:{port}"))
            .env("EGRESS_TEST_ALLOW", allowed)
            .env("SSL_CERT_FILE", roots_file.path())
            .env("ALL_PROXY", format!("http://127.0.0.1:{proxy_port}"))
            .output()
            .unwrap();

        let printed = String::from_utf8(child.stdout).unwrap();
        assert!(printed.contains(expected), "expected {expected} in {printed}");
    }
    assert_never_called(&proxy);
}

#[tokio::test]
async fn an_idle_connection_is_closed_after_a_while() {
    let (port, server) = serve(|mut stream| answer(&mut stream, OK).map(|_| stream).unwrap());
    let client = client();
    client.send(post(port, "")).await.unwrap();
    let mut stream = finish(server).await;
    tokio::time::pause();
    tokio::time::sleep(Duration::from_secs(31)).await;
    assert_eq!(stream.read(&mut [0]).unwrap(), 0);
}
