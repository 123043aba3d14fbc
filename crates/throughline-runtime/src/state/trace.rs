//! Distributed tracing for a run. Each log entry carries the trace context, and the spans are
//! derived from the log, so the trace continues in whichever process next loads the run.

use std::collections::BTreeMap;

use throughline_engine::run::{NodeStarted, Run, TaskId};
use throughline_platform::World;
use throughline_platform::telemetry::{Span, SpanKind, run_span_id, span_id};
use throughline_protocol::{EventType, Timestamp, TraceContext};
use throughline_store::{Entry, Expected, Record, Records, Write};

pub(crate) struct RunTrace {
    /// The context that the run was started with.
    context: TraceContext,
    /// `None` unless the trace is exported. Without it, the context is propagated unchanged.
    recording: Option<Recording>,
}

struct Recording {
    run: OpenSpan,
    /// Open spans by node id. A step's span covers all of its attempts.
    steps: BTreeMap<String, OpenSpan>,
    records: u64,
}

struct OpenSpan {
    id: u64,
    name: String,
    start: Timestamp,
}

impl RunTrace {
    /// A run that was given no context starts a trace only if spans are exported.
    pub fn new(world: &World, run: &Run, given: Option<TraceContext>) -> Option<Box<Self>> {
        let mut trace = Self::recorded(world, run, given);
        Self::end_catching_up(&mut trace, world);
        trace
    }

    /// Records whenever there is a tracer, since a later entry may bring a context that is sampled.
    fn recorded(world: &World, run: &Run, given: Option<TraceContext>) -> Option<Box<Self>> {
        let (tracer, id) =
            (world.telemetry.tracer.as_ref(), || run_span_id(run.id().key, run.id().salt));
        let context = given.or_else(|| Some(tracer?.begin(id(), &world.random)))?;
        let recording = tracer.map(|_| Recording {
            run: OpenSpan { id: id(), name: "openwop.run".to_owned(), start: world.clock.now() },
            steps: BTreeMap::new(),
            records: 0,
        });
        Some(Box::new(Self { context, recording }))
    }

    /// Replays a stored entry, whose spans have been exported already.
    pub fn catch_up(trace: &mut Option<Box<Self>>, world: &World, run: &Run, entry: &Entry) {
        match (trace.as_mut(), entry.records.trace()) {
            (Some(trace), Some(context)) => trace.context = context,
            (Some(_), None) => {}
            (None, given) => *trace = Self::recorded(world, run, given),
        }
        trace.iter_mut().for_each(|trace| drop(trace.follow(run, &entry.records, entry.time)));
    }

    pub fn end_catching_up(trace: &mut Option<Box<Self>>, world: &World) {
        if let Some(trace) =
            trace.as_mut().filter(|trace| world.telemetry.recording(&trace.context).is_none())
        {
            trace.recording = None;
        }
    }

    /// Updates the open spans from an entry, and returns the spans that it ends.
    pub fn follow(&mut self, run: &Run, records: &Records, time: Timestamp) -> Vec<Span> {
        let Some(recording) = &mut self.recording else { return Vec::new() };
        let mut spans = Vec::new();
        let mut end = |open: &OpenSpan, context, record: Record, node: Option<&str>| {
            let mut attributes = vec![
                ("openwop.run_id", run.id().to_string()),
                ("openwop.workflow_id", run.plan().id.to_string()),
                ("openwop.event", record.kind.to_owned()),
            ];
            attributes.extend(node.map(|node| ("openwop.node_id", node.to_owned())));
            let (id, name, start) = (open.id, open.name.clone(), open.start);
            let (kind, has_failed) = (SpanKind::Internal, record.kind.ends_with(".failed"));
            spans.push(Span { context, id, name, kind, start, end: time, attributes, has_failed });
        };
        for record in records.iter().filter(|record| !record.is_trace()) {
            recording.records += 1;
            let within_run = || self.context.within(recording.run.id);
            match EventType::parse(record.kind) {
                Some(EventType::RunStarted) => recording.run.start = time,
                None if record.kind == "forked" => recording.run.start = time,
                Some(EventType::NodeStarted) => {
                    let parts = [recording.run.id, recording.records].map(u64::to_be_bytes);
                    let id = span_id(&[&parts[0], &parts[1]]);
                    let open = || OpenSpan { id, name: step_span_name(record), start: time };
                    recording.steps.entry(record.subject.to_owned()).or_insert_with(open);
                }
                Some(
                    EventType::NodeCompleted | EventType::NodeFailed | EventType::NodeCancelled,
                ) => {
                    if let Some(open) = recording.steps.remove(record.subject) {
                        end(&open, within_run(), record, Some(record.subject));
                    }
                }
                Some(kind) if kind.terminal_status().is_some() => {
                    for (node, open) in std::mem::take(&mut recording.steps) {
                        end(&open, within_run(), record, Some(&node));
                    }
                    end(&recording.run, self.context.clone(), record, None);
                }
                _ => {}
            }
        }
        spans
    }

    /// Puts the context into the run's own entry, and into the events and children that commit with
    /// it.
    pub fn mark(&self, write: &mut Write) {
        match write {
            Write::Run(own) => own.records.end_with_trace(&self.context),
            Write::Multi(multi) => {
                let Some((own, others)) = multi.runs.split_first_mut() else { return };
                own.records.end_with_trace(&self.context);
                let children =
                    others.iter_mut().filter(|run| matches!(run.expected, Expected::New { .. }));
                let events = multi.events.iter_mut().map(|event| &mut event.records);
                let context = self.within("");
                for records in children.map(|child| &mut child.records).chain(events) {
                    records.end_with_trace(&context);
                }
            }
            _ => {}
        }
    }

    /// The context for a call. A loop's iterations have no spans, and use their step's.
    pub fn for_call(&self, run: &Run, task: TaskId) -> TraceContext {
        self.within(&run.plan().nodes[task.node].id)
    }

    /// A context whose parent is the step's span if it has one, and else the run's.
    fn within(&self, node: &str) -> TraceContext {
        match &self.recording {
            Some(spans) => self.context.within(spans.steps.get(node).unwrap_or(&spans.run).id),
            None => self.context.clone(),
        }
    }
}

fn step_span_name(started: Record) -> String {
    let started = throughline_json::from_str::<NodeStarted>(started.payload);
    format!("openwop.node.{}", started.map(|started| started.type_id).unwrap_or_default())
}
