//! `shutdown`, `shutdown_now`, `try_terminate`, and waiting for the whole pool.

use alloc::sync::Arc;
use core::{mem, time::Duration};

use super::ctl::Snapshot;
use super::queue_lock::QueueGuard;
use super::worker_set::WorkerSet;
use super::{Core, Event, Host};
use crate::error::WaitError;
use crate::platform::{Callout, Guard, Lock, Platform, RunState, Step, Wait};
use crate::queue::Ticket;
use crate::sync::Deadline;

const TERMINATION: (Event, Wait) = (Event::Terminated, Wait::Termination);

impl<P: Platform, H: Host<P>> Core<P, H> {
    pub(crate) fn shutdown(self: &Arc<Self>) {
        let mut queue = self.close(RunState::Shutdown);
        let was_paused = mem::take(&mut queue.back.settings.paused);
        drop(queue);
        self.interrupt_idle_workers();
        if was_paused {
            self.serve_backlog();
        }
        self.try_terminate(self.main.lock());
    }

    /// Gives the queued tasks in the order in which they would have run. The caller deals with
    /// them, and then notifies [`Event::Stop`], whose wakers may block.
    pub(crate) fn shutdown_now(&self) -> impl Iterator<Item = (Ticket, H::Task)> + use<P, H> {
        let mut queue = self.close(RunState::Stop);
        queue.back.settings.paused = false;
        let queued = queue.back.counts.queued();
        queue.back.counts.tasks_removed(queued);
        queue.back.counts.deferred_tasks_stopped();
        let tasks = queue.back.backlog.drain(queue.front.batch.lane());
        queue.notify_if_idle();
        drop(queue);

        let workers = self.main.lock();
        for worker in workers.iter() {
            worker.interrupt_if_busy();
            worker.interrupt_if_idle();
        }
        self.try_terminate(workers);
        tasks
    }

    /// The state moves under the back lock, so every later verdict sees it.
    fn close(&self, state: RunState) -> QueueGuard<'_, P, H::Task> {
        let mut queue = self.lock_queue();
        self.ctl.advance(state);
        queue.notify_line();
        queue.notify_all(Event::Spawn);
        queue
    }

    /// Makes each idle worker look again. The others will by themselves.
    pub(super) fn interrupt_idle_workers(&self) {
        for worker in self.main.lock().iter() {
            worker.interrupt_if_idle();
        }
    }

    /// Terminates the pool if it is shut down and its last worker has gone. Follows each step
    /// that may have brought that about (G5).
    pub(super) fn try_terminate(&self, workers: Guard<'_, P, WorkerSet<P>>) {
        if !workers.is_empty() || self.ctl.update(self.ctl.load(), Snapshot::tidied).is_none() {
            return;
        }
        P::record(Step::Advanced(RunState::Tidying));
        drop(workers);
        self.call_out(Callout::TerminatedHook, || self.host.terminated());
        self.ctl.advance(RunState::Terminated);
        self.notify_all(Event::Terminated);
    }

    pub(crate) fn await_termination(&self, timeout: Duration) -> Result<(), WaitError> {
        self.wait_for_pool(TERMINATION, timeout, |_| {
            self.state() == RunState::Terminated
        })?;
        // G5: a second waiter waits for the first one's joins.
        self.acquire(TERMINATION, Deadline::NEVER);
        self.join_exited_threads();
        self.release(Event::Terminated);
        Ok(())
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.lock_queue().is_idle()
    }

    pub(crate) fn wait_idle(&self, timeout: Duration) -> Result<(), WaitError> {
        self.wait_for_pool((Event::Idle, Wait::Idle), timeout, |queue| queue.is_idle())
    }

    fn wait_for_pool(
        &self,
        awaited: (Event, Wait),
        timeout: Duration,
        reached: impl FnMut(&mut QueueGuard<'_, P, H::Task>) -> bool,
    ) -> Result<(), WaitError> {
        if self.is_inside_here() {
            return Err(WaitError::OwnWorker);
        }
        let reached = self.wait_until(awaited, Deadline::after::<P>(timeout), reached);
        reached.then_some(()).ok_or(WaitError::TimedOut)
    }
}
