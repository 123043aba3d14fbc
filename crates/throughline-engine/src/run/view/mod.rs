//! What readers are shown of a run. Nothing here changes one.

pub(super) mod inspection;
mod snapshot;
