//! Fires an event trigger: reads one page of the feed, and starts a run for each matching event.

use futures_util::{StreamExt, stream};
use serde::Deserialize;
use throughline_engine::run::MaskedValues;
use throughline_engine::trigger::{Chain, EventFilter, Verdict};
use throughline_events::AsCloudEvent;
use throughline_events::webhooks::{has_wanted_type, is_notice_for_operators};
use throughline_json::{self as json, Object, Value, json};
use throughline_platform::budget::Share;
use throughline_protocol::api::workflows::CountReason;
use throughline_protocol::text::REDACTED;
use throughline_protocol::{ErrorCode, EventId, Failure, Position};
use throughline_store::{
    CommitError, Entry, Event, PAGE_BYTES, Record, Records, StoreError, Stream, TenantKey,
    TriggerCursor, TriggerRow,
};
use tokio::sync::mpsc;
use tokio::task::coop::unconstrained;

use super::{BoundTrigger, Inputs};

const PAGE_ENTRIES: usize = 128;

/// The kind of the private record that holds a chain: the triggers that led to an event, by which
/// cycles are detected.
const CHAIN: &str = "chain";

impl BoundTrigger {
    pub(super) async fn fire_on_events(
        &self,
        filter: &EventFilter,
        mut row: TriggerRow,
        stream: Stream,
        after: Position,
    ) -> Result<(), CommitError> {
        let world = &self.runtime.world;
        let share = Share::named(self.tenant.key, "triggers");
        let mut permit = world.budget.replies.take(share, 2 * PAGE_BYTES).await;
        let page = world.store.read(&self.tenant, &[stream], after, PAGE_ENTRIES).await?;
        permit.resize(page.entries.iter().map(|entry| entry.records.bytes()).sum());

        let (queue, mut queued) = mpsc::unbounded_channel();
        let decide = async move {
            let (mut reached, mut ignored) = (after, Vec::new());
            let mut step_to = |position, run| {
                drop(queue.send((row.advance(TriggerCursor::Feed(stream, position)), run)))
            };
            if let Some(newest) = page.pruned.filter(|pruned| pruned.position > after) {
                reached = newest.position;
                let run = self.decide_or_fail(&json!({}), Err(overtaken(newest)), None).await?;
                step_to(reached, Some(run));
            }
            for entry in &page.entries {
                let wanted = entry.events().filter(|event| {
                    event.position() > after && wants(filter, self.tenant.key, event)
                });
                for event in Vec::from_iter(wanted) {
                    let Some((metadata, inputs)) = self.run_for(event, &mut ignored).await? else {
                        continue;
                    };
                    let run = self.decide_or_fail(&metadata, inputs, entry.records.trace()).await?;
                    reached = event.position();
                    step_to(reached, Some(run));
                }
            }
            let end = page.entries.last().map_or(reached, |entry| entry.position);
            if end > reached || reached == after {
                step_to(end, None);
            }
            Ok::<_, StoreError>(ignored)
        };
        // The moves of the cursor commit concurrently but in order, and so share the store's syncs.
        // Each starts where the previous one ends, so if one fails the rest are refused, and the
        // next firing reads their events again. `unconstrained` keeps Tokio's cooperative yielding
        // from reordering them. They run beside `decide`, because they may hold the permits that it
        // waits for.
        let steps = stream::poll_fn(|context| queued.poll_recv(context));
        let taken = steps.map(|(step, run)| self.advance(step, run)).buffer_unordered(usize::MAX);
        let (decided, taken) =
            tokio::join!(biased; decide, unconstrained(taken.collect::<Vec<_>>()));
        let ignored = decided?;
        taken.into_iter().collect::<Result<(), _>>()?;
        for id in ignored {
            self.count(CountReason::WhenFalse, &format!("`when` is false for the event {id}"));
        }
        Ok(())
    }

    /// Adds the event to `ignored` if the trigger's `when` is false.
    async fn run_for(
        &self,
        event: Event<'_>,
        ignored: &mut Vec<EventId>,
    ) -> Result<Option<(Value, Inputs)>, StoreError> {
        let publisher = &self.runtime.world.publisher;
        let envelope = AsCloudEvent { publisher, feed: &self.tenant, event, subscription: None };
        let mut envelope = json::parse_stored(envelope.to_string())
            .map_err(|error| StoreError::Damaged(format!("the event {}: {error}", event.id())))?;
        let mut members = json!({"source": event.entry.source.name});
        for key in ["id", "type", "subject", "time", "data"] {
            members[key] = envelope[key].take();
        }
        let hidden = self.unmask(event, &mut members)?;
        let Some(inputs) = self.inputs_for(members, hidden) else {
            ignored.push(event.id());
            return Ok(None);
        };

        let link = format!("{}/{}", self.workflow.entity.name, self.trigger().name);
        let mut chain = self.chain_of(event.entry).await?;
        let inputs = match chain.extend(link) {
            Verdict::Fire => inputs,
            Verdict::Fail(failure) => Err(failure),
            Verdict::Ignore => return Ok(None),
        };
        Ok(Some((json!({"event": event.id(), "chain": chain}), inputs)))
    }

    /// Restores the true values of an event that a step published, and returns what the new run
    /// must mask. Run events stay masked, as for any other reader.
    fn unmask(
        &self,
        Event { entry, record, .. }: Event<'_>,
        members: &mut Value,
    ) -> Result<MaskedValues, StoreError> {
        let is_masked = entry.run.is_none()
            && [record.subject, record.payload].iter().any(|text| text.contains(REDACTED));
        let mut records = entry.records.with_sealed_parts().take_while(|_| is_masked);
        let Some((_, Some(sealed))) = records.find(|(own, _)| std::ptr::eq(own.kind, record.kind))
        else {
            return Ok(MaskedValues::default());
        };
        let unreadable =
            || StoreError::Damaged("an event was sealed under another master key".into());
        self.workflow.plan.unmask_event(members, sealed).ok_or_else(unreadable)
    }

    /// The chain of triggers that led to an entry. A run's is in its first record, and a published
    /// event's in its own entry.
    async fn chain_of(&self, entry: &Entry) -> Result<Chain, StoreError> {
        #[derive(Deserialize)]
        struct Started {
            metadata: Object,
        }
        let Some(run) = entry.run else {
            let record = entry.records.iter().find(|record| record.private && record.kind == CHAIN);
            return Ok(record
                .and_then(|record| json::from_str(record.payload).ok())
                .unwrap_or_default());
        };
        let (store, streams) = (&self.runtime.world.store, [Stream::Run(run.key)]);
        let start = store.read(&self.tenant, &streams, Position::START, 1).await?;
        let first = start.entries.first().and_then(|entry| entry.records.iter().next());
        let started = first.and_then(|record| json::from_str::<Started>(record.payload).ok());
        Ok(started.map(|started| Chain::of(&started.metadata)).unwrap_or_default())
    }
}

/// Stores a run's chain with an event that the run publishes.
pub(crate) fn attach_chain(chain: &Chain, event: &mut Records) {
    if !chain.is_empty() {
        let payload = &json::to_text(chain);
        event.push(Record { private: true, kind: CHAIN, subject: "", payload });
    }
}

/// Whether the event has one of the filter's types, and the triggers of `tenant` may see it.
pub(super) fn wants(filter: &EventFilter, tenant: TenantKey, event: &Event) -> bool {
    (event.entry.audience.is_none() || is_notice_for_operators(event, tenant))
        && has_wanted_type(&filter.types, event)
}

fn overtaken(newest: EventId) -> Failure {
    let message = format!(
        "events up to {newest} left the feed before this trigger read them, and started no run"
    );
    Failure::permanent(ErrorCode::NotFound, "events-pruned", message)
        .with("through", newest.to_string())
}
