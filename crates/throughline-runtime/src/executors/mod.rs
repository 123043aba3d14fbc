//! The executors, which carry out steps' requests. Each takes a plain request and returns a reply.
//! Retries, the log and recovery are the engine's business.

mod ai;
mod http;
pub mod script;

use std::time::Duration;

use throughline_engine::mask::Mask;
use throughline_engine::steps::{Reply, Request};
use throughline_platform::budget::Reservation;
use throughline_platform::egress::Egress;
use throughline_platform::telemetry::metrics::CallOutcome;
use throughline_protocol::{Failure, RunId};

use self::script::Scripts;

/// What an executor may use for one attempt.
pub(crate) struct CallContext<'a> {
    pub run: &'a RunId,
    pub timeout: Duration,
    /// The only way out to the network.
    pub egress: &'a dyn Egress,
    pub scripts: &'a Scripts,
    /// The executor grows this to cover the reply that it reads.
    pub reservation: &'a mut Reservation,
    /// Set for a request that streams. Its text goes through the mask and then to `sink`.
    pub mask: Option<&'a Mask>,
    pub sink: &'a (dyn Fn(&str) + Sync),
}

/// Dropping the future abandons the call. The rarer executors are boxed, or every call's future
/// would be as large as theirs.
pub(crate) async fn execute(request: Request, context: CallContext<'_>) -> Result<Reply, Failure> {
    Ok(match request {
        Request::Http(request) => Reply::Http(http::send(request, context).await?),
        Request::Script(program) => Reply::Script(Box::pin(script::run(program, context)).await?),
        Request::Ai(request) => Reply::Ai(Box::pin(ai::ask(&request, context)).await.into()),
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
