//! End-to-end tests of the `throughline` binary.
#![cfg(test)]

mod support;
