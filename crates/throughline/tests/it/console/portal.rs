//! Portal links, and the forms for endpoints.

use super::*;
use crate::events::helpers::*;
use crate::sources::NOOP;

const NEW_LINK: &str = "/api/entities/shop/portal";

#[track_caller]
fn assert_ended(reply: &Reply) {
    assert_refused(reply, 403, "Get a new link");
    assert_lacks(&reply.text, "API key");
}

fn path_of(link: &Value) -> &str {
    text(&link["url"]).strip_prefix("https://events.example").unwrap()
}

#[test]
fn a_link_opens_any_number_of_times_and_lasts_as_asked() {
    let host = publisher().with_fake_clock();
    for wrong in [json!(0), json!("25h"), json!("soon")] {
        host.post(NEW_LINK, json!({"expires_in": wrong})).invalid().saying("expires_in");
    }
    host.post("/api/entities/did:x/portal", json!({})).invalid();
    let (usual, long) =
        (host.send("POST", NEW_LINK, ""), host.post(NEW_LINK, json!({"expires_in": "24h"})));
    assert_eq!(usual.header("cache-control"), Some("no-store"));
    let links = [usual.is(201), long.is(201)];
    assert_eq!(host.anonymous().send("HEAD", path_of(&links[0]), "").status, 303);
    let [hour, day] = links.each_ref().map(|link| Browser::by_link(&host, text(&link["url"])));

    host.restart();
    let second = Browser::by_link(&host, text(&links[0]["url"]));
    second.act("/logout", &[]);
    assert_ended(&second.get("/subscriptions"));
    host.advance_clock(50 * 60);
    hour.page("/subscriptions");
    host.advance_clock(10 * 60);
    assert_ended(&hour.get("/subscriptions"));
    assert_ended(&hour.submit("/subscriptions/new", &[]));
    assert_ended(&host.anonymous().get(path_of(&links[0])));
    host.advance_clock(22 * 60 * 60);
    day.page("/events");
    host.advance_clock(60 * 60);
    assert_ended(&day.get("/events"));
}

#[test]
fn a_link_ends_with_its_key_and_what_was_made_there_goes_on() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let backend =
        host.post("/api/keys", json!({"name": "backend", "role": "admin", "expires_in": 600}));
    let backend = backend.is(201);
    let link = host.with_api_key(text(&backend["key"])).post(NEW_LINK, json!({})).is(201);
    assert_eq!(link["expires_at"], backend["expires_at"]);
    let portal = Browser::by_link(&host, text(&link["url"]));
    let form = [("source", "shop"), ("url", endpoint.url.as_str()), ("types", PAID), ("once", "1")];
    let [first, again] = [(); 2].map(|()| portal.submit("/subscriptions/new", &form).text);
    assert_eq!(between(&first, "whsec_", "<"), between(&again, "whsec_", "<"));

    revoke(&host, "backend");
    assert_ended(&portal.get("/subscriptions"));
    assert_ended(&host.anonymous().get(path_of(&link)));
    endpoint.receive_event(&publish(&host));
    let all = host.get("/api/subscriptions").is(200);
    assert_eq!(column(items(&all["subscriptions"]), "owner"), ["entity/shop"]);
}

#[test]
fn a_link_opens_nothing_but_its_entitys_portal() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let link = host.post(NEW_LINK, json!({})).is(201);
    let portal = Browser::by_link(&host, text(&link["url"]));
    let (_, token) = path_of(&link).rsplit_once('/').unwrap();
    let (_, session) = portal.client.headers()["cookie"].to_str().unwrap().split_once('=').unwrap();
    for secret in [token, session] {
        host.with_api_key(secret).get("/eep/events").is(401);
        let console = Browser::anonymous(&host);
        console.with("cookie", &format!("throughline_session={secret}")).assert_logged_out();
    }
    portal.client.get("/api/subscriptions").is(401);
    portal.under("/console").assert_logged_out();
    assert_ended(&portal.get(&format!("/open/{session}")));
    assert_ended(&portal.get(&format!("/open/{}", &token[1..])));
    assert_ended(&portal.with("cookie", &format!("throughline_portal={token}")).get("/events"));
    assert_ended(&Browser::of(&host).under(PORTAL).get("/events"));

    for fields in [[("source", "depot"), ("owner", "")], [("source", "depot"), ("owner", "entity")]]
    {
        let form = [&fields[..], &[("url", endpoint.url.as_str()), ("types", PAID)]].concat();
        assert_eq!(portal.submit("/subscriptions/new", &form).status, 403);
    }
    host.register("nightly", NOOP);
    host.start_run("nightly", json!({})).until("run.completed");
    assert_lacks(&Browser::in_portal(&host, "nightly").page("/events"), "dev.openwop");
}

#[test]
fn the_portal_has_every_customers_endpoint_and_none_of_the_operators() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let (acme, _) = (customer(&host, "acme", "shop"), customer(&host, "admin", "shop"));
    let made = |terms| Subscription::by_operator(&host, &endpoint.url, terms).id;
    let shown = [
        made(json!({"owner": "acme"})),
        made(json!({"owner": "entity/shop"})),
        Subscription::new(&acme, &endpoint).id,
    ];
    let hidden = [
        made(json!({})),
        made(json!({"source": "depot", "owner": "entity/depot"})),
        Subscription::new(&host.key(&["--role", "developer"]), &endpoint).id,
    ];
    let portal = Browser::in_portal(&host, "shop");
    let test_event = |id: &str| format!("/events/{}", Subscription::under_api(&host, id).test());
    assert_eq!(shown.each_ref().map(|id| portal.get(&test_event(id)).status), [200; 3]);
    assert_eq!(hidden.each_ref().map(|id| portal.get(&test_event(id)).status), [404; 3]);

    revoke(&host, "acme");
    let list = portal.page("/subscriptions");
    for id in shown {
        assert_contains(&list, &id);
        portal.page(&format!("/subscriptions/{id}/edit"));
    }
    for id in hidden {
        assert_lacks(&list, &id);
        assert_eq!(portal.get(&format!("/subscriptions/{id}")).status, 404);
    }
}

#[test]
fn behind_gates_the_portal_does_not_redirect_a_keys_subscription() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let gates =
        json!({"default_tier": "open", "tiers": {"open": {"requirements": [], "access": ["*"]}}});
    host.put("/api/entities/shop", &json!({"gates": gates}).to_string()).is(201);
    let theirs = Subscription::new(&customer(&host, "acme", "shop"), &endpoint);
    let url = format!("{}/mine", endpoint.url);
    let form = [("action", "save"), ("url", url.as_str()), ("types", PAID)];
    let page = format!("/subscriptions/{}/edit", theirs.id);
    assert_refused(&Browser::in_portal(&host, "shop").submit(&page, &form), 403, "has gates");
}

#[test]
fn a_new_link_resets_no_quota_and_opens_no_private_range() {
    let (host, endpoint) =
        (publisher_with(&["--customer-subscriptions", "1"]), Endpoint::healthy());
    let form = [("source", "shop"), ("url", endpoint.url.as_str()), ("types", PAID)];
    let add = || Browser::in_portal(&host, "shop").submit("/subscriptions/new", &form);
    assert_eq!(add().status, 200);
    assert_refused(&add(), 403, "at most 1 subscriptions");
    host.restart_with(&["--allow-egress", "127.0.0.1"]);
    assert_refused(&add(), 400, "--allow-customer-egress");
}
