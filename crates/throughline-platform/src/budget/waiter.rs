//! A place in a pool's queue, for a task that has other things to attend to while it waits.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::{Permit, Pool, Share};

/// Its owner learns a size only by reading. Refused a permit, it drops what it has read, and reads
/// it again once the permit is [granted](Claimant::granted).
pub struct PermitWaiter {
    pool: Pool,
    state: Mutex<State>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    Waiting(BoxFuture<'static, Permit>),
    Granted(Permit),
}

impl PermitWaiter {
    pub fn new(pool: &Pool) -> Self {
        Self { pool: pool.clone(), state: Mutex::default() }
    }

    /// A permit at once, or else a place in the queue.
    pub fn claim(&mut self, share: Share, bytes: usize) -> Option<Permit> {
        match std::mem::take(self.state.get_mut()) {
            waiting @ State::Waiting(_) => {
                *self.state.get_mut() = waiting;
                return None;
            }
            State::Granted(mut permit) if permit.bytes() >= bytes => {
                if permit.bytes() > bytes {
                    permit.resize(bytes);
                }
                return Some(permit);
            }
            State::Granted(too_small) => drop(too_small),
            State::Idle => {}
        }
        self.pool.try_take(share, bytes).or_else(|| {
            let pool = self.pool.clone();
            let mut taking = async move { pool.take(share, bytes).await }.boxed();
            let permit = (&mut taking).now_or_never();
            if permit.is_none() {
                *self.state.get_mut() = State::Waiting(taking);
            }
            permit
        })
    }

    /// It is still waiting until [`PermitWaiter::granted`] has returned.
    pub fn is_waiting(&self) -> bool {
        matches!(*self.state.lock(), State::Waiting(_))
    }

    /// Waits until it is not waiting. Dropping the future loses neither the place nor the permit.
    pub async fn granted(&self) {
        poll_fn(|context| {
            let mut state = self.state.lock();
            if let State::Waiting(taking) = &mut *state {
                *state = State::Granted(std::task::ready!(taking.poll_unpin(context)));
            }
            Poll::Ready(())
        })
        .await;
    }

    /// Gives up its place, or what it was granted.
    pub fn cancel(&mut self) {
        *self.state.get_mut() = State::Idle;
    }

    /// Gives back a permit that was granted and has not been claimed.
    pub fn release_unclaimed(&mut self) {
        if !self.is_waiting() {
            self.cancel();
        }
    }
}
