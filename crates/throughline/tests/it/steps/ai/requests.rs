//! What goes to each provider, and what the step makes of a good answer.

use super::providers::{anthropic, openai, stream};
use super::{ask, payloads};
use crate::secrets::set;
use crate::support::*;

const SETTINGS: &str = "api_key: '{{ secrets.key }}', system: Be brief, max_tokens: 9, \
    temperature: 0.5, stop: END, messages: [{role: user, content: A}, {role: assistant, content: B}]";

fn conversation() -> Vec<Value> {
    let turns = [("user", "A"), ("assistant", "B"), ("user", "Hi")];
    turns.map(|(role, content)| json!({"role": role, "content": content})).into()
}

#[track_caller]
fn assert_answered(run: &Run, provider: &str) {
    let usage = json!({"inputTokens": 7, "outputTokens": 3, "totalTokens": 10});
    assert_eq!(
        run.outputs(),
        json!({"content": "Hello", "usage": usage, "finishReason": "stop", "model": "small-1"})
    );
    assert_eq!(
        payloads(run, "provider.usage"),
        [json!({
            "nodeId": "ask", "provider": provider, "model": "small-1",
            "inputTokens": 7, "outputTokens": 3, "totalTokens": 10,
        })]
    );
    assert!(types(&run.ended()).ends_with(&["provider.usage", "node.completed", "run.completed"]));
}

#[test]
fn a_chat_completion() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", "sk-hunter2\n");
    let run = ask(&host, &mock, SETTINGS);
    let request = mock.next().answer(openai::answer("Hello"));
    assert_eq!(request.line, "POST /v1/chat/completions");
    assert_eq!(request.header("authorization"), "Bearer sk-hunter2");
    let messages =
        [vec![json!({"role": "system", "content": "Be brief"})], conversation()].concat();
    assert_eq!(
        request.json(),
        json!({
            "model": "small", "messages": messages, "max_tokens": 9, "temperature": 0.5,
            "stop": ["END"], "stream": true, "stream_options": {"include_usage": true},
        })
    );
    assert_answered(&run, "openai");
}

#[test]
fn an_anthropic_message() {
    let (host, mock) = (Host::start(), Mock::start());
    set(&host, "key", "sk-hunter2");
    let run = ask(&host, &mock, &format!("provider: anthropic, {SETTINGS}"));
    let request =
        mock.next().answer(stream(&[anthropic::beginning("Hello"), anthropic::end("end_turn")]));
    assert_eq!(request.line, "POST /v1/messages");
    assert_eq!(request.header("x-api-key"), "sk-hunter2");
    assert_eq!(request.header("anthropic-version"), "2023-06-01");
    assert_eq!(
        request.json(),
        json!({
            "model": "small", "system": "Be brief", "messages": conversation(), "max_tokens": 9,
            "temperature": 0.5, "stop_sequences": ["END"], "stream": true,
        })
    );
    assert_answered(&run, "anthropic");
}

#[test]
fn an_answer_is_asked_for_again_until_it_fits_the_schema() {
    let (host, mock) = (Host::start(), Mock::start());
    let schema = json!({
        "type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"],
        "additionalProperties": false,
    });
    let run = ask(&host, &mock, &format!("schema: {schema}"));
    for content in ["Sure!", r#"{"n": "one"}"#, "```json\n{\"n\": 9007199254740993}\n```"] {
        let format = json!({"name": "output", "schema": schema, "strict": true});
        assert_eq!(
            mock.next().answer(openai::answer(content)).json()["response_format"],
            json!({"type": "json_schema", "json_schema": format})
        );
    }
    assert_eq!(run.outputs()["data"], json!({"n": 9_007_199_254_740_993_u64}));
    let retries = payloads(&run, "node.retried");
    assert_contains(text(&retries[0]["lastError"]["message"]), "is not JSON");
    assert_contains(text(&retries[1]["lastError"]["message"]), "at `/n`");
    assert_eq!(payloads(&run, "provider.usage").len(), 3);
}

#[test]
fn a_rule_that_a_provider_cannot_enforce_is_advice_to_it_and_is_checked_here() {
    let (host, mock) = (Host::start(), Mock::start());
    let keys = "schema: {type: object, properties: {n: {type: integer, minimum: 5}}}";
    ask(&host, &mock, keys);
    let request = mock.next().answer(openai::answer("{}"));
    assert_eq!(request.json()["response_format"]["json_schema"]["strict"], false);

    mock.script(|_| {
        Some(stream(&[anthropic::beginning(r#"{"n":1}"#), anthropic::end("end_turn")]))
    });
    let error = ask(&host, &mock, &format!("provider: anthropic, {keys}")).error();
    assert_eq!(error["details"], json!({"reason": "schema-mismatch", "content": r#"{"n":1}"#}));
    let narrowed = json!({
        "type": "object", "additionalProperties": false,
        "properties": {"n": {"type": "integer", "description": r#"{"minimum":5}"#}},
    });
    assert_eq!(
        mock.requests()[1].json()["output_config"],
        json!({"format": {"type": "json_schema", "schema": narrowed}})
    );
}

#[test]
fn the_published_node_types_read_their_ports_or_sources_and_the_default_secrets() {
    let (host, mock) = (Host::start(), Mock::start());
    let node = |id, type_id, config, inputs| {
        let position = json!({"x": 0, "y": 0});
        json!({"id": id, "typeId": type_id, "name": id, "position": position, "config": config, "inputs": inputs})
    };
    let chat = json!({"provider": "openai", "model": "m", "systemPrompt": "{{ as it is }}", "acceptTruncated": true});
    let structured = json!({"provider": "openai", "model": "m", "outputSchema": {}});
    let messages = json!({"type": "static", "value": [{"role": "user", "content": "Wired"}]});
    let definition = json!({
        "id": "test", "name": "Test", "version": "1", "triggers": [], "variables": [],
        "metadata": {}, "settings": {},
        "nodes": [
            node("a", "core.identity", json!({"values": {"log": "v2"}}), json!({})),
            node("b", "core.ai.chatCompletion", chat, json!({})),
            node("c", "core.ai.structuredOutput", structured, json!({"messages": messages})),
        ],
        "edges": [
            {"id": "e1", "sourceNodeId": "a", "targetNodeId": "b"},
            {"id": "e2", "sourceNodeId": "b", "targetNodeId": "c"},
        ],
    });
    let error = host.launch(&definition.to_string(), json!({})).error();
    assert_contains(text(&error["message"]), "there is no secret `OPENAI_API_KEY`");

    set(&host, "OPENAI_BASE_URL", &format!("{}/v1/", mock.url));
    set(&host, "OPENAI_API_KEY", "sk-default");
    let run = host.start_run("test", json!({}));
    let first = mock.next().answer(stream(&[openai::piece("Half"), openai::end("length")]));
    assert_eq!(first.line, "POST /v1/chat/completions");
    assert_eq!(first.header("authorization"), "Bearer sk-default");
    assert_eq!(
        first.json()["messages"],
        json!([
            {"role": "system", "content": "{{ as it is }}"},
            {"role": "user", "content": r#"{"log":"v2"}"#},
        ])
    );
    assert_eq!(mock.next().answer(openai::answer("[1]")).json()["messages"], messages["value"]);
    assert_eq!(run.outputs()["data"], json!([1]));
    assert_eq!(payloads(&run, "node.completed")[1]["outputs"]["finishReason"], "length");

    ask(&host, &mock, "");
    assert!(!mock.next().request.headers.contains_key("authorization"), "the key went elsewhere");
}

#[test]
fn wrong_settings_are_refused_with_their_lines() {
    let source = "steps:
  a:
    type: ai
    provider: antropic
    model: m
    api_key: sk-pasted
    temperature: 3
    messages: [{role: robot, content: Hi}]
    schema:
      properties:
        n: {type: numbr}
  b: {type: ai, model: m}
";
    let outcome = Workspace::new().with_file("w.yaml", source).run(&["validate", "w.yaml"]);
    let problems: Vec<_> = outcome.failed().split("w.yaml:").skip(1).collect();
    let expected = [
        ("4:", "did you mean `anthropic`?"),
        ("6:", "warning: this key is stored in clear"),
        ("7:", "from 0 to 2"),
        ("8:", "found `robot`"),
        ("11:", "not a valid JSON Schema"),
        ("12:", "needs `prompt` or `messages`"),
    ];
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (problem, (line, part)) in problems.iter().zip(expected) {
        assert!(problem.starts_with(line) && problem.contains(part), "{problem}");
    }
}
