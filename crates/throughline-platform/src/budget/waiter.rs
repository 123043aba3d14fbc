//! Waits for a permit without blocking, for a task that selects over other work meanwhile.

use std::future::poll_fn;
use std::task::Poll;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::{Permit, Pool, Share};

/// For a reader that learns an item's size only by reading it. If [`PermitWaiter::claim`] has no
/// permit, the reader drops the item, and reads it again once one is
/// [granted](PermitWaiter::granted).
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

    /// Returns a permit if one is available or was granted. Otherwise it joins the queue.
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

    /// True from a failed claim until [`PermitWaiter::granted`] has returned.
    pub fn is_waiting(&self) -> bool {
        matches!(*self.state.lock(), State::Waiting(_))
    }

    /// Waits until the permit is granted. Cancel-safe: dropping the future keeps the place in the
    /// queue.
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

    /// Leaves the queue, or releases a granted permit.
    pub fn cancel(&mut self) {
        *self.state.get_mut() = State::Idle;
    }

    /// Releases a permit that was granted and not claimed. A place in the queue is kept.
    pub fn release_unclaimed(&mut self) {
        if !self.is_waiting() {
            self.cancel();
        }
    }
}
