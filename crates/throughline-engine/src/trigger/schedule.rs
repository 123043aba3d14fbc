//! When a cron line fires. croner finds the times on a wall clock, and the rules for a clock that
//! changes and for a host that was down are here.

use std::time::Duration;

use croner::parser::{CronParser, Year};
use jiff::civil::{self, DateTime};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use throughline_protocol::{Timestamp, wire_enum};

/// A time counts as missed once it is this far past, which a restart or a failover is not.
const GRACE: Duration = Duration::from_secs(60);

const MAX_LINE_BYTES: usize = 512;

#[derive(Debug)]
pub struct Schedule {
    pub cron: Cron,
    pub zone: TimeZone,
    pub missed: Missed,
    pub overlap: Overlap,
}

wire_enum! {
    /// What becomes of a time that comes while an earlier run of the schedule has not ended.
    #[derive(Default)]
    pub enum Overlap {
        #[default]
        Allow = "allow",
        Skip = "skip",
        /// It waits for that run's end, unless a later time takes its place.
        Latest = "latest",
    }
}

wire_enum! {
    /// What becomes of the latest time that passed while no host was up.
    #[derive(Default)]
    pub enum Missed {
        #[default]
        Once = "once",
        Skip = "skip",
    }
}

/// A time for which a schedule fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tick {
    pub at: Timestamp,
    pub is_late: bool,
}

impl Tick {
    pub fn new(at: Timestamp, now: Timestamp) -> Self {
        Self { at, is_late: now.since(at) > GRACE }
    }
}

#[derive(Debug)]
pub struct Cron {
    pub line: String,
    times: croner::Cron,
}

impl Cron {
    /// Five fields, or six with the seconds first, or a name such as `@daily`.
    pub fn parse(line: &str) -> Result<Self, String> {
        let fields = line.split_whitespace().count();
        if line.len() > MAX_LINE_BYTES {
            return Err(format!("it is longer than {MAX_LINE_BYTES} characters"));
        }
        let is_name = line.trim_start().starts_with('@');
        if !matches!(fields, 5 | 6) && !is_name {
            return Err(format!("it has {fields} fields, not 5 or 6"));
        }
        let parser = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true).build();
        let times = parser.parse(line).map_err(|error| match error {
            _ if is_name => "use @hourly, @daily, @weekly, @monthly or @yearly".to_owned(),
            croner::errors::CronError::InvalidPattern(fault)
            | croner::errors::CronError::ComponentError(fault) => {
                fault.trim_end_matches('.').to_lowercase()
            }
            _ => "it holds a character or a name that its field does not take".to_owned(),
        })?;
        let cron = Self { line: line.to_owned(), times };
        // croner searches up to the year 5000, and 50 years hold every kind of year.
        let ever = cron.next_from(civil::date(4950, 1, 1).into());
        ever.map(|_| cron).ok_or_else(|| "no such day ever comes".to_owned())
    }

    /// Whether POSIX and Vixie cron disagree on its days. If day and weekday are both set, either
    /// is enough for POSIX, as it is here. Vixie cron needs both if one of them starts with `*`.
    pub fn has_ambiguous_days(&self) -> bool {
        let fields = Vec::from_iter(self.line.split_whitespace());
        let [.., day, _, weekday] = fields[..] else { return false };
        let is_set = |field| !matches!(field, "*" | "?");
        is_set(day) && is_set(weekday) && (day.starts_with('*') || weekday.starts_with('*'))
    }

    fn next_from(&self, start: DateTime) -> Option<DateTime> {
        self.times.find_next_occurrence(&start, true).ok()
    }

    fn fires_every_hour(&self) -> bool {
        (0..24).all(|hour| self.times.pattern.hour_match(hour).unwrap_or(false))
    }
}

impl Schedule {
    /// The first time after `instant`.
    ///
    /// A line that names some hours fires once for each of its times on the wall clock: at the
    /// moment of the change if the clock skips the time, and on the first pass if it repeats it.
    /// A line that takes every hour keeps its pace through a change.
    pub fn next_after(&self, instant: Timestamp) -> Timestamp {
        let start = jiff::Timestamp::from_second(instant.millis() / 1000 + 1).ok();
        let next = start.and_then(|start| self.next_from(start));
        next.map_or(Timestamp::MAX, |next| Timestamp::from_millis(next.as_millisecond()))
    }

    /// Searches one period of constant offset after another.
    fn next_from(&self, mut start: jiff::Timestamp) -> Option<jiff::Timestamp> {
        const SECOND: Duration = Duration::from_secs(1);
        let uses_wall_clock = !self.cron.fires_every_hour();
        // The offset a second earlier, so that a change at `start` itself is met like any other.
        let mut settled = start.checked_sub(SECOND).ok()?;
        loop {
            let offset = self.zone.to_offset(settled);
            let wall = self.cron.next_from(offset.to_datetime(start))?;
            let found = offset.to_timestamp(wall).ok()?;
            match self.zone.following(settled).next().filter(|change| change.timestamp() <= found) {
                Some(change) => {
                    (settled, start) = (change.timestamp(), change.timestamp());
                    if uses_wall_clock && wall < change.offset().to_datetime(start) {
                        return Some(start);
                    }
                }
                None if uses_wall_clock && self.is_second_pass(wall, offset) => {
                    start = found.checked_add(SECOND).ok()?;
                }
                None => return Some(found),
            }
        }
    }

    fn is_second_pass(&self, wall: DateTime, offset: Offset) -> bool {
        let readings = self.zone.to_ambiguous_timestamp(wall).offset();
        matches!(readings, AmbiguousOffset::Fold { after, .. } if after == offset)
    }

    /// The instant in RFC 3339, as the zone's clocks show it.
    pub fn local_time(&self, instant: Timestamp) -> String {
        let instant = jiff::Timestamp::from_millisecond(instant.millis()).unwrap_or_default();
        instant.display_with_offset(self.zone.to_offset(instant)).to_string()
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }

    /// What to fire at `now`, when `due` is the first time not yet dealt with. Of several times
    /// that have come only the latest can fire, so downtime never leaves a backlog.
    pub fn tick(&self, due: Timestamp, now: Timestamp) -> Option<Tick> {
        // The latest time lies from `at` up to `ceiling`, and there can be millions between them.
        let (mut at, mut ceiling) = (due, now);
        while at < ceiling {
            let middle = at + ceiling.since(at) / 2;
            match self.next_after(middle) {
                next if next <= ceiling => at = next,
                _ => ceiling = middle,
            }
        }
        Some(Tick::new(at, now)).filter(|tick| !tick.is_late || self.missed == Missed::Once)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(line: &str, zone: &str) -> Schedule {
        let (cron, zone) = (Cron::parse(line).unwrap(), TimeZone::get(zone).unwrap());
        Schedule { cron, zone, missed: Missed::Once, overlap: Overlap::Allow }
    }

    fn utc(minute: &str) -> Timestamp {
        format!("{minute}:00Z").parse().unwrap()
    }

    /// The same times must come whether the search starts at the one before or just ahead of each.
    #[track_caller]
    fn assert_fires(line: &str, zone: &str, after: &str, expected: &[&str]) {
        let (schedule, mut last) = (schedule(line, zone), utc(after));
        for time in expected.iter().copied().map(utc) {
            for start in [last, time - Duration::from_millis(1)] {
                assert_eq!(schedule.next_after(start).to_string(), time.to_string(), "{start}");
            }
            last = time;
        }
    }

    #[test]
    fn a_time_that_the_clock_skips_fires_once_at_the_change() {
        let nights = ["2027-03-27T01:30", "2027-03-28T01:00", "2027-03-29T00:30"];
        assert_fires("30 2 * * *", "Europe/Berlin", "2027-03-26T12:00", &nights);
        let times = ["2027-03-28T01:00", "2027-03-28T01:30", "2027-03-29T00:00"];
        assert_fires("0,30 2,3 * * *", "Europe/Berlin", "2027-03-27T12:00", &times);
    }

    #[test]
    fn a_time_that_the_clock_repeats_fires_on_the_first_pass() {
        let nights = ["2027-10-30T00:30", "2027-10-31T00:30", "2027-11-01T01:30"];
        assert_fires("30 2 * * *", "Europe/Berlin", "2027-10-29T12:00", &nights);
        assert_fires("30 2 * * *", "Europe/Berlin", "2027-10-31T01:10", &nights[2..]);
        assert_fires("0 3 * * *", "Europe/Berlin", "2027-10-30T12:00", &["2027-10-31T02:00"]);
    }

    #[test]
    fn an_hourly_line_keeps_its_pace_through_both_changes() {
        for day in ["2027-03-28", "2027-10-31"] {
            let times = ["00:30", "01:30", "02:30"].map(|time| format!("{day}T{time}"));
            let times = times.each_ref().map(String::as_str);
            assert_fires("30 * * * *", "Europe/Berlin", &format!("{day}T00:00"), &times);
        }
    }

    #[test]
    fn changes_of_half_an_hour_at_midnight_and_of_a_whole_day_follow_the_same_rule() {
        assert_fires(
            "15 2 * * *",
            "Australia/Lord_Howe",
            "2027-10-02T00:00",
            &["2027-10-02T15:30"],
        );
        assert_fires("@daily", "America/Sao_Paulo", "2018-11-03T12:00", &["2018-11-04T03:00"]);
        let noons = ["2011-12-29T22:00", "2011-12-30T10:00", "2011-12-30T22:00"];
        assert_fires("0 12 * * *", "Pacific/Apia", "2011-12-29T00:00", &noons);
    }

    #[test]
    fn days_are_read_as_cron_reads_them() {
        let after = "2027-01-01T12:00";
        assert_fires("0 0 29 2 *", "Asia/Tokyo", after, &["2028-02-28T15:00", "2032-02-28T15:00"]);
        assert_fires("0 0 5 * mon", "UTC", after, &["2027-01-04T00:00", "2027-01-05T00:00"]);
        let odd_or_monday = ["2027-01-03T00:00", "2027-01-04T00:00", "2027-01-05T00:00"];
        assert_fires("0 0 */2 * mon", "UTC", after, &odd_or_monday);
        assert_fires("0 0 L * *", "UTC", after, &["2027-01-31T00:00", "2027-02-28T00:00"]);
        assert_fires("0 0 * * 7", "UTC", after, &["2027-01-03T00:00"]);
    }

    #[test]
    fn after_downtime_only_the_latest_time_can_fire() {
        let mut nightly = schedule("30 2 * * *", "UTC");
        let (due, at) = (utc("2027-01-01T02:30"), utc("2027-01-09T02:30"));
        let (soon, later) = (utc("2027-01-09T02:31"), utc("2027-01-10T02:29"));
        assert_eq!(nightly.tick(due, due), Some(Tick { at: due, is_late: false }));
        assert_eq!(nightly.tick(due, later), Some(Tick { at, is_late: true }));
        nightly.missed = Missed::Skip;
        assert_eq!(nightly.tick(due, later), None);
        assert_eq!(nightly.tick(due, soon), Some(Tick { at, is_late: false }));

        let years_on = utc("2035-01-01T00:00");
        let tick = schedule("* * * * * *", "UTC").tick(due, years_on + Duration::from_millis(999));
        assert_eq!(tick, Some(Tick { at: years_on, is_late: false }));
    }
}
