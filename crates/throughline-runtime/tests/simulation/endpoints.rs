//! Every subscriber's endpoint. They open no socket, and keep a trace of what they were sent.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_platform::egress::{EgressError, Request, Response};
use throughline_platform::world::Clock;
use throughline_protocol::{EventId, Timestamp};
use throughline_store::NodeId;

use crate::chronicle::Sight;
use crate::disk::Disk;
use crate::life::Life;
use crate::network::Answer;

#[derive(Clone, Debug, PartialEq)]
pub struct Post {
    /// The URL's path, which is the name of the subscription's owner.
    pub to: String,
    pub event: EventId,
    pub body: String,
    pub node: NodeId,
    /// Whether that node had ever lost its lease, and so perhaps the lane.
    pub is_from_a_lapsed_node: bool,
    pub began: Timestamp,
    /// How many earlier requests to this endpoint were still open then, on nodes with a lease.
    pub beside: usize,
    /// When the answer was given, or the caller hung up.
    pub ended: Option<Timestamp>,
    pub answer: Option<Answer>,
}

impl Post {
    pub fn was_accepted(&self) -> bool {
        matches!(self.answer, Some(Answer::Status(200..300)))
    }
}

/// Gives a request's answer, and how many milliseconds it takes.
type Behaviour = Box<dyn Fn(&Post) -> (Answer, u64) + Send>;

pub struct Endpoints {
    pub trace: Mutex<Vec<Post>>,
    behaviour: Mutex<Behaviour>,
    disk: Arc<Disk>,
    clock: Clock,
}

/// Marks the end of a request, however it ends.
struct Line<'a>(&'a Endpoints, usize);

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.0.trace.lock()[self.1].ended = Some(self.0.clock.now());
    }
}

impl Endpoints {
    /// Until a test says otherwise, they accept everything at once.
    pub fn new(disk: &Arc<Disk>, clock: Clock) -> Self {
        let behaviour = Mutex::new(Box::new(|_: &Post| (Answer::Status(200), 0_u64)) as _);
        Self { trace: Mutex::default(), behaviour, disk: Arc::clone(disk), clock }
    }

    pub fn behave(&self, behaviour: impl Fn(&Post) -> (Answer, u64) + Send + 'static) {
        *self.behaviour.lock() = Box::new(behaviour);
    }

    pub fn answer(&self, answer: Answer, millis: u64) {
        self.behave(move |_| (answer, millis));
    }

    pub fn posts(&self, to: &str) -> Vec<Post> {
        self.trace.lock().iter().filter(|post| post.to == to).cloned().collect()
    }

    /// The event of each request, in order.
    pub fn events(&self, to: &str) -> Vec<EventId> {
        self.posts(to).iter().map(|post| post.event).collect()
    }

    fn accept(&self, node: NodeId, request: &Request) -> Post {
        let to = request.url.path().trim_start_matches('/').to_owned();
        let message = request.headers["webhook-id"].to_str().unwrap();
        let event = EventId::parse(&message[message.rfind("evt_").unwrap()..]).unwrap();
        let leases = self.disk.leases.lock();
        let is_open = |earlier: &&Post| {
            earlier.ended.is_none() && earlier.to == to && !leases.has_lapsed(earlier.node)
        };
        let beside = self.trace.lock().iter().filter(is_open).count();
        let journal = self.disk.journal();
        let entry = journal.get(journal.partition_point(|entry| entry.position < event.position));
        let is_committed = entry.is_some_and(|entry| entry.events().any(|its| its.id() == event));
        assert!(is_committed, "an event is sent before its commit: {event}");
        Post {
            body: String::from_utf8(request.body.to_vec()).unwrap(),
            began: self.clock.now(),
            ended: None,
            answer: None,
            is_from_a_lapsed_node: leases.has_lapsed(node),
            node,
            to,
            event,
            beside,
        }
    }

    pub async fn send(&self, life: &Life, request: Request) -> Result<Response, EgressError> {
        let (post, chronicle) = (self.accept(life.id, &request), &self.disk.chronicle);
        let (answer, millis) = self.behaviour.lock()(&post);
        chronicle.count(Sight::Post);
        chronicle.note(|| {
            format!("node {} posts {} to {}, for {answer:?}", life.id.0, post.event, post.to)
        });
        let line = Line(self, self.trace.lock().len());
        self.trace.lock().push(post);
        if millis > 0 {
            tokio::time::sleep(Duration::from_millis(millis)).await;
        }
        let result = answer.reach(life, chronicle, None).await;
        self.trace.lock()[line.1].answer = Some(answer);
        result
    }
}
