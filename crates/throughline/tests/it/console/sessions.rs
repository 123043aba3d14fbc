//! Logging in, forged forms, and what a key's scopes open.

use super::*;
use crate::sources::ASLEEP;

const SECTIONS: [&str; 5] = ["/runs", "/approvals", "/workflows", "/events", "/subscriptions"];

#[test]
fn a_login_sets_a_guarded_cookie_and_leads_back_to_the_page() {
    let host = Host::start();
    let visitor = Browser::anonymous(&host);
    for section in SECTIONS {
        let login = format!("/login?next=%2Fconsole%2F{}", &section[1..]);
        assert_eq!(destination(&visitor.get(section)), login);
    }
    assert_eq!(host.get("/console/runs").status, 303, "a header is no session");
    let wrong = visitor.submit("/login", &[("key", "a-guess")]);
    assert_refused(&wrong, 403, "The API key is not known.");
    assert_eq!(wrong.header("set-cookie"), None);

    let log_in = |next| visitor.submit("/login", &[("key", Host::ADMIN_KEY), ("next", next)]);
    let reply = log_in("/console/runs?q=eu");
    assert_eq!(destination(&reply), "/runs?q=eu");
    let (value, attributes) = reply.header("set-cookie").unwrap().split_once("; ").unwrap();
    assert_eq!(attributes, "Path=/console; Max-Age=43200; HttpOnly; SameSite=Lax");
    assert_lacks(value, Host::ADMIN_KEY);
    for elsewhere in [
        "https://example.com/console/",
        "//example.com",
        "/console.example.com",
        "/console/\r\na: b",
    ] {
        assert_eq!(log_in(elsewhere).header("location"), Some("/console"));
    }
    assert_eq!(visitor.with("cookie", &format!("{value}A")).get("/runs").status, 303);
    host.restart();
    assert_eq!(destination(&visitor.with("cookie", value).get("")), "/runs");
}

#[test]
fn a_logout_ends_that_session_for_good_and_no_other() {
    let host = Host::start();
    let (leaving, staying) = (Browser::of(&host), Browser::of(&host));
    let logout = leaving.submit("/logout", &[]);
    assert_contains(logout.header("set-cookie").unwrap(), "=; Path=/console; Max-Age=0");
    leaving.assert_logged_out();
    assert_eq!(destination(&leaving.submit("/logout", &[])), "/login");
    host.restart();
    leaving.assert_logged_out();
    staying.page("/runs");
}

#[test]
fn a_login_ends_the_session_that_it_replaces() {
    let host = Host::start();
    let first = Browser::of(&host);
    assert_refused(&first.submit("/login", &[("key", "a-slip")]), 403, "not known");
    first.page("/runs");
    first.act("/login", &[("key", Host::ADMIN_KEY)]);
    first.assert_logged_out();
}

#[test]
fn a_session_ends_when_its_key_is_revoked_or_expires() {
    let host = Host::start();
    let key = host.post("/api/keys", json!({"role": "viewer", "expires_in": "1h"})).is(201);
    let browser = Browser::of(&host.with_api_key(text(&key["key"])));
    host.delete(&format!("/api/keys/{}", text(&key["id"]))).is(204);
    browser.assert_logged_out();

    let browser = Browser::of(&host.key(&["--name", "brief", "--expires-in", "1h"]));
    host.kill();
    host.database.execute("UPDATE $api_keys SET expires_at = 1 WHERE name = 'brief'");
    host.restart();
    browser.assert_logged_out();
}

#[test]
fn a_form_needs_its_own_sessions_token_and_this_origin() {
    let host = Host::start();
    let run = host.launch(ASLEEP, json!({}));
    let (admin, other) = (Browser::of(&host), Browser::of(&host));
    let forged = [
        Browser { csrf: String::new(), ..admin.clone() },
        Browser { csrf: other.csrf, ..admin.clone() },
        admin.with("sec-fetch-site", "same-site"),
        admin.with("origin", "https://example.com"),
        admin.with("origin", "null"),
    ];
    for browser in forged {
        for path in
            [&*page_of(&run), "/workflows/test", "/logout", "/subscriptions/sub_1", "/link/x"]
        {
            assert_refused(&browser.submit(path, &[("action", "cancel")]), 403, "another site");
        }
    }
    let from_elsewhere = Browser::anonymous(&host).with("sec-fetch-site", "cross-site");
    assert_refused(
        &from_elsewhere.submit("/login", &[("key", Host::ADMIN_KEY)]),
        403,
        "another site",
    );
    admin.page(&format!("{}?action=cancel&csrf={}", page_of(&run), admin.csrf));
    assert_eq!((run.status().as_str(), host.run_ids().len()), ("running", 1));
    admin.client.get("/runs").refused(401, "unauthenticated");

    admin.with("origin", &host.url()).act(&page_of(&run), &[("action", "cancel")]);
    assert_eq!(run.status(), "cancelled");
}

#[test]
fn a_key_gets_the_pages_and_actions_of_its_scopes_and_tenant() {
    let host = Host::start();
    let run = host.launch(ASLEEP, json!({}));
    let reader = Browser::of(&host.key(&["--scopes", "runs:read"]));
    let page = reader.page(&page_of(&run));
    assert_lacks(&page, r#"name="action""#);
    assert_contains(&page, "Shown to keys with the scope manifest:read");
    for section in &SECTIONS[2..] {
        assert_lacks(&page, &format!("/console{section}"));
        assert_refused(&reader.get(section), 403, "lacks the scope");
    }
    for action in ["cancel", "pause", "retry", "replay"] {
        assert_refused(
            &reader.submit(&page_of(&run), &[("action", action)]),
            403,
            "lacks the scope",
        );
    }
    assert_refused(&reader.submit("/workflows/test", &[]), 403, "runs:create");

    let stranger = Browser::of(&host.tenant("other"));
    assert_refused(&stranger.get(&page_of(&run)), 404, "no such run");
    assert_refused(&stranger.submit(&page_of(&run), &[("action", "cancel")]), 404, "no such run");
    assert_contains(&stranger.page(&format!("/runs?q={}", run.id)), "No run matches");
    assert_eq!(run.status(), "running");
}

#[test]
fn a_login_whose_cookie_the_browser_would_drop_says_where_to_go() {
    let host = Host::with_flags(&["--public-url", "https://flows.example"]);
    let browser = Browser::anonymous(&host).with("host", "node-1").with("origin", "http://node-1");
    let login = browser.submit("/login", &[("key", Host::ADMIN_KEY)]);
    assert_refused(&login, 400, "flows.example/console");
}

#[test]
fn every_address_is_under_the_public_urls_path() {
    let host = Host::with_flags(&["--public-url", "https://flows.example/base/"]);
    let run = host.launch(crate::sources::GATE, json!({})).suspended();
    let login = Browser::anonymous(&host).submit("/login", &[("key", Host::ADMIN_KEY)]);
    assert_eq!(login.header("location"), Some("/base/console"));
    let cookie = login.header("set-cookie").unwrap();
    assert!(cookie.contains("Path=/base/console;") && cookie.ends_with("; Secure"), "{cookie}");

    let admin = Browser::of(&host);
    let details =
        [&*page_of(&run), "/workflows/test", &link_page(&host, &run, "")].map(str::to_owned);
    for path in SECTIONS.into_iter().chain(details.iter().map(String::as_str)) {
        let page = admin.page(path);
        for address in
            ["href=\"", "src=\"", "action=\""].iter().flat_map(|at| all_between(&page, at, "\""))
        {
            assert!(
                address.starts_with(['#', '?']) || address.starts_with("/base/console"),
                "{address}"
            );
        }
    }
}

#[test]
fn a_wrong_address_gets_a_page_that_says_so() {
    let host = Host::start();
    host.register("test", ASLEEP);
    let admin = Browser::of(&host);
    for path in [
        "/nothing",
        "/runs/run_x",
        "/workflows/%00",
        "/events/%ff",
        "/subscriptions/x",
        "/workflows/test?revision=9",
    ] {
        assert_refused(&admin.get(path), 404, "Not found");
    }
    for path in ["/runs?status=done", "/runs?cursor=x", "/approvals?cursor=%26"] {
        assert_refused(&admin.get(path), 400, "That cannot be shown");
    }
    assert_refused(&admin.get("/events?source=%00"), 400, "cannot name an entity");
    assert_refused(&admin.get("/events?since=soon"), 400, "A time reads like");
    assert_contains(&admin.page("/runs?workflow=%00&q=%00"), "No run matches");
}

#[test]
fn pages_count_against_the_keys_rate_limit() {
    let host = Host::with_flags(&["--rate-limit", "3/1h"]);
    let admin = Browser::of(&host);
    host.get("/runs").is(200);
    admin.page("/runs");
    assert_refused(&admin.get("/runs"), 429, "too many requests");
    admin.act("/logout", &[]);
    admin.assert_logged_out();
}

#[test]
fn live_updates_have_a_bounded_allowance_of_their_own() {
    let host = Host::with_flags(&["--rate-limit", "3/1h"]);
    let admin = Browser::of(&host);
    let script = admin.with("throughline-live", "1");
    for _ in 0..10 {
        script.page("/runs");
    }
    let refused = (0..1000).map(|_| script.get("/runs")).find(|reply| reply.status != 200);
    assert_refused(&refused.unwrap(), 429, "too many requests");

    // Only reading a page is a live update.
    assert_eq!(script.get("/files/none").status, 404);
    assert_eq!(script.submit("/runs/none", &[("action", "pause")]).status, 404);
    let refused = admin.get("/runs");
    assert_refused(&refused, 429, "try again in");
    assert!(refused.header("retry-after").unwrap().parse::<u32>().unwrap() > 60);
}
