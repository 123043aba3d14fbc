//! A file is refused if something that it says to keep a run safe would have no effect.

use super::*;

/// Its stored revision still loads.
#[track_caller]
fn assert_refused_if_new(node: Value, expected: &str) {
    let source = definition(json!([node]), json!([])).to_string();
    assert_reads(&summary(&only_problem(&source)), expected);
    plan_of_stored(&source).unwrap();
}

#[test]
fn a_safeguard_under_the_wrong_name_or_in_the_wrong_place() {
    const FETCH: &str = "core.openwop.http.fetch";
    for (type_id, config, expected) in [
        ("core.approvalGate", json!({"approvers": ["ann"]}), "did you mean `approversList`?"),
        ("core.approvalGate", json!({"requiredApproval": 2}), "did you mean `requiredApprovals`?"),
        ("core.chat.approvalGate", json!({"quorum": 2}), "did you mean `requiredApprovals`?"),
        ("core.hitl.approval-request", json!({"requiredApprovals": 2}), "did you mean `quorum`?"),
        (FETCH, json!({"url": "https://a.test/", "at_most_once": true}), "no key `at_most_once`"),
        (FETCH, json!({"url": "https://a.test/", "when": "false"}), "no key `when`"),
    ] {
        assert_refused_if_new(node("a", type_id, config), expected);
    }
    let harmless = node("a", "core.approvalGate", json!({"colour": "red"}));
    assert_eq!(loaded(&definition(json!([harmless]), json!([])).to_string()).warnings.len(), 1);
}

#[test]
fn a_compensation_that_no_policy_would_ever_run() {
    let mut step = node("a", "core.noop", json!({}));
    step["compensation"] = json!({"nodeTypeId": "core.noop"});
    assert_refused_if_new(step, "would never run…\"node-failure\"");
}

#[test]
fn a_chain_whose_url_would_lack_a_part() {
    let chain = |url: &str| {
        let node = json!({"id": "a", "typeId": "core.openwop.http.fetch", "config": {"url": url}});
        let parameters = json!({"properties": {"id": {"type": "string"}}});
        json!({"chainId": "c", "parameters": parameters, "dag": {"nodes": [node]}}).to_string()
    };
    let problem = only_problem(chain("https://a.test/customers/{{params.id}}"));
    assert_reads(&summary(&problem), "this URL needs the parameter `id` | give it as");
    loaded(&chain("https://a.test/customers?after={{params.id}}"));
}

#[test]
fn an_edge_from_an_output_that_its_source_never_has_gets_a_warning() {
    let nodes =
        json!([node("a", "core.delay", json!({"ms": 1})), node("b", "core.noop", json!({}))]);
    let edge =
        json!({"id": "e", "sourceNodeId": "a", "targetNodeId": "b", "sourceOutput": "sleptMS"});
    let warnings = loaded(&definition(nodes, json!([edge])).to_string()).warnings;
    assert_reads(&summary(&warnings[0]), "has no output `sleptMS` | did you mean `sleptMs`?");
}
