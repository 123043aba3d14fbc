//! The use cases of triggers: delivering a webhook to one, and listing a workflow's.

use http::{HeaderMap, Method, StatusCode};
use throughline_engine::trigger::{
    DisabledTrigger, EventFilter, Response, TriggerKind, TriggerType,
};
use throughline_protocol::api::AnyJson;
use throughline_protocol::api::workflows::{
    Count, CountReason, Hook, HookReceipt, ListTriggers, Trigger, TriggerList,
};
use throughline_protocol::{ApiError, ErrorCode};
pub use throughline_runtime::MAX_POSTED_BYTES;
use throughline_runtime::{ScheduleCursor, TriggerBacklog, WebhookOutcome, WebhookRequest};
use throughline_store::{TriggerRow, digest};

use crate::throttle::{Peer, Target};
use crate::{Caller, Input, Reply, Service};

/// The parts of a request to a webhook trigger, other than its path and its body.
pub struct HookHead<'a> {
    pub peer: Peer,
    pub method: &'a Method,
    pub headers: &'a HeaderMap,
    pub query: &'a str,
}

pub enum HookReply {
    Receipt(Reply<HookReceipt>),
    /// The trigger's own reply, or the answer to a handshake.
    Response(Response),
}

impl Service {
    /// Takes no key: the trigger's own `verify` decides who may call it. An unknown address and a
    /// wrong signature each count toward throttling the sender.
    pub async fn deliver_hook(
        &self,
        Hook { tenant, workflow, trigger }: &Hook,
        HookHead { peer, method, headers, query }: HookHead<'_>,
        mut input: Input<'_, AnyJson>,
    ) -> Result<HookReply, ApiError> {
        let hook = match self.runtime.webhook_trigger(tenant, workflow, trigger).await {
            Err(error) if error.code == ErrorCode::NotFound => {
                return Err(self.attempt(peer, Target::HookAddress).failed(error).await);
            }
            found => found?,
        };
        if let Some(answer) = hook.screen(method, query)? {
            return Ok(HookReply::Response(answer));
        }
        let address = digest(&[tenant, workflow, trigger].map(|part| part.as_bytes()));
        let mut attempt = self.attempt(peer, Target::HookSecret(address));
        if attempt.is_past_limit()
            && let Some(bytes) = hook.shortest_secret().await?
        {
            attempt.before_checking(bytes).await;
        }
        // The request owns the only copy of the body, so a refusal that is delayed holds no memory.
        let trace = input.trace.take();
        let body = input.read().await.map_err(|error| hook.unread(error))?.bytes().clone();
        let (method, headers, query) = (method.clone(), headers.clone(), query.to_owned());
        let outcome =
            match hook.receive(WebhookRequest { method, headers, query, body, trace }).await {
                Err(error) if error.code == ErrorCode::Unauthenticated => {
                    return Err(attempt.failed(error).await);
                }
                received => received?,
            };
        let receipt = |status, receipt| HookReply::Receipt(Reply::json(status, &receipt));
        let blank = HookReceipt::default();
        Ok(match outcome {
            WebhookOutcome::Started(id) => {
                receipt(StatusCode::ACCEPTED, HookReceipt { run_id: Some(id), ..blank })
            }
            WebhookOutcome::Repeated(id) => receipt(
                StatusCode::OK,
                HookReceipt { run_id: Some(id), duplicate: Some(true), ..blank },
            ),
            WebhookOutcome::Ignored => {
                receipt(StatusCode::OK, HookReceipt { ignored: Some(true), ..blank })
            }
            WebhookOutcome::Response(response) => HookReply::Response(response),
        })
    }

    /// The triggers of a workflow's current revision, the enabled ones first.
    pub async fn list_triggers(&self, caller: &Caller, id: &str) -> Result<TriggerList, ApiError> {
        caller.authorize::<ListTriggers>()?;
        let tenant = caller.tenant();
        let workflow = self.runtime.workflows.current(tenant, id).await?;
        let rows = self.world.store.triggers(tenant, workflow.entity.key).await?;
        let row_of = |name: &str| rows.iter().find(|row| row.name == name);
        let counts = self.runtime.trigger_counts(tenant, &workflow.entity).await?;
        let counts_of = |name: &str| {
            let counts = counts.iter().filter(|row| row.trigger == name).filter_map(|row| {
                let (reason, message) = (CountReason::parse(&row.reason)?, row.message.clone());
                Some(Count { reason, count: row.count, last_at: row.last_at, message })
            });
            counts.collect()
        };
        let describe = |name: &str, kind: TriggerType, enabled| Trigger {
            name: name.to_owned(),
            kind: kind.to_string(),
            enabled,
            counts: counts_of(name),
            ..Trigger::default()
        };
        let mut triggers = Vec::new();
        for enabled in &workflow.plan.triggers {
            let (name, row) = (&enabled.name, row_of(&enabled.name));
            let mut trigger = describe(name, enabled.kind.trigger_type(), true);
            let due = row.and_then(|row| row.due);
            match &enabled.kind {
                TriggerKind::Schedule(schedule) => {
                    let cursor = due.map(|due| ScheduleCursor::of(schedule, due));
                    trigger.waiting = cursor.and_then(|cursor| cursor.waiting);
                    // A waiting time holds the cursor back from later ones that `when` passes over.
                    let due = match trigger.waiting {
                        Some(_) => Some(schedule.next_after(self.world.clock.now())),
                        None => due,
                    };
                    trigger.next_at = Some(due);
                    trigger.next_local_time = Some(due.map(|due| schedule.local_time(due)));
                }
                TriggerKind::Event(filter) => {
                    self.add_backlog(&mut trigger, row, Some(filter)).await?;
                    trigger.caught_up = Some(due.is_none());
                }
                TriggerKind::Webhook(_) => {
                    trigger.url = Some(self.runtime.webhook_url(&tenant.name, id, name));
                }
            }
            triggers.push(trigger);
        }
        for DisabledTrigger { name, kind, filter } in &workflow.plan.disabled_triggers {
            let mut trigger = describe(name, *kind, false);
            if *kind == TriggerType::Event {
                self.add_backlog(&mut trigger, row_of(name), filter.as_ref()).await?;
            }
            triggers.push(trigger);
        }
        Ok(TriggerList { triggers })
    }

    /// An event trigger that has no cursor in the feed is never caught up, and has no count.
    async fn add_backlog(
        &self,
        trigger: &mut Trigger,
        row: Option<&TriggerRow>,
        filter: Option<&EventFilter>,
    ) -> Result<(), ApiError> {
        trigger.caught_up = Some(false);
        if let Some((row, filter)) = row.zip(filter) {
            let backlog = TriggerBacklog::of(&self.world, row, filter).await?;
            trigger.caught_up = Some(backlog.is_empty());
            trigger.backlog = Some(backlog.events);
            trigger.backlog_partial = Some(backlog.is_partial);
            trigger.events_pruned = Some(backlog.is_pruned);
        }
        Ok(())
    }
}
