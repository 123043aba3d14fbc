//! The headers of a webhook's request, as its trigger's expressions see them.

use http::{HeaderMap, HeaderName};
use throughline_engine::media::header_text;
use throughline_engine::trigger::{Scheme, Verify};
use throughline_json::{Object, Value};

/// These headers, like signatures, are hidden from the workflow, since a run's inputs appear in its
/// events.
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

/// By lower-case name, with the values of a repeated header joined.
pub(super) fn visible(verify: Option<&Verify>, headers: &HeaderMap) -> Object {
    let is_hidden = |name: &HeaderName| {
        let is_ours = verify.is_some_and(|verify| {
            verify.header == *name
                || verify.scheme == Scheme::Shopify && name.as_str().contains("hmac")
        });
        is_ours || CREDENTIALS.contains(&name.as_str()) || name.as_str().contains("signature")
    };
    let member = |name: &HeaderName| {
        let values = Vec::from_iter(headers.get_all(name).iter().map(header_text));
        (name.to_string(), Value::from(values.join(", ")))
    };
    headers.keys().filter(|name| !is_hidden(name)).map(member).collect()
}
