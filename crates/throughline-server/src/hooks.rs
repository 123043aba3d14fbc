//! Triggers over HTTP: the address of each webhook, and the list of a workflow's triggers.

use axum::http::{Method, StatusCode};
use throughline_engine::trigger::{
    DisabledTrigger, EventFilter, Trigger, TriggerKind, TriggerType,
};
use throughline_json::{Value, json};
use throughline_platform::World;
use throughline_protocol::{ApiError, ErrorCode, Scope};
use throughline_runtime::{TriggerBacklog, WebhookOutcome, WebhookRequest};
use throughline_store::{StoreError, TriggerRow, digest};

use crate::reply::{HttpResult, Reply};
use crate::request::ApiRequest;
use crate::throttle::Target;

/// Takes no key. The trigger's own `verify` decides who may call it.
pub(crate) async fn receive(method: Method, request: ApiRequest) -> HttpResult {
    Ok(match deliver(method, &request).await? {
        WebhookOutcome::Started(run) => Reply::json(StatusCode::ACCEPTED, &json!({"runId": run})),
        WebhookOutcome::Repeated(run) => Reply::ok(&json!({"runId": run, "duplicate": true})),
        WebhookOutcome::Ignored => Reply::ok(&json!({"ignored": true})),
    })
}

async fn deliver(method: Method, request: &ApiRequest) -> Result<WebhookOutcome, ApiError> {
    let (app, address) = (&request.app, [1, 2, 3].map(|index| request.segment(index)));
    let hook = match app.runtime.webhook_trigger(&address[0], &address[1], &address[2]).await {
        Err(error) if error.code == ErrorCode::NotFound => {
            return Err(app.attempt(request.peer, Target::HookAddress).failed(error).await);
        }
        found => found?,
    };
    let target = Target::HookSecret(digest(&address.each_ref().map(|part| part.as_bytes())));
    let mut attempt = app.attempt(request.peer, target);
    if attempt.is_past_limit()
        && let Some(bytes) = hook.shortest_secret().await?
    {
        attempt.before_checking(bytes).await;
    }
    // Only the request holds the body, so a refusal that is held back takes no room.
    let (query, body) = (request.raw_query().to_owned(), request.payload().await?.bytes().clone());
    let request = WebhookRequest {
        method,
        headers: request.headers.clone(),
        query,
        body,
        trace: request.trace(),
    };
    match hook.receive(request).await {
        Err(error) if error.code == ErrorCode::Unauthenticated => Err(attempt.failed(error).await),
        received => received,
    }
}

pub(crate) async fn list(request: ApiRequest) -> HttpResult {
    let caller = request.authorize(Scope::ManifestRead).await?;
    let (tenant, world) = (caller.tenant(), &request.app.world);
    let workflow = request.app.runtime.workflows.current(tenant, &request.segment(2)).await?;
    let rows = world.store.triggers(tenant, workflow.entity.key).await?;
    let row = |name: &str| rows.iter().find(|row| row.name == name);
    let mut listed = Vec::new();
    for Trigger { name, occasion, .. } in &workflow.plan.triggers {
        let due = row(name).and_then(|row| row.due);
        let mut described = json!({"name": name, "type": occasion.kind(), "enabled": true});
        match occasion {
            TriggerKind::Schedule(schedule) => {
                described["next_at"] = json!(due);
                described["next_local_time"] = due.map(|due| schedule.local_time(due)).into();
            }
            TriggerKind::Event(filter) => {
                add_backlog(&mut described, world, row(name).zip(Some(filter))).await?;
                described["caught_up"] = due.is_none().into();
            }
            TriggerKind::Webhook(_) => {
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
    let backlog = TriggerBacklog::of(world, row, filter).await?;
    described["caught_up"] = backlog.is_empty().into();
    described["backlog"] = backlog.events.into();
    described["backlog_partial"] = backlog.is_partial.into();
    described["events_pruned"] = backlog.is_pruned.into();
    Ok(())
}
