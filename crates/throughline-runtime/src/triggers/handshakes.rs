//! Answers the requests by which senders test a webhook's URL. None of them starts a run.

use http::Method;
use throughline_engine::trigger::{Response, Scheme};
use throughline_json::{Value, json};

use crate::inbound::form;

/// Answers the verification of intent that EEP, WebSub and Meta share, which is not signed. A
/// request to unsubscribe is not confirmed, since anyone can have a hub make one.
pub(super) fn hub_challenge(method: &Method, query: &str) -> Option<Response> {
    let query = (method == Method::GET).then(|| form::query(query, None).ok())??;
    let challenge = query.get("hub.challenge")?.as_str()?;
    (*query.get("hub.mode")? == "subscribe").then(|| Response::text(challenge))
}

/// Answers Slack's test of a slash command's certificate, which need not be signed.
pub(super) fn certificate_check(scheme: Scheme, body: &[u8]) -> Option<Response> {
    const MAX_BYTES: usize = 256;
    let is_check = scheme == Scheme::Slack
        && body.len() <= MAX_BYTES
        && !body.starts_with(b"{")
        && body.split(|&byte| byte == b'&').any(|field| field == b"ssl_check=1");
    is_check.then(|| Response::text(""))
}

/// Answers a challenge in a body whose signature has been verified.
pub(super) fn signed_challenge(scheme: Scheme, body: &Value) -> Option<Response> {
    let challenge = |kind| body["challenge"].as_str().filter(|_| body["type"] == kind);
    match scheme {
        Scheme::Slack => challenge("url_verification").map(Response::text),
        Scheme::Standard => {
            Some(Response::json(&json!({"challenge": challenge("openwop.webhook.verification")?})))
        }
        _ => None,
    }
}
