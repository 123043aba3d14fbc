//! The policy as a pure function of URLs and addresses.

use super::*;

fn allowing(ranges: &str) -> Policy {
    Policy::new(ranges.split_whitespace().map(|range| range.parse().unwrap()).collect())
}

fn addresses(list: &str) -> Vec<IpAddr> {
    list.split_whitespace().map(|address| address.parse().unwrap()).collect()
}

#[track_caller]
fn assert_passes(policy: &Policy, url: &str) {
    assert_eq!(policy.check_url(&url.parse().unwrap()), Ok(()), "{url}");
}

#[track_caller]
fn refused(policy: &Policy, url: &str) -> String {
    let error = policy.check_url(&url.parse().unwrap()).expect_err(url);
    assert_eq!(error.kind, Blocked, "{url}");
    error.message
}

#[test]
fn https_to_a_public_host_passes() {
    for host in ["example.com", "11.0.0.1", "[2003::1]", "notlocalhost", "localhost.example.com"] {
        assert_passes(&Policy::default(), &format!("https://{host}/hook"));
    }
}

#[test]
fn every_spelling_of_loopback_is_refused_until_it_is_allowed() {
    let spellings = "127.0.0.1 127.0.0.1. 127.1 2130706433 0x7f000001 0177.0.0.1 0x7f.0.1
        %31%32%37.0.0.1 １２７。０。０。１ example.com@127.0.0.1 [::ffff:127.0.0.1]
        [0:0:0:0:0:FFFF:7F00:1] localhost LOCALHOST. app.localhost localhost.localdomain";
    for host in spellings.split_whitespace() {
        let url = format!("https://{host}/");
        let message = refused(&Policy::default(), &url);
        assert!(message.ends_with("--allow-egress 127.0.0.1/32"), "{url}: {message}");
        assert_passes(&allowing("127.0.0.1/32"), &url);
    }
}

#[test]
fn the_range_in_a_refusal_can_be_pasted() {
    let urls = "http://10.1.2.3 http://11.0.0.1 https://[fd00::1] http://[::1] https://0
        https://[64:ff9b::10.0.0.1] https://metadata.google.internal";
    for url in urls.split_whitespace() {
        let message = refused(&Policy::default(), url);
        assert_passes(&allowing(message.split_once("--allow-egress ").unwrap().1), url);
    }
}

#[test]
fn an_allowed_range_opens_nothing_beside_it() {
    let policy = allowing("10.1.0.0/16");
    assert_passes(&policy, "http://10.1.0.0");
    assert_passes(&policy, "https://10.1.255.255");
    for host in ["10.0.255.255", "10.2.0.0", "localhost", "[64:ff9b::10.1.0.1]", "[::10.1.0.1]"] {
        refused(&policy, &format!("https://{host}"));
    }
    refused(&allowing("::/0"), "https://[::ffff:10.1.0.1]");
}

#[test]
fn plain_http_needs_an_allowed_range_even_for_a_public_host() {
    assert!(refused(&Policy::default(), "http://example.com").contains("use https"));

    let policy = allowing("10.0.0.0/8");
    let public = addresses("11.0.0.1");
    assert_passes(&policy, "http://example.com");
    assert_eq!(policy.admit(Scheme::Https, "example.com", &public).unwrap(), public);
    assert_eq!(
        policy.admit(Scheme::Http, "example.com", &public).unwrap_err().message,
        "refused to call example.com over plain http; \
         use https, or allow it with --allow-egress 11.0.0.1/32"
    );
}

#[test]
fn other_schemes_are_refused_without_quoting_the_url() {
    for url in ["ftp://example.com", "ws://example.com", "file:///x", "user:password@example.com"] {
        let message = refused(&allowing("0.0.0.0/0 ::/0"), url);
        assert_eq!(message, "the URL must start with https:// or http://");
    }
}

#[test]
fn only_the_permitted_addresses_of_a_name_are_kept() {
    let admit = |ranges, list| allowing(ranges).admit(Scheme::Https, "host", &addresses(list));
    assert_eq!(admit("127.0.0.1/32", "::1 127.0.0.1"), Ok(addresses("127.0.0.1")));
    assert_eq!(admit("::1/128", "127.0.0.1 ::1"), Ok(addresses("::1")));
    assert_eq!(admit("", "2003::1 10.0.0.1 11.0.0.1"), Ok(addresses("2003::1 11.0.0.1")));
    assert!(admit("", "::1 127.0.0.1").unwrap_err().message.ends_with(" 127.0.0.1/32"));
    assert_eq!(admit("", "").unwrap_err().kind, Dns);
}
