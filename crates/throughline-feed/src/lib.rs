//! Everything between a commit and its readers: tailing, visibility, and the one way out.
//!
//! This crate is internal to Throughline, and its API may change in any release.
