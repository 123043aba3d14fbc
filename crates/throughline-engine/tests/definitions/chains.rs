//! Chain packs, and the published node types that they use.

use throughline_engine::definition::{ChainChoice, load_compiling};

use super::*;

fn pack() -> Value {
    let parameters = json!({
        "type": "object",
        "required": ["product"],
        "properties": {
            "product": {"type": "string"},
            "limit": {"type": "integer", "minimum": 1, "default": 100},
            "note": {"type": "string"},
        },
    });
    let nodes = json!([
        {"id": "read.order", "typeId": "core.identity@1.0.0", "inputs": {
            "text": "{{params.product}} up to {{ params.limit }}{{params.note}} {{other}}",
            "limit": "{{params.limit}}",
            "note": "{{params.note}}",
            "name": {"type": "variable", "variableName": "product"},
            "order": {"type": "variable", "variableName": "order"},
            "card": {"type": "static"},
        }},
        {"id": "check", "typeId": "core.flow.if", "config": {"predicate": {"op": "truthy"}}},
    ]);
    let edge =
        json!({"from": "read.order.order", "to": "check.value", "triggerRule": "none_failed"});
    let post = json!({"id": "post", "typeId": "vendor.acme.chat.post@2.0.0"});
    json!({"name": "vendor.acme.shop", "kind": "workflow-chain", "chains": [
        {"chainId": "shop.check", "version": "2.0.0", "label": "Check", "parameters": parameters,
         "dag": {"nodes": nodes, "edges": [edge]}},
        {"chainId": "shop.post", "dag": {"nodes": [post]}},
    ]})
}

/// `choice` is the chain's id, and then each parameter as `name=value`.
fn import(pack: &Value, choice: &[&str]) -> Result<Workflow, Vec<Problem>> {
    let pairs = choice.iter().filter_map(|pair| pair.split_once('='));
    let choice = ChainChoice {
        id: choice.first().map(|id| (*id).to_owned()),
        parameters: pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
    };
    load_compiling(format!("{pack:#}").as_bytes(), None, &choice, |_, _| Ok(()))
}

#[track_caller]
fn assert_refused(pack: &Value, choice: &[&str], expected: &str) {
    let problems = import(pack, choice).map(|workflow| workflow.definition).unwrap_err();
    assert_eq!(problems.len(), 1, "{problems:#?}");
    assert_reads(&summary(&problems[0]), expected);
}

#[test]
fn a_chain_becomes_a_definition_with_its_parameters_filled_in_once() {
    let workflow = import(&pack(), &["shop.check", "product={{params.limit}}", "limit=7"]).unwrap();
    assert_eq!(workflow.warnings, []);
    let definition = loaded(&workflow.definition.to_string()).definition;
    let labels = ["id", "name", "version"].map(|key| &definition[key]);
    assert_eq!(labels, ["shop-check", "Check", "2.0.0"]);
    let constant = |value: Value| json!({"type": "static", "value": value});
    let ports = json!({
        "text": constant(json!("{{params.limit}} up to 7 {{other}}")),
        "limit": constant(json!(7)),
        "name": constant(json!("{{params.limit}}")),
        "order": {"type": "variable", "variableName": "order"},
        "card": constant(json!({"type": "static"})),
    });
    assert_eq!(definition["nodes"][0]["inputs"], ports);
    assert_eq!(definition["nodes"][0]["typeId"], "core.identity");
    let edge = json!({
        "id": "e1", "sourceNodeId": "read.order", "targetNodeId": "check",
        "sourceOutput": "order", "targetInput": "value", "triggerRule": "none_failed",
    });
    assert_eq!(definition["edges"], json!([edge]));
}

#[test]
fn a_lone_chain_needs_no_choice_and_a_string_parameter_stays_text() {
    let chain = pack()["chains"][0].take();
    let choice = ChainChoice { id: None, parameters: vec![("product".into(), "007".into())] };
    let workflow =
        load_compiling(chain.to_string().as_bytes(), Some("mine"), &choice, |_, _| Ok(())).unwrap();
    assert_eq!(workflow.plan.id, "mine");
    let origin = &workflow.definition["metadata"]["customProperties"]["expandedFrom"];
    assert_eq!(origin["parameters"], json!({"limit": 100, "product": "007"}));
}

#[test]
fn a_wrong_choice_is_explained() {
    let cases: [(&[_], _); 8] = [
        (&[], "4:3 [chains] this pack has several chains…shop.check, shop.post"),
        (&["shop.chek"], "there is no chain `shop.chek` | did you mean `shop.check`?"),
        (&["shop.post"], "typeId] there is no step type `vendor.acme.chat.post`"),
        (&["shop.check"], "properties.product] the chain needs the parameter `product`"),
        (&["shop.check", "product=a", "limt=1"], "no parameter `limt` | did you mean `limit`?"),
        (&["shop.check", "product=a", "product=b"], "`product` is given twice"),
        (&["shop.check", "product=a", "limit=ten"], "`limit` is no string, and its value is not"),
        (&["shop.check", "product=a", "limit=0"], "do not fit the chain's schema: at `/limit`"),
    ];
    for (choice, expected) in cases {
        assert_refused(&pack(), choice, expected);
    }
    assert_refused(
        &json!({"id": "w", "steps": {"a": {"type": "noop"}}}),
        &["x"],
        "is not a chain pack",
    );
}

#[test]
fn a_fault_in_a_chain_is_reported_where_it_is_written() {
    let many = "{{params.product}}".repeat(2_000);
    let cases = [
        (
            "/dag/nodes/1",
            "typeId",
            json!("core.openwop.mcp.expose-tool"),
            "MCP nodes (`core.openwop.mcp.expose-tool`)",
        ),
        (
            "/dag/nodes/1",
            "name",
            json!("{{params.prodct}}"),
            "nodes[1].name] …did you mean `product`?",
        ),
        ("/dag/nodes/1", "notes", json!(many), "over 1 MiB"),
        ("/dag/nodes/1/config/predicate", "op", json!("truty"), "did you mean `truthy`?"),
        ("/dag/nodes/1/config/predicate", "op", json!("gt"), "a predicate needs `value`"),
        ("/dag/edges/0", "to", json!("chek.value"), "edges[0].to] there is no step `chek`"),
        ("", "subChains", json!([{"ref": "shop.post"}]), "does not have chains within chains"),
        ("/parameters/properties/note", "x-openwop-sensitive", json!(true), "sensitive parameters"),
    ];
    let product = format!("product={}", "x".repeat(1_000));
    for (parent, key, value, expected) in cases {
        let mut pack = pack();
        pack["chains"][0].pointer_mut(parent).unwrap()[key] = value;
        assert_refused(&pack, &["shop.check", &product], expected);
    }
}

#[test]
fn a_gate_never_admits_more_people_than_it_names() {
    for type_id in ["core.approvalGate", "core.chat.approvalGate"] {
        let gate = |config| definition(json!([node("g", type_id, config)]), json!([])).to_string();
        let problem = only_problem(gate(json!({"approverRoleRefs": ["finance"]})));
        assert_reads(&problem.message, "groups or roles of approvers");
        assert_eq!(loaded(&gate(json!({"approverRoleRefs": []}))).warnings, []);
    }
}

#[test]
fn the_short_form_points_to_its_own_types() {
    let problem = only_problem("id: w\nsteps: {a: {type: core.flow.if}}");
    assert_reads(&summary(&problem), "of the OpenWOP form only | use `when`");
}

#[test]
fn a_parameter_that_names_nothing_cannot_be_in_a_urls_path() {
    let mut pack = pack();
    let config =
        json!({"method": "DELETE", "url": "https://shop.test/products/{{params.product}}"});
    pack["chains"][0]["dag"] =
        json!({"nodes": [{"id": "a", "typeId": "core.openwop.http.fetch", "config": config}]});
    import(&pack, &["shop.check", "product=7"]).unwrap();
    for given in ["product=", "product= ", "product=.."] {
        assert_refused(&pack, &["shop.check", given], "this URL needs the parameter `product`");
    }
}
