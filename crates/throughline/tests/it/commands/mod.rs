//! The command line.

mod keys;
mod run;
mod serve;
mod validate;
