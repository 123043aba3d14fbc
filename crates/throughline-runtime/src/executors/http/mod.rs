//! Makes one attempt at an `http` step's request. That can take several exchanges: for a token,
//! for a new token after a `401`, and for each redirect.

mod redirect;
mod reply;
mod upload;

use std::time::Duration;

use http::header::{ACCEPT_ENCODING, AUTHORIZATION, RANGE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use throughline_engine::limits::MAX_OUTPUT_BYTES;
use throughline_engine::steps::api::RateLimit;
use throughline_engine::steps::http::{HttpReply, HttpRequest, ReplyRules, TokenRequest};
use throughline_platform::coding;
use throughline_platform::egress::{Body, ExchangeError, Request, ResponseReader, deadline_after};
use throughline_protocol::{ErrorCode, Failure, Timestamp};
use tokio::time::{Instant, timeout_at};

use self::redirect::Redirects;
use super::rate_limit::Turn;
use super::{CallContext, oauth};

struct Attempt<'a> {
    context: CallContext<'a>,
    /// The next request to send.
    request: Request,
    rules: ReplyRules,
    redirects: Redirects,
    rate_limit: Option<RateLimit>,
    token_request: Option<Box<TokenRequest>>,
    /// The access tokens that have been sent, the current one last.
    tokens: Vec<String>,
    may_renew_token: bool,
    /// What is left of the timeout. A wait under the rate limit uses none of it.
    time_left: Duration,
}

pub(super) async fn send(
    request: HttpRequest,
    mut context: CallContext<'_>,
) -> Result<HttpReply, Failure> {
    let HttpRequest { method, url, mut headers, body, token, rate_limit, rules, .. } = request;
    let body = match body.files.is_empty() {
        true => body.bytes.into(),
        false => Box::pin(upload::with_files(body, &mut context)).await?,
    };
    if !headers.contains_key(RANGE) {
        headers
            .entry(ACCEPT_ENCODING)
            .or_insert(const { HeaderValue::from_static(coding::ACCEPTED) });
    }
    let mut attempt = Attempt {
        time_left: context.timeout,
        context,
        request: Request { method, url, headers, body, body_limit: MAX_OUTPUT_BYTES },
        rules,
        redirects: Redirects::new(request.max_redirects, request.body_has_secret),
        rate_limit,
        token_request: token,
        tokens: Vec::new(),
        may_renew_token: false,
    };
    let result = attempt.run().await;
    let was_taken = attempt.redirects.was_taken;
    result.map_err(|failure| if was_taken { failure.with("redirected", true) } else { failure })
}

impl Attempt<'_> {
    async fn run(&mut self) -> Result<HttpReply, Failure> {
        let (mut turn, started_at) = (self.context.turn, self.context.world.clock.now());
        self.authorize(started_at).await?;
        let reader = loop {
            if let Some(limit) = &self.rate_limit {
                Box::pin(self.context.wait_for_turn(limit, turn)).await?;
            }
            let began = Instant::now();
            let reader = self.open().await;
            let reader = reader.map_err(|error| exchange_failure(error, self.context.timeout))?;
            if !self.is_timed_by_silence() {
                self.time_left = self.time_left.saturating_sub(began.elapsed());
            }
            let status = reader.status();
            turn = Turn::FollowUp;
            if status == StatusCode::UNAUTHORIZED && self.may_renew_token {
                drop(reader);
                self.authorize(started_at).await?;
                // The new token is kept, so this request can wait in the log like any other.
                turn = if self.redirects.was_taken { turn } else { Turn::Returning };
            } else if self.rules.accepts(status) || !self.follow(status, reader.headers())? {
                break reader;
            }
        };
        let (status, headers, body) =
            reply::read(reader, &self.request, &self.rules, &mut self.context).await?;
        Ok(HttpReply {
            status,
            headers,
            body,
            url: self.request.url.clone(),
            tokens: std::mem::take(&mut self.tokens),
            was_taken: self.redirects.was_taken,
        })
    }

    /// Unless the step sets a timeout, the default one limits only each silence while a file is sent.
    fn is_timed_by_silence(&self) -> bool {
        matches!(self.request.body, Body::Streamed(_)) && !self.context.has_own_timeout
    }

    async fn open(&self) -> Result<ResponseReader, ExchangeError> {
        let (CallContext { egress, timeout, .. }, request) = (&self.context, self.request.clone());
        match self.is_timed_by_silence() {
            true => {
                Box::pin(ResponseReader::open_with_idle_timeout(*egress, request, *timeout)).await
            }
            false => ResponseReader::open(*egress, request, deadline_after(self.time_left)).await,
        }
    }

    /// Puts a token in the request, which is not the one that was sent last.
    async fn authorize(&mut self, started_at: Timestamp) -> Result<(), Failure> {
        let Some(request) = &self.token_request else { return Ok(()) };
        let CallContext { world, tenant, executors, .. } = self.context;
        let rejected = self.tokens.last().map(String::as_str);
        let (began, getting) = (
            Instant::now(),
            Box::pin(executors.access_tokens.get(world, tenant, request, rejected)),
        );
        let token = timeout_at(deadline_after(self.time_left), getting).await.map_err(|_| {
            oauth::exchange_failure(ExchangeError::TimedOut, self.context.timeout)
        })??;
        self.time_left = self.time_left.saturating_sub(began.elapsed());
        let header = HeaderValue::try_from(format!("Bearer {}", token.value)).map_err(|_| {
            let message = "the OAuth token holds a line break or a control character";
            Failure::permanent(ErrorCode::UpstreamUnavailable, "oauth", message).with("sent", false)
        })?;
        self.request.headers.insert(AUTHORIZATION, header);
        // A second token may be one that another node got long ago, and that has died too.
        self.may_renew_token =
            self.tokens.is_empty() || (self.tokens.len() == 1 && token.issued_at < started_at);
        self.tokens.push(token.value);
        Ok(())
    }

    /// Returns whether the reply is a redirect, to which the request now points. The token and the
    /// rate limit are for the first origin alone.
    fn follow(&mut self, status: StatusCode, headers: &HeaderMap) -> Result<bool, Failure> {
        let is_followed =
            self.redirects.follow(&mut self.request, status, headers, self.context.secrets)?;
        if self.redirects.has_left_origin {
            (self.may_renew_token, self.rate_limit) = (false, None);
        }
        Ok(is_followed)
    }
}

/// Whether the reply to this request has no body, whatever its headers say.
fn is_bodiless(method: &Method, status: StatusCode) -> bool {
    method == Method::HEAD || matches!(status, StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED)
}

pub(super) fn exchange_failure(error: ExchangeError, timeout: Duration) -> Failure {
    match error {
        ExchangeError::Failed(error) => error.into(),
        ExchangeError::RequestBody(failure) => failure,
        ExchangeError::BadCoding(error) => {
            Failure::permanent(ErrorCode::UpstreamUnavailable, "coding", error.to_string())
        }
        ExchangeError::BodyTooLarge => {
            let message = "the reply's body is too large";
            Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message)
        }
        ExchangeError::TimedOut => {
            let message = format!("no reply came within {}", humantime::format_duration(timeout));
            Failure::transient(ErrorCode::UpstreamUnavailable, "timeout", message)
        }
    }
}
