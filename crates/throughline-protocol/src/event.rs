//! The types of a run's events, and OpenWOP's envelope around one.

use std::fmt;

use crate::{EventId, RunId, RunStatus, Timestamp, wire_enum};

wire_enum! {
    /// The run event types that this host emits.
    pub enum EventType {
        RunStarted = "run.started",
        RunCompleted = "run.completed",
        RunFailed = "run.failed",
        RunCancelled = "run.cancelled",
        RunPaused = "run.paused",
        RunResumed = "run.resumed",
        WorkflowRestored = "workflow.restored",
        NodeStarted = "node.started",
        NodeCompleted = "node.completed",
        NodeFailed = "node.failed",
        NodeRetried = "node.retried",
        NodeSkipped = "node.skipped",
        NodeCancelled = "node.cancelled",
        NodeSuspended = "node.suspended",
        NodeResumed = "node.resumed",
        NodeDispatched = "node.dispatched",
        VariableChanged = "variable.changed",
        ReplayDiverged = "replay.diverged",
        InterruptRequested = "interrupt.requested",
        InterruptResolved = "interrupt.resolved",
        CompensationRequested = "compensation.requested",
        CompensationStarted = "compensation.started",
        CompensationCompleted = "compensation.completed",
        CompensationFailed = "compensation.failed",
        WorkflowLoopbackLimit = "workflow.loopback-limit",
        ChannelWritten = "channel.written",
        CapBreached = "cap.breached",
        LogAppended = "log.appended",
        OutputChunk = "output.chunk",
        ProviderUsage = "provider.usage",
    }
}

impl EventType {
    /// Whether the `updates` stream mode carries this type.
    pub fn is_update(self) -> bool {
        use EventType::*;
        !matches!(
            self,
            CompensationRequested
                | CompensationStarted
                | CompensationCompleted
                | CompensationFailed
                | WorkflowLoopbackLimit
                | ChannelWritten
                | WorkflowRestored
                | NodeStarted
                | NodeRetried
                | VariableChanged
                | ReplayDiverged
                | CapBreached
                | LogAppended
                | OutputChunk
                | ProviderUsage
        )
    }

    /// The status that this event ends its run with, if it is a terminal event.
    pub fn terminal_status(self) -> Option<RunStatus> {
        match self {
            Self::RunCompleted => Some(RunStatus::Completed),
            Self::RunFailed => Some(RunStatus::Failed),
            Self::RunCancelled => Some(RunStatus::Cancelled),
            _ => None,
        }
    }
}

/// OpenWOP's event envelope around a stored payload. It displays as one line of JSON.
///
/// The payload is copied as it was stored, so every reader gets the same bytes. The other fields
/// have grammars that need no escaping.
#[derive(Clone, Copy, Debug)]
pub struct RunEvent<'a> {
    pub id: EventId,
    pub run: &'a RunId,
    pub sequence: u32,
    pub kind: &'a str,
    /// Empty for an event of the run as a whole.
    pub node: &'a str,
    pub time: Timestamp,
    pub payload: &'a str,
}

impl RunEvent<'_> {
    /// The `eventLogSchemaVersion` of every run.
    pub const LOG_SCHEMA_VERSION: u32 = 3;
}

impl fmt::Display for RunEvent<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, run, sequence, kind, node, time, payload } = self;
        write!(f, r#"{{"eventId":"{id}","runId":"{run}","sequence":{sequence},"type":"{kind}","#)?;
        if !node.is_empty() {
            write!(f, r#""nodeId":"{node}","#)?;
        }
        write!(f, r#""timestamp":"{time}","schemaVersion":1,"payload":{payload}}}"#)
    }
}
