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
