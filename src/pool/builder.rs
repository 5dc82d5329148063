//! Configuring a pool.

use alloc::{boxed::Box, vec::Vec};
use core::{fmt, time::Duration};

use super::hooks::{HookLists, Hooks, TerminatedHook};
use super::{Outcome, PoolHandle, Rejected, TaskInfo, ThreadPool, WhenFull};
use super::{host::TaskHost, policy::Policy};
use crate::core::{Core, Growth, Settings};
use crate::platform::{ConfigError, MAX_WORKERS, Platform};
use crate::task::Job;

/// Configures a pool.
///
/// A hook may call the pool, and its panic harms nothing else. Hooks of one kind add up, and run
/// in the order in which they were given.
#[must_use]
pub struct Builder<P: Platform> {
    core: Option<usize>,
    max: Option<usize>,
    keep_alive: Duration,
    allow_core_timeout: bool,
    capacity: Option<usize>,
    growth: Option<Growth>,
    pub(super) policy: Policy,
    hooks: HookLists,
    on_terminated: Vec<TerminatedHook>,
    pub(crate) spawner: P::Spawner,
}

impl<P: Platform> Default for Builder<P> {
    fn default() -> Self {
        Self {
            core: None,
            max: None,
            keep_alive: Duration::from_secs(60),
            allow_core_timeout: false,
            capacity: None,
            growth: None,
            policy: Policy::default(),
            hooks: HookLists::default(),
            on_terminated: Vec::new(),
            spawner: P::Spawner::default(),
        }
    }
}

impl<P: Platform> Builder<P> {
    /// How many workers stay when there is nothing to do. Unset: the CPUs available, at most max.
    pub fn core_threads(mut self, threads: usize) -> Self {
        self.core = Some(threads);
        self
    }

    /// The most workers at once. Unset: the core size, and at least 1.
    pub fn max_threads(mut self, threads: usize) -> Self {
        self.max = Some(threads);
        self
    }

    /// How long a worker above core size waits for a task before it leaves. The default is 60
    /// seconds, and `Duration::MAX` is for ever.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// Whether keep-alive applies to core workers too. The default is false.
    pub fn allow_core_timeout(mut self, allow: bool) -> Self {
        self.allow_core_timeout = allow;
        self
    }

    /// How many tasks may wait. With 0, each task needs a free worker. Unset: no bound.
    ///
    /// Unless [`growth`](Self::growth) is set, a bound puts queueing before growth: the pool goes
    /// past its core size only when the queue is full.
    pub fn queue_capacity(mut self, capacity: usize) -> Self {
        self.capacity = Some(capacity);
        self
    }

    /// Whether a busy pool queues or grows first. Unset: [`Growth::QueueFirst`], but
    /// [`Growth::ThreadsFirst`] while the queue has no bound, since it would never be full.
    pub fn growth(mut self, growth: Growth) -> Self {
        self.growth = Some(growth);
        self
    }

    /// What becomes of a task for which there is no room. The default is [`WhenFull::Reject`].
    pub fn when_full(mut self, when_full: WhenFull) -> Self {
        (self.policy.when_full, self.policy.handler) = (when_full, None);
        self
    }

    /// Gives each task for which there is no room to `handler`, in place of a [`WhenFull`] policy.
    ///
    /// The handler is the submitter's own code: it runs on that thread with no lock held, and its
    /// error or panic is the submission's. It may run the job, keep it, drop it, pass it to another
    /// pool, or [`refuse`](Job::refuse) it. Handlers nest at most 32 deep, and then give `Full`.
    ///
    /// ```
    /// use threadwell::ThreadPool;
    ///
    /// let overflow = ThreadPool::new(1);
    /// let pool = ThreadPool::builder()
    ///     .queue_capacity(0)
    ///     .on_full(move |job| overflow.resubmit(job))
    ///     .build()?;
    /// assert_eq!(pool.submit(|| 42)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_full<F>(mut self, handler: F) -> Self
    where
        F: Fn(Job) -> Result<(), Rejected> + Send + Sync + 'static,
    {
        self.policy.when_full = WhenFull::Reject;
        self.policy.handler = Some(Box::new(handler));
        self
    }

    /// Whether hooks are told each task's queue wait and run time. The default is false, since it
    /// costs four clock readings for each task, and an allocation.
    pub fn time_tasks(mut self, time: bool) -> Self {
        self.policy.time_tasks = time;
        self
    }

    /// The platform's own options for starting threads.
    pub fn spawner(mut self, spawner: P::Spawner) -> Self {
        self.spawner = spawner;
        self
    }

    /// Runs on each worker's thread, before its first task.
    pub fn on_thread_start(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.on_thread_start.push(Box::new(hook));
        self
    }

    /// Runs on each worker's thread, after it has left the pool.
    pub fn on_thread_stop(mut self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        self.hooks.on_thread_stop.push(Box::new(hook));
        self
    }

    /// Runs on the worker before each task.
    pub fn before_task(mut self, hook: impl Fn(&TaskInfo<'_>) + Send + Sync + 'static) -> Self {
        self.hooks.before_task.push(Box::new(hook));
        self
    }

    /// Runs on the worker after each task, before its handle resolves.
    pub fn after_task(mut self, hook: impl Fn(&Outcome<'_>) + Send + Sync + 'static) -> Self {
        self.hooks.after_task.push(Box::new(hook));
        self
    }

    /// Runs once, when the pool is shut down and every task and every other hook is done.
    pub fn on_terminated(mut self, hook: impl FnOnce() + Send + 'static) -> Self {
        self.on_terminated.push(Box::new(hook));
        self
    }

    /// Makes the pool. No thread starts until there is a task for it.
    ///
    /// # Errors
    /// If a setting is one that no pool can have.
    pub fn build(self) -> Result<ThreadPool<P>, ConfigError> {
        let core = self
            .core
            .unwrap_or_else(|| P::cpus().min(self.max.unwrap_or(usize::MAX)));
        let (core, max) = checked_sizes(core, self.max.unwrap_or(core.max(1)))?;
        P::check(&self.spawner)?;
        let Self {
            keep_alive,
            allow_core_timeout,
            capacity,
            growth,
            ..
        } = self;
        let settings = Settings {
            core,
            max,
            keep_alive,
            allow_core_timeout,
            capacity,
            growth,
            paused: false,
        };
        let host = TaskHost::new(Hooks::new(self.hooks, self.on_terminated));
        let core = Core::new(settings, self.spawner, host);
        Ok(ThreadPool::owning(PoolHandle::new(core, self.policy)))
    }
}

pub(super) fn checked_sizes(core: usize, max: usize) -> Result<(u32, u32), ConfigError> {
    let checked = |setting, value: usize| {
        let size = u32::try_from(value)
            .ok()
            .filter(|&size| size <= MAX_WORKERS);
        size.ok_or(ConfigError::TooManyThreads { setting, value })
    };
    match (checked("core_threads", core)?, checked("max_threads", max)?) {
        (_, 0) => Err(ConfigError::ZeroMax),
        _ if core > max => Err(ConfigError::CoreAboveMax { core, max }),
        sizes => Ok(sizes),
    }
}

impl<P: Platform> fmt::Debug for Builder<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("core_threads", &self.core)
            .field("max_threads", &self.max)
            .field("keep_alive", &self.keep_alive)
            .field("allow_core_timeout", &self.allow_core_timeout)
            .field("queue_capacity", &self.capacity)
            .field("growth", &self.growth)
            .field("when_full", &self.policy.when_full)
            .field("on_full", &self.policy.handler.is_some())
            .finish_non_exhaustive()
    }
}
