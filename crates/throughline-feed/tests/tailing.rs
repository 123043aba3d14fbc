//! Following the log, and paging through it. The clock is paused unless a test needs a file.

#![cfg(test)]

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use throughline_feed::egress::{GuardedClient, Policy};
use throughline_feed::history::{History, HistoryError, Range};
use throughline_feed::world::{Clock, Random, Tasks};
use throughline_feed::{Feed, Selection, Tail, Vault, Viewer, World};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{EventId, Position, RunId, RunStatus, Scope, Scopes, Timestamp};
use throughline_store::Role;
use throughline_store::sqlite::SqliteStore;
use throughline_store::*;
use tokio::time::{Instant, timeout};

struct Log {
    store: Arc<dyn Store>,
    tenant: Tenant,
    runs: Arc<AtomicI64>,
}

impl Log {
    async fn on(store: SqliteStore) -> Self {
        let tenant = store.ensure_tenant("acme").await.unwrap();
        Self { store: Arc::new(store), tenant, runs: Arc::default() }
    }

    async fn new() -> Self {
        Self::on(SqliteStore::in_memory().unwrap()).await
    }

    async fn of_another_tenant(&self) -> Self {
        let tenant = self.store.ensure_tenant("globex").await.unwrap();
        Self { store: Arc::clone(&self.store), tenant, runs: Arc::clone(&self.runs) }
    }

    fn feed(&self) -> Feed {
        Feed::start(&self.world())
    }

    fn world(&self) -> World {
        World {
            store: Arc::clone(&self.store),
            egress: Arc::new(GuardedClient::new(Policy::new(Vec::new())).unwrap()),
            clock: Clock::virtual_from(Timestamp::default()),
            random: Random::seeded(0),
            vault: Vault::new([0; 32]),
            publisher: Publisher::new(&"http://localhost".parse().unwrap()),
            tasks: Tasks::default(),
            telemetry: Arc::default(),
        }
    }

    /// A store has one listener, so a feed that starts after another hears nothing.
    fn deaf_feed(&self) -> Feed {
        self.feed();
        self.feed()
    }

    fn tail(&self, feed: &Feed) -> Tail {
        feed.tail(&self.tenant, vec![Stream::Tenant], Position::START)
    }

    async fn commit(&self, write: Write) -> Result<Committed, CommitError> {
        let (tenant, time) = (self.tenant.clone(), Timestamp::from_millis(1));
        self.store.commit(Change { tenant, time, write, receipt: None }).await
    }

    async fn entity(&self, name: &str) -> Entity {
        let revision = Revision { definition: String::new(), source: String::new() };
        let put = Write::PutWorkflow {
            id: name.into(),
            expected_latest: None,
            number: 1,
            revision,
            triggers: Vec::new(),
        };
        let _ = self.commit(put).await;
        self.store.entity(&self.tenant, name).await.unwrap().unwrap()
    }

    /// Commits a run of one entry, with a record for each word, and returns the id of its last
    /// position. A word that starts with `~` is private. Runs' keys count from 0.
    async fn append(&self, source: &str, words: &str) -> EventId {
        let line = |word| Line {
            private: str::starts_with(word, '~'),
            kind: "k",
            subject: "",
            payload: word,
        };
        let lines: Lines = words.split(' ').map(line).collect();
        let key = self.runs.fetch_add(1, Ordering::Relaxed);
        let id = RunId { tenant: self.tenant.name.clone(), key, salt: key + 7 };
        let (status, next_sequence) = (RunStatus::Running, lines.events());
        let progress = Progress { status, next_sequence, wake_at: None, calling: false };
        let (workflow, salt) = (self.entity(source).await, id.salt);
        let expected = Expected::New { revision: 1, scope: None };
        let write = Write::Run(RunWrite {
            id,
            workflow,
            expected,
            progress,
            lines,
            elsewhere: Default::default(),
            firing: None,
            queueing: None,
            tags: Vec::new(),
        });
        EventId { position: self.commit(write).await.unwrap().position.unwrap(), salt }
    }

    /// Commits an application's event, which a confined key may see.
    async fn publish(&self, source: &str, word: &str) {
        let lines = [Line { private: false, kind: "k", subject: "", payload: word }];
        let event = NewEvent {
            source: source.into(),
            salt: 7,
            lines: lines.into_iter().collect(),
            origin: Origin::Application { key: None },
        };
        self.commit(Write::Publish { feed: self.tenant.clone(), events: vec![event] })
            .await
            .unwrap();
    }

    fn key(&self, sources: &[&str]) -> ApiKey {
        ApiKey {
            id: "k".to_owned(),
            tenant: self.tenant.clone(),
            name: "ann".to_owned(),
            scopes: Scopes::all(),
            sources: sources.iter().map(ToString::to_string).collect(),
            created_at: Timestamp::default(),
            expires_at: None,
            revoked_at: None,
        }
    }

    async fn history(&self, key: &ApiKey, query: Query<'_>) -> Result<Listed, HistoryError> {
        let (mut words, mut ids) = (String::new(), Vec::new());
        let emit = |held: HeldEvent| {
            let event = held.get();
            words.push_str(event.line.payload);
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

fn words(entries: &[Arc<Entry>]) -> Vec<String> {
    entries.iter().flat_map(|entry| entry.events()).map(|event| event.line.payload.into()).collect()
}

fn numbers(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

/// All that the tail yields before it has been quiet for a minute.
async fn drain(tail: &mut Tail) -> Vec<String> {
    let mut seen = Vec::new();
    while let Ok(entries) = timeout(Duration::from_secs(60), tail.next()).await {
        seen.extend(words(&entries.unwrap()));
    }
    seen
}

#[tokio::test(start_paused = true)]
async fn a_tail_replays_from_its_cursor_and_is_then_woken_without_delay() {
    let log = Log::new().await;
    let cursor = log.append("pay", "a").await.position;
    log.append("pay", "b").await;
    let mut tail = log.feed().tail(&log.tenant, vec![Stream::Tenant], cursor);
    log.append("pay", "c").await;
    assert_eq!(drain(&mut tail).await, ["b", "c"]);

    let before = Instant::now();
    let (live, _) = tokio::join!(biased; tail.next(), log.append("pay", "d e"));
    assert_eq!(words(&live.unwrap()), ["d", "e"]);
    assert_eq!(before.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn commits_between_the_pages_of_a_long_replay_come_once_and_in_order() {
    let log = Log::new().await;
    let (feed, all) = (log.feed(), numbers(610));
    for number in &all[..600] {
        log.append("pay", number).await;
    }
    let (mut tail, mut seen) = (log.tail(&feed), Vec::new());
    for number in &all[600..] {
        log.append("pay", number).await;
        seen.extend(words(&tail.next().await.unwrap()));
    }
    seen.extend(drain(&mut tail).await);
    assert_eq!(seen, all);
}

#[tokio::test(start_paused = true)]
async fn a_tail_yields_only_its_own_streams_and_an_entry_in_two_of_them_once() {
    let log = Log::new().await;
    let (feed, other) = (log.feed(), log.of_another_tenant().await);
    let streams = vec![Stream::Source(log.entity("pay").await.key), Stream::Run(0), Stream::Run(2)];
    let tail = || feed.tail(&log.tenant, streams.clone(), Position::START);
    let mut live = tail();
    assert!(live.ready().await.unwrap().is_empty());
    drop(tail());

    for (source, word) in [("pay", "a"), ("ship", "x"), ("ship", "b"), ("pay", "c")] {
        log.append(source, word).await;
    }
    other.append("pay", "y").await;
    assert_eq!(drain(&mut live).await, ["a", "b", "c"]);
    assert_eq!(drain(&mut tail()).await, ["a", "b", "c"]);
}

#[tokio::test(start_paused = true)]
async fn a_reader_whose_mailbox_overflows_catches_up_and_is_live_again() {
    let large = ["a", "b", "c", "d", "e"].map(|letter| letter.repeat(1 << 20)).to_vec();
    for backlog in [numbers(1100), large] {
        let log = Log::new().await;
        let feed = log.feed();
        let (mut slow, mut prompt) = (log.tail(&feed), log.tail(&feed));
        assert!(slow.ready().await.unwrap().is_empty());
        for word in &backlog {
            log.append("pay", word).await;
            assert!(words(&prompt.ready().await.unwrap()) == [word.as_str()]);
        }
        let mut seen = words(&slow.next().await.unwrap());
        assert!(seen.len() < backlog.len(), "the whole backlog was held in memory");
        seen.extend(drain(&mut slow).await);
        assert!(seen == backlog);

        log.append("pay", "live").await;
        assert_eq!(words(&slow.ready().await.unwrap()), ["live"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_hint_costs_at_most_a_second() {
    let log = Log::new().await;
    let feed = log.deaf_feed();
    let (mut tail, mut watch) = (log.tail(&feed), feed.watch_run(&log.tenant, 1));
    assert!(tail.ready().await.unwrap().is_empty());
    for word in ["a", "b", "c"] {
        log.append("pay", word).await;
        assert!(tail.ready().await.unwrap().is_empty(), "the hint was not lost");
        let before = Instant::now();
        assert_eq!(words(&tail.next().await.unwrap()), [word]);
        assert!(before.elapsed() <= Duration::from_secs(1));
    }
    assert_eq!(drain(&mut tail).await, [""; 0]);
    assert_eq!(drain(&mut watch).await, ["b"]);
}

/// A file's reads take place on other threads, so there `next` can be dropped during one.
#[tokio::test]
async fn nothing_is_lost_when_next_is_dropped_while_it_reads_or_waits() {
    let directory = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(&directory.path().join("test.db"), Role::Serve).unwrap();
    let log = Log::on(store).await;
    let (feed, all) = (log.feed(), numbers(20));
    let mut readers = Vec::new();
    for number in &all {
        readers.push((log.tail(&feed), Vec::new()));
        log.append("pay", number).await;
        for (index, (tail, seen)) in readers.iter_mut().enumerate() {
            // Even readers catch up, and are then dropped while they wait.
            if index % 2 == 0 {
                seen.extend(words(&tail.ready().await.unwrap()));
            }
            seen.extend(words(&tail.next().now_or_never().unwrap_or(Ok(vec![])).unwrap()));
        }
    }
    for (mut tail, mut seen) in readers {
        seen.extend(words(&tail.ready().await.unwrap()));
        assert_eq!(seen, all);
    }
}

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
