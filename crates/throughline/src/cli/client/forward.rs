//! Posts tailed events to a developer's endpoint, signed as the host signs its webhooks.

use http::header::CONTENT_TYPE;
use throughline_events::webhooks::signing::{Signer, new_secret, standard_key};
use throughline_json::Value;
use throughline_platform::egress::root_cause;
use throughline_platform::world::{Backoff, Clock, Random};
use throughline_protocol::EventId;
use url::Url;

use super::connection::http_client;
use super::{Failure, Result, Screen};
use crate::cli::variable;

const SECRET_VARIABLE: &str = "THROUGHLINE_WEBHOOK_SECRET";

pub struct Forwarder {
    http: reqwest::Client,
    url: Url,
    signer: Signer,
}

impl Forwarder {
    pub fn new(screen: &Screen, url: &Url) -> Result<Self> {
        let secret = variable(SECRET_VARIABLE).unwrap_or_else(|| {
            let secret = new_secret(&Random::System);
            screen
                .warn(&format!("{SECRET_VARIABLE} is not set, so events are signed with {secret}"));
            secret
        });
        if standard_key(&secret).is_none() {
            return Err(Failure::invalid(
                format!("{SECRET_VARIABLE} must be whsec_ and the base64 of 24 to 75 bytes"),
                "unset it to have one made",
            ));
        }
        Ok(Self { http: http_client(url)?, url: url.clone(), signer: Signer::of(&secret) })
    }

    /// Retries until the endpoint accepts the event, so a developer can fix and restart it meanwhile.
    pub async fn deliver(&self, screen: &Screen, id: EventId, event: &Value) {
        let (body, mut backoff, mut last_warning) = (event.to_string(), Backoff::default(), None);
        loop {
            let mut request =
                self.http.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
            for (name, value) in self.signer.eep_headers(id, Clock::System.now(), body.as_bytes()) {
                request = request.header(name, value);
            }
            let problem = match request.body(body.clone()).send().await {
                Ok(response) if response.status().is_success() => return,
                Ok(response) => format!("the endpoint answered {}", response.status()),
                Err(error) => format!("the endpoint did not answer: {}", root_cause(&error)),
            };
            if last_warning.as_ref() != Some(&problem) {
                screen.warn(&format!(
                    "{problem}; trying until it takes {id}. To skip that, tail again with --since {id}"
                ));
                last_warning = Some(problem);
            }
            backoff.wait().await;
        }
    }
}
