//! A running task's hold on its view: taking it, and passing it on as the task ends (G16).

use core::cell::Cell;

use super::host::{PoolCore, TaskHost};
use crate::core::{Host, TaskRun};
use crate::platform::{Local, Platform, WorkerId};
use crate::task::{Task, Turn};

/// It holds the views around the task's own too. Dropping it releases it.
pub(super) struct Permit<'a, P: Platform> {
    core: &'a PoolCore<P>,
    turn: Turn,
    /// `None` once it is released.
    thread: Cell<Option<usize>>,
}

/// A task that this thread is to run, with its permit if it is a view's.
pub(super) type Started<'a, P> = (Task<P>, Option<Permit<'a, P>>);

impl<P: Platform> PoolCore<P> {
    /// Gives the task that a turn stands for, unless a stop has taken it.
    pub(super) fn start_turn(&self, turn: Turn) -> Option<Started<'_, P>> {
        let (thread, mut limits) = (Local::<P>::worker_key(), self.host.views.lock());
        Some(self.started(limits.start(turn, thread)?, thread))
    }

    #[inline(always)]
    fn started(&self, (turn, mut task): (Turn, Task<P>), thread: usize) -> Started<'_, P> {
        TaskHost::commit(&mut task);
        let (core, thread) = (self, Cell::new(Some(thread)));
        (task, Some(Permit { core, turn, thread }))
    }
}

impl<'a, P: Platform> Permit<'a, P> {
    /// The task's own priority and number, which are not those of its turn in the queue.
    pub(super) fn turn(&self) -> Turn {
        self.turn
    }

    /// Counts the `run` and frees the permit.
    #[inline(never)]
    pub(super) fn release(&self, run: Option<TaskRun>) {
        self.release_for(run, None);
    }

    /// The same, but a `worker` that has nothing else to do first takes the next task in the same
    /// hold of the locks. That is given with its number.
    #[inline(always)]
    pub(super) fn release_for(
        &self,
        run: Option<TaskRun>,
        worker: Option<WorkerId>,
    ) -> Option<(u64, Started<'a, P>)> {
        let (core, thread) = (self.core, self.thread.take()?);
        let (view, mut aftermath) = (self.turn.view, None);
        let next = core.with_queue(|queue| {
            let mut limits = core.host.views.lock();
            run.into_iter().for_each(|run| queue.finish(run));
            let hand_on = || limits.hand_on(view, thread);
            if let Some((number, task)) = worker.and_then(|it| queue.take_blocked(it, hand_on)) {
                return Some((number, core.started(task, thread)));
            }
            limits.finish(queue, view, thread);
            aftermath = queue.settle_counts(&mut limits);
            let next = worker.filter(|_| aftermath.is_none());
            let next = next.and_then(|worker| queue.take_next(worker));
            queue.notify_worker();
            next.map(
                |(number, task)| match task.as_turn().map(|it| limits.start(it, thread)) {
                    Some(task) => (number, core.started(task.expect(QUEUED), thread)),
                    None => (number, (task, None)),
                },
            )
        });
        core.finish_change(aftermath);
        next
    }
}

const QUEUED: &str = "a stop takes the turns before their tasks";

impl<P: Platform> Drop for Permit<'_, P> {
    #[inline]
    fn drop(&mut self) {
        if self.thread.get().is_some() {
            self.release(None);
        }
    }
}
