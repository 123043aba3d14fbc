//! Durations as people write them, in files, flags and requests.

use std::time::Duration;

pub(crate) const AMBIGUOUS_UNIT: &str = "the unit `M` could mean minutes or months";
pub(crate) const UNIT_ADVICE: &str = "write `m` for minutes, or use days";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("expected a duration with its unit, such as 500ms, 30s or 7d")]
    Malformed,
    #[error("{AMBIGUOUS_UNIT}; {UNIT_ADVICE}")]
    MinutesOrMonths,
}

pub fn parse(text: &str) -> Result<Duration, DurationError> {
    let span = humantime::parse_duration(text.trim()).map_err(|_| DurationError::Malformed)?;
    if text.split(|letter: char| !letter.is_alphabetic()).any(|unit| unit == "M") {
        return Err(DurationError::MinutesOrMonths);
    }
    // The library would read `1 30m` as `130m`.
    let words = Vec::from_iter(text.split_whitespace());
    let splits_a_number = |pair: &[&str]| matches!(pair, [one, next] if !one.ends_with(char::is_alphabetic) && !next.starts_with(char::is_alphabetic));
    if words.windows(2).any(splits_a_number) { Err(DurationError::Malformed) } else { Ok(span) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_one_reading_or_is_refused() {
        for (text, seconds) in
            [("1m", 60), (" 1 h 30 min ", 5400), ("1.5h", 5400), ("2w", 1_209_600)]
        {
            assert_eq!(parse(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for text in ["1M", "5 M", "1h30M", "1M 2d"] {
            assert_eq!(parse(text), Err(DurationError::MinutesOrMonths), "{text}");
        }
        for text in ["1 30m", "1. 5h", "30", "1h 30", "1,5h", "1:30", "PT1M", "1H", "-1s", ""] {
            assert_eq!(parse(text), Err(DurationError::Malformed), "{text}");
        }
    }
}
