//! A reply that is read as it comes.

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::{Egress, EgressError, Request};

/// What a network hands to [`Streaming`], which bounds it.
pub struct Opened {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Bytes, Cut>>,
}

/// A reply whose head has come. Dropping it closes the connection.
pub struct Streaming {
    reply: Opened,
    bytes_left: usize,
    deadline: Instant,
}

/// Why a streamed reply did not reach its end.
#[derive(Clone, Debug, PartialEq)]
pub enum Cut {
    Failed(EgressError),
    /// It passed the request's `body_limit`.
    TooLong,
    TooLate,
}

impl Streaming {
    /// Sends `request`. The deadline is for the whole exchange, and replaces `body_patience`.
    pub async fn open(
        egress: &dyn Egress,
        request: Request,
        deadline: Instant,
    ) -> Result<Self, Cut> {
        let bytes_left = request.body_limit;
        let opened = timeout_at(deadline, egress.open(request)).await.map_err(|_| Cut::TooLate)?;
        Ok(Self { reply: opened.map_err(Cut::Failed)?, bytes_left, deadline })
    }

    pub fn status(&self) -> StatusCode {
        self.reply.status
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.reply.headers
    }

    /// The next piece of the body, or nothing at its end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Cut> {
        let next = timeout_at(self.deadline, self.reply.body.next()).await;
        let Some(piece) = next.map_err(|_| Cut::TooLate)?.transpose()? else { return Ok(None) };
        self.bytes_left = self.bytes_left.checked_sub(piece.len()).ok_or(Cut::TooLong)?;
        Ok(Some(piece))
    }
}
