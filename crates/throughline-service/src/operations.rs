//! A host's readiness and metrics.

use throughline_platform::telemetry::metrics::Scrape;
use throughline_protocol::api::operations::{GetMetrics, Ready};
use throughline_protocol::{ApiError, ErrorCode};

use crate::throttle::{Peer, Target};
use crate::{Caller, DEFAULT_TENANT, Service, keys, stopping};

impl Service {
    /// Succeeds if the host is not stopping and its database takes writes.
    pub async fn readiness(&self) -> Result<Ready, ApiError> {
        if self.world.tasks.is_draining() {
            return Err(stopping());
        }
        self.world.store.check_writable().await?;
        Ok(Ready::Ready)
    }

    /// The counts are of all tenants together, so only an admin of the operator's tenant sees them.
    pub fn metrics(&self, caller: &Caller) -> Result<Scrape<'_>, ApiError> {
        caller.authorize::<GetMetrics>()?;
        if &*caller.tenant().name != DEFAULT_TENANT {
            let message = "metrics are for THROUGHLINE_METRICS_TOKEN, and admins of `default`";
            return Err(ApiError::new(ErrorCode::Forbidden, message));
        }
        Ok(self.scrape())
    }

    /// The metrics, if `token` is the metrics token. This needs no database, so it works in an outage.
    pub async fn metrics_for_token(&self, peer: Peer, token: Option<&str>) -> Option<Scrape<'_>> {
        let token = token?;
        self.attempt(peer, Target::Key).before_checking(token.len()).await;
        (self.settings.metrics_token? == keys::hash(token)).then(|| self.scrape())
    }

    fn scrape(&self) -> Scrape<'_> {
        let world = &self.world;
        let (mut page, backlog) =
            (world.telemetry.metrics.scrape(&world.budget), self.webhooks.lag());
        let age = backlog.oldest.map(|oldest| world.clock.now().since(oldest)).unwrap_or_default();
        page.gauge(
            "backlog_age_seconds",
            "The age of the oldest event that an active subscription waits for",
            age.as_secs_f64(),
        );
        page.gauge("subscriptions", "Subscriptions that this node holds", backlog.workers);
        page.gauge("subscriptions_paused", "Those of them that are paused", backlog.paused);
        page.gauge(
            "request_body_bytes",
            "What the large bodies under way hold",
            world.budget.requests.usage().used,
        );
        let (queues, since) = self.runtime.call_queues();
        let waited = since.map(|since| world.clock.now().since(since)).unwrap_or_default();
        page.gauge("call_queues", "Origins for which calls wait in the database", queues);
        page.gauge(
            "call_queue_age_seconds",
            "How long the foremost such call has waited",
            waited.as_secs_f64(),
        );
        page
    }
}
