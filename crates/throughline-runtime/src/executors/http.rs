//! Sends an `http` step's request, and reads the whole reply.

use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::steps::http::{HttpReply, HttpRequest};
use throughline_platform::egress::{
    ExchangeError, Request, Response, ResponseReader, deadline_after,
};
use throughline_protocol::{ErrorCode, Failure};

use super::CallContext;

pub(super) async fn send(
    request: HttpRequest,
    context: CallContext<'_>,
) -> Result<HttpReply, Failure> {
    let CallContext { egress, timeout, reservation, .. } = context;
    let HttpRequest { method, url, headers, body } = request;
    let request = Request { method, url, headers, body: body.into(), body_limit: MAX_OUTPUT_BYTES };
    let exchange = async {
        let reply = ResponseReader::open(egress, request, deadline_after(timeout)).await?;
        reply.read_whole(reservation).await
    };
    match exchange.await {
        Ok(Response { status, headers, body }) => {
            Ok(HttpReply { status, headers, body: body.map(|bytes| Vec::from(bytes).into()) })
        }
        Err(ExchangeError::Failed(error)) => Err(error.into()),
        Err(ExchangeError::RequestBody(failure)) => Err(failure),
        Err(ExchangeError::BadCoding(error)) => {
            Err(Failure::permanent(ErrorCode::UpstreamUnavailable, "coding", error.to_string()))
        }
        Err(ExchangeError::TimedOut | ExchangeError::BodyTooLarge) => {
            let message = format!("no reply came within {}", humantime::format_duration(timeout));
            Err(Failure::transient(ErrorCode::UpstreamUnavailable, "timeout", message))
        }
    }
}
