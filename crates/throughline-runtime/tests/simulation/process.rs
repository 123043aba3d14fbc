//! A node's process, and the faults that can be injected into it.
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

use crate::recorder::{Counter, Recorder};

/// The points at which a fault does the most harm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultPoint {
    BeforeCommit,
    AfterCommit,
    /// The other end of a request has acted, and its reply is on the way.
    BeforeReply,
}

#[derive(Clone, Copy, Debug)]
pub enum NodeFault {
    Crash,
    Freeze(Duration),
    /// Every store operation fails at once, while outbound requests still work.
    Partition(Duration),
}

pub struct Process {
    pub id: NodeId,
    pub tasks: Tasks,
    pub listener: OnceLock<Arc<dyn LogListener>>,
    /// Makes the process send its next heartbeat now.
    pub heartbeat_now: Notify,
    health: Mutex<Health>,
    recorder: Arc<Recorder>,
}

#[derive(Default)]
struct Health {
    is_dead: bool,
    frozen_until: Option<Instant>,
    partitioned_until: Option<Instant>,
    armed: Option<ArmedFault>,
}

/// A fault that is injected when the process reaches `point`, after `skips` harmless visits.
pub struct ArmedFault {
    pub fault: NodeFault,
    pub point: FaultPoint,
    pub skips: u64,
}

fn ahead(instant: Option<Instant>) -> Option<Instant> {
    instant.filter(|instant| *instant > Instant::now())
}

impl Process {
    pub fn new(id: NodeId, recorder: &Arc<Recorder>) -> Self {
        let (tasks, listener, heartbeat_now, health) = Default::default();
        Self { id, tasks, listener, heartbeat_now, health, recorder: Arc::clone(recorder) }
    }

    pub fn is_dead(&self) -> bool {
        self.health.lock().is_dead
    }

    pub fn is_partitioned(&self) -> bool {
        ahead(self.health.lock().partitioned_until).is_some()
    }

    pub fn receives_notifications(&self) -> bool {
        !self.is_dead() && !self.is_partitioned() && self.frozen_until().is_none()
    }

    pub fn kill(&self) {
        self.health.lock().is_dead = true;
        self.tasks.abort();
    }

    pub fn arm(&self, armed: ArmedFault) {
        self.health.lock().armed = Some(armed);
    }

    pub fn is_armed(&self) -> bool {
        self.health.lock().armed.is_some()
    }

    /// Injects the armed fault now, if there still is one.
    pub fn inject_now(&self) {
        let armed = self.health.lock().armed.take();
        armed.inspect(|armed| self.inject(armed.fault, None));
    }

    pub fn hit(&self, point: FaultPoint) {
        let armed = self.health.lock().armed.take_if(|armed| {
            let is_due = armed.point == point && armed.skips == 0;
            armed.skips = armed.skips.saturating_sub(u64::from(armed.point == point));
            is_due
        });
        armed.inspect(|armed| self.inject(armed.fault, Some(point)));
    }

    /// Waits out a freeze. For a dead process it never returns.
    pub async fn wait_until_running(&self) {
        while let Some(until) = self.frozen_until() {
            sleep_until(until).await;
        }
        if self.is_dead() {
            std::future::pending().await
        }
    }

    pub async fn hit_and_wait(&self, point: FaultPoint) {
        self.hit(point);
        self.wait_until_running().await;
    }

    fn frozen_until(&self) -> Option<Instant> {
        ahead(self.health.lock().frozen_until)
    }

    fn inject(&self, fault: NodeFault, point: Option<FaultPoint>) {
        self.recorder.log(|| format!("node {} suffers {fault:?} at {point:?}", self.id.0));
        match fault {
            NodeFault::Crash => self.kill(),
            NodeFault::Freeze(span) => {
                self.health.lock().frozen_until = Some(Instant::now() + span)
            }
            NodeFault::Partition(span) => {
                self.health.lock().partitioned_until = Some(Instant::now() + span)
            }
        }
        self.recorder.count(match (fault, point) {
            (NodeFault::Crash, None) => Counter::Crash,
            (NodeFault::Crash, Some(FaultPoint::BeforeCommit)) => Counter::CrashBeforeCommit,
            (NodeFault::Crash, Some(FaultPoint::AfterCommit)) => Counter::CrashAfterCommit,
            (NodeFault::Crash, Some(FaultPoint::BeforeReply)) => Counter::CrashBeforeReply,
            (NodeFault::Freeze(_), _) => Counter::Freeze,
            (NodeFault::Partition(_), _) => Counter::Partition,
        });
    }
}
