//! The `http` step sends one request, with an idempotency key that every attempt repeats.

mod auth;
mod body;
mod compile;
mod fields;
mod links;
mod reply;
mod request;

use std::collections::BTreeSet;

use http::{HeaderMap, Method};
use throughline_expr::UrlTemplate;
use throughline_protocol::Failure;

use self::auth::Auth;
pub(crate) use self::auth::OAuth2;
pub use self::auth::TokenRequest;
use self::body::Body;
pub use self::body::Content;
use self::fields::Fields;
pub(crate) use self::reply::declared_outputs;
pub use self::reply::{HttpReply, ReplyBody, ReplyRules, ResponseMode};
pub use self::request::HttpRequest;
use super::api::{
    Call, CallPolicy, EffectClass, Key, Outcome, Outputs, RateLimitSetting, ReplyContext, Retries,
    Seam, Shown, StepContext, StepType,
};
use crate::limits::DEFAULT_CALL_TIMEOUT;
use crate::param::Param;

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
        Key::new("body", Key::ANY).about("The body as text, or a file"),
        Key::new("multipart", Key::PAIRS).about("Names with values or files"),
        Key::new("auth", auth::SCHEMA),
        Key::new("response", "enum: [auto, json, text, file]").about("What the reply's body is"),
        Key::new("charset", Key::STRING).about("Replaces the one that the reply declares"),
        Key::renamed("follow_redirects", "followRedirects", "type: [boolean, integer]"),
        Key::RATE_LIMIT,
        Key::renamed(
            "accept_status",
            "acceptStatus",
            "type: [integer, array], items: {type: integer}",
        )
        .about("Statuses outside 2xx that complete the step"),
        Key::renamed("at_most_once", "atMostOnce", Key::FLAG)
            .about("Asks a person before sending a call again"),
    ],
    outputs: Outputs::Fixed(&["status", "headers", "body", "links"]),
    effect: EffectClass::Command(Seam { name: "node.http", kind: "http" }),
    retries: Retries::Allowed,
    has_timeout: true,
    settings_shown: Shown::Never,
    expand: |_| {},
    compile: compile::compile,
};

#[derive(Debug)]
pub struct Http {
    url: UrlTemplate,
    /// Without one, a request with a body is a `POST` and any other a `GET`.
    pub method: Option<Param<Method>>,
    pub headers: Param<HeaderMap>,
    pub query: Param<Fields>,
    body: Option<Body>,
    body_has_secret: bool,
    auth: Option<Auth>,
    /// The secrets that go to `url`, and not only to a token endpoint.
    pub(crate) secrets: BTreeSet<String>,
    rate_limit: Option<RateLimitSetting>,
    /// Without one, the method decides.
    max_redirects: Option<u32>,
    pub rules: ReplyRules,
    at_most_once: bool,
    sets_own_key: bool,
    is_read_only: bool,
}

impl Http {
    pub(crate) fn oauth2(&self) -> Option<&OAuth2> {
        if let Some(Auth::OAuth2(oauth2)) = &self.auth { Some(oauth2) } else { None }
    }
}

impl Call for Http {
    type Request = Box<HttpRequest>;
    type Reply = Box<HttpReply>;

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

    fn request(&self, context: &mut StepContext) -> Result<Box<HttpRequest>, Failure> {
        request::render(self, context)
    }

    fn outcome(&self, reply: &Box<HttpReply>, context: &ReplyContext) -> Outcome {
        reply::outcome(&self.rules, reply, context)
    }

    fn reply_size(reply: &Box<HttpReply>) -> usize {
        reply.body.bytes().len()
    }
}
