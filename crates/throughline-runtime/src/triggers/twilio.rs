//! What Twilio signs: the URL that it called, and then a form's fields. For any other body it adds
//! the body's hash to that URL.

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};
use url::{Position, Url};

use super::signature::SignedRequest;
use crate::inbound::form;

/// The URL with its port and without, since Twilio's products differ in which they sign.
pub(super) fn urls(request: &SignedRequest) -> Result<Vec<String>, String> {
    let url = Url::parse(request.url).map_err(|_| "the host's --public-url is no URL")?;
    let (origin, path) = (&url[..Position::AfterHost], &url[Position::BeforePath..]);
    let query = if request.query.is_empty() { "" } else { "?" }.to_owned() + request.query;
    let ports = url.port_or_known_default().map(|port| format!(":{port}"));
    let ports = ports.into_iter().chain([String::new()]);
    Ok(ports.map(|port| format!("{origin}{port}{path}{query}")).collect())
}

/// What is signed after the URL. A body that the signature would not cover is refused.
pub(super) fn fields(request: &SignedRequest) -> Result<Vec<u8>, String> {
    let query = form::query(request.query, None).map_err(|error| error.message)?;
    if let Some(hash) = query.get("bodySHA256") {
        return match *hash == HEXLOWER.encode(&Sha256::digest(request.body)) {
            true => Ok(Vec::new()),
            false => Err("the body does not match the URL's `bodySHA256`".to_owned()),
        };
    }
    if request.body.is_empty() {
        return Ok(Vec::new());
    }
    let fields = form::fields_if_labelled(request.headers, request.body)
        .ok_or("the body is not a form, and the URL has no `bodySHA256`")?;
    let mut fields = fields.map_err(|error| error.message)?;
    fields.sort_unstable();
    fields.dedup();
    Ok(fields.iter().flat_map(|(name, value)| name.bytes().chain(value.bytes())).collect())
}
