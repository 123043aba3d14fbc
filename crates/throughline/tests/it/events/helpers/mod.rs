//! Helpers that publish events and subscribe to them. Unless a test says otherwise, an event is of
//! the type [`PAID`] and comes from the entity `shop`.

mod endpoint;
pub mod signatures;
mod subscription;

pub use endpoint::{Endpoint, event_id};
pub use subscription::{Subscription, gap, outcomes, subscribe_request};

pub use crate::support::*;

pub const PAID: &str = "com.shop.order.paid";
pub const SHOP_DID: &str = "did:web:events.example:u:default:shop";

const FLAGS: [&str; 5] =
    ["--test-mode", "--allow-egress", "127.0.0.1/32", "--public-url", "https://events.example"];

/// A host that makes three attempts at a delivery, in quick succession.
pub fn publisher() -> Host {
    publisher_with(&["--retry-schedule", "10ms,10ms"])
}

/// A host that would retry a delivery only after the test has ended.
pub fn publisher_without_retries() -> Host {
    publisher_with(&["--retry-schedule", "1h"])
}

pub fn publisher_with(flags: &[&str]) -> Host {
    Host::with_flags(&[&FLAGS, flags].concat())
}

/// Runs the host with the retention `flag` at 1 ms until `is_gone`, then restores the default.
/// Later data is kept, so a test decides exactly what retention deletes.
pub fn expire(host: &Host, flag: &str, is_gone: impl Fn() -> bool) {
    host.restart_with(&[&FLAGS[..], &[flag, "1ms"]].concat());
    eventually(flag, || is_gone().then_some(()));
    host.restart();
}

pub fn prune_feed(host: &Host) {
    expire(host, "--event-retention", || history(host, "limit=1").is_empty());
}

/// A key that is confined to one entity.
pub fn customer(host: &Host, name: &str, source: &str) -> Client {
    let created = host.post("/api/keys", json!({"name": name, "sources": [source]})).is(201);
    host.with_api_key(text(&created["key"]))
}

/// Revokes the oldest live key of this name.
pub fn revoke(host: &Host, name: &str) {
    let page = host.get(&format!("/api/keys?name={name}")).is(200);
    let live = items(&page["keys"]).iter().filter(|key| key.get("revoked_at").is_none());
    let oldest = live.min_by_key(|key| text(&key["created_at"])).unwrap();
    host.delete(&format!("/api/keys/{}", text(&oldest["id"]))).is(204);
}

pub fn event(fields: Value) -> Value {
    merged(json!({"source": "shop", "type": PAID}), fields)
}

#[track_caller]
pub fn publish(client: &Client) -> String {
    publish_with(client, json!({}))
}

#[track_caller]
pub fn publish_with(client: &Client, fields: Value) -> String {
    let created = client.post("/api/events", event(fields)).is(201);
    wire::check(&created, "id*:id");
    text(&created["id"]).to_owned()
}

#[track_caller]
pub fn publish_many(client: &Client, count: usize) -> Vec<String> {
    let batch = (0..count).map(|number| event(json!({"data": {"number": number}})));
    texts(&client.post("/api/events", batch.collect()).is(201)["ids"])
}

/// One page of `GET /eep/events`.
#[track_caller]
pub fn history(client: &Client, query: &str) -> Vec<Value> {
    items(&client.get(&format!("/eep/events?{query}")).is(200)["events"]).to_vec()
}

/// One member of each object.
#[track_caller]
pub fn column(objects: &[Value], key: &str) -> Vec<String> {
    objects.iter().map(|object| text(&object[key]).to_owned()).collect()
}

#[track_caller]
pub fn ids(events: &[Value]) -> Vec<String> {
    column(events, "id")
}

#[track_caller]
pub fn texts(array: &Value) -> Vec<String> {
    items(array).iter().map(|item| text(item).to_owned()).collect()
}

/// Compares ids in any order, since deliveries may overtake each other.
#[track_caller]
pub fn assert_same_ids(found: &[String], expected: &[impl AsRef<str>]) {
    let mut found: Vec<_> = found.iter().map(String::as_str).collect();
    let mut expected: Vec<_> = expected.iter().map(AsRef::as_ref).collect();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found, expected);
}

/// The time between two of the host's own timestamps.
#[track_caller]
pub fn span(earlier: &Value, later: &Value) -> std::time::Duration {
    let time = |time| humantime::parse_rfc3339(text(time)).unwrap();
    time(later).duration_since(time(earlier)).unwrap()
}

/// `base` with the members of `fields`. A null removes a member.
pub fn merged(mut base: Value, fields: Value) -> Value {
    let members = base.as_object_mut().unwrap();
    members.extend(fields.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    base
}
