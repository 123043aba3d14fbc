//! Publishing events, and every way in which they reach a subscriber.

mod answers;
mod catch_up;
mod cloudevents;
mod delivery_log;
mod endpoints;
mod entities;
mod formats;
mod headers;
pub mod helpers;
mod history;
mod leases;
mod names;
mod notices;
mod of_runs;
mod openwop;
mod operator;
mod owners;
mod pausing;
mod publishing;
mod recovery;
mod redelivery;
mod retention;
mod search;
mod secrets;
mod stream;
mod subscribing;
