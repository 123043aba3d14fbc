//! What every handler shares.

use std::sync::Arc;

use axum::http::HeaderValue;
use throughline_feed::{Feed, World};
use throughline_protocol::eep::Publisher;
use throughline_runtime::Runtime;
use url::{Position, Url};

use crate::idempotency::Claims;
use crate::openwop::Holds;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Where clients reach this host: the base of links and DIDs.
    pub public_url: Url,
    /// The origins whose pages may call the API; `*` for any.
    pub cors_origins: Vec<HeaderValue>,
    /// Loads the conformance fixtures and mounts the seams.
    pub test_mode: bool,
}

pub struct App {
    pub(crate) settings: Settings,
    pub(crate) world: World,
    pub(crate) feed: Feed,
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) publisher: Publisher,
    pub(crate) claims: Claims,
    pub(crate) holds: Holds,
}

impl App {
    /// Starts the feed and the runtime on the world's store.
    pub fn start(world: World, settings: Settings) -> Arc<Self> {
        let authority = &settings.public_url[Position::BeforeHost..Position::AfterPort];
        Arc::new(Self {
            publisher: Publisher::new(authority),
            feed: Feed::start(&world),
            runtime: Runtime::start(&world, settings.test_mode),
            claims: Claims::default(),
            holds: Holds::default(),
            settings,
            world,
        })
    }

    /// The public URL, without a slash at its end.
    pub(crate) fn base_url(&self) -> &str {
        self.settings.public_url[..Position::AfterPath].trim_end_matches('/')
    }

    /// What comes before a route's path in a link that stays on the request's origin.
    pub(crate) fn base_path(&self) -> &str {
        self.settings.public_url.path().trim_end_matches('/')
    }
}
