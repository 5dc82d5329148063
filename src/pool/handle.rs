//! Steering and watching a pool.

use alloc::{sync::Arc, vec::Vec};
use core::{fmt, time::Duration};

use super::builder::checked_sizes;
use super::policy::Policy;
use crate::core::{Core, RunState};
use crate::error::{ConfigError, WaitError};
use crate::platform::Platform;
use crate::stats::Stats;
use crate::task::{Job, Origin};

/// A way to use a pool from anywhere, its own tasks included. It does not keep the pool running.
///
/// The setters reach idle workers and blocked submitters, and start workers for waiting tasks
/// where the new settings allow.
pub struct PoolHandle<P: Platform>(Arc<Shared<P>>);

/// Behind one pointer, so that a task which holds a handle is still a small one.
struct Shared<P: Platform> {
    core: Arc<Core<P>>,
    policy: Policy,
}

impl<P: Platform> PoolHandle<P> {
    pub(super) fn new(core: Core<P>, policy: Policy) -> Self {
        Self(Arc::new(Shared {
            core: Arc::new(core),
            policy,
        }))
    }

    #[inline]
    pub(crate) fn core(&self) -> &Arc<Core<P>> {
        &self.0.core
    }

    #[inline]
    pub(super) fn policy(&self) -> &Policy {
        &self.0.policy
    }

    /// Another handle to this pool.
    pub fn handle(&self) -> Self {
        Self(self.0.clone())
    }

    /// Starts the core workers ahead of their first tasks, and tells how many this call started.
    pub fn prestart(&self) -> usize {
        self.core().prestart()
    }

    /// Sets the core size and max. Workers above the new max leave when their tasks end.
    ///
    /// # Errors
    /// If no pool can have these sizes. Nothing changes then.
    pub fn resize(&self, core: usize, max: usize) -> Result<(), ConfigError> {
        let sizes = checked_sizes(core, max)?;
        self.core()
            .configure(|settings| (settings.core, settings.max) = sizes);
        Ok(())
    }

    /// Sets the keep-alive, which runs from when each worker went idle.
    pub fn set_keep_alive(&self, keep_alive: Duration) {
        self.core()
            .configure(|settings| settings.keep_alive = keep_alive);
    }

    /// Sets whether keep-alive applies to core workers too.
    pub fn set_allow_core_timeout(&self, allow: bool) {
        self.core()
            .configure(|settings| settings.allow_core_timeout = allow);
    }

    /// Sets how many tasks may wait; `None` is no bound. Lowering it drops nothing.
    pub fn set_queue_capacity(&self, capacity: Option<usize>) {
        self.core()
            .configure(|settings| settings.capacity = capacity);
    }

    /// The pool's counters, all from one moment.
    pub fn stats(&self) -> Stats {
        self.core().stats()
    }

    /// Where the pool is in its life.
    pub fn state(&self) -> RunState {
        self.core().state()
    }

    /// Waits until no accepted task is unfinished. The pool stays open.
    ///
    /// Once it succeeds, the handle of each task that the pool ran is resolved. A handle resolves
    /// just before its task counts as finished here, so a wait of zero may fail right after `join`.
    ///
    /// # Errors
    /// After `timeout`, or at once on one of the pool's own workers or hooks.
    pub fn wait_idle(&self, timeout: Duration) -> Result<(), WaitError> {
        self.core().wait_idle(timeout)
    }

    /// Refuses new tasks, and lets running and queued ones finish. It does not wait for them.
    pub fn shutdown(&self) {
        self.core().shutdown();
    }

    /// Refuses new tasks, interrupts the running ones, and gives back the queued ones in the order
    /// in which they would have run.
    ///
    /// Run or drop the jobs before you wait for the pool or drop it: a running task that joins one
    /// of them waits until then.
    pub fn shutdown_now(&self) -> Vec<Job> {
        let queued = self.core().shutdown_now();
        queued.map(|task| Job::new(task, Origin::Stopped)).collect()
    }

    /// Waits until the pool has terminated and all its threads have exited. The time-out does not
    /// bound the threads' thread-local destructors.
    ///
    /// # Errors
    /// After `timeout`, or at once on one of the pool's own workers or hooks.
    pub fn await_termination(&self, timeout: Duration) -> Result<(), WaitError> {
        self.core().await_termination(timeout)
    }

    pub(super) fn describe(&self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(name)
            .field("state", &self.state())
            .field("stats", &self.stats())
            .finish()
    }
}

impl<P: Platform> Clone for PoolHandle<P> {
    fn clone(&self) -> Self {
        self.handle()
    }
}

impl<P: Platform> fmt::Debug for PoolHandle<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.describe("PoolHandle", f)
    }
}
