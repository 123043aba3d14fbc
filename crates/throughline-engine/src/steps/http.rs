//! The `http` step: the request that it asks for, and what it makes of the reply.

use std::borrow::Cow;
use std::num::IntErrorKind;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use throughline_expr::{Budget, Scope, StepView};
use throughline_json::{self as json, Object, SharedBytes, Value, excerpt};
use throughline_protocol::{ErrorCode, Failure, Timestamp};

use crate::limits::{MAX_OUTPUT_BYTES, MAX_REQUEST_BYTES};
use crate::mask::credentials;
use crate::param::Pairs;
use crate::plan::{Body, Http, Step};
use crate::run::decision::DecisionBuilder;
use crate::run::scope::{RunScope, expression_failure};
use crate::run::{Reply, Request, TaskId};

impl DecisionBuilder<'_> {
    pub(crate) fn take_reply(&mut self, task: TaskId, reply: &Reply) {
        self.hide_fetched(
            credentials::cookies(&reply.headers).chain(credentials::granted(&reply.headers)),
        );
        // What `collect` keeps of a token may no longer show what it is.
        if let Some(body) =
            reply.body.as_ref().filter(|_| self.plan.nodes[task.node].collect.is_some())
        {
            self.hide_fetched(credentials::oauth_tokens(body));
        }
        if reply.status == StatusCode::CONFLICT && self.run.may_find_key_in_use(task) {
            let asked = retry_after(&reply.headers, self.now);
            return self.wait_out_conflict(task, refusal(reply), asked);
        }
        if self.has_overtaken_effect(task, reply.status) {
            return self.wait_for_effect(task, refusal(reply));
        }
        let accepted = matches!(
            &self.plan.nodes[task.node].step,
            Step::Http(http) if http.accept_status.contains(&reply.status.as_u16())
        );
        if !reply.status.is_success() && !accepted {
            return self.retry_or_fail(task, refusal(reply), retry_after(&reply.headers, self.now));
        }
        match outputs(reply) {
            Ok(outputs) => self.complete_step(task, outputs),
            Err(failure) => self.fail_step(task, failure),
        }
    }
}

/// `key` is sent as the `Idempotency-Key`, unless the step sets its own.
pub(crate) fn render(
    http: &Http,
    key: String,
    scope: &RunScope,
    budget: &mut Budget,
) -> Result<Request, Failure> {
    const JSON: &str = "application/json";
    let ports = scope.ports(budget)?;
    let slots = UrlSlots { scope, wired: ports.get("variables") };
    let mut url = http.url.render(&slots, budget).map_err(expression_failure("url"))?;
    let query = http.query.resolve(scope, budget).map_err(expression_failure("query"))?;
    if query.iter().next().is_some() {
        check_size(size_of_pairs(&query))?;
        url.query_pairs_mut().extend_pairs(query.iter());
    }
    let content = match &http.body {
        Some(Body::Json(template)) => {
            let value =
                template.render_shared(scope, budget).map_err(expression_failure("json"))?;
            check_size(value.size())?;
            budget.spend_bytes(value.size()).map_err(expression_failure("json"))?;
            Some((JSON, json_bytes(&value)))
        }
        Some(Body::Form(fields)) => {
            let fields = fields.resolve(scope, budget).map_err(expression_failure("form"))?;
            check_size(size_of_pairs(&fields))?;
            let text = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields.iter())
                .finish();
            Some(("application/x-www-form-urlencoded", text.into()))
        }
        Some(Body::Text(text)) => {
            let text = text.resolve(scope, budget).map_err(expression_failure("body"))?;
            Some(("text/plain; charset=utf-8", text.0.into()))
        }
        None => ports.get("body").map(|value| (JSON, json_bytes(value))),
    };
    let method = match &http.method {
        Some(method) => method.resolve(scope, budget).map_err(expression_failure("method"))?,
        None if content.is_some() => Method::POST,
        None => Method::GET,
    };
    let mut headers = http.headers.resolve(scope, budget).map_err(expression_failure("headers"))?;
    let body = content.map_or_else(Bytes::new, |(media_type, bytes)| {
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
        bytes
    });
    let head: usize = headers.iter().map(|(name, value)| name.as_str().len() + value.len()).sum();
    check_size(url.as_str().len() + head + body.len())?;
    if let Ok(key) = HeaderValue::try_from(key) {
        headers.entry("idempotency-key").or_insert(key);
    }
    Ok(Request { method, url, headers, body })
}

fn json_bytes(value: &Value) -> Bytes {
    Bytes::from_owner(value.to_shared_text().into_bytes())
}

/// The least that the pairs take once they are encoded.
fn size_of_pairs(pairs: &Pairs) -> usize {
    pairs.iter().map(|(name, value)| name.len() + value.len()).sum()
}

pub(crate) fn check_size(bytes: usize) -> Result<(), Failure> {
    if bytes > MAX_REQUEST_BYTES {
        let message = format!("the request is larger than {} MiB", MAX_REQUEST_BYTES >> 20);
        return Err(Failure::permanent(ErrorCode::PayloadTooLarge, "request-too-large", message));
    }
    Ok(())
}

/// OpenWOP's fetch node writes bare names in its URL, which come from its `variables` port or from
/// the run's variables.
struct UrlSlots<'a> {
    scope: &'a RunScope<'a>,
    wired: Option<&'a Value>,
}

impl Scope for UrlSlots<'_> {
    fn name(&self, name: &str) -> Option<&Value> {
        let wired = self.wired.and_then(|variables| variables.get(name));
        wired.or_else(|| self.scope.name(name)).or_else(|| self.scope.variables().get(name))
    }

    fn step(&self, id: &str) -> Option<StepView<'_>> {
        self.scope.step(id)
    }
}

fn outputs(reply: &Reply) -> Result<Object, Failure> {
    let Some(body) = &reply.body else {
        let (status, limit) = (reply.status, MAX_OUTPUT_BYTES >> 20);
        let message = format!("the server answered {status}, with a body larger than {limit} MiB");
        let failure = Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message);
        return Err(failure.with("status", status.as_u16()));
    };
    let headers = reply.headers.keys().map(|name| {
        let values = reply.headers.get_all(name).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        (
            name.as_str(),
            if let [value] = &*values { Value::from(&**value) } else { values.join(", ").into() },
        )
    });
    Ok(Object::from_iter([
        ("status", reply.status.as_u16().into()),
        ("headers", Value::Object(headers.collect())),
        ("body", parse_body(&reply.headers, body)?),
    ]))
}

/// JSON if the reply is that and claims to be nothing else, null if it is empty, or else text.
fn parse_body(headers: &HeaderMap, body: &SharedBytes) -> Result<Value, Failure> {
    if body.is_empty() {
        return Ok(Value::Null);
    }
    let media_type = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let parse = |text: SharedBytes| match json::parse_shared(text) {
        Ok(value) => Some(Ok(value)),
        Err(json::Error::TooManyValues) => {
            let message = format!("the reply's body holds more than {} values", json::MAX_VALUES);
            Some(Err(Failure::permanent(ErrorCode::PayloadTooLarge, "output-too-large", message)))
        }
        Err(_) => None,
    };
    let may_be_json =
        media_type.is_none_or(|media_type| media_type.to_ascii_lowercase().contains("json"));
    if let Some(parsed) = may_be_json.then(|| parse(body.clone())).flatten() {
        return parsed;
    }
    match String::from_utf8_lossy(body) {
        Cow::Owned(mended) if may_be_json => {
            parse(mended.as_bytes().into()).unwrap_or(Ok(mended.into()))
        }
        text => Ok(text.into()),
    }
}

fn refusal(reply: &Reply) -> Failure {
    let status = reply.status;
    let transient = status.is_server_error()
        || matches!(status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS);
    let make = if transient { Failure::transient } else { Failure::permanent };
    let advice = if status.is_redirection() { "; redirects are not followed" } else { "" };
    let failure = make(
        ErrorCode::UpstreamUnavailable,
        "http-status",
        format!("the server answered {status}{advice}"),
    );
    let body = String::from_utf8_lossy(reply.body.as_deref().unwrap_or_default());
    failure.with("status", status.as_u16()).with("body", excerpt(&body))
}

/// `Retry-After`, as seconds or as a date.
pub(crate) fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match text.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Some(Duration::MAX),
        Err(_) => {
            let date = httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()?;
            Some((Timestamp::default() + date).since(now))
        }
    }
}
