//! What changes when several nodes share a database.
//!
//! A lease says only who should do some work. What keeps a node that has lost its lease from doing
//! harm is that every write names the version it expects, and taking work over changes the version.

use async_trait::async_trait;
use throughline_protocol::{RunId, SubscriptionId};
use tokio::sync::broadcast;

use crate::{Result, Tenant};

/// One life of one node. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub i64);

#[async_trait]
pub trait Cluster: Send + Sync {
    fn node(&self) -> NodeId;

    /// What other nodes have done that this one must act on.
    fn signals(&self) -> broadcast::Receiver<Signal>;

    /// Takes up to `limit` lanes that no live node holds. A node also holds the lane of each
    /// subscription that it makes, and only the holder can write a lane. A
    /// [`Signal::Subscription`] follows for each lane taken, even if this call fails.
    async fn claim_subscriptions(&self, limit: usize) -> Result<Vec<(Tenant, SubscriptionId)>>;

    /// Nothing unless this node holds the lane.
    async fn owned_subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<OwnedSubscription>>;

    /// Fails while the database cannot take changes.
    async fn check_ready(&self) -> Result<()>;

    /// Gives up the lease, so that other nodes take this one's work at once.
    async fn leave(&self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnedSubscription {
    /// Of the subscription's terms.
    pub revision: u32,
    /// Of the lane's state.
    pub version: u32,
}

#[derive(Clone, Debug)]
pub enum Signal {
    /// Another node has changed a run for which this one is making a call.
    Run(Tenant, RunId),
    /// Another node has changed a subscription whose lane this one holds.
    Subscription(Tenant, SubscriptionId),
    /// Signals may have been lost, or this node's lease ran out.
    Resync,
    /// Some node's lease may have ended. This comes with every heartbeat.
    LookForWork,
}

impl Signal {
    /// The next signal. A receiver that has fallen behind gets [`Signal::Resync`].
    pub async fn next(signals: &mut broadcast::Receiver<Self>) -> Option<Self> {
        match signals.recv().await {
            Ok(signal) => Some(signal),
            Err(broadcast::error::RecvError::Lagged(_)) => Some(Self::Resync),
            Err(broadcast::error::RecvError::Closed) => None,
        }
    }
}

/// Which other live nodes hold parts of a run, as it was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallOwners {
    /// The one that last changed the run. It has the timer, and every call that is not listed.
    pub writer: Option<NodeId>,
    /// Calls, each with nothing if it is this node's own or its node is gone.
    pub calls: Vec<(u64, Option<NodeId>)>,
}

impl CallOwners {
    pub fn of_call(&self, call: u64) -> Option<NodeId> {
        self.calls
            .iter()
            .find(|(listed, _)| *listed == call)
            .map_or(self.writer, |(_, holder)| *holder)
    }
}

/// What a change to a run means for other nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteCalls {
    /// The calls that other nodes go on making, each by a number that is unique in the run.
    pub calls: Vec<(u64, NodeId)>,
    /// The nodes that get a [`Signal::Run`], because a call of theirs is no longer awaited.
    pub notify_nodes: Vec<NodeId>,
}
