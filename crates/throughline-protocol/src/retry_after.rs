//! How long a server asks its caller to wait.

use std::time::{Duration, UNIX_EPOCH};

use http::HeaderMap;

use crate::Timestamp;

/// Reads `retry-after-ms`, or `Retry-After` as seconds or a date, or else when a quota that is used
/// up will be reset, as GitHub tells it.
pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    /// A number of seconds that is larger than this is a Unix time.
    const LONGEST_RESET: Duration = Duration::from_secs(1_000_000_000);
    let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let span = |name: &str, per_second: f64| {
        let text = text(name).filter(|text| text.starts_with(|c: char| c.is_ascii_digit()))?;
        Some(
            Duration::try_from_secs_f64(text.parse::<f64>().ok()? / per_second)
                .unwrap_or(Duration::MAX),
        )
    };
    let until = |since_epoch: Duration| (Timestamp::default() + since_epoch).since(now);
    let date = || {
        let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
        date.duration_since(UNIX_EPOCH).ok().map(until)
    };
    let reset = || {
        text("x-ratelimit-remaining").filter(|remaining| *remaining == "0")?;
        let reset = span("x-ratelimit-reset", 1.0)?;
        let wait = if reset > LONGEST_RESET { until(reset) } else { reset };
        // Any other unit would give an absurd time.
        Some(wait).filter(|wait| *wait < LONGEST_RESET)
    };
    span("retry-after-ms", 1000.0).or_else(|| span("retry-after", 1.0)).or_else(date).or_else(reset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_of_asking_for_a_wait_is_read() {
        let now = Timestamp::from_millis(1_800_000_000_000);
        for (headers, millis) in [
            ("retry-after=2", Some(2000)),
            ("retry-after=2.0", Some(2000)),
            ("retry-after=0.25", Some(250)),
            ("retry-after=9&retry-after-ms=1500.5", Some(1500)),
            ("retry-after=Fri, 15 Jan 2027 08:00:07 GMT", Some(7000)),
            ("x-ratelimit-remaining=0&x-ratelimit-reset=1800000060", Some(60_000)),
            ("x-ratelimit-remaining=0&x-ratelimit-reset=30", Some(30_000)),
            ("x-ratelimit-remaining=0&x-ratelimit-reset=1800000060000", None),
            ("x-ratelimit-remaining=7&x-ratelimit-reset=1800000060", None),
            ("retry-after=-1", None),
            ("retry-after=NaN", None),
        ] {
            let pairs = headers.split('&').filter_map(|pair| pair.split_once('='));
            let map = pairs.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            let wait = retry_after(&map.collect(), now);
            assert_eq!(wait.map(|wait| wait.as_millis()), millis, "{headers}");
        }
    }
}
