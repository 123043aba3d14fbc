//! A bare HTTP/1.1 connection to a host.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::net::TcpStream;

use crate::PATIENCE;

/// Built once and cloned for each use; the clones share its bytes.
pub type Request = http::Request<Full<Bytes>>;

pub struct Connection(http1::SendRequest<Full<Bytes>>);

impl Connection {
    pub async fn open(address: SocketAddr) -> Result<Self> {
        let socket = TcpStream::connect(address).await.context("cannot connect to the host")?;
        socket.set_nodelay(true)?;
        let (sender, connection) = http1::handshake(TokioIo::new(socket)).await?;
        tokio::spawn(connection);
        Ok(Self(sender))
    }

    /// The whole reply. Any status but the expected one is an error.
    pub async fn send(&mut self, request: Request, expected: StatusCode) -> Result<Reply> {
        let exchange = async {
            self.0.ready().await?;
            let (head, body) = self.0.send_request(request).await?.into_parts();
            hyper::Result::Ok((head.status, Reply(body.collect().await?.to_bytes())))
        };
        let (status, reply) =
            tokio::time::timeout(PATIENCE, exchange).await.context("the host did not answer")??;
        ensure!(status == expected, "expected {expected}, and got {status}: {}", reply.text());
        Ok(reply)
    }
}

pub struct Reply(Bytes);

impl Reply {
    /// Reads the fields that `T` names, and skips the rest without building them.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_slice(&self.0).with_context(|| format!("unexpected reply {}", self.text()))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or("(not UTF-8)")
    }
}
