//! Finds the credentials in a call's request or reply that can be recognised by their form:
//! cookies, `Authorization` headers and OAuth's tokens.

use std::sync::LazyLock;

use http::HeaderMap;
use http::header::{AUTHORIZATION, SET_COOKIE};
use memchr::memmem::Finder;
use percent_encoding::percent_decode;
use regex::bytes::Regex;

use super::patterns::LONG_BYTES;

/// The value of each cookie that a reply sets. A short value, such as `en`, is masked only together
/// with its name.
pub(crate) fn cookies(headers: &HeaderMap) -> impl Iterator<Item = String> {
    headers.get_all(SET_COOKIE).iter().filter_map(|header| {
        let header = String::from_utf8_lossy(header.as_bytes());
        let pair = header.split(';').next()?.trim();
        let value = pair.split_once('=').map_or(pair, |(_, value)| value).trim_matches(['"', ' ']);
        let hidden = if value.len() >= LONG_BYTES { value } else { pair };
        (!value.is_empty()).then(|| hidden.to_owned())
    })
}

/// What follows the scheme in a reply's `Authorization`, where some servers hand out a token.
pub(crate) fn granted(headers: &HeaderMap) -> Option<String> {
    Some(headers.get(AUTHORIZATION)?.to_str().ok()?.rsplit(' ').next()?.to_owned())
}

/// The encoded credentials of a request's `Basic` authorization. They are masked whole, since a
/// short password cannot be found within base64.
pub(crate) fn basic(headers: &HeaderMap) -> Option<&str> {
    headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Basic ")
}

/// The value of each `access_token`, `refresh_token` and `id_token`, in camel case too, whether it
/// stands in JSON, in a form or in a URL, and even within a JSON string.
pub(crate) fn oauth_tokens(text: &[u8]) -> impl Iterator<Item = String> {
    /// A fast search that spares most texts the regular expression.
    static PREFILTER: LazyLock<Finder> = LazyLock::new(|| Finder::new("oken"));
    static FIELD: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let name = r"(?:(?:^|[^a-zA-Z0-9]|\\[nrt]|\\u0026)(?:access|refresh|id)|Access|Refresh|Id)(?:[_-]t|T)oken";
        let value = r#"(?:[!-~&&[^"\\]]|\\+/|\\+u003[dD])+"#;
        let in_form = r#"[!-~&&[^"\\&#'<>;,{]]+"#;
        let pattern =
            format!(r#"(?-u){name}(?:\\*"\s*:\s*\\*"({value})(?:\\*"|\xE2\x80\xA6)|=({in_form}))"#);
        Regex::new(&pattern).ok()
    });
    let field = PREFILTER.find(text).and_then(|_| FIELD.as_ref());
    field.into_iter().flat_map(|field| field.captures_iter(text)).filter_map(|found| {
        let in_json = found.get(1).map(|value| {
            let value = String::from_utf8_lossy(value.as_bytes());
            value.replace("\\u003d", "=").replace("\\u003D", "=").replace('\\', "")
        });
        in_json
            .or_else(|| Some(percent_decode(found.get(2)?.as_bytes()).decode_utf8_lossy().into()))
    })
}
