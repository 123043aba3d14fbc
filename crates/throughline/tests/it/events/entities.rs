//! Entities as their operator sets them and as EEP's Layer 1 shows them.

use crate::sources::NOOP;
use crate::support::*;

const SHOP: &str = "/u/default/shop";

fn put(client: &Client, name: &str, body: Value) -> Reply {
    client.put(&format!("/api/entities/{name}"), &body.to_string())
}

fn host_with_a_public_shop() -> (Host, Value) {
    let host = Host::start();
    let profile = json!({"title": "The shop", "event_types": ["com.shop.order.*"]});
    let shop = put(&host, "shop", json!({"visibility": "public", "profile": profile})).is(201);
    (host, shop)
}

/// Gets a URL that the host has given out.
fn follow(client: &Client, url: &str) -> Reply {
    client.get(url.strip_prefix(&client.url()).unwrap())
}

#[test]
fn a_put_makes_an_entity_replaces_all_of_it_and_survives_a_crash() {
    let host = Host::start();
    host.get("/api/entities/shop").refused(404, "not_found");
    let profile = r#"{"z":123456789012345678901234567890,"a":"\u0000é","n":1.10}"#;
    let body = format!(r#"{{"visibility":"public","profile":{profile}}}"#);
    assert_eq!(host.put("/api/entities/shop", &body).is(201)["visibility"], "public");
    host.restart();
    assert_contains(&host.get("/api/entities/shop").text, profile);
    assert_contains(&host.anonymous().get(SHOP).text, profile);

    let cleared = put(&host, "shop", json!({})).is(200);
    assert_eq!((&cleared["visibility"], &cleared["profile"]), (&json!("private"), &Value::Null));
    assert_eq!(host.get("/api/entities/shop").is(200), cleared);
    host.anonymous().get(SHOP).refused(404, "not_found");
}

#[test]
fn a_repeated_put_does_not_undo_a_later_one() {
    let host = Host::start();
    let (keyed, public) = (host.keyed(&fresh_key()), json!({"visibility": "public"}));
    let first = put(&keyed, "shop", public.clone()).is(201);
    put(&host, "shop", json!({"visibility": "private"})).is(200);
    let again = put(&keyed, "shop", public.clone());
    assert!(again.is_replay() && again.is(201) == first);
    assert_eq!(host.get("/api/entities/shop").is(200)["visibility"], "private");
    assert_eq!(put(&keyed, "other", public).json()["error"], "idempotency_key_mismatch");
}

#[test]
fn the_list_pages_through_the_tenants_own_entities_for_an_admin() {
    let (host, _) = host_with_a_public_shop();
    host.register("flow", NOOP);
    host.post("/api/events", json!({"source": "app", "type": "com.shop.began"})).is(201);
    put(&host.tenant("other"), "theirs", json!({"visibility": "public"})).is(201);

    let first = host.get("/api/entities?limit=2").is(200);
    let last = host.get(&format!("/api/entities?cursor={}", text(&first["nextCursor"]))).is(200);
    let all = items(&first["entities"]).iter().chain(items(&last["entities"]));
    let all: Vec<_> = all.map(|item| (text(&item["name"]), text(&item["visibility"]))).collect();
    assert_eq!(all, [("app", "private"), ("flow", "private"), ("shop", "public")]);
    assert!(last.get("nextCursor").is_none());

    let reader = host.key(&["--scopes", "read:events,read:gates,write:gates,events:publish"]);
    reader.get("/api/entities").refused(403, "forbidden");
    reader.get("/api/entities/shop").refused(403, "forbidden");
    put(&reader, "shop", json!({})).refused(403, "forbidden");
    reader.put("/eep/gates/shop", "{}").refused(404, "not_found");
}

#[test]
fn gates_stay_until_a_put_names_them() {
    let (host, _) = host_with_a_public_shop();
    let gates = json!({"default_tier": "open", "tiers": {
        "open": {"requirements": [], "access": ["events.order.*"]},
    }});
    put(&host, "shop", json!({"visibility": "public", "gates": gates})).is(200);
    let retitled = json!({"visibility": "public", "profile": {"title": "New"}});
    assert_eq!(put(&host, "shop", retitled).is(200)["gates"], gates);
    assert_eq!(host.anonymous().get(SHOP).status, 403);
    put(&host, "shop", json!({"visibility": "public", "gates": null})).is(200);
    host.anonymous().get(SHOP).is(200);
}

#[test]
fn a_wrong_entity_is_refused_with_its_cause_and_changes_nothing() {
    let (host, shop) = host_with_a_public_shop();
    let gated_by = |requirement: Value| {
        json!({"gates": {"default_tier": "open", "tiers": {
            "open": {"requirements": [], "access": ["profile.*"]},
            "paid": {"requirements": [requirement], "access": ["*"]},
        }}})
    };
    let deep = (0..70).fold(json!(1), |inner, _| json!({"a": inner}));
    for (body, cause) in [
        (json!({"visibilty": "public"}), "`visibility`"),
        (json!({"visibility": "open"}), "`private` or `public`"),
        (json!({"profile": "text"}), "must be an object"),
        (json!({"profile": {"bio": "x".repeat(16 << 10)}}), "16 KiB"),
        (json!({"profile": deep}), "nests deeper"),
        (json!({"profile": {"event_types": "com.shop.*"}}), "array of patterns"),
        (json!({"profile": {"event_types": ["all orders"]}}), "not a pattern"),
        (json!({"gates": {}}), "tiers"),
        (gated_by(json!({"type": "payment"})), "cannot be verified"),
        (gated_by(json!({"type": "credential", "credential_type": "A"})), "public key"),
        (gated_by(json!({"type": "allowlist", "dids": ["ada"]})), "not a DID"),
    ] {
        put(&host, "shop", body).invalid().saying(cause);
    }
    assert_eq!(put(&host, "a%20b", json!({})).invalid().details()["field"], "name");
    assert_eq!(host.get("/api/entities/shop").is(200), shop);
}

#[test]
fn every_address_in_the_manifest_answers() {
    let host = Host::start();
    let stranger = host.anonymous();
    let manifest = stranger.get("/.well-known/eep.json").is(200);
    let (did, layer) = (text(&manifest["did"]), |name| text(&manifest["layers"][name]));
    let publisher = follow(&stranger, layer("layer1")).is(200);
    assert_eq!(publisher["did"], did);
    assert_eq!(stranger.get(&format!("/resolve?did={did}")).is(200), publisher);
    assert_eq!(stranger.get("/.well-known/did.json").is(200), publisher["did_document"]);
    assert_eq!(publisher["did_document"]["id"], did);
    follow(&stranger, layer("layer2_sse")).refused(401, "unauthorized");
    assert_eq!(layer("layer2_webhook"), host.url() + "/eep/subscribe");
    assert_eq!(layer("layer3_ws"), host.url().replace("http:", "ws:") + "/eep/pulse");
    assert_eq!(stranger.get("/health").is(200)["status"], "ok");
}

#[test]
fn names_follow_a_public_url_with_a_path() {
    let host = Host::with_flags(&["--public-url", "https://example.com/hooks"]);
    let layers = &host.get("/.well-known/eep.json").is(200)["layers"];
    assert_eq!(layers["layer3_ws"], "wss://example.com/hooks/eep/pulse");
    let identity = &host.get("/u").is(200)["eep"]["identity"];
    assert_eq!(identity["verification_endpoint"], "https://example.com/hooks/did.json");
    assert_eq!(host.get("/did.json").is(200)["id"], "did:web:example.com:hooks");

    put(&host, "eu:shop", json!({})).is(201);
    let did = "did:web:example.com:hooks:u:default:eu%3Ashop";
    assert_eq!(host.get("/u/default/eu%3Ashop/did.json").is(200)["id"], did);
    assert_eq!(host.get(&format!("/resolve?did={did}")).is(200)["name"], "eu:shop");
}

#[test]
fn a_public_entity_leads_a_stranger_to_its_events() {
    let (host, shop) = host_with_a_public_shop();
    let (stranger, did) = (host.anonymous(), text(&shop["did"]));
    let reply = follow(&stranger, text(&shop["url"]));
    let (document, links) = (reply.is(200), reply.header("link").unwrap());
    let (eep, capabilities) = (&document["eep"], &document["capabilities"]);
    assert_eq!(reply.header("eep-entity-did"), Some(did));
    assert_contains(links, &format!(r#"<{}/eep/subscribe>; rel="subscribe""#, host.url()));
    assert_contains(links, &format!(r#"<{}>; rel="monitor""#, text(&capabilities["stream"])));
    assert_eq!(document["profile"], shop["profile"]);
    assert_eq!(eep["supported_event_types"], json!(["com.shop.order.*", "com.eep.subscription.*"]));
    assert!(eep.get("gated").is_none() && eep.get("gates_url").is_none());
    assert_eq!(
        follow(&stranger, text(&eep["identity"]["verification_endpoint"])).is(200)["id"],
        did
    );
    assert_eq!(stranger.get(&format!("/resolve?did={did}")).is(200), document);
    let gates = stranger.get(&format!("/eep/gates/{did}")).is(200);
    assert_eq!(gates["tiers"]["open"]["access"], json!(["*"]));

    let reader = host.tenant("other");
    let mut stream = reader.stream(&text(&capabilities["stream"])[host.url().len()..]);
    host.post("/api/events", json!({"source": "shop", "type": "com.shop.order.paid"})).is(201);
    assert_eq!(stream.next().unwrap().data["source"], did);
    assert_eq!(follow(&reader, text(&capabilities["history"])).is(200)["events"][0]["source"], did);
}

#[test]
fn a_workflow_is_an_entity_of_run_events() {
    let host = Host::start();
    host.register("flow", NOOP);
    let types = &host.get("/u/default/flow").is(200)["eep"]["supported_event_types"];
    assert_eq!(types[0], "dev.openwop.event.*");
}

#[test]
fn a_private_entity_looks_unknown_to_all_but_a_key_that_reaches_it() {
    let host = Host::start();
    let did = put(&host, "shop", json!({})).is(201)["did"].take();
    let paths = [
        SHOP.to_owned(),
        format!("{SHOP}/did.json"),
        format!("/resolve?did={}", text(&did)),
        format!("/eep/gates/{}", text(&did)),
    ];
    let outsiders = [
        host.anonymous(),
        host.tenant("other"),
        host.key(&["--source", "elsewhere"]),
        host.key(&["--scopes", "runs:read"]),
    ];
    let insiders = [host.key(&["--scopes", "read:events"]), host.key(&["--source", "shop"])];
    for path in &paths {
        for outsider in outsiders.iter().map(|client| client.with("if-none-match", "*")) {
            let hidden = outsider.get(path);
            for unknown in [path.replace("shop", "none"), path.replace("default", "nobody")] {
                assert_eq!(hidden.is(404), outsider.get(&unknown).is(404), "{path}");
            }
            assert_eq!(hidden.header("cache-control"), Some("no-store"));
            assert_eq!((hidden.header("link"), hidden.header("etag")), (None, None));
        }
        for reply in insiders.iter().map(|insider| insider.get(path)) {
            reply.is(200);
            assert_eq!(reply.header("cache-control"), Some("private, no-cache"));
        }
        host.with_api_key("wrong").get(path).refused(401, "unauthorized");
    }
    let inspector = host.key(&["--scopes", "read:gates"]);
    inspector.get("/eep/gates/shop").is(200);
    inspector.get(SHOP).is(404);
}

#[test]
fn accept_chooses_the_form_by_weight() {
    let (host, _) = host_with_a_public_shop();
    for (accept, expected) in [
        ("", "application/json"),
        ("*/*", "application/json"),
        ("text/html, */*;q=0.8", "application/json"),
        ("Text/Markdown; charset=UTF-8", "text/markdown"),
        ("text/*", "text/markdown"),
        ("*/*, text/toon", "text/toon"),
        ("application/json;q=0.5, text/toon ; Q=0.501", "text/toon"),
        ("*/*, application/json;q=0, text/markdown;q=0.1", "text/toon"),
        ("text/toon;q=high, text/markdown;q=0.1", "text/markdown"),
    ] {
        let reply = host.with("accept", accept).get(SHOP);
        assert_eq!(
            reply.header("content-type").unwrap().split(';').next(),
            Some(expected),
            "{accept}"
        );
    }
    for (header, value) in
        [("accept", "text/html"), ("accept", "*/*;q=0"), ("accept-encoding", "br, identity;q=0")]
    {
        host.with(header, value).get(SHOP).refused(406, "not_acceptable").saying("text/toon");
    }
}

#[test]
fn every_document_is_conditional_versioned_and_metered() {
    let (host, shop) = host_with_a_public_shop();
    let (stranger, did) = (host.anonymous(), text(&shop["did"]));
    for path in [
        "/.well-known/eep.json",
        "/.well-known/did.json",
        "/u",
        SHOP,
        &format!("{SHOP}/did.json"),
        &format!("/resolve?did={did}"),
        &format!("/eep/gates/{did}"),
    ] {
        let full = stranger.get(path);
        let holder = stranger.with("if-none-match", full.header("etag").unwrap());
        let unchanged = holder.with("accept-encoding", "gzip").get(path);
        assert_eq!((full.status, unchanged.status, &*unchanged.text), (200, 304, ""), "{path}");
        assert_eq!(unchanged.header("content-encoding"), None);
        assert_eq!(full.header("cache-control"), Some("public, max-age=60"));
        assert_eq!(full.header("vary"), Some("Accept, Accept-Encoding"));
        for name in ["etag", "cache-control", "vary", "ratelimit-policy", "x-ratelimit-limit"] {
            assert_eq!(unchanged.header(name), Some(full.header(name).unwrap()), "{path} {name}");
        }
        stranger.with("eep-version", "9.0").get(path).refused(505, "eep_version_not_supported");
        stranger.post(path, json!({})).refused(404, "not_found");
    }
    stranger.get("/resolve").refused(400, "invalid_request");
    for path in ["/resolve?did=did:web:else.example", "/resolve?did=shop", "/u/a", "/u/a/b/c"] {
        assert!(stranger.get(path).refused(404, "not_found").header("ratelimit").is_some());
    }
}

#[test]
fn a_tag_changes_with_the_document_and_with_nothing_else() {
    let host = Host::with_flags(&["--public-url", "https://example.com"]);
    let titled = |title| put(&host, "shop", json!({"profile": {"title": title}}));
    titled("old").is(201);
    let holder = host.with("if-none-match", host.get(SHOP).header("etag").unwrap());
    titled("old").is(200);
    host.restart();
    holder.get(SHOP).is(304);
    assert_eq!(holder.with("accept", "text/toon").get(SHOP).status, 200);
    titled("new").is(200);
    assert_eq!(holder.get(SHOP).is(200)["profile"]["title"], "new");
}
