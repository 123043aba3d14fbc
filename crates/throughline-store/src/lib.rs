//! Internal to Throughline: the storage contract and its SQLite implementation
