//! The bounds on one workflow and on one run.

use std::time::Duration;

/// Every decision looks at each node and edge of its run, so both are bounded.
pub const MAX_NODES: usize = 1_000;
pub const MAX_EDGES: usize = 10_000;
/// The ceiling on `recursionLimit`: how many steps a run may start. Retries and the passes of
/// a loop do not count.
pub const MAX_NODE_EXECUTIONS: u64 = 10_000;

/// One step's outputs, a reply's body, or a run's outputs. A loop's results may be larger, and are
/// then left out of its event.
pub const MAX_OUTPUT_BYTES: usize = 16 << 20;

/// A loop's items, and likewise its results.
pub const MAX_LOOP_BYTES: usize = 256 << 20;

/// How many generations of children a run may have.
pub const MAX_CHILD_DEPTH: u32 = 8;

/// A run's children, their children and so on, together.
pub const MAX_DESCENDANTS: u32 = 100_000;

/// The passes of one loop.
pub const MAX_PASSES: u32 = 100_000;

/// The passes of one loop that are under way together. Every decision looks at each of them.
pub const MAX_CONCURRENCY: u32 = 1_000;

/// A call's URL, headers and body together. The largest output fits, with room to wrap it.
pub const MAX_REQUEST_BYTES: usize = 2 * MAX_OUTPUT_BYTES;

/// A run's whole log, which is read into memory to move the run. Outputs that would pass this
/// are refused, and a run whose log passes it in any other way fails.
pub const MAX_LOG_BYTES: usize = 256 << 20;

/// What a run that is ending may add to that, so that a full log does not stop its compensation.
pub const ENDING_LOG_BYTES: usize = 2 * MAX_OUTPUT_BYTES;

/// The ceiling on a refine loop's rounds.
pub const MAX_ROUNDS: u32 = 100;

/// The outputs that a `historyInput` port gets of one round. It gets only the size of larger ones.
pub const MAX_HISTORY_ENTRY_BYTES: usize = 256 << 10;

/// The callbacks that are kept for a wait which has not begun.
pub const MAX_EARLY_CALLBACKS: usize = 16;

/// The matching events that one wait passes over for not fitting its schema, before it fails.
pub const MAX_UNFIT_EVENTS: u32 = 100;

/// How often one step's call may be lost to a crash, so that a call which itself brings the host
/// down cannot do so for ever. Lost calls do not use up the step's retries.
pub const MAX_LOST_CALLS: u32 = 100;

/// The time limit on an attempt at a call, unless the step sets its own.
pub const DEFAULT_CALL_TIMEOUT: Duration = Duration::from_secs(30);
pub const DEFAULT_SCRIPT_TIMEOUT: Duration = Duration::from_secs(5);
pub const DEFAULT_MODEL_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// How long a `409` means "wait", after an attempt whose outcome is unknown. Servers hold a key for
/// a minute or two after a crash of their own.
pub const CONFLICT_PATIENCE: Duration = Duration::from_secs(5 * 60);

/// How long a `compensate` looks for the effect of a request whose outcome is unknown.
pub const UNDO_PATIENCE: Duration = Duration::from_secs(60);

/// The attempts of a step that sets no number, while the other side is down. With the default
/// waits, they last over a minute.
pub const OUTAGE_ATTEMPTS: u32 = 8;

/// Its attempts after any other failure, such as a model's answer that was paid for and is no good.
pub const DEFAULT_ATTEMPTS: u32 = 3;

/// How long such a step waits at a server's request, in all, before those waits use attempts too.
pub const THROTTLE_PATIENCE: Duration = Duration::from_secs(60 * 60);

/// The longest `Retry-After` that is honoured, so that one wrong header cannot park a run for years.
pub const MAX_RETRY_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// One decision stops starting steps past this many bytes of records, or this many thousandths
/// of a step's expression budget, and goes on in the next. That keeps commits small and lets other
/// runs take their turn.
pub(crate) const DECISION_BYTES: usize = 1 << 20;
pub(crate) const DECISION_BUDGET_PERMILLE: u32 = 1_000;

pub const MAX_TAGS: usize = 100;
pub const MAX_TAG_CHARS: usize = 256;

/// The failure reason for a log that is full.
pub(crate) const LOG_TOO_LARGE: &str = "log-too-large";
