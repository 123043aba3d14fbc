//! `GET /api/events`

use super::helpers::*;
use crate::sources::NOOP;

/// Every page of a search.
#[track_caller]
fn pages(client: &Client, query: &str) -> Vec<Vec<String>> {
    let (mut pages, mut path) = (Vec::new(), format!("/api/events?{query}"));
    loop {
        let page = client.get(&path).is(200);
        wire::check(&page, "events*:array nextCursor:text");
        pages.push(ids(items(&page["events"])));
        let Some(cursor) = page.get("nextCursor") else { return pages };
        path = format!("/api/events?{query}&cursor={}", text(cursor));
    }
}

#[track_caller]
fn found(client: &Client, query: &str) -> Vec<String> {
    pages(client, query).concat()
}

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

#[test]
fn each_parameter_narrows_the_search() {
    let host = publisher();
    let awkward = "'\"\\\0\t%_ é\u{1f4b8}";
    let published = [
        json!({"subject": "o-1", "idempotency_key": "k-1"}),
        json!({"subject": "o-1", "type": "com.shop.order.paid.late"}),
        json!({"subject": "o-10", "source": "bank", "idempotency_key": "k-1"}),
        json!({"subject": awkward, "type": "com.shop.orders.closed"}),
    ];
    let published = published.map(|fields| publish_with(&host, fields));
    for (query, expected) in [
        (String::new(), &[3, 2, 1, 0][..]),
        ("source=shop".into(), &[3, 1, 0]),
        (format!("source={SHOP_DID}&subject=o-1"), &[1, 0]),
        ("source=unheard-of".into(), &[]),
        (format!("type={PAID}"), &[2, 0]),
        ("type=com.shop.order.*".into(), &[2, 1, 0]),
        (format!("type={PAID}&subject=o-1"), &[0]),
        ("subject=O-1".into(), &[]),
        (format!("subject={}", encoded(awkward)), &[3]),
        (format!("id={}", published[1]), &[1]),
        (format!("id=msg_{}", published[1]), &[1]),
        (format!("id={}&source=bank", published[1]), &[]),
        (format!("id={}000000000000", &published[1][..17]), &[]),
        ("id=k-1".into(), &[2, 0]),
        ("id=k-1&source=shop".into(), &[0]),
    ] {
        let expected = Vec::from_iter(expected.iter().map(|index| published[*index].clone()));
        assert_eq!(found(&host, &query), expected, "{query}");
    }
    let mut listed = history(&host, "");
    listed.reverse();
    assert_eq!(items(&host.get("/api/events").is(200)["events"]), listed);
}

#[test]
fn a_cloud_event_is_found_by_the_id_that_it_came_with() {
    let host = publisher();
    let relayed = publish(&host);
    let sent = json!({"specversion": "1.0", "id": relayed, "source": "/till/7", "type": "a.Sale"});
    let copy = host.post("/api/events?source=bank", sent).is(201);
    for query in [format!("id={relayed}"), "type=*".to_owned()] {
        assert_eq!(found(&host, &query), [text(&copy["id"]), &relayed], "{query}");
    }
    assert_eq!(history(&host, "source=bank")[0]["originid"], *relayed);
}

#[test]
fn both_bounds_of_time_are_inclusive() {
    let host = publisher().with_fake_clock();
    let [first, second, third] = [(); 3].map(|()| {
        host.advance_clock(60);
        publish(&host)
    });
    let time = column(&history(&host, ""), "time").swap_remove(1);
    assert_eq!(found(&host, &format!("since={time}")), [&*third, &second]);
    assert_eq!(found(&host, &format!("until={time}")), [&*second, &first]);
    assert_eq!(found(&host, &format!("since={time}&until={time}")), [&*second]);
    assert_eq!(found(&host, "since=1900-01-01T01:00:00%2B01:00").len(), 3);
    assert_eq!(found(&host, "since=9999-01-01T00:00:00Z").len(), 0);
}

#[test]
fn a_runs_events_are_found_by_its_id_in_pages_of_any_size() {
    let host = publisher();
    let run = host.launch(NOOP, json!({}));
    let mut expected = column(&run.ended(), "eventId");
    expected.reverse();
    host.start_run("test", json!({})).ended();
    publish(&host);
    for limit in 1..=expected.len() {
        let pages = pages(&host, &format!("subject={}&limit={limit}", run.id));
        assert_eq!(pages, Vec::from_iter(expected.chunks(limit)));
    }
    let completed = format!("type=dev.openwop.event.run.completed&subject={}", run.id);
    assert_eq!(found(&host, &completed), expected[..1]);
    assert_eq!(found(&host, &format!("id={}", expected[1])), expected[1..2]);
    assert_eq!(found(&host, "type=dev.openwop.event.*").len(), 2 * expected.len());

    host.delete(&format!("/api{}", run.path(""))).is(204);
    let erased = host.get(&format!("/api/events?{completed}")).is(200);
    assert_eq!(erased["events"][0]["data"]["payload"], json!({"erased": true}));
}

#[test]
fn a_key_finds_only_what_it_may_see() {
    let host = publisher();
    let run = host.launch(NOOP, json!({}));
    let [own, foreign] = ["shop", "bank"].map(|source| {
        publish_with(&host, json!({"source": source, "subject": "o-1", "idempotency_key": "k"}))
    });
    let (shop, stranger) = (customer(&host, "shop", "shop"), host.tenant("other"));
    for query in ["", "subject=o-1", "id=k", "type=com.*"] {
        assert_eq!(found(&shop, query), [&*own], "{query}");
        assert_eq!(found(&stranger, query), [""; 0], "{query}");
    }
    assert_eq!(found(&shop, &format!("id={foreign}")), [""; 0]);
    shop.get("/api/events?source=bank").refused(403, "forbidden");
    stranger.get(&format!("/api/events?source={SHOP_DID}")).refused(404, "not_found");
    host.put("/api/entities/shop", r#"{"visibility": "public"}"#).is(200);
    assert_eq!(found(&stranger, &format!("source={SHOP_DID}&subject=o-1")), [&*own]);

    let without_runs = host.key(&["--scopes", "read:events"]);
    for query in [format!("subject={}", run.id), "source=test".to_owned()] {
        assert_eq!(found(&without_runs, &query), [""; 0], "{query}");
    }
    let notice = Subscription::new(&shop, &Endpoint::healthy()).test();
    assert_eq!(found(&shop, "type=com.eep.subscription.test"), [&*notice]);
    assert_eq!(found(&without_runs, &format!("id={notice}")), [""; 0]);
}

#[test]
fn a_query_that_cannot_be_taken_as_it_stands_is_refused() {
    let host = publisher();
    for (query, words) in [
        ("types=a.b", "`types` is not one of source, id, type"),
        ("type=a.b&type=a.c", "`type` is given twice"),
        ("subject=", "`subject` is empty"),
        ("type=a.*.b", "is not a pattern"),
        ("source=%00", "cannot name an entity"),
        ("since=yesterday", "`since` must be a time"),
        ("until=2030-01-31T09:00:00+01:00", "%2B"),
        ("since=2030-01-02T00:00:00Z&until=2030-01-01T00:00:00Z", "ends before it begins"),
        ("limit=0", "`limit` must be"),
        ("cursor=MQ.x", "`cursor` must be"),
    ] {
        host.get(&format!("/api/events?{query}")).invalid().saying(words);
    }
}

#[test]
fn a_page_of_large_events_ends_early_with_a_cursor() {
    let host = publisher();
    let large = json!({"data": {"text": "x".repeat(1_000_000)}});
    let mut published = Vec::from_iter((0..7).map(|_| publish_with(&host, large.clone())));
    published.reverse();
    let pages = pages(&host, "");
    assert!(pages.len() > 1);
    assert_eq!(pages.concat(), published);
}

/// These are more events than one search reads, so only the index can take it past them.
#[test]
fn the_index_grows_with_the_log_is_made_anew_if_missing_and_goes_with_retention() {
    let host = publisher();
    let rare = publish_with(&host, json!({"subject": "rare", "idempotency_key": "k"}));
    for _ in 0..14 {
        publish_many(&host, 1000);
    }
    let is_found_at_once = || {
        for query in ["subject=rare".to_owned(), format!("id={rare}"), "id=k".to_owned()] {
            eventually(&query, || (pages(&host, &query) == [[&*rare]]).then_some(()));
        }
    };
    is_found_at_once();
    assert_eq!(pages(&host, "type=com.shop.absent&source=shop"), [[""; 0]]);

    host.kill();
    host.database.execute("DELETE FROM $search_blocks; DELETE FROM $search_buckets");
    host.restart();
    assert_eq!(found(&host, "subject=rare"), [&*rare]);
    is_found_at_once();

    prune_feed(&host);
    let later = publish_with(&host, json!({"subject": "rare"}));
    assert_eq!(pages(&host, "subject=rare"), [[later]]);
}
