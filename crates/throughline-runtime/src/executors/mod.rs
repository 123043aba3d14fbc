//! The executors, which carry out steps' requests. Each takes a plain request and returns a reply.
//! Retries, the log and recovery are the engine's business.

mod ai;
mod files;
mod http;
mod oauth;
mod rate_limit;
pub mod script;
mod shared;

use std::time::Duration;

use throughline_engine::mask::Mask;
use throughline_engine::run::Secret;
use throughline_engine::steps::api::RateLimit;
use throughline_engine::steps::{Reply, Request};
use throughline_platform::World;
use throughline_platform::budget::Reservation;
use throughline_platform::egress::Egress;
use throughline_platform::telemetry::metrics::CallOutcome;
use throughline_protocol::{ErrorCode, Failure, RunId};
use throughline_store::{StoreError, Tenant};

use self::oauth::AccessTokens;
use self::rate_limit::RateLimits;
pub(crate) use self::rate_limit::Turn;
use self::script::Scripts;

/// What the executors keep from one call to the next.
pub(crate) struct Executors {
    scripts: Scripts,
    access_tokens: AccessTokens,
    rate_limits: RateLimits,
}

impl Executors {
    pub fn new(scripts: Scripts) -> Self {
        Self { scripts, access_tokens: AccessTokens::default(), rate_limits: RateLimits::default() }
    }
}

/// What an executor may use for one attempt.
pub(crate) struct CallContext<'a> {
    pub world: &'a World,
    pub executors: &'a Executors,
    pub tenant: &'a Tenant,
    pub run: &'a RunId,
    /// The call's place under a rate limit.
    pub turn: Turn,
    pub timeout: Duration,
    /// Whether the step sets `timeout` itself.
    pub has_own_timeout: bool,
    /// The world's egress, which also passes the run's trace on.
    pub egress: &'a dyn Egress,
    /// The executor grows this to cover the reply that it reads.
    pub reservation: &'a mut Reservation,
    /// The secrets that a redirect must not pass on.
    pub secrets: &'a [Secret],
    /// Set for a request that streams. Its text goes through the mask and then to `sink`.
    pub mask: Option<&'a Mask>,
    pub sink: &'a (dyn Fn(&str) + Sync),
}

impl CallContext<'_> {
    async fn wait_for_turn(&self, limit: &RateLimit, turn: Turn) -> Result<(), Failure> {
        self.executors.rate_limits.wait_for_turn(self.world, self.tenant, limit, turn).await
    }
}

/// A failure of the store before a request was whole. The cause can name the database, so it goes to
/// the operator and not into the run.
fn store_failure(message: &str, cause: &StoreError) -> Failure {
    tracing::warn!("{message}: {cause}");
    Failure::transient(ErrorCode::ServiceUnavailable, "store", message).with("sent", false)
}

/// Dropping the future abandons the call. The rarer executors are boxed, or every call's future
/// would be as large as theirs.
pub(crate) async fn execute(request: Request, context: CallContext<'_>) -> Result<Reply, Failure> {
    Ok(match request {
        Request::Http(request) => Reply::Http(http::send(*request, context).await?.into()),
        Request::Script(program) => Reply::Script(Box::pin(script::run(program, context)).await?),
        Request::ReadFile(file) => Reply::ReadFile(Box::pin(files::read(&file.id, context)).await?),
        Request::Ai(request) => {
            if let Some(limit) = &request.rate_limit {
                Box::pin(context.wait_for_turn(limit, context.turn)).await?;
            }
            Reply::Ai(Box::pin(ai::ask(&request, context)).await.into())
        }
    })
}

/// How the metrics count a reply.
pub(crate) fn outcome(reply: &Reply) -> CallOutcome {
    match reply {
        Reply::Http(reply) if !reply.status.is_success() => CallOutcome::BadStatus,
        Reply::Ai(reply) if reply.result.is_err() => CallOutcome::Failed,
        _ => CallOutcome::Succeeded,
    }
}
