//! Waiting for the whole pool without blocking a thread.

use alloc::sync::Arc;
use core::task::{Context, Poll};
use core::{fmt, pin::Pin};

use super::{PoolHandle, host::PoolCore};
use crate::core::Event;
use crate::platform::{Platform, RunState};
use crate::sync::WaiterKey;

/// The future of [`PoolHandle::idle`] or [`PoolHandle::terminated`]. It borrows nothing, and does
/// not keep the pool running.
#[must_use = "this waits for nothing until it is awaited"]
pub struct PoolWait<P: Platform> {
    core: Arc<PoolCore<P>>,
    event: Event,
    reached: fn(&PoolCore<P>) -> bool,
    key: Option<WaiterKey>,
}

impl<P: Platform> PoolHandle<P> {
    /// [`wait_idle`](Self::wait_idle) as a future: it is ready when a poll finds no accepted task
    /// unfinished. A task that blocks on it waits for itself.
    pub fn idle(&self) -> PoolWait<P> {
        self.wait_for(Event::Idle, PoolCore::is_idle)
    }

    /// A future that is ready once the pool has terminated: every task and every hook is done. It
    /// does not shut the pool down, and unlike [`await_termination`](Self::await_termination) it
    /// joins no thread, so their thread-local destructors may still be running.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let pool = threadwell::ThreadPool::new(2);
    /// let terminated = pool.terminated();
    /// pool.detach(); // A drop would block this thread.
    /// terminated.await;
    /// # });
    /// ```
    pub fn terminated(&self) -> PoolWait<P> {
        self.wait_for(Event::Terminated, |core| {
            core.state() == RunState::Terminated
        })
    }

    fn wait_for(&self, event: Event, reached: fn(&PoolCore<P>) -> bool) -> PoolWait<P> {
        PoolWait {
            core: self.core().clone(),
            event,
            reached,
            key: None,
        }
    }
}

impl<P: Platform> PoolWait<P> {
    fn unsubscribe(&mut self) {
        if self.key.is_some() {
            self.core.subscribe(self.event, &mut self.key, None);
        }
    }
}

impl<P: Platform> Future for PoolWait<P> {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let this = self.get_mut();
        // It subscribes before it looks, so no event falls in between.
        let waker = Some(context.waker());
        this.core.subscribe(this.event, &mut this.key, waker);
        if !(this.reached)(&this.core) {
            return Poll::Pending;
        }
        this.unsubscribe();
        Poll::Ready(())
    }
}

impl<P: Platform> Drop for PoolWait<P> {
    fn drop(&mut self) {
        self.unsubscribe();
    }
}

impl<P: Platform> fmt::Debug for PoolWait<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PoolWait").finish_non_exhaustive()
    }
}
