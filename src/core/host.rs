//! What the core asks of the layer above it, which knows what a task is.

use alloc::{sync::Arc, vec::Vec};

use super::{Core, LockedQueue, Worker};
use crate::platform::{Platform, WorkerId};
use crate::queue::{Priority, Ticket};

/// The first six may be called under a queue lock, and run no foreign code. None unwinds.
pub(crate) trait Host<P: Platform>: Send + Sync + Sized + 'static {
    /// Whoever holds a task decides its fate, which is G1.
    type Task: Send + 'static;

    /// Whether the pool accepts this task from this thread though it is shut down (G13).
    fn is_follow_up(core: &Core<P, Self>, task: &Self::Task) -> bool;

    fn is_evictable(task: &Self::Task) -> bool;

    /// Whether tasks may wait outside the queue, so that [`evict`](Self::evict) picks the victims.
    fn has_gates(&self) -> bool;

    /// Evicts the `needed` best of `queued` and the blocked tasks for a `newcomer`, or none.
    fn evict(
        queue: &mut LockedQueue<'_, '_, P, Self>,
        newcomer_and_needed: (Priority, usize),
        queued: Vec<Ticket>,
        evicted: &mut Vec<Self::Task>,
    );

    /// From now on, `ticket` finds the task in this pool.
    fn placed(core: &Arc<Core<P, Self>>, task: &Self::Task, ticket: Ticket);

    /// A worker has taken the task, so it is too late to cancel it.
    fn commit(task: &mut Self::Task);

    /// Runs the task. It may count it early, with [`Core::finish`]. Given a `worker`, it may then
    /// [take](LockedQueue::take_next) and run more, and gives the last run.
    fn run(
        core: &Core<P, Self>,
        task: Self::Task,
        run: TaskRun,
        worker: Option<WorkerId>,
    ) -> TaskRun;

    /// Sets a worker's thread up, and calls `work` on it.
    fn as_worker<R>(core: &Core<P, Self>, worker: &Worker<P>, work: impl FnOnce() -> R) -> R;

    /// The thread is a worker no more, and is about to end.
    fn thread_stopping(&self);

    fn terminated(&self);
}

/// A worker's run of one task. With no padding, it stays in registers.
#[derive(Clone, Copy)]
pub(crate) struct TaskRun {
    pub(crate) number: u64,
    pub(crate) mode: RunMode,
    pub(crate) outcome: RunOutcome,
}

impl TaskRun {
    #[inline(always)]
    pub(crate) fn new(number: u64, mode: RunMode) -> Self {
        let outcome = RunOutcome::NotRun;
        Self {
            number,
            mode,
            outcome,
        }
    }
}

/// Whether a task holds a worker, as admission sees it.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum RunMode {
    OwnWorker,
    /// As `OwnWorker`, for a task that was claimed from a window.
    Claimed,
    Inline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub(crate) enum RunOutcome {
    /// It has not run, or it was cancelled on its way into the pool and never will.
    NotRun,
    Returned,
    Panicked,
    /// [`Core::finish`] has counted it.
    Counted,
}
