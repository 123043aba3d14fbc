//! Asks a token endpoint for an access token, as RFC 6749 describes.

use std::time::Duration;

use data_encoding::BASE64;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use serde::{Deserialize, Serialize};
use throughline_engine::limits::DEFAULT_CALL_TIMEOUT;
use throughline_engine::steps::api::with_retry_after;
use throughline_engine::steps::http::TokenRequest;
use throughline_json::{self as json, Value, excerpt};
use throughline_platform::World;
use throughline_platform::egress::{ExchangeError, Request, ResponseReader, deadline_after};
use throughline_protocol::text::REDACTED;
use throughline_protocol::{ErrorCode, Failure, Timestamp, retry_after};
use url::form_urlencoded;

const MAX_REPLY_BYTES: usize = 128 << 10;

/// A token is renewed a tenth of its lifetime before it expires, and at most this long before.
const RENEWAL_MARGIN: Duration = Duration::from_secs(60);

/// The errors that do not mean that the client sent its credentials in the wrong place.
const GRANT_ERRORS: [&str; 2] = ["invalid_grant", "invalid_scope"];

/// What one request to an endpoint passes on to the next.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Client {
    /// The successor of the refresh token that the step names.
    pub refresh_token: Option<String>,
    sends_secret_in_body: bool,
}

pub(super) struct Issued {
    pub access_token: String,
    pub renew_at: Option<Timestamp>,
    pub client: Client,
}

/// The standard has a client send its secret by basic authentication, but many providers take it
/// only in the body. So a refusal of one way is followed by the other.
pub(super) async fn ask(
    world: &World,
    request: &TokenRequest,
    mut client: Client,
) -> Result<Issued, Failure> {
    let asked_at = world.clock.now();
    let mut reply = send(world, request, &client).await?;
    if request.client_secret.is_some() && reply.may_refuse_credentials() {
        client.sends_secret_in_body ^= true;
        let second = send(world, request, &client).await?;
        // The way that the endpoint does not take says nothing of what else is wrong.
        if !second.may_refuse_credentials()
            || reply.text("error").is_none_or(|it| it == "invalid_client")
        {
            reply = second;
        }
    }
    let Some(access_token) = reply.text("access_token").filter(|_| reply.status.is_success())
    else {
        return Err(reply.refusal(&client, world.clock.now()));
    };
    if request.refresh_token.is_some() {
        client.refresh_token = reply.text("refresh_token").or(client.refresh_token);
    }
    let lifetime = reply.text("expires_in").and_then(|seconds| seconds.parse().ok());
    let lifetime = lifetime.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let renew_at = lifetime
        .filter(|lifetime| !lifetime.is_zero())
        .map(|lifetime| asked_at + (lifetime - RENEWAL_MARGIN.min(lifetime / 10)));
    Ok(Issued { access_token, renew_at, client })
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Value,
}

async fn send(world: &World, token: &TokenRequest, client: &Client) -> Result<Reply, Failure> {
    let exchange = async {
        let deadline = deadline_after(DEFAULT_CALL_TIMEOUT);
        let reader = ResponseReader::open(&*world.egress, request(token, client), deadline).await?;
        let (mut reader, mut body) = (reader.decoded(), Vec::new());
        while let Some(piece) = reader.next().await? {
            body.extend_from_slice(&piece);
        }
        let (status, headers) = (reader.status(), reader.headers().clone());
        Ok::<_, ExchangeError>(Reply {
            status,
            headers,
            body: json::parse(body).unwrap_or_default(),
        })
    };
    exchange.await.map_err(|error| exchange_failure(error, DEFAULT_CALL_TIMEOUT))
}

/// However the exchange for a token failed, the step's own request was not sent.
pub(crate) fn exchange_failure(error: ExchangeError, timeout: Duration) -> Failure {
    let failure = crate::executors::http::exchange_failure(error, timeout);
    let message = format!("no OAuth token could be fetched: {}", failure.message);
    Failure { message, ..failure }.with("sent", false)
}

fn request(token: &TokenRequest, client: &Client) -> Request {
    let mut headers = HeaderMap::from_iter([
        (CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded")),
        (ACCEPT, HeaderValue::from_static("application/json")),
    ]);
    let mut form = form_urlencoded::Serializer::for_suffix(token.params.clone(), 0);
    let has_own_grant =
        form_urlencoded::parse(token.params.as_bytes()).any(|(name, _)| name == "grant_type");
    let refresh_token = client.refresh_token.as_ref().or(token.refresh_token.as_ref());
    let grant = if refresh_token.is_some() { "refresh_token" } else { "client_credentials" };
    form.extend_pairs((!has_own_grant).then_some(("grant_type", grant)));
    form.extend_pairs(refresh_token.map(|token| ("refresh_token", token)));
    match &token.client_secret {
        Some(secret) if !client.sends_secret_in_body => {
            let encoded =
                |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            let pair = format!("{}:{}", encoded(&token.client_id), encoded(secret));
            let basic = HeaderValue::try_from(format!("Basic {}", BASE64.encode(pair.as_bytes())));
            headers.extend(basic.map(|basic| (AUTHORIZATION, basic)));
        }
        secret => {
            form.append_pair("client_id", &token.client_id);
            form.extend_pairs(secret.iter().map(|secret| ("client_secret", secret)));
        }
    }
    let (url, body) = (token.url.clone(), form.finish().into());
    Request { method: Method::POST, url, headers, body, body_limit: MAX_REPLY_BYTES }
}

impl Reply {
    /// Providers differ on whether a number is in quotes.
    fn text(&self, name: &str) -> Option<String> {
        match &self.body[name] {
            Value::String(text) if !text.is_empty() => Some(text.to_string()),
            Value::Number(number) => Some(number.as_str().to_owned()),
            _ => None,
        }
    }

    /// Some providers answer `200` with an error.
    fn may_refuse_credentials(&self) -> bool {
        let error = self.text("error");
        (matches!(self.status.as_u16(), 400 | 401 | 403 | 422)
            || (self.status.is_success() && error.is_some()))
            && error.is_none_or(|error| !GRANT_ERRORS.contains(&error.as_str()))
    }

    fn refusal(&self, client: &Client, now: Timestamp) -> Failure {
        let (status, error) = (self.status, self.text("error"));
        let said = error.iter().cloned().chain(self.text("error_description"));
        let mut said = Vec::from_iter(said).join(": ");
        // The run masks the secrets that it has read, but it has never seen this one.
        if let Some(token) = &client.refresh_token {
            said = said.replace(token, REDACTED);
        }
        let message = match said.as_str() {
            "" if status.is_success() => format!("{status}, but not JSON with an `access_token`"),
            "" => status.to_string(),
            said => format!("{status}: {}", excerpt(said)),
        };
        let is_transient = status.is_server_error() || matches!(status.as_u16(), 408 | 429);
        let make = if is_transient { Failure::transient } else { Failure::permanent };
        let message = format!("the OAuth token endpoint answered {message}");
        let failure = make(ErrorCode::UpstreamUnavailable, "oauth", message)
            .with("tokenStatus", status.as_u16())
            .with("sent", false);
        match retry_after(&self.headers, now).filter(|_| is_transient) {
            Some(wait) => with_retry_after(failure, wait),
            None => failure,
        }
    }
}
