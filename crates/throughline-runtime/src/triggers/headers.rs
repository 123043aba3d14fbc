//! The headers of a webhook's request, as its trigger's expressions see them.

use http::{HeaderMap, HeaderName};
use throughline_engine::trigger::{Scheme, Verify};
use throughline_json::{Object, excerpt};
use throughline_protocol::ApiError;

/// These headers, like signatures, are hidden from the workflow, since a run's inputs appear in its
/// events.
const CREDENTIALS: [&str; 3] = ["authorization", "proxy-authorization", "cookie"];

/// By lower-case name, with the values of a repeated header joined.
pub(super) fn visible(verify: Option<&Verify>, headers: &HeaderMap) -> Result<Object, ApiError> {
    let is_hidden = |name: &HeaderName| {
        let is_ours = verify.is_some_and(|verify| {
            verify.header == *name
                || verify.scheme == Scheme::Shopify && name.as_str().contains("hmac")
        });
        is_ours || CREDENTIALS.contains(&name.as_str()) || name.as_str().contains("signature")
    };
    let member = |name: &HeaderName| {
        let values = headers.get_all(name).iter().map(|value| str::from_utf8(value.as_bytes()));
        let values = values.collect::<Result<Vec<_>, _>>().map_err(|_| {
            ApiError::invalid(format!("the header `{}` is not UTF-8", excerpt(name.as_str())))
        })?;
        Ok((name.to_string(), values.join(", ").into()))
    };
    headers.keys().filter(|name| !is_hidden(name)).map(member).collect()
}
