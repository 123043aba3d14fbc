//! A cursor that follows the log. Replay and live reading are the same loop, so there is no switch
//! between them at which an entry could be lost or repeated.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use throughline_platform::budget::{Permit, PermitWaiter, Pool, SMALL_RESPONSE_BYTES, Share};
use throughline_protocol::{ApiError, ErrorCode, Position, RunId};
use throughline_store::{Entry, LogStart, Page, StoreError, Stream, Tenant};

use super::PAGE_ENTRIES;
use super::fanout::Mailbox;
use crate::Feed;

/// The page size starts here, and doubles while the reader consumes pages before they are evicted.
const FIRST_PAGE_ENTRIES: usize = 16;

#[derive(Clone, Debug, thiserror::Error)]
pub enum TailError {
    /// Retention pruned events that the reader had not reached. The tail can continue after them.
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
    /// Set if the tail reads a run's own log: the run, and the sequence number to start from.
    run: Option<Box<(RunId, u32)>>,
    reader_id: u64,
    mailbox: Arc<Mailbox>,
    cursor: Position,
    behind: bool,
    /// The unconsumed entries of the latest batch, which came from the mailbox or the store.
    ahead: VecDeque<Weak<Entry>>,
    /// How many times `ahead` has been filled.
    pub(crate) batches: u64,
    page_entries: usize,
    /// How many entries of the latest batch have been consumed.
    passed: usize,
    /// A scanning tail owns its latest page here, instead of leaving it to the shared buffer.
    scanned: Option<Vec<Arc<Entry>>>,
    meter: Option<Meter>,
}

struct Meter {
    waiter: PermitWaiter,
    share: Share,
    /// Covers the entry that the reader was last given.
    permit: Option<Permit>,
}

impl Feed {
    /// Yields every entry of `streams` that ends above `after`, once and in order.
    pub fn tail(&self, tenant: &Tenant, streams: Vec<Stream>, after: Position) -> Tail {
        let mailbox = Arc::default();
        Tail {
            reader_id: self.fanout.register(tenant, &streams, &mailbox),
            feed: self.clone(),
            tenant: tenant.clone(),
            streams,
            run: None,
            mailbox,
            cursor: after,
            behind: true,
            ahead: VecDeque::new(),
            batches: 0,
            page_entries: FIRST_PAGE_ENTRIES,
            passed: 0,
            scanned: None,
            meter: None,
        }
    }

    /// Yields a run's log from the entry that holds the event `sequence`, with what it inherited.
    pub fn tail_run(&self, tenant: &Tenant, id: &RunId, sequence: u32) -> Tail {
        let mut tail = self.tail(tenant, vec![Stream::Run(id.key)], Position::START);
        tail.run = Some(Box::new((id.clone(), sequence)));
        tail
    }

    /// Yields every entry that the run commits after this call, and perhaps earlier ones too.
    /// Unlike [`Feed::tail`], it reads the store only if a notification is lost.
    pub fn watch_run(&self, tenant: &Tenant, run_key: i64) -> Tail {
        let mut tail = self.tail(tenant, vec![Stream::Run(run_key)], Position::START);
        tail.behind = false;
        tail
    }
}

impl Tail {
    /// Puts the tail under the memory budget, for a reader that writes to a client which may be
    /// slow. It then yields one entry at a time. A large entry first needs a permit for itself and
    /// its rendering, which is held until the reader asks for the next.
    pub fn metered(mut self, pool: &Pool, share: Share) -> Self {
        self.meter = Some(Meter { waiter: PermitWaiter::new(pool), share, permit: None });
        self
    }

    /// For a reader that wants only a run's terminal event. Earlier entries may be skipped.
    pub fn terminal_only(self) -> Self {
        self.mailbox.terminal_only.store(true, Relaxed);
        self
    }

    /// Makes this a scanning tail, which reads this many entries at a time and owns them. Only for
    /// a reader that never waits on a client.
    pub(crate) fn set_scan_size(&mut self, entries: usize) {
        self.page_entries = entries;
        self.scanned.get_or_insert_default();
    }

    /// Waits for at least one entry. Cancel-safe: no entry is lost if this fails or is dropped.
    pub async fn next(&mut self) -> Result<Vec<Arc<Entry>>, TailError> {
        loop {
            let entries = self.ready().await?;
            if !entries.is_empty() {
                return Ok(entries);
            }
            self.readable().await;
        }
    }

    /// Waits until [`Tail::ready`] may return entries, or has a permit to release.
    pub async fn readable(&self) {
        match &self.meter {
            Some(meter) if meter.waiter.is_waiting() => meter.waiter.granted().await,
            _ if self.behind
                || !self.is_drained()
                || self.has_permit()
                || self.mailbox.has_messages() =>
            {
                tokio::task::yield_now().await;
            }
            _ => self.mailbox.arrived.notified().await,
        }
    }

    /// The next entries. Empty if the reader has caught up or [waits for a
    /// permit](Tail::is_waiting).
    pub async fn ready(&mut self) -> Result<Vec<Arc<Entry>>, TailError> {
        let (mut entries, mut next) = (Vec::new(), self.peek().await?);
        while let Some(entry) = next {
            self.advance(entry.position);
            entries.push(entry);
            next = if self.meter.is_none() { self.front() } else { None };
        }
        Ok(entries)
    }

    /// Whether the next entry is waiting for a memory permit.
    pub fn is_waiting(&self) -> bool {
        self.meter.as_ref().is_some_and(|meter| meter.waiter.is_waiting())
    }

    pub(crate) fn has_permit(&self) -> bool {
        self.meter.as_ref().is_some_and(|meter| meter.permit.is_some())
    }

    pub(crate) fn is_drained(&self) -> bool {
        self.ahead.is_empty()
    }

    /// The next entry, without consuming it.
    pub(crate) async fn peek(&mut self) -> Result<Option<Arc<Entry>>, TailError> {
        if let Some(meter) = &mut self.meter {
            meter.permit = None;
            if meter.waiter.is_waiting() {
                return Ok(None);
            }
        }
        let entry = self.fetch().await?;
        let Some(Meter { waiter, share, permit }) = &mut self.meter else { return Ok(entry) };
        let bytes = entry.as_ref().map_or(0, |entry| 2 * entry.records.bytes());
        if bytes <= SMALL_RESPONSE_BYTES {
            waiter.release_unclaimed();
            return Ok(entry);
        }
        *permit = waiter.claim(*share, bytes);
        Ok(entry.filter(|_| permit.is_some()))
    }

    /// Consumes the entry that [`Tail::peek`] returned.
    pub(crate) fn advance(&mut self, position: Position) {
        self.ahead.pop_front();
        (self.cursor, self.passed) = (position, self.passed + 1);
    }

    async fn fetch(&mut self) -> Result<Option<Arc<Entry>>, TailError> {
        if let Some(entry) = self.front() {
            return Ok(Some(entry));
        }
        // Whatever was in the mailbox is durable, so a read that begins after this sees it too.
        let messages = self.mailbox.take();
        self.behind |= messages.behind;
        self.refill(if self.behind { VecDeque::new() } else { messages.entries.into() });
        let entry = self.front();
        if entry.is_some() || !self.behind {
            return Ok(entry);
        }
        // Boxed, so that the read's large future does not enlarge every reader's.
        let entries = Box::pin(self.read()).await?;
        self.refill(entries.iter().map(Arc::downgrade).collect());
        // Take the first entry now, so that the reader progresses even if the page is evicted at
        // once.
        let entry = self.front();
        match &mut self.scanned {
            Some(scanned) => *scanned = entries,
            None => {
                self.feed.fanout.buffer.keep(&entries);
                if entries.len() >= self.page_entries {
                    self.page_entries = PAGE_ENTRIES.min(self.page_entries * 2);
                }
            }
        }
        Ok(entry)
    }

    fn refill(&mut self, ahead: VecDeque<Weak<Entry>>) {
        (self.ahead, self.batches, self.passed) = (ahead, self.batches + 1, 0);
        self.scanned.iter_mut().for_each(Vec::clear);
    }

    /// The first entry above the cursor. If the buffer has evicted it, the tail is marked as
    /// behind.
    fn front(&mut self) -> Option<Arc<Entry>> {
        loop {
            match self.ahead.front()?.upgrade() {
                Some(entry) if entry.position > self.cursor => return Some(entry),
                Some(_) => drop(self.ahead.pop_front()),
                None => {
                    (self.ahead, self.behind) = (VecDeque::new(), true);
                    if self.scanned.is_none() {
                        self.page_entries = self.passed.clamp(1, PAGE_ENTRIES);
                    }
                }
            }
        }
    }

    async fn read(&mut self) -> Result<Vec<Arc<Entry>>, TailError> {
        let Self { feed, tenant, streams, cursor, .. } = &*self;
        let page = match self.run.as_deref() {
            None => feed.read(tenant, streams, *cursor, self.page_entries).await?,
            Some((id, sequence)) => {
                let from = match *cursor {
                    Position::START => LogStart::Sequence(*sequence),
                    cursor => LogStart::After(cursor),
                };
                let page = feed.run_log(tenant, id, from).await?.ok_or(TailError::Overtaken)?;
                Page { entries: page.entries, more: page.more, pruned: None }
            }
        };
        if let Some(pruned) =
            page.pruned.filter(|pruned| *cursor != Position::START && pruned.position > *cursor)
        {
            self.cursor = pruned.position;
            return Err(TailError::Overtaken);
        }
        self.behind = page.more;
        Ok(page.entries.into_iter().map(Arc::new).collect())
    }
}

impl Drop for Tail {
    fn drop(&mut self) {
        self.feed.fanout.unregister(self.tenant.key, &self.streams, self.reader_id);
    }
}
