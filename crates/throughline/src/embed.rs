//! The API for embedding a host in another program. It acts through the host's own service.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use serde_json::Value;
use throughline_events::publish::{MAX_BATCH, Publication};
use throughline_json as json;
use throughline_platform::egress::Proxy;
use throughline_protocol::{ApiError, Role};
use throughline_server::{App, Settings};
use throughline_service::Caller;
use throughline_service::keys::{KeyRequest, new_secret};

use crate::cli::DEFAULT_DATABASE;
use crate::database::Database;
use crate::host::{self, DEFAULT_TENANT, Network, address_range, web_url};
use crate::resources::{OpenFiles, budget, check_memory};

/// A running host, acting in the tenant `default`. Clones share it.
#[derive(Clone)]
pub struct Throughline {
    app: Arc<App>,
    /// The embedding program, which may do anything in its tenant.
    caller: Caller,
}

/// The settings of a host that is not yet started. No environment variable affects them.
#[must_use]
pub struct Builder {
    public_url: String,
    database: String,
    master_key: Option<String>,
    allow_egress: Vec<String>,
    allow_customer_egress: Vec<String>,
    proxy: Option<String>,
    no_proxy: Vec<String>,
    proxy_resolves: Vec<String>,
    memory: Option<usize>,
}

impl Builder {
    /// Where to keep the data, in the form that `--db` takes. The default is the same too:
    /// `throughline.db`, in the working directory. `:memory:` keeps nothing past the end of the process.
    pub fn database(self, database: impl Into<String>) -> Self {
        Self { database: database.into(), ..self }
    }

    /// The base64 of 32 bytes, which encrypts secrets and signs tokens. Without it, a SQLite
    /// database keeps one in a file beside it. PostgreSQL requires it.
    pub fn master_key(self, key: impl Into<String>) -> Self {
        Self { master_key: Some(key.into()), ..self }
    }

    /// Lets webhooks and steps reach a private address or range, such as `10.0.0.0/8`.
    pub fn allow_egress(mut self, range: impl Into<String>) -> Self {
        self.allow_egress.push(range.into());
        self
    }

    /// Lets a webhook whose URL a confined key or a portal link set reach a private address or range.
    /// [`Builder::allow_egress`] opens nothing to those.
    pub fn allow_customer_egress(mut self, range: impl Into<String>) -> Self {
        self.allow_customer_egress.push(range.into());
        self
    }

    /// Sends webhooks and steps' calls through an HTTP proxy. Its URL may hold a user and a password.
    pub fn proxy(self, url: impl Into<String>) -> Self {
        Self { proxy: Some(url.into()), ..self }
    }

    /// Calls a domain, an address or a range without the proxy.
    pub fn no_proxy(mut self, host: impl Into<String>) -> Self {
        self.no_proxy.push(host.into());
        self
    }

    /// Gives the proxy the names in a domain, or all names for `*`, in place of checked addresses.
    /// It is then up to the proxy to keep those calls from private addresses.
    pub fn proxy_resolves(mut self, domain: impl Into<String>) -> Self {
        self.proxy_resolves.push(domain.into());
        self
    }

    /// The budget for working data, at least 16 MiB. By default it is 512 MiB, or half of a lower
    /// limit on the process or its cgroup.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// Opens the database and starts delivering, on the current Tokio runtime.
    pub async fn start(self) -> Result<Throughline, Error> {
        self.open()
            .await
            .map_err(|error| Error { message: format!("{error:#}"), is_transient: false })
    }

    async fn open(self) -> anyhow::Result<Throughline> {
        let public_url =
            web_url(&self.public_url).map_err(|fault| anyhow!("the public URL: {fault}"))?;
        let range =
            |text: &String| address_range(text).map_err(|fault| anyhow!("`{text}`: {fault}"));
        let ranges = |texts: &[String]| texts.iter().map(range).collect::<Result<_, _>>();
        let proxy = self.proxy.map(|url| Proxy::new(&url, &self.no_proxy, &self.proxy_resolves));
        let egress = Network {
            allowed: ranges(&self.allow_egress)?,
            allowed_to_customers: ranges(&self.allow_customer_egress)?,
            proxy: proxy.transpose()?,
        };
        let memory = self.memory.map(check_memory).transpose().map_err(anyhow::Error::msg)?;
        let budget = budget(memory, OpenFiles::unchanged());
        let opened = Database::parse(&self.database)?.serve(self.master_key.as_deref()).await?;
        let world = host::system_world(opened, egress, &public_url, budget);
        let caller = Caller::local(world.store.ensure_tenant(DEFAULT_TENANT).await?, "embedded");
        Ok(Throughline { app: App::start(world, Settings::default()), caller })
    }
}

impl Throughline {
    /// `public_url` is where clients will reach [`Throughline::router`], with the path that you
    /// nest it under. Links and DIDs are made from it.
    pub fn builder(public_url: impl Into<String>) -> Builder {
        Builder {
            public_url: public_url.into(),
            database: DEFAULT_DATABASE.to_owned(),
            master_key: None,
            allow_egress: Vec::new(),
            allow_customer_egress: Vec::new(),
            proxy: None,
            no_proxy: Vec::new(),
            proxy_resolves: Vec::new(),
            memory: None,
        }
    }

    /// Every route of the stand-alone host. Each checks its own API key.
    pub fn router(&self) -> axum::Router {
        host::router(&self.app)
    }

    /// Publishes an event, and returns its id once it is stored.
    pub async fn publish(&self, event: Event) -> Result<String, Error> {
        Ok(self.publish_all([event]).await?.concat())
    }

    /// Publishes up to 1,000 events, all or none, and returns their ids in order.
    pub async fn publish_all(
        &self,
        events: impl IntoIterator<Item = Event>,
    ) -> Result<Vec<String>, Error> {
        // One more than the limit is enough for the service to refuse the batch.
        let events = events.into_iter().take(MAX_BATCH + 1).map(Event::into_publication);
        let events = events.collect::<Result<_, _>>().map_err(Error::of)?;
        let ids = self.app.service.publish_in_process(&self.caller, events).await;
        Ok(ids.map_err(Error::of)?.iter().map(ToString::to_string).collect())
    }

    /// Makes an API key that can only read these entities' events and manage its own subscriptions,
    /// and returns its text, which cannot be read again. With no `sources` it is refused, unless it
    /// is the database's first key, which is then an admin's.
    pub async fn create_key(&self, name: &str, sources: &[&str]) -> Result<String, Error> {
        let sources = sources.iter().map(ToString::to_string).collect();
        self.add_key(name, KeyRequest { sources, ..KeyRequest::default() }).await
    }

    /// Makes an API key that has a role in the whole tenant, and returns its text.
    pub async fn create_key_with_role(&self, name: &str, role: Role) -> Result<String, Error> {
        self.add_key(name, KeyRequest { role: Some(role), ..KeyRequest::default() }).await
    }

    /// A URL that opens an entity's portal in a browser, with no login, for up to 24 hours.
    pub fn portal_link(&self, entity: &str, lifetime: Duration) -> Result<String, Error> {
        let link = self.app.service.portal_link(&self.caller, entity, Some(lifetime));
        link.map(|link| link.url).map_err(Error::of)
    }

    async fn add_key(&self, name: &str, request: KeyRequest) -> Result<String, Error> {
        let request = KeyRequest { name: Some(name.to_owned()), ..request };
        let world = &self.app.service.world;
        let secret = new_secret(&world.random);
        let added = host::add_key(&*world.store, DEFAULT_TENANT, request, &secret, false).await;
        added.map(|()| secret).map_err(Error::of)
    }

    /// Stops deliveries, runs and streams. The next start goes on from where they were. The
    /// database is closed once every clone and router has been dropped too.
    pub async fn shutdown(self) {
        self.app.service.world.stop().await;
    }
}

impl fmt::Debug for Throughline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Throughline").field(&self.app.service.world.publisher.base_url()).finish()
    }
}

/// An event to publish. It is checked when it is published.
#[derive(Clone, Debug)]
#[must_use]
pub struct Event {
    publication: Publication,
    data: Option<Value>,
}

impl Event {
    /// `source` names an entity, which is made on first use. `event_type` reads like
    /// `com.example.invoice.paid`.
    pub fn new(source: impl Into<String>, event_type: impl Into<String>) -> Self {
        let (source, kind) = (source.into(), event_type.into());
        Self { publication: Publication { source, kind, ..Publication::default() }, data: None }
    }

    /// The event's content, which must be a JSON object.
    pub fn data(self, data: Value) -> Self {
        Self { data: Some(data), ..self }
    }

    /// What the event is about, such as an invoice's number.
    pub fn subject(mut self, subject: impl Into<String>) -> Self {
        self.publication.subject = Some(subject.into());
        self
    }

    /// For a day, publishing the same event under this key again adds nothing and returns the
    /// first id.
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.publication.idempotency_key = Some(key.into());
        self
    }

    fn into_publication(self) -> Result<Publication, ApiError> {
        let Some(data) = self.data.as_ref().map(json::to_value) else {
            return Ok(self.publication);
        };
        let json::Value::Object(data) = data else {
            let kind = json::kind(&data);
            return Err(ApiError::invalid(format!("`data` must be an object, not {kind}")));
        };
        Ok(Publication { data: Some(data), ..self.publication })
    }
}

/// Why a call failed. It displays as one line.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    is_transient: bool,
}

impl Error {
    /// Whether the database was unavailable. The call may or may not have taken effect, and one
    /// with an idempotency key is safe to repeat. After any other error, nothing has changed.
    pub fn is_transient(&self) -> bool {
        self.is_transient
    }

    fn of(error: impl Into<ApiError>) -> Self {
        let ApiError { code, message, .. } = error.into();
        Self { message, is_transient: code.status() >= 500 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It moves the working directory, so it cannot share a process with the end-to-end tests.
    #[tokio::test]
    async fn a_host_that_names_no_database_keeps_its_events_in_a_file() {
        let directory = tempfile::tempdir().unwrap();
        std::env::set_current_dir(&directory).unwrap();
        let mut ids = Vec::new();
        for _ in 0..2 {
            let host = Throughline::builder("http://127.0.0.1:1").start().await.unwrap();
            let event = Event::new("acme", "com.example.order.placed").idempotency_key("first");
            ids.push(host.publish(event).await.unwrap());
            host.shutdown().await;
        }
        assert_eq!(ids[0], ids[1]);
        assert!(directory.path().join("throughline.db").exists());
    }
}
