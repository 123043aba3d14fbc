//! Recovers the runs whose calls died with their process, and handles signals from other nodes.

use std::sync::{Arc, Weak};

use throughline_store::Signal;
use tokio::sync::{Mutex, Notify, broadcast};

use super::{Cause, Cursor, POLL};
use crate::Runtime;
use crate::driver::Driver;

pub(crate) fn start(runtime: &Arc<Runtime>) {
    let (tasks, rescan) = (&runtime.world.tasks, Arc::new(Notify::new()));
    if let Some(cluster) = runtime.world.store.cluster() {
        // The receiver outlives a restart, so that no signal is lost in the pause.
        let signals = Arc::new(Mutex::new(cluster.signals()));
        let state = (Arc::clone(runtime), signals, Arc::clone(&rescan));
        tasks.supervise("other nodes' signals", state, handle_signals);
    }
    tasks.supervise("recovery", (Arc::clone(runtime), rescan), recover_loop);
}

type Signals = Arc<Mutex<broadcast::Receiver<Signal>>>;

async fn handle_signals((runtime, signals, rescan): (Arc<Runtime>, Signals, Arc<Notify>)) {
    let mut signals = signals.lock().await;
    while let Some(signal) = Signal::next(&mut signals).await {
        match signal {
            Signal::Run(tenant, id) => Driver::of(&runtime, &tenant, &id).tick_later(),
            Signal::Resync => {
                let drivers: Vec<_> = runtime.drivers.lock().values().cloned().collect();
                drivers.iter().filter_map(Weak::upgrade).for_each(|driver| driver.tick_later());
            }
            Signal::LookForWork => rescan.notify_one(),
            Signal::Subscription(..) => {}
        }
    }
}

/// Wakes the abandoned runs that had a call in flight. A waiting run needs no recovery, and stays
/// on disk until its wait ends.
async fn recover_loop((runtime, rescan): (Arc<Runtime>, Arc<Notify>)) {
    let mut after = Cursor::default();
    loop {
        match Cause::Recovery.page(&runtime, after).await {
            Ok((rows, Some(end))) => {
                runtime.wake_rows(&rows, Cause::Recovery);
                after = end;
            }
            Ok((_, None)) => {
                after = Cursor::default();
                rescan.notified().await;
            }
            Err(error) => {
                tracing::warn!("recovery will be tried again: {error}");
                tokio::time::sleep(POLL).await;
            }
        }
    }
}
