//! Signal handling: shutting down, and reloading the TLS certificate.

use std::io;
use std::sync::Arc;

use throughline_platform::world::Tasks;
use throughline_server::Tls;
#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

/// `SIGINT` and `SIGTERM`. Once this is installed, they no longer end the process.
pub struct ShutdownSignals(#[cfg(unix)] [Signal; 2]);

#[cfg(unix)]
impl ShutdownSignals {
    pub fn install() -> io::Result<Self> {
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    pub async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}

#[cfg(not(unix))]
impl ShutdownSignals {
    pub fn install() -> io::Result<Self> {
        Ok(Self())
    }

    pub async fn next(&mut self) {
        let _ = tokio::signal::ctrl_c().await;
    }
}

#[cfg(unix)]
pub fn reload_on_hangup(tls: Arc<Tls>, tasks: &Tasks) -> io::Result<()> {
    let mut hangups = signal(SignalKind::hangup())?;
    tasks.spawn(async move {
        while hangups.recv().await.is_some() {
            match tls.reload() {
                Ok(()) => tracing::info!("the certificate was read again"),
                Err(cause) => tracing::error!("the old certificate stays in use: {cause}"),
            }
        }
    });
    Ok(())
}

#[cfg(not(unix))]
pub fn reload_on_hangup(_: Arc<Tls>, _: &Tasks) -> io::Result<()> {
    Ok(())
}
