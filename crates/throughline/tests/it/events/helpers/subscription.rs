//! A client for one subscription's routes.

use std::sync::OnceLock;

use jsonschema::Validator;

use super::merged;
use crate::support::*;

#[derive(Clone)]
pub struct Subscription {
    client: Client,
    path: String,
    pub id: String,
    /// The reply that made it.
    pub created: Value,
}

/// The body of `POST /eep/subscribe` for all of the shop's events, changed by `fields`.
pub fn subscribe_request(url: &str, fields: Value) -> Value {
    let usual = json!({
        "source_did": "shop", "event_types": ["com.shop.*"],
        "delivery_method": "webhook", "delivery_url": url,
    });
    merged(usual, fields)
}

impl Subscription {
    #[track_caller]
    pub fn new(client: &Client, endpoint: &Mock) -> Self {
        Self::with(client, endpoint, json!({}))
    }

    /// Subscribes by EEP.
    #[track_caller]
    pub fn with(client: &Client, endpoint: &Mock, fields: Value) -> Self {
        let request = subscribe_request(&endpoint.url, fields);
        let created = client.post("/eep/subscribe", request).is(201);
        let id = text(&created["subscription_id"]).to_owned();
        Self { client: client.clone(), path: format!("/eep/subscriptions/{id}"), id, created }
    }

    /// Subscribes by `POST /api/subscriptions`.
    #[track_caller]
    pub fn by_operator(client: &Client, url: &str, fields: Value) -> Self {
        let request =
            merged(json!({"source": "shop", "types": ["com.shop.*"], "url": url}), fields);
        let created = client.post("/api/subscriptions", request).is(201);
        Self { created: created.clone(), ..Self::under_api(client, text(&created["id"])) }
    }

    pub fn under_api(client: &Client, id: &str) -> Self {
        let path = format!("/api/subscriptions/{}", id.replace('/', "~2F"));
        Self { client: client.clone(), path, id: id.to_owned(), created: Value::Null }
    }

    pub fn under_eep(&self) -> Self {
        Self { path: format!("/eep/subscriptions/{}", self.id), ..self.clone() }
    }

    pub fn by(&self, client: &Client) -> Self {
        Self { client: client.clone(), ..self.clone() }
    }

    #[track_caller]
    pub fn secret(&self) -> &str {
        text(self.created.get("secret").unwrap_or(&self.created["delivery_secret"]))
    }

    pub fn get(&self, rest: &str) -> Reply {
        self.client.get(&format!("{}{rest}", self.path))
    }

    pub fn post(&self, rest: &str, body: Value) -> Reply {
        self.client.post(&format!("{}{rest}", self.path), body)
    }

    /// A `POST` with no body, such as `/pause`.
    pub fn act(&self, rest: &str) -> Reply {
        self.client.send("POST", &format!("{}{rest}", self.path), "")
    }

    pub fn patch(&self, body: Value) -> Reply {
        self.client.send("PATCH", &self.path, body.to_string())
    }

    pub fn delete(&self) -> Reply {
        self.client.delete(&self.path)
    }

    pub fn redeliver(&self, ids: &[impl AsRef<str>]) -> Reply {
        let ids: Vec<_> = ids.iter().map(AsRef::as_ref).collect();
        self.post("/redeliver", json!({"event_ids": ids}))
    }

    /// Sends a test event, and returns its id.
    #[track_caller]
    pub fn test(&self) -> String {
        text(&self.act("/test").is(202)["event_id"]).to_owned()
    }

    #[track_caller]
    pub fn view(&self) -> Value {
        self.get("").is(200)
    }

    #[track_caller]
    pub fn until_status(&self, status: &str) -> Value {
        eventually(status, || Some(self.view()).filter(|view| view["status"] == status))
    }

    /// A page of the delivery log, which must pass the schema that the host serves.
    #[track_caller]
    pub fn log(&self, query: &str) -> Value {
        static SCHEMA: OnceLock<Validator> = OnceLock::new();
        let schema = SCHEMA.get_or_init(|| {
            let served = self.client.anonymous().get("/eep/schemas/delivery-log.json").is(200);
            jsonschema::options().should_validate_formats(true).build(&as_serde(&served)).unwrap()
        });
        let page = self.get(&format!("/delivery-log?{query}")).is(200);
        schema.validate(&as_serde(&page)).unwrap_or_else(|fault| panic!("{fault}: {page:#}"));
        page
    }

    #[track_caller]
    pub fn attempts(&self, query: &str) -> Vec<Value> {
        items(&self.log(query)["attempts"]).to_vec()
    }

    /// Waits until the log has this many attempts, and returns all that it has.
    #[track_caller]
    pub fn until_logged(&self, count: usize) -> Vec<Value> {
        eventually(&format!("{count} logged attempts"), || {
            Some(self.attempts("limit=1000")).filter(|attempts| attempts.len() >= count)
        })
    }
}

/// Each attempt in short, such as `2 failed 503` or `1 failed timeout`.
pub fn outcomes(attempts: &[Value]) -> Vec<String> {
    let outcome = |attempt: &Value| {
        let answer = attempt.get("status_code").map(Value::to_string);
        let answer = answer.unwrap_or_else(|| text(&attempt["error_class"]).to_owned());
        format!("{} {} {answer}", attempt["attempt"], text(&attempt["final_status"]))
    };
    attempts.iter().map(outcome).collect()
}

/// The gap that holds just these events.
pub fn gap(reason: &str, ids: &[String]) -> Value {
    json!({
        "reason": reason, "count": ids.len(),
        "first_event_id": ids.first(), "last_event_id": ids.last(),
    })
}
