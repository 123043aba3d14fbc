//! Runs that download a file from one API and upload it to another.

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use http::{Method, Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rand::Rng;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::runs::{expect_completed, measure, put_workflow, run_request, runner};
use crate::client::Connection;
use crate::cluster::Cluster;
use crate::report::Work;

/// A file is this many random bytes, repeated. No power of two divides it, so a chunk that is out
/// of place shows.
const BLOCK_BYTES: usize = 100_003;

/// One run passes one large file on.
pub async fn large(cluster: &Cluster, bytes: usize) -> Result<Work> {
    let _server = set_up(cluster, bytes).await?;
    let (before, began) = (cluster.memory()?, Instant::now());
    expect_completed(&mut cluster.connect_one().await?, run_request(cluster)?).await?;
    let (seconds, after) = (began.elapsed().as_secs_f64(), cluster.memory()?);
    let others = vec![
        ("MB/s in and out again", bytes as f64 / 1e6 / seconds),
        ("MiB of added memory", after.peak_kib.saturating_sub(before.now_kib) as f64 / 1024.0),
    ];
    Ok(Work { others, ..Work::default() })
}

pub async fn small(
    cluster: &Cluster,
    clients: &mut [Connection],
    duration: Duration,
) -> Result<Work> {
    let _server = set_up(cluster, 100_000).await?;
    measure(clients, duration, runner(run_request(cluster)?)).await
}

/// Starts the API and registers the workflow. Dropping the result stops the API.
async fn set_up(cluster: &Cluster, size: usize) -> Result<JoinSet<()>> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let url = format!("http://{}/", listener.local_addr()?);
    let mut block = vec![0; BLOCK_BYTES];
    rand::rng().fill_bytes(&mut block);
    let (block, mut server) = (Bytes::from(block), JoinSet::new());
    server.spawn(async move {
        let mut connections = JoinSet::new();
        while let Ok((socket, _)) = listener.accept().await {
            let (_, block) = (socket.set_nodelay(true), block.clone());
            let service = service_fn(move |request| answer(request, block.clone(), size));
            connections
                .spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
        }
    });
    let steps = json!({
        "get": {"type": "http", "url": url, "retry": 1},
        "put": {"type": "http", "after": "get", "url": url, "body": "{{ steps.get.body }}", "retry": 1},
    });
    put_workflow(cluster, json!({"steps": steps})).await?;
    Ok(server)
}

/// A `GET` gets the file. An upload of any other bytes gets `400`, which fails its run.
async fn answer(
    request: Request<Incoming>,
    block: Bytes,
    size: usize,
) -> Result<Response<UnsyncBoxBody<Bytes, Infallible>>> {
    let (status, length) = match request.method().clone() {
        Method::GET => (StatusCode::OK, size),
        _ if is_intact(request.into_body(), &block, size).await? => (StatusCode::CREATED, 0),
        _ => (StatusCode::BAD_REQUEST, 0),
    };
    let pieces = stream::iter((0..length).step_by(BLOCK_BYTES))
        .map(move |start| Ok(Frame::data(block.slice(..BLOCK_BYTES.min(length - start)))));
    let response = Response::builder().status(status).header(CONTENT_LENGTH, length);
    Ok(response
        .header(CONTENT_TYPE, "application/pdf")
        .body(StreamBody::new(pieces).boxed_unsync())?)
}

async fn is_intact(mut body: Incoming, block: &[u8], size: usize) -> Result<bool> {
    let mut received = 0;
    while let Some(frame) = body.frame().await {
        let mut piece = frame?.into_data().unwrap_or_default();
        while !piece.is_empty() {
            let expected = &block[received % BLOCK_BYTES..];
            let part = piece.split_to(piece.len().min(expected.len()));
            if !expected.starts_with(&part) {
                return Ok(false);
            }
            received += part.len();
        }
    }
    Ok(received == size)
}
