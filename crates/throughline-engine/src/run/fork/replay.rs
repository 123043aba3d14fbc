//! A replay decides its source's run again, from start to end in one go, and so is never live and
//! can call nobody.
//!
//! It follows the source's log. Where that shows the engine's own move, such as a step's start, the
//! engine moves, and what it logs is compared with the source. Anything else came from outside, as
//! a result, an answer or a timer, and is taken as recorded. It has the source's id and clock
//! meanwhile, so every difference is a real one.
//!
//! A replay from a step's outcome starts that step again. The second `node.started` is the replay's
//! own event, which no later replay follows.

use std::collections::{BTreeMap, VecDeque};

use throughline_protocol::{ApiError, ErrorCode, EventType, Failure, RunId, Timestamp};

use super::{Fork, ForkMode, History, Past};
use crate::run::decision::DecisionBuilder;
use crate::run::payloads::{
    Forked, LoopBegan, PassStarted, Payload, ReplayDiverged, Restarted, RunFailed,
    UnreadableRecord, Withheld,
};
use crate::run::state::{Phase, TaskState};
use crate::run::{Decision, Input, Run, TaskId};

/// One difference tends to cause many, and only the first ones tell anything.
const MAX_DIVERGENCES: usize = 100;

struct Replay<'a, 'h> {
    source: &'h RunId,
    run: Run,
    log: Vec<Past<'a>>,
    /// The source's records that are yet to be met, by their place, each with the source's next
    /// sequence at that point.
    ahead: BTreeMap<usize, (u32, &'h Past<'a>)>,
    places: BTreeMap<Option<TaskId>, VecDeque<usize>>,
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
        let is_live_fork = |past: &Past| {
            past.kind == Forked::KIND
                && matches!(past.fact(plan), Ok(Payload::Forked(fork)) if fork.mode != ForkMode::Replay)
        };
        let inherited = self.log.iter().rposition(is_live_fork).map_or(0, |place| place + 1);
        let asked = self.cut_at(from_sequence)?;
        let cut = asked.max(inherited);
        let start = self.start_of_outcome(cut).filter(|_| asked == cut);
        // If no event has come since, the engine can go back and do the step itself.
        let redone = start.filter(|start| {
            *start >= inherited && self.log[start + 1..cut].iter().all(|past| past.private)
        });
        let (decided, copied) = redone.map_or((cut, cut), |start| (start, start + 1));

        let mut run = Run::empty(original.clone(), plan.clone());
        for place in (0..decided).filter(|place| !self.is_restart(*place)) {
            run.recall(&self.log[place])?;
        }
        let mut replay = Replay {
            source: &source.id,
            run,
            log: self.log[..copied].to_vec(),
            ahead: BTreeMap::new(),
            places: BTreeMap::new(),
            length: source.state.end.as_ref().map(|_| source.next_sequence()),
            divergences: 0,
        };
        replay.expect(self, decided);
        let time = replay.log.last().map_or(now, |past| past.time);
        replay.note(Forked { original: Some(original), ..self.forked(ForkMode::Replay) }, time);
        if let Some(start) = start {
            replay.note(Restarted {}, time);
            replay.log.extend(redone.is_none().then(|| Past { time, ..self.log[start].clone() }));
        }
        replay.follow()?;
        replay.run_out(now);
        let run = Run::of_log(id, plan, &replay.log)?;
        Ok(Fork { inherited: replay.log, run, decision: Decision::default() })
    }

    /// If the record at `place` ends a step, where that step last started.
    fn start_of_outcome(&self, place: usize) -> Option<usize> {
        let outcome = self.log.get(place).filter(|past| {
            matches!(past.event(), Some(EventType::NodeCompleted | EventType::NodeFailed))
        })?;
        (0..place).rfind(|place| {
            let past = &self.log[*place];
            past.task == outcome.task
                && past.event() == Some(EventType::NodeStarted)
                && !self.is_restart(*place)
        })
    }

    fn is_restart(&self, place: usize) -> bool {
        self.log[place].event() == Some(EventType::NodeStarted)
            && self.log[..place].last().is_some_and(|before| before.kind == Restarted::KIND)
    }
}

impl<'a, 'h> Replay<'a, 'h> {
    fn expect(&mut self, source: &'h History<'a>, from: usize) {
        let mut sequence = source.log[..from].iter().map(|past| u32::from(!past.private)).sum();
        for (place, past) in source.log.iter().enumerate().skip(from) {
            let is_about_a_replay = matches!(past.kind, Forked::KIND | Restarted::KIND)
                || past.event() == Some(EventType::ReplayDiverged)
                || source.is_restart(place);
            if !is_about_a_replay {
                self.ahead.insert(place, (sequence, past));
                self.places.entry(past.task).or_default().push_back(place);
            }
            sequence += u32::from(!past.private);
        }
    }

    /// Takes the source's next record of a unit.
    fn meet(&mut self, task: Option<TaskId>) -> Option<(u32, &'h Past<'a>)> {
        self.ahead.remove(&self.places.get_mut(&task)?.pop_front()?)
    }

    fn follow(&mut self) -> Result<(), UnreadableRecord> {
        while let Some((&place, &(sequence, next))) = self.ahead.first_key_value()
            && self.run.state.end.is_none()
        {
            let is_own_move = self.is_own_move(next);
            if is_own_move {
                let decision = DecisionBuilder::new(&mut self.run, next.time).finish();
                let has_moved = !decision.records.is_empty();
                for record in decision.records {
                    self.compare(Past::of(record, next.time));
                }
                if has_moved || !self.ahead.contains_key(&place) {
                    continue;
                }
            }
            self.meet(next.task);
            if is_own_move || self.is_out_of_place(next) {
                self.diverge(sequence, "missing", next);
            } else {
                self.run.recall(next)?;
                self.log.push(next.clone());
            }
        }
        Ok(())
    }

    fn is_own_move(&self, past: &Past) -> bool {
        let is_loop = |task: TaskId| task.pass.is_none() && self.run.is_looping(task.node);
        match past.event() {
            Some(EventType::NodeStarted | EventType::NodeSkipped | EventType::RunCompleted) => true,
            Some(EventType::NodeFailed | EventType::NodeCancelled) => false,
            _ => past.kind == PassStarted::KIND || past.task.is_some_and(is_loop),
        }
    }

    /// After a divergence, the source can have a result for a unit that is not under way here.
    fn is_out_of_place(&self, past: &Past) -> bool {
        let Some(task) = past.task.filter(|_| self.divergences > 0) else { return false };
        let work = self.run.find_work(task);
        work.is_none_or(|work| {
            work.phase.is_settled() || (work.phase == Phase::Pending && !past.private)
        })
    }

    fn compare(&mut self, own: Past<'a>) {
        // A log of format 1 has a sensitive step's true outputs in a record of their own.
        let is_extra = |theirs: &Past| {
            theirs.kind == Withheld::KIND && own.kind != Withheld::KIND && own.sealed.is_some()
        };
        let theirs = self
            .meet(own.task)
            .and_then(|met| if is_extra(met.1) { self.meet(own.task) } else { Some(met) });
        let difference = match theirs {
            Some((sequence, theirs)) if theirs.kind != own.kind => {
                Some((sequence, "type-mismatch"))
            }
            Some((sequence, theirs)) => {
                (!self.says_the_same(theirs, &own)).then_some((sequence, "output"))
            }
            None => {
                let next = self.ahead.first_key_value().map(|(_, (sequence, _))| *sequence);
                next.or(self.length).map(|sequence| (sequence, "extra"))
            }
        };
        if let Some((sequence, kind)) = difference {
            self.diverge(sequence, kind, &own);
        }
        self.log.push(own);
    }

    /// The same items can be written out in one log, and referred to in another. A log of format 1
    /// masks less, and seals nothing.
    fn says_the_same(&self, theirs: &Past, own: &Past) -> bool {
        let plan = &self.run.plan;
        let true_payload = |past: &Past| past.fact(plan).ok().map(|fact| fact.payload());
        let terms = |past: &Past| match past.fact(plan) {
            Ok(Payload::LoopBegan(terms)) => {
                Some((terms.limit, terms.concurrency, self.run.items_of(&terms)?))
            }
            _ => None,
        };
        (theirs.payload == own.payload && theirs.sealed.is_none())
            || (own.sealed.is_some() && true_payload(theirs) == true_payload(own))
            || (own.kind == LoopBegan::KIND
                && terms(own).is_some_and(|own| terms(theirs) == Some(own)))
    }

    fn diverge(&mut self, at_sequence: u32, kind: &str, at: &Past) {
        self.divergences += 1;
        if self.divergences <= MAX_DIVERGENCES {
            let diverged = ReplayDiverged {
                source_run_id: self.source.clone(),
                at_sequence,
                divergence_kind: kind.to_owned(),
                divergence_point: at.event().map(|event| event.as_str().to_owned()),
            };
            self.note(diverged, at.time);
        }
    }

    /// Logs a fact about the replay itself. The run does not take it in, and so goes on numbering
    /// its interrupts as the source did.
    fn note(&mut self, fact: impl Into<Payload>, time: Timestamp) {
        let fact = fact.into();
        let (kind, private) = fact.kind();
        self.log.push(Past {
            kind,
            private,
            task: None,
            payload: fact.payload().into(),
            sealed: None,
            time,
        });
    }

    /// Ends a replay that has outlived its source's log. No time is spent on a wait.
    fn run_out(&mut self, real_time: Timestamp) {
        let mut clock = self.log.last().map_or(real_time, |past| past.time);
        let missing =
            |message| Failure::permanent(ErrorCode::ReplaySourceMissing, "not-recorded", message);
        while self.run.state.end.is_none() {
            let is_sleep = |work: &TaskState| work.sleep_until.is_some();
            let waiting = self.run.under_way().filter(|(_, work)| !is_sleep(work));
            let waiting: Vec<_> = waiting.map(|(task, _)| task).collect();
            let mut decision = if self.run.state.pause.is_some() {
                self.run.decide(&Input::Resume { reason: None }, clock)
            } else {
                let mut turn = DecisionBuilder::new(&mut self.run, clock);
                for task in waiting {
                    turn.fail_step(task, missing("the source run has no outcome for this step"));
                }
                turn.fire_timers();
                turn.finish()
            };
            match (decision.records.is_empty(), decision.wake_at) {
                (false, _) => {}
                (true, Some(due)) if due > clock => clock = due,
                (true, _) => {
                    let mut turn = DecisionBuilder::new(&mut self.run, clock);
                    let (error, duration_ms) =
                        (missing("the source run has not gone on"), turn.elapsed_ms());
                    turn.log(RunFailed { error, duration_ms, failed_node_id: None });
                    decision = turn.finish();
                }
            }
            let time = clock.min(real_time);
            self.log.extend(decision.records.into_iter().map(|record| Past::of(record, time)));
        }
    }
}
