//! A fake host for one run, with a log in memory and a clock that tests move. The
//! [`InvariantChecker`] checks every decision of every test.

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::definition::{self, Workflow};
use throughline_engine::plan::{Cipher, Links, Plan};
use throughline_engine::run::{
    Attempt, Call, CallResult, Decision, Deferred, DrainPolicy, Effect, Fork, Input, Resolution,
    Run, RunOptions,
};
use throughline_engine::steps::http::{HttpReply, HttpRequest, ReplyBody};
use throughline_engine::steps::{Reply, Request};
use throughline_json::{Value, json};
use throughline_protocol::{ApiError, ErrorCode, Failure, RunId, RunStatus, Subject, Timestamp};

use crate::invariants::InvariantChecker;

pub const START: &str = "2030-01-01T00:00:00Z";

/// The keys of a step that makes a call, for use inside braces.
pub const CALL: &str = "type: http, url: 'https://shop.test/'";

/// Loads a workflow. `CALL` in its text stands for [`CALL`].
pub fn load(text: &str) -> Workflow {
    definition::load(text.replace("CALL", CALL).as_bytes(), Some("trial"))
        .unwrap_or_else(|problems| panic!("{problems:#?} in\n{text}"))
}

/// Loads a short form after editing the definition that it stands for.
pub fn load_edited(text: &str, edit: impl FnOnce(&mut Value)) -> Workflow {
    let mut definition = load(text).definition;
    edit(&mut definition);
    load(&definition.to_string())
}

pub fn with_inputs(inputs: Value) -> RunOptions {
    RunOptions { inputs: inputs.as_object().unwrap().clone(), ..RunOptions::default() }
}

pub fn configured(section: &str, options: Value) -> RunOptions {
    let configurable = json!({"version": 1, section: options}).as_object().cloned();
    RunOptions { configurable, ..RunOptions::default() }
}

pub fn reply(status: u16, body: &str) -> Box<HttpReply> {
    Box::new(HttpReply {
        status: status.try_into().unwrap(),
        headers: http::HeaderMap::new(),
        body: ReplyBody::Bytes(body.as_bytes().into()),
        url: "https://shop.test".parse().unwrap(),
        tokens: Vec::new(),
        was_taken: false,
    })
}

pub fn request(call: &Call) -> &HttpRequest {
    let Effect::Execute(Request::Http(request)) = &call.effect else {
        panic!("{call:?} is no request")
    };
    request
}

#[derive(Debug)]
struct PlainLinks;

impl Links for PlainLinks {
    fn to_interrupt(
        &self,
        _: &RunId,
        node_id: &str,
        interrupt_id: &str,
        _: Option<Timestamp>,
    ) -> String {
        format!(
            "https://host.test/{node_id}-at{}",
            &interrupt_id[interrupt_id.rfind('-').unwrap()..]
        )
    }

    fn to_callback(&self, _: &RunId, node_id: &str) -> String {
        format!("https://host.test/token-of-{node_id}")
    }
}

#[derive(Debug)]
struct Hex;

impl Cipher for Hex {
    fn seal(&self, text: &str) -> String {
        data_encoding::HEXLOWER.encode(text.as_bytes())
    }

    fn open(&self, sealed: &str) -> Option<String> {
        String::from_utf8(data_encoding::HEXLOWER.decode(sealed.as_bytes()).ok()?).ok()
    }
}

/// A record as a store would keep it.
#[derive(Debug)]
pub struct StoredRecord {
    pub kind: &'static str,
    pub private: bool,
    /// Empty for the run as a whole.
    pub step: String,
    pub payload: String,
    pub sealed: Option<String>,
    pub time: Timestamp,
}

pub struct Harness {
    pub run: Run,
    pub now: Timestamp,
    pub wake_at: Option<Timestamp>,
    pub log: Vec<StoredRecord>,
    /// Every call that was ever asked for.
    pub calls: Vec<Call>,
    /// How many records [`Harness::new_events`] has reported.
    reported: usize,
    checker: InvariantChecker,
}

impl Harness {
    pub fn start(text: &str) -> Self {
        Self::of(load(text), RunOptions::default())
    }

    pub fn of(workflow: Workflow, options: RunOptions) -> Self {
        Self::numbered(1, workflow, options).unwrap()
    }

    pub fn numbered(key: i64, workflow: Workflow, options: RunOptions) -> Result<Self, ApiError> {
        let (id, now) = (RunId { tenant: "acme".into(), key, salt: 0 }, START.parse().unwrap());
        let owner = Subject::api_key("acme", "ann").into();
        let (run, decision) = Run::start(
            id,
            Arc::new(Plan {
                links: Some(Arc::new(PlainLinks)),
                cipher: Some(Arc::new(Hex)),
                ..workflow.plan
            }),
            owner,
            options,
            now,
        )?;
        let checker = InvariantChecker::of(&run);
        let (log, calls) = Default::default();
        let mut host = Self { run, now, wake_at: None, log, calls, reported: 0, checker };
        host.commit(decision)?;
        Ok(host)
    }

    /// A host for a fork of this run, after the fork's first tick.
    pub fn continue_as_fork(&self, Fork { inherited, run, decision }: Fork) -> Self {
        let log = Vec::from_iter(inherited.iter().map(|record| StoredRecord {
            kind: self.log.iter().find(|own| own.kind == record.kind).unwrap().kind,
            private: record.private,
            step: record.task.map(|task| run.plan().id_of(task).into_owned()).unwrap_or_default(),
            payload: record.payload.to_string(),
            sealed: record.sealed.as_deref().map(str::to_owned),
            time: record.time,
        }));
        let mut checker = InvariantChecker::of(&run);
        checker.follow(&log);
        let mut fork = Self {
            run,
            wake_at: None,
            reported: log.len(),
            log,
            calls: Vec::new(),
            checker,
            ..*self
        };
        fork.commit(decision).unwrap();
        let first = fork.run.decide(&Input::Tick, fork.now);
        fork.commit(first).unwrap();
        fork
    }

    pub fn decide(&mut self, input: Input) -> Result<(), ApiError> {
        let is_due = self.wake_at.is_some_and(|due| due <= self.now);
        // A host looks for published events before any input. Here there are none.
        let looked_back = self.run.end_look_back(self.now).records;
        let mut decision = self.run.decide(&input, self.now);
        decision.records.splice(..0, looked_back);
        if is_due {
            assert!(!decision.records.is_empty(), "the run was woken for nothing");
        } else if decision.refusal.is_some() || matches!(input, Input::Tick) {
            assert_eq!(decision.records, [], "{input:?} moved a run that had nothing due");
        }
        self.commit(decision)
    }

    pub fn commit(&mut self, decision: Decision) -> Result<(), ApiError> {
        let (before, plan) = (self.log.len(), self.run.plan());
        self.log.extend(decision.records.iter().map(|record| StoredRecord {
            kind: record.kind,
            private: record.private,
            step: record.task.map(|task| plan.id_of(task).into_owned()).unwrap_or_default(),
            payload: record.payload.clone(),
            sealed: record.sealed.clone(),
            time: self.now,
        }));
        self.checker.check(&self.run, &self.log[before..], &decision, self.now);
        self.wake_at = decision.wake_at;
        self.calls.extend(decision.calls);
        decision.refusal.map_or(Ok(()), Err)
    }

    /// Defers the latest call of each of these steps, as a host with no room would.
    pub fn defer(&mut self, steps: &[&str]) {
        let calls = steps.iter().map(|step| (self.attempt(step), Deferred { queue: 1, bytes: 1 }));
        let calls = Vec::from_iter(calls);
        self.calls.retain(|call| calls.iter().all(|(attempt, _)| *attempt != call.attempt));
        let decision = self.run.defer(calls, self.now);
        self.commit(decision).unwrap();
    }

    /// Tells the run what its shared spending account holds.
    pub fn record_spending(&mut self, account: throughline_protocol::Spending) {
        let decision = self.run.record_spending(account, self.now);
        self.commit(decision).unwrap();
    }

    /// Makes every deferred call that can be made, and names them.
    pub fn dispatch(&mut self) -> Vec<String> {
        let attempts = Vec::from_iter(self.run.deferred_calls().map(|(attempt, _)| attempt));
        let names =
            attempts.iter().map(|call| self.run.plan().id_of(call.task).into_owned()).collect();
        self.decide(Input::Dispatch { attempts }).unwrap();
        names
    }

    /// Moves the clock without a tick, as happens while the host is down.
    pub fn skip(&mut self, millis: u64) -> &mut Self {
        self.now = self.now + Duration::from_millis(millis);
        self
    }

    pub fn tick(&mut self) {
        self.decide(Input::Tick).unwrap();
    }

    /// Moves the clock to the run's next timer and ticks. Returns how many milliseconds passed.
    pub fn wake(&mut self) -> u64 {
        let wait = self.wake_at.expect("the run has no timer").millis_since(self.now);
        self.skip(wait).tick();
        wait
    }

    /// Forgets the run and folds it from its log. Only the calls in `alive` are still under way.
    pub fn recover(&mut self, alive: Vec<Attempt>) {
        self.run = Run::empty(self.run.id().clone(), Arc::clone(self.run.plan()));
        for StoredRecord { kind, step, payload, sealed, time, .. } in &self.log {
            self.run.fold(kind, step, payload.as_str().into(), sealed.as_deref(), *time).unwrap();
        }
        self.decide(Input::Recover { alive }).unwrap();
    }

    pub fn calls_of(&self, step: &str) -> Vec<&Call> {
        let task = self.run.plan().task_named(step).unwrap();
        self.calls.iter().filter(|call| call.attempt.task == task).collect()
    }

    /// The body of each request that a step or a pass has asked for.
    pub fn bodies(&self, step: &str) -> Vec<&str> {
        let bodies = self.calls_of(step).into_iter().map(|call| &request(call).body);
        bodies.map(|body| str::from_utf8(&body.bytes).unwrap()).collect()
    }

    /// The steps and passes whose calls are in flight.
    pub fn calling(&self) -> Vec<String> {
        let calls = self.run.calls_in_flight();
        calls.map(|call| self.run.plan().id_of(call.task).into_owned()).collect()
    }

    pub fn end_call(&mut self, step: &str, result: Result<CallResult, Failure>) {
        self.decide(Input::CallEnded { attempt: self.attempt(step), result }).unwrap();
    }

    /// The step's latest call.
    pub fn attempt(&self, step: &str) -> Attempt {
        self.calls_of(step).last().expect("the step has made no call").attempt
    }

    pub fn answer_with(&mut self, step: &str, reply: Box<HttpReply>) {
        self.end_call(step, Ok(CallResult::Executed(Reply::Http(reply))));
    }

    pub fn answer(&mut self, step: &str, status: u16) {
        self.answer_with(step, reply(status, "{}"));
    }

    /// `by` is a key's name, or empty for someone who holds only a token.
    pub fn resolve(&mut self, step: &str, by: &str, value: Value) -> Result<(), ErrorCode> {
        let by = (!by.is_empty()).then(|| Subject::api_key("acme", by));
        let resolution =
            Resolution { node_id: step.to_owned(), value, by, ..Resolution::default() };
        self.request(Input::Resolve(resolution))
    }

    pub fn vote(&mut self, step: &str, by: &str, action: &str) -> Result<(), ErrorCode> {
        self.resolve(step, by, json!({"action": action}))
    }

    pub fn refine(&mut self, step: &str, text: &str) -> Result<(), ErrorCode> {
        let feedback = json!({"scope": "whole", "text": text});
        self.resolve(step, "ann", json!({"action": "refine", "refineFeedback": feedback}))
    }

    pub fn call_back(&mut self, step: &str, payload: Value) -> Result<(), ErrorCode> {
        self.request(Input::Callback { node_id: step.to_owned(), payload })
    }

    /// Everything that a reader can be served.
    pub fn served(&self) -> String {
        let events = self.log.iter().filter(|record| !record.private);
        events.fold(self.snapshot().to_string(), |text, event| text + &event.payload)
    }

    pub fn pause(&mut self, policy: DrainPolicy) -> Result<(), ErrorCode> {
        self.request(Input::Pause { reason: None, policy })
    }

    pub fn resume(&mut self) -> Result<(), ErrorCode> {
        self.request(Input::Resume { reason: None })
    }

    pub fn cancel(&mut self) -> Result<(), ErrorCode> {
        self.request(Input::Cancel { reason: None, by: "ann".to_owned() })
    }

    fn request(&mut self, input: Input) -> Result<(), ErrorCode> {
        self.decide(input).map_err(|refusal| refusal.code)
    }

    /// The events since this was last called, such as `node.completed pay, run.completed`.
    pub fn new_events(&mut self) -> String {
        let fresh = &self.log[std::mem::replace(&mut self.reported, self.log.len())..];
        let events = fresh.iter().filter(|record| !record.private);
        let events = events.map(|event| format!("{} {}", event.kind, event.step).trim().to_owned());
        events.collect::<Vec<_>>().join(", ")
    }

    /// The payload of the latest such record.
    pub fn payload(&self, kind: &str, step: &str) -> Value {
        let found = self.log.iter().rfind(|record| record.kind == kind && record.step == step);
        throughline_json::from_str(&found.unwrap_or_else(|| panic!("no {kind} {step}")).payload)
            .unwrap()
    }

    /// A step's outputs, or the run's if `step` is empty.
    pub fn outputs(&self, step: &str) -> Value {
        let kind = if step.is_empty() { "run.completed" } else { "node.completed" };
        self.payload(kind, step)["outputs"].take()
    }

    /// Why a step failed, or the run if `step` is empty: the code and the finer reason.
    pub fn failure(&self, step: &str) -> String {
        let kind = if step.is_empty() { "run.failed" } else { "node.failed" };
        let error = self.payload(kind, step)["error"].take();
        [&error["code"], &error["details"]["reason"]].map(|word| word.as_str().unwrap()).join(" ")
    }

    /// A step's status in the snapshot.
    pub fn state(&self, step: &str) -> String {
        self.snapshot()["nodeStates"][step]["status"].as_str().unwrap().to_owned()
    }

    pub fn snapshot(&self) -> Value {
        throughline_json::to_value(&self.run.snapshot())
    }

    /// Every step's status, in the order of the definition.
    pub fn states(&self) -> String {
        let plan = self.run.plan();
        let states = plan.nodes[..plan.order.len()].iter().map(|node| self.state(&node.id));
        states.collect::<Vec<_>>().join(" ")
    }

    pub fn status(&self) -> RunStatus {
        self.run.status()
    }
}
