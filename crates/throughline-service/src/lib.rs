//! Each use case once, with its authorization and its typed request and reply.
//!
//! This crate is internal to Throughline, and its API may change in any release.
