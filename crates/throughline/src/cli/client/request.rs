//! Typed requests and replies, built from the routes' declarations.

use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use http::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json::{self as json, Value};
use throughline_protocol::api::{Accepts, Route};

use super::connection::Client;
use super::failure::{Failure, Result};

/// A request without its route's types.
#[derive(Clone)]
pub struct HttpRequest {
    pub method: Method,
    /// The segments, unescaped.
    pub path: Vec<String>,
    pub query: Vec<(String, String)>,
    /// The media type and the bytes.
    pub body: Option<(&'static str, Vec<u8>)>,
    pub last_event_id: Option<String>,
    /// The group of commands that a refusal's hint leads to.
    pub topic: &'static str,
}

impl HttpRequest {
    /// Resumes a stream.
    pub fn after(self, cursor: Option<impl ToString>) -> Self {
        Self { last_event_id: cursor.map(|cursor| cursor.to_string()), ..self }
    }
}

/// A request for the route `R`.
#[derive(Clone)]
pub struct Request<R> {
    pub http: HttpRequest,
    route: PhantomData<R>,
}

impl<R: Route> Request<R> {
    pub fn new(topic: &'static str, route: R) -> Self {
        let method = R::INFO.method.parse().unwrap_or(Method::POST);
        let (path, query) = (route.segments(), Vec::new());
        let http = HttpRequest { method, path, query, body: None, last_event_id: None, topic };
        Self { http, route: PhantomData }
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
#[derive(Clone)]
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

impl Client {
    pub async fn call<R>(&self, request: Request<R>) -> Result<Received<R::Reply>>
    where
        R: Route<Reply: DeserializeOwned>,
    {
        self.call_within(request, self.retry_for).await
    }

    /// The same, retrying for `retry_for` in place of the time that the flags set.
    pub async fn call_within<R>(
        &self,
        request: Request<R>,
        retry_for: Duration,
    ) -> Result<Received<R::Reply>>
    where
        R: Route<Reply: DeserializeOwned>,
    {
        Received::decode(self.send(request.http, retry_for).await?)
    }
}
