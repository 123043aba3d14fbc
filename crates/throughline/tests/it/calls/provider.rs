//! An OAuth 2 provider, as RFC 6749 describes one. Like GitHub and Xero, it takes each refresh token
//! only once.

use std::sync::{Arc, Mutex, MutexGuard};

use data_encoding::BASE64;

use crate::support::*;

pub const CLIENT_SECRET: &str = "s3cret+of/the-client";
pub const FIRST_REFRESH_TOKEN: &str = "refresh-token-0";

#[derive(Clone, Default)]
pub struct Provider(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// How many tokens it has issued. Only the latest is valid.
    pub issued: usize,
    pub is_revoked: bool,
    pub wants_secret_in_body: bool,
}

impl Provider {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Answers a request for a token, or refuses any other request that has no valid one.
    pub fn guard(&self, request: &Request) -> Option<Answer> {
        let mut state = self.state();
        let authorization = request.headers.get("authorization").map(|it| it.to_str().unwrap());
        let error = |status, code| {
            let body = json!({"error": code, "error_description": "Ask your administrator"});
            Some(Answer::status(status).body("application/json", &body.to_string()))
        };
        if !request.line.ends_with("/token") {
            let valid = format!("Bearer access-token-{}", state.issued);
            return error(401, "invalid_token")
                .filter(|_| state.is_revoked || authorization != Some(&valid));
        }
        let basic = format!("Basic {}", BASE64.encode(b"app:s3cret%2Bof%2Fthe-client"));
        let is_known = match state.wants_secret_in_body {
            true => request.field("client_secret").as_deref() == Some(CLIENT_SECRET),
            false => authorization == Some(&basic),
        };
        if !is_known {
            return error(401, "invalid_client");
        }
        let refresh_token = request.field("refresh_token");
        match request.field("grant_type").as_deref() {
            Some("client_credentials") => {}
            Some("refresh_token")
                if refresh_token == Some(format!("refresh-token-{}", state.issued)) => {}
            _ => return error(400, "invalid_grant"),
        }
        (state.issued, state.is_revoked) = (state.issued + 1, false);
        Some(Answer::json(json!({
            "access_token": format!("access-token-{}", state.issued),
            "refresh_token": refresh_token.map(|_| format!("refresh-token-{}", state.issued)),
            "token_type": "bearer",
            "expires_in": 3600,
        })))
    }
}
