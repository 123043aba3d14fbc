//! Dates and times, which expressions hold as ISO 8601 text. jiff's errors quote their input, so
//! none of them is passed on.

use std::cmp::Ordering;
use std::fmt;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};

use super::{Budget, ExprError, Result};

/// No time in a standard form is longer.
const MAX_BYTES: usize = 128;

/// The forms beside ISO 8601 and RFC 2822 that cannot be misread: those of cookies and old HTTP
/// servers, and those of Rails and git. The flag says that the form names UTC.
const OTHER_FORMS: [(&str, bool); 6] = [
    ("%a, %d-%b-%Y %T GMT", true),
    ("%A, %d-%b-%y %T GMT", true),
    ("%a %b %e %T %Y", false),
    ("%F %T%.f UTC", true),
    ("%F %T%.f %z", false),
    ("%F %T%.f %:z", false),
];

#[derive(Clone, Debug)]
pub(super) enum Moment {
    Date(Date),
    /// A clock time in no particular zone.
    Local(DateTime),
    Zoned(ZonedDateTime),
}

impl Moment {
    pub fn parse(text: &str) -> Result<Self> {
        let text = Some(text.trim()).filter(|text| text.len() <= MAX_BYTES).unwrap_or_default();
        if let Ok(pieces) = Pieces::parse(text) {
            return Self::from_iso(&pieces, text);
        }
        let other = |(format, is_utc): (&str, bool)| {
            let moment = Self::parse_as(text, format).ok()?;
            if is_utc { moment.in_zone(TimeZone::UTC).ok().map(Self::Zoned) } else { Some(moment) }
        };
        let moment = rfc2822(text).or_else(|| OTHER_FORMS.into_iter().find_map(other));
        moment.ok_or_else(|| {
            ExprError::new("the text is not a date or time in the form of ISO 8601 or RFC 2822")
                .advise(Some("read it with its format, as in `to_datetime('%d.%m.%Y')`"))
        })
    }

    fn from_iso(pieces: &Pieces, text: &str) -> Result<Self> {
        if pieces.time_zone_annotation().is_some() {
            return text.parse().map(Self::Zoned).map_err(|_| {
                ExprError::new("the time's zone is unknown, or does not have the time's offset")
            });
        }
        let Some(time) = pieces.time() else { return Ok(Self::Date(pieces.date())) };
        let local = Self::Local(pieces.date().to_datetime(time));
        match pieces.to_numeric_offset() {
            Some(offset) => local.in_zone(offset.to_time_zone()).map(Self::Zoned),
            None => Ok(local),
        }
    }

    /// Reads `text` by a `strptime` format. A month without a day stands for its first day.
    pub fn parse_as(text: &str, format: &str) -> Result<Self> {
        let mut fields = BrokenDownTime::parse(format, text.trim()).map_err(|_| {
            let advice = "`%Z` cannot be read, since one abbreviation can mean several zones";
            ExprError::new("the text is not a date or time in that format")
                .advise(format.contains("%Z").then_some(advice))
        })?;
        // `%Y` would read `04.01.27` as a day in the year 27.
        if fields.year().is_some_and(|year| year < 1000) {
            return Err(ExprError::new("the year does not have four digits")
                .advise(Some("`%y` reads a year of two digits")));
        }
        if fields.month().is_some() && fields.day().is_none() && fields.day_of_year().is_none() {
            fields.set_day(Some(1)).map_err(out_of_range)?;
        }
        let moment = if fields.offset().is_some() || fields.iana_time_zone().is_some() {
            fields.to_zoned_datetime().map(Self::Zoned)
        } else if let Some(instant) = fields.timestamp() {
            Ok(instant.into())
        } else if fields.to_time().is_ok() && fields.hour().is_none() {
            fields.to_date().map(Self::Date)
        } else {
            fields.to_datetime().map(Self::Local)
        };
        moment.map_err(|_| ExprError::new("the text does not give a whole date that exists"))
    }

    /// What the calendar and the clock show. A date's clock shows midnight.
    pub fn civil(&self) -> DateTime {
        match self {
            Self::Date(date) => date.to_datetime(Time::midnight()),
            Self::Local(local) => *local,
            Self::Zoned(zoned) => zoned.datetime(),
        }
    }

    /// The same kind of moment, in the same zone, at another date and clock time.
    pub fn with_civil(&self, civil: DateTime) -> Result<Self> {
        match self {
            Self::Date(_) => Ok(Self::Date(civil.date())),
            Self::Local(_) => Ok(Self::Local(civil)),
            Self::Zoned(zoned) => {
                Self::Local(civil).in_zone(zoned.time_zone().clone()).map(Self::Zoned)
            }
        }
    }

    /// Converts an instant to `zone`, and takes anything else as meant in it. A clock time that the
    /// zone skips moves forward by the gap, and one that it repeats is the earlier of the two.
    pub fn in_zone(&self, zone: TimeZone) -> Result<ZonedDateTime> {
        match self {
            Self::Zoned(zoned) => Ok(zoned.with_time_zone(zone)),
            _ => zone.to_zoned_datetime(self.civil()).map_err(out_of_range),
        }
    }

    pub fn zoned(&self) -> Result<&ZonedDateTime> {
        match self {
            Self::Zoned(zoned) => Ok(zoned),
            _ => Err(self.needs_zone()),
        }
    }

    pub fn needs_zone(&self) -> ExprError {
        let what = if matches!(self, Self::Date(_)) { "a plain date" } else { "the time" };
        ExprError::new(format!("{what} has no zone or offset"))
            .advise(Some("say which is meant, as in `to_datetime(zone='Europe/Berlin')`"))
    }

    /// The text without the zone's name, which RFC 3339 does not allow.
    pub fn to_rfc3339(&self) -> String {
        match self {
            Self::Date(date) => date.to_string(),
            Self::Local(local) => local.to_string(),
            Self::Zoned(zoned) if zoned.offset().is_zero() => zoned.timestamp().to_string(),
            Self::Zoned(zoned) => zoned.timestamp().display_with_offset(zoned.offset()).to_string(),
        }
    }
}

impl From<Timestamp> for Moment {
    fn from(instant: Timestamp) -> Self {
        Self::Zoned(instant.to_zoned_datetime(TimeZone::UTC))
    }
}

/// A named zone follows in brackets, as in RFC 9557, so that later arithmetic knows its rules.
impl fmt::Display for Moment {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Zoned(zoned)
                if zoned.time_zone().iana_name().is_some_and(|name| name != "UTC") =>
            {
                write!(out, "{zoned}")
            }
            _ => out.write_str(&self.to_rfc3339()),
        }
    }
}

/// RFC 2822 reads a zone that it does not know, such as `CEST`, as UTC. That is refused here.
fn rfc2822(text: &str) -> Option<Moment> {
    const KNOWN: [&str; 12] =
        ["GMT", "UT", "UTC", "Z", "EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT"];
    let zone = text.split('(').next()?.split_whitespace().next_back()?;
    let is_known =
        zone.starts_with(['+', '-']) || KNOWN.iter().any(|known| known.eq_ignore_ascii_case(zone));
    jiff::fmt::rfc2822::parse(text).ok().filter(|_| is_known).map(Moment::Zoned)
}

/// A zone by its IANA name, or a fixed offset such as `+02:00`.
pub(super) fn zone(name: &str) -> Result<TimeZone> {
    let zone = if name.starts_with(['+', '-']) {
        DateTimeParser::new().parse_time_zone(name)
    } else {
        TimeZone::get(name)
    };
    zone.ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        ExprError::new("there is no such time zone").advise(Some(
            "write a name such as `Europe/Berlin` or `UTC`, or an offset such as `+02:00`",
        ))
    })
}

/// Whether `text` starts as an ISO 8601 date with a clock time does. It looks at only three bytes.
fn has_clock(text: &str) -> bool {
    text.len() <= MAX_BYTES
        && matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _, b'T' | b't' | b' ', ..])
}

/// The instant that `text` names, if it is an ISO 8601 time with an offset.
pub(super) fn instant(text: &str) -> Option<Timestamp> {
    has_clock(text).then(|| text.parse().ok())?
}

/// The order of an ISO 8601 time and another date or time. It goes by their instants if both have
/// one, and otherwise by their clocks. Any other two strings have none.
pub(super) fn order(left: &str, right: &str, budget: &mut Budget) -> Result<Option<Ordering>> {
    if !has_clock(left) && !has_clock(right) {
        return Ok(None);
    }
    if let Some((left, right)) = instant(left).zip(instant(right)) {
        return Ok(Some(left.cmp(&right)));
    }
    budget.spend_operations(OTHER_FORMS.len())?;
    let starts_with_a_day = |text: &str| {
        let digits = text.bytes().take(3).take_while(u8::is_ascii_digit).count();
        (1..=2).contains(&digits) && text[digits..].starts_with(['.', '/', '-'])
    };
    Ok(match (Moment::parse(left), Moment::parse(right)) {
        (Ok(Moment::Zoned(left)), Ok(Moment::Zoned(right))) => Some(left.cmp(&right)),
        (Ok(left), Ok(right)) => Some(left.civil().cmp(&right.civil())),
        (Err(error), Ok(_)) if starts_with_a_day(left) => return Err(error),
        (Ok(_), Err(error)) if starts_with_a_day(right) => return Err(error),
        _ => None,
    })
}

pub(super) fn out_of_range<E>(_: E) -> ExprError {
    ExprError::new("the time is outside the years -9999 to 9999")
}
