//! How far behind this process's delivery workers are, for metrics.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64};

use throughline_protocol::{Position, Timestamp};

/// Updated by a worker on each pass of its loop.
#[derive(Default)]
pub(super) struct LagGauge {
    /// The position of its oldest undelivered event, or 0.
    oldest: AtomicI64,
    is_paused: AtomicBool,
}

impl LagGauge {
    pub fn set(&self, oldest: Option<Position>, is_paused: bool) {
        self.oldest.store(oldest.map_or(0, |position| position.0), Relaxed);
        self.is_paused.store(is_paused, Relaxed);
    }
}

#[derive(Debug, Default)]
pub struct DeliveryLag {
    pub workers: usize,
    pub paused: usize,
    /// The time of the oldest event that an active subscription has yet to receive.
    pub oldest: Option<Timestamp>,
}

impl DeliveryLag {
    pub(super) fn with(self, worker: &LagGauge) -> Self {
        let oldest =
            Some(Position(worker.oldest.load(Relaxed))).filter(|at| *at != Position::START);
        Self {
            workers: self.workers + 1,
            paused: self.paused + usize::from(worker.is_paused.load(Relaxed)),
            oldest: self.oldest.into_iter().chain(oldest.map(Position::time)).min(),
        }
    }
}
