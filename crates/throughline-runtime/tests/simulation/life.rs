//! One process of one node, and what can befall it.
//!
//! A process touches the world only through its store and its network, so it is frozen or dead when
//! nothing passes there in either direction.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::world::Tasks;
use throughline_store::{LogListener, NodeId};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::chronicle::{Chronicle, Sight};

/// The moments at which a blow does the most harm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    BeforeCommit,
    AfterCommit,
    /// The other end of a request has acted, and its answer is on the way.
    BeforeAnswer,
}

#[derive(Clone, Copy, Debug)]
pub enum Blow {
    Crash,
    Freeze(Duration),
    /// The store fails at once, and the network still works.
    CutOff(Duration),
}

pub struct Life {
    pub id: NodeId,
    pub tasks: Tasks,
    pub listener: OnceLock<Arc<dyn LogListener>>,
    /// Brings its next heartbeat forward.
    pub prompt: Notify,
    health: Mutex<Health>,
    chronicle: Arc<Chronicle>,
}

#[derive(Default)]
struct Health {
    is_dead: bool,
    frozen_until: Option<Instant>,
    cut_off_until: Option<Instant>,
    trap: Option<Trap>,
}

/// A blow that falls when the process comes to the edge, after it has passed there a few times.
pub struct Trap {
    pub blow: Blow,
    pub edge: Edge,
    pub passes: u64,
}

fn ahead(instant: Option<Instant>) -> Option<Instant> {
    instant.filter(|instant| *instant > Instant::now())
}

impl Life {
    pub fn new(id: NodeId, chronicle: &Arc<Chronicle>) -> Self {
        let (tasks, listener, prompt, health) = Default::default();
        Self { id, tasks, listener, prompt, health, chronicle: Arc::clone(chronicle) }
    }

    pub fn is_dead(&self) -> bool {
        self.health.lock().is_dead
    }

    pub fn is_cut_off(&self) -> bool {
        ahead(self.health.lock().cut_off_until).is_some()
    }

    pub fn hears_hints(&self) -> bool {
        !self.is_dead() && !self.is_cut_off() && self.thaws_at().is_none()
    }

    pub fn die(&self) {
        self.health.lock().is_dead = true;
        self.tasks.abort();
    }

    pub fn set_trap(&self, trap: Trap) {
        self.health.lock().trap = Some(trap);
    }

    pub fn has_trap(&self) -> bool {
        self.health.lock().trap.is_some()
    }

    /// Lets the blow fall now, unless it already has.
    pub fn force_trap(&self) {
        let trap = self.health.lock().trap.take();
        trap.inspect(|trap| self.suffer(trap.blow, None));
    }

    pub fn touch(&self, edge: Edge) {
        let trap = self.health.lock().trap.take_if(|trap| {
            let is_sprung = trap.edge == edge && trap.passes == 0;
            trap.passes = trap.passes.saturating_sub(u64::from(trap.edge == edge));
            is_sprung
        });
        trap.inspect(|trap| self.suffer(trap.blow, Some(edge)));
    }

    /// Returns when the process runs, which for a dead one is never.
    pub async fn awake(&self) {
        while let Some(thaw) = self.thaws_at() {
            sleep_until(thaw).await;
        }
        if self.is_dead() {
            std::future::pending().await
        }
    }

    pub async fn cross(&self, edge: Edge) {
        self.touch(edge);
        self.awake().await;
    }

    fn thaws_at(&self) -> Option<Instant> {
        ahead(self.health.lock().frozen_until)
    }

    fn suffer(&self, blow: Blow, edge: Option<Edge>) {
        self.chronicle.note(|| format!("node {} suffers {blow:?} at {edge:?}", self.id.0));
        match blow {
            Blow::Crash => self.die(),
            Blow::Freeze(span) => self.health.lock().frozen_until = Some(Instant::now() + span),
            Blow::CutOff(span) => self.health.lock().cut_off_until = Some(Instant::now() + span),
        }
        self.chronicle.count(match (blow, edge) {
            (Blow::Crash, None) => Sight::Crash,
            (Blow::Crash, Some(Edge::BeforeCommit)) => Sight::CrashBeforeCommit,
            (Blow::Crash, Some(Edge::AfterCommit)) => Sight::CrashAfterCommit,
            (Blow::Crash, Some(Edge::BeforeAnswer)) => Sight::CrashBeforeAnswer,
            (Blow::Freeze(_), _) => Sight::Freeze,
            (Blow::CutOff(_), _) => Sight::CutOff,
        });
    }
}
