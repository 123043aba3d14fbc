//! Durations, cron lines, filters, gates, database URLs, and the lines of the log.

use std::time::Duration;

use proptest::prelude::*;
use throughline_engine::definition;
use throughline_engine::param::FromJson;
use throughline_engine::trigger::TriggerKind;
use throughline_events::gates::{Gates, Requester};
use throughline_events::webhooks::Filter;
use throughline_json::{Value, json};
use throughline_protocol::Timestamp;
use throughline_store::postgres::Address;
use throughline_store::{Record, Records};
use throughline_testbed::fuzz::{check, near_json, near_text};

use super::CASES;
use super::signed::gates;

#[test]
fn a_duration_reads_back() {
    let seeds =
        ["1h 30m", "500ms", "0.5s", "584542046090y 7months", "18446744073709551615s 999999999ns"];
    check(CASES, near_text(&seeds), |text| {
        if let Ok(span) = Duration::from_json(text.into()) {
            let spelt = humantime::format_duration(span).to_string();
            assert_eq!(Duration::from_json(spelt.into()), Ok(span));
        }
    });
}

#[test]
fn a_cron_line_that_is_taken_fires_later_and_later() {
    let seeds =
        ["30 2 * * *", "*/15 0-23/2 1,L JAN-MAR MON", "5 4 3 15W * *", "0 0 * * 5#3", "@daily"];
    let zones = proptest::sample::select(&["UTC", "Europe/Berlin", "Australia/Lord_Howe"][..]);
    check(CASES / 5, (near_text(&seeds), zones, 0_i64..1 << 42), |(line, zone, millis)| {
        let trigger = json!({"type": "schedule", "cron": line, "timezone": zone});
        let file = json!({"triggers": {"t": trigger}, "steps": {"a": {"type": "noop"}}});
        let Ok(workflow) = definition::load(file.to_string().as_bytes(), Some("w")) else { return };
        let TriggerKind::Schedule(schedule) = &workflow.plan.triggers[0].kind else { panic!() };
        let now = Timestamp::from_millis(millis);
        let first = schedule.next_after(now);
        assert!(now < first && first < schedule.next_after(first));
        assert_eq!(schedule.next_after(first - Duration::from_millis(1)), first);
    });
}

#[test]
fn a_regular_expression_or_a_schema_is_taken_or_refused() {
    let patterns = near_text(&[r"^(a|[b-d\]]{2,5})+\p{L}\u{2028}(?i:x{3})$"]);
    let schemas = near_json(&[json!({
        "type": "object", "required": ["a"], "$defs": {"n": {"type": "integer", "minimum": 1}},
        "properties": {"a": {"$ref": "#/$defs/n"}, "b": {"items": {"enum": [1, "x"]}}},
        "anyOf": [{"patternProperties": {"^c": {"multipleOf": 0.5}}}, {"not": {"const": 1}}],
    })]);
    let either = prop_oneof![patterns.prop_map(|pattern| json!({"pattern": pattern})), schemas];
    check(CASES / 5, either, |schema| {
        let file = json!({"steps": {"ask": {"type": "input", "schema": schema}}});
        if let Ok(workflow) = definition::load(file.to_string().as_bytes(), Some("w")) {
            definition::plan_of_stored(&workflow.definition.to_string()).unwrap();
        }
    });
}

#[test]
fn a_filter_that_is_taken_can_be_stored_and_read_again() {
    let seed = json!({"match": "any", "conditions": [
        {"path": "data.total", "op": "gt", "value": 100},
        {"path": "type", "op": "in", "value": ["a.b"]},
        {"path": "data.tags.0", "op": "exists"},
    ]});
    check(CASES, near_json(&[seed]), |given| {
        if let Ok(filter) = Filter::try_from(given.clone()) {
            let stored: Filter = throughline_json::from_str(&json!(filter).to_string()).unwrap();
            assert_eq!(Value::from(stored), given);
        }
    });
}

#[test]
fn gates_that_are_taken_admit_no_one_without_proofs_to_a_tier_that_needs_one() {
    check(CASES, near_json(&[gates()]), |config| {
        let Ok(gates) = Gates::parse(&config) else { return };
        let (nobody, now) = (Requester { did: None, proofs: &[] }, Timestamp::default());
        gates.public_config();
        gates.deny(&nobody, "events.audit.read", now);
        if gates.admit(&nobody, Some("audit"), now).is_ok() {
            assert_eq!(config["tiers"]["audit"]["requirements"][0], Value::Null);
        }
    });
}

#[test]
fn a_database_url_never_shows_its_password() {
    let passwords = near_text(&["p%40ss"]).prop_map(|middle| format!("hunter{middle}hunter"));
    check(CASES, passwords, |password| {
        let url = format!("postgres://app:{password}@db.example:5432/shop?sslmode=require");
        assert!(!format!("{:?}", Address::parse(&url)).contains("hunter"));
    });
    let seed = "postgres://app:pw@[::1]:5432,db/shop?sslmode=verify-ca&sslrootcert=%2Fca&port=1";
    check(CASES, near_text(&[seed]), |url| drop(format!("{:?}", Address::parse(&url))));
}

#[test]
fn the_records_of_an_entry_read_back() {
    let text = || "(?s).{0,8}".prop_map(|text| json!(text).to_string());
    let record = (any::<bool>(), "[a-z.]{1,8}", prop_oneof![Just(String::new()), text()], text());
    check(CASES, proptest::collection::vec(record, 0..5), |records| {
        let lines = records.iter().map(|(private, kind, subject, payload)| Record {
            private: *private,
            kind,
            subject,
            payload,
        });
        assert!(Records::from_iter(lines.clone()).iter().eq(lines));
    });
}
