//! The workflows of the seeded world.

use std::collections::BTreeSet;

use throughline_runtime::Secrets;

use crate::host::Host;

const ALL: &[&str] = &["refund", "fan", "hurried", "saga", "patient", "once", "vote", "parent"];

/// A seed's clients choose their workflows from one of these.
pub const MIXES: &[&[&str]] = &[
    ALL,
    ALL,
    ALL,
    &["refund", "fan", "vote"],
    &["patient", "once"],
    &["patient"],
    &["parent", "saga"],
];

/// The value of the secret `SHOP`.
pub const SECRET: &str = "hunter2-hunter2";

/// How long `vote` waits.
pub const VOTE_MILLIS: u64 = 1_000;

/// How many children `parent` has.
pub const CHILDREN: usize = 3;

const ANNOUNCE: &str = "announce: type: publish, event: {source: shop, type: order.paid}";

/// The steps of a workflow, after its keys at the root.
fn definition(id: &str) -> (&'static str, Vec<String>) {
    let (root_keys, steps): (_, &[&str]) = match id {
        "refund" => (
            "",
            &[
                "order: CALL, retry: {attempts: 5, delay: 50ms}, \
                 headers: {authorization: 'Bearer {{ secrets.SHOP }}'}",
                "review: type: approval, after: order, timeout: 2s",
                "pay: CALL, after: review",
            ],
        ),
        "fan" => (
            "",
            &[
                "left: CALL, retry: {delay: 0s}",
                "right: CALL, retry: 1",
                "nap: type: sleep, for: 200ms",
                "review: type: approval, after: nap",
                "first: CALL, after: [left, right], trigger_rule: any_success",
                "join: type: noop, after: [left, right, first], trigger_rule: all_complete",
            ],
        ),
        "hurried" => (
            "timeout: 3s",
            &["ask: CALL", "nap: type: sleep, after: ask, for: 700ms", "tell: CALL, after: nap"],
        ),
        "saga" => (
            "",
            &[
                "book: CALL, UNDO",
                "pay: CALL, UNDO, after: book",
                "ship: CALL, after: pay, for_each: range(3), concurrency: 2, retry: 1",
            ],
        ),
        // Its calls outlast a lease, so a node that wakes from a freeze still has their results.
        "patient" => (
            "",
            &[
                "slow_left: CALL, timeout: 12s, retry: 2",
                "slow_right: CALL, timeout: 12s, retry: 2",
                "slow_last: CALL, timeout: 12s, retry: 1, after: [slow_left, slow_right]",
            ],
        ),
        "once" => ("", &["charge: CALL, at_most_once: true", "mail: CALL, after: charge"]),
        "vote" => ("", &[&format!("review: type: approval, timeout: {VOTE_MILLIS}ms")]),
        "parent" => (
            "",
            &[
                &format!(
                    "each: type: workflow, workflow: child, for_each: range({CHILDREN}), concurrency: 2"
                ),
                ANNOUNCE,
            ],
        ),
        "child" => ("", &["sub: type: workflow, workflow: leaf"]),
        "leaf" => ("", &["pay: CALL, retry: {delay: 50ms}", &format!("{ANNOUNCE}, after: pay")]),
        "echo" => (
            "concurrency: 1
triggers: {t: {type: event, source: invoices, types: com.shop.order.paid}}",
            &["nap: type: sleep, for: 100ms"],
        ),
        _ => unreachable!("there is no workflow {id}"),
    };
    (root_keys, steps.iter().map(|step| (*step).to_owned()).collect())
}

/// Registers the jobs, and all that they need.
pub async fn register(host: &Host, jobs: &[&str]) {
    Secrets::new(&host.world()).put(&host.tenant, "SHOP", SECRET, None, None).await.unwrap();
    let family = ["leaf", "child"].into_iter().filter(|_| jobs.contains(&"parent"));
    let triggered = host.setup.lock().has_triggers.then_some("echo");
    for id in family.chain(triggered).chain(BTreeSet::from_iter(jobs.iter().copied())) {
        let (root_keys, steps) = definition(id);
        host.register(id, root_keys, &Vec::from_iter(steps.iter().map(String::as_str))).await;
    }
}
