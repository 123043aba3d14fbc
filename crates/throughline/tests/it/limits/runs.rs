//! What shows only in a run: costly expressions and scripts, and what endpoints answer.

use super::*;
use crate::sources::CALL;

#[track_caller]
fn fails(run: &Run, reason: &str, cause: &str) {
    let error = run.error();
    assert_eq!(error["details"]["reason"], reason, "{error}");
    assert_contains(text(&error["message"]), cause);
}

fn launch(host: &Host, step: Value) -> Run {
    host.launch(&json!({"steps": {"a": step}}).to_string(), json!({}))
}

#[test]
fn an_expression_past_its_budget_fails_its_step() {
    let host = Capped::start();
    let set = |expression: &str| {
        launch(&host, json!({"type": "set", "values": {"a": format!("{{{{ {expression} }}}}")}}))
    };
    let [most] = documented("An array made by `range` or `*`");
    assert_eq!(set(&format!("range({most}) | length")).outputs()["a"], most);
    let [_, values, _, _] = documented("A step's [budget](expressions.md#the-budget)");
    let growing =
        |times| format!("'a'{}", format!(" | replace('a', '{}')", letters(50)).repeat(times));
    for (expression, reason, cause) in [
        (format!("range({most} + 1)"), "expression", most.to_string()),
        ("[0] * 10000000000".into(), "expression", most.to_string()),
        (format!("[range({most})] * {most}"), "expression", "MiB of text".into()),
        (
            format!("range(20) | map(attribute='a', default=range({most}))"),
            "expression",
            values.to_string(),
        ),
        (growing(20), "expression", "MiB".into()),
        (format!("[{}] * 3", growing(4)), "output-too-large", "MiB".into()),
        ("0.1 ** 1000000000".into(), "expression", "digits".into()),
    ] {
        fails(&set(&expression), reason, &cause);
    }
}

#[test]
fn a_script_that_asks_too_much_fails_its_step() {
    let host = Capped::start();
    let [bytes] = documented("A script's memory");
    let memory = format!("{} MiB", bytes >> 20);
    for (code, timeout, reason, cause) in [
        ("return {a: new ArrayBuffer(2e9)}", "30s", "script-memory", &*memory),
        ("for (const all = [];;) all.push(new ArrayBuffer(1e6))", "30s", "script-memory", &memory),
        ("const again = () => [again()]; again()", "30s", "script-error", "stack"),
        ("return {a: Array(17).fill('a'.repeat(1e6))}", "30s", "output-too-large", "MiB"),
        ("/(a+)+b/.test('a'.repeat(99))", "200ms", "timeout", "200ms"),
    ] {
        let step = json!({"type": "script", "code": code, "timeout": timeout});
        fails(&launch(&host, step), reason, cause);
    }
}

#[test]
fn a_reply_that_cannot_be_kept_fails_its_step() {
    let (host, mock) = (Capped::start(), Mock::start());
    let answered = |answer| {
        let run = host.launch(CALL, json!({"url": mock.url}));
        mock.next().answer(answer);
        run
    };
    let json = |body: String| answered(Answer::status(200).body("application/json", &body));
    let [bytes] = documented("A step's outputs, a reply's body, a model's answer, a run's outputs");
    fails(&answered(Answer::status(200).endless_body()), "output-too-large", "MiB");
    fails(&json(zeros(bytes + 3)), "output-too-large", "MiB");
    // It grows sixfold when it is escaped.
    let text = Answer::status(200).body("text/plain", &"\0".repeat(bytes));
    fails(&answered(text), "output-too-large", "MiB");
    fails(&json(nested(100)), "output-unstorable", "nests deeper");
    let brackets = format!("[{}]", vec![nested(50); bytes / 102].join(","));
    fails(&json(brackets), "output-too-large", "values");
}

#[test]
fn a_models_stream_that_is_all_framing_fails_its_step() {
    let (host, mock) = (Capped::start(), Mock::start());
    let [bytes] = documented("A model's stream, with its framing");
    let run =
        launch(&host, json!({"type": "ai", "base_url": mock.url, "model": "a", "prompt": "Hi"}));
    let (pieces, comment) = (mock.next().stream(), format!(": {}\n\n", letters(1 << 16)));
    pieces.send(comment.repeat(bytes / comment.len() + 1));
    fails(&run, "output-too-large", &format!("stream is longer than {} MiB", bytes >> 20));
}

#[test]
fn ports_that_copy_one_input_count_together() {
    const INPUT_BYTES: usize = 1 << 19;
    let (host, [bytes]) = (Capped::start(), documented("A step's input ports"));
    let copy = |times| {
        let port = json!({"type": "variable", "variableName": "text"});
        let inputs: Value =
            names("p", times).into_iter().map(|name| (name, port.clone())).collect();
        let definition = json!({
            "id": "test", "name": "Test", "version": "1.0.0",
            "nodes": [{
                "id": "a", "typeId": "core.identity", "name": "A", "position": {"x": 0, "y": 0},
                "config": {}, "inputs": inputs,
            }],
            "edges": [], "triggers": [], "variables": [{"name": "text", "type": "string"}],
            "metadata": {}, "settings": {},
        });
        host.launch(&definition.to_string(), json!({"text": letters(INPUT_BYTES)}))
    };
    assert_eq!(text(&copy(bytes / INPUT_BYTES - 1).outputs()["p0"]).len(), INPUT_BYTES);
    fails(&copy(bytes / INPUT_BYTES + 1), "input-too-large", &format!("{} MiB", bytes >> 20));
}

#[test]
fn an_endpoints_endless_reply_is_not_read() {
    let (host, endpoint) = (Capped::start(), Endpoint::holding());
    endpoint.on_delivery(|_| Some(Answer::status(200).endless_body()));
    Subscription::new(&host, &endpoint);
    publish_many(&host, 100);
    endpoint.receive(100);

    endpoint.script(|_| Some(Answer::status(200).endless_body()));
    let request = subscribe_request(&format!("{}/other", endpoint.url), json!({}));
    assert_eq!(host.post("/eep/subscribe", request).is(201)["status"], "rejected");
}

#[test]
fn a_value_that_is_too_costly_to_check_does_not_fit() {
    let host = Capped::start();
    let arrays = Vec::from_iter((0..20_000).map(|number| [number]));
    for (schema, value, cause) in [
        (json!({"pattern": "^(a+)+$"}), json!(letters(100_000) + "b"), "does not match"),
        (json!({"pattern": "[ab]{4000}c"}), json!(letters(500_000)), "too large to check"),
        (json!({"uniqueItems": true}), json!(arrays), "too large to check"),
    ] {
        let run = launch(&host, json!({"type": "wait_for_event", "schema": schema})).suspended();
        run.resolve("a", json!({"eventPayload": value})).invalid().saying(cause);
    }
}
