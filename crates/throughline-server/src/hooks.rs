//! Triggers over HTTP: the address of each webhook, and the list of a workflow's triggers.

use axum::http::{Method, StatusCode};
use throughline_engine::trigger::{DisabledTrigger, EventFilter, Occasion, Trigger, TriggerType};
use throughline_feed::World;
use throughline_json::{Value, json};
use throughline_protocol::Scope;
use throughline_runtime::{Backlog, Delivered, HookRequest};
use throughline_store::{StoreError, TriggerRow};

use crate::call::Call;
use crate::reply::{Answer, Reply};

/// Takes no key. The trigger's own `verify` decides who may call it.
pub(crate) async fn receive(method: Method, call: Call) -> Answer {
    let hook = call.app.runtime.hook(&call.segment(1), &call.segment(2), &call.segment(3)).await?;
    let payload = call.payload().await?;
    let (query, body) = (call.raw_query().to_owned(), payload.bytes().clone());
    let request =
        HookRequest { method, headers: call.headers.clone(), query, body, trace: call.trace() };
    Ok(match hook.receive(request).await? {
        Delivered::Started(run) => Reply::json(StatusCode::ACCEPTED, &json!({"runId": run})),
        Delivered::Repeated(run) => Reply::ok(&json!({"runId": run, "duplicate": true})),
        Delivered::Ignored => Reply::ok(&json!({"ignored": true})),
    })
}

pub(crate) async fn list(call: Call) -> Answer {
    let caller = call.authorize(Scope::ManifestRead).await?;
    let (tenant, world) = (caller.tenant(), &call.app.world);
    let workflow = call.app.runtime.workflows.current(tenant, &call.segment(2)).await?;
    let rows = world.store.triggers(tenant, workflow.entity.key).await?;
    let row = |name: &str| rows.iter().find(|row| row.name == name);
    let mut listed = Vec::new();
    for Trigger { name, occasion, .. } in &workflow.plan.triggers {
        let due = row(name).and_then(|row| row.due);
        let mut described = json!({"name": name, "type": occasion.kind(), "enabled": true});
        match occasion {
            Occasion::Schedule(schedule) => {
                described["next_at"] = json!(due);
                described["next_local_time"] = due.map(|due| schedule.local_time(due)).into();
            }
            Occasion::Event(filter) => {
                add_backlog(&mut described, world, row(name).zip(Some(filter))).await?;
                described["caught_up"] = due.is_none().into();
            }
            Occasion::Webhook(_) => {
                let path = format!("/hooks/{}/{}/{name}", tenant.name, workflow.entity.name);
                described["url"] = format!("{}{path}", world.publisher.base_url()).into();
            }
        }
        listed.push(described);
    }
    for DisabledTrigger { name, kind, filter } in &workflow.plan.disabled_triggers {
        let mut described = json!({"name": name, "type": kind, "enabled": false});
        if *kind == TriggerType::Event {
            add_backlog(&mut described, world, row(name).zip(filter.as_ref())).await?;
        }
        listed.push(described);
    }
    Ok(Reply::ok(&json!({"triggers": listed})))
}

/// A trigger that has no place in the feed is never caught up, and has no count.
async fn add_backlog(
    described: &mut Value,
    world: &World,
    place: Option<(&TriggerRow, &EventFilter)>,
) -> Result<(), StoreError> {
    described["caught_up"] = false.into();
    let Some((row, filter)) = place else { return Ok(()) };
    let backlog = Backlog::of(world, row, filter).await?;
    described["caught_up"] = backlog.is_empty().into();
    described["backlog"] = backlog.events.into();
    described["backlog_partial"] = backlog.is_partial.into();
    described["events_pruned"] = backlog.is_pruned.into();
    Ok(())
}
