//! Builds each step's attempts and timeline bars from a run's events.

use std::time::Duration;

use throughline_engine::plan::Plan;
use throughline_engine::run::NodeRetried;
use throughline_engine::steps::api::RateLimit;
use throughline_protocol::{EventType, Timestamp};
use throughline_service::runs::LoggedEvent;

/// The timeline shows at most this many of a step's latest segments.
const MAX_BARS: usize = 24;

/// A period in which an attempt was either running or suspended.
struct Segment {
    from: Timestamp,
    to: Option<Timestamp>,
    /// The step's status while the segment is open, and afterwards the way that it ended.
    status: &'static str,
}

pub(super) struct Attempt<'a> {
    pub started: LoggedEvent<'a>,
    pub ended: Option<LoggedEvent<'a>>,
    pub status: &'static str,
}

#[derive(Default)]
pub(super) struct StepHistory<'a> {
    /// The step's events, including those of its loop passes.
    pub events: Vec<LoggedEvent<'a>>,
    pub attempts: Vec<Attempt<'a>>,
    segments: Vec<Segment>,
}

/// Returns one history for each node of the plan, in the plan's order.
pub(super) fn histories<'a>(plan: &Plan, events: &[LoggedEvent<'a>]) -> Vec<StepHistory<'a>> {
    let mut histories: Vec<_> = plan.nodes.iter().map(|_| StepHistory::default()).collect();
    for event in events {
        if let Some(task) = plan.task_named(event.node_id) {
            histories[task.node].events.push(*event);
            if task.child.is_none() {
                histories[task.node].record(*event);
            }
        }
    }
    histories
}

/// Whether a `node.retried` tells only of a wait under a rate limit.
fn is_postponement(event: &LoggedEvent) -> bool {
    let retried = event.payload_if::<NodeRetried>(EventType::NodeRetried);
    retried.is_some_and(|retried| RateLimit::is_postponement(&retried.last_error))
}

impl<'a> StepHistory<'a> {
    fn record(&mut self, event: LoggedEvent<'a>) {
        let time = event.time;
        let (ending, next) = match event.event_type() {
            Some(EventType::NodeStarted) => (Some("interrupted"), Some("running")),
            Some(EventType::NodeSuspended) => (None, Some("suspended")),
            Some(EventType::NodeResumed) => (None, Some("running")),
            Some(EventType::NodeCompleted) => (Some("completed"), None),
            Some(EventType::NodeRetried) if is_postponement(&event) => (Some("postponed"), None),
            Some(EventType::NodeFailed | EventType::NodeRetried) => (Some("failed"), None),
            Some(EventType::NodeCancelled) => (Some("cancelled"), None),
            _ => return,
        };
        if let Some(segment) = self.segments.last_mut().filter(|last| last.to.is_none()) {
            segment.to = Some(time);
            if segment.status != "suspended" {
                segment.status = ending.unwrap_or("completed");
            }
        }
        if let Some(attempt) = self.attempts.last_mut().filter(|last| last.ended.is_none()) {
            attempt.status = ending.or(next).unwrap_or(attempt.status);
            attempt.ended = ending.map(|_| event);
        }
        if event.kind == EventType::NodeStarted.as_str() {
            self.attempts.push(Attempt { started: event, ended: None, status: "running" });
        }
        self.segments.extend(next.map(|status| Segment { from: time, to: None, status }));
    }

    /// The time from the step's first start to its last end, or to `end` if it is still running.
    pub fn duration(&self, end: Timestamp) -> Option<Duration> {
        let (first, last) = self.segments.first().zip(self.segments.last())?;
        Some(last.to.unwrap_or(end).since(first.from))
    }

    /// The segments as percentages of the time from `start` to `end`. A step that was suspended
    /// leaves out its running segments of zero length.
    pub fn bars(&self, start: Timestamp, end: Timestamp) -> Vec<Bar> {
        let share = |time: Timestamp| {
            Bar::SCALE * time.millis_since(start) as f64 / end.millis_since(start).max(1) as f64
        };
        let has_waited = self.segments.iter().any(|segment| segment.status == "suspended");
        let shown = self.segments.iter().filter(|segment| {
            !has_waited || segment.status == "suspended" || segment.to != Some(segment.from)
        });
        let bar = |segment: &Segment| {
            let (left, right) = (share(segment.from), share(segment.to.unwrap_or(end)));
            let tone = crate::format::tone(segment.status);
            Bar { left, width: (right - left).max(Bar::THINNEST), tone }
        };
        shown.rev().take(MAX_BARS).map(bar).collect()
    }
}

pub(super) struct Bar {
    pub left: f64,
    pub width: f64,
    pub tone: &'static str,
}

impl Bar {
    const THINNEST: f64 = 1.0;
    /// Leaves room for a bar of zero length at the very end.
    const SCALE: f64 = 100.0 - Self::THINNEST;
}
