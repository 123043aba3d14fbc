//! The use cases of interrupts: listing, reading and answering them, with a key, a signed link or a
//! callback URL. Once an interrupt is over, for whatever reason, every way to answer it is refused
//! with `interrupt_already_resolved`.

mod details;
mod links;
mod list;
mod resolve;
mod votes;

pub use self::details::{Answering, InterruptDetails, InterruptState, Question, Waiting};
pub use self::links::Link;
pub use self::votes::{Vote, VoteKind};
