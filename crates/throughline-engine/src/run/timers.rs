//! A run's deadlines. They are derived from its log, and only the earliest is stored.

use std::time::Duration;

use throughline_protocol::{ErrorCode, Timestamp};

use super::facts::CapBreached;
use super::state::{Phase, Run};
use super::turn::Turn;
use crate::plan::NodeIndex;

impl Run {
    /// A paused run starts no retry and does not time out until it is resumed.
    pub(super) fn next_deadline(&self) -> Option<Timestamp> {
        if self.state.end.is_some() {
            return None;
        }
        let waits = (0..self.state.nodes.len()).filter_map(|node| self.wait_ends_at(node));
        if self.state.pause.is_some() {
            return waits.min();
        }
        let retries = self.state.nodes.iter().filter_map(|node| match node.phase {
            Phase::Backoff { due } => Some(due),
            _ => None,
        });
        waits.chain(retries).chain(self.overdue_at()).min()
    }

    /// When a step's sleep or interrupt ends by itself.
    pub(crate) fn wait_ends_at(&self, node: NodeIndex) -> Option<Timestamp> {
        let state = &self.state.nodes[node];
        match &state.phase {
            Phase::Suspended(open) => open.deadline(),
            Phase::Running => {
                let limit =
                    self.plan.nodes[node].timeout.map(|limit| state.first_started_at + limit);
                state.sleep_until.map(|until| until.min(limit.unwrap_or(until)))
            }
            _ => None,
        }
    }

    /// The first instant at which the run has lasted longer than its limit.
    pub(crate) fn overdue_at(&self) -> Option<Timestamp> {
        self.time_limit().map(|limit| self.state.started_at + limit + Duration::from_millis(1))
    }
}

impl Turn<'_> {
    /// Ends the waits that are due, earliest first, so that downtime does not change which of two
    /// deadlines wins.
    pub(super) fn fire_timers(&mut self) {
        if self.has_ended() {
            return;
        }
        let horizon = self.run.overdue_at().map_or(self.now, |overdue| overdue.min(self.now));
        let paused = self.run.state.pause.is_some();
        let horizon = if paused { self.now } else { horizon };
        let mut due: Vec<_> = (0..self.plan.nodes.len())
            .filter_map(|node| Some((self.run.wait_ends_at(node)?, node)))
            .filter(|(at, _)| *at <= horizon)
            .collect();
        due.sort_unstable();
        for (at, node) in due {
            match self.node(node).phase {
                Phase::Suspended(_) => self.expire_interrupt(node),
                _ => self.end_sleep(node, at),
            }
        }
        if !paused {
            self.end_if_doomed();
        }
    }

    pub(super) fn end_if_overdue(&mut self) {
        let overdue = self.run.overdue_at().is_some_and(|at| at <= self.now);
        if let Some(limit) = self.run.time_limit().filter(|_| overdue && !self.has_ended()) {
            let breach = CapBreached {
                kind: "run-duration".to_owned(),
                limit: u64::try_from(limit.as_millis()).unwrap_or(u64::MAX),
                observed: self.elapsed_ms(),
                node_id: None,
            };
            let message =
                format!("the run did not end within {}", humantime::format_duration(limit));
            self.breach(breach, ErrorCode::RunTimeout, message);
        }
    }
}
