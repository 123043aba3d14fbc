//! Passing a trace on, and exporting its spans.

use super::*;
use crate::sources::NOOP;

const TRACE: &str = "00112233445566778899aabbccddeeff";
const CALLER: &str = "00000000000000c1";
const PARENT: &str = "00-00112233445566778899aabbccddeeff-00000000000000c1-01";
const STATE: &str = r#"shop="7",other=x"#;

const GATED_CALL: &str = "
inputs: {url: string}
steps:
  gate: {type: approval, title: Go on?}
  call: {type: http, after: gate, url: '{{ inputs.url }}'}";

fn traced(client: &Client) -> Client {
    client.with("traceparent", PARENT).with("tracestate", STATE)
}

fn context_of(request: &Request) -> [&str; 2] {
    [request.header("traceparent"), request.header("tracestate")]
}

fn answering() -> Mock {
    let mock = Mock::start();
    mock.script(|_| Some(Answer::json(json!({}))));
    mock
}

fn exporting(collector: &Mock, variables: &[(&str, &str)]) -> Host {
    let usual =
        [("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector.url), ("OTEL_BSP_SCHEDULE_DELAY", "10")];
    host(&[], &[&usual, variables].concat())
}

fn spans(requests: &[Request]) -> Vec<Value> {
    let of = |body: Value| items(&body["resourceSpans"][0]["scopeSpans"][0]["spans"]).to_vec();
    requests.iter().map(Request::json).flat_map(of).collect()
}

/// Waits for the span that has this name, or an attribute with this value.
#[track_caller]
fn span_of(collector: &Mock, word: &str) -> Value {
    let is_it = |span: &Value| {
        let has_word = |attribute: &Value| attribute["value"]["stringValue"] == word;
        span["name"] == word || items(&span["attributes"]).iter().any(has_word)
    };
    collector.until(word, |requests| spans(requests).iter().any(is_it));
    spans(&collector.requests()).into_iter().find(is_it).unwrap()
}

fn subscribe_to_ends(host: &Host, endpoint: &Endpoint) {
    host.post("/webhooks", json!({"url": endpoint.url, "events": ["run.completed"]})).is(201);
}

#[test]
fn with_no_exporter_the_context_reaches_steps_and_webhooks_unchanged_after_a_crash() {
    let (host, shop, endpoint) = (host(&[], &[]), answering(), Endpoint::healthy());
    subscribe_to_ends(&host, &endpoint);
    let run = traced(&host).launch(GATED_CALL, json!({"url": shop.url})).by(&host).suspended();
    host.restart();
    run.decide("gate", "accept").is(200);
    assert_eq!(context_of(&endpoint.receive(1)[0]), [PARENT, STATE]);
    assert_eq!(context_of(&shop.requests()[0]), [PARENT, STATE]);

    let log = run.ended();
    assert!(!json!(log).to_string().contains(TRACE));
    assert_eq!(run.stream("?streamMode=values").last().unwrap().data["status"], "completed");
    let replay = run.post(":fork", json!({"mode": "replay"})).is(201);
    assert_eq!(types(&host.run_named(text(&replay["runId"])).ended()), types(&log));
}

#[test]
fn an_event_keeps_its_context_and_none_is_made_up() {
    let (host, endpoint) = (host(&[], &[]), Endpoint::healthy());
    let subscription = Subscription::new(&host, &endpoint);
    subscription.act("/pause").is(200);
    let with_context = publish(&traced(&host));
    let without = [publish(&host), publish(&host.with("traceparent", "00-not-a-context"))];
    host.restart();
    subscription.act("/resume").is(200);
    let delivery = endpoint.receive_event(&with_context);
    assert_eq!(context_of(&delivery), [PARENT, STATE]);
    for event in [delivery.json(), history(&host, "source=shop").remove(0)] {
        assert_eq!([&event["traceparent"], &event["tracestate"]], [PARENT, STATE]);
    }
    for delivery in without.map(|id| endpoint.receive_event(&id)) {
        assert!(!delivery.headers.contains_key("traceparent") && !delivery.body.contains("trace"));
    }
}

#[test]
fn the_context_goes_on_through_hooks_children_published_events_and_their_triggers() {
    let (host, shop) = (host(&[], &[]), Mock::start());
    let reacts = format!(
        "triggers: {{paid: {{type: event, source: shop, types: [{PAID}]}}}}
steps:
  call: {{type: http, url: '{0}'}}
  own: {{type: http, after: call, url: '{0}', headers: {{traceparent: my-own}}}}",
        shop.url
    );
    host.register("reacts", &reacts);
    let child =
        format!("steps: {{tell: {{type: publish, event: {{source: shop, type: {PAID}}}}}}}");
    host.register("child", &child);
    let parent = "triggers: {ping: {type: webhook, verify: none}}\nsteps: {sub: {type: workflow, workflow: child}}";
    host.register("parent", parent);
    traced(&host.anonymous()).post("/hooks/default/parent/ping", json!({})).is(202);
    assert_eq!(context_of(&shop.next().answer(Answer::status(200))), [PARENT, STATE]);
    let own = shop.next().answer(Answer::status(200));
    assert_eq!((own.header("traceparent"), own.headers.get("tracestate")), ("my-own", None));
}

#[test]
fn exported_spans_form_one_tree_under_the_callers_across_a_crash() {
    let (collector, shop, endpoint) = (answering(), answering(), Endpoint::healthy());
    let variables =
        [("OTEL_SERVICE_NAME", "orders"), ("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b,x-key=c")];
    let host = exporting(&collector, &variables);
    subscribe_to_ends(&host, &endpoint);
    let run = traced(&host).launch(GATED_CALL, json!({"url": shop.url})).by(&host).suspended();
    host.restart();
    run.decide("gate", "accept").is(200);

    let [whole, gate, call, delivery] =
        ["openwop.run", "gate", "call", "throughline.delivery"].map(|w| span_of(&collector, w));
    assert_eq!([&whole["traceId"], &whole["parentSpanId"]], [TRACE, CALLER]);
    for child in [&gate, &call, &delivery] {
        assert_eq!((text(&child["traceId"]), &child["parentSpanId"]), (TRACE, &whole["spanId"]));
        assert_eq!(child["status"]["code"], 0);
    }
    for (span, request) in [(&call, &shop.requests()[0]), (&delivery, &endpoint.receive(1)[0])] {
        assert_eq!(context_of(request), [&PARENT.replace(CALLER, text(&span["spanId"])), STATE]);
    }
    let log = run.ended();
    let started = log.iter().rfind(|event| event["type"] == "node.started").unwrap();
    assert_eq!(call["name"], format!("openwop.node.{}", text(&started["payload"]["typeId"])));
    let nanos = |key| text(&whole[key]).parse::<u128>().unwrap();
    assert_eq!(
        (nanos("endTimeUnixNano") - nanos("startTimeUnixNano")) / 1_000_000,
        millis_between(&log[0], log.last().unwrap())
    );
    assert_eq!(gate["startTimeUnixNano"], whole["startTimeUnixNano"]);

    let export = &collector.requests()[0];
    assert_eq!((&*export.line, export.header("x-team")), ("POST /v1/traces", "a b"));
    assert_eq!(
        export.json()["resourceSpans"][0]["resource"]["attributes"][0],
        json!({"key": "service.name", "value": {"stringValue": "orders"}})
    );
}

#[test]
fn the_calls_of_a_loop_are_within_its_steps_span() {
    let (collector, shop) = (answering(), answering());
    let source =
        format!("steps: {{each: {{type: http, for_each: '[1, 2]', url: '{}'}}}}", shop.url);
    let host = exporting(&collector, &[]);
    traced(&host).launch(&source, json!({})).outputs();
    let within = PARENT.replace(CALLER, text(&span_of(&collector, "each")["spanId"]));
    assert_eq!(Vec::from_iter(shop.requests().iter().map(context_of)), [[&*within, STATE]; 2]);
}

#[test]
fn a_run_with_no_context_is_a_root_an_unsampled_one_is_silent_and_a_stop_sends_the_rest() {
    let collector = answering();
    let host = exporting(&collector, &[("OTEL_BSP_SCHEDULE_DELAY", "3600000")]);
    host.with("traceparent", &PARENT.replace("c1-01", "c1-00")).launch(NOOP, json!({})).outputs();
    host.launch("steps: {no: {type: fail, message: Ada Private}}", json!({})).error();
    host.stop().succeeded();
    let all = spans(&collector.requests());
    let [step, run] = &all[..] else { panic!("{all:#?}") };
    assert_eq!((text(&run["parentSpanId"]), &step["parentSpanId"]), ("", &run["spanId"]));
    assert_eq!([&step["status"]["code"], &run["status"]["code"]], [2, 2]);
    assert!(!json!(all).to_string().contains("Ada"));
}

#[test]
fn variables_turn_the_export_off() {
    for variable in [
        ("OTEL_SDK_DISABLED", "TRUE"),
        ("OTEL_TRACES_EXPORTER", "none"),
        ("OTEL_TRACES_SAMPLER", "always_off"),
    ] {
        let collector = answering();
        let host = exporting(&collector, &[variable]);
        traced(&host).launch(NOOP, json!({})).outputs();
        host.stop().succeeded();
        assert_eq!(collector.requests().len(), 0, "{variable:?}");
    }
}

#[test]
fn a_failing_collector_costs_only_spans_and_stays_closed_to_steps() {
    let collector = Mock::start();
    collector.script(|_| Some(Answer::status(500)));
    let variables = [
        ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", &*format!("{}/own", collector.url)),
        ("OTEL_BSP_SCHEDULE_DELAY", "10"),
        ("THROUGHLINE_METRICS_TOKEN", METRICS_TOKEN),
    ];
    let host = Host::with_variables(Database::new(), &[], &variables);
    let run = host.launch(crate::sources::CALL, json!({"url": collector.url}));
    assert_eq!(run.error()["code"], "egress_denied");
    until_metric(&host, "spans_dropped_total", 2);
    assert!(collector.requests().iter().all(|request| request.line == "POST /own"));
    assert_eq!(host.stop().stderr.matches("spans are dropped").count(), 1);
}

#[test]
fn a_faulty_variable_is_named_and_its_value_is_not() {
    let collector = Mock::start();
    for (name, value) in [
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "hidden"),
        ("OTEL_EXPORTER_OTLP_HEADERS", "Bearer hidden"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_EXPORTER_OTLP_TIMEOUT", "10s"),
        ("OTEL_TRACES_SAMPLER", "hidden"),
    ] {
        let outcome =
            failed_start(&[], &[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url), (name, value)]);
        outcome.failed_in_one_line(&[name]);
        assert!(!outcome.stderr.contains("hidden"));
    }
}
