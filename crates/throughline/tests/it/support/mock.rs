//! An HTTP server on loopback for a host to call.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

use super::{RUNTIME, Value, wait};

/// Records every request. One that the script does not answer is held, and comes out of
/// [`Mock::next`] for the test to answer when it likes.
pub struct Mock {
    pub url: String,
    shared: Arc<Shared>,
    held: Mutex<mpsc::UnboundedReceiver<Held>>,
    server: JoinHandle<std::io::Result<()>>,
}

type Script = Box<dyn FnMut(&Request) -> Option<Answer> + Send>;

struct Shared {
    script: Mutex<Script>,
    requests: watch::Sender<Vec<Request>>,
    held: mpsc::UnboundedSender<Held>,
}

impl Mock {
    pub fn start() -> Self {
        let (sender, held) = mpsc::unbounded_channel();
        let script = Mutex::new(Box::new(|_: &Request| None) as Script);
        let shared = Arc::new(Shared { script, requests: watch::Sender::default(), held: sender });
        let listener = wait("a port", TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = Router::new().fallback(receive).layer(DefaultBodyLimit::disable());
        let router = router.with_state(Arc::clone(&shared));
        let server = RUNTIME.spawn(async { axum::serve(listener, router).await });
        Self { url, shared, held: held.into(), server }
    }

    /// Replaces the script, for the requests that come from now on.
    pub fn script(&self, script: impl FnMut(&Request) -> Option<Answer> + Send + 'static) {
        *self.shared.script.lock().unwrap() = Box::new(script);
    }

    #[track_caller]
    pub fn next(&self) -> Held {
        wait("a request to the mock", self.held.lock().unwrap().recv()).unwrap()
    }

    /// Waits until a request with this line has come, and goes on holding it.
    #[track_caller]
    pub fn until_received(&self, line: &str) {
        self.until(line, |requests| requests.iter().any(|seen| seen.line == line));
    }

    /// Waits until the requests so far pass `test`.
    #[track_caller]
    pub fn until(&self, what: &str, test: impl Fn(&[Request]) -> bool) {
        let mut requests = self.shared.requests.subscribe();
        wait(what, requests.wait_for(|requests| test(requests))).unwrap();
    }

    /// Answers the held requests with this line, and makes that the script. After a crash there
    /// is no telling which of them still has a caller.
    pub fn answer_all(&self, line: &'static str, body: Value) {
        let scripted = body.clone();
        let mut script = self.shared.script.lock().unwrap();
        *script =
            Box::new(move |request| (request.line == line).then(|| Answer::json(scripted.clone())));
        let mut queue = self.held.lock().unwrap();
        for held in Vec::from_iter(std::iter::from_fn(|| queue.try_recv().ok())) {
            match held.request.line == line {
                true => drop(held.answer(Answer::json(body.clone()))),
                false => drop(self.shared.held.send(held)),
            }
        }
    }

    /// Answers every request that is held now with this status.
    pub fn answer_held(&self, status: u16) {
        while let Ok(held) = self.held.lock().unwrap().try_recv() {
            held.answer(Answer::status(status));
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.requests.borrow().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn receive(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    let body = String::from_utf8_lossy(&bytes).into_owned();
    let request = Request { line: format!("{method} {uri}"), headers, body, bytes };
    shared.requests.send_modify(|requests| requests.push(request.clone()));
    let (answer, answered) = oneshot::channel();
    {
        // Locked until the request is queued, so that none slips past a change of script.
        let mut script = shared.script.lock().unwrap();
        match script(&request) {
            Some(scripted) => return scripted.0,
            None => drop(shared.held.send(Held { request, answer })),
        }
    }
    answered.await.unwrap_or_else(|_| Answer::broken()).0
}

#[derive(Clone, Debug)]
pub struct Request {
    /// Such as `GET /orders/7?full=1`.
    pub line: String,
    pub headers: HeaderMap,
    pub body: String,
    pub bytes: Bytes,
}

impl Request {
    #[track_caller]
    pub fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        throughline_json::from_str(&self.body).unwrap()
    }

    /// The first value of this name in a form.
    pub fn field(&self, name: &str) -> Option<String> {
        let mut fields = form_urlencoded::parse(&self.bytes);
        fields.find(|(own, _)| own == name).map(|(_, value)| value.into_owned())
    }

    /// The parts of a multipart body, each as `name|filename|type` with its bytes.
    pub fn parts(&self) -> Vec<(String, Bytes)> {
        let boundary = multer::parse_boundary(self.header("content-type")).unwrap();
        let body = futures_util::stream::iter([Ok::<_, std::io::Error>(self.bytes.clone())]);
        let read = async {
            let (mut form, mut parts) = (multer::Multipart::new(body, boundary), Vec::new());
            while let Some(part) = form.next_field().await.unwrap() {
                let media_type = part.content_type().map(|it| it.as_ref());
                let head =
                    [part.name(), part.file_name(), media_type].map(Option::unwrap_or_default);
                parts.push((head.join("|"), part.bytes().await.unwrap()));
            }
            parts
        };
        wait("the parts", read)
    }
}

/// A request that waits for its answer. Dropping it breaks the connection.
pub struct Held {
    pub request: Request,
    answer: oneshot::Sender<Answer>,
}

impl Held {
    pub fn answer(self, answer: Answer) -> Request {
        let _ = self.answer.send(answer);
        self.request
    }

    /// Answers with an event stream that the test writes piece by piece.
    pub fn stream(self) -> BodyWriter {
        let (sender, mut pieces) = mpsc::unbounded_channel();
        let body = futures_util::stream::poll_fn(move |context| pieces.poll_recv(context));
        let mut answer = Answer::status(200).header("content-type", "text/event-stream");
        *answer.0.body_mut() = Body::from_stream(body);
        self.answer(answer);
        BodyWriter(sender)
    }

    /// Waits until the caller hangs up.
    #[track_caller]
    pub fn until_abandoned(mut self) {
        wait("the caller to hang up", self.answer.closed());
    }
}

/// Writes a streamed body. Dropping it ends the body.
pub struct BodyWriter(mpsc::UnboundedSender<std::io::Result<String>>);

impl BodyWriter {
    pub fn send(&self, piece: String) {
        self.0.send(Ok(piece)).unwrap();
    }

    /// Breaks the connection.
    pub fn fail(self) {
        self.0.send(Err(std::io::Error::other("the test hung up"))).unwrap();
    }

    #[track_caller]
    pub fn until_abandoned(self) {
        wait("the caller to hang up", self.0.closed());
    }
}

pub struct Answer(Response);

impl Answer {
    pub fn status(status: u16) -> Self {
        Self(Response::builder().status(status).body(Body::empty()).unwrap())
    }

    pub fn json(body: Value) -> Self {
        Self::status(200).body("application/json", &body.to_string())
    }

    pub fn body(self, media_type: &str, body: &str) -> Self {
        self.bytes(body).header("content-type", media_type)
    }

    pub fn bytes(mut self, body: impl AsRef<[u8]>) -> Self {
        *self.0.body_mut() = body.as_ref().to_vec().into();
        self
    }

    pub fn gzipped(self, media_type: &str, body: impl AsRef<[u8]>) -> Self {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        std::io::Write::write_all(&mut encoder, body.as_ref()).unwrap();
        let answer = self.bytes(encoder.finish().unwrap());
        answer.header("content-type", media_type).header("content-encoding", "gzip")
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.0.headers_mut().insert(name, value.parse().unwrap());
        self
    }

    /// A body that goes on for as long as the caller reads it.
    pub fn endless_body(mut self) -> Self {
        let chunk = Ok::<_, std::convert::Infallible>("x".repeat(4096));
        *self.0.body_mut() = Body::from_stream(futures_util::stream::repeat(chunk));
        self
    }

    /// A body that never begins.
    pub fn stalled(mut self) -> Self {
        let silence = futures_util::stream::pending::<std::io::Result<String>>();
        *self.0.body_mut() = Body::from_stream(silence);
        self
    }

    fn broken() -> Self {
        let failure = async { Err::<String, _>(std::io::Error::other("the test hung up")) };
        Self(Response::new(Body::from_stream(futures_util::stream::once(failure))))
    }
}
