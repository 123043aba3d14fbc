//! `GET /eep/events` over published events: who sees which, when a cursor is gone, and the quota.

use super::helpers::*;

/// Asserts the `410`, and returns the oldest event that it names.
#[track_caller]
fn gone(client: &Client, query: &str) -> Value {
    let reply = client.get(&format!("/eep/events?{query}"));
    let problem = reply.refused(410, "retention_window_exceeded").json();
    assert_eq!(problem["type"], "urn:eep:problem:retention_window_exceeded");
    problem.get("oldest_retained_event_id").unwrap().clone()
}

#[test]
fn a_cursor_comes_only_while_events_remain() {
    let host = publisher();
    let all = [publish_many(&host, 1000), publish_many(&host, 1)].concat();
    let page = |query: &str| {
        let page = host.get(&format!("/eep/events?{query}")).is(200);
        (ids(items(&page["events"])), page.get("next_cursor").map(|id| text(id).to_owned()))
    };
    let ending_at = |last: usize| (all[..=last].to_vec(), Some(all[last].clone()));
    assert_eq!(page(""), ending_at(99));
    assert_eq!(page("limit=5000"), ending_at(999));
    assert_eq!(page(&format!("since={}&limit=2", all[998])), (all[999..].to_vec(), None));
    assert_eq!(page(&format!("until={}&limit=2", all[2])), ending_at(1));
    assert_eq!(page(&format!("until={}&limit=3", all[2])), (all[..3].to_vec(), None));
    assert_eq!(page(&format!("since={}&until={}", all[5], all[2])), (vec![], None));
    let misnamed = host.get(&format!("/eep/events?cursor={}", all[99]));
    misnamed.refused(400, "invalid_request").saying("`since`");
}

#[test]
fn a_confined_key_pages_through_its_own_entities_alone() {
    let host = publisher();
    let from = |source| publish_with(&host, json!({"source": source}));
    let [hidden, first, second, third, last_hidden] =
        ["depot", "shop", "till", "shop", "depot"].map(from);
    let ada = customer(&host, "ada", "shop");

    let page = ada.get("/eep/events?limit=2").is(200);
    assert_eq!(ids(items(&page["events"])), [&*first, &third]);
    assert_eq!(page.get("next_cursor"), None, "hidden events are not further events");
    ada.get("/eep/events?source=depot").is(403);
    for query in [format!("since={hidden}"), format!("until={last_hidden}")] {
        assert_eq!(gone(&ada, &query), first);
    }
    let both = host.key(&["--source", "shop", "--source", "till"]);
    assert_eq!(ids(&history(&both, "")), [first, second, third]);
}

#[test]
fn another_tenant_sees_nothing() {
    let host = publisher();
    let (id, other) = (publish(&host), host.tenant("other"));
    assert!(history(&other, "").is_empty() && history(&other, "source=shop").is_empty());
    other.get(&format!("/eep/events?source={SHOP_DID}")).refused(404, "not_found");
    assert_eq!(gone(&other, &format!("since={id}")), Value::Null);
}

#[test]
fn only_the_newest_pruned_cursor_still_works() {
    let host = publisher();
    let ada = customer(&host, "ada", "shop");
    let old = publish_many(&host, 2);
    let depot = publish_with(&host, json!({"source": "depot"}));
    prune_feed(&host);
    let (older, newest) = (format!("since={}", old[0]), format!("since={}", old[1]));
    assert_eq!(gone(&ada, &older), Value::Null);
    assert_eq!(ada.get(&format!("/eep/events?{newest}")).is(200), json!({"events": []}));

    let fresh = publish_many(&host, 2);
    assert_eq!(ids(&history(&ada, &newest)), fresh);
    assert_eq!(ids(&history(&host, &format!("source=shop&{newest}"))), fresh);
    assert_eq!(ids(&history(&host, &format!("since={depot}"))), fresh);
    assert_eq!(gone(&host, &newest), fresh[0], "the depot's event came after it");
    for query in [older, format!("since={depot}"), format!("until={}", old[1])] {
        assert_eq!(gone(&ada, &query), fresh[0]);
    }

    prune_feed(&host);
    assert_eq!(gone(&ada, &newest), Value::Null, "events after it have been pruned since");
}

#[test]
fn the_quota_is_reported_in_every_spelling_and_then_refuses() {
    let host = publisher_with(&["--history-quota", "2"]);
    let number = |reply: &Reply, name| reply.header(name).unwrap().parse::<u64>().unwrap();
    let check = |reply: &Reply, remaining| {
        let seconds = number(reply, "ratelimit-reset");
        assert!((3500..=3600).contains(&seconds), "{reply:#?}");
        let state = format!("\"history\"; r={remaining}; t={seconds}");
        assert_eq!(reply.header("ratelimit"), Some(&*state));
        assert_eq!(reply.header("ratelimit-policy"), Some("\"history\"; q=2; w=3600"));
        for (limit, left) in [
            ("ratelimit-limit", "ratelimit-remaining"),
            ("x-ratelimit-limit", "x-ratelimit-remaining"),
        ] {
            assert_eq!((number(reply, limit), number(reply, left)), (2, remaining));
        }
    };
    for remaining in [1, 0] {
        let reply = host.get("/eep/events");
        reply.is(200);
        check(&reply, remaining);
    }

    let reply = host.get("/eep/events");
    let problem = reply.refused(429, "rate_limited").json();
    check(&reply, 0);
    assert_eq!(problem["type"], "https://eep.dev/problems/rate-limited");
    assert_eq!(problem["retry_after_seconds"], number(&reply, "retry-after"));
    assert!(text(&problem["did_rate_limit_key"]).starts_with("did:web:events.example:"));
    assert!((16..=512).contains(&text(&problem["signed_challenge"]).len()));
    let reset = span(&json!("1970-01-01T00:00:00Z"), &problem["window_reset_at"]);
    assert!(reset.as_secs().abs_diff(number(&reply, "x-ratelimit-reset")) <= 1);

    let list = host.get("/eep/subscriptions");
    list.is(200);
    check(&list, 0);
    customer(&host, "ada", "shop").get("/eep/events").is(200);
}
