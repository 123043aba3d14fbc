//! Cluster membership: this node's lease, and the signals and notifications that it gets from other
//! nodes.
//!
//! A signal for one node is a row in the table `nudges`, which that node's next heartbeat takes. A
//! notification only makes the heartbeat come sooner.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::{StreamExt, stream};
use throughline_protocol::{Position, SubscriptionId};
use tokio::sync::{Notify, broadcast};
use tokio::time::{sleep, timeout};
use tokio_postgres::AsyncMessage;
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::database::{CONNECT_TIMEOUT, args};
use super::{Address, PostgresStore, Shared, schema, tls};
use crate::rows::decode;
use crate::{
    Cluster, NodeId, OpenError, OwnedSubscription, Result, Signal, StoreError, Tenant, TenantKey,
    catch_panic,
};

/// A node that has not renewed its lease for this long, by the database's clock, has lost its work.
/// Others look for such work at each heartbeat, so it moves within a lease plus a heartbeat.
pub const LEASE: Duration = Duration::from_secs(6);
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Short enough that a heartbeat on a dead connection can be tried again within the lease.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(2);

/// Takes a lease, and starts the tasks that renew it and listen.
pub(super) async fn join(
    shared: &Arc<Shared>,
    address: &Address,
) -> Result<Vec<AbortOnDropHandle<()>>, OpenError> {
    heartbeat(shared, 0).await?;
    let beat_now = Arc::new(Notify::new());
    let beating = tokio::spawn(keep_beating(Arc::clone(shared), Arc::clone(&beat_now)));
    let (shared, connector) = (Arc::clone(shared), tls::connector(address)?);
    let listening = tokio::spawn(keep_listening(shared, address.clone(), connector, beat_now));
    Ok([beating, listening].map(AbortOnDropHandle::new).into())
}

async fn keep_beating(shared: Arc<Shared>, beat_now: Arc<Notify>) {
    let mut had_failed = false;
    for number in 1.. {
        let _ = timeout(HEARTBEAT, beat_now.notified()).await;
        match catch_panic("a heartbeat", heartbeat(&shared, number)).await.flatten() {
            Ok(mut signals) => {
                // A heartbeat whose reply was lost may have consumed signals.
                if std::mem::take(&mut had_failed) {
                    tracing::info!("the database is back");
                    signals.push(Signal::Resync);
                }
                for signal in signals.into_iter().chain([Signal::LookForWork]) {
                    let _ = shared.signals.send(signal);
                }
            }
            Err(error) if !std::mem::replace(&mut had_failed, true) => tracing::warn!("{error}"),
            Err(_) => {}
        }
        // Limits the rate of heartbeats, however many notifications ask for one.
        sleep(Duration::from_millis(10)).await;
    }
}

async fn heartbeat(shared: &Shared, number: i64) -> Result<Vec<Signal>> {
    let sql = "SELECT DISTINCT kind, tenant, coalesce((SELECT name FROM throughline.tenants WHERE key = n.tenant), ''), key, salt
               FROM throughline.heartbeat($1, $2, $3, $4) n";
    let (database, millis) = (&shared.database, LEASE.as_millis() as i64);
    let args = args![database.id, number, millis, schema::id()];
    let rows = database.run_reserved(sql, args, HEARTBEAT_TIMEOUT).await?;
    let signal = |(kind, tenant, key, salt): (String, Tenant, _, _)| match kind.as_str() {
        "run" => Signal::Run(tenant.clone(), tenant.run_id(key, salt)),
        "subscription" => Signal::Subscription(tenant, SubscriptionId { key, salt }),
        _ => Signal::Resync,
    };
    rows.iter().map(|row| decode(row).map(signal)).collect()
}

/// Notifications only shorten waits, so nothing here is retried in a hurry or reported as an error.
async fn keep_listening(
    shared: Arc<Shared>,
    address: Address,
    connector: MakeRustlsConnect,
    beat_now: Arc<Notify>,
) {
    let mut has_logged = false;
    loop {
        let listening = listen(&shared, &address, &connector, &beat_now);
        let pause = match catch_panic("the listener", listening).await {
            Ok(Some(NoNotifications)) => {
                if !std::mem::replace(&mut has_logged, true) {
                    tracing::info!(
                        "notifications do not reach this node, as behind a pooler; it will poll for other nodes' events"
                    );
                }
                Duration::from_secs(60)
            }
            _ => HEARTBEAT,
        };
        sleep(pause).await;
    }
}

struct NoNotifications;

/// Listens until the connection breaks. It first probes a channel of its own, because behind a
/// pooler `LISTEN` would leave some shared connection receiving every notification.
async fn listen(
    shared: &Shared,
    address: &Address,
    connector: &MakeRustlsConnect,
    beat_now: &Notify,
) -> Option<NoNotifications> {
    let (client, mut connection) =
        timeout(CONNECT_TIMEOUT, address.config.connect(connector.clone())).await.ok()?.ok()?;
    let (probe, received) = (format!("throughline_{}", shared.database.id.0), Notify::new());
    let receive = async {
        let mut messages = stream::poll_fn(|context| connection.poll_message(context));
        while let Some(Ok(message)) = messages.next().await {
            match message {
                AsyncMessage::Notification(note) if note.channel() == probe => {
                    received.notify_one()
                }
                AsyncMessage::Notification(note) => {
                    handle_notification(shared, note.payload(), beat_now)
                }
                _ => {}
            }
        }
    };
    let subscribe = async {
        client.batch_execute(&format!("LISTEN {probe}")).await.ok()?;
        shared.database.rows("SELECT pg_notify($1, '')", args![probe.as_str()]).await.ok()?;
        if timeout(HEARTBEAT_TIMEOUT, received.notified()).await.is_err() {
            return Some(NoNotifications);
        }
        // While the server waits to notify a frozen node, it keeps a snapshot that holds back vacuum.
        let sql = format!("SET tcp_user_timeout = {}; LISTEN throughline", LEASE.as_millis());
        client.batch_execute(&sql).await.ok()?;
        std::future::pending().await
    };
    tokio::select! {
        () = receive => None,
        outcome = subscribe => outcome,
    }
}

/// A notification holds the sender's id, `tenant:head` for each log that it extended, and `nudge`
/// if some node may have a signal waiting.
fn handle_notification(shared: &Shared, hint: &str, beat_now: &Notify) {
    let mut words = hint.split(' ');
    if words.next().and_then(|sender| sender.parse().ok()) == Some(shared.database.id.0) {
        return;
    }
    for word in words {
        let head = word
            .split_once(':')
            .and_then(|(tenant, head)| tenant.parse().ok().zip(head.parse().ok()));
        match (head, shared.listener.get()) {
            (Some((tenant, head)), Some(listener)) => {
                listener.advanced(TenantKey(tenant), Position(head))
            }
            (Some(_), None) => {}
            (None, _) => beat_now.notify_one(),
        }
    }
}

#[async_trait]
impl Cluster for PostgresStore {
    fn node(&self) -> NodeId {
        self.db.id
    }

    fn signals(&self) -> broadcast::Receiver<Signal> {
        self.shared.signals.subscribe()
    }

    async fn claim_subscriptions(&self, limit: usize) -> Result<Vec<(Tenant, SubscriptionId)>> {
        let sql = "SELECT tenant, (SELECT name FROM throughline.tenants WHERE key = n.tenant),
                          key, salt FROM throughline.claim_lanes($1, $2, $3) n";
        let args = args![schema::id(), self.db.id, limit];
        let rows = self.db.run_reserved(sql, args, HEARTBEAT_TIMEOUT).await?;
        rows.iter().map(|row| decode(row)).collect()
    }

    async fn owned_subscription(
        &self,
        tenant: &Tenant,
        id: SubscriptionId,
    ) -> Result<Option<OwnedSubscription>> {
        let sql = "SELECT (SELECT revision FROM throughline.subscriptions WHERE key = $2), version
                   FROM throughline.lanes WHERE tenant = $1 AND subscription = $2 AND node = $3";

        self.db.first(sql, args![tenant.key, id.key, self.db.id]).await
    }

    async fn leave(&self) {
        let tasks = std::mem::take(&mut *self.membership.lock());
        for task in tasks {
            task.abort();
            let _ = task.await;
        }
        let sql = "SELECT throughline.leave($1) FROM throughline.require_schema($2)";
        let args = args![self.db.id, schema::id()];
        if let Err(failure) = self.db.run_reserved(sql, args, HEARTBEAT_TIMEOUT).await {
            let error = StoreError::from(failure);
            tracing::warn!("this node's work moves when its lease ends, since {error}");
        }
    }
}
