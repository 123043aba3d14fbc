//! Makes one delivery attempt: sends a rendered event to its endpoint, and reads the answer.

use std::time::Duration;

use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use throughline_platform::World;
use throughline_platform::budget::Share;
use throughline_platform::egress::{
    Egress, EgressErrorKind, ExchangeError, Request, ResponseReader,
};
use throughline_platform::telemetry::{Span, SpanKind, Traced, run_span_id};
use throughline_protocol::{Timestamp, retry_after};
use throughline_store::{ErrorClass, Event, StoreError};
use tokio::time::{Instant, timeout};
use url::Url;

use super::Subscription;
use super::headers::masked;
use super::render::Renderer;
use super::retry::TIMEOUT;
use super::signing::Headers;

/// A body is read this far, so that its connection can be used again.
const BODY_BYTES: usize = 16 << 10;
const BODY_TIMEOUT: Duration = Duration::from_secs(1);

/// How much of a failing answer the delivery log keeps.
const KEPT_BYTES: usize = 1 << 10;

pub(super) struct EndpointResponse {
    pub status: StatusCode,
    /// Empty if the status is a success.
    pub headers: HeaderMap,
    /// As much as came in time, up to about [`BODY_BYTES`].
    pub body: Vec<u8>,
    pub is_whole: bool,
}

/// What a delivery's attempt learns from the endpoint.
pub(super) struct Answer {
    pub status: Result<u16, ErrorClass>,
    /// The start of the body, unless the attempt succeeded.
    pub body: Option<String>,
    pub retry_after: Option<Duration>,
}

impl Answer {
    pub fn missing(class: ErrorClass) -> Self {
        Self { status: Err(class), body: None, retry_after: None }
    }

    pub fn is_success(&self) -> bool {
        matches!(self.status, Ok(200..300))
    }
}

pub(super) struct WebhookSender {
    pub world: World,
    pub origin: Share,
    url: Url,
    set_by_customer: bool,
    renderer: Renderer,
    custom_headers: HeaderMap,
    wire_id: String,
}

impl WebhookSender {
    /// `None` for a subscription that has ended or has no endpoint.
    pub fn of(world: &World, subscription: &Subscription) -> Result<Option<Self>, StoreError> {
        let config = &subscription.config;
        let Some((url, secrets)) = config.url.clone().zip(config.secrets.as_ref()) else {
            return Ok(None);
        };
        Ok(Some(Self {
            world: world.clone(),
            origin: Share::of_origin(subscription.row.tenant.key, &url),
            url,
            set_by_customer: config.set_by_customer,
            renderer: Renderer::new(world, subscription, secrets.open(&world.vault)?),
            custom_headers: config.custom_headers(&world.vault)?,
            wire_id: subscription.wire_id(),
        }))
    }

    /// Renders the event before it returns, so that the caller can drop the log entry.
    pub fn deliver<'a>(
        &'a self,
        event: Event<'_>,
        time: Timestamp,
    ) -> impl Future<Output = Answer> + use<'a> {
        let (headers, body) = self.renderer.render(event, time);
        let mut request = post(&self.url, headers, body);
        request.headers.extend(self.custom_headers.clone());
        let (world, cause) = (&self.world, event.entry.records.trace());
        let run = event.entry.run.map(|run| run_span_id(run.key, event.entry.salt));
        let event = event.id();
        async move {
            let recorded =
                cause.as_ref().filter(|cause| world.telemetry.recording(cause).is_some());
            let own = recorded.map(|cause| cause.within(world.random.number().max(1)));
            let egress =
                Traced(world.egress_for(self.set_by_customer), own.as_ref().or(cause.as_ref()));
            let answer = match send(&egress, request, TIMEOUT).await {
                Ok(response) => self.answer_of(&response),
                Err((class, _)) => Answer::missing(class),
            };
            if let Some((cause, own)) = cause.zip(own) {
                let outcome =
                    answer.status.map_or_else(|class| class.to_string(), |code| code.to_string());
                world.export(Span {
                    context: cause.within(run.unwrap_or(cause.span)),
                    id: own.span,
                    name: "throughline.delivery".to_owned(),
                    kind: SpanKind::Client,
                    start: time,
                    end: world.clock.now(),
                    attributes: vec![
                        ("throughline.subscription_id", self.wire_id.clone()),
                        ("throughline.event_id", event.to_string()),
                        ("throughline.answer", outcome),
                    ],
                    has_failed: !answer.is_success(),
                });
            }
            answer
        }
    }

    fn answer_of(&self, response: &EndpointResponse) -> Answer {
        let status = Ok(response.status.as_u16());
        if response.status.is_success() {
            return Answer { status, body: None, retry_after: None };
        }
        let body = String::from_utf8_lossy(&response.body);
        let mut body = masked(&self.custom_headers, &body, response.is_whole);
        body.truncate(body.floor_char_boundary(KEPT_BYTES));
        let retry_after = retry_after(&response.headers, self.world.clock.now());
        Answer { status, body: Some(body).filter(|body| !body.is_empty()), retry_after }
    }
}

pub(super) fn get(url: Url) -> Request {
    let (headers, body) = (HeaderMap::new(), Default::default());
    Request { method: Method::GET, url, headers, body, body_limit: usize::MAX }
}

/// Each header value is an id, a number or a signature, so none is invalid and skipped.
pub(super) fn post(url: &Url, headers: Headers, body: String) -> Request {
    let mut request = Request { method: Method::POST, body: body.into(), ..get(url.clone()) };
    request.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    for (name, value) in headers {
        if let Ok(value) = value.try_into() {
            request.headers.insert(name, value);
        }
    }
    request
}

/// Sends a request. The status decides the attempt, even if the body then fails to arrive.
pub(super) async fn send(
    egress: &dyn Egress,
    request: Request,
    limit: Duration,
) -> Result<EndpointResponse, (ErrorClass, String)> {
    let reply = ResponseReader::open(egress, request, Instant::now() + limit).await;
    let mut reply = reply.map_err(|error| classify(error, limit))?;
    let (status, mut body) = (reply.status(), Vec::new());
    let headers = if status.is_success() { HeaderMap::new() } else { reply.headers().clone() };
    let is_whole = timeout(BODY_TIMEOUT, read_body(&mut reply, &mut body)).await == Ok(true);
    Ok(EndpointResponse { status, headers, body, is_whole })
}

/// Returns whether it reached the body's end.
async fn read_body(reply: &mut ResponseReader, body: &mut Vec<u8>) -> bool {
    while body.len() < BODY_BYTES {
        match reply.next().await {
            Ok(Some(piece)) => body.extend(&piece[..piece.len().min(BODY_BYTES)]),
            ended => return ended.is_ok(),
        }
    }
    false
}

fn classify(cut: ExchangeError, limit: Duration) -> (ErrorClass, String) {
    let ExchangeError::Failed(error) = cut else {
        return (ErrorClass::Timeout, format!("no answer came within {} s", limit.as_secs()));
    };
    let class = match error.kind {
        EgressErrorKind::Blocked => ErrorClass::Blocked,
        EgressErrorKind::Dns => ErrorClass::Dns,
        EgressErrorKind::Tls => ErrorClass::Tls,
        EgressErrorKind::Connect | EgressErrorKind::Broken => ErrorClass::Connect,
    };
    (class, error.message)
}

#[cfg(test)]
mod tests {
    use async_trait::async_trait;
    use futures_util::{StreamExt, stream};

    use super::*;
    use throughline_platform::egress::{EgressError, ResponseStream};

    /// Answers `200` after this long, and never sends the body.
    struct Stalling(Duration);

    #[async_trait]
    impl Egress for Stalling {
        async fn open(&self, _: Request) -> Result<ResponseStream, EgressError> {
            tokio::time::sleep(self.0).await;
            let body = stream::pending().boxed();
            Ok(ResponseStream { status: StatusCode::OK, headers: HeaderMap::new(), body })
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_status_that_comes_in_time_counts_though_its_body_never_does() {
        for (head_millis, expected, millis_in_all) in [
            (0, Ok(200), 1000),
            (19_999, Ok(200), 20_000),
            (20_001, Err(ErrorClass::Timeout), 20_000),
        ] {
            let (endpoint, began) = (Stalling(Duration::from_millis(head_millis)), Instant::now());
            let answer = send(&endpoint, get("https://hook.test".parse().unwrap()), TIMEOUT).await;
            let outcome = answer.map(|answer| answer.status.as_u16()).map_err(|(class, _)| class);
            assert_eq!((outcome, began.elapsed().as_millis()), (expected, millis_in_all));
        }
    }
}
