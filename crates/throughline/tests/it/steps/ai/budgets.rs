//! What a run's `configurable` does to its model calls. Each answer here takes 10 tokens.

use super::providers::{openai, stream};
use super::{asking, payloads};
use crate::support::*;

fn request(section: &str, options: Value) -> Value {
    json!({"workflowId": "test", "configurable": {"version": 1, section: options}})
}

fn asking_three_times() -> (Host, Mock) {
    let (host, mock) = (Host::start(), Mock::start());
    mock.script(|_| Some(openai::answer("Hello")));
    host.register("test", &asking(&mock, "repeat: {max: 3}"));
    (host, mock)
}

#[test]
fn no_call_starts_once_the_tokens_are_spent() {
    let (host, mock) = asking_three_times();
    let limited = |tokens: u64| host.create(request("budget", json!({"maxTokens": tokens})));
    let run = limited(15);
    assert_eq!(run.error()["code"], "budget_exhausted");
    assert_eq!(
        payloads(&run, "cap.breached"),
        [json!({"kind": "budget-tokens", "limit": 15, "observed": 20, "nodeId": "ask:1"})]
    );
    assert_eq!(mock.requests().len(), 2);
    assert_eq!(limited(10).error()["code"], "budget_exhausted");
    assert_eq!(mock.requests().len(), 3);
    assert_eq!(items(&limited(30).outputs()["results"]).len(), 3);

    mock.script(|_| Some(stream(&[openai::piece("Free?"), openai::finish("stop")])));
    assert_eq!(limited(30).error()["details"]["reason"], "uncounted");
    assert_eq!(host.start_run("test", json!({})).outputs()["results"][0]["usage"], Value::Null);
}

#[test]
fn a_model_that_the_budget_rules_out_is_not_called() {
    let (host, mock) = asking_three_times();
    for budget in
        [json!({"modelAllow": ["big"]}), json!({"modelAllow": ["*"], "modelDeny": ["s*"]})]
    {
        let error = host.create(request("budget", budget)).error();
        assert_eq!(error["details"]["reason"], "model-denied");
    }
    assert!(mock.requests().is_empty());
    host.create(request("budget", json!({"modelAllow": ["small"]}))).outputs();
}

#[test]
fn a_run_can_choose_the_model_and_is_refused_an_option_that_would_not_be_kept() {
    let (host, mock) = asking_three_times();
    host.create(request("ai", json!({"model": "big", "temperature": 1, "maxTokens": 5}))).outputs();
    let sent = mock.requests()[0].json();
    assert_eq!(
        json!([sent["model"], sent["temperature"], sent["max_tokens"]]),
        json!(["big", 1, 5])
    );
    for (name, value) in [
        ("maxCostUsd", json!(1)),
        ("onExhaustion", json!("interrupt")),
        ("modelDeny", json!("big")),
    ] {
        host.post("/runs", request("budget", json!({name: value}))).invalid().saying(name);
    }
}
