//! A `409` to a request that repeats one of unknown outcome. Stripe and the IETF's draft on
//! `Idempotency-Key` answer so while the first request is under way, so it means "wait".

use std::time::Duration;

use throughline_protocol::Failure;

use crate::run::Unit;
use crate::run::facts::NodeRetried;
use crate::run::leftover::reason_of;
use crate::run::limits::{CONFLICT_PATIENCE, MAX_RETRY_AFTER};
use crate::run::turn::Turn;

const KEY_IN_USE: &str = "key-in-use";
const SHORTEST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

impl NodeRetried {
    /// Whether the step only asks again, which uses none of its attempts.
    pub(crate) fn waits_out_conflict(&self) -> bool {
        reason_of(&self.last_error) == KEY_IN_USE
    }
}

impl Turn<'_> {
    /// `refusal` is what the reply would have meant to a first attempt.
    pub(super) fn wait_out_conflict(
        &mut self,
        unit: Unit,
        refusal: Failure,
        asked: Option<Duration>,
    ) {
        let cause = format!("{}, so an earlier attempt may still be under way", refusal.message);
        if self.plan.is_at_most_once(unit.node) {
            return self.ask_what_happened(unit, &cause);
        }
        let work = self.work(unit);
        let waited = work.conflict_since.map_or(Duration::ZERO, |since| self.now.since(since));
        if waited >= CONFLICT_PATIENCE {
            let patience = humantime::format_duration(CONFLICT_PATIENCE);
            let message = format!(
                "{} for {patience}, so the outcome of an earlier attempt is unknown",
                refusal.message
            );
            let failure = Failure { message, ..refusal }.with("reason", "outcome-unknown");
            return self.fail_step(unit, failure);
        }
        let delay = (waited / 2)
            .clamp(SHORTEST_WAIT, LONGEST_WAIT)
            .max(asked.unwrap_or_default().min(MAX_RETRY_AFTER));
        let error = Failure { message: cause, retryable: Some(true), ..refusal };
        let retried = NodeRetried {
            node_id: self.node_id(unit),
            attempt: work.starts,
            delay_ms: u64::try_from(delay.as_millis()).unwrap_or(u64::MAX),
            last_error: error.with("reason", KEY_IN_USE),
        };
        self.log_at(unit, retried);
    }
}
