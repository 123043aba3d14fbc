//! Clients, and servers that write replies by hand.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use async_trait::async_trait;
use http::Method;
use parking_lot::Mutex;
use throughline_platform::budget::{Budget, Reservation, Share};
use throughline_platform::egress::{
    Body, Egress, EgressError, ExchangeError, GuardedClient, Lookup, Policy, Request, Response,
    ResponseReader, deadline_after,
};

pub const OK: &str = "HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nok";
pub const LOCALHOST: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);

pub fn loopback_allowed() -> Policy {
    Policy::new(vec![LOCALHOST.into()])
}

pub fn client() -> GuardedClient {
    GuardedClient::new(loopback_allowed(), 64)
}

/// Reads a whole response, as an `http` step does.
pub trait SendWhole {
    async fn send(&self, request: Request) -> Result<Response, EgressError>;
}

impl<T: Egress> SendWhole for T {
    async fn send(&self, request: Request) -> Result<Response, EgressError> {
        let reply = open(self, request);
        async { whole(reply.await?).await }.await.map_err(|error| match error {
            ExchangeError::Failed(error) => error,
            other => panic!("{other:?}"),
        })
    }
}

pub fn get(url: &str) -> Request {
    let (headers, body) = Default::default();
    Request { method: Method::GET, url: url.parse().unwrap(), headers, body, body_limit: 8 }
}

pub fn listen() -> (TcpListener, u16) {
    let listener = TcpListener::bind((LOCALHOST, 0)).unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

/// Accepts one connection and no more, and hands it to `talk`.
pub fn serve<T: Send + 'static>(
    talk: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (u16, JoinHandle<T>) {
    let (listener, port) = listen();
    (port, thread::spawn(move || talk(listener.accept().unwrap().0)))
}

/// Reads one request, writes `reply`, and returns the request.
pub fn answer(stream: &mut (impl Read + Write), reply: &str) -> io::Result<String> {
    let mut reader = BufReader::new(&mut *stream);
    let mut request = String::new();
    while reader.read_line(&mut request)? > "\r\n".len() {}
    let length = request.lines().find_map(|line| line.strip_prefix("content-length: "));
    reader.take(length.map_or(0, |length| length.parse().unwrap())).read_to_string(&mut request)?;
    stream.write_all(reply.as_bytes())?;
    Ok(request)
}

pub fn serve_reply(reply: &str) -> (u16, JoinHandle<String>) {
    let reply = reply.to_owned();
    serve(move |mut stream| answer(&mut stream, &reply).unwrap())
}

#[track_caller]
pub fn assert_never_called(listener: &TcpListener) {
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
}

/// Gives its answers in turn, whatever the name, and fails once they run out.
struct Answers(Mutex<std::vec::IntoIter<Vec<IpAddr>>>);

#[async_trait]
impl Lookup for Answers {
    async fn addresses(&self, _name: &str) -> io::Result<Vec<IpAddr>> {
        self.0.lock().next().ok_or_else(|| io::Error::other("no such name"))
    }
}

pub fn client_resolving(answers: Vec<Vec<IpAddr>>) -> GuardedClient {
    let lookup = Arc::new(Answers(Mutex::new(answers.into_iter())));
    GuardedClient::with_lookup(loopback_allowed(), lookup, 64)
}

pub async fn open(egress: &dyn Egress, request: Request) -> Result<ResponseReader, ExchangeError> {
    ResponseReader::open(egress, request, deadline_after(Duration::MAX)).await
}

pub async fn whole(reply: ResponseReader) -> Result<Response, ExchangeError> {
    reply.read_whole(&mut Reservation::new(&Budget::default().replies, Share::keyless(0), 0)).await
}

pub fn post(port: u16, body: impl Into<Body>) -> Request {
    Request { method: Method::POST, body: body.into(), ..get(&format!("http://127.0.0.1:{port}")) }
}

/// Waits for a server's thread, while the client's tasks go on.
pub async fn finish<T: Send + 'static>(server: JoinHandle<T>) -> T {
    tokio::task::spawn_blocking(|| server.join().unwrap()).await.unwrap()
}
