//! Typed requests and replies, built from the routes' declarations.

use std::marker::PhantomData;
use std::ops::Deref;
use std::time::Duration;

use http::Method;
use serde::Serialize;
use serde::de::DeserializeOwned;
use throughline_json::{self as json, Value};
use throughline_protocol::api::{Accepts, Route};

use super::connection::{Client, Request as HttpRequest};
use super::failure::{Failure, Result};

/// A request for the route `R`.
#[derive(Clone)]
pub struct Request<R> {
    pub http: HttpRequest,
    route: PhantomData<R>,
}

impl<R: Route> Request<R> {
    /// `topic` is the group of commands that a refusal's hint leads to.
    pub fn new(topic: &'static str, route: R) -> Self {
        let method = R::INFO.method.parse().unwrap_or(Method::POST);
        let segments = route.segments();
        let path = Vec::from_iter(segments.iter().map(String::as_str));
        Self { http: HttpRequest::new(method, topic, &path), route: PhantomData }
    }

    /// Sets the query parameters that have a value in `params`.
    pub fn params<P: Serialize>(self, params: &P) -> Self
    where
        R: Accepts<P>,
    {
        let params = json::to_value(params);
        let given = params.as_object().into_iter().flatten().filter(|(_, text)| !text.is_null());
        given.fold(self, |request, (name, text)| {
            request.with(|http| http.query(name, text.as_str()))
        })
    }

    pub fn json(self, body: &R::Body) -> Self
    where
        R::Body: Serialize,
    {
        self.with(|http| http.body("application/json", json::to_text(body).into()))
    }

    /// For what the route's types do not cover, such as a body that is not JSON.
    pub fn with(self, change: impl FnOnce(HttpRequest) -> HttpRequest) -> Self {
        Self { http: change(self.http), ..self }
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
        Received::decode(self.send_within(request.http, retry_for).await?)
    }
}
