//! The ways to shut down.

use alloc::vec::Vec;
use core::time::Duration;

use super::{PoolHandle, owner::OnDrop};
use crate::core::Event;
use crate::error::WaitError;
use crate::platform::{CallbackThread, Platform, Word, with_value};
use crate::task::{Job, JobOrigin};

/// How far [`shutdown_within`](PoolHandle::shutdown_within) had to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ShutdownOutcome {
    /// Every task ended within the first wait, and the pool has terminated.
    Drained,
    /// The pool terminated after the interrupt.
    Interrupted,
    /// The pool has not terminated. Dropping it does not wait.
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
    /// Refuses new tasks, and lets running and queued ones finish. It does not wait for them.
    ///
    /// The pool's own tasks are refused too, unlike after a drop, but their scopes, groups and maps
    /// go on working.
    pub fn shutdown(&self) {
        self.core().host.limit_follow_ups();
        self.core().drain();
    }

    /// Refuses new tasks, interrupts the running ones, and gives back the queued ones in the order
    /// in which they would have run. Those from [`Scope::execute`](crate::generic::Scope::execute)
    /// go back to their scope instead.
    #[must_use = "dropping the jobs cancels their tasks"]
    pub fn shutdown_now(&self) -> Vec<Job> {
        let core = self.core();
        let mut queued = core.shutdown_now().collect();
        core.stop_views(&mut queued);
        let queued = queued.into_iter().map(|(ticket, task)| {
            let task = task.into_cell();
            let id = task
                .header
                .keep_id(core.id.task(ticket.number), ticket.priority());
            (id, task)
        });
        let held = core.holders().into_iter().flat_map(|holder| holder.stop());
        // Before any job is made, since the timer cancels the periodic tasks that were queued.
        let held: Vec<_> = held.collect();
        let jobs = queued.chain(held).filter_map(|(id, task)| {
            let wanted = !task.header.must_run() && task.header.state().is_waiting();
            // Made either way, so that a scope learns that a stop took its task.
            let job = Job::new(id, task, JobOrigin::Stop);
            wanted.then_some(job)
        });
        let jobs = jobs.collect();
        core.notify_all(Event::Stop);
        jobs
    }

    /// Waits until the pool has terminated and all its threads have exited. The time-out does not
    /// bound the threads' thread-local destructors.
    ///
    /// # Errors
    /// After `timeout`, or at once on one of the pool's own workers or hooks.
    pub fn await_termination(&self, timeout: Duration) -> Result<(), WaitError> {
        self.core().await_termination(timeout)
    }

    /// Refuses outsiders and waits for at most `grace`, during which the pool's own tasks may still
    /// submit. If tasks are left, it then interrupts the running ones, takes back the queued ones,
    /// and waits for at most `after_interrupt`. Interrupt callbacks run on threads of their own.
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
        self.core().drain();
        let (outcome, never_started) = match self.await_termination(grace) {
            Ok(()) => (ShutdownOutcome::Drained, Vec::new()),
            Err(WaitError::OwnWorker) => return Err(WaitError::OwnWorker),
            Err(WaitError::TimedOut) => {
                // The time may have run out with only threads left to exit.
                let left = self.stats();
                let drained = left.active + left.queued + left.scheduled == 0;
                let jobs = P::with_local(|local| {
                    with_value(&local.callback_thread, CallbackThread::New, || {
                        self.shutdown_now()
                    })
                });
                match self.await_termination(after_interrupt) {
                    Ok(()) if drained => (ShutdownOutcome::Drained, jobs),
                    Ok(()) => (ShutdownOutcome::Interrupted, jobs),
                    Err(_) => (ShutdownOutcome::TimedOut, jobs),
                }
            }
        };
        if outcome == ShutdownOutcome::TimedOut {
            self.on_drop().store(OnDrop::Leave as u32);
        }
        let stats = self.stats();
        Ok(ShutdownReport {
            outcome,
            completed: stats.completed,
            still_running: stats.active,
            never_started,
        })
    }
}
