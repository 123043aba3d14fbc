use super::*;

fn list(entries: &str) -> Vec<String> {
    entries.split(',').map(String::from).collect()
}

/// The route to `url` under a policy that allows 10.0.0.0/8 and 127.0.0.1.
fn route(bypassed: &str, resolved: &str, url: &str, found: &str) -> String {
    let proxy = Proxy::new("http://proxy.test:3128", &list(bypassed), &list(resolved)).unwrap();
    let policy = Policy::new(vec!["10.0.0.0/8".parse().unwrap(), "127.0.0.1/32".parse().unwrap()]);
    let origin = Origin::of(&url.parse().unwrap()).unwrap();
    let found: Vec<_> = found.split_whitespace().map(|address| address.parse().unwrap()).collect();
    match proxy.route(&policy, &origin, &found) {
        Ok(Route::Direct(addresses)) => format!("direct {addresses:?}"),
        Ok(Route::Tunnel(_, targets)) => format!("tunnel {}", targets.join(" ")),
        Ok(Route::Forward(_)) => "forward".to_owned(),
        Err(error) => format!("{:?}", error.kind),
    }
}

#[test]
fn the_proxy_is_asked_only_for_checked_addresses() {
    for (url, found, expected) in [
        ("https://a.test", "2600::1 192.168.0.1 8.8.8.8", "tunnel 8.8.8.8:443 [2600::1]:443"),
        ("https://a.test", "169.254.169.254", "Blocked"),
        ("https://a.test", "", "Dns"),
        ("https://8.8.8.8:8443", "8.8.8.8", "tunnel 8.8.8.8:8443"),
        ("http://a.test", "10.0.0.1", "tunnel 10.0.0.1:80"),
        ("http://a.test", "8.8.8.8", "Blocked"),
        ("http://10.0.0.1", "10.0.0.1", "forward"),
        ("http://192.168.0.1", "192.168.0.1", "Blocked"),
        ("http://localhost", "::1 127.0.0.1", "direct [127.0.0.1]"),
    ] {
        assert_eq!(route("", "other.test", url, found), expected, "{url} at {found}");
    }
}

#[test]
fn a_name_goes_to_the_proxy_only_if_nothing_known_of_it_is_refused() {
    for (url, found, expected) in [
        ("https://a.test", "", "tunnel a.test:443"),
        ("https://a.test", "8.8.8.8", "tunnel a.test:443"),
        ("https://a.test", "8.8.8.8 192.168.0.1", "Blocked"),
        ("https://metadata.google.internal", "", "Blocked"),
        ("https://a.localhost", "", "Blocked"),
        ("https://192.168.0.1", "192.168.0.1", "Blocked"),
        ("http://a.test", "10.0.0.1", "forward"),
        ("http://a.test", "10.0.0.1 8.8.8.8", "Blocked"),
        ("http://a.test", "", "Blocked"),
    ] {
        assert_eq!(route("", "*", url, found), expected, "{url} at {found}");
    }
}

#[test]
fn listed_domains_and_ranges_bypass_the_proxy_but_not_the_guard() {
    for resolved in ["", "*"] {
        for bypassed in ["*", "b.test", ".B.test", "x.test, *.b.test", "10.0.0.1", "10.0.0.0/24"] {
            let route = |found| route(bypassed, resolved, "https://a.b.test.", found);
            assert_eq!(route("192.168.0.1 10.0.0.1"), "direct [10.0.0.1]", "{bypassed}");
            assert_eq!(route("192.168.0.1"), "Blocked");
        }
    }
    assert_eq!(
        route("b.test,10.1.0.0/16", "", "https://ab.test", "10.0.0.1"),
        "tunnel 10.0.0.1:443"
    );
}

#[test]
fn a_bad_setting_is_refused_and_a_password_is_never_shown() {
    for url in ["proxy:3128", "socks5://proxy", "http://ann:12/3@proxy", "http://ann:1#2@proxy"] {
        assert_eq!(Proxy::new(url, &[], &[]).unwrap_err(), ProxyError::Url);
    }
    let url = "http://ann:hunter2@proxy";
    for entry in ["a.test:80", "10.0.0.0/33", "a*.test", "http://a.test"] {
        let error = Proxy::new(url, &list(entry), &[]).unwrap_err();
        assert_eq!(error, ProxyError::Bypassed(entry.to_owned()));
    }
    let error = Proxy::new(url, &[], &list("10.0.0.0/8")).unwrap_err();
    assert_eq!(error, ProxyError::Resolved("10.0.0.0/8".to_owned()));
    let shown = format!("{:?}", Proxy::new(url, &[], &[]).unwrap());
    assert!(!shown.contains("hunter2") && !shown.contains("Basic"), "{shown}");
}
