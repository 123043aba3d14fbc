//! Helpers that register workflows, and start, read and control runs.

use super::{Client, Reply, Stream, Value, items, json, text, wire};

impl Client {
    #[track_caller]
    pub fn register(&self, id: &str, source: &str) {
        let reply = self.put(&format!("/api/workflows/{id}"), source);
        assert!(matches!(reply.status, 200 | 201), "{}", reply.text);
    }

    /// `POST /runs` with this body.
    #[track_caller]
    pub fn create(&self, body: Value) -> Run {
        let created = self.post("/runs", body).is(201);
        wire::check(&created, "runId*:bound status*:status eventsUrl*:text statusUrl:text");
        assert!(!["completed", "failed", "cancelled"].contains(&text(&created["status"])));
        self.run_named(text(&created["runId"]))
    }

    #[track_caller]
    pub fn start_run(&self, workflow_id: &str, inputs: Value) -> Run {
        self.create(json!({"workflowId": workflow_id, "inputs": inputs}))
    }

    /// Starts the fixture `conformance-<name>`.
    #[track_caller]
    pub fn fixture(&self, name: &str) -> Run {
        self.create(json!({"workflowId": format!("conformance-{name}")}))
    }

    /// Registers `source` as the workflow `test`, and starts it.
    #[track_caller]
    pub fn launch(&self, source: &str, inputs: Value) -> Run {
        self.register("test", source);
        self.start_run("test", inputs)
    }

    /// The run with this id, as this client sees it.
    pub fn run_named(&self, id: &str) -> Run {
        Run { client: self.clone(), id: id.to_owned() }
    }

    /// The ids of the tenant's newest 100 runs.
    pub fn run_ids(&self) -> Vec<String> {
        let page = self.get("/runs?limit=100").is(200);
        items(&page["runs"]).iter().map(|run| text(&run["runId"]).to_owned()).collect()
    }
}

#[derive(Clone)]
pub struct Run {
    client: Client,
    pub id: String,
}

impl Run {
    /// The run's path, followed by `rest`.
    pub fn path(&self, rest: &str) -> String {
        format!("/runs/{}{rest}", self.id.replace('/', "~2F"))
    }

    pub fn by(&self, client: &Client) -> Self {
        client.run_named(&self.id)
    }

    pub fn with(&self, header: &str, value: &str) -> Self {
        self.by(&self.client.with(header, value))
    }

    /// A well-formed id in the same tenant that no run has.
    pub fn with_unknown_id(&self) -> Self {
        let mut id = self.id.clone();
        let other = if id.pop() == Some('0') { '1' } else { '0' };
        self.client.run_named(&format!("{id}{other}"))
    }

    pub fn get(&self, rest: &str) -> Reply {
        self.client.get(&self.path(rest))
    }

    pub fn post(&self, rest: &str, body: Value) -> Reply {
        self.client.post(&self.path(rest), body)
    }

    /// Opens the run's event stream. `query` is empty, or begins with `?`.
    #[track_caller]
    pub fn stream(&self, query: &str) -> Stream {
        self.client.stream(&self.path(&format!("/events{query}")))
    }

    #[track_caller]
    pub fn snapshot(&self) -> Value {
        let snapshot = self.get("").is(200);
        wire::check_snapshot(&snapshot);
        snapshot
    }

    #[track_caller]
    pub fn status(&self) -> String {
        text(&self.snapshot()["status"]).to_owned()
    }

    /// The events so far.
    #[track_caller]
    pub fn log(&self) -> Vec<Value> {
        let log = items(&self.get("/events/poll").is(200)["events"]).to_vec();
        wire::check_log(&log);
        log
    }

    /// Waits for the first event of this type, and returns its payload.
    #[track_caller]
    pub fn until(&self, event_type: &str) -> Value {
        let mut event = self.stream("?streamMode=debug").until(event_type).pop().unwrap().data;
        wire::check_event(&event);
        event["payload"].take()
    }

    /// Waits until the run has raised an interrupt.
    #[track_caller]
    pub fn suspended(self) -> Self {
        self.until("node.suspended");
        self
    }

    /// Waits for the end, and returns the whole log.
    #[track_caller]
    pub fn ended(&self) -> Vec<Value> {
        let log: Vec<_> = self.stream("?streamMode=debug").map(|frame| frame.data).collect();
        wire::check_log(&log);
        assert!(log.last().is_some_and(wire::is_terminal), "the stream ended early: {log:#?}");
        log
    }

    /// Waits for the run to complete.
    #[track_caller]
    pub fn outputs(&self) -> Value {
        self.until("run.completed")["outputs"].take()
    }

    /// Waits for the run to fail.
    #[track_caller]
    pub fn error(&self) -> Value {
        self.until("run.failed")["error"].take()
    }

    /// Waits for the end, and names the steps that have an event of this type, in the log's order.
    #[track_caller]
    pub fn steps_with(&self, event_type: &str) -> Vec<String> {
        let events = self.ended().into_iter().filter(|event| event["type"] == event_type);
        events.map(|event| text(&event["nodeId"]).to_owned()).collect()
    }

    pub fn cancel(&self) -> Reply {
        self.post("/cancel", json!({}))
    }

    pub fn resolve(&self, step: &str, value: Value) -> Reply {
        self.post(&format!("/interrupts/{step}"), json!({"resumeValue": value}))
    }

    pub fn decide(&self, step: &str, action: &str) -> Reply {
        self.resolve(step, json!({"action": action}))
    }

    /// The path of the signed link to the run's first open interrupt. `query` goes to
    /// `/api/approvals`.
    #[track_caller]
    pub fn link(&self, query: &str) -> String {
        let page = self.client.get(&format!("/api/approvals{query}")).is(200);
        let open = items(&page["approvals"]).iter().find(|open| open["runId"] == self.id);
        let link = text(&open.expect("the run has no open interrupt")["link"]);
        link[link.find("/interrupts/").unwrap()..].to_owned()
    }
}

pub fn types(events: &[Value]) -> Vec<&str> {
    events.iter().map(|event| text(&event["type"])).collect()
}

pub fn sequences(events: &[Value]) -> Vec<u64> {
    events.iter().map(|event| event["sequence"].as_u64().unwrap()).collect()
}

pub fn count(events: &[Value], event_type: &str) -> usize {
    events.iter().filter(|event| event["type"] == event_type).count()
}

/// The time between two events, by their timestamps.
pub fn millis_between(earlier: &Value, later: &Value) -> u128 {
    let time = |event: &Value| humantime::parse_rfc3339(text(&event["timestamp"])).unwrap();
    time(later).duration_since(time(earlier)).unwrap().as_millis()
}
