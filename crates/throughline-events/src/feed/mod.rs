//! The entry point for readers of the event log. It creates tails, limits concurrent reads of the
//! store, and fetches the entries whose notifications never arrived.

mod buffer;
pub(crate) mod event_tail;
mod fanout;
mod lookup;
pub mod seq;
pub(crate) mod tail;

use std::sync::Arc;
use std::time::Duration;

use throughline_platform::World;
use throughline_platform::budget::{Permit, Pool, Share};
use throughline_platform::world::Tasks;
use throughline_protocol::{EventId, Position, RunId};
use throughline_store::{
    Entry, LogListener, LogStart, OwnedEvent, Page, RunPage, Store, StoreError, Stream, Tenant,
};

use self::fanout::{Fanout, MissedRange};

/// The longest that a lost notification can delay a reader.
const HEAD_POLL: Duration = Duration::from_secs(1);

pub(crate) const PAGE_ENTRIES: usize = 256;

/// The limit on concurrent reads. It is low because a page's size is unknown until it has been
/// read. The pool's fairness rules give one stream up to three slots, and one tenant four.
const READ_SLOTS: usize = 5;
/// A slot's weight in the pool. It is large so that the pool's integer fractions are precise.
const SLOT_WEIGHT: usize = 1024;
/// A tenant's streams are hashed into this many groups, which keeps the pool's queue short.
const READ_GROUPS: i64 = 16;

/// A backfill gives up after this many full pages in a row. Each reader then reads only its own
/// streams, which is cheaper.
const MAX_BACKFILL_PAGES: usize = 8;

#[derive(Clone)]
pub struct Feed {
    pub(crate) fanout: Arc<Fanout>,
    store: Arc<dyn Store>,
    read_slots: Pool,
}

impl Feed {
    /// Registers as the store's listener, and starts the feed's background tasks.
    pub fn start(world: &World) -> Self {
        let feed = Self {
            fanout: Arc::new(Fanout::new(world.budget.entry_buffer_bytes)),
            store: Arc::clone(&world.store),
            read_slots: Pool::new(READ_SLOTS * SLOT_WEIGHT, SLOT_WEIGHT, usize::MAX),
        };
        world.store.listen(Arc::clone(&feed.fanout) as _);
        let tasks = world.tasks.clone();
        world.tasks.supervise("the feed's polling", feed.clone(), Self::poll_heads);
        world.tasks.supervise("the feed's backfills", feed.clone(), move |feed| {
            feed.spawn_backfills(tasks.clone())
        });
        feed
    }

    /// A cursor above every event that the tenant has had. It is never [`Position::START`], which
    /// stands for the oldest retained event and so is never overtaken by retention.
    pub async fn end(&self, tenant: &Tenant) -> Result<Position, StoreError> {
        Ok(self.store.head(tenant).await?.max(Position(1)))
    }

    /// The event with this id, if it is still in the feed.
    pub async fn event(
        &self,
        tenant: &Tenant,
        id: EventId,
    ) -> Result<Option<OwnedEvent>, StoreError> {
        let page = self.read(tenant, &[Stream::Tenant], id.position.previous(), 1).await?;
        let entry = page.entries.into_iter().next().map(Arc::new);
        Ok(entry.and_then(|entry| OwnedEvent::all_of(&entry).find(|event| event.get().id() == id)))
    }

    /// Reads a page of the log once a read slot is free. No memory permit covers the page, so the
    /// caller must not hold it across a long wait.
    pub async fn read(
        &self,
        tenant: &Tenant,
        streams: &[Stream],
        after: Position,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let _slot = self.acquire_read_slot(tenant, streams).await;
        self.store.read(tenant, streams, after, limit).await
    }

    /// Like [`Feed::read`], for the entries at these positions.
    pub(crate) async fn entries_at(
        &self,
        tenant: &Tenant,
        positions: &[Position],
    ) -> Result<Vec<Entry>, StoreError> {
        let _slot = self.acquire_read_slot(tenant, &[]).await;
        self.store.entries_at(tenant, positions).await
    }

    /// Like [`Feed::read`], for one run's own log.
    pub async fn run_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from: LogStart,
    ) -> Result<Option<RunPage>, StoreError> {
        let _slot = self.acquire_read_slot(tenant, &[Stream::Run(id.key)]).await;
        self.store.run_log(tenant, id, from).await
    }

    async fn acquire_read_slot(&self, tenant: &Tenant, streams: &[Stream]) -> Permit {
        let key = match streams.first() {
            Some(Stream::Run(key)) => *key,
            Some(Stream::Source(entity)) => entity.0,
            _ => 0,
        };
        let mut share = Share::named(tenant.key, key);
        share.group = share.group.rem_euclid(READ_GROUPS);
        self.read_slots.take(share, SLOT_WEIGHT).await
    }

    async fn poll_heads(self) {
        loop {
            tokio::time::sleep(HEAD_POLL).await;
            self.fanout.buffer.sweep();
            for tenant in self.fanout.tenants_with_readers() {
                if let Ok(head) = self.store.head(&tenant).await {
                    self.fanout.advanced(tenant.key, head);
                }
            }
        }
    }

    async fn spawn_backfills(self, tasks: Tasks) {
        loop {
            let (tenant, range) = self.fanout.next_backfill().await;
            tasks.supervise("a backfill", self.clone(), move |feed| {
                feed.backfill(tenant.clone(), range)
            });
        }
    }

    /// Reads the entries that came without a notification, once for all of the tenant's readers.
    async fn backfill(self, tenant: Tenant, first: MissedRange) {
        let (mut missing, mut full_pages) = (Some(first), 0);
        while let Some(range) = missing {
            let read = self.read(&tenant, &[Stream::Tenant], range.after, PAGE_ENTRIES).await;
            let is_contiguous =
                |page: &Page| page.pruned.is_none_or(|id| id.position <= range.after);
            let page =
                read.ok().filter(|page| is_contiguous(page) && full_pages < MAX_BACKFILL_PAGES);
            full_pages =
                if page.as_ref().is_some_and(|page| page.more) { full_pages + 1 } else { 0 };
            missing = self.fanout.finish_backfill(tenant.key, range, page);
        }
    }
}
