//! Tracks a run's calls that other nodes are making. Any node may change any run, and must leave
//! those calls with their owners.

use std::collections::BTreeMap;

use throughline_engine::run::{Attempt, Run};
use throughline_store::{CallOwners, NodeId, RemoteCalls};

#[derive(Default)]
pub(crate) struct RemoteCallOwners(BTreeMap<Attempt, NodeId>);

impl RemoteCallOwners {
    pub fn of(run: &Run, owners: &CallOwners) -> Self {
        let with_owner = |call: Attempt| Some((call, owners.of_call(call.slot())?));
        Self(run.calls_in_flight().filter_map(with_owner).collect())
    }

    pub fn attempts(&self) -> impl Iterator<Item = Attempt> {
        self.0.keys().copied()
    }

    /// Forgets the calls that the run no longer awaits. Returns the remaining ones, and the nodes
    /// to notify of the ended ones.
    pub fn settle(&mut self, run: &Run) -> RemoteCalls {
        let ended = self.0.extract_if(.., |call, _| !run.awaits(*call));
        let notify_nodes = ended.map(|(_, node)| node).collect();
        let calls = self.0.iter().map(|(call, node)| (call.slot(), *node)).collect();
        RemoteCalls { calls, notify_nodes }
    }
}
