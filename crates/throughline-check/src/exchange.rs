//! A request with its reply, and the assertions that probes make about them.

use std::fmt::{Display, Write as _};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::finding::{Evidence, Finding, Outcome, ProbeResult};
use crate::session::Request;

#[derive(Clone)]
pub struct Exchange {
    pub request: Request,
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    /// Null unless the body is JSON.
    pub json: Value,
    /// The body is an event stream that the target did not close.
    pub was_left_open: bool,
}

impl Exchange {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).and_then(|value| value.to_str().ok())
    }

    /// The error code, which both protocols keep in `error`.
    pub fn code(&self) -> &str {
        self.json["error"].as_str().unwrap_or_default()
    }

    /// The status and the error code, such as `409 run_terminal`.
    pub fn answer(&self) -> String {
        format!("{} {}", self.status, self.code()).trim_end().to_owned()
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn evidence(&self) -> Evidence {
        let status = StatusCode::from_u16(self.status).unwrap_or_default();
        let reply = as_text(&status.to_string(), &self.headers, &self.text);
        Evidence { request: self.request.to_string(), reply }
    }

    pub fn finding(&self, outcome: Outcome, detail: impl Into<String>) -> Finding {
        Finding::new(outcome, detail).showing(self.evidence())
    }

    pub fn fail(&self, detail: impl Into<String>) -> Finding {
        self.finding(Outcome::Fail, detail)
    }

    pub fn require(&self, holds: bool, rule: &str) -> ProbeResult<()> {
        if holds { Ok(()) } else { Err(self.fail(rule)) }
    }

    /// Fails unless the reply has this status. `what` names the request in the finding's text.
    pub fn expect_status(self, status: u16, what: &str) -> ProbeResult<Self> {
        if self.status == status { Ok(self) } else { Err(self.unexpected(what, status)) }
    }

    pub fn expect_error(self, status: u16, code: &str, what: &str) -> ProbeResult<Self> {
        let holds = self.status == status && self.code() == code;
        if holds { Ok(self) } else { Err(self.unexpected(what, format!("{status} {code}"))) }
    }

    pub fn unexpected(&self, what: &str, wanted: impl Display) -> Finding {
        let detail = format!("{what} must get {wanted}, not {}", self.answer());
        self.as_blocked().unwrap_or_else(|| self.fail(detail))
    }

    /// A `blocked` finding, if the reply refuses the key or its quota and so says nothing of the
    /// requirement.
    pub fn as_blocked(&self) -> Option<Finding> {
        let cause = match (self.status, self.code(), self.request.caller.variable()) {
            (429, ..) => "the target's rate limit was reached".to_owned(),
            (401, _, Some(variable)) => format!("the target refuses the key in {variable}"),
            (403, "forbidden" | "insufficient_scope", Some(variable)) => {
                format!("the key in {variable} may not do this")
            }
            _ => return None,
        };
        Some(self.finding(Outcome::Blocked, cause))
    }

    pub fn string(&self, member: &str) -> ProbeResult<&str> {
        let found = self.json[member].as_str();
        found.ok_or_else(|| self.fail(format!("the reply must have the string `{member}`")))
    }

    pub fn list(&self, member: &str) -> ProbeResult<&[Value]> {
        let found = self.json[member].as_array().map(Vec::as_slice);
        found.ok_or_else(|| self.fail(format!("the reply must have the list `{member}`")))
    }

    /// Fails unless `object`, a part of this reply, has every required member and no unknown one.
    /// Both lists are separated by spaces.
    pub fn require_closed(
        &self,
        what: &str,
        object: &Value,
        required: &str,
        optional: &str,
    ) -> ProbeResult<()> {
        if let Some(missing) = required.split(' ').find(|name| object.get(name).is_none()) {
            return Err(self.fail(format!("{what} must have `{missing}`")));
        }
        let is_known = |key: &str| required.split(' ').chain(optional.split(' ')).any(|n| n == key);
        match object.as_object().and_then(|members| members.keys().find(|key| !is_known(key))) {
            Some(unknown) => Err(self.fail(format!("{what} must not have `{unknown}`"))),
            None => Ok(()),
        }
    }
}

/// An HTTP message as people read it, without the headers that carry credentials.
pub fn as_text(first_line: &str, headers: &HeaderMap, body: &str) -> String {
    let mut text = first_line.to_owned();
    for (name, value) in headers {
        if !matches!(name.as_str(), "authorization" | "cookie" | "set-cookie") {
            let _ = write!(text, "\n{name}: {}", String::from_utf8_lossy(value.as_bytes()));
        }
    }
    format!("{text}\n\n{body}").trim_end().to_owned()
}
