//! Moves CPU-heavy work off the async threads, which serve requests.

use std::num::NonZero;

use throughline_store::StoreError;
use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::Semaphore;

/// Folding, deciding on or searching this much takes about half a millisecond.
const LARGE_BYTES: usize = 256 << 10;

/// Runs `work` on a blocking thread. A single-threaded runtime runs it inline, which keeps the
/// simulation deterministic.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, StoreError> {
    if Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread {
        return Ok(work());
    }
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| StoreError::Unavailable(format!("the host's own work broke off: {error}")))
}

/// Limits heavy work to one thread for each core, so that large runs cannot crowd out small ones.
pub(crate) struct BlockingPool(Semaphore);

impl BlockingPool {
    pub fn new() -> Self {
        Self(Semaphore::new(std::thread::available_parallelism().map_or(2, NonZero::get)))
    }

    /// Runs `work`, which processes about `bytes`. Small work runs inline.
    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, StoreError> {
        if bytes < LARGE_BYTES {
            return Ok(work());
        }
        Box::pin(async {
            let _thread = self.0.acquire().await;
            run_blocking(work).await
        })
        .await
    }
}
