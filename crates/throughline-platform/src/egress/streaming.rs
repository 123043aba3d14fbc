//! Reads a response incrementally, within a size limit, a deadline and the memory budget.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt};
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use throughline_protocol::Failure;
use tokio::time::{Instant, timeout_at};

use super::{Body, Egress, EgressError, Request, Response, StreamedBody};
use crate::budget::Reservation;
use crate::coding::{self, CodingError, DecodeError};

/// A response with an unbounded body stream, as an [`Egress`] returns it.
pub struct ResponseStream {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: BoxStream<'static, Result<Bytes, ExchangeError>>,
}

/// A reply whose head has come. Dropping it abandons the rest of the exchange.
pub struct ResponseReader {
    reply: ResponseStream,
    limit: usize,
    bytes_read: usize,
    is_decoded: bool,
    timer: Timer,
}

/// Why a streamed reply did not reach its end.
#[derive(Clone, Debug, PartialEq)]
pub enum ExchangeError {
    Failed(EgressError),
    /// It passed the request's `body_limit`.
    BodyTooLarge,
    TimedOut,
    /// The request's streamed body failed, so the server did not get a complete request.
    RequestBody(Failure),
    /// The reply could not be decoded. Only a [`ResponseReader::decoded`] reader gives this.
    BadCoding(CodingError),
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
        Self::send(egress, request, Timer { deadline, idle: None, upload: None }).await
    }

    /// Sends `request`, which may take any time in all. It times out once `idle` passes in which
    /// no piece of its streamed body is sent and no piece of the reply arrives.
    pub async fn open_with_idle_timeout(
        egress: &dyn Egress,
        request: Request,
        idle: Duration,
    ) -> Result<Self, ExchangeError> {
        let timer = Timer { deadline: deadline_after(idle), idle: Some(idle), upload: None };
        Self::send(egress, request, timer).await
    }

    async fn send(
        egress: &dyn Egress,
        mut request: Request,
        mut timer: Timer,
    ) -> Result<Self, ExchangeError> {
        let length = request.body.length();
        request.body = match request.body {
            // The head alone would be a complete request, so the stream must end well first.
            Body::Streamed(body) if length == 0 => {
                timer.run(body.pieces().try_next().map_err(ExchangeError::RequestBody)).await?;
                Body::default()
            }
            Body::Streamed(body) => Body::Streamed(timer.watch(body)),
            whole @ Body::Whole(_) => whole,
        };
        let limit = request.body_limit;
        let reply = timer.run(egress.open(request).map_err(ExchangeError::Failed)).await?;
        Ok(Self { reply, limit, bytes_read: 0, is_decoded: false, timer })
    }

    /// Undoes the reply's `Content-Encoding`, and leaves its headers as they came. The limit then
    /// applies to the decoded bytes. Call it before reading.
    #[must_use]
    pub fn decoded(mut self) -> Self {
        if !self.is_decoded && coding::is_encoded(self.headers()) {
            let body = coding::decode(&self.reply.headers, self.reply.body);
            let body = body.map_err(|error| match error {
                DecodeError::Source(error) => error,
                DecodeError::Coding(error) => ExchangeError::BadCoding(error),
            });
            (self.reply.body, self.is_decoded) = (body.boxed(), true);
        }
        self
    }

    /// Replaces the request's `body_limit`. What has been read counts towards it.
    pub fn set_body_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Replaces the deadline: from now on, each piece has `idle` in which to arrive.
    pub fn set_idle_timeout(&mut self, idle: Duration) {
        self.timer.idle = Some(idle);
    }

    /// The body's length, if the head gives it. The reply to a `HEAD` has one too.
    pub fn declared_length(&self) -> Option<usize> {
        let length = self.headers().get(CONTENT_LENGTH).filter(|_| !self.is_decoded)?;
        length.to_str().ok()?.parse().ok()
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
            self.timer.deadline += began.elapsed();
        }
    }

    /// The whole reply. Its body is read only as fast as `reservation` finds room.
    pub async fn read_whole(
        mut self,
        reservation: &mut Reservation,
    ) -> Result<Response, ExchangeError> {
        let (declared, limit, mut whole) = (self.declared_length(), self.limit, Vec::new());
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
        let Some(piece) = self.timer.run(self.reply.body.try_next()).await? else {
            return Ok(None);
        };
        self.bytes_read = self.bytes_read.saturating_add(piece.len());
        if self.bytes_read > self.limit {
            return Err(ExchangeError::BodyTooLarge);
        }
        Ok(Some(piece))
    }
}

/// Bounds each wait of an exchange.
struct Timer {
    deadline: Instant,
    /// If set, each wait and each piece that is sent move the deadline to this far ahead.
    idle: Option<Duration>,
    upload: Option<Arc<Mutex<Upload>>>,
}

/// How a streamed body is faring in the connection's own task.
struct Upload {
    last_piece: Instant,
    failure: Option<Failure>,
}

impl Timer {
    fn watch(&mut self, body: StreamedBody) -> StreamedBody {
        let upload = Arc::new(Mutex::new(Upload { last_piece: Instant::now(), failure: None }));
        self.upload = Some(Arc::clone(&upload));
        body.inspect(move |piece| {
            let failure = piece.as_ref().err().cloned();
            *upload.lock() = Upload { last_piece: Instant::now(), failure };
        })
    }

    async fn run<T>(
        &mut self,
        wait: impl Future<Output = Result<T, ExchangeError>>,
    ) -> Result<T, ExchangeError> {
        let mut wait = pin!(wait);
        if let Some(idle) = self.idle {
            self.deadline = deadline_after(idle);
        }
        let result = loop {
            if let Ok(result) = timeout_at(self.deadline, &mut wait).await {
                break result;
            }
            let time_left = self.upload.as_ref().zip(self.idle).and_then(|(upload, idle)| {
                idle.checked_sub(upload.lock().last_piece.elapsed()).filter(|left| !left.is_zero())
            });
            self.deadline = deadline_after(time_left.ok_or(ExchangeError::TimedOut)?);
        };
        // A body that fails breaks the connection, and is the cause to report.
        result.map_err(|error| {
            let failure = self.upload.as_ref().and_then(|upload| upload.lock().failure.take());
            failure.map_or(error, ExchangeError::RequestBody)
        })
    }
}
