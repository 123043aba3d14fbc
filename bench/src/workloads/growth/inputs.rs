//! Each kind of input, at any size.

use anyhow::Result;
use serde_json::{Value, json};

use crate::sink::Sink;

pub enum Job {
    Register(String),
    Publish(Value),
    /// The run must complete with this `count` among its outputs.
    Run {
        workflow: String,
        body: Value,
        count: usize,
        _endpoint: Option<Sink>,
    },
}

/// What is counted, how many are usual, and the job for a number of them.
type Kind = (&'static str, usize, fn(usize) -> Result<Job>);

pub const KINDS: [Kind; 15] = [
    ("Events in a batch", 100, |count| Ok(Job::Publish(vec![event(10); count].into()))),
    ("Records in an event", 1000, |count| Ok(Job::Publish(event(count)))),
    ("Steps in a file", 100, |count| Ok(Job::Register(chain(count)))),
    ("Aliases in a file", 500, aliases),
    ("Regular expressions in a file", 20, patterns),
    ("Steps in a run", 100, |count| Ok(run(chain(count), json!({}), count))),
    ("Declared inputs", 100, declared_inputs),
    ("Records in a run's inputs", 1000, |count| {
        Ok(over_records(json!({"type": "set", "values": {"count": LENGTH}}), count))
    }),
    ("Records that an expression sorts and filters", 1000, |count| {
        let expression = "{{ inputs.records | sort(attribute='email') | unique(attribute='id') \
                          | selectattr('total', '>', 0) | length }}";
        Ok(over_records(json!({"type": "set", "values": {"count": expression}}), count))
    }),
    ("Records through a script", 1000, |count| {
        let code = "return {records, count: new Set(records.map(record => record.id)).size}";
        let with = json!({"records": "{{ inputs.records }}"});
        Ok(over_records(json!({"type": "script", "with": with, "code": code}), count))
    }),
    ("Records checked against a schema", 1000, checked_records),
    ("Records in an endpoint's reply", 1000, reply),
    ("Passes of a loop", 1000, |count| {
        let step = json!({"type": "set", "for_each": format!("range({count})"), "values": {"a": "{{ item }}"}});
        Ok(run(counting(step, "{{ steps.a.results | length }}"), json!({}), count))
    }),
    ("Events that a loop publishes at once", 100, |count| {
        let step = json!({"type": "publish", "for_each": format!("range({count})"), "concurrency": count, "event": event(10)});
        Ok(run(counting(step, "{{ steps.a.results | length }}"), json!({}), count))
    }),
    ("Children that a loop starts at once, under a limit", 100, children),
];

const LENGTH: &str = "{{ inputs.records | length }}";

/// Of about 80 bytes each, in no order.
fn records(count: usize) -> Value {
    let record = |id: usize| {
        let email = format!("customer-{}@example.com", id * 7919 % 10_007);
        json!({"id": id, "email": email, "total": 19.99, "tags": ["new", "web"]})
    };
    (0..count).map(record).collect()
}

fn event(count: usize) -> Value {
    json!({"source": "shop", "type": "com.shop.orders.synced", "data": {"records": records(count)}})
}

fn run(workflow: String, body: Value, count: usize) -> Job {
    Job::Run { workflow, body, count, _endpoint: None }
}

/// A workflow of one step, `a`.
fn counting(step: Value, count: &str) -> String {
    json!({"inputs": {"records": "array"}, "steps": {"a": step}, "outputs": {"count": count}})
        .to_string()
}

fn over_records(step: Value, count: usize) -> Job {
    let body = json!({"inputs": {"records": records(count)}});
    run(counting(step, "{{ steps.a.count }}"), body, count)
}

/// Each step adds one to the result of the one before.
fn chain(count: usize) -> String {
    let steps = (1..count).map(|before| {
        format!(
            "  s{}:\n    type: set\n    after: s{before}\n    \
             values: {{count: '{{{{ steps.s{before}.count + 1 }}}}'}}\n",
            before + 1
        )
    });
    format!("steps:\n  s1: {{type: set, values: {{count: 1}}}}\n{}", String::from_iter(steps))
}

fn aliases(count: usize) -> Result<Job> {
    let values = format!("{{a: &a {}, b: [{}]}}", records(1), "*a, ".repeat(count));
    Ok(Job::Register(format!("steps:\n  a: {{type: set, values: {values}}}")))
}

fn patterns(count: usize) -> Result<Job> {
    let field = |number| {
        let pattern = format!("^[A-Z]{{2}}-{number}-[0-9]{{4,8}}(-[a-z]+)?$");
        (format!("field_{number}"), json!({"type": "string", "pattern": pattern}))
    };
    let schema = json!({"properties": Value::from_iter((0..count).map(field))});
    Ok(Job::Register(json!({"steps": {"a": {"type": "input", "schema": schema}}}).to_string()))
}

fn declared_inputs(count: usize) -> Result<Job> {
    let each = |value: &str| Value::from_iter((0..count).map(|id| (format!("input_{id}"), value)));
    let workflow = json!({
        "inputs": each("string"),
        "steps": {"a": {"type": "set", "values": {"count": "{{ inputs | length }}"}}},
    });
    Ok(run(workflow.to_string(), json!({"inputs": each("given")}), count))
}

/// A run's `configurable` is the one value that a single request has checked against a schema.
fn checked_records(count: usize) -> Result<Job> {
    let record = json!({"required": ["id", "email"], "properties": {
        "id": {"type": "integer"},
        "email": {"pattern": "^[a-z0-9-]+@[a-z.]+$"},
        "tags": {"items": {"enum": ["new", "web"]}},
    }});
    let extensions = json!({"properties": {"records": {"items": record}}});
    let workflow = json!({
        "id": "growth", "name": "Growth", "version": "1.0.0",
        "configurableSchema": {"properties": {"extensions": extensions}},
        "nodes": [{
            "id": "a", "typeId": "core.identity", "name": "A", "position": {"x": 0, "y": 0},
            "config": {"values": {"count": count}}, "inputs": {},
        }],
        "edges": [], "triggers": [], "variables": [], "metadata": {}, "settings": {},
    });
    let configurable = json!({"version": 1, "extensions": {"records": records(count)}});
    Ok(run(workflow.to_string(), json!({"configurable": configurable}), count))
}

/// The workflow is its own child, and a child has none.
fn children(count: usize) -> Result<Job> {
    let workflow = json!({
        "inputs": {"children": "number", "customer": {"type": "string", "default": "ada"}},
        "concurrency": {"key": "inputs.customer", "limit": 10_000, "total": 10_000},
        "steps": {"a": {
            "type": "workflow", "workflow": "growth", "inputs": {"children": 0},
            "for_each": "range(inputs.children)", "concurrency": count,
        }},
        "outputs": {"count": "{{ steps.a.results | length }}"},
    });
    Ok(run(workflow.to_string(), json!({"inputs": {"children": count}}), count))
}

fn reply(count: usize) -> Result<Job> {
    let endpoint = Sink::answering(records(count).to_string())?;
    let step = json!({"type": "http", "url": endpoint.url()});
    let workflow = counting(step, "{{ steps.a.body | length }}");
    Ok(Job::Run { workflow, body: json!({}), count, _endpoint: Some(endpoint) })
}
