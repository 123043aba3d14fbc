//! The host's processes, on a fresh database.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use data_encoding::{BASE64, HEXLOWER};
use futures_util::future::try_join_all;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Method, StatusCode};

use crate::client::{self, Connection, Reply, Request};
use crate::database::Database;
use crate::process::{Memory, Process};
use crate::usage::Usage;
use crate::watchdog::Watchdog;

pub struct Cluster {
    /// Declared before the database, so that the nodes are dropped first.
    nodes: Vec<(Process, SocketAddr)>,
    database: Database,
    binary: PathBuf,
    pub api_key: String,
    master_key: String,
    /// The resources that nodes used before they were stopped.
    earlier_cpu: Duration,
    earlier_peak_kib: u64,
    pub watchdog: Watchdog,
}

/// The credential of a tenant other than the first.
pub struct Tenant(HeaderValue);

impl Tenant {
    pub fn sign(&self, mut request: Request) -> Request {
        request.headers_mut().insert(AUTHORIZATION, self.0.clone());
        request
    }
}

impl Cluster {
    /// Returns once every node has answered a request.
    pub async fn start(binary: PathBuf, database: Database, nodes: usize) -> Result<Self> {
        let mut cluster = Self {
            nodes: Vec::new(),
            database,
            binary,
            api_key: HEXLOWER.encode(&rand::random::<[u8; 32]>()),
            master_key: BASE64.encode(&rand::random::<[u8; 32]>()),
            earlier_cpu: Duration::ZERO,
            earlier_peak_kib: 0,
            watchdog: Watchdog::default(),
        };
        cluster.launch(nodes, &[]).await?;
        Ok(cluster)
    }

    /// Kills every node, and starts as many with these flags.
    pub async fn restart(&mut self, flags: &[&str]) -> Result<()> {
        (self.earlier_cpu, self.earlier_peak_kib) = (self.host_cpu()?, self.memory()?.peak_kib);
        let nodes = std::mem::take(&mut self.nodes).len();
        self.watch_nodes();
        self.launch(nodes, flags).await
    }

    /// Sends the last node SIGTERM, and returns once it has gone.
    pub async fn stop_one(&mut self) -> Result<()> {
        self.earlier_peak_kib = self.memory()?.peak_kib;
        let (mut node, _) = self.nodes.pop().context("there is no node")?;
        self.earlier_cpu += node.cpu()?;
        self.watch_nodes();
        node.stop().await
    }

    fn watch_nodes(&self) {
        self.watchdog.watch(self.nodes.iter().map(|(node, _)| node.id()).collect());
    }

    /// Restarts with every kind of data kept for this long.
    pub async fn retain_for(&mut self, span: Duration) -> Result<()> {
        let flags = ["event", "attempt", "run"]
            .map(|kind| format!("--{kind}-retention={}ms", span.as_millis()));
        self.restart(&["--test-mode", &flags[0], &flags[1], &flags[2]]).await
    }

    async fn launch(&mut self, nodes: usize, flags: &[&str]) -> Result<()> {
        let mut command = self.command();
        command
            .args(["serve", "--listen", "127.0.0.1:0", "--allow-egress", "127.0.0.1"])
            // The nodes of a cluster go by one name.
            .args(["--public-url", "http://localhost"])
            .args(flags);
        for _ in 0..nodes {
            let mut node = Process::start(&mut command)?;
            // The host picks a free port and names it in its first line.
            let line = node.first_line().await?;
            let address = line.split_once("http://").and_then(|(_, address)| address.parse().ok());
            let address = address.with_context(|| format!("there is no address in {line:?}"))?;
            self.nodes.push((node, address));
            self.watch_nodes();
        }
        for mut connection in self.connect_to_each().await? {
            connection.send(self.get("/api/workflows")?, StatusCode::OK).await?;
        }
        Ok(())
    }

    /// Every setting that is not named has its default, whatever the caller's environment says.
    fn command(&self) -> Command {
        let mut command = Command::new(&self.binary);
        for (name, _) in std::env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"THROUGHLINE_") {
                command.env_remove(name);
            }
        }
        command
            .env("THROUGHLINE_DB", self.database.location())
            .env("THROUGHLINE_API_KEY", &self.api_key)
            .env("THROUGHLINE_MASTER_KEY", &self.master_key)
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        command
    }

    pub fn add_tenant(&self, name: &str) -> Result<Tenant> {
        let made = self.command().args(["keys", "create", "--tenant", name]).output()?;
        ensure!(made.status.success(), "cannot make a key: {}", made.stderr.escape_ascii());
        Ok(Tenant(format!("Bearer {}", str::from_utf8(&made.stdout)?.trim()).try_into()?))
    }

    /// Connections that are spread evenly over the nodes.
    pub async fn connect(&self, count: usize) -> Result<Vec<Connection>> {
        client::connect(self.nodes.iter().map(|(_, address)| *address).cycle().take(count)).await
    }

    pub async fn connect_to_each(&self) -> Result<Vec<Connection>> {
        self.connect(self.nodes.len()).await
    }

    /// Sends one request on a connection of its own.
    pub async fn call(&self, request: Request, expected: StatusCode) -> Result<Reply> {
        self.connect_one().await?.send(request, expected).await
    }

    pub async fn connect_one(&self) -> Result<Connection> {
        self.connect(1).await?.pop().context("there is no node")
    }

    pub fn get(&self, path: &str) -> Result<Request> {
        self.request(Method::GET, path, "")
    }

    pub fn post(&self, path: &str, json: impl ToString) -> Result<Request> {
        self.request(Method::POST, path, json)
    }

    /// A request that any node accepts.
    pub fn request(&self, method: Method, path: &str, json: impl ToString) -> Result<Request> {
        let first_tenant = Tenant(format!("Bearer {}", self.api_key).try_into()?);
        Ok(first_tenant.sign(client::request(method, path, json.to_string())?))
    }

    /// The memory of the node that uses the most.
    pub fn memory(&self) -> Result<Memory> {
        let memory = self.memory_since_restart()?;
        Ok(Memory { peak_kib: memory.peak_kib.max(self.earlier_peak_kib), ..memory })
    }

    pub fn memory_since_restart(&self) -> Result<Memory> {
        self.nodes.iter().try_fold(Memory::default(), |most, (node, _)| {
            let Memory { now_kib, peak_kib } = node.memory()?;
            Ok(Memory { now_kib: most.now_kib.max(now_kib), peak_kib: most.peak_kib.max(peak_kib) })
        })
    }

    fn host_cpu(&self) -> Result<Duration> {
        self.nodes.iter().try_fold(self.earlier_cpu, |sum, (node, _)| Ok(sum + node.cpu()?))
    }

    pub fn usage(&self) -> Result<Usage> {
        Ok(Usage { host_cpu: self.host_cpu()?, ..self.database.usage()? })
    }

    pub fn disk_bytes(&self) -> Result<u64> {
        self.database.bytes()
    }

    /// Returns the bytes that the nodes leave on disk.
    pub async fn stop(mut self) -> Result<u64> {
        try_join_all(self.nodes.iter_mut().map(|(node, _)| node.stop())).await?;
        self.disk_bytes()
    }
}
