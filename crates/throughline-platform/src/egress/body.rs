//! A request's body, whose length is always known before it is sent.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt, TryStreamExt};
use throughline_protocol::{ErrorCode, Failure};
use tokio::sync::watch;

/// Small enough that a slow upload still shows progress often.
const PIECE_BYTES: usize = 64 << 10;

type Pieces = BoxStream<'static, Result<Bytes, Failure>>;

#[derive(Clone, Debug)]
pub enum Body {
    Whole(Bytes),
    Streamed(StreamedBody),
}

#[derive(Clone)]
pub struct StreamedBody {
    length: u64,
    open: Arc<dyn Fn() -> Pieces + Send + Sync>,
}

impl Body {
    /// A body of `length` bytes that is never whole in memory. Each time that it is sent, `open`
    /// gives it from the start. If that stream fails, even after its last byte, or has another
    /// length, the server never gets a complete request.
    pub fn streamed<S>(length: u64, open: impl Fn() -> S + Send + Sync + 'static) -> Self
    where
        S: Stream<Item = Result<Bytes, Failure>> + Send + 'static,
    {
        let open = Arc::new(move || exactly(length, open().boxed()));
        Self::Streamed(StreamedBody { length, open })
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::Whole(bytes) => bytes.len() as u64,
            Self::Streamed(body) => body.length,
        }
    }

    /// `None` if it is streamed.
    pub fn as_bytes(&self) -> Option<&Bytes> {
        match self {
            Self::Whole(bytes) => Some(bytes),
            Self::Streamed(_) => None,
        }
    }
}

impl StreamedBody {
    pub fn pieces(&self) -> Pieces {
        (self.open)()
    }

    /// The same body, and a future that says whether a connection has taken all of it.
    pub(super) fn tracked(self) -> (Self, BoxFuture<'static, bool>) {
        let (length, (is_taken, mut taken)) = (self.length, watch::channel(self.length == 0));
        let open = move || {
            let (mut left, is_taken) = (length, is_taken.clone());
            let pieces = self.pieces().inspect_ok(move |piece| {
                left = left.saturating_sub(piece.len() as u64);
                is_taken.send_replace(left == 0);
            });
            pieces.boxed()
        };
        let taken = async move { taken.wait_for(|is_taken| *is_taken).await.is_ok() };
        (Self { length, open: Arc::new(open) }, Box::pin(taken))
    }

    /// The same body, which shows `observe` each piece and error as it is taken.
    pub(super) fn inspect(
        self,
        observe: impl Fn(&Result<Bytes, Failure>) + Clone + Send + Sync + 'static,
    ) -> Self {
        let length = self.length;
        Self { length, open: Arc::new(move || self.pieces().inspect(observe.clone()).boxed()) }
    }
}

/// Holds back the last bytes until `source` has ended well.
fn exactly(length: u64, source: Pieces) -> Pieces {
    let wrong_length = move || {
        let message = format!("the request's body did not have its stated {length} bytes");
        Failure::permanent(ErrorCode::InternalError, "body-length", message)
    };
    let source = source.try_filter(|piece| std::future::ready(!piece.is_empty()));
    let start = (source.fuse(), Bytes::new(), length);
    let pieces = stream::try_unfold(start, move |(mut source, mut rest, mut left)| async move {
        if rest.is_empty() {
            rest = match source.try_next().await? {
                Some(next) => next,
                None if left == 0 => return Ok(None),
                None => return Err(wrong_length()),
            };
            left = left.checked_sub(rest.len() as u64).ok_or_else(wrong_length)?;
            if left == 0 && source.try_next().await?.is_some() {
                return Err(wrong_length());
            }
        }
        Ok(Some((rest.split_to(rest.len().min(PIECE_BYTES)), (source, rest, left))))
    });
    pieces.boxed()
}

impl Default for Body {
    fn default() -> Self {
        Self::Whole(Bytes::new())
    }
}

impl<T: Into<Bytes>> From<T> for Body {
    fn from(bytes: T) -> Self {
        Self::Whole(bytes.into())
    }
}

impl fmt::Debug for StreamedBody {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} bytes", self.length)
    }
}
