//! A connection's bytes on their way to the HTTP library, which are watched and can be held back.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// How far reading may run ahead of the caller.
const READ_AHEAD_BYTES: usize = 64 << 10;

const FRAME_HEADER_BYTES: usize = 9;

pub(super) trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

pub(super) struct Socket {
    pub transport: Box<dyn Transport>,
    pub reads: Reads,
}

/// A handle on a [`Socket`]'s reading.
#[derive(Clone, Default)]
pub(super) struct Reads(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    first_bytes: Vec<u8>,
    /// How many more bytes may be read, if there is a limit.
    allowance: Option<usize>,
    socket: Option<Waker>,
    caller: Option<Waker>,
}

impl Reads {
    /// Lets a little more be read, for a caller who has taken all that there was. It is woken once
    /// that is used up.
    pub fn demand(&self, caller: &Waker) {
        self.allow(Some(READ_AHEAD_BYTES), Some(caller.clone()));
    }

    pub fn lift_limit(&self) {
        self.allow(None, None);
    }

    fn allow(&self, allowance: Option<usize>, caller: Option<Waker>) {
        let mut state = self.0.lock();
        (state.allowance, state.caller) = (allowance, caller);
        if let Some(socket) = state.socket.take() {
            socket.wake();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().first_bytes.is_empty()
    }

    /// Whether the server began with a SETTINGS frame, as an HTTP/2 server does and no other.
    pub fn began_with_http2(&self) -> bool {
        matches!(self.0.lock().first_bytes[..], [0, _, _, 4, 0, 0, 0, 0, 0])
    }
}

impl Socket {
    /// A server that hangs up on a request may have said why. So until something has been read,
    /// it is left to the read, which is now ready, to find the connection closed.
    fn read_first(&self, written: Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset};
        match ready!(written) {
            Err(error)
                if matches!(error.kind(), BrokenPipe | ConnectionReset)
                    && self.reads.is_empty() =>
            {
                Poll::Pending
            }
            written => Poll::Ready(written),
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let Self { transport, reads } = self.get_mut();
        let mut state = reads.0.lock();
        if state.allowance == Some(0) {
            state.socket = Some(context.waker().clone());
            if let Some(caller) = state.caller.take() {
                caller.wake();
            }
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        ready!(Pin::new(transport).poll_read(context, buffer))?;
        let read = &buffer.filled()[before..];
        let missing = FRAME_HEADER_BYTES - state.first_bytes.len();
        state.first_bytes.extend(read.iter().take(missing));
        state.allowance = state.allowance.map(|left| left.saturating_sub(read.len()));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.transport).poll_write(context, bytes);
        self.read_first(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.transport).poll_write_vectored(context, slices);
        self.read_first(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.transport.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.transport).poll_shutdown(context)
    }
}
