//! A run's log: its era, its events' shape, and polling.

use super::{Host, event_types};
use crate::finding::Verdict;

const ERA_KEY: &str = "eventLogSchemaVersion";

pub async fn era_key(host: &Host<'_>) -> Verdict {
    host.advertised("eventLog")?;
    let discovery = host.discovery()?;
    discovery
        .require(discovery.json[ERA_KEY] == 3, "discovery's `eventLogSchemaVersion` must be 3")?;
    let snapshot = host.finished().await?.snapshot().await?;
    snapshot
        .require(snapshot.json[ERA_KEY] == 3, "a new run's `eventLogSchemaVersion` must be 3")?;
    Ok("discovery and a new run are of era 3")
}

pub async fn era_stamp(host: &Host<'_>) -> Verdict {
    host.advertised("eventLog")?;
    let advertised = &host.discovery()?.json[ERA_KEY];
    let snapshot = host.finished().await?.snapshot().await?;
    let rule = format!("a new run must carry the advertised era, which is {advertised}");
    snapshot.require(advertised.is_u64() && snapshot.json[ERA_KEY] == *advertised, &rule)?;
    Ok("a new run carries the advertised era")
}

pub async fn closed_events(host: &Host<'_>) -> Verdict {
    const REQUIRED: &str = "eventId runId type payload timestamp sequence schemaVersion";
    host.advertised("eventLog")?;
    let (run, extensions) = (host.finished().await?, &host.discovery()?.json["extensions"]);
    let page = run.poll(None).await?;
    let (events, mut previous) = (page.list("events")?, None);
    page.require(!events.is_empty(), "a completed run must have events")?;
    for event in events {
        page.require_closed("an event", event, REQUIRED, "nodeId engineVersion causationId")?;
        let text = |name: &str| event[name].as_str().unwrap_or_default();
        let (id, kind) = (text("eventId"), text("type"));
        let is_unreserved = |byte: u8| byte.is_ascii_alphanumeric() || b"._~-".contains(&byte);
        let rules = [
            ("eventId", (16..=128).contains(&id.len()) && id.bytes().all(is_unreserved)),
            ("runId", text("runId") == run.id),
            ("timestamp", text("timestamp").parse::<jiff::Timestamp>().is_ok()),
            ("schemaVersion", event["schemaVersion"].as_u64() >= Some(1)),
        ];
        for (name, holds) in rules {
            page.require(holds, &format!("an event's `{name}` is not valid: {}", event[name]))?;
        }
        let rule = format!("`{kind}` is neither registered nor of an advertised vendor");
        page.require(event_types::is_allowed(kind, extensions), &rule)?;
        let sequence = event["sequence"].as_u64();
        page.require(sequence > previous, "`sequence` must rise from one event to the next")?;
        previous = sequence;
    }
    Ok("each event is closed, of a known type and in order")
}

pub async fn poll_cursor(host: &Host<'_>) -> Verdict {
    host.advertised("eventLog")?;
    let run = host.finished().await?;
    let whole = run.poll(None).await?;
    let (page, all) = (&whole.json, whole.list("events")?);
    whole.require_closed("a poll", page, "runId events lastSequence status isTerminal", "")?;
    let starts_at_zero = all.first().is_some_and(|first| first["sequence"] == 0);
    whole.require(starts_at_zero, "a poll with no cursor must start at sequence 0")?;
    let is_final = page["isTerminal"] == true && page["status"] == "completed";
    whole.require(is_final, "a poll of a completed run must say so")?;

    let last = all.last().and_then(|event| event["sequence"].as_u64()).unwrap_or_default();
    for after in [0, last, last.saturating_add(1000)] {
        let rest = run.poll(Some(after)).await?;
        let expected = all.iter().filter(|event| event["sequence"].as_u64() > Some(after));
        let rule = "a poll must give exactly the events above `afterSequence`";
        rest.require(rest.list("events")?.iter().eq(expected), rule)?;
        let rule = "`lastSequence` must be the highest sequence in the log";
        rest.require(rest.json["lastSequence"] == last, rule)?;
    }
    Ok("`afterSequence` is exclusive, and past the end is 200 and empty")
}
