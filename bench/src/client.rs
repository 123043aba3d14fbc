//! A bare HTTP/1.1 connection to a host.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes, BytesMut};
use futures_util::{StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_TYPE, HOST};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use tokio::net::TcpStream;

use crate::TIMEOUT;

/// A request, which is built once and cloned for each use; the clones share its bytes.
pub type Request = http::Request<Full<Bytes>>;

pub fn request(method: Method, path: &str, json: impl Into<Bytes>) -> Result<Request> {
    let request = http::Request::builder()
        .method(method)
        .uri(path)
        .header(HOST, HeaderValue::from_static("localhost"))
        .header(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    Ok(request.body(Full::new(json.into()))?)
}

/// Opens connections a few at a time, so that no listener's queue overflows.
pub async fn connect(addresses: impl Iterator<Item = SocketAddr>) -> Result<Vec<Connection>> {
    stream::iter(addresses).map(Connection::open).buffered(64).try_collect().await
}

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
            let body = body.collect().await?.to_bytes();
            hyper::Result::Ok((head.status, Reply { headers: head.headers, body }))
        };
        let (status, reply) =
            tokio::time::timeout(TIMEOUT, exchange).await.context("the host did not answer")??;
        ensure!(status == expected, "expected {expected}, and got {status}: {}", reply.text());
        Ok(reply)
    }

    /// Returns once the stream's head has come.
    pub async fn follow(mut self, request: Request) -> Result<EventStream> {
        self.0.ready().await?;
        let (head, body) = self.0.send_request(request).await?.into_parts();
        ensure!(head.status == StatusCode::OK, "a stream was refused with {}", head.status);
        Ok(EventStream { body, unread: BytesMut::new(), _connection: self })
    }
}

/// Server-sent events. The socket is read only while a frame is awaited.
pub struct EventStream {
    body: Incoming,
    unread: BytesMut,
    _connection: Connection,
}

impl EventStream {
    /// The id of the next event. A stream opens with an id that has no data, which is passed over.
    pub async fn next_id(&mut self) -> Result<Vec<u8>> {
        loop {
            while let Some(end) = memchr::memmem::find(&self.unread, b"\n\n") {
                let mut lines = self.unread[..end].split(|byte| *byte == b'\n');
                let id = lines.find_map(|line| line.strip_prefix(b"id: ")).map(<[u8]>::to_vec);
                let is_event = lines.next().is_some_and(|line| !line.starts_with(b":"));
                self.unread.advance(end + 2);
                if let Some(id) = id.filter(|_| is_event) {
                    return Ok(id);
                }
            }
            let frame = self.body.frame().await.context("the stream ended")??;
            self.unread.extend_from_slice(frame.data_ref().map_or(&[], |data| data));
        }
    }
}

pub struct Reply {
    pub headers: HeaderMap,
    body: Bytes,
}

impl Reply {
    /// Reads the fields that `T` names, and skips the rest without building them.
    pub fn json<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_slice(&self.body)
            .with_context(|| format!("unexpected reply {}", self.text()))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap_or("(not UTF-8)")
    }
}
