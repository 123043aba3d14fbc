//! The one way to follow the log. Replay and live are the same loop over one cursor, so there is no
//! seam between them at which an entry could be lost or repeated.

use std::sync::Arc;
use std::time::Duration;

use throughline_protocol::{ApiError, ErrorCode, EventId, Position};
use throughline_store::{Entry, HeldEvent, LogListener, Page, Store, StoreError, Stream, Tenant};

use crate::World;
use crate::hub::{Hub, Mailbox, Span};
use crate::world::Tasks;

/// The longest that a lost hint can delay a reader.
const HEAD_POLL: Duration = Duration::from_secs(1);

const PAGE_ENTRIES: usize = 256;

/// Past this many full pages in a row, readers are better off reading only their own streams.
const RELAY_PAGES: usize = 8;

#[derive(Clone)]
pub struct Feed {
    hub: Arc<Hub>,
    store: Arc<dyn Store>,
}

impl Feed {
    /// Starts to listen to the world's store.
    pub fn start(world: &World) -> Self {
        let feed = Self { hub: Arc::default(), store: Arc::clone(&world.store) };
        world.store.listen(Arc::clone(&feed.hub) as _);
        world.tasks.spawn(feed.clone().poll_heads());
        world.tasks.spawn(feed.clone().start_relays(world.tasks.clone()));
        feed
    }

    /// Yields every entry of `streams` that ends above `after`, once and in order.
    pub fn tail(&self, tenant: &Tenant, streams: Vec<Stream>, after: Position) -> Tail {
        let mailbox = Arc::default();
        let number = self.hub.join(tenant, &streams, &mailbox);
        let (feed, tenant) = (self.clone(), tenant.clone());
        Tail {
            feed,
            tenant,
            streams,
            number,
            mailbox,
            cursor: after,
            behind: true,
            page_entries: PAGE_ENTRIES,
        }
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
        let page = self.store.read(tenant, &[Stream::Tenant], id.position.previous(), 1).await?;
        let entry = page.entries.into_iter().next().map(Arc::new);
        Ok(entry.and_then(|entry| HeldEvent::all_of(&entry).find(|event| event.get().id() == id)))
    }

    async fn poll_heads(self) {
        loop {
            tokio::time::sleep(HEAD_POLL).await;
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
            let read = self.store.read(&tenant, &[Stream::Tenant], span.after, PAGE_ENTRIES).await;
            let is_unbroken = |page: &Page| page.pruned.is_none_or(|id| id.position <= span.after);
            let page = read.ok().filter(|page| is_unbroken(page) && full_pages < RELAY_PAGES);
            full_pages =
                if page.as_ref().is_some_and(|page| page.more) { full_pages + 1 } else { 0 };
            lacking = self.hub.relayed(tenant.key, span, page);
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum TailError {
    /// Retention took events that the reader had not reached. The tail can go on after them.
    #[error("events were pruned before they were read")]
    Overtaken,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<TailError> for ApiError {
    fn from(error: TailError) -> Self {
        match error {
            TailError::Overtaken => {
                Self::new(ErrorCode::ServiceUnavailable, format!("{error}; try again"))
            }
            TailError::Store(error) => error.into(),
        }
    }
}

pub struct Tail {
    feed: Feed,
    tenant: Tenant,
    streams: Vec<Stream>,
    number: u64,
    mailbox: Arc<Mailbox>,
    cursor: Position,
    behind: bool,
    page_entries: usize,
}

impl Tail {
    /// Waits for at least one entry. Nothing is lost if this fails or is dropped.
    pub async fn next(&mut self) -> Result<Vec<Arc<Entry>>, TailError> {
        loop {
            let entries = self.ready().await?;
            if !entries.is_empty() {
                return Ok(entries);
            }
            self.stirred().await;
        }
    }

    /// Waits until [`Tail::ready`] may have something.
    pub async fn stirred(&self) {
        match self.behind || self.mailbox.has_mail() {
            true => tokio::task::yield_now().await,
            false => self.mailbox.arrived.notified().await,
        }
    }

    /// Sets how many entries one read of the store asks for.
    pub fn read_by(&mut self, entries: usize) {
        self.page_entries = entries;
    }

    /// The next entries, or none if the reader has caught up.
    pub async fn ready(&mut self) -> Result<Vec<Arc<Entry>>, TailError> {
        // Whatever was in the mailbox is durable, so a read that begins after this sees it too.
        let mail = self.mailbox.take();
        self.behind |= mail.behind;
        let mut entries = mail.entries;
        if self.behind {
            let Self { feed, tenant, streams, cursor, .. } = &*self;
            let page = feed.store.read(tenant, streams, *cursor, self.page_entries).await?;
            if let Some(pruned) =
                page.pruned.filter(|pruned| *cursor != Position::START && pruned.position > *cursor)
            {
                self.cursor = pruned.position;
                return Err(TailError::Overtaken);
            }
            self.behind = page.more;
            entries = page.entries.into_iter().map(Arc::new).collect();
        }
        entries.retain(|entry| {
            let is_new = entry.position > self.cursor;
            self.cursor = self.cursor.max(entry.position);
            is_new
        });
        Ok(entries)
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        self.feed.hub.leave(self.tenant.key, &self.streams, self.number);
    }
}
