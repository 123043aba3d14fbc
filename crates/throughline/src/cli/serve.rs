//! `throughline serve`

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use http::HeaderValue;
use throughline_feed::World;
use throughline_runtime::executors::script::Scripts;
use throughline_server::keys::{self, KeyRequest};
use throughline_server::{App, Settings};
use tokio::net::{TcpListener, TcpSocket};
use url::Url;

use super::delivery_flags::DeliveryFlags;
use super::terminal::say;
use super::{DatabaseFlag, EgressFlag, given_master_key};
use crate::database::Database;
use crate::host::{DEFAULT_TENANT, add_first_key, add_key, open_world, web_url};

const API_KEY_VARIABLE: &str = "THROUGHLINE_API_KEY";

#[derive(clap::Args)]
#[command(
    after_help = "THROUGHLINE_API_KEY sets the key named admin, and THROUGHLINE_MASTER_KEY the key \
                        that signs tokens and encrypts secrets. Both are made on the first start if not set, except that \
                        PostgreSQL requires the second."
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
    egress: EgressFlag,
    /// An origin whose pages may call the API, or * for any; repeatable
    #[arg(long, env = "THROUGHLINE_CORS_ORIGIN", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    cors_origin: Vec<HeaderValue>,
    #[command(flatten)]
    delivery: DeliveryFlags,
    /// Load the conformance fixtures, mount the test seams and lift the protocols' floors; never for production
    #[arg(long, env = "THROUGHLINE_TEST_MODE", value_parser = BoolishValueParser::new())]
    test_mode: bool,
}

/// An origin as a browser spells it, however it was typed.
fn origin(text: &str) -> Result<HeaderValue, &'static str> {
    if text.trim() == "*" {
        return Ok(HeaderValue::from_static("*"));
    }
    web_url(text)?.origin().ascii_serialization().try_into().map_err(|_| "expected an origin")
}

impl Serve {
    pub async fn execute(self) -> Result<()> {
        let database = self.database.parse()?;
        let settings = Settings {
            cors_origins: self.cors_origin,
            scripts: Scripts::in_own_workers()?,
            test_mode: self.test_mode,
            ..self.delivery.into()
        };
        settings.check().map_err(anyhow::Error::msg)?;
        // Every stream and call holds a descriptor, and the usual soft limit is only 1,024.
        let _ = rlimit::increase_nofile_limit(1 << 20);
        let stop = stop_signal()?;
        // The port comes first, so that a start which fails cannot use up the key shown only once.
        let listener = bind(&self.listen)
            .await
            .with_context(|| format!("cannot listen on {} (--listen)", self.listen))?;
        let address = listener.local_addr()?;
        let public_url = self.public_url.map_or_else(|| default_url(address), Ok)?;
        let master_key = given_master_key();
        let world =
            open_world(&database, master_key.as_deref(), self.egress.allow_egress, &public_url)
                .await?;
        let new_key = ensure_admin_key(&world).await?;

        let greeting = greeting(address, &public_url, &database, new_key.as_deref());
        if settings.test_mode {
            tracing::warn!(
                "TEST MODE IS ON: fixtures and test seams are open to every key. Do not use it in production."
            );
        }
        let router = throughline_server::router(&App::start(world.clone(), settings));
        let _ = say(greeting);
        tokio::select! {
            () = throughline_server::serve(listener, router, &world.tasks) => {}
            () = stop => {}
        }
        world.stop().await;
        Ok(())
    }
}

async fn bind(address: &str) -> std::io::Result<TcpListener> {
    /// Room for a burst of clients that all reconnect after a restart.
    const BACKLOG: u32 = 4096;
    let addresses = tokio::net::lookup_host(address).await?;
    let address =
        addresses.min_by_key(SocketAddr::is_ipv6).ok_or(std::io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

fn default_url(address: SocketAddr) -> Result<Url, url::ParseError> {
    match address.ip().is_unspecified() {
        true => Url::parse(&format!("http://localhost:{}", address.port())),
        false => Url::parse(&format!("http://{address}")),
    }
}

/// Returns a key only if it was made here, in which case this is the one chance to show it.
async fn ensure_admin_key(world: &World) -> Result<Option<String>> {
    let store = &*world.store;
    let given = std::env::var(API_KEY_VARIABLE).unwrap_or_default().trim().to_owned();
    if given.is_empty() {
        let secret = keys::new_secret(&world.random);
        return Ok(add_first_key(store, &secret).await?.then_some(secret));
    }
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

fn greeting(address: SocketAddr, url: &Url, database: &Database, new_key: Option<&str>) -> String {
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
        r#"Throughline is listening on http://{address}
Its data is {storage}.

{key}Next, register a workflow and run it:

  curl -X PUT {url}/api/workflows/hello -H "Authorization: Bearer ${API_KEY_VARIABLE}" \
    -d 'steps: {{greet: {{type: set, values: {{text: Hello}}}}}}'
  curl -X POST {url}/api/workflows/hello/run -H "Authorization: Bearer ${API_KEY_VARIABLE}"
"#
    )
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
