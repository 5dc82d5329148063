//! The one value that keeps a pool running.

use core::{fmt, ops::Deref, time::Duration};

use super::{Builder, PoolHandle};
use crate::platform::Platform;

/// A thread pool. It has all the methods of [`PoolHandle`].
///
/// Dropping it shuts it down, and waits for the accepted tasks and for the threads, so returning
/// from `main` loses no task. It does not wait while panicking, nor on its own workers or hooks.
/// Windows cannot join threads in a thread-local's destructor, so [`detach`](Self::detach) it there.
pub struct ThreadPool<P: Platform> {
    handle: PoolHandle<P>,
    on_drop: OnDrop,
}

#[derive(PartialEq, Eq)]
enum OnDrop {
    Wait,
    Leave,
}

impl<P: Platform> ThreadPool<P> {
    /// A pool of `threads` workers, with an unbounded queue.
    ///
    /// # Panics
    /// If `threads` is 0, or 2<sup>29</sup> or more.
    #[track_caller]
    pub fn new(threads: usize) -> Self {
        match Self::builder()
            .core_threads(threads)
            .max_threads(threads)
            .build()
        {
            Ok(pool) => pool,
            Err(error) => panic!("{error}"),
        }
    }

    /// Starts to configure a pool.
    pub fn builder() -> Builder<P> {
        Builder::default()
    }

    pub(super) fn owning(handle: PoolHandle<P>) -> Self {
        Self {
            handle,
            on_drop: OnDrop::Wait,
        }
    }

    /// Shuts the pool down and leaves the accepted tasks to finish in the background.
    pub fn detach(mut self) {
        self.on_drop = OnDrop::Leave;
    }
}

impl<P: Platform> Deref for ThreadPool<P> {
    type Target = PoolHandle<P>;

    fn deref(&self) -> &PoolHandle<P> {
        &self.handle
    }
}

impl<P: Platform> Drop for ThreadPool<P> {
    fn drop(&mut self) {
        self.shutdown();
        if self.on_drop == OnDrop::Wait && !P::panicking() {
            // The only error is `OwnWorker`, where G10 says not to wait.
            let _ = self.await_termination(Duration::MAX);
        }
    }
}

impl<P: Platform> fmt::Debug for ThreadPool<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handle.describe("ThreadPool", f)
    }
}
