//! What `inputMapping` gives to a child run.

use super::Host;
use super::run::events_of;
use crate::exchange::Exchange;
use crate::finding::{Finding, ProbeResult, Verdict};

const MAPPED: &str = "conformance-subworkflow-input-mapping";
const UNSET: &str = "conformance-subworkflow-input-mapping-no-default";
const VARIABLE: &str = "receivedPrdId";

/// The snapshot of the child that a run of this fixture has completed.
async fn child_of(host: &Host<'_>, fixture: &str) -> ProbeResult<Exchange> {
    if host.advertised("subWorkflow/inputMapping")? != true {
        return Err(Finding::inapplicable("`subWorkflow.inputMapping` is not true"));
    }
    let parent = host.start(fixture).await?;
    let log = parent.ended().await?;
    let step = events_of(&log, "node.completed", "subwf-call").pop();
    let id = step.and_then(|step| step["payload"]["outputs"]["childRunId"].as_str());
    let id = id.ok_or_else(|| log.fail("the node must complete with `outputs.childRunId`"))?;
    let child = parent.named(id).snapshot().await?;
    child.require(child.json["status"] == "completed", "the child must have completed")?;
    Ok(child)
}

async fn seeded<'h>(host: &'h Host<'_>) -> ProbeResult<&'h Exchange> {
    host.seeded.get_or_init(|| child_of(host, MAPPED)).await.as_ref().map_err(Finding::clone)
}

pub async fn seeds(host: &Host<'_>) -> Verdict {
    let child = seeded(host).await?;
    let is_set = !child.json["variables"][VARIABLE].is_null();
    child.require(is_set, "the mapped variable must be set in the child")?;
    Ok("the child has the mapped variable")
}

pub async fn overrides(host: &Host<'_>) -> Verdict {
    let child = seeded(host).await?;
    let is_the_parents = child.json["variables"][VARIABLE] == "prd-1";
    child.require(is_the_parents, "the parent's value must replace the child's default")?;
    Ok("the parent's value replaces the child's default")
}

pub async fn leaves_unset(host: &Host<'_>) -> Verdict {
    let child = child_of(host, UNSET).await?;
    let is_untouched = child.json["variables"].get(VARIABLE).is_none_or(|own| own == "baked-in");
    child
        .require(is_untouched, "an unset variable must leave the child's absent or its default")?;
    Ok("an unset variable maps to nothing, and not to null")
}
