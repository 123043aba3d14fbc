//! A reply that is read as it comes.

use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::{Egress, EgressError, Request, Response};
use crate::budget::Reserve;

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

pub fn deadline_after(timeout: Duration) -> Instant {
    // Far enough to be no limit, and near enough to add to the clock.
    Instant::now() + timeout.min(Duration::from_secs(u32::MAX.into()))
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

    /// Waits until `reserve` covers `bytes`. That is the host's delay, so it moves the deadline.
    pub async fn make_room(&mut self, reserve: &mut Reserve, bytes: usize) {
        if !reserve.covers(bytes) {
            let began = Instant::now();
            reserve.grow_to(bytes).await;
            self.deadline += began.elapsed();
        }
    }

    /// The whole reply. Its body is read only as fast as `reserve` finds room.
    pub async fn read_whole(mut self, reserve: &mut Reserve) -> Result<Response, Cut> {
        let declared =
            self.headers().get(CONTENT_LENGTH).and_then(|text| text.to_str().ok()?.parse().ok());
        let (limit, mut whole) = (self.bytes_left, Vec::new());
        let body = loop {
            let piece = match self.next().await {
                Ok(None) => break Some(whole.into()),
                // Only now, since the reply to a `HEAD` declares a body that never comes.
                Ok(Some(_)) if declared > Some(limit) => break None,
                Ok(Some(piece)) => piece,
                Err(Cut::TooLong) => break None,
                Err(cut) => return Err(cut),
            };
            let needed = (whole.len() + piece.len()).max(declared.unwrap_or(0));
            self.make_room(reserve, needed).await;
            whole.reserve(needed - whole.len());
            whole.extend_from_slice(&piece);
        };
        Ok(Response { status: self.reply.status, headers: self.reply.headers, body })
    }

    /// The next piece of the body, or nothing at its end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Cut> {
        let next = timeout_at(self.deadline, self.reply.body.next()).await;
        let Some(piece) = next.map_err(|_| Cut::TooLate)?.transpose()? else { return Ok(None) };
        self.bytes_left = self.bytes_left.checked_sub(piece.len()).ok_or(Cut::TooLong)?;
        Ok(Some(piece))
    }
}
