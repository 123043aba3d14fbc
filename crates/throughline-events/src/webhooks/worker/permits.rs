//! Memory permits for a worker's attempts.

use std::sync::Arc;
use std::time::Duration;

use throughline_platform::budget::{CONNECTION_BYTES, Permit, PermitWaiter, Pool, Share};
use throughline_protocol::Position;
use throughline_store::{DeliveryAttempt, ErrorClass, Event, TenantKey};
use tokio::time::Instant;

/// A log entry up to this size is cheap to fetch again for each of its events, so it is not pinned.
const SMALL_ENTRY_BYTES: usize = 64 << 10;

/// How long a worker may pin a larger entry before it must queue for it again.
const PIN_TIME: Duration = Duration::from_secs(1);

/// An endpoint that responds within this time counts as fast.
const FAST_MILLIS: u32 = 1000;

/// How an endpoint's latest attempt went, which predicts how long the next will hold a permit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EndpointHealth {
    Fast,
    /// Also the state of an endpoint that has not been tried.
    Slow,
    TimingOut,
}

impl EndpointHealth {
    pub fn after(attempt: &DeliveryAttempt) -> Self {
        match attempt.response {
            Err(ErrorClass::Timeout) => Self::TimingOut,
            _ if attempt.millis <= FAST_MILLIS => Self::Fast,
            _ => Self::Slow,
        }
    }

    /// The share that an attempt's permit counts against. Slow and untried endpoints use a second
    /// share for each tenant, so they cannot crowd out the fast ones. Those that time out share one
    /// queue within it.
    pub fn share(self, origin: Share) -> Share {
        let tenant = TenantKey(!origin.tenant.0);
        match self {
            Self::Fast => origin,
            Self::Slow => Share { tenant, ..origin },
            Self::TimingOut => Share { tenant, group: 0 },
        }
    }
}

pub(super) struct AttemptPermits {
    pub waiter: PermitWaiter,
    pin: Option<Pin>,
}

/// Keeps a large entry in memory while a worker sends its events. The permit also covers one
/// attempt, so the holder can always progress without a second permit.
struct Pin {
    entry: Position,
    permit: Arc<Permit>,
    until: Instant,
}

impl AttemptPermits {
    pub fn new(pool: &Pool) -> Self {
        Self { waiter: PermitWaiter::new(pool), pin: None }
    }

    /// Whether the worker must wait, for a permit to be granted or an attempt to end.
    pub fn is_waiting(&self) -> bool {
        self.waiter.is_waiting() && self.unused_pin().is_none()
    }

    /// Returns a permit for an attempt at `event`, or else joins the queue for one.
    pub fn admit(
        &mut self,
        share: Share,
        event: &Event,
        is_last_of_entry: bool,
    ) -> Option<Arc<Permit>> {
        let (entry, bytes) = (event.entry.position, event.entry.records.bytes());
        self.pin.take_if(|pin| pin.entry != entry);
        if self.pin.is_none() && !is_last_of_entry && bytes > SMALL_ENTRY_BYTES {
            let permit = Arc::new(self.waiter.claim(share, CONNECTION_BYTES + 2 * bytes)?);
            self.pin = Some(Pin { entry, permit, until: Instant::now() + PIN_TIME });
        }
        let bytes = CONNECTION_BYTES + event.record.payload.len();
        self.unused_pin().cloned().or_else(|| self.waiter.claim(share, bytes).map(Arc::new))
    }

    /// Whether `entry` may stay in memory while the worker waits. If not, the pin is released.
    pub fn keeps(&mut self, entry: Option<Position>) -> bool {
        self.pin.take_if(|pin| Some(pin.entry) != entry || pin.until <= Instant::now());
        self.pin.is_some()
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.pin.as_ref().map(|pin| pin.until)
    }

    fn unused_pin(&self) -> Option<&Arc<Permit>> {
        self.pin.as_ref().map(|pin| &pin.permit).filter(|permit| Arc::strong_count(permit) == 1)
    }
}
