//! A subscription that takes the place of an ended one takes over what that has not delivered.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use throughline_json as json;
use throughline_protocol::{Position, SubscriptionId};
use throughline_store::{CommitError, GapReason, Predecessor, StoreError, SubscriptionFilter};

use super::{PAGE, SaveExtras, Selector, Status, Subscription, Webhooks};

/// A subscription that is made again this soon after its deletion was not meant to miss anything.
const REPLACEMENT_TIME: Duration = Duration::from_secs(24 * 60 * 60);

impl Webhooks {
    /// Prepares `successor` to take over from the ended subscriptions that it replaces, which it
    /// does when it is saved with the result.
    pub async fn succeed(
        self: &Arc<Self>,
        successor: &mut Subscription,
    ) -> Result<SaveExtras, CommitError> {
        let (tenant, feed) = (successor.row.tenant.key, successor.row.feed.key);
        let source = successor.row.source.as_ref().map(|source| source.key);
        let filter = SubscriptionFilter::Ended { tenant, feed, source };
        let mut ended = self.all_where(filter, |ended| replaces(successor, ended)).await?;
        let (newest, mut taken) = (ended.pop(), Vec::new());
        for older in ended.into_iter().filter(|older| older.row.undelivered > 0) {
            taken.push(self.prepare(successor, older, false).await?);
        }
        if let Some(newest) = newest {
            let interval = newest.row.ended_at.map(|end| successor.config.created_at.since(end));
            let is_unmeant =
                newest.config.status == Status::Expired || interval <= Some(REPLACEMENT_TIME);
            taken.push(self.prepare(successor, newest, is_unmeant).await?);
        }
        Ok(extras_for(successor, taken))
    }

    /// The same for one ended subscription that the caller has chosen.
    pub async fn succeed_to(
        self: &Arc<Self>,
        successor: &mut Subscription,
        ended: Subscription,
    ) -> Result<SaveExtras, CommitError> {
        let taken = self.prepare(successor, ended, true).await?;
        Ok(extras_for(successor, vec![taken]))
    }

    /// Passes on what a subscription that has just ended did not deliver, if its replacement was made
    /// first. Should this fail, the replacement's next recovery does it.
    pub async fn hand_over(self: &Arc<Self>, ended: &Subscription) {
        let work = async {
            let (feed, source) = (ended.row.feed.key, ended.row.source.as_ref().map(|one| one.key));
            let live = SubscriptionFilter::Behind { feed, source, position: Position::END };
            let Some(mut successor) =
                self.all_where(live, |live| replaces(live, ended)).await?.pop()
            else {
                return Ok(());
            };
            let extras = self.succeed(&mut successor).await?;
            self.save(&successor, extras).await
        };
        if ended.row.undelivered > 0
            && let Err(error) = work.await
        {
            tracing::warn!("the gaps of {} stay with it for now: {error}", ended.wire_id());
        }
    }

    /// Names the successor in `ended`, and returns how many events it will take over. `with_interval`
    /// adds those that were published between the end of one and the start of the other.
    async fn prepare(
        self: &Arc<Self>,
        successor: &Subscription,
        mut ended: Subscription,
        with_interval: bool,
    ) -> Result<(Predecessor, u64), CommitError> {
        let start = successor.config.start;
        let named = self.successor_of(&ended).await?;
        let adds_interval = with_interval && ended.cursor() < start;
        if named.is_none_or(|id| id == successor.row.id && adds_interval) {
            let mut extras = SaveExtras::default();
            if adds_interval {
                extras = self.abandon_through(&mut ended, GapReason::Ended, start).await?.extras;
            }
            ended.config.successor = Some(successor.row.id.to_string());
            self.save(&ended, extras).await?;
        }
        self.list_counted_gaps(&ended).await?;
        let row = &ended.row;
        let gaps = self.world.store.gaps(&row.tenant, row.id, usize::MAX).await?;
        let pruned = gaps.iter().filter(|gap| gap.reason == GapReason::Pruned);
        let listed = row.undelivered.saturating_sub(pruned.map(|gap| gap.events).sum());
        // Format 1 did not store where a subscription started.
        let has_the_rest = start > Position::START && terms(successor) == terms(&ended);
        let through = if has_the_rest { start } else { Position::END };
        Ok((Predecessor { key: row.id.key, through }, listed))
    }

    /// A successor is named before it is stored, so it may never have come to be.
    async fn successor_of(
        &self,
        ended: &Subscription,
    ) -> Result<Option<SubscriptionId>, StoreError> {
        match ended.config.successor.as_deref().and_then(SubscriptionId::parse) {
            Some(id) => Ok(self.find(&ended.row.tenant, id).await?.map(|_| id)),
            None => Ok(None),
        }
    }

    /// Oldest first.
    async fn all_where(
        &self,
        filter: SubscriptionFilter,
        is_wanted: impl Fn(&Subscription) -> bool,
    ) -> Result<Vec<Subscription>, StoreError> {
        let (mut found, mut after) = (Vec::new(), Some(0));
        while let Some(key) = after {
            let rows = self.world.store.subscriptions(filter.clone(), key, PAGE).await?;
            after = rows.get(PAGE - 1).map(|last| last.id.key);
            for row in rows {
                found.extend(Some(Subscription::from_row(row)?).filter(&is_wanted));
            }
        }
        Ok(found)
    }
}

fn extras_for(successor: &mut Subscription, mut taken: Vec<(Predecessor, u64)>) -> SaveExtras {
    taken.retain(|(_, events)| *events > 0);
    successor.row.undelivered += taken.iter().map(|(_, events)| events).sum::<u64>();
    let predecessors = taken.into_iter().map(|(predecessor, _)| predecessor).collect();
    SaveExtras { predecessors, ..SaveExtras::default() }
}

/// Whether `new` is a later subscription of the same owner, for the same events and endpoint. Both
/// are to one source.
fn replaces(new: &Subscription, old: &Subscription) -> bool {
    (&new.row.tenant, &new.row.owner, &new.config.url)
        == (&old.row.tenant, &old.row.owner, &old.config.url)
        && new.config.url.is_some()
        && !new.config.status.has_ended()
        && old.config.status != Status::Rejected
        && old.config.created_at <= new.config.created_at
        && terms(new) == terms(old)
}

/// What a subscription selects, whatever the order of its lists.
fn terms(subscription: &Subscription) -> String {
    match &subscription.config.selector {
        Selector::Eep { types, filter } => json::to_text(&(BTreeSet::from_iter(types), filter)),
        Selector::OpenWop { events, tags, .. } => {
            json::to_text(&(BTreeSet::from_iter(events), BTreeSet::from_iter(tags)))
        }
    }
}
