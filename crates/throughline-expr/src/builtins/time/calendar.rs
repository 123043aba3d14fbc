//! Filters that move a time, find its period, measure from it and take it apart.

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::{SignedDuration, Span, Unit};
use throughline_json::Value;

use super::{SECOND, duration, read, written};
use crate::builtins::{Call, Choices};
use crate::moment::{Moment, out_of_range};
use crate::{Budget, ExprError, Result, number, value};

/// The parameters of `date_add`, which go only by name.
pub(in crate::builtins) const AMOUNTS: &[&str] =
    &["years", "months", "weeks", "days", "hours", "minutes", "seconds"];

#[derive(Clone, Copy)]
pub(in crate::builtins) enum Period {
    Day,
    Week,
    Months(i8),
}

pub(in crate::builtins) const PERIODS: Choices<Period> = Choices(
    "period",
    &[
        ("day", Period::Day),
        ("week", Period::Week),
        ("month", Period::Months(1)),
        ("quarter", Period::Months(3)),
        ("year", Period::Months(12)),
    ],
);

pub(in crate::builtins) const WEEK_STARTS: Choices<Weekday> = Choices(
    "week's start",
    &[("monday", Weekday::Monday), ("sunday", Weekday::Sunday), ("saturday", Weekday::Saturday)],
);

pub(in crate::builtins) const UNITS: Choices<Unit> = Choices(
    "unit",
    &[
        ("years", Unit::Year),
        ("months", Unit::Month),
        ("weeks", Unit::Week),
        ("days", Unit::Day),
        ("hours", Unit::Hour),
        ("minutes", Unit::Minute),
        ("seconds", Unit::Second),
        ("milliseconds", Unit::Millisecond),
    ],
);

pub(in crate::builtins) const PARTS: Choices<fn(DateTime) -> i16> = Choices(
    "part",
    &[
        ("year", |at| at.year()),
        ("quarter", |at| (i16::from(at.month()) + 2) / 3),
        ("month", |at| at.month().into()),
        ("day", |at| at.day().into()),
        ("hour", |at| at.hour().into()),
        ("minute", |at| at.minute().into()),
        ("second", |at| at.second().into()),
        ("weekday", |at| at.weekday().to_monday_one_offset().into()),
        ("week", |at| at.date().iso_week_date().week().into()),
        ("week_year", |at| at.date().iso_week_date().year()),
        ("day_of_year", |at| at.day_of_year()),
    ],
);

/// Moves the calendar by the months and then by the days, and keeps the clock time. Hours, minutes
/// and seconds then pass as they really do. `SIGN` is -1 to subtract.
pub(in crate::builtins) fn add<const SIGN: i64>(call: &Call, budget: &mut Budget) -> Result<Value> {
    let mut moment = read(call.subject, budget)?;
    let whole = |index, factor: i64| {
        let count = call.given(index).map_or(Ok(0), value::integer)?;
        Ok::<_, ExprError>(count.saturating_mul(factor * SIGN))
    };
    let months = whole(0, 12)?.saturating_add(whole(1, 1)?);
    let days = whole(2, 7)?.saturating_add(whole(3, 1)?);
    // Otherwise the second 02:30 of a night would become the first.
    if (months, days) != (0, 0) {
        let civil = moment.civil();
        let date = moved(civil.date(), months, days)?;
        moment = moment.with_civil(date.to_datetime(civil.time()))?;
    }
    for (index, unit) in [(4, 3600 * SECOND), (5, 60 * SECOND), (6, SECOND)] {
        let Some(count) = call.given(index) else { continue };
        let elapsed = duration(&number::decimal(count, budget)?, unit * SIGN);
        let later = moment.zoned()?.checked_add(elapsed.ok_or_else(|| out_of_range(()))?);
        moment = Moment::Zoned(later.map_err(out_of_range)?);
    }
    Ok(written(&moment))
}

/// A day that the new month lacks becomes that month's last.
fn moved(date: Date, months: i64, days: i64) -> Result<Date> {
    let moved = || {
        date.checked_add(Span::new().try_months(months)?)?.checked_add(Span::new().try_days(days)?)
    };
    moved().map_err(out_of_range::<jiff::Error>)
}

/// The subject, the first day of its period, and the period's length in months and days.
fn period(call: &Call, budget: &mut Budget) -> Result<(Moment, Date, (i64, i64))> {
    let moment = read(call.subject, budget)?;
    let (date, week_start) = (moment.civil().date(), WEEK_STARTS.or_first(call.given(1))?);
    let (first, length) = match PERIODS.named(call.argument(0))? {
        Period::Day => (date, (0, 1)),
        Period::Week => (moved(date, 0, -i64::from(date.weekday().since(week_start)))?, (0, 7)),
        Period::Months(months) => {
            let passed = i64::from((date.month() - 1) % months);
            (moved(date.first_of_month(), -passed, 0)?, (months.into(), 0))
        }
    };
    Ok((moment, first, length))
}

pub(in crate::builtins) fn start_of(call: &Call, budget: &mut Budget) -> Result<Value> {
    let (moment, first, _) = period(call, budget)?;
    Ok(written(&moment.with_civil(first.to_datetime(Time::midnight()))?))
}

/// The period's last millisecond, or for a plain date its last day.
pub(in crate::builtins) fn end_of(call: &Call, budget: &mut Budget) -> Result<Value> {
    const MILLISECOND: SignedDuration = SignedDuration::from_millis(1);
    let (moment, first, (months, days)) = period(call, budget)?;
    let next = moment.with_civil(moved(first, months, days)?.to_datetime(Time::midnight()))?;
    Ok(written(&match &next {
        Moment::Zoned(next) => Moment::Zoned(next.checked_sub(MILLISECOND).map_err(out_of_range)?),
        _ => next.with_civil(next.civil().checked_sub(MILLISECOND).map_err(out_of_range)?)?,
    }))
}

/// The whole units from the argument to the subject, by the calendar of the subject's zone.
pub(in crate::builtins) fn diff(call: &Call, budget: &mut Budget) -> Result<Value> {
    let (end, start) = (read(call.subject, budget)?, read(call.argument(0), budget)?);
    let unit = UNITS.named(call.argument(1))?;
    let span = match (&start, &end) {
        (Moment::Date(_), Moment::Date(_)) | (Moment::Local(_), Moment::Local(_))
            if unit >= Unit::Day =>
        {
            start.civil().until((unit, end.civil()))
        }
        _ => {
            let end = end.zoned()?;
            start.zoned()?.with_time_zone(end.time_zone().clone()).until((unit, end))
        }
    };
    let span = span.map_err(out_of_range)?;
    Ok(Value::from(match unit {
        Unit::Year => span.get_years().into(),
        Unit::Month => span.get_months().into(),
        Unit::Week => span.get_weeks().into(),
        Unit::Day => span.get_days().into(),
        Unit::Hour => span.get_hours().into(),
        Unit::Minute => span.get_minutes(),
        Unit::Second => span.get_seconds(),
        _ => span.get_milliseconds(),
    }))
}

pub(in crate::builtins) fn part(call: &Call, budget: &mut Budget) -> Result<Value> {
    let part = PARTS.named(call.argument(0))?;
    Ok(i64::from(part(read(call.subject, budget)?.civil())).into())
}
