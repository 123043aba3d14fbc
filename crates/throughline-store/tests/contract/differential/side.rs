//! Performs operations on one store, and writes its answers as text.

use std::sync::Arc;

use proptest::sample::Index;
use throughline_protocol::{EventId, Position, Spending};
use throughline_store::*;

use super::operation::*;
use crate::subscriptions::{Subscriber, attempt, gap, retry};
use crate::support::*;

const ALL: usize = 1000;

pub struct Side {
    /// Each with the ids of the events that it has published.
    tenants: Vec<(Client, Vec<EventId>)>,
}

impl Side {
    pub async fn on(store: &Arc<dyn Store>) -> Self {
        let mut tenants = Vec::new();
        for number in 0..TENANTS {
            let client = Client::of(store, &format!("tenant{number}")).await;
            let first = client.events::<1>().await.to_vec();
            tenants.push((client, first));
        }
        Self { tenants }
    }

    pub async fn perform(&mut self, tenant: usize, operation: &Operation) -> String {
        let (client, events) = &mut self.tenants[tenant];
        match operation {
            Operation::Commit(time, slot, edit) => {
                let write = write(client, events, *time, edit).await;
                let idempotency_record = slot.map(idempotency_record);
                let change = Change { time: at(*time), idempotency_record, ..client.change(write) };
                let outcome = client.store.commit(change).await;
                assert!(!matches!(outcome, Err(CommitError::Store(_))), "{outcome:?}");
                events.extend(outcome.iter().flat_map(|committed| &committed.events));
                format!("{outcome:?}")
            }
            Operation::Read { streams, after, limit } => {
                let mut wanted = Vec::new();
                for reading in streams {
                    wanted.push(match reading {
                        Reading::Tenant => Stream::Tenant,
                        Reading::Published => Stream::Published,
                        Reading::Source(name) => Stream::Source(client.entity(name).await.key),
                        Reading::Run(key) => Stream::Run(own(client, *key)),
                    });
                }
                format!("{:?}", client.page(&wanted, after.get(events).position, *limit).await)
            }
            Operation::Expire(what, cutoff) => {
                let expired = client.store.expired_entries(&client.tenant, at(*cutoff), 5).await;
                format!("{expired:?} {:?}", client.store.prune(*what, at(*cutoff), ALL).await)
            }
        }
    }

    /// All that can be read about a tenant.
    pub async fn contents(&self, tenant: usize) -> Vec<String> {
        let client = &self.tenants[tenant].0;
        let Client { store, tenant } = client;
        // Two tenants' positions may coincide on one database and not on the other.
        let mut live = store.subscriptions(SubscriptionFilter::Live, 0, ALL).await.unwrap();
        live.retain(|row| row.tenant == *tenant);
        let mut texts = vec![
            format!("{:?}", client.page(&[Stream::Tenant], Position::START, ALL).await),
            format!("{:?}", store.head(tenant).await),
            format!("{:?}", store.entities(tenant, "", ALL).await),
            format!("{:?}", store.workflows(tenant, 0, "", ALL).await),
            format!("{:?}", store.keys(tenant, KeyFilter::default(), ALL).await),
            format!("{:?}", store.runs(tenant, RunFilter::default(), ALL).await),
            format!("{:?}", store.timers((at(-1), 0), ALL).await),
            format!("{live:?}"),
        ];
        for name in NAMES {
            texts.push(format!("{:?}", store.secret(tenant.key, name).await));
            // A trigger's key is the database's choice.
            let rows = triggers(client, name).await.into_iter();
            texts.push(format!(
                "{:?}",
                Vec::from_iter(rows.map(|row| TriggerRow { key: 0, ..row }))
            ));
        }
        for slot in 0..SLOTS {
            texts.push(format!("{:?}", client.idempotency_record(slot).await));
        }
        for key in 1..=RUNS {
            let id = client.run("flow", own(client, key)).await.id;
            for from in
                [0, 1, 3].map(LogStart::Sequence).into_iter().chain([LogStart::After(Position(2))])
            {
                texts.push(format!("{:?}", store.run_log(tenant, &id, from).await));
            }
            texts.push(format!("{:?}", store.run_summary(tenant, &id).await));
        }
        for account in 0..2 {
            texts.push(format!("{:?}", store.spent(tenant, account).await));
        }
        let places = store.contended_queue_entries().await.unwrap().into_iter();
        let places = places.filter(|place| place.tenant == *tenant);
        texts.extend(places.map(|it| format!("{} {:?} {:?}", it.run, it.stage, it.awaited_by)));
        for queue in 0..QUEUES {
            let after = (at(0), own(client, 2));
            texts.push(format!("{:?}", store.deferred_runs(tenant, queue, after, 3).await));
        }
        for key in 1..=SUBSCRIPTIONS {
            let reader = subscriber(client, key).await;
            let kept = (reader.waiting().await, reader.attempts().await, reader.gaps().await);
            texts.push(format!("{:?} {kept:?}", reader.read().await));
        }
        texts
    }
}

/// Runs and subscriptions have keys that no other tenant's have.
fn own(client: &Client, key: i64) -> i64 {
    key + if client.tenant.name.ends_with('0') { 0 } else { 100 }
}

/// The subscription as it is stored, or else a draft of it.
async fn subscriber(client: &Client, key: i64) -> Subscriber {
    let mut subscriber = Subscriber::draft(client, own(client, key)).await;
    if let Some(row) = subscriber.read().await {
        subscriber.row = row;
    }
    subscriber
}

async fn triggers(client: &Client, workflow: &str) -> Vec<TriggerRow> {
    client.store.triggers(&client.tenant, client.entity(workflow).await.key).await.unwrap()
}

fn new_trigger((number, awaiting): (usize, &Awaiting)) -> NewTrigger {
    let (config_digest, awaits) = match *awaiting {
        Awaiting::Second(second) => (digest(&[]), Awaits::Time(at(second))),
        Awaiting::Events(source) => {
            (digest(&[source.unwrap_or("*").as_bytes()]), Awaits::Events(source.map(Into::into)))
        }
        Awaiting::Disabled(source) => {
            (digest(&[source.unwrap_or("*").as_bytes()]), Awaits::Disabled(source.map(Into::into)))
        }
    };
    NewTrigger { name: format!("trigger{number}"), config_digest, awaits }
}

async fn write(client: &Client, events: &[EventId], time: i64, edit: &Edit) -> Write {
    let pick = |index: &Index| *index.get(events);
    match edit {
        Edit::Publish(list) => {
            let key =
                |(slot, content)| EventKey { slot: [slot + SLOTS; 16], content: [content; 16] };
            let event = |&(source, slot): &(_, Option<_>)| NewEvent {
                origin: Origin::Application { key: slot.map(key) },
                ..app_event(source, AWKWARD)
            };
            client.publication(list.iter().map(event).collect::<Vec<_>>())
        }
        Edit::PutWorkflow { name, stale, triggers } => {
            let head = client.store.workflow(&client.tenant, name).await.unwrap();
            let latest = head.map(|head| head.latest);
            let number = latest.unwrap_or(0) + 1;
            let expected_latest = if *stale { Some(number) } else { latest };
            Write::PutWorkflow {
                id: (*name).into(),
                expected_latest,
                number,
                revision: revision(AWKWARD),
                triggers: triggers.iter().enumerate().map(new_trigger).collect(),
            }
        }
        Edit::DeleteWorkflow(name) => Write::DeleteWorkflow { id: (*name).into() },
        Edit::AdvanceTrigger { workflow, trigger, event, time } => {
            let rows = triggers(client, workflow).await;
            if rows.is_empty() {
                return Write::Nothing;
            }
            let mut row = trigger.get(&rows).clone();
            Write::AdvanceTrigger(row.advance(match row.cursor {
                TriggerCursor::Time(_) => TriggerCursor::Time(at(*time)),
                TriggerCursor::Feed(stream, from) => {
                    TriggerCursor::Feed(stream, from.max(pick(event).position))
                }
            }))
        }
        &Edit::Secret(name, Some(byte)) => Write::PutSecret {
            name: name.into(),
            sealed: vec![byte],
            hosts: (byte % 2 == 0).then(|| vec![format!("h{byte}")]),
        },
        &Edit::Secret(name, None) => Write::DeleteSecret { name: name.into() },
        &Edit::AddKey { id, hash, from_environment } => {
            let key = client.key(&format!("key{}", own(client, id.into())), "ann");
            Write::AddKey { key, hash: [hash; 32], from_environment }
        }
        &Edit::RevokeKey(id) => Write::RevokeKey { id: format!("key{}", own(client, id.into())) },
        Edit::Run(edit) => run_write(client, edit).await,
        &Edit::Subscribe { key, stale, identity, ends, notice } => {
            let mut row = subscriber(client, key).await.row;
            row.revision += u32::from(stale);
            row.identity = identity.map(|identity| [identity; 16]);
            row.ended_at = row.ended_at.or(ends.then(|| at(time)));
            let audience = Audience {
                tenant: client.tenant.key,
                name: "ann".into(),
                addressee: Some(row.id.key),
            };
            let notice = notice.then(|| NewEvent {
                origin: Origin::Notice(audience),
                ..app_event("orders", "{}")
            });
            let missed =
                Missed { reason: GapReason::Ended, cursor: Position::START, events: vec![] };
            let abandoned = ends.then_some(Abandoned { missed, through: Position::START });
            let (notices, predecessors) = (Vec::from_iter(notice), Vec::new());
            Write::Subscription(Box::new(SubscriptionWrite {
                row,
                notices,
                abandoned,
                predecessors,
            }))
        }
        Edit::Lane { key, stale, event, settles, waits } => {
            let (subscriber, event) = (subscriber(client, *key).await, pick(event));
            let settled = subscriber.pending_deliveries(usize::from(*settles), 0).await.first;
            subscriber.delivery_write(|write| {
                write.state.version += u32::from(*stale);
                write.state.cursor = event.position;
                write.settled = settled.iter().map(|(key, _)| *key).collect();
                write.waiting.extend(waits.map(|due| retry(event, due)));
                let outcome = match (waits, settles) {
                    (Some(_), _) => AttemptOutcome::Failed,
                    (None, false) => AttemptOutcome::Undeliverable,
                    (None, true) => AttemptOutcome::Delivered,
                };
                if outcome == AttemptOutcome::Undeliverable {
                    write.outcomes.missed.push(Missed::one(GapReason::Undeliverable, event));
                }
                write.outcomes.attempts.push(DeliveryAttempt {
                    time: at(time),
                    redelivery: outcome == AttemptOutcome::Delivered,
                    ..attempt(event, outcome)
                });
            })
        }
        Edit::Enqueue { key, event, due } => {
            let id = subscriber(client, *key).await.row.id;
            Write::Enqueue { id, deliveries: vec![retry(pick(event), *due)] }
        }
        Edit::PruneFeed { through, missed_by } => {
            let mut gaps = Vec::new();
            if let Some(key) = missed_by {
                let missed = Gap { cursor: Position::START, ..gap(pick(through)) };
                gaps.push((subscriber(client, *key).await.row.id, missed));
            }
            Write::PruneFeed { through: pick(through).position, gaps, notices: Vec::new() }
        }
    }
}

async fn run_write(client: &Client, edit: &RunEdit) -> Write {
    let mut run = client.run("flow", own(client, edit.key)).await;
    let scope = edit.scope.map(|exclusive| RunScope { digest: [1; 16], exclusive });
    run.expected = Expected::New { revision: 1, scope };
    run.queueing = edit.limits.map(|(key_digest, per_key, total)| {
        Queueing::Join(
            ConcurrencyLimits { key_digest: [key_digest; 16], per_key, total },
            Vec::from_iter(edit.extras.parent.map(|(key, _)| own(client, key))),
        )
    });
    // A run that has ended takes no further change.
    if let Some(row) = run.row().await.filter(|row| !row.progress.status.is_terminal()) {
        run.expected = Expected::Version(row.version + u32::from(edit.stale));
        (run.progress, run.queueing) = (row.progress, None);
    }
    if edit.status.is_terminal() {
        run.queueing = Some(Queueing::Leave);
    }
    (run.progress.status, run.progress.wake_at) = (edit.status, edit.wake_at.map(at));
    let RunExtras { deferred, summary, parent, inherited } = &edit.extras;
    run.progress.deferred =
        deferred.map(|(queue, since)| Deferral { queue, since: at(since), bytes: 9 });
    run.summary = summary.map(|number| format!("{number} {AWKWARD}"));
    run.parent =
        parent.map(|(key, max_descendants)| Parent { key: own(client, key), max_descendants });

    run.charge = parent.map(|(_, most)| Charge {
        account: edit.key % 2,
        added: Spending { tokens: edit.records.len() as u64, retries: 0, steps: 1 },
        limit: Spending { tokens: 2 * u64::from(most), ..Spending::UNLIMITED },
    });

    let record = |is_private: &bool| if *is_private { private("1") } else { event(AWKWARD) };
    let records: Vec<_> = edit.records.iter().map(record).collect();
    let (Some(inherited), Expected::New { scope: None, .. }) = (inherited, run.expected) else {
        return run.change(&records).write;
    };
    let mut inheritance = Inheritance::default();
    for (time, is_private) in inherited {
        inheritance.push(at(*time), &Records::from_iter([record(is_private)]));
        run.progress.next_sequence += u32::from(!is_private);
    }
    let (runs, inheritances) = (vec![part(&mut run, &records)], vec![(run.id.key, inheritance)]);
    Write::Multi(MultiWrite { runs, inheritances, ..MultiWrite::default() })
}
