//! Three nodes under load, through every fault in turn, against a ledger that the clients keep.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::mpsc;
use std::time::Duration;

use throughline_testbed::{Postgres, Relay};

use super::{database_on, live_nodes, node_through};
use crate::events::helpers::*;

const STEPS: [&str; 3] = ["one", "two", "three"];

const WORKFLOW: &str = "
inputs: {url: {type: string}}
steps:
  one: {type: http, url: '{{ inputs.url }}/one'}
  nap: {type: sleep, after: one, for: 20ms}
  two: {type: http, after: nap, url: '{{ inputs.url }}/two'}
  three: {type: http, after: two, url: '{{ inputs.url }}/three'}";

/// What was acknowledged.
#[derive(Default)]
struct Ledger {
    /// Each run's id, by the name that its calls carry.
    runs: BTreeMap<String, String>,
    events: Vec<String>,
}

/// Sends a request under one key to one node after another, until one acknowledges it.
fn send_until_acknowledged(nodes: &[Host], first: usize, path: &str, body: Value) -> Value {
    let (key, mut turn, mut timeout) = (fresh_key(), first, Duration::from_secs(1));
    eventually(path, || {
        turn += 1;
        let request = nodes[turn % nodes.len()].keyed(&key).begin("POST", path, body.to_string());
        let Some(reply) = request.reply_within(timeout) else {
            // The timeout grows, since on a slow machine no reply might meet the first.
            timeout = Duration::from_secs(4).min(2 * timeout);
            return None;
        };
        (![409, 503].contains(&reply.status)).then(|| reply.is(201))
    })
}

#[test]
fn nothing_acknowledged_is_lost_or_done_twice() {
    let server = Postgres::start(&[], &[]);
    let (relay, database) = (Relay::to(server.port()), database_on(&server));
    let nodes = concurrently(3, |_| node_through(relay.port, &database));
    let (shop, endpoint) = (Mock::start(), Endpoint::healthy());
    shop.script(|_| Some(Answer::status(200)));
    nodes[0].register("test", WORKFLOW);
    publish(&nodes[0]);
    Subscription::new(&nodes[0], &endpoint);

    let ledger = Mutex::new(Ledger::default());
    // The clients take one number for each round, so the load is the same on any machine.
    let (issue, rounds) = mpsc::channel();
    let rounds = Mutex::new(rounds);
    let next_round = || rounds.lock().unwrap().recv().ok();

    let client = |client: usize| {
        for round in std::iter::from_fn(next_round) {
            let name = format!("{round}");
            let create =
                json!({"workflowId": "test", "inputs": {"url": format!("{}/{name}", shop.url)}});
            let run = send_until_acknowledged(&nodes, client + round, "/runs", create);
            let published = send_until_acknowledged(
                &nodes,
                client + round + 1,
                "/api/events",
                event(json!({})),
            );
            let mut ledger = ledger.lock().unwrap();
            ledger.runs.insert(name, text(&run["runId"]).to_owned());
            ledger.events.push(text(&published["id"]).to_owned());
        }
    };
    let mut calls_before_resume = 0;
    std::thread::scope(|scope| {
        scope.spawn(|| concurrently(4, client));
        let (issue, mut issued) = (issue, 0);
        // Returns with half of its rounds left, so that the next fault hits requests under way.
        let mut await_progress = || {
            let acknowledged = || ledger.lock().unwrap().runs.len();
            let goal = acknowledged() + 12;
            (issued..goal + 12).for_each(|round| issue.send(round).unwrap());
            issued = goal + 12;
            eventually("more acknowledgements", || (acknowledged() >= goal).then_some(()));
        };
        await_progress();
        nodes[0].restart();
        await_progress();
        server.restart();
        await_progress();
        for _ in 0..3 {
            relay.cut();
            await_progress();
        }
        nodes[1].signal("STOP");
        await_progress();
        eventually("the end of two leases", || (live_nodes(&database) == 2).then_some(()));
        await_progress();
        calls_before_resume = shop.requests().len();
        nodes[1].signal("CONT");
        await_progress();
    });

    let Ledger { runs, events } = ledger.into_inner().unwrap();
    for id in runs.values() {
        let run = nodes[2].run_named(id);
        assert_eq!(run.steps_with("node.completed"), ["one", "nap", "two", "three"], "{id}");
    }
    assert_eq!(
        database.postgres().sql("SELECT count(*) FROM throughline.runs"),
        runs.len().to_string()
    );
    assert_same_ids(&ids(&history(&nodes[2], "source=shop&limit=1000"))[1..], &events);
    let events = BTreeSet::from_iter(events);
    eventually("every event", || (BTreeSet::from_iter(endpoint.ids()) == events).then_some(()));
    check_calls(&shop.requests(), calls_before_resume);
}

/// A step's call proves that the step before it is recorded, so that one may not be called again.
/// The exception is a request that was already on its way out of the node that froze.
fn check_calls(calls: &[Request], before_resume: usize) {
    let (mut reached, mut keys, mut late) = (BTreeMap::new(), BTreeMap::new(), BTreeSet::new());
    for (index, call) in calls.iter().enumerate() {
        let key = call.header("idempotency-key");
        assert_eq!(*keys.entry(&call.line).or_insert(key), key);
        let (run, step) = call.line.rsplit_once('/').unwrap();
        let step = STEPS.iter().position(|name| *name == step).unwrap();
        let furthest = reached.entry(run).or_insert(step);
        let may_be_late = index >= before_resume;
        assert!(step >= *furthest || may_be_late && late.insert(run), "{} ran again", call.line);
        *furthest = step.max(*furthest);
    }
    assert_eq!(BTreeSet::from_iter(keys.values()).len(), keys.len());
}
