//! A subscription that takes the place of an ended one takes over what that has not delivered.

use std::collections::BTreeSet;
use std::sync::Arc;

use throughline_json as json;
use throughline_protocol::SubscriptionId;
use throughline_store::{CommitError, GapReason, StoreError, SubscriptionFilter};

use super::{PAGE, SaveExtras, Selector, Status, Subscription, Webhooks};

impl Webhooks {
    /// The ended subscriptions that had the owner, source, URL, types and filter of `successor`, and
    /// that it has something to take over from. The newest comes last.
    pub async fn predecessors(
        &self,
        successor: &Subscription,
    ) -> Result<Vec<Subscription>, StoreError> {
        let Subscription { row, config } = successor;
        if config.url.is_none() || config.status.has_ended() {
            return Ok(Vec::new());
        }
        let source = row.source.as_ref().map(|source| source.key);
        let filter =
            SubscriptionFilter::Ended { tenant: row.tenant.key, feed: row.feed.key, source };
        let (mut found, mut after) = (Vec::new(), Some(0));
        while let Some(key) = after {
            let rows = self.world.store.subscriptions(filter.clone(), key, PAGE).await?;
            after = rows.get(PAGE - 1).map(|last| last.id.key);
            for ended in rows.into_iter().filter(|ended| ended.owner == row.owner) {
                let ended = Subscription::from_row(ended)?;
                if ended.config.status != Status::Rejected
                    && ended.config.url == config.url
                    && ended.config.created_at <= config.created_at
                    && terms(&ended.config.selector) == terms(&config.selector)
                {
                    found.push(ended);
                }
            }
        }
        let newest = found.pop();
        found.retain(|older| older.row.undelivered > 0);
        Ok(found.into_iter().chain(newest).collect())
    }

    /// Prepares `successor` to take over the gaps of `predecessors`, which it does when it is saved
    /// with the result. If the last of them ran out of its lease, nobody chose to miss the events
    /// between its end and the successor's start, so those join its gap.
    pub async fn succeed(
        self: &Arc<Self>,
        successor: &mut Subscription,
        predecessors: Vec<Subscription>,
    ) -> Result<SaveExtras, CommitError> {
        let (mut keys, mut taken, count) = (Vec::new(), 0, predecessors.len());
        for (index, mut ended) in predecessors.into_iter().enumerate() {
            if !self.has_successor(&ended).await? {
                let mut extras = SaveExtras::default();
                if index + 1 == count && ended.config.status == Status::Expired {
                    let end = successor.config.start;
                    extras = self.abandon_through(&mut ended, GapReason::Ended, end).await?.extras;
                }
                ended.config.successor = Some(successor.row.id.to_string());
                self.save(&ended, extras).await?;
            }
            self.list_counted_gaps(&ended).await?;
            let row = &ended.row;
            let gaps = self.world.store.gaps(&row.tenant, row.id, usize::MAX).await?;
            let pruned = gaps.iter().filter(|gap| gap.reason == GapReason::Pruned);
            let listed = row.undelivered.saturating_sub(pruned.map(|gap| gap.events).sum());
            taken += listed;
            keys.extend((listed > 0).then_some(row.id.key));
        }
        successor.row.undelivered += taken;
        Ok(SaveExtras { predecessors: keys, ..SaveExtras::default() })
    }

    /// A successor is named before it is stored, so it may never have come to be.
    async fn has_successor(&self, ended: &Subscription) -> Result<bool, StoreError> {
        match ended.config.successor.as_deref().and_then(SubscriptionId::parse) {
            Some(id) => Ok(self.find(&ended.row.tenant, id).await?.is_some()),
            None => Ok(false),
        }
    }
}

/// What a selector selects, whatever the order of its lists.
fn terms(selector: &Selector) -> String {
    match selector {
        Selector::Eep { types, filter } => json::to_text(&(BTreeSet::from_iter(types), filter)),
        Selector::OpenWop { events, tags, .. } => {
            json::to_text(&(BTreeSet::from_iter(events), BTreeSet::from_iter(tags)))
        }
    }
}
