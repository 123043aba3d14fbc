//! Searching the log, against a plain filter over all of it.

use std::time::Duration;

use throughline_events::history::History;
use throughline_events::search::{Condition, Criteria, start_indexing, subject_of};
use throughline_events::{Viewer, eep_type};
use throughline_protocol::pattern::Pattern;

use super::*;

const SOURCES: [&str; 3] = ["shop", "bank", "post"];
const TYPES: [&str; 4] = ["a.b", "a.b.c", "a.bc", "x.y"];

/// The parts of a query, each of which may be absent.
#[derive(Clone, Copy, Debug, Default)]
struct Query {
    sources: &'static [&'static str],
    kind: Option<&'static str>,
    subject: Option<&'static str>,
    millis: (Option<i64>, Option<i64>),
}

impl Log {
    /// Commits `count` events at this time. Their types, subjects and sources vary out of step.
    async fn publish_at(&self, millis: i64, count: usize) {
        let event = |number: usize| {
            let subject = format!(r#""s\"{}""#, number % 211);
            let kind = TYPES[number % 7 % 4];
            let records = [Record { private: false, kind, subject: &subject, payload: "{}" }];
            let (source, origin) = (SOURCES[number % 3].into(), Origin::Application { key: None });
            NewEvent { source, salt: 7, records: records.into_iter().collect(), origin }
        };
        let (tenant, time) = (self.tenant.clone(), Timestamp::from_millis(millis));
        let write =
            Write::Publish { feed: tenant.clone(), events: (0..count).map(event).collect() };
        self.store.commit(Change { tenant, time, write, idempotency_record: None }).await.unwrap();
    }

    /// Only the first feed of a store hears of its commits.
    fn start_indexer(&self) {
        let world = self.world();
        start_indexing(&world, &Feed::start(&world));
    }

    /// Waits until the indexer has left fewer entries than make a block.
    async fn until_indexed(&self) {
        loop {
            tokio::time::sleep(Duration::from_millis(1)).await;
            let newest = self.store.search_blocks(&self.tenant, Position::END, 1).await.unwrap();
            let after = newest.first().map_or(Position::START, |block| block.last);
            if !self.store.read(&self.tenant, &[Stream::Tenant], after, 1600).await.unwrap().more {
                return;
            }
        }
    }

    /// Every page of a search.
    async fn search(&self, query: Query, limit: usize) -> Vec<Vec<EventId>> {
        let (world, feed) = (&self.world(), &self.feed());
        let viewer = &mut Viewer::of_key(world, &self.key(query.sources));
        let selection = &viewer.select(None, false).await.unwrap();
        let subject = query.subject.map(|subject| Condition::Subject(subject.to_owned()));
        let kind = query.kind.map(|kind| Condition::Type(Pattern::parse(kind).unwrap()));
        let criteria = Criteria {
            all_of: subject.into_iter().chain(kind).map(|only| vec![only]).collect(),
            since: query.millis.0.map(Timestamp::from_millis),
            until: query.millis.1.map(Timestamp::from_millis),
        };
        let mut history = History { world, feed, viewer, selection };
        let (mut pages, mut next) = (Vec::new(), Some(Position::END));
        while let Some(through) = next {
            let mut page = Vec::new();
            let take = |event: Event| {
                let has_room = page.len() < limit;
                page.extend(has_room.then(|| event.id()));
                has_room
            };
            next = history.search(criteria.clone(), through, take).await.unwrap();
            pages.push(page);
        }
        pages
    }

    async fn assert_searches_agree_with_a_filter(&self) {
        let page = self.store.read(&self.tenant, &[Stream::Tenant], Position::START, usize::MAX);
        let page = page.await.unwrap();
        assert!(!page.more);
        let any = Query::default();
        for query in [
            any,
            Query { kind: Some("a.b"), ..any },
            Query { kind: Some("a.b.*"), sources: &["shop"], ..any },
            Query { kind: Some("dev.openwop.event.*"), ..any },
            Query { kind: Some("dev.*"), ..any },
            Query { kind: Some("none.*"), ..any },
            Query { subject: Some("s\"7"), ..any },
            Query { subject: Some("s\"7"), kind: Some("a.*"), sources: &["bank", "post"], ..any },
            Query { subject: Some("acme/run_0000000000001000000000008"), ..any },
            Query { millis: (Some(20), Some(30)), kind: Some("x.y"), ..any },
            Query { millis: (None, Some(5)), ..any },
            Query { millis: (Some(40), None), sources: &["post"], ..any },
        ] {
            let pattern = query.kind.map(|kind| Pattern::parse(kind).unwrap());
            let matches = |event: &Event| {
                let Entry { time, source, .. } = event.entry;
                let subject = subject_of(&self.tenant, event);
                (query.sources.is_empty() || query.sources.contains(&&*source.name))
                    && pattern.as_ref().is_none_or(|pattern| pattern.matches(&eep_type(event)))
                    && query.subject.is_none_or(|wanted| subject.as_deref() == Some(wanted))
                    && query.millis.0.is_none_or(|since| since <= time.millis())
                    && query.millis.1.is_none_or(|until| time.millis() <= until)
            };
            let events = page.entries.iter().flat_map(Entry::events).filter(matches);
            let mut expected = Vec::from_iter(events.map(|event| event.id()));
            expected.reverse();
            // Small pages end inside the entries of runs.
            let limit = if expected.len() < 50 { 2 } else { 500 };
            assert!(self.search(query, limit).await.concat() == expected, "{query:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_search_finds_the_same_before_and_after_indexing_and_pruning() {
    let log = Log::new().await;
    let other = log.of_another_tenant().await;
    // The clock goes back twice, so times do not ascend with positions.
    for millis in [10, 20, 50, 30, 40, 5, 60] {
        log.publish_at(millis, 800).await;
        log.append("pay", "a ~b c d").await;
        log.append("pay", "~e").await;
        other.publish_at(millis, 100).await;
    }
    log.assert_searches_agree_with_a_filter().await;

    log.start_indexer();
    log.until_indexed().await;
    log.append("pay", "f g h").await;
    log.publish_at(25, 300).await;
    log.assert_searches_agree_with_a_filter().await;

    let blocks = log.store.search_blocks(&log.tenant, Position::END, 9).await.unwrap();
    let through = Position(blocks[0].after.0 + 100);
    log.commit(Write::PruneFeed { through, gaps: Vec::new(), notices: Vec::new() }).await.unwrap();
    log.assert_searches_agree_with_a_filter().await;
}

/// The first entries come before the indexer, and one batch is more than is kept for it.
#[tokio::test(start_paused = true)]
async fn blocks_that_are_drafted_from_commits_leave_nothing_out() {
    let log = Log::new().await;
    let other = log.of_another_tenant().await;
    log.publish_at(10, 300).await;
    log.start_indexer();
    for (millis, count) in [(20, 700), (5, 700), (30, 900), (50, 2500), (40, 700), (60, 700)] {
        log.publish_at(millis, count).await;
        log.append("pay", "a ~b c").await;
        other.publish_at(millis, 50).await;
        log.until_indexed().await;
    }
    log.assert_searches_agree_with_a_filter().await;
}

#[tokio::test(start_paused = true)]
async fn a_search_that_stops_early_has_a_cursor_and_with_the_index_it_does_not_stop() {
    let log = Log::new().await;
    let oldest = log.append("pay", "a").await;
    log.publish_at(1, 14_000).await;
    let rare = Query { kind: Some("dev.openwop.event.k"), ..Query::default() };
    assert_eq!(log.search(rare, 9).await, [vec![], vec![oldest]]);

    log.start_indexer();
    log.until_indexed().await;
    assert_eq!(log.search(rare, 9).await, [[oldest]]);
    let never_together = Query { kind: Some("a.*"), sources: &["pay"], ..Query::default() };
    assert_eq!(log.search(never_together, 9).await, [[]]);
    let too_early = Query { millis: (None, Some(0)), ..Query::default() };
    assert_eq!(log.search(too_early, 9).await, [[]]);
}
