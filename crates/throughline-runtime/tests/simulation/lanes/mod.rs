//! Webhook lanes and retention, below the HTTP layer.

mod costs;
mod endpoints;
mod history;
mod lifecycle;
mod pacing;
mod seeded;
mod station;
