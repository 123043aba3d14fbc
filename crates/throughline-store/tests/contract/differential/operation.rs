//! Operations on a store, over so few names and keys that they often collide.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::{collection, option};
use throughline_protocol::RunStatus;
use throughline_store::Expiring;

pub const TENANTS: usize = 2;
pub const NAMES: &[&str] = &["orders", "refund", "Refund", "z-sync"];
pub const RUNS: i64 = 6;
pub const QUEUES: i64 = 2;
pub const SUBSCRIPTIONS: i64 = 3;
pub const SLOTS: u8 = 12;

#[derive(Clone, Debug)]
pub enum Operation {
    /// Commits at a time in seconds, perhaps with an idempotency record in a slot.
    Commit(i64, Option<u8>, Edit),
    Read {
        streams: Vec<Reading>,
        after: Index,
        limit: usize,
    },
    /// Prunes whatever is older than a time in seconds.
    Expire(Expiring, i64),
}

/// A write. One that is `stale` names a version other than the stored one.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Sources, each with an idempotency key and its content.
    Publish(Vec<(&'static str, Option<(u8, u8)>)>),
    PutWorkflow {
        name: &'static str,
        stale: bool,
        triggers: Vec<Awaiting>,
    },
    DeleteWorkflow(&'static str),
    /// Moves a trigger's cursor to the event, or to the time in seconds.
    AdvanceTrigger {
        workflow: &'static str,
        trigger: Index,
        event: Index,
        time: i64,
    },
    /// With no value, deletes it.
    Secret(&'static str, Option<u8>),
    AddKey {
        id: u8,
        hash: u8,
        from_environment: bool,
    },
    RevokeKey(u8),
    Run(RunEdit),
    Subscribe {
        key: i64,
        stale: bool,
        identity: Option<u8>,
        ends: bool,
        notice: bool,
    },
    Lane {
        key: i64,
        stale: bool,
        event: Index,
        settles: bool,
        waits: Option<i64>,
    },
    Enqueue {
        key: i64,
        event: Index,
        due: i64,
    },
    PruneFeed {
        through: Index,
        missed_by: Option<i64>,
    },
}

#[derive(Clone, Debug)]
pub enum Awaiting {
    Second(i64),
    Events(Option<&'static str>),
    Disabled(Option<&'static str>),
}

#[derive(Clone, Debug)]
pub struct RunEdit {
    pub key: i64,
    pub stale: bool,
    /// Whether each record is private.
    pub records: Vec<bool>,
    pub status: RunStatus,
    pub wake_at: Option<i64>,
    /// Whether the run's scope is exclusive, if it has one.
    pub scope: Option<bool>,
    /// The concurrency key of a run that queues, the limit for that key, and the total.
    pub limits: Option<(u8, u32, Option<u32>)>,
    pub extras: RunExtras,
}

#[derive(Clone, Debug)]
pub struct RunExtras {
    /// A queue, and a time in seconds.
    pub deferred: Option<(i64, i64)>,
    pub summary: Option<u8>,
    /// The parent's key, and the limit on descendants.
    pub parent: Option<(i64, u32)>,
    /// What a new run inherits: each record's time in seconds, and whether it is private.
    pub inherited: Option<Vec<(i64, bool)>>,
}

#[derive(Clone, Debug)]
pub enum Reading {
    Tenant,
    Published,
    Source(&'static str),
    Run(i64),
}

pub fn operation() -> impl Strategy<Value = Operation> {
    use Expiring::*;
    let reading = prop_oneof![
        Just(Reading::Tenant),
        Just(Reading::Published),
        select(NAMES).prop_map(Reading::Source),
        (1..=RUNS).prop_map(Reading::Run),
    ];
    prop_oneof![
        12 => (seconds(), option::weighted(0.15, 0..SLOTS), edit())
            .prop_map(|(time, slot, edit)| Operation::Commit(time, slot, edit)),
        3 => (collection::vec(reading, 1..3), any::<Index>(), 1..6_usize)
            .prop_map(|(streams, after, limit)| Operation::Read { streams, after, limit }),
        1 => (select(&[IdempotencyRecords, Attempts, Gaps, EndedSubscriptions, EndedRuns]), seconds())
            .prop_map(|(what, cutoff)| Operation::Expire(what, cutoff)),
    ]
}

/// Time goes back as well as forward, as a clock can.
fn seconds() -> impl Strategy<Value = i64> {
    0..20_i64
}

fn rarely() -> impl Strategy<Value = bool> {
    prop::bool::weighted(0.15)
}

fn edit() -> impl Strategy<Value = Edit> {
    let (key, event) = (1..=SUBSCRIPTIONS, any::<Index>);
    let app_event = (select(NAMES), option::of((0..SLOTS, 0..2_u8)));
    let awaiting = prop_oneof![
        seconds().prop_map(Awaiting::Second),
        option::of(select(NAMES)).prop_map(Awaiting::Events),
        option::of(select(NAMES)).prop_map(Awaiting::Disabled),
    ];
    prop_oneof![
        5 => collection::vec(app_event, 1..4).prop_map(Edit::Publish),
        2 => (select(NAMES), rarely(), collection::vec(awaiting, 0..4))
            .prop_map(|(name, stale, triggers)| Edit::PutWorkflow { name, stale, triggers }),
        2 => (select(NAMES), any::<Index>(), event(), seconds()).prop_map(
            |(workflow, trigger, event, time)| Edit::AdvanceTrigger { workflow, trigger, event, time }
        ),
        1 => (select(NAMES), option::of(any::<u8>())).prop_map(|(name, value)| Edit::Secret(name, value)),
        1 => select(NAMES).prop_map(Edit::DeleteWorkflow),
        1 => (0..4_u8, 0..6_u8, rarely())
            .prop_map(|(id, hash, from_environment)| Edit::AddKey { id, hash, from_environment }),
        1 => (0..4_u8).prop_map(Edit::RevokeKey),
        6 => run_edit().prop_map(Edit::Run),
        2 => (key.clone(), rarely(), option::of(0..2_u8), rarely(), rarely()).prop_map(
            |(key, stale, identity, ends, notice)| Edit::Subscribe { key, stale, identity, ends, notice }
        ),
        3 => (key.clone(), rarely(), event(), any::<bool>(), option::of(seconds())).prop_map(
            |(key, stale, event, settles, waits)| Edit::Lane { key, stale, event, settles, waits }
        ),
        1 => (key.clone(), event(), seconds())
            .prop_map(|(key, event, due)| Edit::Enqueue { key, event, due }),
        1 => (event(), option::of(key))
            .prop_map(|(through, missed_by)| Edit::PruneFeed { through, missed_by }),
    ]
}

fn run_edit() -> impl Strategy<Value = RunEdit> {
    use RunStatus::*;
    let status = select(&[Running, Running, Running, Paused, Completed, Failed]);
    let records = collection::vec(rarely(), 0..4);
    let (scope, limits) = (any::<bool>(), (0..2_u8, 1..3_u32, option::of(1..4_u32)));
    (
        1..=RUNS,
        rarely(),
        records,
        status,
        option::of(seconds()),
        option::of(scope),
        option::of(limits),
        run_extras(),
    )
        .prop_map(|(key, stale, records, status, wake_at, scope, limits, extras)| RunEdit {
            key,
            stale,
            records,
            status,
            wake_at,
            scope,
            limits,
            extras,
        })
}

fn run_extras() -> impl Strategy<Value = RunExtras> {
    let (deferred, parent) = (option::of((0..QUEUES, 0..3_i64)), option::of((1..=RUNS, 0..4_u32)));
    let inherited = option::weighted(0.3, collection::vec((0..2_i64, rarely()), 0..5));
    (deferred, option::weighted(0.3, any::<u8>()), parent, inherited).prop_map(
        |(deferred, summary, parent, inherited)| RunExtras { deferred, summary, parent, inherited },
    )
}
