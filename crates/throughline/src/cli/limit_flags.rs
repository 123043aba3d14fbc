//! The flags of `serve` for retention, retries and quotas.

use std::time::Duration;

use clap::value_parser;
use throughline_engine::duration::{self, DurationError};
use throughline_events::retention::Retention;
use throughline_server::Settings;
use throughline_service::quotas::{CustomerQuotas, Quotas, RateLimit};

/// The defaults are those of [`Settings`]; the help repeats them for people.
#[derive(clap::Args)]
pub struct LimitFlags {
    /// How long events stay in the feed [default: 7d]
    #[arg(long, env = "THROUGHLINE_EVENT_RETENTION", value_name = "DURATION", value_parser = positive_duration)]
    event_retention: Option<Duration>,
    /// How long attempts stay in the delivery log [default: 30d]
    #[arg(long, env = "THROUGHLINE_ATTEMPT_RETENTION", value_name = "DURATION", value_parser = positive_duration)]
    attempt_retention: Option<Duration>,
    /// How long a run is kept after its end [default: 30d]
    #[arg(long, env = "THROUGHLINE_RUN_RETENTION", value_name = "DURATION", value_parser = positive_duration)]
    run_retention: Option<Duration>,
    /// The waits before a webhook's attempts 2 onward [default: 5s,30s,2m,15m,1h,6h; with --test-mode, 250ms,500ms,1s,2s]
    #[arg(long, env = "THROUGHLINE_RETRY_SCHEDULE", value_name = "LIST", value_delimiter = ',', value_parser = positive_duration)]
    retry_schedule: Option<Vec<Duration>>,
    /// History queries a key may make in an hour [default: 6000]
    #[arg(long, env = "THROUGHLINE_HISTORY_QUOTA", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    history_quota: Option<u32>,
    /// Subscribe calls and test events a key or a customer may make in a day [default: 1000 for a customer, else no limit]
    #[arg(long, env = "THROUGHLINE_SUBSCRIPTION_QUOTA", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    subscription_quota: Option<u32>,
    /// EEP streams and sockets a key may have open at once [default: no limit]
    #[arg(long, env = "THROUGHLINE_STREAM_QUOTA", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    stream_quota: Option<u32>,
    /// EEP streams and sockets a customer may have open at once [default: --stream-quota, or 20]
    #[arg(long, env = "THROUGHLINE_CUSTOMER_STREAMS", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    customer_streams: Option<u32>,
    /// Active and paused subscriptions a customer may have [default: 50]
    #[arg(long, env = "THROUGHLINE_CUSTOMER_SUBSCRIPTIONS", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    customer_subscriptions: Option<u32>,
    /// New subscriptions a customer may make in a day [default: 100]
    #[arg(long, env = "THROUGHLINE_CUSTOMER_SUBSCRIPTIONS_PER_DAY", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    customer_subscriptions_per_day: Option<u32>,
    /// Requests a key may make in a window, such as 100/1s or 6000/1m [default: no limit]
    #[arg(long, env = "THROUGHLINE_RATE_LIMIT", value_name = "N/WINDOW", value_parser = rate)]
    rate_limit: Option<RateLimit>,
    /// Wrong keys, tokens or signatures an address may send in a minute before more are slowed [default: 30]
    #[arg(long, env = "THROUGHLINE_GUESS_LIMIT", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    guess_limit: Option<u32>,
    /// Requests a tenant may have under way before more are shed [default: 4096]
    #[arg(long, env = "THROUGHLINE_MAX_REQUESTS", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_requests: Option<u32>,
    /// Connections that may be open before more are refused [default: 50000]
    #[arg(long, env = "THROUGHLINE_MAX_CONNECTIONS", value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub max_connections: Option<u32>,
}

/// The window is from one second to one day, which is the range of the wait in EEP's `429`.
fn rate(text: &str) -> Result<RateLimit, &'static str> {
    let parse = |(requests, window): (&str, &str)| {
        let requests = requests.trim().parse().ok().filter(|requests| *requests > 0)?;
        let window = positive_duration(window)
            .or_else(|_| positive_duration(&format!("1{}", window.trim())))
            .ok()?;
        (1..=86_400).contains(&window.as_secs()).then_some(RateLimit { requests, window })
    };
    text.split_once('/')
        .and_then(parse)
        .ok_or("expected a count and a window of 1s to 1d, such as 100/1s")
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    match duration::parse(text) {
        Ok(duration) if duration.as_millis() > 0 => Ok(duration),
        Err(fault @ DurationError::MinutesOrMonths) => Err(fault.to_string()),
        _ => Err("expected a duration above zero with its unit, such as 500ms, 30s or 7d".into()),
    }
}

/// Short enough for a conformance suite to wait out.
const TEST_SCHEDULE_MILLIS: [u64; 4] = [250, 500, 1_000, 2_000];

impl LimitFlags {
    pub fn into_settings(self, test_mode: bool) -> Settings {
        let defaults = Settings::default();
        let retry_schedule = match test_mode {
            true => TEST_SCHEDULE_MILLIS.map(Duration::from_millis).into(),
            false => defaults.service.retry_schedule,
        };
        let (retention, customers) =
            (defaults.service.retention, defaults.service.quotas.customers);
        Settings {
            service: throughline_service::Settings {
                retention: Retention {
                    events: self.event_retention.unwrap_or(retention.events),
                    attempts: self.attempt_retention.unwrap_or(retention.attempts),
                    runs: self.run_retention.unwrap_or(retention.runs),
                },
                retry_schedule: self.retry_schedule.unwrap_or(retry_schedule),
                guess_limit: self.guess_limit.unwrap_or(defaults.service.guess_limit),
                quotas: Quotas {
                    history: self.history_quota.unwrap_or(defaults.service.quotas.history),
                    subscriptions: self.subscription_quota,
                    streams: self.stream_quota,
                    requests: self.rate_limit,
                    customers: CustomerQuotas {
                        streams: self
                            .customer_streams
                            .or(self.stream_quota)
                            .unwrap_or(customers.streams),
                        live_subscriptions: self
                            .customer_subscriptions
                            .unwrap_or(customers.live_subscriptions),
                        new_subscriptions: self
                            .customer_subscriptions_per_day
                            .unwrap_or(customers.new_subscriptions),
                    },
                },
                test_mode,
                ..defaults.service
            },
            max_requests: self.max_requests.unwrap_or(defaults.max_requests),
            max_connections: self.max_connections.unwrap_or(defaults.max_connections),
            ..defaults
        }
    }
}
