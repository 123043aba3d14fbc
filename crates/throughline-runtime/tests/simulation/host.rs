//! A runtime that can be crashed and started again on the same disk.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde_json::json;
use throughline_engine::definition;
use throughline_engine::run::{Input, Resolution, RunOptions};
use throughline_feed::world::{Clock, Random, Tasks};
use throughline_feed::{Vault, World};
use throughline_protocol::eep::Publisher;
use throughline_protocol::{ApiError, RunId, RunStatus, Subject};
use throughline_runtime::executors::script::Scripts;
use throughline_runtime::{NewRun, Outcome, Runtime};
use throughline_store::*;

use crate::dice::Dice;
use crate::disk::Disk;
use crate::network::{Answer, Network, call_keys};

pub struct Host {
    pub disk: Arc<Disk>,
    pub network: Arc<Network>,
    pub tenant: Tenant,
    pub dice: Dice,
    process: Mutex<(World, Arc<Runtime>)>,
}

impl Host {
    /// Until a test says otherwise, the disk never fails and every call is answered with 200.
    pub async fn new(seed: u64) -> Self {
        let random = Random::seeded(seed);
        let dice = Dice(random.clone());
        let clock = Clock::virtual_from("2030-01-01T00:00:00Z".parse().unwrap());
        let disk = Arc::new(Disk::new(dice.clone()));
        let network = Arc::new(Network {
            answers: Mutex::new(&[Answer::Status(200)]),
            slowest_millis: dice.pick(&[0, 20, 600]),
            trace: Mutex::default(),
            disk: Arc::clone(&disk),
            clock,
            dice: dice.clone(),
        });
        let (store, egress) = (Arc::clone(&disk) as _, Arc::clone(&network) as _);
        let (vault, tasks) = (Vault::new([0; 32]), Tasks::default());
        let publisher = Publisher::new(&"http://localhost".parse().unwrap());
        let world = World {
            store,
            egress,
            clock,
            random,
            vault,
            publisher,
            tasks,
            telemetry: Arc::default(),
        };
        let runtime = Runtime::start(&world, false, Scripts::inline());
        let tenant = disk.store.ensure_tenant("acme").await.unwrap();
        Self { disk, network, tenant, dice, process: Mutex::new((world, runtime)) }
    }

    pub fn world(&self) -> World {
        self.process.lock().0.clone()
    }

    pub fn runtime(&self) -> Arc<Runtime> {
        Arc::clone(&self.process.lock().1)
    }

    pub async fn crash(&self) {
        self.world().tasks.stop().await;
    }

    pub fn restart(&self, with_fixtures: bool) {
        self.disk.life.fetch_add(1, Relaxed);
        let world = World { tasks: Tasks::default(), ..self.world() };
        let runtime = Runtime::start(&world, with_fixtures, Scripts::inline());
        *self.process.lock() = (world, runtime);
    }

    /// Registers steps, one to a line as `id: keys`. `CALL` stands for a call to the network.
    pub async fn register(&self, id: &str, root_keys: &str, steps: &[&str]) {
        let steps = steps.iter().map(|step| {
            let (id, keys) = step.split_once(": ").unwrap();
            format!("  {id}: {{{}}}\n", keys.replace("CALL", &call_keys(id)))
        });
        let source = format!("{root_keys}\nsteps:\n{}", steps.collect::<String>());
        let workflow = definition::load(source.as_bytes(), Some(id)).unwrap();
        self.runtime().workflows.register(&self.tenant, &workflow, source, |_| None).await.unwrap();
    }

    /// Starts a run. With a `slot`, the run's id is kept there as the request's receipt.
    pub async fn create(&self, workflow: &str, slot: Option<Digest>) -> Result<RunId, ApiError> {
        let runtime = self.runtime();
        let workflow = runtime.workflows.current(&self.tenant, workflow).await?;
        let id = runtime.new_run_id(&self.tenant);
        let receipt =
            slot.map(|slot| Receipt { slot, request: slot, reply: id.to_string().into() });
        let (owner, options) = (Subject::api_key("acme", "ann").into(), RunOptions::default());
        let run = NewRun { id: id.clone(), workflow, owner, options, scope: None, trace: None };
        runtime.create(&self.tenant, run, Box::new(move |_| receipt.clone())).await?;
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
        let (node_id, value) = ("review".to_owned(), json!({"action": "accept"}));
        let by = Some(Subject::api_key("acme", by));
        self.submit(id, Input::Resolve(Resolution { node_id, interrupt_id: None, value, by })).await
    }

    /// Read from the disk, so that looking at a run never nudges it.
    pub async fn status(&self, id: &RunId) -> RunStatus {
        let row = self.disk.store.run(&self.tenant, id).await.unwrap();
        row.expect("an acknowledged run is not stored").progress.status
    }

    pub async fn log_of(&self, id: &RunId) -> Vec<Entry> {
        self.disk.store.run_with_log(&self.tenant, id, 0).await.unwrap().unwrap().1
    }
}

pub fn kinds(log: &[Entry]) -> Vec<&str> {
    log.iter().flat_map(|entry| entry.lines.iter()).map(|line| line.kind).collect()
}
