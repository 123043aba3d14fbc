//! The console's sessions, which any node serves.

use super::*;
use crate::console::Browser;
use crate::sources::GATE;

#[test]
fn a_logout_or_a_revocation_at_one_node_is_in_force_at_the_others_next_request() {
    let [one, other] = cluster();
    let run = one.launch(GATE, json!({})).suspended();
    let key = one.post("/api/keys", json!({"name": "ann", "role": "operator"})).is(201);
    let [leaving, staying] = [(); 2].map(|()| Browser::of(&one.with_api_key(text(&key["key"]))));
    let item = leaving.at(&other).first_in_inbox();
    let approve = |browser: &Browser| browser.at(&other).act(&item, &[("action", "accept")]);

    leaving.act("/logout", &[]);
    assert_contains(&approve(&leaving), "/login");
    staying.at(&other).page(&item);
    one.delete(&format!("/api/keys/{}", text(&key["id"]))).is(204);
    assert_contains(&approve(&staying), "/login");
    assert_eq!(run.status(), "waiting-approval");
}

#[test]
fn a_portal_and_its_limit_on_subscriptions_hold_at_every_node() {
    let database = database_on(&Postgres::shared());
    let flags = [&FLAGS[..], &["--customer-subscriptions", "2"]].concat();
    let nodes = [(); 2].map(|()| Host::on(Arc::clone(&database), &flags));
    let (backend, endpoint) = (nodes[0].key(&["--name", "backend"]), Endpoint::healthy());
    let portal = Browser::in_portal(&backend, "shop");
    let form = [("source", "shop"), ("url", endpoint.url.as_str()), ("types", "*")];
    let add =
        |index: usize| portal.at(&nodes[index % 2]).submit("/subscriptions/new", &form).status;
    let mut statuses = concurrently(6, add);
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 403, 403, 403, 403]);

    portal.at(&nodes[1]).page("/subscriptions");
    revoke(&nodes[0], "backend");
    assert_eq!(portal.at(&nodes[1]).get("/subscriptions").status, 403);
}
