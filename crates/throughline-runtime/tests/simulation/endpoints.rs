//! Simulated webhook endpoints. They open no socket, and record every request.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::egress::{EgressError, Request, Response};
use throughline_platform::world::Clock;
use throughline_protocol::{EventId, Timestamp};
use throughline_store::NodeId;

use crate::database::Database;
use crate::network::Reply;
use crate::process::Process;
use crate::recorder::Counter;

#[derive(Clone, Debug, PartialEq)]
pub struct WebhookRequest {
    /// The URL's path, which is the name of the subscription's owner.
    pub to: String,
    pub event: EventId,
    pub body: String,
    pub node: NodeId,
    /// Whether that node had ever lost its lease, and so perhaps the subscription.
    pub is_from_a_lapsed_node: bool,
    pub began: Timestamp,
    /// How many earlier requests to this endpoint were open at `began`, on nodes with a lease.
    pub concurrent: usize,
    /// When the answer was given, or the caller hung up.
    pub ended: Option<Timestamp>,
    pub answer: Option<Reply>,
}

impl WebhookRequest {
    pub fn was_accepted(&self) -> bool {
        matches!(self.answer, Some(Reply::Status(200..300)))
    }
}

/// Chooses the reply to a request, and its delay in milliseconds.
type Behaviour = Box<dyn Fn(&WebhookRequest) -> (Reply, u64) + Send>;

pub struct Endpoints {
    pub trace: Mutex<Vec<WebhookRequest>>,
    behaviour: Mutex<Behaviour>,
    db: Arc<Database>,
    clock: Clock,
}

/// Records a request's end time when dropped, so also when the caller hangs up.
struct EndGuard<'a>(&'a Endpoints, usize);

impl Drop for EndGuard<'_> {
    fn drop(&mut self) {
        self.0.trace.lock()[self.1].ended = Some(self.0.clock.now());
    }
}

impl Endpoints {
    /// Until a test says otherwise, every endpoint replies 200 at once.
    pub fn new(db: &Arc<Database>, clock: Clock) -> Self {
        let behaviour = Mutex::new(Box::new(|_: &WebhookRequest| (Reply::Status(200), 0_u64)) as _);
        Self { trace: Mutex::default(), behaviour, db: Arc::clone(db), clock }
    }

    pub fn behave(&self, behaviour: impl Fn(&WebhookRequest) -> (Reply, u64) + Send + 'static) {
        *self.behaviour.lock() = Box::new(behaviour);
    }

    pub fn answer(&self, answer: Reply, millis: u64) {
        self.behave(move |_| (answer, millis));
    }

    pub fn posts(&self, to: &str) -> Vec<WebhookRequest> {
        self.trace.lock().iter().filter(|post| post.to == to).cloned().collect()
    }

    /// The event of each request, in order.
    pub fn events(&self, to: &str) -> Vec<EventId> {
        self.posts(to).iter().map(|post| post.event).collect()
    }

    fn accept(&self, node: NodeId, request: &Request) -> WebhookRequest {
        let to = request.url.path().trim_start_matches('/').to_owned();
        let message = request.headers["webhook-id"].to_str().unwrap();
        let event = EventId::parse(&message[message.rfind("evt_").unwrap()..]).unwrap();
        let leases = self.db.leases.lock();
        let is_open = |earlier: &&WebhookRequest| {
            earlier.ended.is_none() && earlier.to == to && !leases.has_lapsed(earlier.node)
        };
        let concurrent = self.trace.lock().iter().filter(is_open).count();
        let journal = self.db.journal();
        let entry = journal.get(journal.partition_point(|entry| entry.position < event.position));
        let is_committed =
            entry.is_some_and(|entry| entry.events().any(|candidate| candidate.id() == event));
        assert!(is_committed, "an event is sent before its commit: {event}");
        WebhookRequest {
            body: String::from_utf8(request.body.as_bytes().unwrap().to_vec()).unwrap(),
            began: self.clock.now(),
            ended: None,
            answer: None,
            is_from_a_lapsed_node: leases.has_lapsed(node),
            node,
            to,
            event,
            concurrent,
        }
    }

    pub async fn send(&self, process: &Process, request: Request) -> Result<Response, EgressError> {
        let (post, recorder) = (self.accept(process.id, &request), &self.db.recorder);
        let (answer, millis) = self.behaviour.lock()(&post);
        recorder.count(Counter::WebhookRequest);
        recorder.log(|| {
            format!("node {} posts {} to {}, for {answer:?}", process.id.0, post.event, post.to)
        });
        let guard = EndGuard(self, self.trace.lock().len());
        self.trace.lock().push(post);
        if millis > 0 {
            tokio::time::sleep(Duration::from_millis(millis)).await;
        }
        let result = answer.deliver(process, recorder, None).await;
        self.trace.lock()[guard.1].answer = Some(answer);
        result
    }
}
