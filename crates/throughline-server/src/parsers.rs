//! A large body takes milliseconds to read, during which its thread would serve no other request. So
//! it is read on a thread apart, and each tenant has one such thread at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use throughline_protocol::{ApiError, ErrorCode};
use throughline_store::TenantKey;

/// About half a millisecond of work.
const LARGE_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Parsers(Mutex<BTreeMap<TenantKey, Arc<tokio::sync::Mutex<()>>>>);

impl Parsers {
    pub async fn run<T: Send + 'static>(
        &self,
        tenant: TenantKey,
        bytes: usize,
        read: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, ApiError> {
        if bytes < LARGE_BYTES {
            return Ok(read());
        }
        let line = Arc::clone(self.0.lock().entry(tenant).or_default());
        let turn = line.lock_owned().await;
        let reading = tokio::task::spawn_blocking(move || (read(), drop(turn)).0);
        reading
            .await
            .map_err(|_| ApiError::new(ErrorCode::ServiceUnavailable, "the host is stopping"))
    }
}
