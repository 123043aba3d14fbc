//! The permits under which a lane's attempts are made.

use std::sync::Arc;
use std::time::Duration;

use throughline_platform::budget::{CONNECTION_BYTES, Permit, PermitWaiter, Pool, Share};
use throughline_protocol::Position;
use throughline_store::{DeliveryAttempt, ErrorClass, Event, TenantKey};
use tokio::time::Instant;

/// An entry of up to this is cheap to find again for each of its events.
const SMALL_ENTRY_BYTES: usize = 64 << 10;

/// How long a lane may keep a larger one before it must queue for it again.
const PIN_TIME: Duration = Duration::from_secs(1);

/// An endpoint that answers within this keeps no one waiting for long.
const FAST_MILLIS: u32 = 1000;

/// What an endpoint's latest attempt says about how long its next will hold a permit.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum EndpointHealth {
    Fast,
    /// Also if it has not been tried.
    Slow,
    TimingOut,
}

impl EndpointHealth {
    pub fn after(attempt: &DeliveryAttempt) -> Self {
        match attempt.answer {
            Err(ErrorClass::Timeout) => Self::TimingOut,
            _ if attempt.millis <= FAST_MILLIS => Self::Fast,
            _ => Self::Slow,
        }
    }

    /// Endpoints that are not prompt count as a tenant apart, and those that hang as one origin of
    /// it. So however many there are, they leave room for the prompt and the untried.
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

/// Lets a lane keep a large entry while it sends its events. The permit has room for one attempt
/// too, so its holder never depends on getting another.
struct Pin {
    entry: Position,
    permit: Arc<Permit>,
    until: Instant,
}

impl AttemptPermits {
    pub fn new(pool: &Pool) -> Self {
        Self { waiter: PermitWaiter::new(pool), pin: None }
    }

    /// Whether there is no use in asking for a permit until one is granted or an attempt ends.
    pub fn is_waiting(&self) -> bool {
        self.waiter.is_waiting() && self.unused_pin().is_none()
    }

    /// A permit for an attempt at `event`, or else a place in the queue.
    pub fn admit(
        &mut self,
        share: Share,
        event: &Event,
        is_last_of_entry: bool,
    ) -> Option<Arc<Permit>> {
        let (entry, bytes) = (event.entry.position, event.entry.lines.bytes());
        self.pin.take_if(|pin| pin.entry != entry);
        if self.pin.is_none() && !is_last_of_entry && bytes > SMALL_ENTRY_BYTES {
            let permit = Arc::new(self.waiter.claim(share, CONNECTION_BYTES + 2 * bytes)?);
            self.pin = Some(Pin { entry, permit, until: Instant::now() + PIN_TIME });
        }
        let bytes = CONNECTION_BYTES + event.line.payload.len();
        self.unused_pin().cloned().or_else(|| self.waiter.claim(share, bytes).map(Arc::new))
    }

    /// Whether the lane may go on keeping this entry while it waits. If not, it has no pin.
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
