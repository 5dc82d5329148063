//! The one value that keeps a pool running.

use core::{fmt, ops::Deref, time::Duration};

use super::{Builder, PoolHandle};
use crate::platform::{Platform, Word};

/// A thread pool. It has all the methods of [`PoolHandle`].
///
/// Dropping it refuses outsiders, and waits for the accepted tasks, for those that they submit, and
/// for the threads. So returning from `main` loses no task. A task that resubmits itself for ever
/// must watch [`state`](PoolHandle::state), unless [`shutdown`](PoolHandle::shutdown) comes first.
///
/// The drop does not wait while panicking, on the pool's own workers or hooks, or after
/// [`shutdown_within`](PoolHandle::shutdown_within) has given up. Windows cannot join threads in a
/// thread-local's destructor, so [`detach`](Self::detach) it there.
///
/// A pool has one owner. Share it through an `Arc`, or pass a [`handle`](PoolHandle::handle):
///
/// ```compile_fail,E0277
/// let pool = threadwell::ThreadPool::new(1);
/// let other = pool.clone();
/// ```
pub struct ThreadPool<P: Platform> {
    handle: PoolHandle<P>,
}

pub(super) enum OnDrop {
    Wait,
    Leave,
}

/// Nothing implements it.
#[diagnostic::on_unimplemented(
    message = "a `ThreadPool` has one owner, and cannot be cloned",
    note = "`pool.handle()` gives a handle that does not keep the pool running, and `Arc::new(pool)` shares the pool itself"
)]
pub trait CloneThreadPool {}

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
        Self { handle }
    }

    /// Drops the pool without waiting. Its tasks, and those that they submit, finish in the
    /// background.
    pub fn detach(self) {
        self.on_drop().store(OnDrop::Leave as u32);
    }

    /// Keeps `pool.clone()` from reaching the handle's `clone` through `Deref`.
    #[doc(hidden)]
    #[allow(clippy::should_implement_trait)]
    pub fn clone(&self) -> PoolHandle<P>
    where
        P: CloneThreadPool,
    {
        self.handle()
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
        self.core().drain();
        if self.on_drop().load() == OnDrop::Wait as u32 && !P::panicking() {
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
