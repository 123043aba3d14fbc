//! One or more nodes on one database, each of which can be crashed and started again.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_engine::definition;
use throughline_engine::run::{Input, Resolution, RunOptions};
use throughline_events::Feed;
use throughline_events::retention::Retention;
use throughline_events::webhooks::Webhooks;
use throughline_json::{Value, json};
use throughline_platform::budget::{Budget, DEFAULT_BYTES};
use throughline_platform::world::{Clock, Random};
use throughline_platform::{Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{ApiError, Position, RunId, RunStatus, Subject, Timestamp};
use throughline_runtime::executors::script::Scripts;
use throughline_runtime::{NewRun, Outcome, Runtime};
use throughline_store::*;

use crate::database::Database;
use crate::endpoints::Endpoints;
use crate::faulty_store::FaultyStore;
use crate::network::{Network, SimulatedEgress, expand};
use crate::process::Process;
use crate::recorder::Recorder;
use crate::rng::Rng;

/// What each node runs when it starts.
#[derive(Clone, Default)]
pub struct Setup {
    /// How many nodes there are besides the first. With none, the host behaves as on SQLite.
    pub peers: usize,
    pub has_runtime: bool,
    pub has_fixtures: bool,
    pub has_triggers: bool,
    /// The waits between delivery attempts, in seconds. `None` turns webhook delivery off.
    pub schedule: Option<Vec<u64>>,
    pub retention: Option<Retention>,
    /// Each node's memory budget, if not the default.
    pub memory: Option<usize>,
    pub is_traced: bool,
}

pub struct Node {
    pub process: Arc<Process>,
    pub world: World,
    pub feed: Feed,
    runtime: Option<Arc<Runtime>>,
    pub webhooks: Option<Arc<Webhooks>>,
}

impl Node {
    /// Runs `work` as a request to this node, which fails if the node's process ends first.
    pub async fn serve<T, E: From<StoreError>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let hung_up = || Err(StoreError::Unavailable("the node has ended".to_owned()).into());
        self.process.tasks.until_stopped(work).await.unwrap_or_else(hung_up)
    }
}

pub struct Host {
    pub db: Arc<Database>,
    pub network: Arc<Network>,
    pub endpoints: Arc<Endpoints>,
    pub recorder: Arc<Recorder>,
    pub tenant: Tenant,
    pub rng: Rng,
    pub setup: Mutex<Setup>,
    clock: Clock,
    nodes: Mutex<Vec<Arc<Node>>>,
}

impl Host {
    /// One node with a runtime and no webhook delivery.
    pub async fn new(seed: u64) -> Self {
        Self::start(seed, Setup { has_runtime: true, ..Setup::default() }).await
    }

    /// Until a test says otherwise, nothing fails.
    pub async fn start(seed: u64, setup: Setup) -> Self {
        let (rng, peers) = (Rng(Random::seeded(seed)), setup.peers);
        let clock = Clock::virtual_from("2030-01-01T00:00:00Z".parse().unwrap());
        let recorder = Arc::new(Recorder::new(setup.is_traced));
        let db = Arc::new(Database::new(peers > 0, rng.clone(), Arc::clone(&recorder)));
        let host = Self {
            network: Arc::new(Network::new(&db, clock)),
            endpoints: Arc::new(Endpoints::new(&db, clock)),
            tenant: db.store.ensure_tenant("acme").await.unwrap(),
            setup: Mutex::new(setup),
            nodes: Mutex::default(),
            db,
            recorder,
            rng,
            clock,
        };
        *host.nodes.lock() = (0..=peers).map(|_| host.start_node()).collect();
        host
    }

    fn start_node(&self) -> Arc<Node> {
        let (process, setup) = (self.db.start_process(), self.setup.lock().clone());
        let (network, endpoints) = (Arc::clone(&self.network), Arc::clone(&self.endpoints));
        let egress =
            Arc::new(SimulatedEgress { process: Arc::clone(&process), network, endpoints });
        let world = World {
            store: FaultyStore::open(&self.db, &process),
            customer_egress: Arc::<SimulatedEgress>::clone(&egress),
            egress,
            clock: self.clock,
            random: self.rng.0.clone(),
            vault: Vault::new([0; 32]),
            publisher: Publisher::new(&"http://localhost".parse().unwrap()),
            tasks: process.tasks.clone(),
            budget: Arc::new(Budget::new(setup.memory.unwrap_or(DEFAULT_BYTES), usize::MAX)),
            telemetry: Arc::default(),
        };
        self.recorder.log(|| format!("node {} starts", process.id.0));
        let feed = Feed::start(&world);
        let start_runtime = || Runtime::start(&world, setup.has_fixtures, Scripts::inline());
        let runtime = setup.has_runtime.then(start_runtime);
        runtime.iter().filter(|_| setup.has_triggers).for_each(Runtime::start_triggers);
        let webhooks = setup.schedule.map(|seconds| {
            Webhooks::start(&world, &feed, seconds.into_iter().map(Duration::from_secs).collect())
        });
        setup.retention.inspect(|retention| retention.start(&world));
        Arc::new(Node { process, world, feed, runtime, webhooks })
    }

    pub fn node_at(&self, index: usize) -> Arc<Node> {
        Arc::clone(&self.nodes.lock()[index])
    }

    /// Any node that has not ended, as a load balancer would pick it. It may be frozen.
    pub fn node(&self) -> Arc<Node> {
        let nodes = self.nodes.lock();
        let up = Vec::from_iter(nodes.iter().filter(|node| !node.process.is_dead()));
        Arc::clone(if up.is_empty() { &nodes[0] } else { self.rng.pick(&up) })
    }

    pub fn world(&self) -> World {
        self.node().world.clone()
    }

    pub fn runtime(&self) -> Arc<Runtime> {
        self.node().runtime.clone().unwrap()
    }

    pub fn webhooks(&self) -> Arc<Webhooks> {
        self.node().webhooks.clone().unwrap()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn prunes(&self) -> bool {
        self.setup.lock().retention.is_some()
    }

    /// Starts the sweepers, on the nodes that run and on every later one.
    pub fn retain_events_for(&self, events: Duration) {
        let day = Duration::from_hours(24);
        let retention = Retention { events, attempts: day, runs: day };
        self.setup.lock().retention = Some(retention);
        self.nodes.lock().iter().for_each(|node| retention.start(&node.world));
    }

    /// Crashes the first node.
    pub async fn crash(&self) {
        let process = &self.node_at(0).process;
        process.kill();
        process.tasks.stop().await;
    }

    pub fn restart(&self) {
        self.restart_at(0);
    }

    pub fn restart_at(&self, index: usize) {
        let node = self.start_node();
        self.nodes.lock()[index] = node;
    }

    /// Commits directly to the database, with no injected faults.
    pub async fn write(&self, write: Write) -> Committed {
        let change = Change {
            tenant: self.tenant.clone(),
            time: self.now(),
            write,
            idempotency_record: None,
        };
        self.db.commit(self.node().process.id, change).unwrap()
    }

    /// Registers steps, one to a line as `id: keys`. See [`expand`] for the keys.
    pub async fn register(&self, id: &str, root_keys: &str, steps: &[&str]) {
        let steps = steps.iter().map(|step| {
            let (id, keys) = step.split_once(": ").unwrap();
            format!("  {id}: {{{}}}\n", expand(id, keys))
        });
        let source = format!("{root_keys}\nsteps:\n{}", steps.collect::<String>());
        let workflow = definition::load(source.as_bytes(), Some(id)).unwrap();
        self.runtime().workflows.register(&self.tenant, &workflow, source, |_| None).await.unwrap();
    }

    /// Starts a run. With a `slot`, the run's id is stored as the request's idempotency record.
    pub async fn create(&self, workflow: &str, slot: Option<Digest>) -> Result<RunId, ApiError> {
        let node = self.node();
        let runtime = node.runtime.as_ref().unwrap();
        node.serve(self.create_on(runtime, workflow, slot)).await
    }

    async fn create_on(
        &self,
        runtime: &Arc<Runtime>,
        workflow: &str,
        slot: Option<Digest>,
    ) -> Result<RunId, ApiError> {
        let workflow = runtime.workflows.current(&self.tenant, workflow).await?;
        let id = runtime.new_run_id(&self.tenant);
        let idempotency_record = slot.map(|slot| IdempotencyRecord {
            slot,
            request: slot,
            reply: id.to_string().into(),
        });
        let (owner, options) = (Subject::api_key("acme", "ann").into(), RunOptions::default());
        let run = NewRun { id: id.clone(), workflow, owner, options, scope: None, trace: None };
        runtime.create(&self.tenant, run, Box::new(move |_| idempotency_record.clone())).await?;
        Ok(id)
    }

    pub async fn submit(&self, id: &RunId, input: Input) -> Result<Outcome, ApiError> {
        self.runtime().submit(&self.tenant, id, input, Box::new(|_| None)).await
    }

    pub async fn cancel(&self, id: &RunId) -> Result<Outcome, ApiError> {
        self.submit(id, Input::Cancel { reason: None, by: "ann".to_owned() }).await
    }

    /// Accepts the approval of the step `review`.
    pub async fn approve(&self, id: &RunId, by: &str) -> Result<Outcome, ApiError> {
        self.resolve(id, "review", json!({"action": "accept"}), by).await
    }

    pub async fn resolve(
        &self,
        id: &RunId,
        step: &str,
        value: Value,
        by: &str,
    ) -> Result<Outcome, ApiError> {
        let (node_id, by) = (step.to_owned(), Some(Subject::api_key("acme", by)));
        self.submit(id, Input::Resolve(Resolution { node_id, value, by, ..Resolution::default() }))
            .await
    }

    /// Reads the run's status from the database, so that a look at a run never wakes it.
    pub async fn status(&self, id: &RunId) -> RunStatus {
        let row = self.db.store.run(&self.tenant, id).await.unwrap();
        row.expect("an acknowledged run is not stored").progress.status
    }

    pub async fn log_of(&self, id: &RunId) -> Vec<Entry> {
        let mut log: Vec<Entry> = Vec::new();
        loop {
            let from = LogStart::After(log.last().map_or(Position::START, |last| last.position));
            let page = self.db.store.run_log(&self.tenant, id, from).await.unwrap().unwrap();
            log.extend(page.entries);
            if !page.more {
                return log;
            }
        }
    }
}

pub fn kinds(log: &[Entry]) -> Vec<&str> {
    log.iter().flat_map(|entry| entry.records.iter()).map(|line| line.kind).collect()
}
