//! The `http` step sends one request, with an idempotency key that every attempt repeats.

mod compile;
mod reply;
mod request;

use http::{HeaderMap, Method};
use throughline_expr::{Template, UrlTemplate};
use throughline_protocol::Failure;

pub use self::reply::HttpReply;
pub(crate) use self::reply::declared_outputs;
pub use self::request::HttpRequest;
use super::api::{
    Call, CallPolicy, EffectClass, Key, Outcome, Outputs, ReplyContext, Retries, Seam, Shown,
    StepContext, StepType,
};
use crate::limits::DEFAULT_CALL_TIMEOUT;
use crate::param::{Pairs, Param, Text};

pub(crate) const TYPE: StepType = StepType {
    type_id: "core.openwop.http.fetch",
    short_name: Some("http"),
    description: "Calls a URL",
    keys: &[
        Key::new("url", Key::STRING).required(),
        Key::new(
            "method",
            "type: string, examples: [GET, POST, PUT, PATCH, DELETE, HEAD, OPTIONS]",
        ),
        Key::new("headers", Key::PAIRS),
        Key::new("query", Key::PAIRS),
        Key::new("json", Key::ANY).about("The body as JSON"),
        Key::new("form", Key::PAIRS),
        Key::new("body", Key::ANY).about("The body as text"),
        Key::renamed(
            "accept_status",
            "acceptStatus",
            "type: [integer, array], items: {type: integer}",
        )
        .about("Statuses outside 2xx that complete the step"),
        Key::renamed("at_most_once", "atMostOnce", Key::FLAG)
            .about("Asks a person before sending a call again"),
    ],
    outputs: Outputs::Fixed(&["status", "headers", "body"]),
    effect: EffectClass::Command(Seam { name: "node.http", kind: "http" }),
    retries: Retries::Allowed,
    has_timeout: true,
    settings_shown: Shown::Never,
    expand: |_| {},
    compile: compile::compile,
};

#[derive(Debug)]
pub struct Http {
    pub url: UrlTemplate,
    /// Without one, a request with a body is a `POST` and any other a `GET`.
    pub method: Option<Param<Method>>,
    pub headers: Param<HeaderMap>,
    pub query: Param<Pairs>,
    pub body: Option<Body>,
    /// Statuses outside 2xx that complete the step.
    pub accept_status: Vec<u16>,
    pub at_most_once: bool,
    sets_own_key: bool,
    is_read_only: bool,
}

#[derive(Debug)]
pub enum Body {
    Json(Template),
    Form(Param<Pairs>),
    Text(Param<Text>),
}

impl Call for Http {
    type Request = HttpRequest;
    type Reply = HttpReply;

    fn policy(&self) -> CallPolicy<'_> {
        CallPolicy {
            default_timeout: DEFAULT_CALL_TIMEOUT,
            url: Some(&self.url),
            at_most_once: self.at_most_once,
            sets_own_key: self.sets_own_key,
            is_read_only: self.is_read_only,
            uses_model: false,
            reads_sources: false,
        }
    }

    fn request(&self, context: &mut StepContext) -> Result<HttpRequest, Failure> {
        request::render(self, context)
    }

    fn outcome(&self, reply: &HttpReply, context: &ReplyContext) -> Outcome {
        reply::outcome(self, reply, context)
    }

    fn reply_size(reply: &HttpReply) -> usize {
        reply.body.as_ref().map_or(0, |body| body.len())
    }
}
