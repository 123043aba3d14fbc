//! Triggers over HTTP: the address of each webhook, and the list of a workflow's triggers.

use axum::http::{Method, StatusCode};
use throughline_engine::trigger::{Occasion, Trigger};
use throughline_json::{Value, json};
use throughline_protocol::Scope;
use throughline_runtime::{Delivered, HookRequest};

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
    let describe = |Trigger { name, occasion, .. }: &Trigger| {
        let due = rows.iter().find(|row| row.name == *name).and_then(|row| row.due);
        let mut described = json!({"name": name, "type": occasion.kind()});
        match occasion {
            Occasion::Schedule(schedule) => {
                described["next_at"] = json!(due);
                described["next_local_time"] = due.map(|due| schedule.local_time(due)).into();
            }
            Occasion::Event(_) => described["caught_up"] = due.is_none().into(),
            Occasion::Webhook(_) => {
                let path = format!("/hooks/{}/{}/{name}", tenant.name, workflow.entity.name);
                described["url"] = format!("{}{path}", world.publisher.base_url()).into();
            }
        }
        described
    };
    Ok(Reply::ok(
        &json!({"triggers": workflow.plan.triggers.iter().map(describe).collect::<Value>()}),
    ))
}
