//! Dates and times. In 2027, Berlin's clocks go forward on 28 March and back on 31 October.

use proptest::prelude::*;
use proptest::sample::select;
use throughline_json::json;
use throughline_protocol::Timestamp;

use super::{Fixture, check};

#[test]
fn standard_forms_are_read() {
    check(
        r#"
        ['2027-01-04T10:30:00.120Z', ' 2027-01-04 10:30+01:00 ', '2027-01-04T10:30:00-0500', '2027-01-04T10:30:00+00:00'] | map('to_datetime') => ["2027-01-04T10:30:00.12Z","2027-01-04T10:30:00+01:00","2027-01-04T10:30:00-05:00","2027-01-04T10:30:00Z"]
        ['2027-01-04', '20270104', '2027-01-04 10:30'] | map('to_datetime') => ["2027-01-04","2027-01-04","2027-01-04T10:30:00"]
        ['Mon, 04 Jan 2027 10:30:00 GMT', '4 Jan 2027 10:30 +0100 (CET)', 'Mon, 4 Jan 2027 10:30:00 EST'] | map('to_datetime') => ["2027-01-04T10:30:00Z","2027-01-04T10:30:00+01:00","2027-01-04T10:30:00-05:00"]
        ['Monday, 04-Jan-27 10:30:00 GMT', 'Mon, 04-Jan-2027 10:30:00 GMT', '2027-01-04 10:30:00 UTC'] | map('to_datetime') | unique => ["2027-01-04T10:30:00Z"]
        ['2027-01-04 10:30:00 +0100', 'Mon Jan  4 10:30:00 2027'] | map('to_datetime') => ["2027-01-04T10:30:00+01:00","2027-01-04T10:30:00"]
        'Sun, 04 Jul 2027 10:30:00 CEST' | to_datetime => ! not a date or time
        '01/02/2027' | to_datetime => ! read it with its format
        ['2027-02-28', ''] | map('to_datetime') => ! at index 1
        '2027-02-30' | to_datetime => ! not a date or time
        '1799058600' | to_datetime => ! not a date or time
        now(utc=true) => ! takes no arguments
        1799058600 | to_datetime => ! `from_unix('seconds')`
        '2027-07-04T10:30:00+01:00[Europe/Berlin]' | to_datetime => ! does not have the time's offset
        "#,
    );
}

#[test]
fn a_format_reads_and_writes() {
    check(
        r#"
        ['4.1.2027' | to_datetime('%d.%m.%Y'), '01/04/27 1:30 PM' | to_datetime('%m/%d/%y %I:%M %p'), '2027-02' | to_datetime('%Y-%m')] => ["2027-01-04","2027-01-04T13:30:00","2027-02-01"]
        ['04.01.2027 10:30 +0100' | to_datetime('%d.%m.%Y %H:%M %z'), '60' | to_datetime('%s')] => ["2027-01-04T10:30:00+01:00","1970-01-01T00:01:00Z"]
        '04.07.2027 10:30' | to_datetime('%d.%m.%Y %H:%M', 'Europe/Berlin') => "2027-07-04T10:30:00+02:00[Europe/Berlin]"
        '04.01.27' | to_datetime('%d.%m.%Y') => ! four digits
        '04.01.2027 x' | to_datetime('%d.%m.%Y') => ! in that format
        '2027-01-04 CET' | to_datetime('%F %Z') => ! `%Z` cannot be read
        '10:30' | to_datetime('%H:%M') => ! whole date
        '2027-07-04T23:30:00Z' | in_zone('Europe/Berlin') | strftime('%a %-d %B %Y, %H:%M:%S.%3f %Z %:z') => "Mon 5 July 2027, 01:30:00.000 CEST +02:00"
        '2027-01-04' | strftime('%d.%m.%Y %H:%M') => "04.01.2027 00:00"
        '2027-01-04T10:30' | strftime('%z') => ! has no zone
        '2027-01-04T10:30' | strftime('%s') => ! has no zone
        '2027-01-04' | strftime('100%') => ! no known directive
        '2027-01-04' | strftime('YYYY-MM-DD') => ! no directive
        '2027-01-04T23:30:00Z' | in_zone('Europe/Berlin') | isoformat => "2027-01-05T00:30:00+01:00"
        '2027-01-04T23:30:00Z' | in_zone('Europe/Berlin') | to_date => "2027-01-05"
        "#,
    );
}

#[test]
fn unix_time_has_a_stated_unit() {
    check(
        r#"
        [1799058600 | from_unix, '1799058600.000200' | from_unix, 1799058600123 | from_unix('milliseconds'), -1 | from_unix] => ["2027-01-04T10:30:00Z","2027-01-04T10:30:00.0002Z","2027-01-04T10:30:00.123Z","1969-12-31T23:59:59Z"]
        1799058600123 | from_unix => ! `from_unix('milliseconds')`
        ['2027-01-04T11:30:00.999+01:00' | to_unix, '2027-01-04T10:30:00.999Z' | to_unix('milliseconds'), '1969-12-31T23:59:59.5Z' | to_unix] => [1799058600,1799058600999,-1]
        "#,
    );
}

#[test]
fn no_zone_is_assumed() {
    check(
        r#"
        '2027-01-04T10:30' | in_zone('UTC') => ! the time has no zone or offset; say which is meant
        '2027-01-04T10:30' | to_unix => ! has no zone
        '2027-01-04' | to_unix => ! a plain date has no zone
        '2027-01-04T10:30' | date_add(hours=1) => ! has no zone
        '2027-01-04T10:30' is before('2027-01-04T10:30Z') => ! has no zone
        '2027-01-05' | date_diff('2027-01-04T10:30Z', 'days') => ! has no zone
        '2027-01-05T00:00' | date_diff('2027-01-04T00:00', 'hours') => ! has no zone
        ['2027-01-04' | in_zone('asia/tokyo'), '2027-01-04T10:30Z' | in_zone('-03:30')] => ["2027-01-04T00:00:00+09:00[Asia/Tokyo]","2027-01-04T07:00:00-03:30"]
        '2027-01-04' | in_zone('UTC+2') => ! no such time zone
        '2027-01-04' | to_datetime(zone=inputs.nothing) => ! found null
        "#,
    );
}

#[test]
fn adding_follows_the_calendar_and_the_zone() {
    check(
        r#"
        ['2027-01-31' | date_add(days=30), '2027-01-31' | date_add(months=1), '2028-02-29' | date_add(years=1), '2027-03-31' | date_subtract(months=1, weeks=1)] => ["2027-03-02","2027-02-28","2029-02-28","2027-02-21"]
        '2027-01-01' | date_add(months=1, days=-1) => "2027-01-31"
        '2027-03-27T11:00Z' | in_zone('Europe/Berlin') | date_add(days=1) => "2027-03-28T12:00:00+02:00[Europe/Berlin]"
        '2027-03-27T11:00Z' | in_zone('Europe/Berlin') | date_add(hours=24) => "2027-03-28T13:00:00+02:00[Europe/Berlin]"
        '2027-03-27T02:30+01:00[Europe/Berlin]' | date_add(days=1) => "2027-03-28T03:30:00+02:00[Europe/Berlin]"
        '2027-10-30T02:30+02:00[Europe/Berlin]' | date_add(days=1) => "2027-10-31T02:30:00+02:00[Europe/Berlin]"
        '2027-10-31T02:30+01:00[Europe/Berlin]' | date_add(days=0, minutes=1) => "2027-10-31T02:31:00+01:00[Europe/Berlin]"
        '2027-01-04T10:00Z' | date_subtract(hours=1.5, seconds=0.25) => "2027-01-04T08:29:59.75Z"
        '2027-01-04' | date_add(days=inputs.nothing) => ! found null
        '2027-01-04' | date_add(days=1.5) => ! whole number
        '2027-01-04' | date_add(30) => ! by name
        '2027-01-04' | date_add(day=30) => ! did you mean `days`?
        '2027-01-04' | date_add(years=9000) => ! outside the years
        "#,
    );
}

#[test]
fn periods_start_and_end_in_their_zone() {
    check(
        r#"
        '2027-03-31T22:30Z' | in_zone('Europe/Berlin') | date_add(months=-1) | start_of('month') => "2027-03-01T00:00:00+01:00[Europe/Berlin]"
        '2027-03-31T22:30Z' | in_zone('Europe/Berlin') | date_add(months=-1) | end_of('month') => "2027-03-31T23:59:59.999+02:00[Europe/Berlin]"
        ['2027-01-03' | start_of('week'), '2027-01-03' | start_of('week', 'sunday'), '2027-01-04' | end_of('week')] => ["2026-12-28","2027-01-03","2027-01-10"]
        ['2027-06-30' | start_of('quarter'), '2027-10-01' | end_of('quarter'), '2027-06-30' | start_of('year'), '2028-02-01' | end_of('month')] => ["2027-04-01","2027-12-31","2027-01-01","2028-02-29"]
        '2027-01-04T10:30' | end_of('day') => "2027-01-04T23:59:59.999"
        '2018-11-04T12:00Z' | in_zone('America/Sao_Paulo') | start_of('day') => "2018-11-04T01:00:00-02:00[America/Sao_Paulo]"
        '2018-02-17T12:00Z' | in_zone('America/Sao_Paulo') | end_of('day') => "2018-02-17T23:59:59.999-03:00[America/Sao_Paulo]"
        "#,
    );
}

#[test]
fn differences_and_parts() {
    check(
        r#"
        ['2027-03-02' | date_diff('2027-01-31', 'days'), '2027-01-31' | date_diff('2027-03-02', 'weeks'), '2027-01-03' | date_diff('2000-01-04', 'years')] => [30,-4,26]
        ['2027-03-28T12:00+02:00[Europe/Berlin]' | date_diff('2027-03-27T11:00Z', 'days'), '2027-03-28T12:00+02:00' | date_diff('2027-03-27T11:00Z', 'hours')] => [1,23]
        '2027-01-04T10:00:01.5Z' | date_diff('2027-01-04T11:00+01:00', 'milliseconds') => 1500
        ['2027-01-03' | date_part('weekday'), '2027-01-03' | date_part('week'), '2027-01-03' | date_part('week_year'), '2027-04-01' | date_part('quarter'), '2027-01-03T23:00-05:00' | date_part('hour')] => [7,53,2026,2,23]
        "#,
    );
}

#[test]
fn times_with_offsets_go_by_their_instants() {
    check(
        r#"
        ['2027-01-04T10:30:00+02:00' < '2027-01-04T09:00:00Z', '2027-01-04T10:00:00Z' < '2027-01-04T10:00:00.5Z', '2027-01-04T11:00+01:00[Europe/Berlin]' <= '2027-01-04T10:00:00.000Z'] => [true,true,true]
        ['2026-12-28' >= '2026-12-28T00:00:00+01:00[Europe/Berlin]', '2026-12-28 10:00' > '2026-12-28T09:00', 'Mon, 04 Jan 2027 10:00:00 GMT' < '2027-01-05T00:00Z', '2027-01' < '2027-01-05T00:00Z'] => [true,true,true,true]
        '21.12.2026 00:10' >= '2026-12-28T00:00:00Z' => ! read it with its format
        ['2027-01-04T09:00Z', '2027-01-04T10:30+02:00'] | sort => ["2027-01-04T10:30+02:00","2027-01-04T09:00Z"]
        ['2027-01-04T09:00Z', '2027-01-04T10:30+02:00'] | max => "2027-01-04T09:00Z"
        ['2027-01-04T10:30+02:00', 'soon', '2027-01-04T09:00Z'] | sort => ["2027-01-04T09:00Z","2027-01-04T10:30+02:00","soon"]
        ['2027-01-04T11:00+01:00' is same_time('Mon, 04 Jan 2027 10:00:00 GMT'), '2027-01-04' is before('2027-01-05'), '2027-01-04' is after('2027-01-04')] => [true,true,false]
        "#,
    );
}

proptest! {
    /// The result is read as `until` reads it.
    #[test]
    fn an_instant_survives_any_zone_and_lies_in_its_period(
        millis in 100_000_000_000..8_000_000_000_000_i64,
        zone in select(Vec::from_iter(jiff::tz::db().available().map(|name| name.to_string()))),
        period in select(vec!["day", "week", "month", "quarter", "year"]),
    ) {
        let fixture = Fixture::with_inputs(json!({"at": millis, "zone": zone, "period": period}));
        let read = |filter: &str| {
            let source = format!("inputs.at | from_unix('milliseconds') | in_zone(inputs.zone) | {filter}");
            fixture.evaluate(&source).unwrap().as_str().unwrap().parse::<Timestamp>().unwrap().millis()
        };
        prop_assert_eq!(read("to_datetime"), millis);
        prop_assert_eq!(read("date_add(hours=5) | isoformat"), millis + 5 * 3_600_000);
        prop_assert!((read("start_of(inputs.period)")..=read("end_of(inputs.period)")).contains(&millis));
    }
}
