//! Which node holds each run and each subscription. The in-memory store knows only one process, so
//! this stands in for PostgreSQL's lease and signal tables, and for a SQLite file's epoch.

use std::collections::{BTreeMap, BTreeSet};

use throughline_protocol::{RunId, SubscriptionId};
use throughline_store::postgres::LEASE;
use throughline_store::{CallOwners, Change, NodeId, RunRow, Signal, Tenant, Write};
use tokio::time::Instant;

#[derive(Default)]
pub struct Leases {
    /// When each lease ends. The lease of a host with no peers never ends.
    ends: BTreeMap<NodeId, Option<Instant>>,
    /// The nodes that came back after their lease had ended.
    returned: BTreeSet<NodeId>,
    runs: BTreeMap<i64, HeldRun>,
    subscriptions: BTreeMap<SubscriptionId, (Tenant, NodeId)>,
    signals: Vec<(NodeId, Signal)>,
}

struct HeldRun {
    tenant: Tenant,
    id: RunId,
    is_calling: bool,
    writer: NodeId,
    calls: Vec<(u64, NodeId)>,
}

impl Leases {
    pub fn join(&mut self, node: NodeId, is_alone: bool) {
        if is_alone {
            self.ends.clear();
        }
        self.ends.insert(node, (!is_alone).then(|| Instant::now() + LEASE));
    }

    pub fn leave(&mut self, node: NodeId) {
        self.ends.remove(&node);
    }

    /// Renews a lease, and returns the signals that wait for the node.
    pub fn heartbeat(&mut self, node: NodeId) -> Vec<Signal> {
        let lapse = (!self.is_live(node)).then_some(Signal::Resync);
        self.returned.extend(lapse.is_some().then_some(node));
        self.join(node, false);
        let signals = self.signals.extract_if(.., |(to, _)| *to == node);
        lapse.into_iter().chain(signals.map(|(_, signal)| signal)).collect()
    }

    pub fn is_live(&self, node: NodeId) -> bool {
        self.ends.get(&node).is_some_and(|end| end.is_none_or(|end| Instant::now() < end))
    }

    /// Whether others have ever had the right to take the node's work.
    pub fn has_lapsed(&self, node: NodeId) -> bool {
        !self.is_live(node) || self.returned.contains(&node)
    }

    pub fn has_signals(&self, node: NodeId) -> bool {
        self.signals.iter().any(|(to, _)| *to == node)
    }

    /// Updates the holders and the signals after `me` has committed a change.
    pub fn record_commit(&mut self, me: NodeId, Change { tenant, write, .. }: &Change) {
        for run in write.runs() {
            let signal_for = |node: &NodeId| (*node, Signal::Run(tenant.clone(), run.id.clone()));
            self.signals.extend(run.remote_calls.notify_nodes.iter().map(signal_for));
            let (tenant, id, calls) =
                (tenant.clone(), run.id.clone(), run.remote_calls.calls.clone());
            let held = HeldRun { tenant, id, is_calling: run.progress.calling, writer: me, calls };
            self.runs.insert(run.id.key, held);
        }
        let id = match write {
            Write::Subscription(write) => write.row.id,
            Write::Enqueue { id, .. } | Write::Recover { id, .. } => *id,
            _ => return,
        };
        let (_, holder) = self.subscriptions.entry(id).or_insert_with(|| (tenant.clone(), me));
        if *holder != me {
            self.signals.push((*holder, Signal::Subscription(tenant.clone(), id)));
        }
    }

    /// The row as `me` reads it.
    pub fn row_as_seen_by(&self, me: NodeId, row: RunRow) -> RunRow {
        let held = &self.runs[&row.id.key];
        let peer = |node| (node != me && self.is_live(node)).then_some(node);
        let calls = held.calls.iter().map(|(call, node)| (*call, peer(*node))).collect();
        let holders = CallOwners { writer: peer(held.writer), calls };
        RunRow { orphaned: self.is_orphaned(me, held), call_owners: holders, ..row }
    }

    pub fn last_wrote(&self, me: NodeId, row: &RunRow) -> bool {
        self.runs[&row.id.key].writer == me
    }

    pub fn abandoned_runs(&self, me: NodeId, after: i64, limit: usize) -> Vec<(Tenant, RunId)> {
        let held = self.runs.range(after + 1..).map(|(_, held)| held);
        let abandoned = held.filter(|held| held.is_calling && self.is_orphaned(me, held));
        abandoned.take(limit).map(|held| (held.tenant.clone(), held.id.clone())).collect()
    }

    fn is_orphaned(&self, me: NodeId, held: &HeldRun) -> bool {
        let mut holders = held.calls.iter().map(|(_, node)| *node).chain([held.writer]);
        holders.any(|node| node != me && !self.is_live(node))
    }

    pub fn holds_subscription(&self, me: NodeId, id: SubscriptionId) -> bool {
        self.subscriptions.get(&id).is_some_and(|(_, holder)| *holder == me)
    }

    pub fn unheld_subscriptions(&self, me: NodeId) -> Vec<(Tenant, SubscriptionId)> {
        let free =
            self.subscriptions.iter().filter(|(_, (_, node))| *node != me && !self.is_live(*node));
        free.map(|(id, (tenant, _))| (tenant.clone(), *id)).collect()
    }

    pub fn take_subscription(&mut self, me: NodeId, tenant: &Tenant, id: SubscriptionId) {
        self.subscriptions.insert(id, (tenant.clone(), me));
        self.signals.push((me, Signal::Subscription(tenant.clone(), id)));
    }
}
