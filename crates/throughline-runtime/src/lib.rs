//! Internal to Throughline: drives runs, timers and recovery
