//! The published events that a run watches for: in its waits that have a `source`, and in its
//! `cancel_on`.
//!
//! What a run [watches](Run::watches) follows from its log. The host stores that with each commit,
//! and gives the run the matching events in the feed's order, before it lets any timer fire.

pub(super) mod cancel_on;
pub(super) mod catch_up;
pub(super) mod delivery;
pub(super) mod selector;

use std::collections::BTreeMap;

use throughline_json::Value;
use throughline_protocol::pattern::{check_published_type, check_source_name};
use throughline_protocol::{ErrorCode, Failure, Position};

use self::selector::{Selector, WatchDigest};
use crate::plan::Plan;
use crate::run::log::{Payload, Watching};
use crate::run::{DecisionBuilder, Run, TaskId};

/// One correlation that a run watches for, in the events above `after`.
#[derive(Clone, Debug, PartialEq)]
pub struct Watch {
    pub selector: Selector,
    pub after: Position,
}

/// Rules come first, so an event that both cancels a run and ends its wait cancels it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Watcher {
    /// An entry of `cancel_on`, by its index.
    Rule(usize),
    Wait(TaskId),
}

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Watches {
    /// The end of the feed when the run started. A fork inherits it.
    since: Position,
    armed: BTreeMap<Watcher, Armed>,
    /// The last event that each rule or step has seen. A step's passes and rounds share theirs, so
    /// no two of them take the same event.
    cursors: BTreeMap<(Watcher, WatchDigest), Position>,
    /// How often a wait or a rule has been armed.
    armings: u64,
    /// Spares most decisions a search of `armed`.
    may_be_looking_back: bool,
}

#[derive(Debug, PartialEq)]
struct Armed {
    selector: Selector,
    event: String,
    digest: WatchDigest,
    /// Whether no step may start until the host has looked for an earlier event that matches.
    is_looking_back: bool,
    /// The run's next sequence when it was armed, or `None` if the run's vars have changed since.
    at: Option<u32>,
    /// How often it has moved its cursor and gone on waiting.
    passed_over: u32,
}

impl Watcher {
    fn of(task: Option<TaskId>, rule: Option<usize>) -> Option<Self> {
        task.map(Self::Wait).or(rule.map(Self::Rule))
    }

    /// The task and the rule by which its records name it.
    fn parts(self) -> (Option<TaskId>, Option<usize>) {
        match self {
            Self::Rule(rule) => (None, Some(rule)),
            Self::Wait(task) => (Some(task), None),
        }
    }

    fn cursor_owner(self) -> Self {
        match self {
            Self::Wait(task) => Self::Wait(TaskId::step(task.node)),
            rule => rule,
        }
    }
}

impl Plan {
    /// Whether its runs need to know where the feed ended when they started.
    pub fn watches_events(&self) -> bool {
        !self.cancel_on.is_empty() || self.nodes.iter().any(|node| node.event_source.is_some())
    }
}

impl Run {
    pub fn watches(&self) -> BTreeMap<WatchDigest, Watch> {
        let mut watches = BTreeMap::<_, Watch>::new();
        for (_, armed, after) in self.watchers() {
            let new = || Watch { selector: armed.selector.clone(), after };
            let watch = watches.entry(armed.digest).or_insert_with(new);
            watch.after = watch.after.min(after);
        }
        watches
    }

    /// Where the run's watch with this digest stands, if it has one.
    pub fn watch_cursor(&self, digest: WatchDigest) -> Option<Position> {
        let watchers = self.watchers().filter(|(_, armed, _)| armed.digest == digest);
        watchers.map(|(.., after)| after).min()
    }

    /// The rules and waits that are in force, each with its cursor.
    fn watchers(&self) -> impl Iterator<Item = (Watcher, &Armed, Position)> {
        let all = self.state.watches.as_deref().filter(|_| self.state.end.is_none());
        all.into_iter().flat_map(move |watches| {
            let in_force = watches.armed.iter().filter(move |(watcher, _)| match watcher {
                Watcher::Rule(_) => self.state.ending.is_none(),
                Watcher::Wait(task) => {
                    self.find_task(*task).is_some_and(|state| state.phase.interrupt().is_some())
                }
            });
            in_force.map(|(watcher, armed)| {
                let cursor = watches.cursors.get(&(watcher.cursor_owner(), armed.digest));
                (*watcher, armed, cursor.copied().unwrap_or(watches.since))
            })
        })
    }

    pub(crate) fn is_looking_back(&self) -> bool {
        self.state.watches.as_ref().is_some_and(|watches| watches.may_be_looking_back)
            && self.watchers().any(|(_, armed, _)| armed.is_looking_back)
    }
}

/// The record that arms a wait or a rule, from its rendered settings. An error quotes no value, since
/// it can reach a trigger's counts.
pub(crate) fn watching(
    builder: &DecisionBuilder,
    [source, event, correlation]: [&Value; 3],
    rule: Option<usize>,
) -> Result<Watching, Failure> {
    let invalid = |message| Failure::permanent(ErrorCode::NodeConfigInvalid, "expression", message);
    // An index is found by its source's name, which is therefore stored in clear.
    if builder.is_masked(source) {
        return Err(invalid("`source` holds a masked value; match that in `correlation`"));
    }
    let source = source.as_str().filter(|name| check_source_name(name).is_ok());
    let source = source
        .ok_or_else(|| invalid("`source` must be text of 1 to 128 letters, digits or `._~:-`"))?;
    let event = event.as_str().filter(|name| check_published_type(name).is_ok());
    let event = event.ok_or_else(|| {
        invalid("`event` must be a type that can be published, such as `com.shop.order.paid`")
    })?;
    let (selector, cipher) = (Selector::new(source, correlation), builder.plan.cipher.as_deref());
    let digest = selector.digest(event, correlation, cipher).unwrap_or_default();
    let Selector { source, keys } = selector;
    Ok(Watching { source, event: event.to_owned(), keys, digest, rule })
}

/// Folds the records that concern watches.
pub(crate) fn apply(run: &mut Run, task: Option<TaskId>, payload: &Payload) {
    if let Payload::EventsSince(start) = payload {
        run.state.watches = Some(Box::new(Watches { since: start.after, ..Watches::default() }));
    }
    let Some(watches) = &mut run.state.watches else { return };
    match payload {
        Payload::Watching(watching) if let Some(watcher) = Watcher::of(task, watching.rule) => {
            let Watching { source, event, keys, digest, .. } = watching.clone();
            let (selector, at) = (Selector { source, keys }, Some(run.state.next_sequence));
            let is_looking_back =
                task.is_none_or(|task| run.plan.urgent_waits.contains(&task.node));
            let armed = Armed { selector, event, digest, is_looking_back, at, passed_over: 0 };
            watches.armed.insert(watcher, armed);
            watches.armings += 1;
            watches.may_be_looking_back |= is_looking_back;
        }
        Payload::EventsSeen(seen)
            if let Some(watcher) = Watcher::of(task, seen.rule)
                && let Some(armed) = watches.armed.get_mut(&watcher) =>
        {
            armed.passed_over += 1;
            watches.cursors.insert((watcher.cursor_owner(), armed.digest), seen.through);
        }
        Payload::InterruptResolved(_) if let Some(task) = task => {
            watches.armed.remove(&Watcher::Wait(task));
        }
        Payload::LookedBack(_) => {
            watches.may_be_looking_back = false;
            watches.armed.values_mut().for_each(|armed| armed.is_looking_back = false);
        }
        Payload::Vars(_) => watches.armed.values_mut().for_each(|armed| armed.at = None),
        _ => {}
    }
}
