//! What every handler shares.

use std::sync::{Arc, OnceLock};

use axum::http::HeaderValue;
use throughline_platform::World;
use throughline_service::Service;

use crate::load::Load;

#[derive(Clone, Debug)]
pub struct Settings {
    pub service: throughline_service::Settings,
    /// The origins whose pages may call the API; `*` for any.
    pub cors_origins: Vec<HeaderValue>,
    /// How many requests a tenant may have under way before more are shed.
    pub max_requests: u32,
    /// How many connections may be open before more are refused.
    pub max_connections: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            service: throughline_service::Settings::default(),
            cors_origins: Vec::new(),
            // Several times what the store takes in one batch, so a burst that it can absorb is not shed.
            max_requests: 4096,
            max_connections: 50_000,
        }
    }
}

/// The service, and the state that only serving it over HTTP needs.
pub struct App {
    pub service: Arc<Service>,
    pub(crate) settings: Settings,
    pub(crate) load: Load,
    /// The text of `/openapi.json`, built when it is first asked for.
    pub(crate) openapi: OnceLock<Result<String, String>>,
}

impl App {
    pub fn start(world: World, settings: Settings) -> Arc<Self> {
        Arc::new(Self {
            service: Service::start(world, settings.service.clone()),
            load: Load::default(),
            openapi: OnceLock::new(),
            settings,
        })
    }
}
