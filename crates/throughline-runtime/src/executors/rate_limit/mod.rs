//! Enforces `rate_limit` across a tenant's runs and nodes.

mod schedule;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use throughline_engine::steps::api::{Rate, RateLimit};
use throughline_platform::World;
use throughline_protocol::Failure;
use throughline_store::{Digest, StoreError, Tenant, TenantKey, digest};
use tokio::sync::oneshot;

pub(crate) use self::schedule::Turn;
use self::schedule::{Schedule, Verdict};
use super::shared::Shared;
use super::store_failure;

type Key = (TenantKey, Digest);

struct Ask {
    rate: Rate,
    turn: Turn,
    answer: oneshot::Sender<Result<Verdict, StoreError>>,
}

/// Each key that is in use has one task, which answers all its waiting calls with one commit.
#[derive(Clone, Default)]
pub(crate) struct RateLimits(Arc<Mutex<BTreeMap<Key, Vec<Ask>>>>);

impl RateLimits {
    /// Returns when a request may be sent. If that is not soon, it fails with the time to wait.
    pub(super) async fn wait_for_turn(
        &self,
        world: &World,
        tenant: &Tenant,
        limit: &RateLimit,
        turn: Turn,
    ) -> Result<(), Failure> {
        let key = (tenant.key, digest(&[b"rate limit", limit.key.as_bytes()]));
        let (answer, answered) = oneshot::channel();
        let ask = Ask { rate: limit.rate, turn, answer };
        match self.0.lock().entry(key) {
            Entry::Occupied(asks) => asks.into_mut().push(ask),
            Entry::Vacant(place) => {
                place.insert(vec![ask]);
                world.tasks.spawn(self.clone().serve(key, Shared::new(world, tenant, key.1)));
            }
        }
        let stopped = || Err(StoreError::Unavailable("the host is stopping".to_owned()));
        let verdict = answered.await.unwrap_or_else(|_| stopped());
        match verdict.map_err(|error| store_failure("the rate limit could not be read", &error))? {
            Verdict::SendAt(time) => world.clock.sleep_until(time, Duration::MAX).await,
            Verdict::AskAgainAt(time) => {
                return Err(limit.postponement(time.since(world.clock.now())));
            }
        }
        Ok(())
    }

    async fn serve(self, key: Key, schedule: Shared<Schedule>) {
        while let Some(asks) = self.take_asks(key) {
            let verdicts = schedule.update(|schedule, now| {
                Vec::from_iter(asks.iter().map(|ask| schedule.ask(ask.rate, ask.turn, now)))
            });
            let verdicts = verdicts.await;
            for (index, ask) in asks.into_iter().enumerate() {
                let _ =
                    ask.answer.send(verdicts.as_ref().map(|all| all[index]).map_err(Clone::clone));
            }
        }
    }

    /// If there are none, the key is removed and its task must end.
    fn take_asks(&self, key: Key) -> Option<Vec<Ask>> {
        let mut keys = self.0.lock();
        let asks = keys.remove(&key).filter(|asks| !asks.is_empty())?;
        keys.insert(key, Vec::new());
        Some(asks)
    }
}
