//! Filters and tests that read, convert, write and compare dates and times.

pub(super) mod calendar;

use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode, ToPrimitive};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::{SignedDuration, Timestamp};
use throughline_json::Value;

use super::{Call, Choices};
use crate::moment::{self, Moment, out_of_range};
use crate::{Budget, ExprError, Result, number, value};

/// What reading a time, working on it and writing it again costs.
const OPERATIONS_PER_TIME: usize = 8;

/// No directive of a format writes more than this many times its own length.
const FORMAT_GROWTH: usize = 16;

const SECOND: i64 = 1_000_000_000;

/// The units of Unix time, in nanoseconds.
pub(super) const UNIX_UNITS: Choices<i64> =
    Choices("unit", &[("seconds", SECOND), ("milliseconds", 1_000_000), ("microseconds", 1_000)]);

fn read(value: &Value, budget: &mut Budget) -> Result<Moment> {
    budget.spend_operations(OPERATIONS_PER_TIME)?;
    let text = value.as_str().ok_or_else(|| {
        let advice = "read Unix time with `from_unix('seconds')` or `from_unix('milliseconds')`";
        value::expected("a date or time as a string", value)
            .advise(value.is_number().then_some(advice))
    })?;
    Moment::parse(text)
}

fn written(moment: &Moment) -> Value {
    moment.to_string().into()
}

/// `count` units of `unit` nanoseconds each.
fn duration(count: &BigDecimal, unit: i64) -> Option<SignedDuration> {
    let nanoseconds = number::multiply(count, &unit.into());
    SignedDuration::try_from_nanos_i128(
        nanoseconds.with_scale_round(0, RoundingMode::Floor).to_i128()?,
    )
}

fn spend_on_format(format: &str, budget: &mut Budget) -> Result<()> {
    budget.spend_operations(format.len() / 4)?;
    budget.spend_bytes(format.len().saturating_mul(FORMAT_GROWTH))
}

pub(super) fn to_datetime(call: &Call, budget: &mut Budget) -> Result<Value> {
    let moment = match call.optional(0, value::string)? {
        Some(format) => {
            budget.spend_operations(OPERATIONS_PER_TIME)?;
            spend_on_format(format, budget)?;
            Moment::parse_as(value::string(call.subject)?, format)?
        }
        None => read(call.subject, budget)?,
    };
    Ok(written(&match call.given(1) {
        Some(zone) => Moment::Zoned(moment.in_zone(moment::zone(value::string(zone)?)?)?),
        None => moment,
    }))
}

/// A clock time without a zone is refused, since it could be meant in UTC or in the new zone.
pub(super) fn in_zone(call: &Call, budget: &mut Budget) -> Result<Value> {
    let zone = moment::zone(value::string(call.argument(0))?)?;
    match read(call.subject, budget)? {
        local @ Moment::Local(_) => Err(local.needs_zone()),
        moment => Ok(written(&Moment::Zoned(moment.in_zone(zone)?))),
    }
}

pub(super) fn to_date(call: &Call, budget: &mut Budget) -> Result<Value> {
    Ok(written(&Moment::Date(read(call.subject, budget)?.civil().date())))
}

pub(super) fn isoformat(call: &Call, budget: &mut Budget) -> Result<Value> {
    Ok(read(call.subject, budget)?.to_rfc3339().into())
}

pub(super) fn strftime(call: &Call, budget: &mut Budget) -> Result<Value> {
    let format = value::string(call.argument(0))?;
    spend_on_format(format, budget)?;
    let moment = read(call.subject, budget)?;
    let fields = match &moment {
        Moment::Zoned(zoned) => BrokenDownTime::from(zoned),
        other => BrokenDownTime::from(other.civil()),
    };
    fields.to_string(format).map(Value::from).or_else(|_| {
        check_format(format)?;
        Err(moment.needs_zone())
    })
}

pub(super) fn check_format(format: &str) -> Result<()> {
    let sample = Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
    BrokenDownTime::from(&sample).to_string(format).map(drop).map_err(|_| {
        ExprError::new("the format has a `%` that starts no known directive")
            .advise(Some("write `%%` for the character itself"))
    })?;
    if !format.contains('%') {
        return Err(ExprError::new("the format has no directive")
            .advise(Some("write one such as `%Y-%m-%d %H:%M`")));
    }
    Ok(())
}

/// Also takes digits in a string, as headers and CSV cells hold them.
pub(super) fn from_unix(call: &Call, budget: &mut Budget) -> Result<Value> {
    budget.spend_operations(OPERATIONS_PER_TIME)?;
    let count = match call.subject {
        Value::String(text) => number::parse(text.as_str().trim(), budget)?,
        other => number::decimal(other, budget)?,
    };
    let since_epoch = duration(&count, UNIX_UNITS.or_first(call.given(0))?);
    let instant = since_epoch.and_then(|since| Timestamp::from_duration(since).ok());
    let instant = instant.ok_or_else(|| {
        out_of_range(()).advise(Some("name its unit, as in `from_unix('milliseconds')`"))
    })?;
    Ok(written(&instant.into()))
}

pub(super) fn to_unix(call: &Call, budget: &mut Budget) -> Result<Value> {
    let unit = UNIX_UNITS.or_first(call.given(0))?;
    let nanoseconds = read(call.subject, budget)?.zoned()?.timestamp().as_nanosecond();
    i64::try_from(nanoseconds.div_euclid(unit.into())).map(Value::from).map_err(out_of_range)
}

/// The test that the subject compares with its argument as `ORDER`, which is an [`Ordering`].
pub(super) fn is_ordered<const ORDER: i8>(call: &Call, budget: &mut Budget) -> Result<Value> {
    let order: Ordering = match (read(call.subject, budget)?, read(call.argument(0), budget)?) {
        (Moment::Date(one), Moment::Date(other)) => one.cmp(&other),
        (Moment::Local(one), Moment::Local(other)) => one.cmp(&other),
        (one, other) => one.zoned()?.timestamp().cmp(&other.zoned()?.timestamp()),
    };
    Ok((order as i8 == ORDER).into())
}
