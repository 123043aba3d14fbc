//! What a run's log is made of: records, their payloads, and the ids of the tasks that they are
//! about. This is data alone, and uses nothing else of [`run`](super).

mod payloads;
mod task;

use std::time::Duration;

use throughline_json::Str;
use throughline_protocol::Timestamp;

pub use self::payloads::*;
pub use self::task::{Attempt, ChildIndex, TaskId};

/// A duration as payloads give it.
pub(crate) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

/// A record that a decision adds to a run's log.
#[derive(Clone, Debug, PartialEq)]
pub struct NewRecord {
    /// An event type, or the name of a private record.
    pub kind: &'static str,
    /// A private record is never served and takes no sequence number.
    pub private: bool,
    /// `None` for a record of the run as a whole.
    pub task: Option<TaskId>,
    /// Compact JSON, as readers may get it.
    pub payload: String,
    /// The true values that the payload masks, encrypted.
    pub sealed: Option<String>,
}

/// A record that has been committed to a run's log.
#[derive(Clone, Debug)]
pub struct LogRecord<'a> {
    pub kind: &'a str,
    pub private: bool,
    pub task: Option<TaskId>,
    pub payload: Str,
    pub sealed: Option<Str>,
    pub time: Timestamp,
}
