//! The parts of a running host that its use cases act on.

use std::sync::Arc;
use std::time::Duration;

use throughline_events::Feed;
use throughline_events::retention::Retention;
use throughline_events::search::start_indexing;
use throughline_events::webhooks::Webhooks;
use throughline_platform::World;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_runtime::Runtime;
use throughline_runtime::executors::script::Scripts;
use throughline_store::KeyHash;

use crate::holds::Holds;
use crate::idempotency::InFlightRequests;
use crate::quotas::{CustomerQuotas, QuotaCounters, Quotas};
use crate::throttle::Throttle;

#[derive(Clone, Debug)]
pub struct Settings {
    pub retention: Retention,
    /// The waits before a webhook's attempts 2 onward.
    pub retry_schedule: Vec<Duration>,
    /// How many wrong credentials an address may send in a minute before more are slowed.
    pub guess_limit: u32,
    /// The hash of a token that opens `/metrics` and nothing else.
    pub metrics_token: Option<KeyHash>,
    pub quotas: Quotas,
    pub scripts: Scripts,
    /// Loads the conformance fixtures, mounts the test routes, and lifts the protocols' minimums.
    pub test_mode: bool,
}

const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = HOUR.saturating_mul(24);

impl Default for Settings {
    fn default() -> Self {
        Self {
            retention: Retention { events: 7 * DAY, attempts: 30 * DAY, runs: 30 * DAY },
            retry_schedule: [5, 30, 2 * 60, 15 * 60, 60 * 60, 6 * 60 * 60]
                .map(Duration::from_secs)
                .into(),
            guess_limit: 30,
            metrics_token: None,
            quotas: Quotas {
                history: 6000,
                subscriptions: None,
                streams: None,
                requests: None,
                customers: CustomerQuotas::default(),
            },
            scripts: Scripts::on_threads(),
            test_mode: false,
        }
    }
}

impl Settings {
    /// Refuses what would break a promise of EEP's. The error names the flag.
    pub fn check(&self) -> Result<(), &'static str> {
        let first_waits = self
            .retry_schedule
            .get(..4)
            .map(|waits| waits.iter().fold(Duration::ZERO, |sum, wait| sum.saturating_add(*wait)));
        match () {
            () if self.test_mode => Ok(()),
            () if self.retention.events < DAY => Err(
                "--event-retention must be at least 24h, as EEP requires; --test-mode allows less",
            ),
            () if self.retention.attempts < 30 * DAY => Err(
                "--attempt-retention must be at least 30d, as EEP requires; --test-mode allows less",
            ),
            () if first_waits.is_none_or(|sum| sum > DAY) => Err(
                "--retry-schedule must make five attempts within 24h, as EEP requires; --test-mode allows fewer",
            ),
            () => Ok(()),
        }
    }
}

pub struct Service {
    pub settings: Settings,
    pub world: World,
    pub feed: Feed,
    pub runtime: Arc<Runtime>,
    pub webhooks: Arc<Webhooks>,
    pub(crate) holds: Holds,
    pub(crate) in_flight: InFlightRequests,
    pub(crate) quotas: QuotaCounters,
    pub(crate) throttle: Throttle,
}

impl Service {
    /// Starts the feed, the runtime, its triggers, webhook delivery and retention on the world's store.
    pub fn start(world: World, settings: Settings) -> Arc<Self> {
        let service = Self::start_without_triggers(world, settings);
        service.runtime.start_triggers();
        service
    }

    /// The same for a host in which no schedule or event may start a run.
    pub fn start_without_triggers(world: World, settings: Settings) -> Arc<Self> {
        let feed = Feed::start(&world);
        settings.retention.start(&world);
        start_indexing(&world, &feed);
        let runtime = Runtime::start(&world, settings.test_mode, settings.scripts.clone());
        Arc::new(Self {
            runtime,
            webhooks: Webhooks::start(&world, &feed, settings.retry_schedule.clone()),
            holds: Holds::default(),
            in_flight: InFlightRequests::default(),
            quotas: QuotaCounters::new(settings.quotas),
            throttle: Throttle::new(settings.guess_limit),
            feed,
            settings,
            world,
        })
    }
}

pub fn stopping() -> ApiError {
    ApiError::new(ErrorCode::ServiceUnavailable, "the host is stopping; try again")
}
