//! Shutting down gently, and then firmly.

use alloc::vec::Vec;
use core::time::Duration;

use super::PoolHandle;
use crate::error::WaitError;
use crate::platform::Platform;
use crate::task::Job;

/// How far [`shutdown_within`](PoolHandle::shutdown_within) had to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ShutdownOutcome {
    /// Every task ended within the first wait, and the pool has terminated.
    Drained,
    /// The pool terminated after the interrupt.
    Interrupted,
    /// The pool has not terminated. Dropping it waits on, and
    /// [`detach`](crate::generic::ThreadPool::detach) does not.
    TimedOut,
}

/// What [`shutdown_within`](PoolHandle::shutdown_within) came to.
#[derive(Debug)]
#[non_exhaustive]
pub struct ShutdownReport {
    /// How far it had to go.
    pub outcome: ShutdownOutcome,
    /// Tasks that the pool has run in its whole life, interrupted and panicked ones included.
    pub completed: u64,
    /// Tasks that had yet to end when the second wait did.
    pub still_running: usize,
    /// Tasks that were still queued after the first wait, as `shutdown_now` gives them.
    pub never_started: Vec<Job>,
}

impl<P: Platform> PoolHandle<P> {
    /// Shuts down and waits for at most `grace`. If tasks are left, it then interrupts the running
    /// ones, takes back the queued ones, and waits for at most `after_interrupt`.
    ///
    /// The handles of the tasks that never started resolve when the report's jobs are run or
    /// dropped, so a task that joins one of them is still running when this returns.
    ///
    /// ```
    /// use std::time::Duration;
    /// use threadwell::{ShutdownOutcome, ThreadPool};
    ///
    /// let pool = ThreadPool::new(1);
    /// pool.execute(|| _ = threadwell::sleep(Duration::MAX))?;
    /// pool.task().name("late").execute(|| {})?;
    ///
    /// let report = pool.shutdown_within(Duration::from_millis(10), Duration::from_secs(60))?;
    /// assert_eq!(report.outcome, ShutdownOutcome::Interrupted);
    /// assert_eq!(report.never_started[0].name(), Some("late"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`WaitError::OwnWorker`] on one of the pool's own workers or hooks. The pool is shut down
    /// all the same, and nothing is interrupted.
    pub fn shutdown_within(
        &self,
        grace: Duration,
        after_interrupt: Duration,
    ) -> Result<ShutdownReport, WaitError> {
        self.shutdown();
        let (outcome, never_started) = match self.await_termination(grace) {
            Ok(()) => (ShutdownOutcome::Drained, Vec::new()),
            Err(WaitError::OwnWorker) => return Err(WaitError::OwnWorker),
            Err(WaitError::TimedOut) => {
                // The time may have run out with only threads left to exit.
                let left = self.stats();
                let drained = left.active + left.queued == 0;
                let jobs = self.shutdown_now();
                match self.await_termination(after_interrupt) {
                    Ok(()) if drained => (ShutdownOutcome::Drained, jobs),
                    Ok(()) => (ShutdownOutcome::Interrupted, jobs),
                    Err(_) => (ShutdownOutcome::TimedOut, jobs),
                }
            }
        };
        let stats = self.stats();
        Ok(ShutdownReport {
            outcome,
            completed: stats.completed,
            still_running: stats.active,
            never_started,
        })
    }
}
