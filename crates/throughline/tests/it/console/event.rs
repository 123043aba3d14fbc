//! An event's page, and what it says of each subscription.

use super::*;
use crate::events::helpers::*;

/// The id and the badge of each subscription on the page, in order.
fn states(page: &str) -> Vec<(String, String)> {
    let state = |row: &String| {
        let (id, rest) = row.split_once('"').unwrap();
        (id.to_owned(), between(rest, "</svg>", "<"))
    };
    all_between(page, r#"<li id=""#, "</header>").iter().map(state).collect()
}

#[track_caller]
fn until_states(browser: &Browser, event: &str, expected: &[(&Subscription, &str)]) -> String {
    let expected = expected.iter().map(|(one, words)| (one.id.clone(), (*words).to_owned()));
    let (expected, path) = (Vec::from_iter(expected), format!("/events/{event}"));
    eventually("the states", || Some(browser.page(&path)).filter(|page| states(page) == expected))
}

#[test]
fn the_subscriptions_that_lack_an_event_come_first_and_each_says_why() {
    let host = publisher().with_fake_clock();
    let (healthy, down) = (Endpoint::healthy(), Endpoint::answering(500));
    let subscribe = |url: &str, fields| {
        let made = Subscription::by_operator(&host, url, fields);
        host.advance_clock(1);
        made
    };
    let at = |path: &str| subscribe(&format!("{}/{path}", healthy.url), json!({}));
    let other_type = subscribe(&healthy.url, json!({"types": ["com.bank.*"]}));
    let (delivered, failed) = (at("delivered"), subscribe(&down.url, json!({})));
    let (paused, ended) = (at("paused"), at("ended"));
    paused.act("/pause").is(200);
    ended.act("/pause").is(200);
    at("long-gone").delete().is(204);
    host.advance_clock(1);
    let event = publish(&host);
    host.advance_clock(1);
    ended.delete().is(204);
    let later = at("later");

    let admin = Browser::of(&host);
    let mut expected = vec![
        (&failed, "Undelivered"),
        (&paused, "Not sent yet"),
        (&ended, "Undelivered"),
        (&delivered, "Delivered"),
        (&other_type, "Does not match"),
        (&later, "Not sent"),
    ];
    let page = until_states(&admin, &event, &expected);
    for words in ["1 of 4 delivered", "used up", "is paused", "ended before", "published before"] {
        assert_contains(&page, words);
    }

    let successor = at("ended");
    expected[2].0 = &successor;
    assert_contains(&until_states(&admin, &event, &expected), "1 of 4 delivered");
    let form = [("redeliver", &*successor.id), ("once", "1")];
    for _ in 0..2 {
        assert_contains(&admin.act(&format!("/events/{event}"), &form), "done=redelivered");
        successor.until_logged(1);
    }
    expected.remove(2);
    expected.insert(3, (&successor, "Delivered"));
    assert_contains(&until_states(&admin, &event, &expected), "2 of 4 delivered");
    let next = publish(&host);
    assert_eq!(column(&successor.until_logged(2), "event_id"), [event, next]);
}

#[test]
fn many_subscriptions_come_in_pages_and_a_customer_sees_only_its_own() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let shop = customer(&host, "shop", "shop");
    let subscribe =
        |owner| Subscription::by_operator(&host, &endpoint.url, json!({"owner": owner}));
    let mut all = Vec::from_iter((0..30).map(|_| subscribe("admin").id));
    let own = subscribe("shop");
    all.push(own.id.clone());
    let event = publish(&host);
    let (admin, path) = (Browser::of(&host), format!("/events/{event}"));
    eventually("all", || admin.page(&path).contains("31 of 31 delivered").then_some(()));

    let pages = admin.pages(&path);
    let listed = Vec::from_iter(states(&pages.concat()).into_iter().map(|(id, _)| id));
    assert_eq!(pages.len(), 2);
    assert_same_ids(&listed, &all);
    let shop = Browser::of(&shop);
    assert_contains(&until_states(&shop, &event, &[(&own, "Delivered")]), "1 of 1 delivered");
    assert_refused(&shop.submit(&path, &[("redeliver", &all[0])]), 404, "no such subscription");
}
