//! Ids, patterns, DIDs, times, numbers and trace headers.

use proptest::prelude::*;
use throughline_json::{self as json, Number, Scientific, Value, json};
use throughline_protocol::eep::Publisher;
use throughline_protocol::pattern::{Pattern, check_event_type};
use throughline_protocol::{
    BoundId, EventId, Position, RunId, Scopes, SubscriptionId, Timestamp, TraceContext,
};
use throughline_testbed::fuzz::{check, near_bytes, near_text};

use super::CASES;

const NAME: &str = "[a-zA-Z0-9._~:-]{1,128}";
const TENANT: &str = "[a-z][a-zA-Z0-9._-]{0,127}";

fn parts() -> impl Strategy<Value = (i64, i64)> {
    (0..=i64::MAX, any::<u64>().prop_map(EventId::salt_from))
}

#[test]
fn every_id_reads_back_and_event_ids_sort_as_their_text_does() {
    check(CASES, (TENANT, parts(), parts()), |(tenant, (key, salt), other)| {
        let run = RunId { tenant: tenant.into(), key, salt };
        for read in [BoundId::parse(&run.to_string()), BoundId::parse_segment(&run.url_form())] {
            assert_eq!(read.unwrap().to_run_id().as_ref(), Some(&run));
        }
        let subscription = SubscriptionId { key, salt };
        assert_eq!(SubscriptionId::parse(&subscription.to_string()), Some(subscription));
        let [one, other] =
            [(key, salt), other].map(|(key, salt)| EventId { position: Position(key), salt });
        assert_eq!(EventId::parse(&one.to_string()), Some(one));
        assert_eq!(one.cmp(&other), one.to_string().cmp(&other.to_string()));
    });
}

#[test]
fn an_id_has_one_spelling() {
    let seeds = ["evt_", "sub_", "acme/run_", "acme~2Frun_", "anon%3Ax%2frun_"]
        .map(|start| format!("{start}01kwr3zzzzzzz0123456789ab"));
    check(CASES, near_text(&seeds), |text| {
        let run = BoundId::parse(&text).ok().and_then(|id| id.to_run_id());
        let spellings = [
            EventId::parse(&text).map(|id| id.to_string()),
            SubscriptionId::parse(&text).map(|id| id.to_string()),
            run.map(|id| id.to_string()),
        ];
        assert!(spellings.iter().flatten().all(|spelling| *spelling == text));
        if let Ok(id) = BoundId::parse_segment(&text) {
            assert_eq!(BoundId::parse(&id.to_string()).ok(), Some(id));
        }
    });
}

#[test]
fn a_pattern_matches_by_whole_segments() {
    let name = || "[ab]{1,2}(\\.[ab]{1,2}){0,2}";
    check(CASES, (name(), name()), |(stem, name)| {
        let segments = |text: &str| Vec::from_iter(text.split('.').map(str::to_owned));
        let wide = Pattern::parse(&format!("{stem}.*")).unwrap();
        assert_eq!(wide.matches(&name), segments(&name).starts_with(&segments(&stem)));
        assert_eq!(Pattern::parse(&stem).unwrap().matches(&name), stem == name);
    });
}

/// An envelope holds a type as it is.
#[test]
fn a_type_or_a_pattern_that_is_taken_needs_no_escaping() {
    check(CASES, near_text(&["com.shop.order_2.paid", "com.shop.*"]), |text| {
        if check_event_type(&text).is_ok() {
            assert!(Pattern::parse(&text).unwrap().matches(&text));
        }
        if Pattern::parse(&text).is_ok() {
            assert_eq!(json!(text).to_string(), format!("\"{text}\""));
            assert!(text.is_ascii() && !text.contains(".."));
        }
    });
}

#[test]
fn a_did_or_a_url_leads_back_to_its_entity_and_no_other_hosts_leads_anywhere() {
    let publisher = Publisher::new(&"https://host.example:8443/base".parse().unwrap());
    let names = |tenant: &str, entity: &str| {
        [publisher.entity_did(tenant, entity), publisher.entity_url(tenant, entity)]
    };
    check(CASES, (TENANT, NAME), |(tenant, entity)| {
        for name in names(&tenant, &entity) {
            assert_eq!(publisher.locate("own", &name), Some((tenant.clone(), entity.clone())));
        }
    });
    check(CASES, near_text(&names("acme", "eu:shop")), |text| {
        if publisher.locate("own", &text).is_some_and(|(tenant, _)| tenant != "own") {
            let plain = percent_encoding::percent_decode_str(&text).decode_utf8_lossy();
            let ours = ["did:web:host.example:8443:base:u:", "https://host.example:8443/base/u/"];
            assert!(ours.iter().any(|start| plain.starts_with(start)));
        }
    });
}

#[test]
fn a_trace_context_a_time_and_a_list_of_scopes_read_back() {
    let parent = "00-000102030405060708090a0b0c0d0e0f-00000000000000a1-01";
    check(CASES, (near_text(&[parent]), near_text(&["a=1,b=2"])), |(parent, state)| {
        if let Some(context) = TraceContext::parse(&parent, &state) {
            assert_eq!(context.to_string()[2..], parent[2..TraceContext::BYTES]);
            let state = context.state.as_deref().unwrap_or_default();
            assert!(http::HeaderValue::from_str(state).is_ok());
            assert_eq!(TraceContext::parse(&context.to_string(), state).as_ref(), Some(&context));
        }
    });
    check(CASES, near_text(&["2030-01-31T09:00:00.120+01:00", "9999-12-30T00:00:00Z"]), |text| {
        if let Ok(time) = text.parse::<Timestamp>() {
            assert_eq!(time.to_string().parse::<Timestamp>().unwrap(), time);
        }
    });
    check(CASES, near_text(&["runs:read, admin", "read:events"]), |text| {
        if let Ok(scopes) = Scopes::parse(text.split(',')) {
            assert_eq!(Scopes::parse(scopes.to_string().split(',')), Ok(scopes));
        }
    });
}

#[test]
fn numbers_compare_by_value_however_they_are_spelt() {
    let whole = || prop_oneof![-20_i64..20, any::<i64>(), Just(i64::MIN), Just(i64::MAX)];
    check(CASES, (whole(), whole(), 1_usize..30), |(one, other, zeros)| {
        let spelt = |text: String| Scientific::of(&text.parse::<Number>().unwrap());
        let padding = if one == 0 { String::new() } else { "0".repeat(zeros) };
        let scaled = spelt(format!("{one}{padding}e-{zeros}"));
        assert_eq!(scaled.cmp(&spelt(format!("{other}.0"))), one.cmp(&other));
        assert_eq!(scaled.to_i64(), Some(one));
    });
}

#[test]
fn json_that_is_taken_reads_back_whatever_its_keys() {
    let seeds = [
        r#"{"a\"": [1.10, "\\", "$serde_json::private::Number"], "\u0024b" : {"c": null}}"#,
        r#"["\\", {"$serde_json::private::Number": "7"}]"#,
        r#"["\"", {"\u0024serde_json::private::Number" : "7"}]"#,
    ];
    check(CASES, near_bytes(&seeds), |bytes| {
        if let Ok(value) = json::parse(bytes) {
            assert!(json::storable_size(&value).is_ok());
            assert_eq!(json::parse(value.to_string().as_bytes()).unwrap(), value);
            let has_seven = value.as_array().is_some_and(|items| items.contains(&Value::from(7)));
            assert!(!has_seven, "an object was read as a number");
        }
    });
}
