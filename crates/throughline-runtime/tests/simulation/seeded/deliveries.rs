//! The invariants of webhook delivery, which are checked at the end of a history.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use throughline_protocol::{EventId, Position, Timestamp};
use throughline_store::{
    AttemptOutcome, DeliveryAttempt, Entry, ErrorClass, Event, Gap, GapReason,
};

use super::publisher::DATA;
use super::subscribers::Subscriber;
use crate::endpoints::WebhookRequest;
use crate::host::Host;
use crate::network::Reply;
use crate::recorder::{Counter, Recorder};

pub struct Deliveries {
    is_cluster: bool,
    has_lost_a_node: bool,
    is_pruned: bool,
    /// Every entry that was committed.
    log: Vec<Arc<Entry>>,
    posts: Vec<WebhookRequest>,
    histories: Vec<SubscriberHistory>,
}

/// What one subscriber asked for and did, and what the store says of it at the end.
#[derive(Clone, Debug, Default)]
pub struct SubscriberHistory {
    pub owner: &'static str,
    /// `None` subscribes to all of the tenant's runs.
    pub source: Option<&'static str>,
    pub kind: &'static str,
    pub is_ordered: bool,
    /// The feed's end when the subscription was asked for, and when it was acknowledged.
    pub started_above: Position,
    pub owed_above: Position,
    /// The feed's end when a cancel was last asked for.
    pub owed_through: Option<Position>,
    pub has_skipped: bool,
    pub recoveries: usize,
    /// Each requested redelivery, and whether the host acknowledged it.
    pub redeliveries: Vec<(EventId, bool)>,
    /// When a pause or a cancel was acknowledged, and the part of the trace for which it held.
    pub pauses: Vec<(Timestamp, Range<usize>)>,
    /// When the owner's last key ended, and the part of the trace until the next came.
    pub lockouts: Vec<(Timestamp, Range<usize>)>,
    pub attempts: Vec<DeliveryAttempt>,
    pub gaps: Vec<Gap>,
    pub listed: Vec<EventId>,
    pub undelivered: u64,
    pub has_ended: bool,
    pub waiting: usize,
}

impl SubscriberHistory {
    fn is_in_a_gap(&self, event: EventId) -> bool {
        let mut pruned = self.gaps.iter().filter(|gap| gap.reason == GapReason::Pruned);
        self.listed.contains(&event) || pruned.any(|gap| (gap.first..=gap.last).contains(&event))
    }

    fn has_arrived(&self, event: EventId) -> bool {
        self.attempts
            .iter()
            .any(|row| row.event == event && row.outcome == AttemptOutcome::Delivered)
    }

    /// How often the log shows the event as delivered or undeliverable.
    fn endings(&self, event: EventId, redelivery: bool) -> usize {
        let rows = self.attempts.iter().filter(|row| row.outcome != AttemptOutcome::Failed);
        rows.filter(|row| (row.event, row.redelivery) == (event, redelivery)).count()
    }
}

impl Deliveries {
    pub async fn observe(host: &Host, subscribers: &[Subscriber<'_>]) -> Self {
        let mut histories = Vec::new();
        for subscriber in subscribers {
            histories.push(subscriber.catch_up().await);
        }
        let (log, posts) = (host.db.journal().clone(), host.endpoints.trace.lock().clone());
        let (is_cluster, has_lost_a_node) = (host.db.is_shared, host.db.has_lost_a_node());
        Self { is_cluster, has_lost_a_node, is_pruned: host.prunes(), log, posts, histories }
    }

    /// Whether the delivery workers have nothing left to do.
    pub fn are_idle(&self) -> bool {
        let is_done = |history: &SubscriberHistory| {
            history.waiting == 0
                && self.missed(history).iter().all(|event| history.is_in_a_gap(*event))
        };
        self.posts.iter().all(|post| post.ended.is_some()) && self.histories.iter().all(is_done)
    }

    pub fn check(&self) {
        for history in &self.histories {
            self.each_event_has_arrived_or_is_in_a_gap(history);
            self.each_gap_has_a_cause(history);
            self.only_matching_events_are_sent_and_their_data_is_intact(history);
            self.nothing_is_sent_in_a_pause_or_without_a_key(history);
            self.the_log_holds_each_attempt_once(history);
            self.each_delivery_follows_the_schedule_to_one_end(history);
            self.strict_order_holds(history);
        }
    }

    pub fn update_counters(&self, recorder: &Recorder) {
        for history in &self.histories {
            let rows = history.attempts.iter().flat_map(|row| {
                [
                    (row.outcome == AttemptOutcome::Undeliverable, Counter::Undeliverable),
                    (row.response == Err(ErrorClass::Timeout), Counter::DeliveryTimedOut),
                    (row.redelivery, Counter::Redelivery),
                ]
            });
            let gaps = history.gaps.iter().map(|gap| match gap.reason {
                GapReason::Skipped | GapReason::Ended | GapReason::Undeliverable => {
                    (true, Counter::SkippedGap)
                }
                GapReason::Pruned => (true, Counter::PrunedGap),
            });
            let others = [
                (history.has_ended, Counter::SubscriptionCancelled),
                (
                    self.requests_to(history).count() > history.attempts.len(),
                    Counter::RepeatedDelivery,
                ),
            ];
            let seen = rows.chain(gaps).chain(others).filter(|(is_seen, _)| *is_seen);
            seen.for_each(|(_, counter)| recorder.count(counter));
        }
    }

    fn events(&self) -> impl Iterator<Item = Event<'_>> {
        self.log.iter().flat_map(|entry| entry.events())
    }

    fn matching(&self, history: &SubscriberHistory, above: Position) -> BTreeSet<EventId> {
        let matches = |event: &Event| {
            event.position() > above
                && event.record.kind == history.kind
                && history.source.is_none_or(|source| source == &*event.entry.source.name)
        };
        self.events().filter(matches).map(|event| event.id()).collect()
    }

    fn requests_to(&self, history: &SubscriberHistory) -> impl Iterator<Item = &WebhookRequest> {
        self.posts.iter().filter(|post| post.to == history.owner)
    }

    /// The events that are owed, and that the log does not show as delivered.
    fn missed(&self, history: &SubscriberHistory) -> BTreeSet<EventId> {
        let end = history.owed_through.filter(|_| history.has_ended).unwrap_or(Position::END);
        let mut missed = self.matching(history, history.owed_above);
        missed.retain(|event| event.position <= end && !history.has_arrived(*event));
        missed
    }

    fn each_event_has_arrived_or_is_in_a_gap(&self, history: &SubscriberHistory) {
        assert_eq!(history.waiting, 0, "a delivery is stuck: {history:#?}");
        let missed = self.missed(history);
        for event in &missed {
            assert!(history.is_in_a_gap(*event), "{event} is lost in silence: {history:#?}");
        }
        assert!(history.undelivered >= missed.len() as u64, "the count is low: {history:#?}");
        if !self.is_pruned {
            assert_eq!(history.undelivered, history.listed.len() as u64, "{history:#?}");
        }
        // A skip, a cancel and retention each drop the redeliveries that wait.
        let keeps_redeliveries = !(history.has_ended || history.has_skipped || self.is_pruned);
        for (event, was_acknowledged) in &history.redeliveries {
            let is_owed = *was_acknowledged && keeps_redeliveries;
            let has_ended = history.endings(*event, true) > 0;
            assert!(has_ended || !is_owed, "{event} is not redelivered: {history:#?}");
        }
    }

    fn each_gap_has_a_cause(&self, history: &SubscriberHistory) {
        let matching = self.matching(history, history.started_above);
        for gap in &history.gaps {
            let has_cause = match gap.reason {
                GapReason::Skipped => history.has_skipped,
                GapReason::Pruned => self.is_pruned,
                GapReason::Ended => history.has_ended,
                GapReason::Undeliverable => false,
            };
            let is_match = matching.contains(&gap.first) && matching.contains(&gap.last);
            assert!(has_cause && is_match, "a false gap: {history:#?}");
        }
        // A redelivery can overtake the event's own attempts, which may then still fail.
        let is_redelivered = |event| history.redeliveries.iter().any(|(asked, _)| *asked == event);
        for &event in &history.listed {
            let is_true = !history.has_arrived(event) || is_redelivered(event);
            assert!(
                is_true && matching.contains(&event),
                "{event} is falsely listed: {history:#?}"
            );
        }
    }

    fn only_matching_events_are_sent_and_their_data_is_intact(&self, history: &SubscriberHistory) {
        let matching = self.matching(history, history.started_above);
        for post in self.requests_to(history) {
            assert!(matching.contains(&post.event), "uncalled for: {post:?}");
            assert!(history.source.is_none() || post.body.contains(DATA), "altered data: {post:?}");
        }
    }

    /// An event from before a key's end may be on its way already, and a later one may not. The same
    /// goes for a pause that another node took.
    fn nothing_is_sent_in_a_pause_or_without_a_key(&self, history: &SubscriberHistory) {
        let times: BTreeMap<_, _> =
            self.events().map(|event| (event.id(), event.entry.time)).collect();
        for (index, post) in
            self.posts.iter().enumerate().filter(|(_, post)| post.to == history.owner)
        {
            let is_stopped = history.pauses.iter().any(|(since, posts)| {
                posts.contains(&index) && (!self.is_cluster || times[&post.event] > *since)
            });
            assert!(!is_stopped, "sent in a pause or after a cancel: {post:?}");
            let mut lockouts = history.lockouts.iter().filter(|(_, posts)| posts.contains(&index));
            assert!(
                lockouts.all(|(since, _)| times[&post.event] <= *since),
                "sent without a key: {post:?}"
            );
        }
    }

    /// Every logged attempt was made. One may be missing only if a node ended or lost its lease.
    fn the_log_holds_each_attempt_once(&self, history: &SubscriberHistory) {
        let answer_to = |post: &WebhookRequest| match post.answer {
            Some(Reply::Status(status)) => Ok(status),
            Some(Reply::Reset | Reply::Panic) => Err(ErrorClass::Connect),
            Some(Reply::Hang) | None => Err(ErrorClass::Timeout),
        };
        let mut unlogged: Vec<_> = self.requests_to(history).collect();
        for row in &history.attempts {
            let is_match = |post: &&WebhookRequest| {
                (post.event, post.began, answer_to(post)) == (row.event, row.time, row.response)
                    && post.was_accepted() == (row.outcome == AttemptOutcome::Delivered)
            };
            let found = unlogged.iter().position(is_match);
            unlogged.remove(found.unwrap_or_else(|| panic!("no request stands behind {row:?}")));
        }
        assert!(self.has_lost_a_node || unlogged.is_empty(), "not in the log: {unlogged:#?}");
    }

    /// Since the log is whole without a crash, this also shows that nothing is then sent twice.
    fn each_delivery_follows_the_schedule_to_one_end(&self, history: &SubscriberHistory) {
        for event in self.matching(history, history.started_above) {
            let rows = history.attempts.iter().filter(|row| row.event == event && !row.redelivery);
            let rows: Vec<_> = rows.collect();
            assert!(
                rows.iter().map(|row| row.number as usize).eq(1..=rows.len()),
                "repeated: {rows:#?}"
            );
            for ([row, next], seconds) in rows.array_windows().zip([1, 3, u64::MAX]) {
                let wait = next.time.millis_since(row.time) - u64::from(row.millis);
                assert!(
                    row.outcome == AttemptOutcome::Failed
                        && (wait / 1000 >= seconds || history.recoveries > 0),
                    "off schedule: {rows:#?}"
                );
            }
            let is_last = |row: &&DeliveryAttempt| {
                row.number == 3 && row.outcome != AttemptOutcome::Delivered
            };
            assert!(
                rows.iter()
                    .all(|row| is_last(row) == (row.outcome == AttemptOutcome::Undeliverable))
            );
            let asked = history.redeliveries.iter().filter(|(asked, _)| *asked == event).count();
            let asked = asked + history.recoveries;
            assert!(history.endings(event, true) <= asked, "{event} is redelivered unasked");
        }
    }

    /// A node that wakes from a freeze may still send what it was about to send.
    fn strict_order_holds(&self, history: &SubscriberHistory) {
        let is_bound = |post: &&WebhookRequest| history.is_ordered && !post.is_from_a_lapsed_node;
        let posts: Vec<_> = self.requests_to(history).filter(is_bound).collect();
        let is_in_order = posts.is_sorted_by_key(|post| post.event);
        assert!(
            is_in_order && posts.iter().all(|post| post.concurrent == 0),
            "out of order: {posts:#?}"
        );
    }
}
