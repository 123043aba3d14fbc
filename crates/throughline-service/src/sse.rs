//! Streamed reply bodies, such as server-sent events. Plain sequential code writes a stream, and is
//! suspended whenever the client stops reading. So a slow client holds one chunk and delays nobody.
//! The caller's key is checked again before every write.

use std::fmt::{Display, Write as _};
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use parking_lot::Mutex;
use throughline_protocol::{ApiError, EventId};
use tokio::time::{Instant, sleep_until};

use crate::{Caller, Service};

/// How often an idle stream or socket checks its key, and so how soon it ends after a revocation.
pub const KEY_CHECK: Duration = Duration::from_secs(1);

/// Half of the 30 s after which clients give up on a silent stream.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const CHUNK_BYTES: usize = 64 << 10;

/// The chunks of a reply's body. An error breaks off the connection.
pub type BodyStream = BoxStream<'static, io::Result<Bytes>>;

/// Why a stream ends before its writer is done.
pub enum StreamEnd {
    /// The client may no longer read, so the stream ends cleanly.
    Closed,
    /// The connection is broken off, so that the client cannot mistake this for the stream's end.
    Failed,
}

impl<E: Into<ApiError>> From<E> for StreamEnd {
    fn from(error: E) -> Self {
        // The conversion is what writes a store's error to the log.
        drop(error.into());
        Self::Failed
    }
}

pub struct SseWriter {
    service: Arc<Service>,
    caller: Caller,
    /// The chunk that the connection has yet to take.
    chunk: Arc<Mutex<Option<Bytes>>>,
    buffer: String,
    /// The id that the next heartbeat carries.
    passed: Option<EventId>,
    last_sent: Instant,
    last_checked: Instant,
}

impl Service {
    /// The body that `write` produces.
    pub fn stream<F>(
        self: &Arc<Self>,
        caller: Caller,
        write: impl FnOnce(SseWriter) -> F,
    ) -> BodyStream
    where
        F: Future<Output = Result<(), StreamEnd>> + Send + 'static,
    {
        let chunk = Arc::<Mutex<Option<Bytes>>>::default();
        let writing = self.world.tasks.until_stopped(write(SseWriter {
            service: Arc::clone(self),
            caller,
            chunk: Arc::clone(&chunk),
            buffer: String::new(),
            passed: None,
            last_sent: Instant::now(),
            last_checked: Instant::now(),
        }));
        let mut writing = Box::pin(async move {
            if matches!(writing.await, Some(Ok(()) | Err(StreamEnd::Closed))) {
                return None;
            }
            // Yielding lets the connection send what was written before the error.
            tokio::task::yield_now().await;
            Some(Err(io::Error::from(io::ErrorKind::ConnectionAborted)))
        });
        // The connection drives the writer, and does so only when it has room for a chunk.
        let body = stream::poll_fn(move |context| match writing.as_mut().poll(context) {
            Poll::Pending => {
                chunk.lock().take().map_or(Poll::Pending, |chunk| Some(Ok(chunk)).into())
            }
            ended => ended,
        });
        body.fuse().boxed()
    }
}

impl SseWriter {
    /// Adds a frame, which goes out with the next flush. None of its parts holds a line break.
    pub fn frame(&mut self, id: Option<impl Display>, event: impl Display, data: impl Display) {
        if let Some(id) = id {
            self.passed = None;
            let _ = writeln!(self.buffer, "id: {id}");
        }
        let _ = write!(self.buffer, "event: {event}\ndata: {data}\n\n");
    }

    /// Adds text as it is, for a body that is not SSE.
    pub fn write(&mut self, text: impl Display) {
        let _ = write!(self.buffer, "{text}");
    }

    /// Begins a stream with a cursor. An id with no data sets a client's last id, and is no event.
    pub fn open_at(&mut self, cursor: &str) {
        let _ = writeln!(self.buffer, "id: {cursor}");
        self.heartbeat();
    }

    /// Moves the client's cursor past an event that is not sent, with the next heartbeat.
    pub fn pass(&mut self, id: EventId) {
        self.passed = Some(id);
    }

    pub fn heartbeat(&mut self) {
        if let Some(id) = self.passed.take() {
            let _ = writeln!(self.buffer, "id: {id}");
        }
        let _ = write!(self.buffer, ": heartbeat {}\n\n", self.service.world.clock.now());
    }

    pub async fn flush_if_full(&mut self) -> Result<(), StreamEnd> {
        if self.buffer.len() < CHUNK_BYTES { Ok(()) } else { self.flush().await }
    }

    pub async fn flush(&mut self) -> Result<(), StreamEnd> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.check_key().await?;
        let buffer = std::mem::take(&mut self.buffer);
        if buffer.len() <= 2 * CHUNK_BYTES {
            self.send_chunk(buffer.into()).await;
            return Ok(());
        }
        // The pieces are copies, since the connection keeps a chunk after its permit is released.
        for piece in buffer.as_bytes().chunks(CHUNK_BYTES) {
            self.send_chunk(Bytes::copy_from_slice(piece)).await;
        }
        Ok(())
    }

    async fn send_chunk(&mut self, chunk: Bytes) {
        *self.chunk.lock() = Some(chunk);
        // The connection needs no wake-up, since it is being given a chunk.
        poll_fn(|_| if self.chunk.lock().is_some() { Poll::Pending } else { Poll::Ready(()) })
            .await;
        self.last_sent = Instant::now();
    }

    /// Flushes, and then sends heartbeats until `event` is ready. `event` must not read the feed,
    /// since it is not polled while a heartbeat waits for the client, and would block other readers.
    pub async fn wait_for<T>(&mut self, event: impl Future<Output = T>) -> Result<T, StreamEnd> {
        let mut event = pin!(event);
        loop {
            if self.last_sent.elapsed() + KEY_CHECK / 2 >= KEEP_ALIVE {
                self.heartbeat();
            }
            self.flush().await?;
            tokio::select! {
                biased;
                // This comes first, or a flood of events that produce no frame would starve it.
                () = sleep_until(self.last_checked + KEY_CHECK) => {
                    // Nothing is about to be sent, so a failure to reach the database is ignored.
                    if let Err(StreamEnd::Closed) = self.check_key().await {
                        return Err(StreamEnd::Closed);
                    }
                }
                event = &mut event => return Ok(event),
            }
        }
    }

    async fn check_key(&mut self) -> Result<(), StreamEnd> {
        let checked = self.caller.check_again(&self.service).await;
        self.last_checked = Instant::now();
        checked.map_err(|error| {
            if error.code.status() == 401 { StreamEnd::Closed } else { StreamEnd::Failed }
        })
    }
}
