//! Paging through the log.

use throughline_events::history::{History, HistoryError, Range};
use throughline_events::{Selection, Viewer};
use throughline_protocol::{Scope, Scopes};

use super::*;

impl Log {
    pub fn key(&self, sources: &[&str]) -> ApiKey {
        ApiKey {
            id: "k".to_owned(),
            tenant: self.tenant.clone(),
            name: "ann".to_owned(),
            role: None,
            scopes: Scopes::all(),
            sources: sources.iter().map(ToString::to_string).collect(),
            created_at: Timestamp::default(),
            expires_at: None,
            revoked_at: None,
        }
    }

    async fn history(&self, key: &ApiKey, query: Query<'_>) -> Result<Listed, HistoryError> {
        let (mut words, mut ids) = (String::new(), Vec::new());
        let emit = |held: OwnedEvent| {
            let event = held.get();
            words.push_str(event.record.payload);
            ids.push(event.id().to_string());
        };
        let (world, feed) = (&self.world(), &self.feed());
        let viewer = &mut Viewer::of_key(world, key);
        // A source that the key is refused has no events for it.
        let nothing = Selection { feed: self.tenant.clone(), streams: Vec::new() };
        let selection = &viewer.select(query.source, false).await.unwrap_or(nothing);
        let range = Range { since: query.since, until: query.until };
        let next =
            History { world, feed, viewer, selection }.page(range, query.limit, emit).await?;
        Ok(Listed { words, ids, next: next.map(|id| id.to_string()) })
    }
}

#[derive(Clone, Copy, Debug)]
struct Query<'a> {
    source: Option<&'a str>,
    since: Option<&'a str>,
    until: Option<&'a str>,
    limit: usize,
}

#[derive(Debug)]
struct Listed {
    /// The payloads, run together.
    words: String,
    ids: Vec<String>,
    next: Option<String>,
}

const EVERYTHING: Query = Query { source: None, since: None, until: None, limit: 1000 };

/// The events `a` to `h`, among private records and another tenant's event. `pay` is a workflow.
async fn mixed_history() -> (Log, Vec<String>) {
    let log = Log::new().await;
    log.append("pay", "a ~p b c").await;
    log.publish("ship", "d").await;
    log.of_another_tenant().await.append("pay", "x").await;
    log.append("pay", "~p").await;
    log.append("pay", "e f").await;
    log.publish("mail", "g").await;
    log.publish("ship", "h").await;
    log.append("pay", "~p").await;
    let ids = log.history(&log.key(&[]), EVERYTHING).await.unwrap().ids;
    (log, ids)
}

#[tokio::test]
async fn pages_of_any_size_join_up_and_have_a_cursor_only_while_events_remain() {
    let (log, _) = mixed_history().await;
    let cases: [(&[&str], _, _); 7] = [
        (&[], None, "abcdefgh"),
        (&[], Some("pay"), "abcef"),
        (&[], Some("unknown"), ""),
        (&["mail", "pay", "ship", "unknown"], None, "dgh"),
        (&["mail", "pay"], Some("pay"), ""),
        (&["mail", "pay"], Some("mail"), "g"),
        (&["mail", "pay"], Some("ship"), ""),
    ];
    for (confinement, source, expected) in cases {
        for limit in 1..=9 {
            let (key, mut since, mut rest) = (log.key(confinement), None::<String>, expected);
            loop {
                let query = Query { source, since: since.as_deref(), until: None, limit };
                let page = log.history(&key, query).await.unwrap();
                let (wanted, after) = rest.split_at(limit.min(rest.len()));
                assert_eq!(page.words, wanted, "{query:?}");
                assert_eq!(page.next.as_ref(), page.ids.last().filter(|_| !after.is_empty()));
                (since, rest) = (page.next, after);
                if since.is_none() {
                    break;
                }
            }
        }
    }
}

#[tokio::test]
async fn since_is_exclusive_and_until_inclusive_wherever_they_fall() {
    let (log, ids) = mixed_history().await;
    for (from, since) in ids.iter().enumerate() {
        for (to, until) in ids.iter().enumerate() {
            let query = Query { source: None, since: Some(since), until: Some(until), limit: 3 };
            let page = log.history(&log.key(&[]), query).await.unwrap();
            let range = ids.get(from + 1..=to).unwrap_or_default();
            assert_eq!(page.ids, range[..range.len().min(3)], "from {from} to {to}");
            assert_eq!(page.next.is_some(), range.len() > 3, "from {from} to {to}");
        }
    }
}

#[tokio::test]
async fn a_cursor_from_one_entity_serves_for_another() {
    let (log, ids) = mixed_history().await;
    let query = Query { source: Some("pay"), since: Some(&ids[3]), ..EVERYTHING };
    assert_eq!(log.history(&log.key(&[]), query).await.unwrap().words, "ef");
}

#[tokio::test]
async fn a_hidden_or_unknown_cursor_is_gone_and_the_oldest_visible_event_is_named() {
    let (log, ids) = mixed_history().await;
    let visible = EventId::parse(&ids[3]).unwrap();
    let cursors = [
        ids[0].clone(),
        log.append("pay", "~p").await.to_string(),
        log.of_another_tenant().await.append("ship", "x").await.to_string(),
        EventId { salt: visible.salt + 1, ..visible }.to_string(),
        EventId { position: Position::START, ..visible }.to_string(),
        EventId { position: Position::END, ..visible }.to_string(),
        "yesterday".to_owned(),
        String::new(),
    ];
    for cursor in &cursors {
        let (since, until) = (Some(cursor.as_str()), Some(cursor.as_str()));
        for query in [Query { since, ..EVERYTHING }, Query { until, ..EVERYTHING }] {
            match log.history(&log.key(&["ship"]), query).await {
                Err(HistoryError::Gone { cursor: id, oldest }) => {
                    assert_eq!((&id, oldest), (cursor, Some(visible)))
                }
                other => panic!("{query:?} gave {other:?}"),
            }
        }
    }
}

#[tokio::test]
async fn a_key_that_may_not_read_runs_sees_none_of_their_events() {
    let (log, ids) = mixed_history().await;
    let key = ApiKey { scopes: Scopes::from_iter([Scope::ReadEvents]), ..log.key(&[]) };
    assert_eq!(log.history(&key, EVERYTHING).await.unwrap().words, "dgh");
    let refusal = log.history(&key, Query { since: Some(&ids[0]), ..EVERYTHING }).await;
    let Err(HistoryError::Gone { oldest, .. }) = refusal else { panic!("{refusal:?}") };
    assert_eq!(oldest, EventId::parse(&ids[3]));
}

#[tokio::test]
async fn a_page_of_large_events_ends_early_with_a_cursor() {
    let log = Log::new().await;
    for _ in 0..3 {
        log.append("pay", &"x".repeat(3 << 20)).await;
    }
    let first = log.history(&log.key(&[]), EVERYTHING).await.unwrap();
    let query = Query { since: first.next.as_deref(), ..EVERYTHING };
    let second = log.history(&log.key(&[]), query).await.unwrap();
    assert_eq!((first.ids.len(), second.ids.len(), second.next), (2, 1, None));
}
