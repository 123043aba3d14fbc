//! A revision that is already in someone's database must load in every later release.
//!
//! `stored.json` is frozen. If this fails, change the new check and not the file. A new step type
//! or key gets a file of its own.

use std::collections::BTreeSet;

use throughline_engine::definition::plan_of_stored;
use throughline_json::json;

use crate::{assert_reads, definition, node, only_problem};

#[test]
fn a_stored_definition_with_every_step_type_still_loads() {
    let plan = plan_of_stored(include_str!("stored.json")).unwrap();
    let types: BTreeSet<_> = plan.nodes.iter().map(|node| node.step_type.type_id).collect();
    let expected = "core.approvalGate core.clarificationGate core.conformance.hold core.delay \
        core.fail core.flow.noop core.identity core.interrupt core.noop core.openwop.http.fetch";
    assert_eq!(types, expected.split(' ').collect());
    assert_eq!(plan.nodes.iter().map(|node| node.incoming.len()).sum::<usize>(), 13);
}

#[test]
fn a_stored_sleep_of_1m_in_capitals_is_still_a_month() {
    let stored = definition(json!([node("a", "core.delay", json!({"for": "1M"}))]), json!([]));
    assert_reads(&only_problem(stored.to_string()).message, "minutes or months");
    let plan = plan_of_stored(&stored.to_string()).unwrap();
    assert_reads(&format!("{:?}", plan.nodes[0].step), "Fixed(2630016s)");
}
