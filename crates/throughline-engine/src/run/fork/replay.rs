//! A replay decides its source's run again, from start to end in one go. It is never live, and so
//! makes no call.
//!
//! It follows the source's log. Where that shows a decision of the engine's, such as a step's
//! start, the engine decides again, and what it logs is compared with the source. Anything else
//! came from outside, as a result, an answer or a timer, and is taken as recorded. The replay uses
//! the source's id and clock meanwhile, so every difference is a real one.
//!
//! A replay from a step's outcome starts that step again. The second `node.started` is the replay's
//! own event, which no later replay follows.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use throughline_protocol::{ApiError, ErrorCode, EventType, Failure, RunId, Timestamp};

use crate::run::log::{
    CaughtUp, ChildStarted, ForkMode, Forked, LogRecord, LoopBegan, LostRace, Payload,
    PrivateOutputs, ReplayDiverged, Restarted, RunFailed, UnreadableRecord,
};
use crate::run::schedule::timers;
use crate::run::{Decision, DecisionBuilder, Fork, History, Input, Phase, Run, TaskId};

/// One difference tends to cause many, so only the first ones are logged.
const MAX_DIVERGENCES: usize = 100;

struct Replay<'a, 'h> {
    source: &'h RunId,
    run: Run,
    log: Vec<LogRecord<'a>>,
    /// The source's records that are still expected, by position, each with the source's next
    /// sequence at that point.
    expected: BTreeMap<usize, (u32, &'h LogRecord<'a>)>,
    positions: BTreeMap<Option<TaskId>, VecDeque<usize>>,
    /// The positions of decisions that were made ahead of an overdue deadline. They depend on when
    /// events came, and so are taken as recorded.
    caught_up: BTreeSet<usize>,
    /// How many events the source has, if it has ended.
    length: Option<u32>,
    divergences: usize,
}

impl<'a> History<'a> {
    pub fn replay(
        &self,
        id: RunId,
        from_sequence: u64,
        now: Timestamp,
    ) -> Result<Fork<'a>, ApiError> {
        let (source, plan) = (self.run, &self.run.plan);
        let original = source.state.lineage.fork.as_ref().and_then(|fork| fork.original.clone());
        let original = original.unwrap_or_else(|| source.id.clone());
        // What a branch or a retry inherited was decided under another id, and stays inherited.
        let is_live_fork = |record: &LogRecord| {
            record.kind == Forked::KIND
                && matches!(record.parse(plan), Ok(Payload::Forked(fork)) if fork.mode != ForkMode::Replay)
        };
        let inherited = self.log.iter().rposition(is_live_fork).map_or(0, |position| position + 1);
        let asked = self.position_of(from_sequence)?;
        let cut = asked.max(inherited);
        let start = self.start_of_outcome(cut).filter(|_| asked == cut);
        // If no event has come since, the engine can go back and do the step itself.
        let redone = start.filter(|start| {
            *start >= inherited && self.log[start + 1..cut].iter().all(|record| record.private)
        });
        let (decided, copied) = redone.map_or((cut, cut), |start| (start, start + 1));

        let mut run = Run::empty(original.clone(), plan.clone());
        for position in (0..decided).filter(|position| !self.is_restart(*position)) {
            run.fold_record(&self.log[position])?;
        }
        let mut replay = Replay {
            source: &source.id,
            run,
            log: self.log[..copied].to_vec(),
            expected: BTreeMap::new(),
            positions: BTreeMap::new(),
            caught_up: self.caught_up(),
            length: source.state.end.as_ref().map(|_| source.next_sequence()),
            divergences: 0,
        };
        replay.expect(self, decided);
        let time = replay.log.last().map_or(now, |record| record.time);
        let fork = Forked { original: Some(original), ..self.forked(ForkMode::Replay) };
        replay.log_marker(fork, time);
        if let Some(start) = start {
            replay.log_marker(Restarted {}, time);
            let again = redone.is_none().then(|| LogRecord { time, ..self.log[start].clone() });
            replay.log.extend(again);
        }
        replay.follow()?;
        replay.finish_unrecorded(now);
        let run = Run::of_log(id, plan, &replay.log)?;
        Ok(Fork { inherited: replay.log, run, decision: Decision::default() })
    }

    /// If the record at `position` ends a step, the position at which that step last started.
    fn start_of_outcome(&self, position: usize) -> Option<usize> {
        let outcome = self.log.get(position).filter(|record| {
            matches!(record.event(), Some(EventType::NodeCompleted | EventType::NodeFailed))
        })?;
        (0..position).rfind(|position| {
            let record = &self.log[*position];
            record.task == outcome.task
                && record.event() == Some(EventType::NodeStarted)
                && !self.is_restart(*position)
        })
    }

    fn caught_up(&self) -> BTreeSet<usize> {
        let markers = self.log.iter().enumerate().filter(|(_, it)| it.kind == CaughtUp::KIND);
        let covered = markers.flat_map(|(position, marker)| {
            let count = match marker.parse(&self.run.plan) {
                Ok(Payload::CaughtUp(caught_up)) => caught_up.records,
                _ => 0,
            };
            (position + 1..self.log.len()).filter(|at| !self.is_about_a_replay(*at)).take(count)
        });
        covered.collect()
    }

    fn is_about_a_replay(&self, position: usize) -> bool {
        let record = &self.log[position];
        matches!(record.kind, Forked::KIND | Restarted::KIND)
            || record.event() == Some(EventType::ReplayDiverged)
            || self.is_restart(position)
    }

    fn is_restart(&self, position: usize) -> bool {
        self.log[position].event() == Some(EventType::NodeStarted)
            && self.log[..position].last().is_some_and(|before| before.kind == Restarted::KIND)
    }
}

impl<'a, 'h> Replay<'a, 'h> {
    fn expect(&mut self, source: &'h History<'a>, from: usize) {
        let mut sequence = source.log[..from].iter().map(|record| u32::from(!record.private)).sum();
        for (position, record) in source.log.iter().enumerate().skip(from) {
            if !source.is_about_a_replay(position) {
                self.expected.insert(position, (sequence, record));
                self.positions.entry(record.task).or_default().push_back(position);
            }
            sequence += u32::from(!record.private);
        }
    }

    /// Takes the source's next record of a task.
    fn take_expected(&mut self, task: Option<TaskId>) -> Option<(u32, &'h LogRecord<'a>)> {
        self.expected.remove(&self.positions.get_mut(&task)?.pop_front()?)
    }

    fn follow(&mut self) -> Result<(), UnreadableRecord> {
        while let Some((&position, &(sequence, next))) = self.expected.first_key_value()
            && self.run.state.end.is_none()
        {
            let is_engine_decision =
                !self.caught_up.contains(&position) && self.is_engine_decision(next);
            if is_engine_decision {
                let decision = DecisionBuilder::new(&mut self.run, next.time).finish();
                let has_moved = !decision.records.is_empty();
                for record in decision.records {
                    self.compare(LogRecord::of(record, next.time));
                }
                if has_moved || !self.expected.contains_key(&position) {
                    continue;
                }
            }
            self.take_expected(next.task);
            if is_engine_decision || self.is_out_of_place(next) {
                self.diverge(sequence, "missing", next);
            } else {
                self.run.fold_record(next)?;
                self.log.push(next.clone());
            }
        }
        Ok(())
    }

    fn is_engine_decision(&self, record: &LogRecord) -> bool {
        let is_parent = |task| self.run.is_active_parent(task);
        let has_lost_race = record.task.is_some_and(|task| self.run.has_lost_race(task.node));
        match record.event() {
            // A race can be decided between two timers, where no step would start.
            Some(EventType::NodeSkipped) if has_lost_race => false,
            Some(EventType::NodeStarted | EventType::NodeSkipped | EventType::RunCompleted) => true,
            Some(EventType::NodeFailed | EventType::NodeCancelled) => false,
            None if record.kind == LostRace::KIND => false,
            _ => record.kind == ChildStarted::KIND || record.task.is_some_and(is_parent),
        }
    }

    /// Whether the record is for a task that is not active here, as can happen after a divergence.
    fn is_out_of_place(&self, record: &LogRecord) -> bool {
        let Some(task) = record.task.filter(|_| self.divergences > 0) else { return false };
        let task_state = self.run.find_task(task);
        task_state.is_none_or(|task_state| {
            task_state.phase.is_settled() || (task_state.phase == Phase::Pending && !record.private)
        })
    }

    fn compare(&mut self, own: LogRecord<'a>) {
        // A log of format 1 has a sensitive step's true outputs in a record of their own.
        let is_extra = |theirs: &LogRecord| {
            theirs.kind == PrivateOutputs::KIND
                && own.kind != PrivateOutputs::KIND
                && own.sealed.is_some()
        };
        let theirs = self
            .take_expected(own.task)
            .and_then(|met| if is_extra(met.1) { self.take_expected(own.task) } else { Some(met) });
        let difference = match theirs {
            Some((at, theirs)) if theirs.kind != own.kind => Some((at, "type-mismatch")),
            Some((at, theirs)) => (!self.is_equivalent(theirs, &own)).then_some((at, "output")),
            None => {
                let next = self.expected.first_key_value().map(|(_, (sequence, _))| *sequence);
                next.or(self.length).map(|sequence| (sequence, "extra"))
            }
        };
        if let Some((sequence, kind)) = difference {
            self.diverge(sequence, kind, &own);
        }
        self.log.push(own);
    }

    /// Whether two records mean the same. A loop's items can be written out in one log and referred
    /// to in another, and a log of format 1 masks less and seals nothing.
    fn is_equivalent(&self, theirs: &LogRecord, own: &LogRecord) -> bool {
        let plan = &self.run.plan;
        let true_payload =
            |record: &LogRecord| record.parse(plan).ok().map(|payload| payload.to_json());
        let began = |record: &LogRecord| match record.parse(plan) {
            Ok(Payload::LoopBegan(began)) => {
                Some((began.limit, began.concurrency, self.run.items_of(&began)?))
            }
            _ => None,
        };
        (theirs.payload == own.payload && theirs.sealed.is_none())
            || (own.sealed.is_some() && true_payload(theirs) == true_payload(own))
            || (own.kind == LoopBegan::KIND
                && began(own).is_some_and(|own| began(theirs) == Some(own)))
    }

    fn diverge(&mut self, at_sequence: u32, kind: &str, at: &LogRecord) {
        self.divergences += 1;
        if self.divergences <= MAX_DIVERGENCES {
            let diverged = ReplayDiverged {
                source_run_id: self.source.clone(),
                at_sequence,
                divergence_kind: kind.to_owned(),
                divergence_point: at.event().map(|event| event.as_str().to_owned()),
            };
            self.log_marker(diverged, at.time);
        }
    }

    /// Logs a record about the replay itself. It is not applied to the run, which therefore goes on
    /// numbering its interrupts as the source did.
    fn log_marker(&mut self, payload: impl Into<Payload>, time: Timestamp) {
        let payload = payload.into();
        let ((kind, private), payload) = (payload.kind(), payload.to_json().into());
        self.log.push(LogRecord { kind, private, task: None, payload, sealed: None, time });
    }

    /// Ends a replay that has reached the end of its source's log. Waiting tasks fail, and sleeps
    /// take no time.
    fn finish_unrecorded(&mut self, real_time: Timestamp) {
        let mut clock = self.log.last().map_or(real_time, |record| record.time);
        let missing =
            |message| Failure::permanent(ErrorCode::ReplaySourceMissing, "not-recorded", message);
        while self.run.state.end.is_none() {
            let waiting = self.run.active_tasks().filter(|(_, state)| state.sleep_until.is_none());
            let waiting = Vec::from_iter(waiting.map(|(task, _)| task));
            let mut decision = if self.run.state.pause.is_some() {
                self.run.decide(&Input::Resume { reason: None }, clock)
            } else {
                let mut builder = DecisionBuilder::new(&mut self.run, clock);
                for task in waiting {
                    builder.fail_task(task, missing("the source run has no outcome for this step"));
                }
                timers::fire_timers(&mut builder);
                builder.finish()
            };
            match (decision.records.is_empty(), decision.wake_at) {
                (false, _) => {}
                (true, Some(due)) if due > clock => clock = due,
                (true, _) => {
                    let mut builder = DecisionBuilder::new(&mut self.run, clock);
                    let (error, duration_ms) =
                        (missing("the source run has not gone on"), builder.elapsed_ms());
                    builder.log(RunFailed { error, duration_ms, failed_node_id: None });
                    decision = builder.finish();
                }
            }
            let time = clock.min(real_time);
            self.log.extend(decision.records.into_iter().map(|record| LogRecord::of(record, time)));
        }
    }
}
