//! The host's processes, on a fresh database.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use data_encoding::{BASE64, HEXLOWER};
use futures_util::future::try_join_all;
use http::header::{AUTHORIZATION, CONTENT_TYPE, HOST};
use http::{HeaderValue, Method, StatusCode};
use rustix::process::{Pid, Signal, kill_process};

use crate::client::{Connection, Reply, Request};
use crate::database::Database;
use crate::usage::{Usage, cpu_of};
use crate::{Options, PATIENCE};

pub struct Cluster {
    /// Before the database, so that they are dropped before it.
    nodes: Vec<Node>,
    addresses: Vec<SocketAddr>,
    authorization: HeaderValue,
    database: Database,
}

/// Resident memory.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    pub now_kib: u64,
    pub peak_kib: u64,
}

impl Cluster {
    /// Returns once every node has answered a request.
    pub async fn start(options: &Options) -> Result<Self> {
        let database = match &options.db {
            Some(server) => Database::postgres(server)?,
            None => Database::sqlite(&options.dir)?,
        };
        let api_key = HEXLOWER.encode(&rand::random::<[u8; 32]>());
        let mut command = serve_command(&options.binary, &database, &api_key);
        let authorization = format!("Bearer {api_key}").try_into()?;
        let mut cluster =
            Self { nodes: Vec::new(), addresses: Vec::new(), authorization, database };
        for _ in 0..options.nodes {
            let child = command.spawn().with_context(|| options.binary.display().to_string())?;
            let mut node = Node(child);
            cluster.addresses.push(node.address().await?);
            cluster.nodes.push(node);
        }
        for mut connection in cluster.connect(options.nodes).await? {
            connection.send(cluster.get("/api/workflows")?, StatusCode::OK).await?;
        }
        Ok(cluster)
    }

    /// Connections that are spread evenly over the nodes.
    pub async fn connect(&self, count: u32) -> Result<Vec<Connection>> {
        let addresses = self.addresses.iter().cycle().take(count as usize);
        try_join_all(addresses.copied().map(Connection::open)).await
    }

    /// Sends one request on a connection of its own.
    pub async fn call(&self, request: Request, expected: StatusCode) -> Result<Reply> {
        let address = self.addresses.first().context("there is no node")?;
        Connection::open(*address).await?.send(request, expected).await
    }

    pub fn get(&self, path: &str) -> Result<Request> {
        self.request(Method::GET, path, "")
    }

    pub fn post(&self, path: &str, json: impl ToString) -> Result<Request> {
        self.request(Method::POST, path, json)
    }

    /// A request that any node accepts.
    pub fn request(&self, method: Method, path: &str, json: impl ToString) -> Result<Request> {
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header(HOST, HeaderValue::from_static("localhost"))
            .header(AUTHORIZATION, &self.authorization)
            .header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        Ok(request.body(json.to_string().into())?)
    }

    /// The most that any one node has.
    pub fn memory(&self) -> Result<Memory> {
        self.nodes.iter().try_fold(Memory::default(), |most, node| {
            Ok(Memory {
                now_kib: most.now_kib.max(node.status_kib("VmRSS:")?),
                peak_kib: most.peak_kib.max(node.status_kib("VmHWM:")?),
            })
        })
    }

    pub fn usage(&self) -> Result<Usage> {
        let host_cpu = self.nodes.iter().map(|node| cpu_of(node.0.id())).sum::<Result<_>>()?;
        Ok(Usage { host_cpu, ..self.database.usage()? })
    }

    /// Stops the nodes as an operator would, and returns the bytes that they leave on disk.
    pub async fn stop(mut self) -> Result<u64> {
        try_join_all(self.nodes.iter_mut().map(Node::stop)).await?;
        self.database.bytes()
    }
}

/// Every setting that is not named here has its default, whatever the caller's environment says.
fn serve_command(binary: &Path, database: &Database, api_key: &str) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars_os() {
        if name.as_encoded_bytes().starts_with(b"THROUGHLINE_") {
            command.env_remove(name);
        }
    }
    command
        .args(["serve", "--listen", "127.0.0.1:0", "--allow-egress", "127.0.0.1"])
        // The nodes of a cluster go by one name.
        .args(["--public-url", "http://localhost"])
        .env("THROUGHLINE_DB", database.location())
        .env("THROUGHLINE_API_KEY", api_key)
        .env("THROUGHLINE_MASTER_KEY", BASE64.encode(&rand::random::<[u8; 32]>()))
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    command
}

/// One process, which is killed when it is dropped.
struct Node(Child);

impl Node {
    /// The host picks a free port and names it in its first line.
    async fn address(&mut self) -> Result<SocketAddr> {
        let stdout = self.0.stdout.take().context("its output is not piped")?;
        let reading = tokio::task::spawn_blocking(|| BufReader::new(stdout).lines().next());
        let line = tokio::time::timeout(PATIENCE, reading).await.context("it stayed silent")??;
        let line = line.context("it exited")??;
        let address = line.split_once("http://").and_then(|(_, address)| address.parse().ok());
        address.with_context(|| format!("there is no address in {line:?}"))
    }

    fn status_kib(&self, label: &str) -> Result<u64> {
        let path = format!("/proc/{}/status", self.0.id());
        let status =
            std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        let value = status.lines().find_map(|line| line.strip_prefix(label)?.strip_suffix("kB"));
        Ok(value.context("the host has exited")?.trim().parse()?)
    }

    async fn stop(&mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.0), Signal::TERM)?;
        let asked = Instant::now();
        loop {
            if let Some(status) = self.0.try_wait()? {
                ensure!(status.success(), "the host stopped with {status}");
                return Ok(());
            }
            ensure!(asked.elapsed() < PATIENCE, "the host did not stop on SIGTERM");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
