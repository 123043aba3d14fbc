//! Waits for events that other nodes publish.

use super::*;
use crate::flow::published_events::PAID;
use crate::triggers::publish_each;

#[test]
fn each_run_takes_its_event_once_whichever_nodes_start_it_and_publish_that() {
    let nodes: [Host; 3] = cluster();
    nodes[0].register("flow", PAID);
    let runs = concurrently(30, |order| {
        let run = nodes[order % 3].start_run("flow", json!({"order": order}));
        let events = [1, 2].map(|n| json!({"order": order, "n": n}));
        publish_each(&nodes[order / 3 % 3], "shop.paid", events);
        run
    });
    nodes[0].kill();
    for run in runs.iter().map(|run| run.by(&nodes[1])) {
        assert_eq!(run.outputs(), json!({"n": 1}));
        assert_eq!(count(&run.log(), "interrupt.resolved"), 1);
    }
    let watches = nodes[1].database.postgres().sql("SELECT count(*) FROM throughline.watches");
    assert_eq!(watches, "0");
}
