//! The life of a run as a whole: it is created, may wait in a queue, can be paused, resumed and
//! recovered, and winds down if it fails or is cancelled.

mod configurable;
pub(super) mod control;
pub(super) mod create;
pub(super) mod ending;
pub(super) mod queue;
