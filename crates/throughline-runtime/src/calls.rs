//! Hands each effect to its executor.

use std::sync::Arc;
use std::time::Duration;

use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::mask::Mask;
use throughline_engine::run::{self, Call, CallResult, Effect, Reply};
use throughline_platform::budget::Reservation;
use throughline_platform::egress::{
    Egress, ExchangeError, Request, Response, ResponseReader, deadline_after,
};
use throughline_platform::telemetry::Traced;
use throughline_protocol::{ErrorCode, Failure, RunId, TraceContext};

use crate::Runtime;
use crate::executors::model;

impl Runtime {
    /// `reservation` comes to cover the answer, and `sink` gets a model's as it comes, through `mask`.
    pub(crate) async fn make_call(
        &self,
        run: &RunId,
        Call { effect, timeout, .. }: Call,
        trace: Option<&TraceContext>,
        mask: Option<Arc<Mask>>,
        reservation: &mut Reservation,
        mut sink: impl FnMut(&str) + Send,
    ) -> Result<CallResult, Failure> {
        let egress = Traced(&*self.world.egress, trace);
        match effect {
            Effect::Http(request) => {
                let Response { status, headers, body } =
                    send(&egress, request, timeout, reservation).await?;
                let body = body.map(|bytes| Vec::from(bytes).into());
                Ok(CallResult::Http(Reply { status, headers, body }))
            }
            Effect::Script(program) => {
                Box::pin(self.scripts.run(run, program, timeout, reservation))
                    .await
                    .map(CallResult::Script)
            }
            Effect::Ai(question) => {
                let mut stream = mask.as_deref().map(Mask::stream);
                let show =
                    |text: &str| stream.iter_mut().for_each(|stream| sink(&stream.push(text)));
                let reply =
                    Box::pin(model::ask(&egress, &question, timeout, reservation, show)).await;
                if let Some(stream) = stream.filter(|_| reply.result.is_ok()) {
                    sink(&stream.finish());
                }
                Ok(CallResult::Ai(reply.into()))
            }
            Effect::Sealed(_) | Effect::Publish(_) | Effect::Child(_) => {
                let message = "only the run's driver can make this call";
                Err(Failure::permanent(ErrorCode::InternalError, "no-executor", message))
            }
        }
    }
}

async fn send(
    egress: &dyn Egress,
    request: run::Request,
    timeout: Duration,
    reservation: &mut Reservation,
) -> Result<Response, Failure> {
    let run::Request { method, url, headers, body } = request;
    let request = Request { method, url, headers, body, body_limit: MAX_OUTPUT_BYTES };
    let exchange = async {
        ResponseReader::open(egress, request, deadline_after(timeout))
            .await?
            .read_whole(reservation)
            .await
    };
    exchange.await.map_err(|cut| match cut {
        ExchangeError::Failed(error) => error.into(),
        ExchangeError::TimedOut | ExchangeError::BodyTooLarge => {
            let message = format!("no reply came within {}", humantime::format_duration(timeout));
            Failure::transient(ErrorCode::UpstreamUnavailable, "timeout", message)
        }
    })
}

/// Without an ending, the run would wait for a call that panicked until the next restart.
pub(crate) fn crashed() -> Failure {
    let message = "the call met a fault in the host; see the host's log";
    Failure::transient(ErrorCode::InternalError, "call-crashed", message)
}
