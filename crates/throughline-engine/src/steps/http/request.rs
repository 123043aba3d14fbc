//! Renders an `http` step's request.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Method};
use throughline_expr::{Scope, StepView};
use throughline_json::{Object, Value};
use throughline_protocol::Failure;
use url::Url;

use super::{Body, Http};
use crate::param::Pairs;
use crate::steps::api::{
    CallRequest, RunView, StepContext, check_request_size, expression_failure,
};

#[derive(Clone, Debug, PartialEq)]
pub struct HttpRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl CallRequest for HttpRequest {
    fn size(&self) -> usize {
        let head = self.headers.iter().map(|(name, value)| name.as_str().len() + value.len());
        self.url.as_str().len() + head.sum::<usize>() + self.body.len()
    }

    fn url(&self) -> Option<Cow<'_, Url>> {
        Some(Cow::Borrowed(&self.url))
    }

    fn headers(&self) -> Option<&HeaderMap> {
        Some(&self.headers)
    }

    fn texts(&self) -> Vec<&[u8]> {
        let headers = self.headers.values().map(HeaderValue::as_bytes);
        headers.chain([self.url.as_str().as_bytes(), &self.body]).collect()
    }
}

pub(super) fn render(step: &Http, context: &mut StepContext) -> Result<HttpRequest, Failure> {
    let ports = context.ports()?;
    let slots = UrlSlots { run: context.run, wired: ports.get("variables") };
    let mut url = step.url.render(&slots, context.budget).map_err(expression_failure("url"))?;
    let query = context.resolve("query", &step.query)?;
    if query.iter().next().is_some() {
        check_request_size(size_of_pairs(&query))?;
        url.query_pairs_mut().extend_pairs(query.iter());
    }
    let content = content(step, &ports, context)?;
    let by_content = if content.is_some() { Method::POST } else { Method::GET };
    let method = context.resolve_optional("method", &step.method)?.unwrap_or(by_content);
    let mut headers = context.resolve("headers", &step.headers)?;
    let body = content.map_or_else(Bytes::new, |(media_type, bytes)| {
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
        bytes
    });
    let mut request = HttpRequest { method, url, headers, body };
    check_request_size(request.size())?;
    if let Ok(key) = HeaderValue::try_from(context.run.idempotency_key()) {
        request.headers.entry("idempotency-key").or_insert(key);
    }
    Ok(request)
}

/// The body with its media type. A step without one sends its `body` port, if that is wired.
fn content(
    step: &Http,
    ports: &Object,
    context: &mut StepContext,
) -> Result<Option<(&'static str, Bytes)>, Failure> {
    let as_json = |value: &Value| {
        ("application/json", Bytes::from_owner(value.to_shared_text().into_bytes()))
    };
    Ok(match &step.body {
        Some(Body::Json(template)) => {
            let value = template
                .render_shared(context.run, context.budget)
                .map_err(expression_failure("json"))?;
            check_request_size(value.size())?;
            context.budget.spend_bytes(value.size()).map_err(expression_failure("json"))?;
            Some(as_json(&value))
        }
        Some(Body::Form(fields)) => {
            let fields = context.resolve("form", fields)?;
            check_request_size(size_of_pairs(&fields))?;
            let text = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields.iter())
                .finish();
            Some(("application/x-www-form-urlencoded", text.into()))
        }
        Some(Body::Text(text)) => {
            Some(("text/plain; charset=utf-8", context.resolve("body", text)?.0.into()))
        }
        None => ports.get("body").map(as_json),
    })
}

/// The least that the pairs take once they are encoded.
fn size_of_pairs(pairs: &Pairs) -> usize {
    pairs.iter().map(|(name, value)| name.len() + value.len()).sum()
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
