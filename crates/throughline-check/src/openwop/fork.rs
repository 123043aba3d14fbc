//! Where a fork's copy of its source ends.

use serde_json::{Value, json};

use super::Host;
use super::run::events;
use crate::exchange::Exchange;
use crate::finding::{Outcome, Verdict};

pub async fn prefix_boundary(host: &Host<'_>) -> Verdict {
    host.require_replays()?;
    let run = host.start("conformance-multi-node").await?;
    let source = run.ended().await?;
    let point = events(&source).iter().find(|event| event["type"] == "node.completed");
    let Some(from) = point.and_then(|event| event["sequence"].as_u64()) else {
        return Err(source.finding(Outcome::Blocked, "the run has no `node.completed` to fork at"));
    };
    let fork = run.replay(from).await?.ended().await?;
    let rule = format!("a replay must copy the events below {from}");
    fork.require(below(&fork, from) == below(&source, from), &rule)?;
    let at = events(&fork).iter().find(|event| event["sequence"] == from);
    let rule = "a replay from a `node.completed` must start that node again, and not copy its end";
    fork.require(at.is_some_and(|event| event["type"] != "node.completed"), rule)?;
    Ok("a replay copies the events below `fromSeq`, and does the one at it again")
}

fn below(page: &Exchange, from: u64) -> Vec<Value> {
    let earlier = events(page).iter().filter(|event| event["sequence"].as_u64() < Some(from));
    earlier.map(|event| json!([event["sequence"], event["type"]])).collect()
}
