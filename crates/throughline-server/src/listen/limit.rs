//! The limit on open connections. A few more are accepted, so that a client past the limit gets a
//! `503` and a health probe still gets its answer.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// How many connections may be open past the limit. Further ones wait to be accepted.
pub const OVERFLOW_CONNECTIONS: usize = 64;

pub(super) struct ConnectionLimit {
    regular: Arc<Semaphore>,
    overflow: Arc<Semaphore>,
}

/// A socket that counts against the limit until it is closed, even after an upgrade to WebSocket.
pub(super) struct CountedSocket<S> {
    socket: S,
    pub is_overflow: bool,
    _permit: OwnedSemaphorePermit,
}

impl ConnectionLimit {
    pub fn new(count: u32) -> Self {
        let regular = Semaphore::new((count as usize).min(Semaphore::MAX_PERMITS));
        Self { regular: regular.into(), overflow: Semaphore::new(OVERFLOW_CONNECTIONS).into() }
    }

    pub async fn acquire<S>(&self, socket: S) -> Option<CountedSocket<S>> {
        let (permit, is_overflow) = tokio::select! {
            biased;
            permit = Arc::clone(&self.regular).acquire_owned() => (permit, false),
            permit = Arc::clone(&self.overflow).acquire_owned() => (permit, true),
        };
        Some(CountedSocket { socket, is_overflow, _permit: permit.ok()? })
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for CountedSocket<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for CountedSocket<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
