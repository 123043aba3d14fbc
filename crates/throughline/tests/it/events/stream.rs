//! `GET /eep/stream`

use std::io::{Read, Write};
use std::net::TcpStream;

use super::helpers::*;

const STREAM: &str = "/eep/stream";

fn take(stream: &mut Stream, count: usize) -> Vec<String> {
    stream.take(count).map(|frame| frame.id.unwrap()).collect()
}

#[test]
fn a_frame_is_a_later_event_with_the_connections_id() {
    let host = publisher();
    publish(&host);
    let mut stream = host.stream(STREAM);
    let id = publish_with(&host, json!({"data": {"note": "two\n\nlines"}}));
    let frame = stream.next().unwrap();
    assert_eq!((frame.id, &*frame.event), (Some(id), PAID));
    assert!(frame.data["eep_subscription_id"].is_string());
    assert_eq!(merged(frame.data, json!({"eep_subscription_id": null})), history(&host, "")[1]);
}

#[test]
fn the_source_the_patterns_and_the_key_narrow_it() {
    let host = publisher();
    let mut streams = [
        (host.stream("/eep/stream?source=shop"), [0, 2, 3].as_slice()),
        (host.stream(&format!("/eep/stream?source={SHOP_DID}&events={PAID}")), &[0, 3]),
        (host.stream("/eep/stream?events=com.shop.cart.*,com.shop.order.paid"), &[0, 1, 2, 3]),
        (host.stream("/eep/stream?events=order.*"), &[0, 1, 3]),
        (customer(&host, "ada", "shop").stream(STREAM), &[0, 2, 3]),
    ];
    publish(&host.tenant("other"));
    let events = [
        json!({}),
        json!({"source": "depot"}),
        json!({"type": "com.shop.cart.emptied"}),
        json!({}),
    ];
    let published = events.map(|fields| publish_with(&host, fields));
    for (stream, wanted) in &mut streams {
        let wanted: Vec<_> = wanted.iter().map(|index| &*published[*index]).collect();
        assert_eq!(take(stream, wanted.len()), wanted);
    }
    host.get("/eep/stream?events=*.paid").refused(400, "invalid_request").saying("`*.paid`");
    customer(&host, "bo", "depot").get("/eep/stream?source=shop").is(403);
}

#[test]
fn a_replay_continues_into_live_events_with_no_gap_or_repeat() {
    let host = publisher();
    let (cursor, _) = (publish(&host), publish_many(&host, 1000));
    host.restart();
    let seen = concurrently(6, |thread| match thread {
        0..3 => (0..20).flat_map(|_| publish_many(&host, 5)).collect(),
        _ => take(&mut host.with("last-event-id", &cursor).stream(STREAM), 1300),
    });
    let first_page = ids(&history(&host, &format!("limit=1000&since={cursor}")));
    let rest = ids(&history(&host, &format!("limit=1000&since={}", first_page[999])));
    let all = [first_page, rest].concat();
    assert!(seen[3..].iter().all(|reader| *reader == all));
}

/// The id in the next block, which is no event.
fn bare_id(stream: &mut Stream) -> String {
    let block = stream.block().unwrap();
    assert!(!block.contains("data:") && !block.contains("event:"), "{block}");
    block.lines().next().unwrap().strip_prefix("id: ").unwrap().to_owned()
}

#[test]
fn a_stream_resumes_from_the_id_that_it_opens_with() {
    let host = publisher();
    let ada = customer(&host, "ada", "shop");
    let readers = [(&*host, ""), (&host, "?source=shop"), (&host, "?events=order.*"), (&ada, "")];
    // The feed is empty at first, and then ends with an event that the customer may not see.
    for _ in 0..2 {
        let paths = readers.map(|(client, query)| (client, format!("{STREAM}{query}")));
        let starts = paths.each_ref().map(|(client, path)| bare_id(&mut client.stream(path)));
        let missed = publish_many(&host, 2);
        host.restart();
        for ((client, path), start) in paths.iter().zip(&starts) {
            let mut resumed = client.with("last-event-id", start).stream(path);
            assert_eq!(&bare_id(&mut resumed), start);
            assert_eq!(take(&mut resumed, 2), missed);
        }
        publish_with(&host, json!({"source": "depot"}));
    }
}

#[test]
fn the_first_id_bounds_history_and_redeliveries() {
    let (host, endpoint) = (publisher(), Endpoint::healthy());
    let before = publish_many(&host, 2);
    let start = bare_id(&mut host.stream(STREAM));
    let after = publish_many(&host, 2);
    let subscription = Subscription::by_operator(&host, &endpoint.url, json!({}));
    for (bound, expected) in [("since", &after), ("until", &before)] {
        assert_eq!(&ids(&history(&host, &format!("{bound}={start}"))), expected);
        let range = throughline_json::Object::from_iter([(bound, json!(start))]);
        let queued = subscription.post("/redeliver", range.into()).is(202);
        assert_eq!(&texts(&queued["redelivered"]), expected);
    }
}

#[test]
fn the_first_id_is_gone_only_once_a_later_event_of_its_reader_is_pruned() {
    let host = publisher();
    let (ada, bo) = (customer(&host, "ada", "shop"), customer(&host, "bo", "depot"));
    publish(&host);
    let [quiet, overtaken] = [&ada, &bo].map(|client| bare_id(&mut client.stream(STREAM)));
    publish_with(&host, json!({"source": "depot"}));
    prune_feed(&host);
    let kept = publish(&host);
    assert_eq!(take(&mut ada.with("last-event-id", &quiet).stream(STREAM), 1), [kept]);
    bo.with("last-event-id", &overtaken).get(STREAM).refused(410, "retention_window_exceeded");
    bo.get(&format!("/eep/events?since={overtaken}")).is(410);
}

#[test]
fn the_first_id_shows_nothing_of_the_feed_and_serves_no_other() {
    let host = publisher();
    let [start, again] = [(); 2].map(|()| bare_id(&mut host.stream(STREAM)));
    assert_ne!(start, again);
    host.tenant("other").with("last-event-id", &start).get(STREAM).is(410);
    for damaged in [&start[..start.len() - 4], "cur_", "cur_é"] {
        host.with("last-event-id", damaged).get(STREAM).is(410);
    }
}

#[test]
fn a_heartbeat_moves_the_cursor_past_unwanted_events_but_not_hidden_ones() {
    let host = publisher().with_fake_clock();
    let reader = host.key(&["--scopes", "read:events"]);
    let mut stream = reader.stream("/eep/stream?events=com.shop.closed");
    bare_id(&mut stream);
    let unwanted = publish(&host);
    // Only its owner sees a subscription's test event.
    let endpoint = Endpoint::healthy();
    endpoint.receive_event(&Subscription::new(&host, &endpoint).test());
    let block = eventually("a heartbeat with an id", || {
        host.advance_clock(15);
        stream.block().filter(|block| block.starts_with("id: "))
    });
    assert!(block.starts_with(&format!("id: {unwanted}\n: heartbeat")), "{block}");
}

#[test]
fn the_header_wins_over_the_parameter() {
    let host = publisher();
    let published = publish_many(&host, 3);
    let path = format!("/eep/stream?last_event_id={}", published[0]);
    assert_eq!(take(&mut host.stream(&path), 2), published[1..]);
    assert_eq!(
        take(&mut host.with("last-event-id", &published[1]).stream(&path), 1),
        published[2..]
    );
}

#[test]
fn a_cursor_that_is_gone_is_410_before_the_stream_opens() {
    let host = publisher();
    let (ada, pruned) = (customer(&host, "ada", "shop"), publish_many(&host, 2));
    prune_feed(&host);
    let hidden = publish_with(&host, json!({"source": "depot"}));
    let kept = publish(&host);
    for cursor in [&pruned[0], &hidden, "evt_never"] {
        let reply = ada.with("last-event-id", cursor).get(STREAM);
        let problem = reply.refused(410, "retention_window_exceeded").json();
        assert_eq!(problem["oldest_retained_event_id"], kept);
    }
    assert_eq!(take(&mut ada.with("last-event-id", &pruned[1]).stream(STREAM), 1), [kept]);
}

#[test]
fn a_browser_may_put_its_key_in_the_query_of_this_route_alone() {
    let host = publisher();
    let (browser, key) = (host.anonymous(), Host::ADMIN_KEY);
    browser.get(STREAM).refused(401, "unauthorized");
    browser.get("/eep/stream?api_key=wrong").refused(401, "unauthorized");
    browser.get(&format!("/eep/events?api_key={key}")).refused(401, "unauthorized");
    host.key(&["--scopes", "runs:read"]).get(STREAM).refused(403, "insufficient_scope");
    let mut stream = browser.stream(&format!("/eep/stream?api_key={key}"));
    let id = publish(&host);
    assert_eq!(take(&mut stream, 1), [id]);
}

#[test]
fn a_quiet_stream_has_a_heartbeat_every_fifteen_seconds() {
    let host = publisher().with_fake_clock();
    let mut stream = host.stream(STREAM);
    let mut beat = || json!(stream.block().unwrap().split_once(": heartbeat ").unwrap().1.trim());
    let first = beat();
    // A shorter interval would end with this jump, and so fail the assertion.
    host.advance_clock(13);
    let second = beat();
    // Clients give up on a stream that is silent for 30 s.
    assert!((14..30).contains(&span(&first, &second).as_secs()), "{first} and {second}");
}

#[test]
fn revoking_a_key_ends_its_streams_before_another_event() {
    let host = publisher();
    let ada = customer(&host, "ada", "shop");
    let (mut busy, quiet) = (ada.stream(STREAM), ada.stream("/eep/stream?events=com.depot.*"));
    let id = publish(&host);
    assert_eq!(take(&mut busy, 1), [id]);
    revoke(&host, "ada");
    publish(&host);
    assert_eq!((busy.rest(), quiet.rest()), (vec![], vec![]));
}

#[test]
fn a_reader_that_takes_nothing_is_cut_off_and_can_resume() {
    let host = publisher_with(&["--stream-quota", "1"]).with_fake_clock();
    let address = host.url().replace("http://", "");
    let mut slow = TcpStream::connect(&address).unwrap();
    let request = format!("GET /eep/stream?api_key={} HTTP/1.1", Host::ADMIN_KEY);
    write!(slow, "{request}\r\nhost: {address}\r\n\r\n").unwrap();
    slow.read_exact(&mut [0]).unwrap();
    let mut prompt = customer(&host, "ada", "shop").stream("/eep/stream?events=com.shop.closed");

    // This is more than the buffers of a socket hold.
    let bulky = json!({"data": {"text": "x".repeat(1_000_000)}});
    let published: Vec<_> = (0..12).map(|_| publish_with(&host, bulky.clone())).collect();
    let last = publish_with(&host, json!({"type": "com.shop.closed"}));
    // On a busy machine, heartbeats come before the last event.
    assert!(std::iter::from_fn(|| prompt.block()).take(8).any(|block| block.contains(&last)));

    // The key's quota of one stream is free again once the host has dropped the slow reader.
    let returning = host.with("last-event-id", &published[11]);
    let mut resumed = eventually("the cut", || {
        host.advance_clock(1);
        returning.try_stream(STREAM).inspect_err(|reply| drop(reply.is(429))).ok()
    });
    assert_eq!(take(&mut resumed, 1), [&*last]);
    let mut taken = Vec::new();
    let _ = slow.read_to_end(&mut taken);
    let taken = String::from_utf8_lossy(&taken);
    assert!(taken.contains(&published[0]) && !taken.contains(&last));
}
