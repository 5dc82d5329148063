//! The timer: tasks that are not due yet, and deadlines. `specs/time.md` tells it in prose.
//!
//! Its lock comes before the core's. No foreign code runs under it (G9), so whatever leaves the
//! timer is dropped only after the lock is released.

#![forbid(unsafe_code)]

mod bare_entries;
mod deadline;
mod delay;
mod entries;
mod series;
mod shutdown;
mod thread;

use alloc::collections::BTreeMap;
use alloc::sync::Arc;
use core::time::Duration;

use crate::core::{Core, Deferral, Host};
use crate::platform::{Lock, Platform};
use crate::task::{ExpiredCount, IfRunning, Runnable, Task, TaskRef};
pub(crate) use deadline::TimerEntry;
use entries::Entries;
use thread::Sleeper;

/// Where due tasks go: a pool, or a view of one.
pub(crate) trait Destination<P: Platform>: Clone + Send + Sync + 'static {
    type Host: Host<P, Task = Task<P>>;
    type Released;

    /// Whether a task with no header can go straight into the pool's queue, and stay there.
    fn takes_bare_tasks(&self) -> bool;

    /// Enqueues a deferred task. It is called under the timer's lock, and fails only from Stop on.
    fn release(&self, deferral: Deferral, task: Runnable<P>)
    -> Result<Self::Released, Runnable<P>>;

    /// Follows [`release`](Self::release), with no lock held.
    fn finish_release(&self, released: Self::Released);
}

/// A deadline, counted from when a task is due.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) expires_after: Duration,
    pub(crate) timeout: Duration,
}

impl Limits {
    pub(crate) const NONE: Self = Self {
        expires_after: Duration::MAX,
        timeout: Duration::MAX,
    };

    #[inline]
    pub(crate) fn are_set(&self) -> bool {
        self.expires_after.min(self.timeout) != Duration::MAX
    }

    /// The earlier one first.
    fn each(self) -> impl Iterator<Item = (Duration, IfRunning)> {
        let expiry = (self.expires_after < self.timeout).then_some(self.expires_after);
        let timeout = (self.timeout != Duration::MAX).then_some(self.timeout);
        let expiry = expiry.map(|after| (after, IfRunning::Leave));
        expiry
            .into_iter()
            .chain(timeout.map(|after| (after, IfRunning::Interrupt)))
    }
}

/// One pool's timer. It lives for as long as its thread, or anything that was on it.
pub(crate) struct Timer<P: Platform, D: Destination<P>> {
    core: Arc<Core<P, D::Host>>,
    expired: ExpiredCount<P>,
    state: P::Lock<TimerState<P, D>>,
}

struct TimerState<P: Platform, D> {
    entries: Entries<P, D>,
    /// Periodic tasks and retries, wherever they are. The thread stays for their next runs.
    series: BTreeMap<u64, TaskRef<P>>,
    /// Callers that are starting the thread. It stays for what they are about to add.
    starters: usize,
    thread: Option<Sleeper<P>>,
}

impl<P: Platform, D: Destination<P>> Timer<P, D> {
    pub(crate) fn new(core: Arc<Core<P, D::Host>>, expired: ExpiredCount<P>) -> Self {
        let state = Lock::new(TimerState {
            entries: Entries::new(),
            series: BTreeMap::new(),
            starters: 0,
            thread: None,
        });
        Self {
            core,
            expired,
            state,
        }
    }
}
