//! Counts the events that a trigger has yet to read. Only its cursor is stored, so this scans the
//! feed.

use throughline_engine::plan::Plan;
use throughline_engine::trigger::{EventFilter, TriggerKind};
use throughline_platform::World;
use throughline_platform::budget::Share;
use throughline_protocol::ApiError;
use throughline_store::{PAGE_BYTES, RevisionId, StoreError, Tenant, TriggerCursor, TriggerRow};

use super::events::wants;
use crate::Workflows;

/// A count reads no more than this many pages, of this many entries.
const PAGES: usize = 10;
const PAGE_ENTRIES: usize = 1_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TriggerBacklog {
    /// The unread events of the trigger's types. Its `when` is not applied.
    pub events: u64,
    /// Whether the count stopped short, so that there may be more.
    pub is_partial: bool,
    /// Whether retention has removed events that the trigger had not read.
    pub is_pruned: bool,
}

impl TriggerBacklog {
    pub async fn of(
        world: &World,
        row: &TriggerRow,
        filter: &EventFilter,
    ) -> Result<Self, StoreError> {
        let mut backlog = Self::default();
        let (TriggerCursor::Feed(stream, mut after), Some(_)) = (row.cursor, row.due) else {
            return Ok(backlog);
        };
        let share = Share::named(row.tenant.key, "triggers");
        let _permit = world.budget.replies.take(share, 2 * PAGE_BYTES).await;
        for _ in 0..PAGES {
            let page = world.store.read(&row.tenant, &[stream], after, PAGE_ENTRIES).await?;
            backlog.is_pruned |= page.pruned.is_some_and(|pruned| pruned.position > after);
            let events = page.entries.iter().flat_map(|entry| entry.events());
            let unread = events.filter(|event| event.position() > after);
            let wanted = unread
                .filter(|event| filter.types.is_empty() || wants(filter, row.tenant.key, event));
            backlog.events += wanted.count() as u64;
            let Some(last) = page.entries.last() else { return Ok(backlog) };
            after = last.position;
        }
        Ok(Self { is_partial: true, ..backlog })
    }

    pub fn is_empty(self) -> bool {
        self == Self::default()
    }
}

/// Refuses a revision in which a disabled trigger would keep its name and lose its backlog.
pub(crate) async fn check_backlogs_kept(
    workflows: &Workflows,
    tenant: &Tenant,
    current: RevisionId,
    next: &Plan,
) -> Result<(), ApiError> {
    if next.triggers.is_empty() && next.disabled_triggers.is_empty() {
        return Ok(());
    }
    let rows = workflows.world.store.triggers(tenant, current.workflow).await?;
    let current = workflows.plan(tenant, current).await?;
    let live = next.triggers.iter().map(|trigger| match &trigger.kind {
        TriggerKind::Event(filter) => (&trigger.name, Some(filter)),
        _ => (&trigger.name, None),
    });
    let disabled =
        next.disabled_triggers.iter().map(|trigger| (&trigger.name, trigger.filter.as_ref()));
    for (name, new) in Vec::from_iter(live.chain(disabled)) {
        let old = current.disabled_triggers.iter().find(|trigger| trigger.name == *name);
        let row = rows.iter().find(|row| row.name == *name);
        if let (Some(old), Some(row)) = (old.and_then(|old| old.filter.as_ref()), row)
            && new.is_none_or(|new| new.source != old.source)
            && !TriggerBacklog::of(&workflows.world, row, old).await?.is_empty()
        {
            return Err(ApiError::invalid(format!(
                "the disabled trigger `{name}` has events waiting, which another source would drop; \
                 enable it and let it catch up first, or rename it to start from now"
            )));
        }
    }
    Ok(())
}
