//! Steps whose work is done outside the engine. Such a step renders a request, an executor in the
//! runtime carries it out, and the step turns the reply into an outcome.

use std::borrow::Cow;
use std::time::Duration;

use http::HeaderMap;
use throughline_expr::UrlTemplate;
use throughline_json::{Object, Value};
use throughline_protocol::{ErrorCode, Failure, Timestamp};
use url::Url;

use super::StepContext;
use crate::limits::MAX_REQUEST_BYTES;

pub trait Call {
    type Request: CallRequest;
    type Reply;

    fn policy(&self) -> CallPolicy<'_>;

    /// Is called for each attempt, and must give the same request each time.
    fn request(&self, context: &mut StepContext) -> Result<Self::Request, Failure>;

    fn outcome(&self, reply: &Self::Reply, context: &ReplyContext) -> Outcome;

    /// About how much the reply can add to the log.
    fn reply_size(reply: &Self::Reply) -> usize;
}

/// How the run must treat one step's calls.
#[derive(Clone, Copy, Debug)]
pub struct CallPolicy<'a> {
    /// The limit on each attempt, unless the step sets its own.
    pub default_timeout: Duration,
    /// The setting that gives the request's URL. A secret without `hosts` is sent only if the run's
    /// data cannot choose that URL's host.
    pub url: Option<&'a UrlTemplate>,
    /// Whether a person must be asked before an attempt of unknown outcome is repeated.
    pub at_most_once: bool,
    /// Whether the step sets its own idempotency key, which a branch then shares with its source.
    pub sets_own_key: bool,
    /// Whether the call is known to change nothing, as a `GET` is.
    pub is_read_only: bool,
    /// Whether the run's budget of tokens applies to it.
    pub uses_model: bool,
    /// As [`Compute::reads_sources`](super::Compute::reads_sources).
    pub reads_sources: bool,
}

impl CallPolicy<'_> {
    /// The policy of a call that stays within the host and changes nothing.
    pub fn local(default_timeout: Duration) -> Self {
        Self {
            default_timeout,
            url: None,
            at_most_once: false,
            sets_own_key: false,
            is_read_only: true,
            uses_model: false,
            reads_sources: false,
        }
    }
}

/// What the run and the runtime need to know of any request.
pub trait CallRequest {
    /// About how much memory it takes to make the call.
    fn size(&self) -> usize;

    /// Where it goes. Calls to one origin share a queue, and a secret may go only to its `hosts`.
    fn url(&self) -> Option<Cow<'_, Url>>;

    /// Its HTTP headers, if the step's author can set them.
    fn headers(&self) -> Option<&HeaderMap>;

    /// Every part that leaves the host and can hold the run's data. They are searched for secrets.
    fn texts(&self) -> Vec<&[u8]>;

    /// Whether its executor hands over text before the reply is complete.
    fn streams(&self) -> bool {
        false
    }
}

/// What a step knows of its run when a reply comes.
pub struct ReplyContext<'a> {
    pub now: Timestamp,
    /// The `configurable` that the run was started with.
    pub options: &'a Value,
    /// Whether an earlier request with the same idempotency key may still be under way.
    pub key_may_be_in_use: bool,
    /// Whether the step compensates a request that may still be under way.
    pub undoes_pending_request: bool,
    /// Whether a loop's `collect` will keep only a part of the outputs.
    pub is_collected: bool,
}

/// What a reply means for its step.
pub struct Outcome {
    pub disposition: Disposition,
    /// How long the server asked the step to wait before another attempt.
    pub retry_after: Option<Duration>,
    /// Cookies and tokens in the reply, which the run masks from here on.
    pub credentials: Vec<String>,
    pub usage: Option<ModelUsage>,
    /// The `meta` of the last chunk, if the step has streamed text and completes.
    pub stream_meta: Option<Value>,
}

pub enum Disposition {
    Completed(Object),
    /// It is tried again if the failure is transient and attempts are left.
    Failed(Failure),
    /// The server is still at work on an earlier attempt, so the step asks again.
    KeyInUse(Failure),
    /// The server does not have the effect that the step undoes yet, so the step asks again.
    NothingToUndoYet(Failure),
}

/// The tokens that a reply was billed for.
pub struct ModelUsage {
    pub provider: &'static str,
    pub model: String,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl From<Disposition> for Outcome {
    fn from(disposition: Disposition) -> Self {
        Self {
            disposition,
            retry_after: None,
            credentials: Vec::new(),
            usage: None,
            stream_meta: None,
        }
    }
}

impl From<Result<Object, Failure>> for Outcome {
    fn from(result: Result<Object, Failure>) -> Self {
        result.map_or_else(Disposition::Failed, Disposition::Completed).into()
    }
}

pub fn check_request_size(bytes: usize) -> Result<(), Failure> {
    if bytes > MAX_REQUEST_BYTES {
        let message = format!("the request is larger than {} MiB", MAX_REQUEST_BYTES >> 20);
        return Err(Failure::permanent(ErrorCode::PayloadTooLarge, "request-too-large", message));
    }
    Ok(())
}

/// Lists the descriptors in `TYPES`, and gives each [`Call`] a variant in `CallStep`, `Request` and
/// `Reply`. The runtime matches on `Request`, so a call without an executor does not compile.
macro_rules! step_types {
    (calls: [$($module:ident::$call:ident),+ $(,)?], others: [$($other:ident),+ $(,)?],) => {
        /// Every type of the short form.
        pub static TYPES: &[StepType] = &[$($module::TYPE,)+ $($other::TYPE,)+];

        #[derive(Debug)]
        pub enum CallStep { $($call(Box<$module::$call>),)+ }

        /// What a step asks of its executor.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Request { $($call(<$module::$call as api::Call>::Request),)+ }

        /// The executor's answer to the [`Request`] of the same name.
        #[derive(Clone, Debug)]
        pub enum Reply { $($call(<$module::$call as api::Call>::Reply),)+ }

        $(impl From<$module::$call> for Step {
            fn from(call: $module::$call) -> Self {
                Self::Call(CallStep::$call(Box::new(call)))
            }
        })+

        impl CallStep {
            pub fn policy(&self) -> CallPolicy<'_> {
                match self { $(Self::$call(call) => api::Call::policy(&**call),)+ }
            }

            pub(crate) fn request(&self, context: &mut api::StepContext) -> Result<Request, throughline_protocol::Failure> {
                match self { $(Self::$call(call) => api::Call::request(&**call, context).map(Request::$call),)+ }
            }

            /// Returns nothing for a reply to another type of request.
            pub(crate) fn outcome(&self, reply: &Reply, context: &api::ReplyContext) -> Option<api::Outcome> {
                match (self, reply) {
                    $((Self::$call(call), Reply::$call(reply)) => Some(api::Call::outcome(&**call, reply, context)),)+
                    _ => None,
                }
            }
        }

        impl Request {
            /// The names of the step types that make requests.
            pub const KINDS: &[&str] = &[$($module::TYPE.name(),)+];

            pub fn kind(&self) -> &'static str {
                match self { $(Self::$call(_) => const { $module::TYPE.name() },)+ }
            }
        }

        impl std::ops::Deref for Request {
            type Target = dyn api::CallRequest;

            fn deref(&self) -> &Self::Target {
                match self { $(Self::$call(request) => request,)+ }
            }
        }

        impl Reply {
            pub fn size(&self) -> usize {
                match self { $(Self::$call(reply) => <$module::$call as api::Call>::reply_size(reply),)+ }
            }
        }
    };
}

pub(crate) use step_types;
