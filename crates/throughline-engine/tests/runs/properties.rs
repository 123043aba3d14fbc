//! Any acyclic graph under any order of inputs. The [`Auditor`](crate::invariants::Auditor) checks
//! each decision on the way; these tests add what holds of a whole run.

use std::time::Duration;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use throughline_engine::definition::Workflow;
use throughline_engine::plan::TriggerRule;
use throughline_engine::run::{CallResult, DrainPolicy, Input, RunOptions};
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, EventType, Failure, RunStatus};

use crate::trial::*;

/// Steps whose outcome depends only on what they are told, and never on when.
const UNTIMED_STEPS: &[&str] = &[
    "type: noop",
    "type: set, values: {status: 200}",
    "type: fail",
    "CALL",
    "CALL, retry: 1",
    "CALL, json: {run: '{{ run.id }}'}, retry: {attempts: 4, delay: 0s}",
    "type: sleep, for: 300ms",
    "type: approval",
    "type: wait_for_event, event: paid",
    "CALL, for_each: [a, b, c], concurrency: 2, body: '{{ item }}', retry: 2",
    "CALL, for_each: [a, b, c], concurrency: 3, continue_on_error: true, retry: 2",
    "CALL, repeat: {max: 2, delay: 100ms}, body: '{{ previous.status | default(0) }}'",
    "type: approval, for_each: [a, b], concurrency: 2",
    "type: sleep, for: 200ms, for_each: [a, b, c], concurrency: 2",
    "type: set, for_each: [], values: {a: '{{ item }}'}",
];

const OTHER_STEPS: &[&str] = &[
    "type: sleep, for: 1s, timeout: 500ms",
    "type: approval, timeout: 700ms",
    "type: approval, quorum: 2, rejection_policy: majority, actions: [accept, reject, ask]",
    "type: input, question: Why, timeout: 1s",
    "type: approval, timeout: 700ms, for_each: [a, b, c], concurrency: 2, continue_on_error: true",
    "CALL, repeat: {while: 'previous.status == 201', max: 3}",
    "type: noop, when: 'run.tags[5] > 1'",
    "CALL, compensate: {CALL, retry: 2}",
    "CALL, sensitive: true, at_most_once: true, compensate: {CALL, at_most_once: true}",
    "CALL, for_each: [a, b, c], concurrency: 3, compensate: {CALL, body: '{{ item }}'}",
    "CALL, repeat: {max: 3, delay: 100ms}, at_most_once: true, compensate: {type: fail}",
    "type: noop, compensate: {type: approval, timeout: 700ms}",
    "type: approval, timeout: 700ms, notify: {CALL, body: '{{ link }}'}",
];

#[derive(Clone, Debug)]
struct Step {
    keys: &'static str,
    /// Each picks one of the earlier steps.
    sources: Vec<Index>,
    rule: TriggerRule,
    is_disabled: bool,
    /// Whether the edges to it need their source to have answered 200.
    is_conditional: bool,
}

fn graphs(kinds: Vec<&'static str>) -> impl Strategy<Value = Vec<Step>> {
    // The rules that route a failure come up more often, so that runs go on past one.
    let rules = [TriggerRule::ALL, &[TriggerRule::AllComplete, TriggerRule::AnyFailed]].concat();
    let flags = (prop::bool::weighted(0.08), prop::bool::weighted(0.15));
    let step = (select(kinds), vec(any::<Index>(), 0..4), select(rules), flags).prop_map(
        |(keys, sources, rule, (is_disabled, is_conditional))| Step {
            keys,
            sources,
            rule,
            is_disabled,
            is_conditional,
        },
    );
    vec(step, 1..9)
}

/// The steps are written last first, so the file's order is never the order in which they can run.
/// With `routes_all`, a further step follows every other and routes its failure.
fn workflow(steps: &[Step], routes_all: bool) -> Workflow {
    let texts =
        steps.iter().enumerate().rev().map(|(at, step)| format!("s{at}: {{{}}}", step.keys));
    let net = routes_all.then(|| "net: {type: noop}".to_owned());
    let text = format!("steps: {{{}}}", texts.chain(net).collect::<Vec<_>>().join(", "));
    let mut edges = Vec::new();
    let mut connect = |from: usize, to: &str, rule: TriggerRule, condition: Value| {
        edges.push(json!({
            "id": format!("s{from}-{to}"), "sourceNodeId": format!("s{from}"), "targetNodeId": to,
            "triggerRule": rule, "condition": condition,
        }));
    };
    for (at, step) in steps.iter().enumerate() {
        for from in (0..at).filter(|from| step.sources.iter().any(|pick| pick.index(at) == *from)) {
            let answered = json!({"type": "equals", "left": "status", "right": 200});
            let condition = if step.is_conditional { answered } else { json!({}) };
            connect(from, &format!("s{at}"), step.rule, condition);
        }
        if routes_all {
            connect(at, "net", TriggerRule::AllComplete, json!({}));
        }
    }
    load_edited(&text, |definition| {
        definition["edges"] = edges.into();
        for (at, step) in steps.iter().rev().enumerate() {
            definition["nodes"][at]["disabled"] = step.is_disabled.into();
        }
    })
}

#[derive(Clone, Debug)]
enum Happening {
    /// The end of a call in flight, with this status; 0 is a transport fault.
    CallResult(Index, u16),
    /// The end of any call that was ever made, so usually a duplicate or a late one.
    Echo(Index, u16),
    /// Aimed at an open interrupt if there is one, and otherwise at any step.
    Resolve(Index, &'static str, &'static str),
    Wake,
    Tick,
    /// The clock jumps by this many milliseconds, either way.
    Jump(i16),
    Pause(DrainPolicy),
    Resume,
    Cancel,
    /// The bits say which calls live on.
    Recover(u16),
}

/// What can befall a run without deciding any step's outcome.
fn disturbances() -> impl Strategy<Value = Happening> {
    prop_oneof![
        Just(Happening::Wake),
        Just(Happening::Tick),
        (-300..900_i16).prop_map(Happening::Jump),
        select(DrainPolicy::ALL).prop_map(Happening::Pause),
        Just(Happening::Resume),
        prop_oneof![Just(0), any::<u16>()].prop_map(Happening::Recover),
    ]
}

fn happenings() -> impl Strategy<Value = Happening> {
    let result = || (any::<Index>(), select(&[200, 200, 201, 404, 409, 503, 0][..]));
    let actions = select(&["accept", "accept", "reject", "ask", "nonsense"][..]);
    prop_oneof![
        12 => result().prop_map(|(pick, status)| Happening::CallResult(pick, status)),
        4 => result().prop_map(|(pick, status)| Happening::Echo(pick, status)),
        10 => (any::<Index>(), select(&["ann", "bob", ""][..]), actions)
            .prop_map(|(pick, by, action)| Happening::Resolve(pick, by, action)),
        30 => disturbances(),
        1 => Just(Happening::Cancel),
    ]
}

/// One value that every kind of wait takes, if it takes the action.
fn answer(action: &str) -> Value {
    json!({"action": action, "answers": [{"id": "q1", "answer": null}]})
}

/// Answers an open step, or what a call that is in doubt asks.
fn respond(trial: &mut Trial, step: &str, by: &str, action: &str) {
    let outcome = match action {
        "accept" => "succeeded",
        "reject" => "failed",
        _ => "resend",
    };
    if trial.resolve(step, by, answer(action)).is_err() {
        _ = trial.resolve(step, by, json!({"answers": [{"id": "outcome", "answer": outcome}]}));
    }
}

fn open_steps(trial: &Trial) -> Vec<String> {
    trial.run.open_interrupts().map(|(step, _)| step.to_owned()).collect()
}

/// Refusals are part of the game, and the trial checks that they change nothing.
fn befall(trial: &mut Trial, happening: &Happening) {
    match *happening {
        Happening::CallResult(pick, status) | Happening::Echo(pick, status) => {
            let attempts: Vec<_> = match happening {
                Happening::Echo(..) => trial.calls.iter().map(|call| call.attempt).collect(),
                _ => trial.run.calls_in_flight().collect(),
            };
            let fault = Failure::transient(ErrorCode::UpstreamUnavailable, "connect", "reset");
            let result = if status == 0 {
                Err(fault)
            } else {
                Ok(CallResult::Http(reply(status, "[1e400]")))
            };
            if !attempts.is_empty() {
                trial.decide(Input::CallEnded { attempt: *pick.get(&attempts), result }).unwrap();
            }
        }
        Happening::Resolve(pick, by, action) => {
            let mut steps = open_steps(trial);
            steps.push(pick.get(&trial.run.plan().nodes).id.clone());
            respond(trial, pick.get(&steps).as_str(), by, action);
        }
        Happening::Wake if trial.wake_at.is_some() => _ = trial.wake(),
        Happening::Wake | Happening::Tick => trial.tick(),
        Happening::Jump(millis) => {
            let span = Duration::from_millis(millis.unsigned_abs().into());
            trial.now = if millis < 0 { trial.now - span } else { trial.now + span };
        }
        Happening::Pause(policy) => _ = trial.pause(policy),
        Happening::Resume => _ = trial.resume(),
        Happening::Cancel => _ = trial.cancel(),
        Happening::Recover(alive) => {
            let calls =
                trial.run.calls_in_flight().filter(|call| alive >> (call.slot() % 13) & 1 == 1);
            trial.recover(calls.collect());
        }
    }
}

/// Gives the run one of the things that it waits for. Each step is always told the same: the bits
/// of `refusing` say which are told no.
fn oblige(trial: &mut Trial, choose: impl Fn(usize) -> usize, refusing: u16) {
    let plan = trial.run.plan().clone();
    let (calling, asking) = (trial.calling(), open_steps(trial));
    let waiting = [&calling[..], &asking].concat();
    let Some(step) = waiting.get(choose(waiting.len().max(1))) else {
        return if trial.status() == RunStatus::Paused {
            _ = trial.resume()
        } else {
            _ = trial.wake()
        };
    };
    let task = plan.task_named(step).unwrap();
    let is_refused = refusing >> ((task.node + task.child.unwrap_or(0) as usize) % 16) & 1 == 1;
    if calling.contains(step) {
        return trial.answer(step, if is_refused { 503 } else { 200 });
    }
    for by in ["ann", "bob"] {
        respond(trial, step, by, if is_refused { "reject" } else { "accept" });
    }
}

fn finish(trial: &mut Trial, refusing: u16) {
    for _ in 0..500 {
        if trial.status().is_terminal() {
            return;
        }
        oblige(trial, |_| 0, refusing);
    }
    panic!("the run does not end: {}", trial.states());
}

/// Whether some call of the unit was not plainly refused, and no person has denied its effect.
fn is_in_doubt(trial: &Trial, id: &str) -> bool {
    let records = || trial.log.iter().filter(|record| record.step == id);
    let endings = records().filter(|record| matches!(record.kind, "node.retried" | "node.failed"));
    let calls = trial.calls.iter().filter(|call| trial.run.plan().id_of(call.attempt.task) == id);
    let refusals = endings.filter(|record| record.payload.contains(r#""status":40"#));
    calls.count() > refusals.count()
        && !records().any(|record| {
            record.kind == "node.failed" && record.payload.contains("declared-failed")
        })
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_run_ends_in_exactly_one_terminal_event_with_nothing_after_it(
        steps in graphs([UNTIMED_STEPS, OTHER_STEPS].concat()),
        routes_all in any::<bool>(),
        timeout in weighted(0.25, 1..3_000),
        recursion_limit in weighted(0.1, 1..6),
        during in vec(happenings(), 0..40),
        refusing in any::<u16>(),
        afterwards in vec(happenings(), 0..8),
    ) {
        let limits = json!({"runTimeoutMs": timeout, "recursionLimit": recursion_limit});
        let mut trial = Trial::of(workflow(&steps, routes_all), configured("run", limits));
        during.iter().for_each(|happening| befall(&mut trial, happening));
        finish(&mut trial, refusing);
        afterwards.iter().for_each(|happening| befall(&mut trial, happening));

        let ends = trial.log.iter().map(|record| EventType::parse(record.kind)?.terminal_status());
        let ends: Vec<_> = ends.enumerate().filter(|(_, end)| end.is_some()).collect();
        // Only a callback that is kept for a retry may follow.
        let last = trial.log.iter().rposition(|record| record.kind != "callback").unwrap();
        prop_assert_eq!(ends, [(last, Some(trial.status()))]);

        // Whatever may have had its effect is undone, and no call that could be is left in flight.
        let has = |kinds: &[&str], id: &str| {
            trial.log.iter().any(|record| record.step == id && kinds.contains(&record.kind))
        };
        for node in trial.run.plan().nodes.iter().filter(|node| node.ties.compensation.is_some()) {
            let passes = (0..3).map(|pass| format!("{}:{pass}", node.id));
            let tasks = Vec::from_iter(passes.chain([node.id.clone()]));
            let had_effect =
                tasks.iter().any(|id| has(&["passed", "node.completed"], id) || is_in_doubt(&trial, id));
            let is_owed = had_effect && trial.status() != RunStatus::Completed;
            prop_assert_eq!(has(&["node.started"], &format!("{}:compensate", node.id)), is_owed);
            for id in &tasks {
                let mut own = trial.log.iter().rev().filter(|record| record.step == *id);
                let last = own.find(|record| record.kind != "node.cancelled").map(|last| last.kind);
                prop_assert!(!matches!(last, Some("node.started" | "pass" | "lost")), "{}", id);
            }
        }
    }

    #[test]
    fn any_run_replays_exactly_and_any_branch_or_retry_of_it_ends(
        steps in graphs([UNTIMED_STEPS, OTHER_STEPS].concat()),
        routes_all in prop::bool::weighted(0.2),
        timeout in weighted(0.2, 1..3_000),
        during in vec(happenings(), 0..30),
        refusing in any::<u16>(),
        from in any::<Index>(),
    ) {
        let mut source = Trial::of(workflow(&steps, routes_all), configured("run", json!({"runTimeoutMs": timeout})));
        during.iter().for_each(|happening| befall(&mut source, happening));
        prop_assert!(source.replay(0).run.status().is_terminal());
        finish(&mut source, refusing);
        let from = from.index(source.run.next_sequence() as usize) as u64;
        source.assert_replays(0);
        source.assert_replays(from);

        let mut branch = source.branch(from);
        finish(&mut branch, refusing);
        branch.assert_replays(0);

        let was_undone = source.log.iter().any(|record| record.kind == "compensation.requested");
        let retry = source.retry();
        prop_assert_eq!(retry.is_ok(), source.status() == RunStatus::Failed && !was_undone);
        let Ok(mut retry) = retry else { return Ok(()) };
        finish(&mut retry, 0);
        retry.assert_replays(0);
        for call in retry.calls.iter().filter(|call| !source.run.plan().is_inline(call.attempt.task.node)) {
            let step = source.run.plan().id_of(call.attempt.task);
            let records = || source.log.iter().filter(|record| record.step == step);
            prop_assert!(!records().any(|record| matches!(record.kind, "passed" | "node.completed")), "{} is repeated", step);
            // Unless the source heard a no for each call, the retry must send the very same one.
            let refusals = records().filter(|record| record.payload.contains(r#""status":404"#) || record.payload.contains("declared-failed"));
            if source.calls_of(&step).len() > refusals.filter(|record| record.kind != "interrupt.requested").count() {
                prop_assert_eq!(&source.calls_of(&step)[0].effect, &call.effect);
            }
        }
    }

    #[test]
    fn the_same_answers_give_the_same_outcome_in_any_order_through_pauses_and_crashes(
        steps in graphs(UNTIMED_STEPS.to_vec()),
        routes_all in any::<bool>(),
        refusing in any::<u16>(),
        order in vec((any::<Index>(), vec(disturbances(), 0..3)), 0..20),
    ) {
        let start = || Trial::of(workflow(&steps, routes_all), RunOptions::default());
        let (mut calm, mut shaken) = (start(), start());
        finish(&mut calm, refusing);
        for (pick, disturbances) in &order {
            disturbances.iter().for_each(|happening| befall(&mut shaken, happening));
            if !shaken.status().is_terminal() {
                oblige(&mut shaken, |count| pick.index(count), refusing);
            }
        }
        finish(&mut shaken, refusing);

        prop_assert_eq!(calm.status(), shaken.status());
        prop_assert!(calm.status() == RunStatus::Completed || !routes_all);
        if calm.status() == RunStatus::Completed {
            prop_assert_eq!(calm.states(), shaken.states());
        }
    }
}
