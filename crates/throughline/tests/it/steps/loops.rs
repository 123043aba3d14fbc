//! `for_each` and `repeat`.

use std::collections::BTreeSet;

use crate::support::*;

const SYNC: &str = "
inputs: {api: string}
steps:
  pages:
    type: http
    url: '{{ inputs.api }}/records/{{ previous.body.next | default(0) }}'
    repeat: {while: previous.body.next}
  push:
    type: http
    after: pages
    for_each: steps.pages.results | map(attribute='body.records') | flatten
    concurrency: 8
    continue_on_error: true
    url: '{{ inputs.api }}/mirror'
    json: '{{ item }}'
outputs:
  echoed: \"{{ steps.push.results | select | map(attribute='body') }}\"
  failed: \"{{ steps.push.errors | map(attribute='item') }}\"";

#[test]
fn pages_are_read_in_turn_and_each_record_is_pushed_once() {
    let (host, api) = (Host::start(), Mock::start());
    api.script(|request| {
        Some(match request.line.strip_prefix("GET /records/") {
            Some(from) => {
                let from: u32 = from.parse().unwrap();
                let next = Some(from + 50).filter(|next| *next < 150);
                Answer::json(json!({"records": Vec::from_iter(from..from + 50), "next": next}))
            }
            None if request.body.ends_with("13") => Answer::status(422),
            None => Answer::json(request.json()),
        })
    });
    let run = host.launch(SYNC, json!({"api": api.url}));
    let echoed = Vec::from_iter((0..150).filter(|record| record % 100 != 13));
    assert_eq!(run.outputs(), json!({"echoed": echoed, "failed": [13, 113]}));
    assert_eq!(run.steps_with("node.failed"), ["push:13", "push:113"]);
    let requests = api.requests();
    let keys = BTreeSet::from_iter(requests.iter().map(|sent| sent.header("idempotency-key")));
    assert_eq!((requests.len(), keys.len()), (153, 153));
}

#[test]
fn after_a_crash_only_the_items_in_flight_are_sent_again_under_their_keys() {
    let (host, api) = (Host::start(), Mock::start());
    let source = "
inputs: {api: string}
steps:
  push: {type: http, url: '{{ inputs.api }}', json: '{{ item }}', for_each: range(5), concurrency: 2}";
    api.script(|request| (request.json().as_u64() < Some(2)).then(|| Answer::status(204)));
    let run = host.launch(source, json!({"api": api.url}));
    let _held = [api.next(), api.next()];
    assert_eq!(run.snapshot()["nodeStates"]["push"]["passes"]["completed"], 2);
    host.kill();
    api.script(|_| Some(Answer::status(204)));
    host.restart();
    assert_eq!(items(&run.outputs()["results"]).len(), 5);

    let requests = api.requests();
    let mut sent: Vec<_> =
        requests.iter().map(|sent| (&*sent.body, sent.header("idempotency-key"))).collect();
    sent.sort_unstable();
    assert_eq!(sent.iter().map(|(item, _)| *item).collect::<String>(), "0122334");
    sent.dedup();
    assert_eq!(sent.len(), 5);
}
