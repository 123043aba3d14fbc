//! A host's reply, and the rules that hold for every one.

use reqwest::header::HeaderMap;

use super::{Value, assert_contains, text, wire};

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Reply {
    pub(super) async fn read(response: reqwest::Response) -> reqwest::Result<Self> {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let bytes = Vec::from(response.bytes().await?);
        Ok(Self { status, headers, text: String::from_utf8_lossy(&bytes).into_owned(), bytes })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    pub fn is_replay(&self) -> bool {
        self.header("openwop-idempotent-replay") == Some("true")
    }

    /// Null if there is no body.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.text.is_empty() {
            return Value::Null;
        }
        let Ok(body) = throughline_json::from_str(&self.text) else {
            panic!("not JSON: {self:#?}")
        };
        body
    }

    /// Asserts the status, and returns the body.
    #[track_caller]
    pub fn is(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json()
    }

    /// Asserts the status and the error's code.
    #[track_caller]
    pub fn refused(&self, status: u16, code: &str) -> &Self {
        assert_eq!(self.is(status)["error"], code, "{}", self.text);
        self
    }

    #[track_caller]
    pub fn invalid(&self) -> &Self {
        self.refused(400, "validation_error")
    }

    /// Asserts that the error's message holds `part`.
    #[track_caller]
    pub fn saying(&self, part: &str) -> &Self {
        assert_contains(text(&self.json()["message"]), part);
        self
    }

    pub fn details(&self) -> Value {
        self.json()["details"].take()
    }

    pub(super) fn check(&self, path: &str) {
        let challenge = self.header("www-authenticate");
        assert_eq!(challenge, (self.status == 401).then_some("Bearer"), "{self:#?}");
        if path.starts_with("/console") {
            return self.check_console();
        }
        const EEP: [&str; 5] = ["eep", "u", "resolve", "health", "did.json"];
        let is_eep = path.split(['/', '?']).nth(1).is_some_and(|first| EEP.contains(&first))
            || ["/.well-known/eep.json", "/.well-known/did.json"].contains(&path);
        if is_eep { self.check_eep() } else { self.check_openwop() }
    }

    fn check_console(&self) {
        let policy = self.header("content-security-policy").unwrap_or_default();
        assert!(policy.starts_with("default-src 'none';"), "{self:#?}");
        assert_contains(policy, "frame-ancestors 'none'");
        let mut sources = policy.split(';').flat_map(|rule| rule.split_whitespace().skip(1));
        assert!(sources.all(|source| ["'none'", "'self'"].contains(&source)), "{policy}");
        assert_eq!(self.header("x-content-type-options"), Some("nosniff"));
    }

    fn check_openwop(&self) {
        assert_eq!(self.header("openwop-version"), Some("2.0"), "{self:#?}");
        if self.status >= 400 {
            assert_eq!(self.header("content-type"), Some("application/json"), "{self:#?}");
            assert_eq!(wire::check_error(&self.json()), self.status, "{self:#?}");
        }
    }

    fn check_eep(&self) {
        assert_eq!(self.header("eep-version"), Some("0.1"), "{self:#?}");
        if self.status >= 400 {
            let problem = self.json();
            assert_eq!(self.header("content-type"), Some("application/problem+json"), "{self:#?}");
            assert_eq!(problem["status"], self.status);
            assert!(problem["type"].is_string() && problem["title"].is_string(), "{problem}");
        }
    }
}
