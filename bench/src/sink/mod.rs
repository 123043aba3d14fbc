//! A loopback endpoint that records what the host sends to it.

mod expected;

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{DefaultHasher, Hasher};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::header::SET_COOKIE;
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::expected::Expected;
use crate::TIMEOUT;

/// The hash of an idempotency key or an event's id, so that recording one allocates nothing. A
/// collision would fail a check as a repeat.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(u64);

impl Key {
    pub fn of(text: impl AsRef<[u8]>) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(text.as_ref());
        Self(hasher.finish())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Answers steps, and tells them apart by their idempotency keys.
    Service,
    /// Answers deliveries, and tells them apart by their events' ids.
    Subscriber,
    /// Never answers, and tells requests apart by their paths.
    Hanging,
}

impl Role {
    fn key<B>(self, request: &Request<B>) -> Option<Key> {
        let header = |name| request.headers().get(name).map(|value| value.as_bytes());
        let text = match self {
            Self::Service => header("idempotency-key")?,
            Self::Subscriber => header("webhook-id")?.strip_prefix(b"msg_")?,
            Self::Hanging => request.uri().path().as_bytes(),
        };
        Some(Key::of(text))
    }
}

pub struct Sink {
    pub address: SocketAddr,
    endpoint: Arc<Endpoint>,
    /// Dropping it closes the port and every connection.
    _server: JoinSet<()>,
}

struct Endpoint {
    role: Role,
    expected: Expected,
    /// The body for each request, by its number from 1.
    reply: Box<dyn Fn(usize) -> Bytes + Send + Sync>,
    delay: watch::Sender<Duration>,
    received: Mutex<Received>,
    sets_cookies: AtomicBool,
}

#[derive(Default)]
struct Received {
    arrivals: HashMap<Key, Instant>,
    repeats: usize,
    /// Requests without a key, or with a wrong body.
    malformed: usize,
}

impl Sink {
    /// The body of every request must hold `payload`.
    pub fn start(role: Role, payload: &str) -> Result<Self> {
        Self::listen(role, Expected::part(payload), |_| Bytes::new())
    }

    /// A service to which every request must send this JSON, however it is written.
    pub fn expecting(json: &str) -> Result<Self> {
        Self::listen(Role::Service, Expected::json(json)?, |_| Bytes::new())
    }

    /// A service whose every reply has this body.
    pub fn answering(reply: String) -> Result<Self> {
        let reply = Bytes::from(reply);
        Self::answering_each(move |_| reply.clone())
    }

    /// A service that makes each reply from the request's number, which starts at 1.
    pub fn answering_each(reply: impl Fn(usize) -> Bytes + Send + Sync + 'static) -> Result<Self> {
        Self::listen(Role::Service, Expected::Anything, reply)
    }

    fn listen(
        role: Role,
        expected: Expected,
        reply: impl Fn(usize) -> Bytes + Send + Sync + 'static,
    ) -> Result<Self> {
        /// Large enough for every subscription to connect at once.
        const BACKLOG: u32 = 4096;
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let (address, delay) = (socket.local_addr()?, watch::Sender::default());
        let (reply, received) = (Box::new(reply), Mutex::default());
        let endpoint = Arc::new(Endpoint {
            role,
            expected,
            reply,
            delay,
            received,
            sets_cookies: false.into(),
        });
        let mut server = JoinSet::new();
        server.spawn(serve(socket.listen(BACKLOG)?, Arc::clone(&endpoint)));
        Ok(Self { address, endpoint, _server: server })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Each request is answered this long after it came, those that are waiting included.
    pub fn answer_after(&self, delay: Duration) {
        self.endpoint.delay.send_replace(delay);
    }

    /// Each reply then sets a cookie of its own.
    pub fn set_cookies(&self) {
        self.endpoint.sets_cookies.store(true, Relaxed);
    }

    /// Answers nothing until it is given a delay.
    pub fn hold(&self) {
        self.answer_after(Duration::from_secs(24 * 3600));
    }

    /// When each request first came, earliest first.
    pub fn arrivals(&self) -> Vec<Instant> {
        let mut arrivals = Vec::from_iter(self.endpoint.received.lock().arrivals.values().copied());
        arrivals.sort_unstable();
        arrivals
    }

    pub fn arrival(&self, key: Key) -> Result<Instant> {
        let received = self.endpoint.received.lock();
        received.arrivals.get(&key).copied().context("a published event was not delivered")
    }

    /// Waits for `count` distinct keys, for as long as new ones keep coming.
    pub async fn wait_for(&self, count: usize) -> Result<()> {
        let (mut seen, mut last_progress) = (0, Instant::now());
        loop {
            let arrived = self.distinct()?;
            if arrived >= count {
                return Ok(());
            }
            if arrived > seen {
                (seen, last_progress) = (arrived, Instant::now());
            }
            ensure!(
                last_progress.elapsed() < TIMEOUT,
                "only {arrived} of {count} requests arrived"
            );
            // Arrivals carry their own times, so this delay is in no figure.
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    /// No request fails in a pass, so the host has no cause to send one twice.
    pub fn expect_exactly(&self, count: usize) -> Result<()> {
        let (arrived, repeats) = (self.distinct()?, self.repeats());
        ensure!(
            arrived == count && repeats == 0,
            "the sink expected {count} distinct requests, and got {arrived} and {repeats} repeats"
        );
        Ok(())
    }

    pub fn repeats(&self) -> usize {
        self.endpoint.received.lock().repeats
    }

    pub fn distinct(&self) -> Result<usize> {
        let Received { arrivals, malformed, .. } = &*self.endpoint.received.lock();
        ensure!(*malformed == 0, "{malformed} requests to the sink had no key or a wrong body");
        Ok(arrivals.len())
    }
}

async fn serve(listener: TcpListener, endpoint: Arc<Endpoint>) {
    let mut connections = JoinSet::new();
    loop {
        let socket = match listener.accept().await {
            Ok((socket, _)) => socket,
            Err(error) => return eprintln!("error: the sink cannot accept a connection: {error}"),
        };
        let _ = socket.set_nodelay(true);
        let endpoint = Arc::clone(&endpoint);
        connections.spawn(async move {
            let service = service_fn(|request| endpoint.answer(request));
            http1::Builder::new().serve_connection(TokioIo::new(socket), service).await
        });
        while connections.try_join_next().is_some() {}
    }
}

impl Endpoint {
    async fn answer(&self, request: Request<Incoming>) -> hyper::Result<Response<Full<Bytes>>> {
        let key = self.role.key(&request);
        let right = self.expected.is_met_by(request.into_body()).await?;
        let number = self.received.lock().note(key.filter(|_| right));
        if self.role == Role::Hanging {
            std::future::pending::<()>().await;
        }
        if !self.delay.borrow().is_zero() {
            self.delay_reply().await;
        }
        let mut response = Response::new(Full::new((self.reply)(number)));
        let cookie =
            self.sets_cookies.load(Relaxed).then(|| format!("session={number:032}; Path=/"));
        response
            .headers_mut()
            .extend(cookie.and_then(|cookie| Some((SET_COOKIE, cookie.try_into().ok()?))));
        Ok(response)
    }

    async fn delay_reply(&self) {
        let (came, mut delay) = (tokio::time::Instant::now(), self.delay.subscribe());
        loop {
            let due = came + *delay.borrow_and_update();
            if tokio::time::timeout_at(due, delay.changed()).await.is_err() {
                return;
            }
        }
    }
}

impl Received {
    /// Returns how many distinct requests have come.
    fn note(&mut self, key: Option<Key>) -> usize {
        match key.map(|key| self.arrivals.entry(key)) {
            Some(Entry::Vacant(entry)) => drop(entry.insert_entry(Instant::now())),
            Some(Entry::Occupied(_)) => self.repeats += 1,
            None => self.malformed += 1,
        }
        self.arrivals.len()
    }
}
