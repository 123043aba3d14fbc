//! The three outcomes that OpenWOP's RFC 0213 states.

mod late_resolve;
mod same_key;
mod stream_cursor;
