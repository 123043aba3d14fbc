//! Where readers of the log start, and the one way by which they read the store.

use std::sync::Arc;
use std::time::Duration;

use throughline_platform::World;
use throughline_platform::budget::{Permit, Pool, Share};
use throughline_platform::world::Tasks;
use throughline_protocol::{EventId, Position, RunId};
use throughline_store::{
    HeldEvent, LogListener, LogStart, Page, RunPage, Store, StoreError, Stream, Tenant,
};

use crate::Tail;
use crate::hub::{Hub, Span};

/// The longest that a lost hint can delay a reader.
const HEAD_POLL: Duration = Duration::from_secs(1);

pub(crate) const PAGE_ENTRIES: usize = 256;

/// A page's size is known only once it is read, so the reads under way are few. The readers of one
/// stream get three of these turns, and a tenant four.
const READ_TURNS: usize = 5;
/// What a turn counts as, so that the pool's fractions come out fine enough.
const TURN: usize = 1024;
/// A tenant's streams share turns in this many groups, which keeps the pool's queue short.
const READ_GROUPS: i64 = 16;

/// Past this many full pages in a row, readers are better off reading only their own streams.
const RELAY_PAGES: usize = 8;

#[derive(Clone)]
pub struct Feed {
    pub(crate) hub: Arc<Hub>,
    store: Arc<dyn Store>,
    turns: Pool,
}

impl Feed {
    /// Starts to listen to the world's store.
    pub fn start(world: &World) -> Self {
        let feed = Self {
            hub: Arc::new(Hub::new(world.budget.entry_cache_bytes)),
            store: Arc::clone(&world.store),
            turns: Pool::new(READ_TURNS * TURN, TURN, usize::MAX),
        };
        world.store.listen(Arc::clone(&feed.hub) as _);
        world.tasks.spawn(feed.clone().poll_heads());
        world.tasks.spawn(feed.clone().start_relays(world.tasks.clone()));
        feed
    }

    /// Yields every entry of `streams` that ends above `after`, once and in order.
    pub fn tail(&self, tenant: &Tenant, streams: Vec<Stream>, after: Position) -> Tail {
        Tail::new(self, tenant, streams, after)
    }

    /// Yields a run's log from the entry that holds the event `sequence`, with what it inherited.
    pub fn tail_run(&self, tenant: &Tenant, id: &RunId, sequence: u32) -> Tail {
        let mut tail = self.tail(tenant, vec![Stream::Run(id.key)], Position::START);
        tail.run = Some(Box::new((id.clone(), sequence)));
        tail
    }

    /// Yields every entry that the run commits after this call, and perhaps earlier ones too.
    /// Unlike [`Feed::tail`], it reads the store only if a hint is lost.
    pub fn watch_run(&self, tenant: &Tenant, run_key: i64) -> Tail {
        let mut tail = self.tail(tenant, vec![Stream::Run(run_key)], Position::START);
        tail.behind = false;
        tail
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
    ) -> Result<Option<HeldEvent>, StoreError> {
        let page = self.read(tenant, &[Stream::Tenant], id.position.previous(), 1).await?;
        let entry = page.entries.into_iter().next().map(Arc::new);
        Ok(entry.and_then(|entry| HeldEvent::all_of(&entry).find(|event| event.get().id() == id)))
    }

    /// The store's `read`, in its turn. The caller must not wait for long while it holds the page.
    pub async fn read(
        &self,
        tenant: &Tenant,
        streams: &[Stream],
        after: Position,
        limit: usize,
    ) -> Result<Page, StoreError> {
        let _turn = self.turn(tenant, streams).await;
        self.store.read(tenant, streams, after, limit).await
    }

    /// The same for the store's `run_log`.
    pub async fn run_log(
        &self,
        tenant: &Tenant,
        id: &RunId,
        from: LogStart,
    ) -> Result<Option<RunPage>, StoreError> {
        let _turn = self.turn(tenant, &[Stream::Run(id.key)]).await;
        self.store.run_log(tenant, id, from).await
    }

    async fn turn(&self, tenant: &Tenant, streams: &[Stream]) -> Permit {
        let key = match streams.first() {
            Some(Stream::Run(key)) => *key,
            Some(Stream::Source(entity)) => entity.0,
            _ => 0,
        };
        let share = Share::named(tenant.key, key);
        self.turns.take(Share { group: share.group.rem_euclid(READ_GROUPS), ..share }, TURN).await
    }

    async fn poll_heads(self) {
        loop {
            tokio::time::sleep(HEAD_POLL).await;
            self.hub.cache.sweep();
            for tenant in self.hub.tenants_with_readers() {
                if let Ok(head) = self.store.head(&tenant).await {
                    self.hub.advanced(tenant.key, head);
                }
            }
        }
    }

    async fn start_relays(self, tasks: Tasks) {
        loop {
            let (tenant, span) = self.hub.next_to_relay().await;
            tasks.spawn(self.clone().relay(tenant, span));
        }
    }

    /// Reads, once for all of a tenant's readers, the entries that came without a hint.
    async fn relay(self, tenant: Tenant, first: Span) {
        let (mut lacking, mut full_pages) = (Some(first), 0);
        while let Some(span) = lacking {
            let read = self.read(&tenant, &[Stream::Tenant], span.after, PAGE_ENTRIES).await;
            let is_unbroken = |page: &Page| page.pruned.is_none_or(|id| id.position <= span.after);
            let page = read.ok().filter(|page| is_unbroken(page) && full_pages < RELAY_PAGES);
            full_pages =
                if page.as_ref().is_some_and(|page| page.more) { full_pages + 1 } else { 0 };
            lacking = self.hub.relayed(tenant.key, span, page);
        }
    }
}
