//! What every handler shares.

use std::sync::Arc;
use std::time::Duration;

use axum::http::HeaderValue;
use throughline_events::Feed;
use throughline_events::retention::Retention;
use throughline_events::webhooks::Webhooks;
use throughline_platform::World;
use throughline_runtime::Runtime;
use throughline_runtime::executors::script::Scripts;
use throughline_store::KeyHash;

use crate::eep::quota::{Meters, Quotas};
use crate::guesses::Guesses;
use crate::idempotency::Claims;
use crate::load::Load;
use crate::openwop::Holds;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The origins whose pages may call the API; `*` for any.
    pub cors_origins: Vec<HeaderValue>,
    pub retention: Retention,
    /// The waits before a webhook's attempts 2 onward.
    pub retry_schedule: Vec<Duration>,
    pub quotas: Quotas,
    /// How many wrong credentials an address may send in a minute before more are slowed.
    pub guess_limit: u32,
    /// How many requests a tenant may have under way before more are shed.
    pub max_requests: u32,
    /// How many connections may be open before more are refused.
    pub max_connections: u32,
    /// The hash of a token that opens `/metrics` and nothing else.
    pub metrics_token: Option<KeyHash>,
    pub scripts: Scripts,
    /// Loads the conformance fixtures, mounts the seams, and lifts the protocols' floors.
    pub test_mode: bool,
}

const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = HOUR.saturating_mul(24);

impl Default for Settings {
    fn default() -> Self {
        Self {
            cors_origins: Vec::new(),
            retention: Retention { events: 7 * DAY, attempts: 30 * DAY, runs: 30 * DAY },
            retry_schedule: [5, 30, 2 * 60, 15 * 60, 60 * 60, 6 * 60 * 60]
                .map(Duration::from_secs)
                .into(),
            quotas: Quotas { history: 6000, subscriptions: None, streams: None, requests: None },
            guess_limit: 30,
            // Several times what the store takes in one batch, so a burst that it can absorb is not shed.
            max_requests: 4096,
            max_connections: 50_000,
            metrics_token: None,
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

pub struct App {
    pub(crate) settings: Settings,
    pub(crate) world: World,
    pub(crate) feed: Feed,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) webhooks: Arc<Webhooks>,
    pub(crate) claims: Claims,
    pub(crate) guesses: Guesses,
    pub(crate) holds: Holds,
    pub(crate) load: Load,
    pub(crate) meters: Meters,
}

impl App {
    /// Starts the feed, the runtime, its triggers, the webhook lanes and retention on the world's store.
    pub fn start(world: World, settings: Settings) -> Arc<Self> {
        let feed = Feed::start(&world);
        settings.retention.start(&world);
        let runtime = Runtime::start(&world, settings.test_mode, settings.scripts.clone());
        runtime.start_triggers();
        Arc::new(Self {
            runtime,
            webhooks: Webhooks::start(&world, &feed, settings.retry_schedule.clone()),
            claims: Claims::default(),
            guesses: Guesses::new(settings.guess_limit),
            holds: Holds::default(),
            load: Load::default(),
            meters: Meters::new(settings.quotas),
            feed,
            settings,
            world,
        })
    }
}
