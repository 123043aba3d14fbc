//! Users' text stays text, and pages load nothing but the console's own files.

use super::*;

const MARKUP: &str = r#""'></title></textarea><xmp onclick=x>"#;

#[test]
fn markup_in_any_text_is_shown_and_not_obeyed() {
    let (host, endpoint) = (Host::start(), Mock::start());
    let workflow = json!({
        "description": MARKUP,
        "inputs": {"note": {"type": "string", "default": MARKUP, "description": MARKUP}},
        "steps": {
            "gate": {
                "type": "approval", "title": MARKUP, "description": MARKUP,
                "value": {MARKUP: MARKUP}, "actions": ["accept", "reject", "edit-accept"],
            },
            "ask": {"type": "input", "question": MARKUP, "schema": {"enum": [MARKUP]}},
        },
    });
    host.register("test", &workflow.to_string());
    let start =
        || host.create(json!({"workflowId": "test", "tags": [MARKUP], "inputs": {"note": MARKUP}}));
    let (rejected, waiting) = (start().suspended(), start().suspended());
    let decided = link_page(&host, &rejected, "");
    rejected.resolve("gate", json!({"action": "reject", "feedback": MARKUP})).is(200);
    let event = json!({"source": "shop", "type": "com.example.a.b", "subject": MARKUP, "data": {MARKUP: MARKUP}});
    let event = host.post("/api/events", event).is(201);
    let terms = json!({"source": "shop", "types": ["com.example.*"], "url": format!("{}#{MARKUP}", endpoint.url)});
    host.post("/api/subscriptions", terms).is(201);

    let admin = Browser::of(&host);
    let query: String = form_urlencoded::byte_serialize(MARKUP.as_bytes()).collect();
    let inbox = admin.page("/approvals");
    let links = all_between(&inbox, r#"href="/console/approvals/"#, "\"");
    let paths =
        ["/runs", "/workflows/test", "/approvals", "/events", "/subscriptions"].map(str::to_owned);
    let paths = paths.into_iter().chain(links.iter().map(|id| format!("/approvals/{id}"))).chain([
        page_of(&waiting),
        page_of(&rejected),
        decided,
        format!("/events/{}", text(&event["id"])),
        format!("/runs?q={query}&workflow={query}"),
        format!("/login?next={query}"),
    ]);
    let mut pages: Vec<_> = paths.map(|path| admin.page(&path)).collect();
    let refilled = [("action", "none"), ("comment", MARKUP), ("edited", MARKUP)];
    pages.push(admin.submit(&link_page(&host, &waiting, ""), &refilled).text);
    pages.push(admin.get(&format!("/workflows/{query}")).text);
    assert_eq!(pages.len(), 15);
    for page in pages {
        assert_contains(&page, "xmp");
        for live in ["<xmp", "\"'>", " style=", "<style", "<script>"] {
            assert_lacks(&page, live);
        }
    }
}

/// [`Reply`] checks the policy on every answer of the console.
#[test]
fn pages_are_never_cached_and_their_files_are_the_hosts_own() {
    let host = Host::start();
    let visitor = Browser::anonymous(&host);
    let login = visitor.get("/login");
    assert_eq!(login.header("cache-control"), Some("no-store"));
    assert_eq!(login.header("referrer-policy"), Some("same-origin"));
    let files = all_between(&login.text, "\"/console/assets", "\"");
    assert_eq!(files.len(), 3);
    for file in files {
        let reply = visitor.get(&format!("/assets{file}"));
        assert_contains(reply.header("cache-control").unwrap(), "immutable");
        assert_lacks(&reply.text.replace("http://www.w3.org/2000/svg", ""), "http");
    }
    assert_eq!(visitor.get("/assets/console.css?old").header("cache-control"), Some("no-cache"));
    assert_eq!(visitor.get("/assets/other.css").status, 404);
}
