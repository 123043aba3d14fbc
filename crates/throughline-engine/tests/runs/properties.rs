//! Any acyclic graph under any order of inputs. The [`InvariantChecker`](crate::invariants::Auditor) checks
//! each decision on the way; these tests add what holds of a whole run.

use std::time::Duration;

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use throughline_engine::definition::Workflow;
use throughline_engine::plan::TriggerRule;
use throughline_engine::run::{CallResult, DrainPolicy, Input, RunOptions};
use throughline_engine::steps::Reply;
use throughline_json::{Value, json};
use throughline_protocol::{ErrorCode, EventType, Failure, RunStatus};

use crate::harness::*;

/// Steps whose outcome depends only on the answers that they get, and never on timing.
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
    cancels_others: bool,
}

/// `races` is the share of the steps that have `cancel_others`.
fn graphs(kinds: Vec<&'static str>, races: f64) -> impl Strategy<Value = Vec<Step>> {
    // The rules that route a failure come up more often, so that runs go on past one.
    let rules = [TriggerRule::ALL, &[TriggerRule::AllComplete, TriggerRule::AnyFailed]].concat();
    let flags =
        (prop::bool::weighted(0.08), prop::bool::weighted(0.15), prop::bool::weighted(races));
    let step = (select(kinds), vec(any::<Index>(), 0..4), select(rules), flags).prop_map(
        |(keys, sources, rule, (is_disabled, is_conditional, cancels_others))| Step {
            keys,
            sources,
            rule: if cancels_others { TriggerRule::AnySuccess } else { rule },
            cancels_others,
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
            if step.cancels_others && !step.sources.is_empty() && at + 1 < steps.len() {
                definition["nodes"][at]["settings"]["cancelOthers"] = true.into();
            }
        }
    })
}

#[derive(Clone, Debug)]
enum Stimulus {
    /// The end of a call in flight, with this status; 0 is a transport fault.
    CallResult(Index, u16),
    /// The end of any call that was ever made, so usually a duplicate or a late one.
    Duplicate(Index, u16),
    /// Aimed at an open interrupt if there is one, and otherwise at any step.
    Resolve(Index, &'static str, &'static str),
    Wake,
    Tick,
    /// The clock jumps by this many milliseconds, either way.
    Jump(i16),
    Pause(DrainPolicy),
    Resume,
    Cancel,
    /// A restart. The bits say which calls survive it.
    Recover(u16),
}

/// The stimuli that decide no step's outcome.
fn disturbances() -> impl Strategy<Value = Stimulus> {
    prop_oneof![
        Just(Stimulus::Wake),
        Just(Stimulus::Tick),
        (-300..900_i16).prop_map(Stimulus::Jump),
        select(DrainPolicy::ALL).prop_map(Stimulus::Pause),
        Just(Stimulus::Resume),
        prop_oneof![Just(0), any::<u16>()].prop_map(Stimulus::Recover),
    ]
}

fn stimuli() -> impl Strategy<Value = Stimulus> {
    let result = || (any::<Index>(), select(&[200, 200, 201, 404, 409, 503, 0][..]));
    let actions = select(&["accept", "accept", "reject", "ask", "nonsense"][..]);
    prop_oneof![
        12 => result().prop_map(|(pick, status)| Stimulus::CallResult(pick, status)),
        4 => result().prop_map(|(pick, status)| Stimulus::Duplicate(pick, status)),
        10 => (any::<Index>(), select(&["ann", "bob", ""][..]), actions)
            .prop_map(|(pick, by, action)| Stimulus::Resolve(pick, by, action)),
        30 => disturbances(),
        1 => Just(Stimulus::Cancel),
    ]
}

/// One value that every kind of wait takes, if it takes the action.
fn answer(action: &str) -> Value {
    json!({"action": action, "answers": [{"id": "q1", "answer": null}]})
}

/// Answers an open step, or what a call that is in doubt asks.
fn respond(host: &mut Harness, step: &str, by: &str, action: &str) {
    let outcome = match action {
        "accept" => "succeeded",
        "reject" => "failed",
        _ => "resend",
    };
    if host.resolve(step, by, answer(action)).is_err() {
        _ = host.resolve(step, by, json!({"answers": [{"id": "outcome", "answer": outcome}]}));
    }
}

fn open_steps(host: &Harness) -> Vec<String> {
    host.run.open_interrupts().map(|(step, _)| step.to_owned()).collect()
}

/// Applies a stimulus. The run may refuse it, and the harness then checks that nothing changed.
fn perform(host: &mut Harness, stimulus: &Stimulus) {
    match *stimulus {
        Stimulus::CallResult(pick, status) | Stimulus::Duplicate(pick, status) => {
            let attempts: Vec<_> = match stimulus {
                Stimulus::Duplicate(..) => host.calls.iter().map(|call| call.attempt).collect(),
                _ => host.run.calls_in_flight().collect(),
            };
            let fault = Failure::transient(ErrorCode::UpstreamUnavailable, "connect", "reset");
            let result = if status == 0 {
                Err(fault)
            } else {
                Ok(CallResult::Executed(Reply::Http(reply(status, "[1e400]"))))
            };
            if !attempts.is_empty() {
                host.decide(Input::CallEnded { attempt: *pick.get(&attempts), result }).unwrap();
            }
        }
        Stimulus::Resolve(pick, by, action) => {
            let mut steps = open_steps(host);
            steps.push(pick.get(&host.run.plan().nodes).id.clone());
            respond(host, pick.get(&steps).as_str(), by, action);
        }
        Stimulus::Wake if host.wake_at.is_some() => _ = host.wake(),
        Stimulus::Wake | Stimulus::Tick => host.tick(),
        Stimulus::Jump(millis) => {
            let span = Duration::from_millis(millis.unsigned_abs().into());
            host.now = if millis < 0 { host.now - span } else { host.now + span };
        }
        Stimulus::Pause(policy) => _ = host.pause(policy),
        Stimulus::Resume => _ = host.resume(),
        Stimulus::Cancel => _ = host.cancel(),
        Stimulus::Recover(alive) => {
            let calls =
                host.run.calls_in_flight().filter(|call| alive >> (call.slot() % 13) & 1 == 1);
            host.recover(calls.collect());
        }
    }
}

/// Gives the run one of the things that it waits for. A step always gets the same answer, and the
/// bits of `refusing` say which steps get a refusal.
fn answer_one(host: &mut Harness, choose: impl Fn(usize) -> usize, refusing: u16) {
    let plan = host.run.plan().clone();
    let (calling, asking) = (host.calling(), open_steps(host));
    let waiting = [&calling[..], &asking].concat();
    let Some(step) = waiting.get(choose(waiting.len().max(1))) else {
        return if host.status() == RunStatus::Paused {
            _ = host.resume()
        } else {
            _ = host.wake()
        };
    };
    let task = plan.task_named(step).unwrap();
    let is_refused = refusing >> ((task.node + task.child.unwrap_or(0) as usize) % 16) & 1 == 1;
    if calling.contains(step) {
        return host.answer(step, if is_refused { 503 } else { 200 });
    }
    for by in ["ann", "bob"] {
        respond(host, step, by, if is_refused { "reject" } else { "accept" });
    }
}

fn finish(host: &mut Harness, refusing: u16) {
    for _ in 0..500 {
        if host.status().is_terminal() {
            return;
        }
        answer_one(host, |_| 0, refusing);
    }
    panic!("the run does not end: {}", host.states());
}

/// Whether some call of the task was not plainly refused, and no person has denied its effect.
fn is_in_doubt(host: &Harness, id: &str) -> bool {
    let records = || host.log.iter().filter(|record| record.step == id);
    let endings = records().filter(|record| matches!(record.kind, "node.retried" | "node.failed"));
    let calls = host.calls.iter().filter(|call| host.run.plan().id_of(call.attempt.task) == id);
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
        steps in graphs([UNTIMED_STEPS, OTHER_STEPS].concat(), 0.2),
        routes_all in any::<bool>(),
        timeout in weighted(0.25, 1..3_000),
        recursion_limit in weighted(0.1, 1..6),
        during in vec(stimuli(), 0..40),
        refusing in any::<u16>(),
        afterwards in vec(stimuli(), 0..8),
    ) {
        let limits = json!({"runTimeoutMs": timeout, "recursionLimit": recursion_limit});
        let mut host = Harness::of(workflow(&steps, routes_all), configured("run", limits));
        during.iter().for_each(|stimulus| perform(&mut host, stimulus));
        finish(&mut host, refusing);
        afterwards.iter().for_each(|stimulus| perform(&mut host, stimulus));

        let ends = host.log.iter().map(|record| EventType::parse(record.kind)?.terminal_status());
        let ends: Vec<_> = ends.enumerate().filter(|(_, end)| end.is_some()).collect();
        // Only a callback that is kept for a retry may follow.
        let last = host.log.iter().rposition(|record| record.kind != "callback").unwrap();
        prop_assert_eq!(ends, [(last, Some(host.status()))]);

        // Whatever may have had its effect is undone, and no call that could be is left in flight.
        let has = |kinds: &[&str], id: &str| {
            host.log.iter().any(|record| record.step == id && kinds.contains(&record.kind))
        };
        for node in host.run.plan().nodes.iter().filter(|node| node.compensation.is_some()) {
            let passes = (0..3).map(|pass| format!("{}:{pass}", node.id));
            let tasks = Vec::from_iter(passes.chain([node.id.clone()]));
            let had_effect =
                tasks.iter().any(|id| has(&["passed", "node.completed"], id) || is_in_doubt(&host, id));
            let is_owed = had_effect && host.status() != RunStatus::Completed;
            prop_assert_eq!(has(&["node.started"], &format!("{}:compensate", node.id)), is_owed);
            for id in &tasks {
                let mut own = host.log.iter().rev().filter(|record| record.step == *id);
                let last = own.find(|record| record.kind != "node.cancelled").map(|last| last.kind);
                prop_assert!(!matches!(last, Some("node.started" | "pass" | "lost")), "{}", id);
            }
        }
    }

    #[test]
    fn any_run_replays_exactly_and_any_branch_or_retry_of_it_ends(
        steps in graphs([UNTIMED_STEPS, OTHER_STEPS].concat(), 0.2),
        routes_all in prop::bool::weighted(0.2),
        timeout in weighted(0.2, 1..3_000),
        during in vec(stimuli(), 0..30),
        refusing in any::<u16>(),
        from in any::<Index>(),
    ) {
        let mut source = Harness::of(workflow(&steps, routes_all), configured("run", json!({"runTimeoutMs": timeout})));
        during.iter().for_each(|stimulus| perform(&mut source, stimulus));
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
        steps in graphs(UNTIMED_STEPS.to_vec(), 0.0),
        routes_all in any::<bool>(),
        refusing in any::<u16>(),
        order in vec((any::<Index>(), vec(disturbances(), 0..3)), 0..20),
    ) {
        let start = || Harness::of(workflow(&steps, routes_all), RunOptions::default());
        let (mut undisturbed, mut disturbed) = (start(), start());
        finish(&mut undisturbed, refusing);
        for (pick, disturbances) in &order {
            disturbances.iter().for_each(|stimulus| perform(&mut disturbed, stimulus));
            if !disturbed.status().is_terminal() {
                answer_one(&mut disturbed, |count| pick.index(count), refusing);
            }
        }
        finish(&mut disturbed, refusing);

        prop_assert_eq!(undisturbed.status(), disturbed.status());
        prop_assert!(undisturbed.status() == RunStatus::Completed || !routes_all);
        if undisturbed.status() == RunStatus::Completed {
            prop_assert_eq!(undisturbed.states(), disturbed.states());
        }
    }
}
