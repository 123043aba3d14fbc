//! Renders an `http` step's request.

use std::borrow::Cow;

use http::{HeaderMap, HeaderValue, Method};
use throughline_expr::{Scope, StepView};
use throughline_json::Value;
use throughline_protocol::Failure;
use url::Url;

use super::body::{self, Content};
use super::{Http, ReplyRules, TokenRequest};
use crate::media::MediaType;
use crate::steps::api::{
    CallRequest, RateLimit, RunView, StepContext, check_request_size, expression_failure,
};

/// How many redirects a `GET` or a `HEAD` follows by default.
pub(super) const DEFAULT_REDIRECTS: u32 = 5;

#[derive(Clone, Debug, PartialEq)]
pub struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Content,
    /// Whether the body reads a secret, and so may not follow a redirect to another origin.
    pub body_has_secret: bool,
    pub token: Option<Box<TokenRequest>>,
    pub rate_limit: Option<RateLimit>,
    pub max_redirects: u32,
    pub rules: ReplyRules,
}

impl CallRequest for Box<HttpRequest> {
    fn size(&self) -> usize {
        let head = self.headers.iter().map(|(name, value)| name.as_str().len() + value.len());
        let token = self.token.iter().flat_map(|token| token.texts()).map(<[u8]>::len);
        self.url.as_str().len() + head.chain(token).sum::<usize>() + self.body.bytes.len()
    }

    fn url(&self) -> Option<Cow<'_, Url>> {
        Some(Cow::Borrowed(&self.url))
    }

    fn headers(&self) -> Option<&HeaderMap> {
        Some(&self.headers)
    }

    fn texts(&self) -> Vec<&[u8]> {
        let headers = self.headers.values().map(HeaderValue::as_bytes);
        headers.chain([self.url.as_str().as_bytes(), &self.body.bytes]).collect()
    }
}

pub(super) fn render(step: &Http, context: &mut StepContext) -> Result<Box<HttpRequest>, Failure> {
    let ports = context.ports()?;
    let slots = UrlSlots { run: context.run, wired: ports.get("variables") };
    let mut url = step.url.render(&slots, context.budget).map_err(expression_failure("url"))?;
    let query = context.resolve("query", &step.query)?.encode("query", &MediaType::default())?;
    if !query.is_empty() {
        let own = url.query().filter(|own| !own.is_empty());
        url.set_query(Some(&own.map(|own| format!("{own}&{query}")).unwrap_or(query)));
    }
    let mut headers = context.resolve("headers", &step.headers)?;
    // A step without a body sends its `body` port, if that is wired.
    let content = match &step.body {
        Some(body) => Some(body.render(&mut headers, context)?),
        None => ports.get("body").map(|value| body::json(value, &mut headers)).transpose()?,
    };
    let by_content = if content.is_some() { Method::POST } else { Method::GET };
    let method = context.resolve_optional("method", &step.method)?.unwrap_or(by_content);
    let token = step.auth.as_ref().map(|auth| auth.render(&mut headers, context)).transpose()?;
    let by_method =
        if matches!(method, Method::GET | Method::HEAD) { DEFAULT_REDIRECTS } else { 0 };
    let mut request = Box::new(HttpRequest {
        method,
        url,
        headers,
        body: content.unwrap_or_default(),
        body_has_secret: step.body_has_secret,
        token: token.flatten(),
        rate_limit: step.rate_limit.as_ref().map(|limit| limit.render(context)).transpose()?,
        max_redirects: step.max_redirects.unwrap_or(by_method),
        rules: step.rules.clone(),
    });
    check_request_size(request.size())?;
    if let Ok(key) = HeaderValue::try_from(context.run.idempotency_key()) {
        request.headers.entry("idempotency-key").or_insert(key);
    }
    Ok(request)
}

/// OpenWOP's fetch node writes bare names in its URL, which come from its `variables` port or from
/// the run's variables.
struct UrlSlots<'a> {
    run: &'a dyn RunView,
    wired: Option<&'a Value>,
}

impl Scope for UrlSlots<'_> {
    fn name(&self, name: &str) -> Option<&Value> {
        let wired = self.wired.and_then(|variables| variables.get(name));
        wired.or_else(|| self.run.name(name)).or_else(|| self.run.variables().get(name))
    }

    fn step(&self, id: &str) -> Option<StepView<'_>> {
        self.run.step(id)
    }
}
