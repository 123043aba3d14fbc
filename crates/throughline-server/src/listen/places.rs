//! The bound on open connections.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The connections past the limit that may be open to hear so. Further ones wait to be accepted.
pub const SPARE_PLACES: usize = 64;

pub(super) struct Places {
    regular: Arc<Semaphore>,
    spare: Arc<Semaphore>,
}

/// A socket that keeps its place for as long as it is open, also once it is a WebSocket.
pub(super) struct Placed<S> {
    socket: S,
    pub is_spare: bool,
    _place: OwnedSemaphorePermit,
}

impl Places {
    pub fn new(count: u32) -> Self {
        let regular = Semaphore::new((count as usize).min(Semaphore::MAX_PERMITS));
        Self { regular: regular.into(), spare: Semaphore::new(SPARE_PLACES).into() }
    }

    pub async fn seat<S>(&self, socket: S) -> Option<Placed<S>> {
        let (place, is_spare) = tokio::select! {
            biased;
            place = Arc::clone(&self.regular).acquire_owned() => (place, false),
            place = Arc::clone(&self.spare).acquire_owned() => (place, true),
        };
        Some(Placed { socket, is_spare, _place: place.ok()? })
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Placed<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Placed<S> {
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
