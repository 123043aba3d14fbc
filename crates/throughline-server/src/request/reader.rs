//! The room and the time that a request's body gets to arrive in.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::AUTHORIZATION;
use bytes::Bytes;
use http_body_util::BodyExt;
use throughline_platform::budget::{Reservation, Share};
use throughline_protocol::ApiError;
use tokio::time::{Instant, timeout, timeout_at};

use super::ApiRequest;
use crate::load::{BUDGET_TIMEOUT, with_permit};

/// A body of up to this takes no permit, so ordinary requests pass while large ones wait.
const SMALL_BODY_BYTES: usize = 16 << 10;

/// Without the time that it waits for room.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// While others wait for room, a body that holds some must bring this much in each period.
const MIN_BYTES_PER_PERIOD: usize = 32 << 10;
const RATE_PERIOD: Duration = Duration::from_secs(3);

pub(super) struct BodyReader<'a> {
    request: &'a ApiRequest,
    reservation: Option<Reservation>,
    waited: Duration,
    deadline: Instant,
    period_ends: Instant,
    bytes_in_period: usize,
}

impl<'a> BodyReader<'a> {
    pub fn new(request: &'a ApiRequest) -> Self {
        let deadline = Instant::now() + BODY_TIMEOUT;
        Self {
            request,
            reservation: None,
            waited: Duration::ZERO,
            deadline,
            period_ends: deadline,
            bytes_in_period: 0,
        }
    }

    /// Waits until the body may have this size. Meanwhile the rest of it stays with its sender.
    pub async fn reserve(&mut self, bytes: usize) -> Result<(), ApiError> {
        if self.reservation.as_ref().map_or(bytes <= SMALL_BODY_BYTES, |held| held.covers(bytes)) {
            return Ok(());
        }
        let (request, began) = (self.request, Instant::now());
        let pool = &request.app.world.budget.requests;
        let reservation =
            self.reservation.get_or_insert_with(|| Reservation::new(pool, share_of(request), 0));
        let growing =
            timeout(BUDGET_TIMEOUT.saturating_sub(self.waited), reservation.grow_to(bytes));
        Box::pin(growing)
            .await
            .map_err(|_| request.app.shed("there is no room for so large a body; try again"))?;
        self.waited += began.elapsed();
        self.deadline += began.elapsed();
        self.begin_period();
        Ok(())
    }

    pub async fn next_chunk(&mut self, body: &mut Body) -> Result<Option<Bytes>, ApiError> {
        loop {
            match timeout_at(self.deadline.min(self.period_ends), body.frame()).await {
                Ok(None) => return Ok(None),
                Ok(Some(Ok(frame))) => {
                    let chunk = frame.into_data().unwrap_or_default();
                    self.bytes_in_period += chunk.len();
                    return Ok(Some(chunk));
                }
                Ok(Some(Err(_))) => {
                    return Err(ApiError::invalid("the request's body did not arrive whole"));
                }
                Err(_) => self.check_rate()?,
            }
        }
    }

    /// The body keeps its room until it is dropped.
    pub fn finish(self, bytes: Vec<u8>) -> Bytes {
        match self.reservation {
            Some(reservation) => with_permit(bytes.into(), reservation),
            None => bytes.into(),
        }
    }

    fn check_rate(&mut self) -> Result<(), ApiError> {
        let app = &self.request.app;
        if self.deadline <= self.period_ends {
            let seconds = BODY_TIMEOUT.as_secs();
            return Err(ApiError::invalid(format!(
                "a request's body must arrive within {seconds}s"
            )));
        }
        if self.bytes_in_period < MIN_BYTES_PER_PERIOD && app.world.budget.requests.is_short() {
            return Err(
                app.shed("the body arrives too slowly while others wait for room; try again")
            );
        }
        self.begin_period();
        Ok(())
    }

    fn begin_period(&mut self) {
        (self.period_ends, self.bytes_in_period) = (Instant::now() + RATE_PERIOD, 0);
    }
}

/// Each key has a share. So has each webhook, and all other senders with no key have one together.
fn share_of(request: &ApiRequest) -> Share {
    match request.tenant_load().tenant {
        Some(tenant) => Share::named(tenant, request.headers.get(AUTHORIZATION)),
        None if request.raw_segment(0) == "hooks" => {
            Share::keyless([1, 2, 3].map(|index| request.segment(index)))
        }
        None => Share::keyless(()),
    }
}
