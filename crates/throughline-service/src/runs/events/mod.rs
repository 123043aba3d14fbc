//! Following a run's events, as a stream or by long polling.

mod folded_state;
mod modes;
mod poll;
mod stream;

pub use self::poll::{EventPoll, PollBody};
