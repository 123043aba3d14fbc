//! Reads a response incrementally, within a size limit, a deadline and the memory budget.

use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use tokio::time::{Instant, timeout_at};

use super::{Egress, EgressError, Request, Response};
use crate::budget::Reservation;

/// A response with an unbounded body stream, as an [`Egress`] returns it.
pub struct ResponseStream {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Bytes, ExchangeError>>,
}

/// A reply whose head has come. Dropping it closes the connection.
pub struct ResponseReader {
    reply: ResponseStream,
    bytes_left: usize,
    deadline: Instant,
}

/// Why a streamed reply did not reach its end.
#[derive(Clone, Debug, PartialEq)]
pub enum ExchangeError {
    Failed(EgressError),
    /// It passed the request's `body_limit`.
    BodyTooLarge,
    TimedOut,
}

pub fn deadline_after(timeout: Duration) -> Instant {
    // Far enough to be no limit, and near enough to add to the clock.
    Instant::now() + timeout.min(Duration::from_secs(u32::MAX.into()))
}

impl ResponseReader {
    /// Sends `request`. The deadline is for the whole exchange.
    pub async fn open(
        egress: &dyn Egress,
        request: Request,
        deadline: Instant,
    ) -> Result<Self, ExchangeError> {
        let bytes_left = request.body_limit;
        let opened = timeout_at(deadline, egress.open(request))
            .await
            .map_err(|_| ExchangeError::TimedOut)?;
        Ok(Self { reply: opened.map_err(ExchangeError::Failed)?, bytes_left, deadline })
    }

    pub fn status(&self) -> StatusCode {
        self.reply.status
    }

    pub fn headers(&self) -> &HeaderMap {
        &self.reply.headers
    }

    /// Waits until `reservation` covers `bytes`. The wait is not the peer's fault, so it extends
    /// the deadline.
    pub async fn make_room(&mut self, reservation: &mut Reservation, bytes: usize) {
        if !reservation.covers(bytes) {
            let began = Instant::now();
            reservation.grow_to(bytes).await;
            self.deadline += began.elapsed();
        }
    }

    /// The whole reply. Its body is read only as fast as `reservation` finds room.
    pub async fn read_whole(
        mut self,
        reservation: &mut Reservation,
    ) -> Result<Response, ExchangeError> {
        let declared =
            self.headers().get(CONTENT_LENGTH).and_then(|text| text.to_str().ok()?.parse().ok());
        let (limit, mut whole) = (self.bytes_left, Vec::new());
        let body = loop {
            let piece = match self.next().await {
                Ok(None) => break Some(whole.into()),
                // Checked only once data arrives, since the reply to a `HEAD` declares a body that
                // never comes.
                Ok(Some(_)) if declared > Some(limit) => break None,
                Ok(Some(piece)) => piece,
                Err(ExchangeError::BodyTooLarge) => break None,
                Err(error) => return Err(error),
            };
            let needed = (whole.len() + piece.len()).max(declared.unwrap_or(0));
            self.make_room(reservation, needed).await;
            whole.reserve(needed - whole.len());
            whole.extend_from_slice(&piece);
        };
        Ok(Response { status: self.reply.status, headers: self.reply.headers, body })
    }

    /// The next piece of the body, or nothing at its end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, ExchangeError> {
        let next = timeout_at(self.deadline, self.reply.body.next()).await;
        let Some(piece) = next.map_err(|_| ExchangeError::TimedOut)?.transpose()? else {
            return Ok(None);
        };
        self.bytes_left =
            self.bytes_left.checked_sub(piece.len()).ok_or(ExchangeError::BodyTooLarge)?;
        Ok(Some(piece))
    }
}
