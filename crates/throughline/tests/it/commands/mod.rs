//! The command line.

mod client;
mod keys;
mod run;
mod serve;
mod validate;
