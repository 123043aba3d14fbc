//! The pages of events: a search, and one event.

mod list;
mod page;

pub(crate) use self::list::list;
pub(crate) use self::page::{redeliver, show};
