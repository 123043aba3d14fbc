//! Server-sent events. A stream is written by plain sequential code, which waits whenever its
//! reader does, so a slow reader holds one chunk and delays nobody else.

use std::fmt::{Display, Write as _};
use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use throughline_protocol::ApiError;
use tokio::time::{Instant, sleep_until};

use crate::App;
use crate::auth::{Caller, KEY_CHECK};

/// Half of the 30 s after which clients give up on a silent stream.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const CHUNK_BYTES: usize = 64 << 10;

/// Why a stream ends before its writer is done.
pub(crate) enum Ended {
    /// The reader may no longer read.
    Closed,
    /// The connection is broken off, so that the reader cannot take it for the stream's end.
    Failed,
}

impl<E: Into<ApiError>> From<E> for Ended {
    fn from(error: E) -> Self {
        // The conversion is what writes a store's error to the log.
        drop(error.into());
        Self::Failed
    }
}

pub(crate) struct Outlet {
    app: Arc<App>,
    caller: Caller,
    /// On its way to the connection.
    chunk: Arc<Mutex<Option<Bytes>>>,
    buffer: String,
    last_sent: Instant,
    last_checked: Instant,
}

/// Answers `200` with the stream that `write` produces.
pub(crate) fn respond<F>(
    app: &Arc<App>,
    caller: Caller,
    write: impl FnOnce(Outlet) -> F,
) -> Response
where
    F: Future<Output = Result<(), Ended>> + Send + 'static,
{
    let chunk = Arc::<Mutex<Option<Bytes>>>::default();
    let writing = app.world.tasks.until_stopped(write(Outlet {
        app: Arc::clone(app),
        caller,
        chunk: Arc::clone(&chunk),
        buffer: String::new(),
        last_sent: Instant::now(),
        last_checked: Instant::now(),
    }));
    let mut writing = Box::pin(async move {
        if matches!(writing.await, Some(Ok(()) | Err(Ended::Closed))) {
            return None;
        }
        // What was written so far goes out while this is pending.
        tokio::task::yield_now().await;
        Some(Err(io::Error::from(io::ErrorKind::ConnectionAborted)))
    });
    // The connection drives the writer, and does so only when it has room for a chunk.
    let body = stream::poll_fn(move |context| match writing.as_mut().poll(context) {
        Poll::Pending => chunk.lock().take().map_or(Poll::Pending, |chunk| Some(Ok(chunk)).into()),
        ended => ended,
    });
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        // nginx holds a response back unless it is told not to.
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(body.fuse())).into_response()
}

impl Outlet {
    /// Adds a frame, which goes out with the next flush. None of its parts holds a line break.
    pub fn frame(&mut self, id: Option<impl Display>, event: impl Display, data: impl Display) {
        if let Some(id) = id {
            let _ = writeln!(self.buffer, "id: {id}");
        }
        let _ = write!(self.buffer, "event: {event}\ndata: {data}\n\n");
    }

    /// Adds text as it is, for a body that is not SSE.
    pub fn write(&mut self, text: impl Display) {
        let _ = write!(self.buffer, "{text}");
    }

    pub fn heartbeat(&mut self) {
        let _ = write!(self.buffer, ": heartbeat {}\n\n", self.app.world.clock.now());
    }

    pub async fn flush_if_full(&mut self) -> Result<(), Ended> {
        if self.buffer.len() < CHUNK_BYTES { Ok(()) } else { self.flush().await }
    }

    pub async fn flush(&mut self) -> Result<(), Ended> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        self.check_key().await?;
        let buffer = std::mem::take(&mut self.buffer);
        if buffer.len() <= 2 * CHUNK_BYTES {
            self.hand_over(buffer.into()).await;
            return Ok(());
        }
        // In copies, since the connection keeps a chunk after its writer has given up its permit.
        for piece in buffer.as_bytes().chunks(CHUNK_BYTES) {
            self.hand_over(Bytes::copy_from_slice(piece)).await;
        }
        Ok(())
    }

    async fn hand_over(&mut self, chunk: Bytes) {
        *self.chunk.lock() = Some(chunk);
        // The connection needs no wake-up, since it is being given a chunk.
        poll_fn(|_| if self.chunk.lock().is_some() { Poll::Pending } else { Poll::Ready(()) })
            .await;
        self.last_sent = Instant::now();
    }

    /// Flushes, and then keeps the connection alive until `news` comes. That must not be a read of
    /// the feed, whose turn would be held up while a heartbeat waits for the reader.
    pub async fn wait_for<T>(&mut self, news: impl Future<Output = T>) -> Result<T, Ended> {
        let mut news = pin!(news);
        loop {
            if self.last_sent.elapsed() + KEY_CHECK / 2 >= KEEP_ALIVE {
                self.heartbeat();
            }
            self.flush().await?;
            tokio::select! {
                biased;
                // Ahead of the news, of which there may be a flood that yields no frame.
                () = sleep_until(self.last_checked + KEY_CHECK) => {
                    // Nothing is about to be sent, so the database may be away for now.
                    if let Err(Ended::Closed) = self.check_key().await {
                        return Err(Ended::Closed);
                    }
                }
                news = &mut news => return Ok(news),
            }
        }
    }

    async fn check_key(&mut self) -> Result<(), Ended> {
        let checked = self.caller.check_again(&self.app).await;
        self.last_checked = Instant::now();
        checked
            .map_err(|error| if error.code.status() == 401 { Ended::Closed } else { Ended::Failed })
    }
}
