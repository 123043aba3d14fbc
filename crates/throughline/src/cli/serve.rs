//! `throughline serve`

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use http::HeaderValue;
use ipnet::IpNet;
use throughline_engine::duration;
use throughline_platform::World;
use throughline_platform::world::Tasks;
use throughline_runtime::executors::script::Scripts;
use throughline_server::{App, Tls};
use throughline_service::keys::{self, KeyRequest};
use tokio::net::{TcpListener, TcpSocket};
use url::Url;

use super::limit_flags::LimitFlags;
use super::logging::LogFlags;
use super::signals::{ShutdownSignals, reload_on_hangup};
use super::terminal::say;
use super::{API_KEY_VARIABLE, DatabaseFlag, EgressFlags, given_master_key, otel, variable};
use crate::database::Database;
use crate::host::{
    DEFAULT_TENANT, add_first_key, add_key, address_range, router, system_world, web_url,
};
use crate::resources::{OpenFiles, budget, memory_size};

#[derive(clap::Args)]
#[command(
    after_help = "THROUGHLINE_API_KEY sets the key named admin, and THROUGHLINE_MASTER_KEY the key \
                        that signs tokens and encrypts secrets. Both are made on the first start if not set, except that \
                        PostgreSQL requires the second. THROUGHLINE_METRICS_TOKEN opens /metrics alone, and \
                        OTEL_EXPORTER_OTLP_ENDPOINT turns traces on."
)]
pub struct Serve {
    /// The address and port to listen on
    #[arg(long, env = "THROUGHLINE_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: String,
    #[command(flatten)]
    database: DatabaseFlag,
    /// Where clients reach this host, for links and DIDs [default: from --listen]
    #[arg(long, env = "THROUGHLINE_PUBLIC_URL", value_name = "URL", value_parser = web_url)]
    public_url: Option<Url>,
    #[command(flatten)]
    egress: EgressFlags,
    /// A private range that a URL set by a confined key or a portal link may reach; repeatable [default: none; with --test-mode, those of --allow-egress]
    #[arg(long, env = "THROUGHLINE_ALLOW_CUSTOMER_EGRESS", value_name = "CIDR", value_delimiter = ',', value_parser = address_range)]
    allow_customer_egress: Option<Vec<IpNet>>,
    /// An origin whose pages may call the API, or * for any; repeatable
    #[arg(long, env = "THROUGHLINE_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    cors_origin: Vec<HeaderValue>,
    /// The budget for working data, such as 2GB [default: 512MiB, or half of a lower limit on the process]
    #[arg(long, env = "THROUGHLINE_MEMORY", value_name = "SIZE", value_parser = memory_size)]
    memory: Option<usize>,
    #[command(flatten)]
    limits: LimitFlags,
    /// Serve https with this PEM certificate chain; SIGHUP reads it again
    #[arg(long, env = "THROUGHLINE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, env = "THROUGHLINE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// How long requests, calls and deliveries get to finish when the host stops
    #[arg(long, env = "THROUGHLINE_SHUTDOWN_TIMEOUT", value_name = "DURATION", default_value = "8s", value_parser = duration::parse)]
    shutdown_timeout: Duration,
    #[command(flatten)]
    pub log: LogFlags,
    /// Load the conformance fixtures, mount the test seams and lift the protocols' floors; never for production
    #[arg(long, env = "THROUGHLINE_TEST_MODE", value_parser = BoolishValueParser::new())]
    test_mode: bool,
}

/// Normalises an origin to the form that a browser sends.
fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    if text.trim() == "*" {
        return Ok(HeaderValue::from_static("*"));
    }
    web_url(text)?.origin().ascii_serialization().try_into().map_err(|_| "expected an origin")
}

impl Serve {
    pub async fn execute(self) -> Result<()> {
        let database = self.database.parse()?;
        let wanted_connections = self.limits.max_connections;
        let mut settings = self.limits.into_settings(self.test_mode);
        settings.cors_origins = self.cors_origin;
        settings.service.metrics_token =
            variable("THROUGHLINE_METRICS_TOKEN").map(|token| keys::hash(&token));
        settings.service.scripts = Scripts::in_own_workers()?;
        settings.service.check().map_err(anyhow::Error::msg)?;
        let tls = self.tls_cert.zip(self.tls_key).map(|(chain, key)| Tls::load(chain, key));
        let tls = tls.transpose().map_err(anyhow::Error::msg)?.map(Arc::new);
        let (exporter, telemetry) = otel::start()?;
        let files = OpenFiles::raised();
        let (max_connections, budget) = (files.connections(), budget(self.memory, files));
        let signals = ShutdownSignals::install()?;
        let mut egress = self.egress.read()?;
        egress.allowed_to_customers = match self.allow_customer_egress {
            None if self.test_mode => egress.allowed.clone(),
            given => given.unwrap_or_default(),
        };
        // Bind before making the first key. It is shown only once, so a start that fails must not make it.
        let listener = bind(&self.listen)
            .await
            .with_context(|| format!("cannot listen on {} (--listen)", self.listen))?;
        let address = listener.local_addr()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let public_url = self.public_url.map_or_else(|| default_url(scheme, address), Ok)?;
        let opened = database.serve(given_master_key().as_deref()).await?;
        let world = system_world(opened, egress, &public_url, budget);
        let world = World { telemetry, ..world };
        let new_key = ensure_admin_key(&world).await?;

        let greeting =
            greeting(&format!("{scheme}://{address}"), &public_url, &database, new_key.as_deref());
        if wanted_connections.is_some_and(|wanted| max_connections < wanted) {
            tracing::warn!("the limit on open files lowers --max-connections to {max_connections}");
        }
        settings.max_connections = settings.max_connections.min(max_connections);
        if settings.service.test_mode {
            tracing::warn!(
                "TEST MODE IS ON: fixtures and test seams are open to every key. Do not use it in production."
            );
        }
        if let Some(tls) = &tls {
            reload_on_hangup(Arc::clone(tls), &world.tasks)?;
        }
        let app = App::start(world.clone(), settings);
        let _ = say(greeting);
        let router = router(&app);
        tokio::select! {
            () = throughline_server::serve(listener, app, router, tls) => {}
            () = drain_on_signal(signals, &world.tasks, self.shutdown_timeout) => {}
        }
        world.stop().await;
        if let Some(exporter) = exporter {
            exporter.finish().await;
        }
        Ok(())
    }
}

/// Waits for a signal to stop, and then for the work under way. A second signal ends that wait.
async fn drain_on_signal(mut signals: ShutdownSignals, tasks: &Tasks, timeout: Duration) {
    signals.next().await;
    let is_drained = tokio::select! {
        drained = tokio::time::timeout(timeout, tasks.drain()) => drained.is_ok(),
        () = signals.next() => false,
    };
    if !is_drained {
        tracing::warn!(
            "stopping with work under way; its calls and deliveries will be made again (--shutdown-timeout)"
        );
    }
}

async fn bind(address: &str) -> std::io::Result<TcpListener> {
    /// Enough for a burst of clients that all reconnect after a restart.
    const BACKLOG: u32 = 4096;
    let addresses = tokio::net::lookup_host(address).await?;
    let address =
        addresses.min_by_key(SocketAddr::is_ipv6).ok_or(std::io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn default_url(scheme: &str, address: SocketAddr) -> Result<Url, url::ParseError> {
    match address.ip().is_unspecified() {
        true => Url::parse(&format!("{scheme}://localhost:{}", address.port())),
        false => Url::parse(&format!("{scheme}://{address}")),
    }
}

/// Returns a key only if it was made here, in which case this is the one chance to show it.
async fn ensure_admin_key(world: &World) -> Result<Option<String>> {
    let store = &*world.store;
    let Some(given) = variable(API_KEY_VARIABLE) else {
        let secret = keys::new_secret(&world.random);
        return Ok(add_first_key(store, &secret).await?.then_some(secret));
    };
    ensure!(
        given.bytes().all(|byte| byte.is_ascii_graphic()),
        "{API_KEY_VARIABLE} must be ASCII, with no spaces"
    );
    match store.key_by_hash(keys::hash(&given)).await? {
        None => {
            let added = add_key(store, DEFAULT_TENANT, KeyRequest::admin(), &given, true).await;
            // A node that starts at the same moment may have added it.
            if store.key_by_hash(keys::hash(&given)).await?.is_none() {
                added?;
            }
        }
        Some(key) if key.is_live(world.clock.now()) => {}
        Some(_) => tracing::warn!(
            "the key in {API_KEY_VARIABLE} was revoked or has expired, and stays so; set a new one"
        ),
    }
    Ok(None)
}

fn greeting(address: &str, url: &Url, database: &Database, new_key: Option<&str>) -> String {
    let url = url.as_str().trim_end_matches('/');
    let storage = match database {
        Database::Memory => "in memory, and lost when it stops".to_owned(),
        Database::File(_) | Database::Postgres(_) => format!("in {database}"),
    };
    let key = new_key.map_or_else(String::new, |key| {
        format!(
            "This is the admin key. It is not shown again:\n\n  export {API_KEY_VARIABLE}={key}\n\n"
        )
    });
    format!(
        r#"Throughline is listening on {address}
Its data is {storage}.

{key}The console is at {url}/console

Next, register a workflow and run it:

  curl -X PUT {url}/api/workflows/hello -H "Authorization: Bearer ${API_KEY_VARIABLE}" \
    -d 'steps: {{greet: {{type: set, values: {{text: Hello}}}}}}'
  curl -X POST {url}/api/workflows/hello/run -H "Authorization: Bearer ${API_KEY_VARIABLE}"
"#
    )
}
