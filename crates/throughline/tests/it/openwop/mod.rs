//! OpenWOP v2, as a client of that protocol meets it.

mod discovery;
mod fixtures;
mod floor;
mod ids;
mod runs;
mod samples;
mod streams;
