//! The inbox, whose items open only with a session.

use super::*;
use crate::sources::GATE;

const APPROVE: [(&str, &str); 1] = [("action", "accept")];

#[test]
fn an_item_decides_only_with_a_live_session_and_under_its_name() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let ann = Browser::of(&host.key(&["--name", "ann", "--role", "approver"]));
    let item = ann.first_in_inbox();
    assert_contains(&ann.page(&item), "Go on?");
    ann.act("/logout", &[]);
    for visitor in [ann, Browser::anonymous(&host)] {
        assert_contains(&destination(&visitor.get(&item)), "/login?next=");
        assert_contains(&destination(&visitor.submit(&item, &APPROVE)), "/login?next=");
    }
    let stranger = Browser::of(&host.tenant("other"));
    assert_refused(&stranger.submit(&item, &APPROVE), 404, "no such run");
    assert_eq!(run.status(), "waiting-approval");

    let bob = Browser::of(&host.key(&["--name", "bob", "--role", "approver"]));
    assert_contains(&bob.page(&bob.act(&item, &APPROVE)), "by <b>bob</b>");
    assert_eq!(run.outputs()["decided_by"], "bob");
}

#[test]
fn no_page_holds_a_token_and_a_viewer_only_looks() {
    let host = Host::start();
    let run = host.launch(GATE, json!({})).suspended();
    let (admin, viewer) = (Browser::of(&host), Browser::of(&host.key(&["--role", "viewer"])));
    let item = viewer.first_in_inbox();
    for browser in [&admin, &viewer] {
        assert_contains(&browser.page(&page_of(&run)), &item);
        for path in ["/approvals", &item, &page_of(&run)] {
            assert_lacks(&browser.page(path), "ow2.");
        }
    }
    let page = viewer.page(&item);
    assert_contains(&page, "Go on?");
    assert_lacks(&page, "<form");
    assert_refused(&viewer.submit(&item, &APPROVE), 403, "approvals:respond");
    assert_eq!(run.status(), "waiting-approval");
}

#[test]
fn an_item_is_for_one_round_and_one_iteration() {
    let host = Host::start();
    let source = "
steps:
  draft: {type: noop}
  gate: {type: approval, after: draft, actions: [accept, refine], refine: {to: draft}}";
    let run = host.launch(source, json!({})).suspended();
    let admin = Browser::of(&host);
    let first = admin.first_in_inbox();
    admin.act(&first, &[("action", "refine"), ("comment", "Again")]);
    assert_refused(&admin.submit(&first, &APPROVE), 409, "Sent back for changes");
    admin.act(&admin.first_in_inbox(), &APPROVE);
    assert_eq!(run.outputs()["action"], "accept");

    let looped = "steps: {gate: {type: approval, for_each: [a, b], title: 'Pay {{ item }}?'}}";
    let run = host.launch(looped, json!({})).suspended();
    for _ in 0..2 {
        admin.act(&admin.first_in_inbox(), &APPROVE);
    }
    assert_eq!(run.status(), "completed");
    let (stem, _) = first.rsplit_once('-').unwrap();
    for wrong in [stem, &format!("{stem}-0"), &format!("{stem}-99999999999"), "/approvals/x"] {
        assert_refused(&admin.get(wrong), 404, "Not found");
    }
}
