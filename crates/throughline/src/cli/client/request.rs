//! Typed requests and replies, built from the routes' declarations.

use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use http::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json::{self as json, Value};
use throughline_protocol::api::{Accepts, Route};

use super::connection::HttpRequest;
use super::{Client, Failure, Result};

/// A request for the route `R`.
#[derive(Clone)]
pub struct Request<'a, R> {
    pub client: &'a Client,
    pub http: HttpRequest,
    route: PhantomData<R>,
}

impl Client {
    pub fn request<R: Route>(&self, route: R) -> Request<'_, R> {
        let http = HttpRequest {
            method: R::INFO.method.parse().unwrap_or(Method::POST),
            path: route.segments(),
            topic: self.topic,
            retry_for: self.retry_for,
            ..HttpRequest::default()
        };
        Request { client: self, http, route: PhantomData }
    }
}

impl<R: Route> Request<'_, R> {
    pub async fn send(self) -> Result<Received<R::Reply>>
    where
        R::Reply: DeserializeOwned,
    {
        Received::decode(self.client.send(&self.http).await?)
    }

    /// Has a refusal's hint lead to another group of commands than the client's own.
    pub fn about(mut self, topic: &'static str) -> Self {
        self.http.topic = topic;
        self
    }

    /// Retries for this long, in place of the time that the flags set.
    pub fn retry_for(mut self, limit: Duration) -> Self {
        self.http.retry_for = limit;
        self
    }

    /// Sets the query parameters that have a value in `params`.
    pub fn params<P: Serialize>(self, params: &P) -> Self
    where
        R: Accepts<P>,
    {
        let params = json::to_value(params);
        let given = params.as_object().into_iter().flatten().filter(|(_, text)| !text.is_null());
        given.fold(self, |request, (name, text)| request.query(name, text.as_str()))
    }

    /// Sets or removes one query parameter.
    pub fn query(mut self, name: &str, value: Option<impl ToString>) -> Self {
        self.http.query.retain(|(known, _)| known != name);
        self.http.query.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }

    /// Leaves out the members that are null, which stand for flags that were not given. The host
    /// hashes the body for its idempotency key, so a member that a later release adds must not show.
    pub fn json(self, body: &R::Body) -> Self
    where
        R::Body: Serialize,
    {
        let Value::Object(mut members) = json::to_value(body) else { return self.exact_json(body) };
        members.retain(|_, value| !value.is_null());
        self.exact_json(&members)
    }

    /// For a body in which a member may be null: a patch, or the user's own JSON.
    pub fn exact_json(self, body: &impl Serialize) -> Self {
        self.body("application/json", json::to_text(body).into())
    }

    pub fn body(mut self, media_type: &'static str, bytes: Vec<u8>) -> Self {
        self.http.body = Some((media_type, bytes));
        self
    }
}

/// A value from the host, with the JSON that it came in. `--json` prints that, so it keeps any
/// members that a newer host adds.
pub struct Received<T> {
    pub value: T,
    pub json: Value,
}

impl<T: DeserializeOwned> Received<T> {
    pub fn decode(json: Value) -> Result<Self> {
        let unexpected = |error| Failure::foreign(format!("the reply cannot be read: {error}"));
        Ok(Self { value: json::from_value(&json).map_err(unexpected)?, json })
    }
}

impl<T> Received<T> {
    /// The items of the list `member`, each with the JSON that it came in.
    pub fn list<U: DeserializeOwned>(&self, member: &str) -> Result<Vec<Received<U>>> {
        self.json[member].as_array().into_iter().flatten().cloned().map(Received::decode).collect()
    }
}

impl<T> Deref for Received<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
