//! What a loop keeps: `collect`, items that are logged once, and results that no event can hold.

use throughline_engine::definition;
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_json::{self as json, Value, json};

use crate::harness::*;

impl Harness {
    fn answer_json(&mut self, step: &str, body: Value) {
        self.answer_with(step, reply(200, &body.to_string()));
    }

    fn log_bytes(&self) -> usize {
        self.log.iter().map(|record| record.payload.len()).sum()
    }

    fn times_logged(&self, text: &str) -> usize {
        self.log.iter().map(|record| record.payload.matches(text).count()).sum()
    }
}

#[test]
fn collect_sees_the_result_the_item_and_the_index_and_only_its_values_are_kept() {
    for (collect, results) in [
        ("'[index, item, result.body.id]'", json!([[0, "a", 7], null, [2, "c", null]])),
        ("{id: '{{ result.body.id }}'}", json!([{"id": 7}, null, {"id": null}])),
        ("'{{ result.body.id }}'", json!([7, null, null])),
    ] {
        let keys = format!("for_each: [a, b, c], continue_on_error: true, collect: {collect}");
        let mut host = Harness::start(&format!("steps: {{s: {{CALL, {keys}}}}}"));
        host.answer_json("s:0", json!({"id": 7, "rest": "unwanted"}));
        host.answer("s:1", 400);
        host.recover(vec![]);
        host.answer_json("s:2", json!({"id": null, "rest": "unwanted"}));
        assert_eq!(host.outputs("s")["results"], results);
        assert_eq!((host.times_logged("unwanted"), host.divergences()), (0, 0));
    }
}

#[test]
fn collect_leaves_previous_and_a_compensations_result_as_they_were() {
    let mut host = Harness::start(
        "steps:
           s:
             {CALL, body: '{{ previous.body.page.next | default(0) }}', collect: result.body.total,
              repeat: {while: previous.body.page.next}, compensate: {CALL, body: '{{ result.body.id }}'}}
           end: {type: fail, after: s}",
    );
    let page = |id, next: Value| json!({"id": id, "page": {"next": next, "rest": "unwanted"}, "total": null});
    host.answer_json("s:0", page("x", json!("n1")));
    host.recover(vec![]);
    assert_eq!(host.bodies("s:1"), ["n1", "n1"]);
    host.answer_json("s:1", page("y", json!(null)));
    assert_eq!(host.outputs("s")["results"], json!([null, null]));
    host.answer("s:compensate:0", 200);
    assert_eq!([host.bodies("s:compensate:0"), host.bodies("s:compensate:1")], [["y"], ["x"]]);
    assert_eq!(host.times_logged("unwanted"), 0);
}

#[test]
fn a_pass_whose_collect_fails_has_had_its_effect() {
    let failed = |keys: &str| {
        let mut host = Harness::start(&format!(
            "steps: {{s: {{CALL, for_each: [a], collect: result.body.id, {keys}}}}}"
        ));
        host.answer_json("s:0", json!({"number": 5}));
        assert_eq!(host.failure("s"), "node_config_invalid collect");
        host
    };
    assert_eq!(
        failed("compensate: {CALL, body: '{{ result.body.number }}'}").bodies("s:compensate:0"),
        ["5"]
    );
    let source = failed("");
    let key = |host: &Harness| request(&host.calls[0]).headers["idempotency-key"].clone();
    assert_eq!(key(&source.retry().unwrap()), key(&source));
}

#[test]
fn collect_is_refused_where_it_has_no_meaning() {
    for (step, fault) in [
        ("type: noop, collect: index", "goes with `for_each` or `repeat`"),
        ("type: noop, for_each: [1], collect: 3", "an expression"),
        ("type: noop, repeat: {max: 2}, collect: item", "cannot see `item`"),
        (
            "type: publish, for_each: [1], event: {source: a, type: a.b.c.d}, collect: result",
            "nothing to collect",
        ),
        ("type: noop, for_each: [1], collect: secrets.KEY", "secret"),
    ] {
        let problems = definition::load(format!("steps: {{s: {{{step}}}}}").as_bytes(), Some("w"))
            .err()
            .unwrap();
        assert!(problems[0].message.contains(fault), "{problems:?}");
    }
}

#[test]
fn a_loops_items_are_not_logged_again() {
    let records = |page: usize| {
        Value::from_iter(
            (0..40).map(|n| json!({"id": page * 40 + n, "odd": n % 2, "text": "x".repeat(500)})),
        )
    };
    let all = "steps.pages.results | map(attribute='body.records') | flatten";
    for (items, second) in [
        ("steps.pages.results[1].body.records".to_owned(), records(1)[1].clone()),
        (all.to_owned(), records(0)[1].clone()),
        (format!("{all} | selectattr('odd') | reverse"), records(1)[37].clone()),
        (format!("{all} | batch(50)"), Value::from(&records(1).as_array().unwrap()[10..])),
    ] {
        let mut host = Harness::start(&format!(
            r#"steps:
                 pages: {{CALL, repeat: {{max: 2}}}}
                 push: {{CALL, after: pages, for_each: "{items}", concurrency: 2, json: '{{{{ item }}}}'}}"#
        ));
        for page in 0..2 {
            host.answer_json(&format!("pages:{page}"), json!({"records": records(page)}));
        }
        let terms = host.payload("loop", "push");
        assert!(terms.size() < 3000 && terms["items"].is_null(), "{items}: {terms}");
        host.recover(vec![]);
        assert_eq!(host.bodies("push:1"), [second.to_string(), second.to_string()], "{items}");
        assert_eq!(host.divergences(), 0);
    }
}

#[test]
fn a_log_with_its_items_written_out_replays_without_a_difference() {
    let list = Value::from_iter((0..20).map(|n| json!({"id": n, "text": "x".repeat(500)})));
    let text = "{inputs: {list: array}, steps: {s: {type: noop, for_each: inputs.list}}}";
    let mut host = Harness::of(load(text), with_inputs(json!({"list": list})));
    let mut write_out = |items: &Value| {
        let terms = host.log.iter_mut().find(|record| record.kind == "loop").unwrap();
        terms.payload = json!({"limit": 20, "concurrency": 1, "items": items}).to_string();
        host.divergences()
    };
    assert_eq!(write_out(&list), 0);
    assert_eq!(write_out(&Value::from_iter(0..20)), 1);
}

#[test]
fn results_that_no_event_can_hold_reach_later_steps_and_come_in_pages() {
    let mut host = Harness::start(
        "steps:
           s: {CALL, for_each: range(20), continue_on_error: true}
           wait: {CALL, after: s}
           sum: {type: set, after: wait, values: {sum: \"{{ steps.s.results | select | map(attribute='body.n') | sum }}\"}}
           alone: {CALL, for_each: range(2)}",
    );
    let filler = "x".repeat(MAX_OUTPUT_BYTES / 18);
    host.answer("s:0", 400);
    for pass in 1..20 {
        host.answer_json(&format!("s:{pass}"), json!({"n": pass, "filler": filler}));
    }
    let omitted = host.outputs("s")["omitted"].take();
    assert_eq!((&omitted["results"], &omitted["errors"]), (&json!(20), &json!(1)));
    assert!(host.log_bytes() < omitted["bytes"].as_u64().unwrap() as usize + 10_000);
    host.recover(vec![]);
    host.answer("wait", 200);
    assert_eq!(host.outputs("sum")["sum"], 190);

    let (mut from, mut numbers, mut errors) = (Some(0), Vec::new(), 0);
    while let Some(start) = from {
        let page = host.run.results("s", start, 100).unwrap();
        from = page.next;
        let page = json::to_value(&page.outputs);
        assert!(page.size() < 2 << 20);
        numbers.extend(
            page["results"].as_array().unwrap().iter().map(|result| result["body"]["n"].as_u64()),
        );
        errors += page["errors"].as_array().unwrap().len();
    }
    assert_eq!((numbers, errors), (Vec::from_iter([None].into_iter().chain((1..20).map(Some))), 1));
    assert!(host.run.results("alone", 0, 1).is_err() && host.run.results("sum", 0, 1).is_err());
}

#[test]
fn the_pages_of_a_sensitive_loop_show_nothing() {
    let mut host = Harness::start("steps: {s: {CALL, for_each: [a], sensitive: true}}");
    host.answer_json("s:0", json!("private"));
    assert!(!json::to_text(&host.run.results("s", 0, 10).unwrap().outputs).contains("private"));
}
