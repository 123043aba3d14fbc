//! Records what happened in a simulation: counters always, and a trace on request.

use std::fmt::{Display, Write};
use std::ops::AddAssign;

use parking_lot::Mutex;
use throughline_protocol::wire_enum;
use tokio::time::Instant;

wire_enum! {
    /// Coverage counters. The default seeds must together raise each one above zero.
    pub enum Counter {
        Commit = "work: commits",
        Run = "work: runs",
        Event = "work: events",
        Call = "work: calls",
        WebhookRequest = "work: webhook requests",

        Crash = "fault: crash at any moment",
        CrashBeforeCommit = "fault: crash just before a commit",
        CrashAfterCommit = "fault: crash just after a commit",
        CrashBeforeReply = "fault: crash just before a reply",
        Stop = "fault: orderly stop",
        Freeze = "fault: freeze",
        Partition = "fault: node cut off from the store",
        LeaseExpired = "fault: lease of a living node expired",
        SlowOperation = "fault: slow store operation",
        FailedOperation = "fault: failed store operation",
        UnknownOutcome = "fault: commit took effect and reported a failure",
        CommitAfterCrash = "fault: commit landed after its node's crash",
        LostWakeUp = "fault: lost wake-up",
        FailedRequest = "fault: call or webhook refused, reset or unanswered",

        StaleWrite = "outcome: write refused as stale",
        SubscriptionTakenOver = "outcome: subscription taken over",
        CallLost = "outcome: call lost and made again",
        Deferred = "outcome: call deferred for want of a slot",
        Restored = "outcome: run restored after its node's end",
        DuplicateResult = "outcome: second success for one step",
        LateResult = "outcome: success for an attempt that was replaced",
        RepeatedDelivery = "outcome: unrecorded delivery sent again",
        SameKeyRetry = "outcome: same key answered from its idempotency record",
        InDoubt = "outcome: at_most_once asked a person",
        Retry = "outcome: step retried",
        DrainingPause = "outcome: pause waited for a call",
        Compensation = "outcome: compensation",
        ChildCancelled = "outcome: child cancelled by its parent",
        RunTreeCompleted = "outcome: run with children and grandchildren completed",
        Completed = "outcome: run completed",
        Failed = "outcome: run failed",
        Cancelled = "outcome: run cancelled",
        RunTimedOut = "outcome: run timed out",
        TailOvertaken = "outcome: tail told that it was overtaken",
        CursorGone = "outcome: history cursor refused as gone",
        TriggerOvertaken = "outcome: trigger reported pruned events",
        Undeliverable = "outcome: event undeliverable",
        DeliveryTimedOut = "outcome: delivery timed out",
        Redelivery = "outcome: redelivery",
        SkippedGap = "outcome: gap of skipped events",
        PrunedGap = "outcome: gap of pruned events",
        PausedForFailures = "outcome: subscription paused for failures",
        PausedWithoutKey = "outcome: subscription paused without a key",
        SubscriptionCancelled = "outcome: subscription cancelled",

        ResolveBeatResolve = "race: resolve beat resolve",
        ResolveBeatCancel = "race: resolve beat cancel",
        ResolveBeatTimeout = "race: resolve beat timeout",
        CancelBeatResolve = "race: cancel beat resolve",
        CancelBeatTimeout = "race: cancel beat timeout",
        TimeoutBeatResolve = "race: timeout beat resolve",
        TimeoutBeatCancel = "race: timeout beat cancel",
    }
}

#[derive(Clone)]
pub struct Counts([u64; Counter::ALL.len()]);

impl Default for Counts {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Counts {
    pub fn of(&self, counter: Counter) -> u64 {
        self.0[counter as usize]
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }
}

pub struct Recorder {
    began: Instant,
    counts: Mutex<Counts>,
    /// `None` unless a trace was asked for.
    trace: Mutex<Option<String>>,
}

impl Recorder {
    pub fn new(is_traced: bool) -> Self {
        let trace = Mutex::new(is_traced.then(String::new));
        Self { began: Instant::now(), counts: Mutex::default(), trace }
    }

    pub fn count(&self, counter: Counter) {
        self.counts.lock().0[counter as usize] += 1;
        if !counter.as_str().starts_with("work") {
            self.log(|| counter);
        }
    }

    pub fn log<T: Display>(&self, what: impl FnOnce() -> T) {
        if let Some(trace) = &mut *self.trace.lock() {
            writeln!(trace, "{:8.3} {}", self.began.elapsed().as_secs_f64(), what()).unwrap();
        }
    }

    pub fn counts(&self) -> Counts {
        self.counts.lock().clone()
    }

    pub fn trace(&self) -> String {
        self.trace.lock().clone().unwrap_or_default()
    }
}
