//! Reads a request's body within its share of the memory budget, a deadline and a minimum rate.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::{AUTHORIZATION, COOKIE};
use bytes::Bytes;
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use throughline_platform::budget::{Reservation, Share};
use throughline_protocol::ApiError;
use tokio::time::{Instant, timeout, timeout_at};

use super::ApiRequest;
use crate::load::{BUDGET_TIMEOUT, with_permit};

/// A body of up to this size needs no permit, so ordinary requests pass while large ones wait.
const SMALL_BODY_BYTES: usize = 16 << 10;

/// How long a body may take to arrive, not counting its waits for the memory budget.
const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// While other bodies wait for the memory budget, one that holds a permit must arrive at this rate.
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

    /// Waits until the memory budget allows the body this size. Meanwhile none of it is read.
    pub async fn reserve(&mut self, bytes: usize) -> Result<(), ApiError> {
        if self.reservation.as_ref().map_or(bytes <= SMALL_BODY_BYTES, |held| held.covers(bytes)) {
            return Ok(());
        }
        let (request, began) = (self.request, Instant::now());
        let pool = &request.app.service.world.budget.requests;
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

    /// For a body that may take any time in all, as long as it keeps coming.
    pub fn restart_timeout(&mut self) {
        self.deadline = Instant::now() + BODY_TIMEOUT;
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

    /// The bytes keep their permit until they are dropped.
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
        if self.bytes_in_period < MIN_BYTES_PER_PERIOD
            && app.service.world.budget.requests.is_short()
        {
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

/// Each key has its own share of the memory budget, and so has each webhook trigger. All other
/// senders share one.
fn share_of(request: &ApiRequest) -> Share {
    match request.tenant_load().tenant {
        // A user of the console sends no key, only a cookie.
        Some(tenant) => {
            Share::named(tenant, request.header(AUTHORIZATION).or(request.header(COOKIE)))
        }
        None if request.path().starts_with("/hooks/") => {
            Share::keyless(percent_decode_str(request.path()).decode_utf8_lossy())
        }
        None => Share::keyless(()),
    }
}
