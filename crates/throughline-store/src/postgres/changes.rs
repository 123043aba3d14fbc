//! A change as the JSON that `commit_batch` takes. Its keys are the names of columns. Lines and
//! summaries go beside it, and it names them by number.

use std::collections::BTreeMap;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use throughline_protocol::{EventId, Position, RunId, SubscriptionId, Timestamp};

use super::database::storable;
use super::texts::Texts;
use super::triggers::{encode_new, encode_queue_write, encode_step};
use crate::{
    Change, Conflict, Delivery, DeliveryAttempt, Erasure, ErrorClass, Expected, Firing, Gap,
    IdempotencyRecord, LaneWrite, Lines, MultiWrite, NewEvent, Origin, RunWrite, SubscriptionWrite,
    Tenant, Write,
};

pub(super) struct Encoded {
    pub json: String,
    pub texts: Texts,
}

impl Encoded {
    pub fn bytes(&self) -> usize {
        self.json.len() + self.texts.bytes()
    }
}

pub(super) fn encode(change: &Change) -> Encoded {
    let mut texts = Texts::default();
    let Change { tenant, time, write, idempotency_record } = change;
    let mut encoded = match write {
        Write::Nothing => json!({"kind": "nothing"}),
        Write::Run(write) => run(write, *time, 0, &mut texts),
        Write::Joint(write) => joint(write, *time, &mut texts),
        Write::Erase(erasure) => erase(erasure, &mut texts),
        Write::PutWorkflow { id, expected_latest, number, revision, triggers } => json!({
            "kind": "put_workflow", "name": storable(id), "expected_latest": expected_latest,
            "revision": {"number": number, "definition": bytea(&revision.definition), "source": bytea(&revision.source)},
            "triggers": triggers.iter().map(encode_new).collect::<Value>(),
        }),
        Write::DeleteWorkflow { id } => json!({"kind": "delete_workflow", "name": storable(id)}),
        Write::StepTrigger(step) => json!({"kind": "step_trigger", "step": encode_step(*step)}),
        Write::AddKey { key, hash, from_environment } => json!({"kind": "add_key", "key": {
            "id": storable(&key.id), "hash": bytea(hash), "name": storable(&key.name), "scopes": key.scopes.to_string(),
            "role": key.role, "sources": storable(&key.sources.join(",")), "from_environment": from_environment,
            "created_at": key.created_at.millis(), "expires_at": key.expires_at.map(Timestamp::millis),
        }}),
        Write::RevokeKey { id } => json!({"kind": "revoke_key", "id": storable(id)}),
        Write::PutEntity { name, settings, keeps_gates } => json!({
            "kind": "put_entity", "name": storable(name), "keeps_gates": keeps_gates,
            "settings": {"public": settings.public, "profile": settings.profile.as_ref().map(bytea),
                         "gates": settings.gates.as_ref().map(bytea), "public_chat": settings.public_chat},
        }),
        Write::PutVar { name, value } => {
            json!({"kind": "put_var", "name": storable(name), "value": bytea(value)})
        }
        Write::DeleteVar { name } => json!({"kind": "delete_var", "name": storable(name)}),
        Write::PutSecret { name, sealed, hosts } => {
            let hosts = hosts.as_ref().map(|hosts| hosts.join(","));
            json!({"kind": "put_secret", "name": storable(name), "sealed": bytea(sealed), "hosts": hosts})
        }
        Write::DeleteSecret { name } => json!({"kind": "delete_secret", "name": storable(name)}),
        Write::Publish { feed, events } => {
            json!({"kind": "publish", "feed": feed.key.0, "entries": entries(events, &mut texts)})
        }
        Write::PruneFeed { through, gaps } => json!({
            "kind": "prune_feed", "through": through, "gaps": gaps.iter().map(|(id, missed)| gap(*id, missed)).collect::<Value>(),
        }),
        Write::Subscription(write) => subscription(write, &mut texts),
        Write::Lane(write) => lane(tenant, write),
        Write::Enqueue { id, deliveries: waiting } => {
            json!({"kind": "enqueue", "key": id.key, "salt": id.salt, "waiting": deliveries(waiting)})
        }
    };
    let queue_writes = change.queue_writes();
    if !queue_writes.is_empty() {
        encoded["queue"] = queue_writes.into_iter().map(encode_queue_write).collect();
    }
    let descendants = write.new_descendants();
    if !descendants.is_empty() {
        let added = descendants.iter().map(|(ancestor, added)| json!({"ancestor": ancestor, "count": added.count, "most": added.most}));
        encoded["descendants"] = added.collect();
    }
    encoded["texts"] = texts.count().into();
    encoded["tenant"] = tenant.key.0.into();
    encoded["time"] = time.millis().into();
    encoded["floor"] = Position::floor_at(*time).0.into();
    if let Some(IdempotencyRecord { slot, request, reply }) = idempotency_record {
        encoded["receipt"] =
            json!({"slot": bytea(slot), "request": bytea(request), "reply": bytea(reply)});
    }
    Encoded { json: encoded.to_string(), texts }
}

/// The inverse of what the functions in `routines/` return.
pub(super) fn conflict(text: &str, tenant: &Tenant) -> Option<Conflict> {
    let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
    let run = || {
        let (key, salt) = rest.split_once(' ')?;
        Some(RunId {
            tenant: tenant.name.clone(),
            key: key.parse().ok()?,
            salt: salt.parse().ok()?,
        })
    };
    Some(match name {
        "receipt" => Conflict::ReceiptTaken,
        "stale" => Conflict::Stale,
        "workflow" => Conflict::SourceIsWorkflow(rest.to_owned()),
        "publisher" => Conflict::SourceIsPublisher(rest.to_owned()),
        "key" => Conflict::EventKeyReused(rest.parse().ok()?),
        "descendants" => Conflict::TooManyDescendants,
        "scope" => Conflict::ScopeBusy(run()?),
        "delivered" => Conflict::Delivered(run()?),
        _ => return None,
    })
}

pub(super) fn bytea(bytes: impl AsRef<[u8]>) -> String {
    let mut text = "\\x".to_owned();
    HEXLOWER.encode_append(bytes.as_ref(), &mut text);
    text
}

fn erase(Erasure { id, version, tombstones }: &Erasure, texts: &mut Texts) -> Value {
    let tombstones = tombstones
        .iter()
        .map(|(at, lines)| json!({"position": at, "text": texts.add(lines.text.clone())}));
    json!({"kind": "erase", "key": id.key, "salt": id.salt, "version": version, "tombstones": tombstones.collect::<Value>()})
}

fn entry(salt: i64, lines: &Lines, texts: &mut Texts) -> Value {
    json!({"salt": salt, "events": lines.events, "text": texts.add(lines.text.clone()), "chat": false})
}

fn run(write: &RunWrite, time: Timestamp, inherited_bytes: usize, texts: &mut Texts) -> Value {
    let RunWrite { id, workflow, progress, lines, elsewhere, .. } = write;
    let mut encoded = json!({"kind": "run", "run": {
        "key": id.key, "salt": id.salt, "status": progress.status, "next_sequence": progress.next_sequence,
        "wake_at": progress.wake_at.map(Timestamp::millis), "calling": progress.calling,
        "ended_at": progress.status.is_terminal().then_some(time.millis()), "version": 0,
        "log_bytes": lines.bytes() + inherited_bytes,
    }});
    if let Some(deferral) = progress.deferred {
        encoded["run"]["deferred_queue"] = deferral.queue.into();
        encoded["run"]["deferred_since"] = deferral.since.millis().into();
        encoded["run"]["deferred_bytes"] = deferral.bytes.into();
    }
    if let Some(parent) = write.new_parent() {
        encoded["parent"] = parent.key.into();
    }
    if let Some(charge) = write.charge {
        encoded["charge"] = json!({"account": charge.account, "amounts": charge.amounts(), "ceilings": charge.ceilings()});
    }
    if let Some(summary) = &write.summary {
        encoded["summary"] = texts.add(summary.as_str().into()).into();
    }
    match write.expected {
        Expected::Version(version) => encoded["run"]["version"] = version.into(),
        Expected::New { revision, scope } => {
            encoded["run"]["workflow"] = workflow.key.0.into();
            encoded["run"]["revision"] = revision.into();
            encoded["run"]["scope"] = scope.map(|scope| bytea(scope.digest)).into();
            if scope.is_some_and(|scope| scope.exclusive) {
                encoded["exclusive"] = true.into();
            }
            if !write.tags.is_empty() {
                encoded["tags"] = write.tags.iter().map(bytea).collect();
            }
        }
    }
    match write.firing {
        Some(Firing::Step(step)) => encoded["step"] = encode_step(step),
        Some(Firing::Delivery(delivery)) => encoded["run"]["delivery"] = bytea(delivery).into(),
        None => {}
    }
    if !elsewhere.calls.is_empty() {
        encoded["run"]["call_numbers"] =
            elsewhere.calls.iter().map(|(call, _)| call.cast_signed()).collect();
        encoded["run"]["call_nodes"] = elsewhere.calls.iter().map(|(_, node)| node.0).collect();
    }
    if !elsewhere.tell.is_empty() {
        encoded["tell"] = elsewhere.tell.iter().map(|node| node.0).collect();
    }
    if !lines.is_empty() {
        let mut entry = entry(id.salt, lines, texts);
        entry["source"] = workflow.key.0.into();
        entry["run"] = id.key.into();
        entry["sequence"] = write.mark().sequence.into();
        encoded["entries"] = vec![entry].into();
    }
    encoded
}

fn joint(
    MultiWrite { events, runs, inheritances, source }: &MultiWrite,
    time: Timestamp,
    texts: &mut Texts,
) -> Value {
    let (mut inherited, mut inherited_bytes) = (Vec::new(), BTreeMap::new());
    for (run, inheritance) in inheritances {
        inherited_bytes.insert(run, inheritance.bytes());
        inherited.extend(inheritance.parts.iter().map(|part| {
            let text = texts.add(part.text.clone());
            json!({"run": run, "position": part.position, "next_sequence": part.next_sequence, "text": text})
        }));
    }
    let mut encoded = json!({"kind": "joint", "inherited": inherited});
    if let Some(id) = source {
        encoded["source"] = json!({"key": id.key, "salt": id.salt});
    }
    encoded["entries"] = entries(events, texts);
    let mut parts = Vec::new();
    for write in runs {
        let mut part =
            run(write, time, inherited_bytes.get(&write.id.key).copied().unwrap_or(0), texts);
        if let (Some(entries), Some(entry)) =
            (encoded["entries"].as_array_mut(), part.pointer_mut("/entries/0"))
        {
            let marks = write.lines.marks(events.iter().map(|event| event.salt));
            if !marks.is_empty() {
                entry["marks"] = json!(marks);
            }
            entries.push(entry.take());
        }
        if !write.elsewhere.tell.is_empty() {
            encoded["tell"] = true.into();
        }
        parts.push(part);
    }
    encoded["runs"] = parts.into();
    encoded
}

fn entries<'a>(events: impl IntoIterator<Item = &'a NewEvent>, texts: &mut Texts) -> Value {
    let mut contents = BTreeMap::new();
    let encode = |NewEvent { source, salt, lines, origin }: &NewEvent| {
        let mut entry = entry(*salt, lines, texts);
        entry["name"] = storable(source).into();
        match origin {
            Origin::Chat => entry["chat"] = true.into(),
            Origin::Notice(audience) => {
                entry["audience_tenant"] = audience.tenant.0.into();
                entry["audience_name"] = storable(&audience.name).into();
                entry["addressee"] = audience.addressee.into();
            }
            Origin::Application { key } => {
                entry["application"] = true.into();
                if let Some(key) = key {
                    entry["key"] = json!({"slot": bytea(key.slot), "request": bytea(key.content)});
                    if *contents.entry(key.slot).or_insert(key.content) != key.content {
                        entry["repeats_another"] = true.into();
                    }
                }
            }
        }
        entry
    };
    events.into_iter().map(encode).collect()
}

fn subscription(
    SubscriptionWrite { row, notice, gap: missed }: &SubscriptionWrite,
    texts: &mut Texts,
) -> Value {
    json!({
        "kind": "subscription", "feed": row.feed.key.0, "cursor": row.lane.cursor, "entries": entries(notice, texts),
        "gaps": missed.iter().map(|missed| gap(row.id, missed)).collect::<Value>(),
        "subscription": {
            "key": row.id.key, "salt": row.id.salt, "feed": row.feed.key.0, "source": row.source.as_ref().map(|source| source.key.0),
            "revision": row.revision, "ended_at": row.ended_at.map(Timestamp::millis), "owner": storable(&row.owner),
            "identity": row.identity.map(bytea), "terms": bytea(&row.terms),
        },
    })
}

fn lane(tenant: &Tenant, write: &LaneWrite) -> Value {
    let LaneWrite { id, state, settled, waiting, attempts, gaps } = write;
    let attempt = |DeliveryAttempt {
                       event,
                       number,
                       redelivery,
                       time,
                       millis,
                       verdict,
                       answer,
                       dead_letter,
                   }: &DeliveryAttempt| {
        json!({
            "tenant": tenant.key.0, "subscription": id.key, "position": event.position, "salt": event.salt, "number": number,
            "redelivery": redelivery, "time": time.millis(), "millis": millis, "verdict": verdict,
            "status_code": answer.ok(), "error_class": answer.err().map(ErrorClass::as_str),
            "event_type": dead_letter.as_ref().map(|(event_type, _)| event_type), "run": dead_letter.as_ref().map(|(_, run)| run),
        })
    };
    json!({
        "kind": "lane", "salt": id.salt, "settled": settled, "waiting": deliveries(waiting),
        "attempts": attempts.iter().map(attempt).collect::<Value>(),
        "gaps": gaps.iter().map(|missed| gap(*id, missed)).collect::<Value>(),
        "lane": {
            "subscription": id.key, "version": state.version, "cursor": state.cursor, "failures": state.failures,
            "resumes": state.resumes, "unanswered": state.unanswered.iter().map(EventId::to_string).collect::<Vec<_>>().join(","),
        },
    })
}

fn deliveries(waiting: &[Delivery]) -> Value {
    let encode = |Delivery { event, redelivery, attempts, due }: &Delivery| json!({"position": event.position, "salt": event.salt, "redelivery": redelivery, "attempts": attempts, "due": due.millis()});
    waiting.iter().map(encode).collect()
}

fn gap(id: SubscriptionId, Gap { reason, cursor, first, last, events }: &Gap) -> Value {
    json!({
        "subscription": id.key, "reason": reason, "cursor": cursor, "events": events,
        "first_position": first.position, "first_salt": first.salt, "last_position": last.position, "last_salt": last.salt,
    })
}
