//! Encodes a change as the JSON that the routine `commit_batch` takes.
//!
//! A frequent write is a `kind` that has a routine of its own, and its keys are the names of
//! columns. A rare write is a list of [`Statement`]s. Log records and summaries travel beside the
//! JSON, which refers to them by number.

use std::collections::BTreeMap;

use data_encoding::HEXLOWER;
use serde_json::{Value, json};
use throughline_protocol::{Position, Timestamp};

use super::database::storable;
use super::statement::Context;
use super::texts::Texts;
use super::triggers::{add_counts, encode_advance, encode_queue_write, replace_triggers};
use super::{catalog, deliveries, files, search, settings, shared_state, subscriptions, watches};
use crate::{
    Change, Conflict, Erasure, Expected, Firing, IdempotencyRecord, MultiWrite, NewDescendants,
    NewEvent, NodeId, Origin, Records, RunWrite, Tenant, Write,
};

#[derive(Default)]
pub(super) struct Encoded {
    pub json: String,
    pub texts: Texts,
    /// For each statement, what it means if that finds no row.
    conflicts: Vec<Option<Conflict>>,
}

impl Encoded {
    pub fn new(change: &Change, node: NodeId) -> Self {
        let Change { tenant, time, write, .. } = change;
        let mut encoded = Self::default();
        let mut json = encoded.write(write, Context { tenant: tenant.key, time: *time, node });
        json["texts"] = encoded.texts.count().into();
        add_common_keys(&mut json, change);
        Self { json: json.to_string(), ..encoded }
    }

    pub fn bytes(&self) -> usize {
        self.json.len() + self.texts.bytes()
    }

    fn write(&mut self, write: &Write, context: Context) -> Value {
        let texts = &mut self.texts;
        let statements = match write {
            Write::Run(write) => return run(write, context.time, 0, texts),
            Write::Multi(write) => return multi_write(write, context.time, texts),
            Write::Erase(erasure) => return erase(erasure, texts),
            Write::Deliveries(write) => return deliveries::encode_write(context, write, texts),
            Write::Outcomes { id, outcomes } => {
                return deliveries::encode_outcomes(context, *id, outcomes);
            }
            Write::FileChunk(chunk) => return files::encode_chunk(chunk, texts),
            Write::Publish { events, .. } => {
                return json!({"kind": "publish", "entries": entries(events, texts)});
            }
            Write::AdvanceTrigger(advance) => {
                return json!({"kind": "advance_trigger", "advance": encode_advance(*advance)});
            }
            Write::AdvanceIndex(advance) => return watches::encode_advance(advance),
            Write::PruneFeed { through, gaps, notices } => {
                let gaps = gaps.iter().map(|(id, gap)| deliveries::encode_gap(*id, gap));
                let (gaps, entries) = (Value::from_iter(gaps), entries(notices, texts));
                return json!({"kind": "prune_feed", "through": through, "gaps": gaps, "entries": entries});
            }

            Write::Nothing => Vec::new(),
            Write::PutWorkflow { id, expected_latest, number, revision, triggers } => {
                let mut put =
                    catalog::put_workflow(context, id, *expected_latest, *number, revision);
                put.extend(replace_triggers(context, id, *number, triggers));
                put
            }
            Write::DeleteWorkflow { id } => catalog::delete_workflow(context, id),
            Write::AddKey { key, hash, from_environment } => {
                catalog::add_key(context, key, hash, *from_environment)
            }
            Write::RevokeKey { id } => vec![catalog::revoke_key(context, id)],
            Write::PutEntity { name, settings, keeps_gates } => {
                vec![catalog::put_entity(context, name, settings, *keeps_gates)]
            }
            Write::PutVar { name, value } => vec![settings::put_var(context, name, value)],
            Write::DeleteVar { name } => vec![settings::delete_var(context, name)],
            Write::PutSecret { name, sealed, hosts } => {
                vec![settings::put_secret(context, name, sealed, hosts.as_deref())]
            }
            Write::DeleteSecret { name } => vec![settings::delete_secret(context, name)],
            Write::TriggerCounts(write) => add_counts(context, write),
            Write::AddSearchBlock(block) => search::add_block(context, block),
            Write::DiscardFile(id) => vec![files::discard(context, *id)],
            Write::PutSharedState { key, state } => vec![shared_state::put(context, *key, state)],
            Write::Subscription(write) => subscriptions::put(context, write),
            Write::Enqueue { id, deliveries } => {
                vec![deliveries::enqueue(context, *id, deliveries)]
            }
            Write::Recover { id, range } => vec![deliveries::recover(context, *id, range)],
        };
        let mut json = json!({"kind": "statements", "statements": statements});
        if let Write::Subscription(write) = write {
            json["entries"] = entries(&write.notices, texts);
        }
        self.conflicts = statements.into_iter().map(|statement| statement.conflict).collect();
        json
    }

    /// Decodes the conflict that a routine returned: a name, and for some names what it is about.
    pub fn conflict(&self, code: &str, tenant: &Tenant) -> Option<Conflict> {
        let (name, rest) = code.split_once(' ').unwrap_or((code, ""));
        let run = || {
            let (key, salt) = rest.split_once(' ')?;
            Some(tenant.run_id(key.parse().ok()?, salt.parse().ok()?))
        };
        Some(match name {
            "statement" => self.conflicts.get(rest.parse::<usize>().ok()?)?.clone()?,
            "receipt" => Conflict::IdempotencyKeyTaken,
            "stale" => Conflict::Stale,
            "workflow" => Conflict::SourceIsWorkflow(rest.to_owned()),
            "key" => Conflict::EventKeyReused(rest.parse().ok()?),
            "descendants" => Conflict::TooManyDescendants,
            "scope" => Conflict::ScopeBusy(run()?),
            "delivered" => Conflict::Delivered(run()?),
            _ => return None,
        })
    }
}

/// Adds what `apply_batch` reads of a change of any kind.
fn add_common_keys(encoded: &mut Value, change: &Change) {
    let Change { tenant, time, write, idempotency_record } = change;
    if change.feed().key != tenant.key {
        encoded["feed"] = change.feed().key.0.into();
    }
    if write.changes_catalog() {
        encoded["changes_catalog"] = true.into();
    }
    if matches!(write, Write::Subscription(_) | Write::Enqueue { .. } | Write::Recover { .. })
        || write.runs().iter().any(|run| !run.remote_calls.notify_nodes.is_empty())
    {
        encoded["nudges"] = true.into();
    }
    let queue_writes = change.queue_writes();
    if !queue_writes.is_empty() {
        encoded["queue"] = queue_writes.into_iter().map(encode_queue_write).collect();
    }
    let descendants = write.new_descendants();
    if !descendants.is_empty() {
        let encode = |(ancestor, NewDescendants { count, limit })| json!({"ancestor": ancestor, "count": count, "max_count": limit});
        encoded["descendants"] = descendants.into_iter().map(encode).collect();
    }
    encoded["tenant"] = tenant.key.0.into();
    encoded["time"] = time.millis().into();
    encoded["floor"] = Position::floor_at(*time).0.into();
    if let Some(IdempotencyRecord { slot, request, reply }) = idempotency_record {
        encoded["receipt"] =
            json!({"slot": bytea(slot), "request": bytea(request), "reply": bytea(reply)});
    }
}

pub(super) fn bytea(bytes: impl AsRef<[u8]>) -> String {
    let mut text = "\\x".to_owned();
    HEXLOWER.encode_append(bytes.as_ref(), &mut text);
    text
}

fn erase(Erasure { id, version, tombstones }: &Erasure, texts: &mut Texts) -> Value {
    let tombstones = tombstones
        .iter()
        .map(|(at, records)| json!({"position": at, "text": texts.add(records.text.clone())}));
    json!({"kind": "erase", "key": id.key, "salt": id.salt, "version": version, "tombstones": tombstones.collect::<Value>()})
}

fn entry(salt: i64, records: &Records, texts: &mut Texts) -> Value {
    json!({"salt": salt, "events": records.events, "text": texts.add(records.text.clone()), "chat": false})
}

fn run(write: &RunWrite, time: Timestamp, inherited_bytes: usize, texts: &mut Texts) -> Value {
    let RunWrite { id, workflow, progress, records, remote_calls, .. } = write;
    let mut encoded = json!({"kind": "run", "run": {
        "key": id.key, "salt": id.salt, "status": progress.status, "next_sequence": progress.next_sequence,
        "wake_at": progress.wake_at.map(Timestamp::millis), "calling": progress.calling,
        "ended_at": progress.status.is_terminal().then_some(time.millis()), "version": 0,
        "log_bytes": records.bytes() + inherited_bytes,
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
    if !write.watches.is_empty() {
        encoded["watches"] = watches::encode_writes(&id.tenant, &write.watches);
    }
    if !write.files.is_empty() {
        encoded["files"] = write.files.iter().map(files::encode_id).collect();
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
        Some(Firing::Advance(advance)) => encoded["advance"] = encode_advance(advance),
        Some(Firing::Delivery(delivery)) => encoded["run"]["delivery"] = bytea(delivery).into(),
        None => {}
    }
    if !remote_calls.calls.is_empty() {
        encoded["run"]["call_numbers"] =
            remote_calls.calls.iter().map(|(call, _)| call.cast_signed()).collect();
        encoded["run"]["call_nodes"] = remote_calls.calls.iter().map(|(_, node)| node.0).collect();
    }
    if !remote_calls.notify_nodes.is_empty() {
        encoded["notify_nodes"] = remote_calls.notify_nodes.iter().map(|node| node.0).collect();
    }
    if !records.is_empty() {
        let mut entry = entry(id.salt, records, texts);
        entry["source"] = workflow.key.0.into();
        entry["run"] = id.key.into();
        entry["sequence"] = write.offset().sequence.into();
        encoded["entries"] = vec![entry].into();
    }
    encoded
}

fn multi_write(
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
    let mut encoded = json!({"kind": "multi", "inherited": inherited});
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
            entries.push(entry.take());
        }
        parts.push(part);
    }
    encoded["runs"] = parts.into();
    encoded
}

pub(super) fn entries(events: &[NewEvent], texts: &mut Texts) -> Value {
    let mut contents = BTreeMap::new();
    let encode = |NewEvent { source, salt, records, origin }: &NewEvent| {
        let mut entry = entry(*salt, records, texts);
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
    events.iter().map(encode).collect()
}
