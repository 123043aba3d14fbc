//! The client for the URLs that customers set.

use throughline_platform::egress::{Egress, EgressErrorKind, Policy, Proxy};

use crate::support::*;

fn proxy(port: u16, resolved: &str) -> Option<Proxy> {
    Proxy::new(&format!("http://127.0.0.1:{port}"), &[], &[resolved.to_owned()]).ok()
}

#[tokio::test]
async fn the_operators_idle_connection_does_not_carry_a_request_to_a_name() {
    let (port, server) = serve(|mut stream| [(); 2].map(|()| answer(&mut stream, OK).unwrap()));
    let operators = client_resolving(vec![vec![LOCALHOST]; 3]);
    let customers = operators.for_customers(Policy::default());
    let request = |path| get(&format!("http://inside.test:{port}/{path}"));
    operators.send(request("first")).await.unwrap();

    let refusal = customers.send(request("customers")).await.unwrap_err();
    assert_eq!(refusal.kind, EgressErrorKind::Blocked);
    assert!(!refusal.message.contains("127.0.0.1"), "{refusal}");
    let secure = format!("https://inside.test:{port}").parse().unwrap();
    assert_eq!(customers.check(&secure).await, Err(refusal));

    operators.send(request("second")).await.unwrap();
    assert!(finish(server).await[1].starts_with("GET /second "));
}

#[tokio::test]
async fn the_proxy_is_not_asked_for_a_private_name_nor_for_one_that_only_it_knows() {
    let (listener, port) = listen();
    for (found, resolved, kind) in [
        (vec![vec![LOCALHOST]], "", EgressErrorKind::Blocked),
        (vec![vec![LOCALHOST]], "*", EgressErrorKind::Blocked),
        (vec![], "inside.test", EgressErrorKind::Dns),
    ] {
        let operators = client_resolving(found).with_proxy(proxy(port, resolved));
        let customers = operators.for_customers(Policy::default());
        let error = customers.send(get("https://db.inside.test")).await.unwrap_err();
        assert_eq!(error.kind, kind);
        assert!(!error.message.contains("proxy") && !error.message.contains("127."), "{error}");
    }
    assert_never_called(&listener);
}

#[tokio::test]
async fn a_request_goes_through_the_proxy_whose_refusal_is_not_shown() {
    let (port, server) = serve_reply("HTTP/1.1 407 \r\ncontent-length: 0\r\n\r\n");
    let customers =
        client_resolving(vec![]).with_proxy(proxy(port, "*")).for_customers(Policy::default());
    let error = customers.send(get("https://shop.test")).await.unwrap_err();
    assert_eq!(error.message, "the request to shop.test failed");
    assert!(finish(server).await.starts_with("CONNECT shop.test:443 "));
}
