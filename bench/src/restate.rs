//! The same runs on Restate: its server with default settings, and a service on its Node SDK.

use std::cell::Cell;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use crate::client::{self, Connection};
use crate::database::{bytes_under, scratch_directory};
use crate::process::Process;
use crate::report::{Pass, Work, mebibytes};
use crate::usage::Usage;
use crate::workloads::Workload;
use crate::workloads::payloads::Apis;
use crate::workloads::runs::{Service, expect_completed, measure};
use crate::{Options, TIMEOUT};

const INGRESS: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8080);
const ADMIN: SocketAddr = SocketAddr::new(INGRESS.ip(), 9070);
const FIRST_RUNS: usize = 200;

/// Memory is the server's alone, and processor time that of the server and the service.
pub async fn pass(workload: Workload, installed: &Path, options: &Options) -> Result<Pass> {
    let data = scratch_directory(&options.dir)?;
    let mut server = Process::start(&mut server_command(installed, data.path()))?;
    let mut service = Process::start(
        Command::new("node")
            .arg(installed.join("service.mjs"))
            .env("RESTATE_LOGGING", "ERROR")
            .stdout(Stdio::piped()),
    )?;
    let deployment = json!({"uri": format!("http://127.0.0.1:{}", service.first_line().await?)});
    once_it_answers(ADMIN, "/deployments", &deployment, StatusCode::CREATED).await?;
    // Its partitions start one by one, and a run's id picks the partition.
    for number in 0..FIRST_RUNS {
        let path = format!("/NoOps/first-{number}/run");
        once_it_answers(INGRESS, &path, &json!({}), StatusCode::OK).await?;
    }

    let cpu = || anyhow::Ok(server.cpu()? + service.cpu()?);
    let (idle_kib, cpu_at_start) = (server.memory()?.now_kib, cpu()?);
    let mut work = run(workload, options).await?;
    work.others.push(("the service's peak MiB", mebibytes(service.memory()?.peak_kib)));
    let usage = Usage { host_cpu: cpu()? - cpu_at_start, ..Usage::default() };
    let peak_kib = server.memory()?.peak_kib;
    server.stop().await?;
    // The first runs are on the disk too, and their share is left out.
    let (measured, all) = (work.stored as u64, (work.stored + FIRST_RUNS) as u64);
    let disk_bytes = bytes_under(data.path())? * measured / all;
    Ok(Pass { work, usage, idle_kib, peak_kib, disk_bytes })
}

fn server_command(installed: &Path, data: &Path) -> Command {
    let machine = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let binary =
        format!("node_modules/@restatedev/restate-server-linux-{machine}/bin/restate-server");
    let mut command = Command::new(installed.join(binary));
    command
        .arg("--base-dir")
        .arg(data)
        .args(["--listen-mode", "tcp", "--bind-ip", "127.0.0.1", "--advertised-host", "127.0.0.1"])
        // Throughline logs no line for a run either.
        .args(["--log-filter", "error"])
        .env("RESTATE_DISABLE_TELEMETRY", "true")
        .env("RESTATE_ADMIN__DISABLE_WEB_UI", "true")
        .stdout(Stdio::null());
    command
}

async fn once_it_answers(
    at: SocketAddr,
    path: &str,
    body: &Value,
    status: StatusCode,
) -> Result<()> {
    let (start, request) = (Instant::now(), client::request(Method::POST, path, body.to_string())?);
    loop {
        let sent = async { Connection::open(at).await?.send(request.clone(), status).await };
        match sent.await {
            Ok(_) => return Ok(()),
            Err(error) if start.elapsed() > TIMEOUT => return Err(error),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn run(workload: Workload, options: &Options) -> Result<Work> {
    let addresses = std::iter::repeat_n(INGRESS, workload.clients(options));
    let (clients, runs) = (&mut client::connect(addresses).await?, Cell::new(0));
    let mut run_all = async |workflow: &str, input: Value| {
        let input = bytes::Bytes::from(input.to_string());
        measure(clients, options.duration(), async |client| {
            let path = format!("/{workflow}/{}/run", runs.replace(runs.get() + 1));
            expect_completed(client, client::request(Method::POST, &path, input.clone())?).await
        })
        .await
    };
    match workload {
        Workload::W1 | Workload::W3 => run_all("NoOps", json!({})).await,
        Workload::W2 => {
            let service = Service::start()?;
            let input = json!({"url": service.sink.url(), "body": service.body});
            service.checked(run_all("Calls", input).await?)
        }
        _ => {
            let list =
                workload.list().context("only w1, w2, w3 and the payloads run on Restate")?;
            let apis = Apis::start(list)?;
            let input = json!({
                "source": apis.source.url(), "mirror": apis.mirror.url(),
                "counter": apis.counter.url(),
            });
            apis.checked(run_all("Relay", input).await?)
        }
    }
}
