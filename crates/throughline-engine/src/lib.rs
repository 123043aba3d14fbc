//! Workflow definitions, and the decisions that move a run.
//!
//! The engine is pure: it does no I/O, reads no clock and draws no randomness. Each module uses only
//! those that are listed below it.
//!
//! | Module | Its job |
//! |---|---|
//! | [`run`] | Folds a run's log into its state, and decides what an input adds to the log |
//! | [`definition`] | Checks a workflow file, and builds its plan |
//! | [`plan`] | A checked workflow |
//! | `packs` | The node types and chains that OpenWOP publishes |
//! | [`trigger`] | Schedules, webhooks and event filters |
//! | [`steps`] | One module for each step type |
//! | `config` | Reads a step's settings, and checks what their expressions read |
//! | `syntax` | Reads YAML or JSON with its positions, and collects problems |
//! | [`mask`], [`media`], [`param`], [`duration`], [`limits`] | Masking of secrets, bodies by their type, typed settings, and bounds |
//!
//! This crate is internal to Throughline, and its API may change in any release.

mod config;
pub mod definition;
pub mod duration;
pub mod limits;
pub mod mask;
pub mod media;
mod packs;
pub mod param;
pub mod plan;
pub mod run;
pub mod steps;
mod syntax;
pub mod trigger;
