//! The part of the contract that applies when several nodes share a database.
//!
//! A lease only says which node should do some work. A node that has lost its lease can do no harm
//! because every write names the version that it expects, and taking work over raises the version.

use async_trait::async_trait;
use throughline_protocol::{RunId, SubscriptionId};
use tokio::sync::broadcast;

use crate::{Result, Tenant};

/// Identifies one process of a cluster. A restarted node gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(pub i64);

#[async_trait]
pub trait Cluster: Send + Sync {
    fn node(&self) -> NodeId;

    /// What other nodes have done that this one must act on.
    fn signals(&self) -> broadcast::Receiver<Signal>;

    /// Takes over up to `limit` subscriptions that no live node owns. A node also owns each
    /// subscription that it creates, and only the owner can write the delivery state. A
    /// [`Signal::Subscription`] follows for each one taken, even if this call fails.
    async fn claim_subscriptions(&self, limit: usize) -> Result<Vec<(Tenant, SubscriptionId)>>;

    /// Returns `None` unless this node owns the subscription.
    async fn owned_subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<OwnedSubscription>>;

    /// Gives up the lease, so that other nodes take this one's work at once.
    async fn leave(&self);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OwnedSubscription {
    /// The revision of the subscription's configuration.
    pub revision: u32,
    /// The version of its delivery state.
    pub version: u32,
}

#[derive(Clone, Debug)]
pub enum Signal {
    /// Another node has changed a run for which this one is making a call.
    Run(Tenant, RunId),
    /// Another node has changed a subscription that this one owns.
    Subscription(Tenant, SubscriptionId),
    /// Signals may have been lost, or this node's lease ran out, so everything must be checked
    /// again.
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

/// The other live nodes that owned a run's calls when its row was read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CallOwners {
    /// The node that last changed the run. It owns the timer, and every call that is not listed.
    pub writer: Option<NodeId>,
    /// Each call with its owner, which is `None` for this node and for one that is gone.
    pub calls: Vec<(u64, Option<NodeId>)>,
}

impl CallOwners {
    pub fn of_call(&self, call: u64) -> Option<NodeId> {
        let listed = self.calls.iter().find(|(listed, _)| *listed == call);
        listed.map_or(self.writer, |(_, owner)| *owner)
    }
}

/// What a change to a run does to the calls that other nodes are making.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RemoteCalls {
    /// The calls that other nodes go on making, each by a number that is unique in the run.
    pub calls: Vec<(u64, NodeId)>,
    /// The nodes that get a [`Signal::Run`], because a call of theirs is no longer awaited.
    pub notify_nodes: Vec<NodeId>,
}
