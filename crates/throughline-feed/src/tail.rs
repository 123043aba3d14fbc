//! The one way to follow the log. Replay and live are the same loop over one cursor, so there is no
//! seam between them at which an entry could be lost or repeated.

use std::sync::Arc;
use std::time::Duration;

use throughline_protocol::Position;
use throughline_store::{Entry, Store, StoreError, Stream, Tenant};

use crate::World;
use crate::hub::{Hub, Mailbox};

/// The longest that a lost hint can delay a reader.
const HEAD_POLL: Duration = Duration::from_secs(1);

const PAGE_ENTRIES: usize = 256;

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
        feed
    }

    /// Yields every entry of `streams` that ends above `after`, once and in order.
    pub fn tail(&self, tenant: &Tenant, streams: Vec<Stream>, after: Position) -> Tail {
        let mailbox = Arc::default();
        let number = self.hub.join(tenant, &streams, &mailbox);
        let (feed, tenant) = (self.clone(), tenant.clone());
        Tail { feed, tenant, streams, number, mailbox, cursor: after, behind: true }
    }

    /// Yields every entry that the run commits after this call, and perhaps earlier ones too.
    /// Unlike [`Feed::tail`], it reads the store only if a hint is lost.
    pub fn watch_run(&self, tenant: &Tenant, run_key: i64) -> Tail {
        let mut tail = self.tail(tenant, vec![Stream::Run(run_key)], Position::START);
        tail.behind = false;
        tail
    }

    async fn poll_heads(self) {
        loop {
            tokio::time::sleep(HEAD_POLL).await;
            for tenant in self.hub.tenants_with_readers() {
                if let Ok(head) = self.store.head(&tenant).await {
                    self.hub.saw_head(tenant.key, head);
                }
            }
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
}

impl Tail {
    /// Waits for at least one entry. Nothing is lost if this fails or is dropped.
    pub async fn next(&mut self) -> Result<Vec<Arc<Entry>>, StoreError> {
        loop {
            let entries = self.ready().await?;
            if !entries.is_empty() {
                return Ok(entries);
            }
            self.mailbox.arrived.notified().await;
        }
    }

    /// The next entries, or none if the reader has caught up.
    pub async fn ready(&mut self) -> Result<Vec<Arc<Entry>>, StoreError> {
        // Whatever was in the mailbox is durable, so a read that begins after this sees it too.
        let mail = self.mailbox.take();
        self.behind |= mail.behind;
        let mut entries = mail.entries;
        if self.behind {
            let Self { feed, tenant, streams, cursor, .. } = &*self;
            let page = feed.store.read(tenant, streams, *cursor, PAGE_ENTRIES).await?;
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
