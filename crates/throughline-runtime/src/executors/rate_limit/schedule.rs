//! Decides when each call under one key may go. It is pure, and is the stored state of that key.
//!
//! A sliding window of the calls that were sent enforces the limit. A call that cannot go soon books
//! a time in a second window, and waits for it in its run's log. So waiting calls keep their order
//! and come back one by one, and the limit still holds if many come back late.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use throughline_engine::steps::api::Rate;
use throughline_protocol::Timestamp;

use crate::executors::shared::SharedValue;

/// A call that may go within this time waits in memory.
const SOON_MS: i64 = 300;

/// A slot that has been free this long shows that the bookings are of runs which are gone.
const IDLE_MS: i64 = 2000;

/// Past this many entries, a window counts neighbouring calls at the later one's time.
const MAX_ENTRIES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Turn {
    /// Goes behind the calls that already wait.
    First,
    /// The call has waited before.
    Returning,
    /// A request that follows a redirect. Its attempt cannot start over, so it takes the next slot however late that is.
    FollowUp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Verdict {
    /// The call has been counted at this time.
    SendAt(Timestamp),
    AskAgainAt(Timestamp),
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Schedule {
    sent: Window,
    booked: Window,
    /// The longest span of any rate that uses the key.
    span_ms: i64,
}

impl Schedule {
    pub fn ask(&mut self, rate: Rate, turn: Turn, now: Timestamp) -> Verdict {
        let (span, now) = (span_ms(rate), now.millis());
        self.span_ms = self.span_ms.max(span);
        self.sent.forget_before(now - self.span_ms - IDLE_MS);
        let free_at = self.sent.free_at(rate.calls, span);
        if free_at < now - IDLE_MS && self.booked.free_at(rate.calls, span) > now {
            self.booked = self.sent.clone();
        }
        let slot = free_at.max(now);
        let booking = self.booked.free_at(rate.calls, span).max(slot);
        let may_send = match turn {
            Turn::First => booking <= now + SOON_MS,
            Turn::Returning => slot <= now + SOON_MS,
            Turn::FollowUp => true,
        };
        if !(may_send && turn == Turn::Returning) {
            self.booked.add(booking);
            self.booked.forget_before(booking - self.span_ms);
        }
        if !may_send {
            return Verdict::AskAgainAt(Timestamp::from_millis(booking));
        }
        self.sent.add(slot);
        Verdict::SendAt(Timestamp::from_millis(slot))
    }
}

impl SharedValue for Schedule {
    fn keep_until(&self, now: Timestamp) -> Timestamp {
        let last = self.booked.0.iter().chain(&self.sent.0).map(|(at, _)| *at).max();
        Timestamp::from_millis(last.unwrap_or(now.millis()) + self.span_ms)
    }
}

/// The period with a margin, since requests take different times to reach the server that counts them.
fn span_ms(Rate { period, .. }: Rate) -> i64 {
    (period + (period / 10).min(Duration::from_secs(1))).as_millis() as i64
}

/// Counts of calls by their time in milliseconds, oldest first.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Window(Vec<(i64, u32)>);

impl Window {
    /// The first time at which fewer than `calls` are within the last `span`.
    fn free_at(&self, calls: u32, span: i64) -> i64 {
        let mut later = 0_u32;
        let oldest_that_counts = self.0.iter().rev().find(|(_, count)| {
            later = later.saturating_add(*count);
            later >= calls
        });
        oldest_that_counts.map_or(i64::MIN, |(at, _)| at + span)
    }

    fn forget_before(&mut self, time: i64) {
        self.0.retain(|(at, _)| *at >= time);
    }

    fn add(&mut self, time: i64) {
        let entries = &mut self.0;
        match entries.binary_search_by_key(&time, |(at, _)| *at) {
            Ok(index) => entries[index].1 = entries[index].1.saturating_add(1),
            Err(index) => entries.insert(index, (time, 1)),
        }
        if entries.len() > MAX_ENTRIES {
            let delay = |index: &usize| {
                (entries[index + 1].0 - entries[*index].0).saturating_mul(entries[*index].1.into())
            };
            let merged = (0..entries.len() - 1).min_by_key(delay).unwrap_or(0);
            let (_, count) = entries.remove(merged);
            entries[merged].1 = entries[merged].1.saturating_add(count);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;
    use std::collections::BinaryHeap;

    use super::*;

    const START: i64 = 1_800_000_000_000;

    fn per_second(calls: u32) -> Rate {
        Rate { calls, period: Duration::from_secs(1) }
    }

    /// When each call is sent, if it first asks at its arrival and comes back when `return_at` says.
    /// Also returns how often calls were told to wait.
    fn send_times(
        rate: Rate,
        arrivals: impl Iterator<Item = i64>,
        return_at: impl Fn(i64) -> i64,
    ) -> (Vec<i64>, usize) {
        let mut asks: BinaryHeap<_> = arrivals.map(|at| Reverse((at, false))).collect();
        let (mut schedule, mut sent, mut waits) = (Schedule::default(), Vec::new(), 0);
        while let Some(Reverse((at, has_waited))) = asks.pop() {
            let turn = if has_waited { Turn::Returning } else { Turn::First };
            match schedule.ask(rate, turn, Timestamp::from_millis(START + at)) {
                Verdict::SendAt(time) => sent.push(time.millis() - START),
                Verdict::AskAgainAt(time) => {
                    waits += 1;
                    asks.push(Reverse((return_at(time.millis() - START), true)));
                }
            }
        }
        sent.sort_unstable();
        let calls = rate.calls as usize;
        assert!(sent.windows(calls + 1).all(|window| window[calls] - window[0] >= 1100));
        (sent, waits)
    }

    #[test]
    fn a_burst_goes_at_the_full_rate_and_each_call_waits_once() {
        let (sent, waits) = send_times(per_second(5), [0; 1000].into_iter(), |at| at + at % 7);
        assert_eq!((sent[4], waits), (0, 995));
        assert!(sent[999] < 199 * 1100 + 10);
    }

    #[test]
    fn the_limit_holds_when_every_waiting_call_comes_back_after_an_outage() {
        let (sent, _) = send_times(per_second(5), [0; 100].into_iter(), |at| at.max(60_000));
        assert_eq!(sent[99], 60_000 + 18 * 1100);
    }

    #[test]
    fn a_high_rate_is_kept_and_nearly_reached_in_a_small_state() {
        let (sent, _) = send_times(per_second(1000), (0..10_000).map(|n| n * 2 / 3), |at| at);
        assert!(sent[9999] < 11_500, "{}", sent[9999]);
    }

    #[test]
    fn bookings_that_nobody_comes_back_for_do_not_hold_up_later_calls() {
        let (mut schedule, at) = (Schedule::default(), |ms| Timestamp::from_millis(START + ms));
        for _ in 0..1000 {
            schedule.ask(per_second(1), Turn::First, at(0));
        }
        assert_eq!(schedule.ask(per_second(1), Turn::First, at(5000)), Verdict::SendAt(at(5000)));
    }
}
