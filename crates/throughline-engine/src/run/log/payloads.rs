//! The payload of every kind of record in a run's log. These are both the wire format and the
//! stored format, so a field may be added but never changed.

use serde::{Deserialize, Serialize};
use throughline_json::reference::Reference;
use throughline_json::{self as json, Array, Object, Value};
use throughline_protocol::{
    DrainPolicy, EventType, Failure, InterruptKind, Owner, Position, RunId, Spending, Subject,
    Timestamp, wire_enum,
};

use crate::plan::Reducer;
use crate::steps::approval::Action;

/// A stored record that this version cannot fold.
#[derive(Debug, thiserror::Error)]
#[error("a `{kind}` record cannot be read: {cause}")]
pub struct UnreadableRecord {
    pub kind: String,
    pub cause: String,
}

macro_rules! record_kinds {
    (events: $($event:ident),+; private: $($private:ident = $name:literal),+;) => {
        #[derive(Clone, Debug)]
        pub(crate) enum Payload {
            $($event($event),)+
            $($private($private),)+
        }

        impl Payload {
            /// The record's kind, and whether it is private.
            pub fn kind(&self) -> (&'static str, bool) {
                match self {
                    $(Self::$event(_) => (EventType::$event.as_str(), false),)+
                    $(Self::$private(_) => ($private::KIND, true),)+
                }
            }

            pub fn to_json(&self) -> String {
                match self {
                    $(Self::$event(payload) => json::to_text(payload),)+
                    $(Self::$private(payload) => json::to_text(payload),)+
                }
            }

            /// Parses a record's payload. The values in the result share `payload`'s text.
            pub fn read(kind: &str, payload: &Value) -> Result<Self, UnreadableRecord> {
                let payload = match (EventType::parse(kind), kind) {
                    $((Some(EventType::$event), _) => json::from_value(payload).map(Self::$event),)+
                    $((None, $name) => json::from_value(payload).map(Self::$private),)+
                    (None, _) => Err(serde::de::Error::custom("the kind is unknown")),
                };
                payload.map_err(|cause| UnreadableRecord { kind: kind.to_owned(), cause: cause.to_string() })
            }
        }

        $(impl $private {
            pub const KIND: &str = $name;
        })+

        record_kinds!(into_payload: $($event),+, $($private),+);
    };
    (into_payload: $($kind:ident),+) => {
        $(impl From<$kind> for Payload {
            fn from(payload: $kind) -> Self {
                Self::$kind(payload)
            }
        })+
    };
}

record_kinds! {
    events:
        RunStarted, RunCompleted, RunFailed, RunCancelled, RunPaused, RunResumed, WorkflowRestored,
        NodeStarted, NodeCompleted, NodeFailed, NodeRetried, NodeSkipped, NodeCancelled,
        CompensationRequested, CompensationStarted, CompensationCompleted, CompensationFailed,
        WorkflowLoopbackLimit, ChannelWritten,
        NodeDispatched, VariableChanged, ReplayDiverged,
        NodeSuspended, NodeResumed, InterruptRequested, InterruptResolved, CapBreached, LogAppended,
        OutputChunk, ProviderUsage;
    private:
        Configured = "configured", SleepSet = "sleep", CallLost = "lost", Vote = "vote",
        Ending = "ending", PrivateOutputs = "withheld", EarlyCallback = "callback",
        ParentLink = "parent", ChildRunEnded = "child", OutboxDelivered = "errands",
        CancelRequested = "recalled", ReportRequested = "wanted", KeysShared = "shared",
        VoteRevoked = "struck", AlsoStartedBy = "starters", CallbackRenewed = "renewed",
        Forked = "forked", Reopened = "reopened", RetriedAs = "retried", ConditionFailed = "undecided",
        SpentElsewhere = "spent", Scoped = "scoped", Restarted = "restarted",
        Queued = "queued", Admitted = "admitted", Unstartable = "unstartable",
        Draining = "draining", LoopBegan = "loop", ChildStarted = "pass", ChildCompleted = "passed",
        Vars = "vars", SecretsRead = "secrets",
        EventsSince = "since", Watching = "watching", EventsSeen = "seen", LookedBack = "looked",
        CaughtUp = "caught",
        LostRace = "outrun",
        Deferred = "deferred", Dispatched = "dispatched", EventPublished = "published";
}

impl Payload {
    /// The failure that the record tells of: an attempt's, a task's or the run's.
    pub fn failure_mut(&mut self) -> Option<&mut Failure> {
        match self {
            Self::NodeRetried(retried) => Some(&mut retried.last_error),
            Self::NodeFailed(failed) => Some(&mut failed.error),
            Self::RunFailed(failed) => Some(&mut failed.error),
            Self::Ending(ending) => Some(&mut ending.failed.as_mut()?.error),
            _ => None,
        }
    }
}

/// Declares payloads with camel-case keys. A field marked `?` is left out when it is absent, as the
/// protocol asks; one that is present and null stays so.
macro_rules! payloads {
    ($($(#[$meta:meta])* $name:ident {
        $($field:ident: $type:ty,)* $(;$($(#[$attribute:meta])* ? $optional:ident: $optional_type:ty,)+)?
    })+) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {
            $(pub $field: $type,)*
            $($(
                #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
                $(#[$attribute])*
                pub $optional: Option<$optional_type>,
            )+)?
        }
    )+};
}

fn present<'de, T, D>(deserializer: D) -> Result<Option<T>, D::Error>
where
    T: Deserialize<'de>,
    D: serde::Deserializer<'de>,
{
    T::deserialize(deserializer).map(Some)
}

payloads! {
    RunStarted { workflow_id: String, owner: Owner, inputs: Value,; ?tags: Vec<String>, ?metadata: Object, }
    RunCompleted { outputs: Object, duration_ms: u64,; ?skipped_terminals: Vec<String>, }
    RunFailed { error: Failure, duration_ms: u64,; ?failed_node_id: String, }
    RunCancelled { cancelled_by: String, duration_ms: u64,; ?reason: String, ?parent_run_id: RunId, }
    RunPaused {
        drain_policy: DrainPolicy,;
        ?reason: String, ?interrupted_node_id: String, ?interrupted_attempt: u32,
    }
    RunResumed { ; ?reason: String, }
    WorkflowRestored { from_snapshot_seq: u32, }
    NodeStarted { node_id: String, type_id: String, attempt: u32, }
    NodeCompleted { node_id: String, outputs: Object, duration_ms: u64,; ?loopback: Rearmed, }
    /// Marks the completion of a gate that sends work back.
    Rearmed { edge_id: String, target_node_id: String, round: u32, rearmed: Vec<String>, }
    NodeFailed { node_id: String, error: Failure, attempts: u32, }
    NodeRetried { node_id: String, attempt: u32, delay_ms: u64, last_error: Failure, }
    NodeSkipped { node_id: String, reason: String, }
    NodeCancelled { node_id: String, reason: String, }
    NodeSuspended { node_id: String, interrupt_id: String, kind: InterruptKind, key: String, }
    NodeResumed { node_id: String, interrupt_id: String, }
    NodeDispatched { child_run_id: RunId, child_workflow_id: String, }
    VariableChanged { name: String, next: Value, node_id: String, }
    ReplayDiverged { source_run_id: RunId, at_sequence: u32, divergence_kind: String,; ?divergence_point: String, }
    /// What an interrupt asks for.
    InterruptRequested { kind: InterruptKind, key: String, data: Value,; ?resume_schema: Value, ?timeout_ms: u64, }
    InterruptResolved {
        node_id: String, interrupt_id: String, kind: InterruptKind,;
        ?resume_value: Value, ?resolved_by: Subject, ?action: String, ?decision: String,
        ?reason: String, ?refine_feedback: Value, ?edited_artifact_data: Value,
    }
    CompensationRequested { compensation_id: String, ordering_model: String, }
    CompensationStarted { compensation_id: String, ordering_model: String, }
    CompensationCompleted { compensation_id: String, ordering_model: String, }
    CompensationFailed {
        compensation_id: String, ordering_model: String, node_id: String, attempt: u32, reason: String,
    }
    WorkflowLoopbackLimit { node_id: String, iterations: u32, limit: u32, }
    ChannelWritten { channel: String, value: Value, reducer: Reducer, node_id: String, written_at: Timestamp, }
    CapBreached { kind: String, limit: u64, observed: u64,; ?node_id: String, }
    LogAppended { level: String, message: String, fields: Object,; ?node_id: String, }
    OutputChunk { node_id: String, run_id: String, chunk: String, is_last: bool,; ?meta: Value, }
    ProviderUsage {
        node_id: String, provider: String, model: String,
        input_tokens: u64, output_tokens: u64, total_tokens: u64,
    }

    /// The run's `configurable` options, for which `run.started` has no field.
    Configured { configurable: Value, }
    /// The vars that the workflow names, as they were when the run started or was retried.
    Vars { vars: Value, }
    /// The run has read secrets. They are in the record's sealed part.
    SecretsRead {}
    /// The digest of the run's `scopeId`, and whether no other live run may have it.
    Scoped { digest: [u8; 16], exclusive: bool, }
    SleepSet { until: Timestamp, }
    /// The step's call was in flight in a process that is gone.
    CallLost {}
    /// A vote on an approval that did not decide it.
    Vote { by: String, action: Action,; ?edited: Value, ?feedback: Value, ?key: String, }
    /// The key that cast this name's vote has been revoked.
    VoteRevoked { by: String, }
    /// The wait has a new callback URL for this round of a refine loop, and the earlier ones no
    /// longer work.
    CallbackRenewed { round: u32, }
    /// These tasks of a branch send the same idempotency key as the source run, whose request may
    /// still be in flight.
    KeysShared { node_ids: Vec<String>, }
    /// The names that asked for a retry or a branch which the run comes from.
    AlsoStartedBy { names: Vec<String>, }
    /// A pause that waits for calls in flight before `run.paused` is logged.
    Draining { ; ?reason: String, }
    /// A loop's bounds and items. `limit` is the most passes that it can have. Large items are
    /// given as `items_at`, a reference into the run's inputs and its steps' outputs.
    LoopBegan { limit: u32, concurrency: u32,; ?items: Array, ?items_at: Reference, }
    /// The terminal event that will follow once the run has wound down.
    Ending { unwinds: bool,; ?failed: RunFailed, ?cancelled: RunCancelled, }
    /// Outputs that no event shows. For a step, the next `node.completed` holds a placeholder, and
    /// the true outputs are its children's results (in a log of format 1, these `outputs`). For a
    /// child whose `collect` failed, they are what a compensation needs.
    PrivateOutputs { ; ?outputs: Object, }
    /// A callback that came before its wait began.
    EarlyCallback { payload: Value,; ?by: Subject, }
    /// The run is a child run. `follows` is the furthest ancestor whose end cancels it, by way of
    /// those between. `holders` are the ancestors that hold a `concurrency` slot, furthest first.
    ParentLink {
        parent: RunId, depth: u32,;
        ?follows: RunId, ?holders: Vec<RunId>, ?account: RunId, ?deadline: Timestamp,
    }
    /// The total that the other runs which share its limits have spent so far.
    SpentElsewhere { spent: Spending, }
    /// The task's child run has reported its end.
    ChildRunEnded { ; #[serde(rename = "leftover")] ?side_effect: SideEffect, }
    /// The task asks its child run to cancel, and goes on waiting for that run's report.
    CancelRequested {}
    /// The parent wants a report even though it cancels this run. This can follow the terminal
    /// event.
    ReportRequested {}
    /// The first `through` messages of the outbox have been delivered. This can follow the terminal
    /// event.
    OutboxDelivered { through: usize, }
    /// Marks the end of what a fork inherited, and gives its options. `original` is the run that a
    /// replay repeats.
    Forked {
        mode: ForkMode, source: RunId,;
        ?original: RunId, ?tags: Vec<String>, ?metadata: Object, ?configurable: Value,
    }
    /// A task that was active in a fork's source starts again. In a retry it can keep the identity
    /// that its call had, its child run, and the side effect that those may have had.
    Reopened { ; ?identity: Identity, ?child: RunId, #[serde(rename = "leftover")] ?side_effect: SideEffect, }
    /// The `node.started` that comes next repeats one that the replay has copied.
    Restarted {}
    /// The step was started only to report an error in its condition, so a fork must evaluate that
    /// condition again.
    ConditionFailed {}
    /// The run in whose name a call is made, as far as the request can show it, and what
    /// `now()` gave for that call.
    Identity { run: RunId, started_at: Timestamp,; ?now: Timestamp, }
    /// The run has been retried as `run`. This follows the terminal event.
    RetriedAs { run: RunId, }
    /// The run waits for a `concurrency` slot among those with this key.
    Queued { key: String, }
    /// The run has got its `concurrency` slot.
    Admitted {}
    /// The run fails with this error before any step, and so does any fork of it.
    Unstartable { error: Failure, }
    /// An attempt of one of a step's children starts.
    ChildStarted {}
    /// A step's child has completed. With `collected`, the outputs are only those that the workflow
    /// reads later.
    ChildCompleted { outputs: Object,; ?collected: Value, }
    /// The published events above this position count for the run's waits and its `cancel_on`.
    EventsSince { after: Position, }
    /// The task, or else this entry of `cancel_on`, watches for published events with this digest.
    Watching { source: String, event: String, keys: Vec<String>, digest: [u8; 16],; ?rule: usize, }
    /// The task, or else this entry of `cancel_on`, is done with its events up to here.
    EventsSeen { through: Position,; ?rule: usize, }
    /// The run has been given the events that came before its watches began.
    LookedBack {}
    /// This many records follow, which were decided ahead of a deadline that had already passed.
    CaughtUp { records: usize, }
    /// Another source of a step with `cancel_others` has completed, so this step stops.
    LostRace {}
    /// The attempt's call has not been made, and waits in this queue of the host's.
    Deferred { queue: i64, bytes: u32, }
    /// The deferred call is about to be made.
    Dispatched {}
    /// The step's event is in the same commit, and this is the salt of its id.
    EventPublished { salt: i64, }
}

wire_enum! {
    pub enum ForkMode {
        Replay = "replay",
        Branch = "branch",
        Retry = "retry",
    }
}

wire_enum! {
    pub enum SideEffect {
        Nothing = "nothing",
        /// The task may have had its effect, and nothing has undone that.
        Possible = "possible",
        /// The task's child run is still live, or has undone a part of its work. To compensate the
        /// whole task could undo that part twice.
        Unsettled = "unsettled",
    }
}
