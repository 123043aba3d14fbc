//! Following the log. The clock is paused unless a test needs a file.

use std::time::Duration;

use futures_util::FutureExt;
use throughline_events::Tail;
use throughline_platform::budget::{Budget, Share};
use tokio::time::{Instant, timeout};

use super::*;

impl Log {
    /// A store has one listener, so a feed that starts after another hears nothing.
    fn deaf_feed(&self) -> Feed {
        self.feed();
        self.feed()
    }

    fn tail(&self, feed: &Feed) -> Tail {
        feed.tail(&self.tenant, vec![Stream::Tenant], Position::START)
    }
}

fn words(entries: &[Arc<Entry>]) -> Vec<String> {
    entries
        .iter()
        .flat_map(|entry| entry.events())
        .map(|event| event.record.payload.into())
        .collect()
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
async fn readers_share_the_room_for_large_entries_and_read_again_what_the_buffer_has_evicted() {
    let log = Log::new().await;
    let world = World { budget: Arc::new(Budget::new(1 << 20, 100)), ..log.world() };
    let (feed, pool) = (Feed::start(&world), &world.budget.responses);
    let mut tails = [(); 2].map(|()| log.tail(&feed).metered(pool, Share::keyless(())));
    for tail in &mut tails {
        assert!(tail.ready().await.unwrap().is_empty());
    }
    let all = ["a".repeat(100_000), "b".into(), "c".repeat(100_000), "d".repeat(100_000)];
    for word in &all {
        log.append("pay", word).await;
    }
    let [first, second] = &mut tails;
    assert!(words(&first.next().await.unwrap()) == all[..1]);
    assert!(second.ready().await.unwrap().is_empty() && second.is_waiting());
    let (rest, whole) = tokio::join!(drain(first), drain(second));
    assert!(rest == all[1..] && whole == all);
    assert_eq!(pool.usage().used, 0);
}

#[tokio::test(start_paused = true)]
async fn a_lost_notification_costs_at_most_a_second() {
    let log = Log::new().await;
    let feed = log.deaf_feed();
    let (mut tail, mut watch) = (log.tail(&feed), feed.watch_run(&log.tenant, 1));
    assert!(tail.ready().await.unwrap().is_empty());
    for word in ["a", "b", "c"] {
        log.append("pay", word).await;
        assert!(tail.ready().await.unwrap().is_empty(), "the notification was not lost");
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
        while let entries @ [_, ..] = &tail.ready().await.unwrap()[..] {
            seen.extend(words(entries));
        }
        assert_eq!(seen, all);
    }
}
