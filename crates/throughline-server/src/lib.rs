//! Internal to Throughline: the HTTP routes
