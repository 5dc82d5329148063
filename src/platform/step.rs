//! The protocol's steps, as [`Platform::record`](super::Platform::record) hears of them.

use super::{RunState, TaskId};

/// Names a worker within its pool. Numbers start at 0 and are not reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WorkerId(pub u64);

/// Why `get_task` gave a worker nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Leave {
    /// There are more workers than max.
    AboveMax,
    /// The pool is shut down and no task waits.
    Closed,
    /// Keep-alive ran out.
    TimedOut,
}

/// What a caller is about to park for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wait {
    /// This task's result.
    Task(TaskId),
    /// The tasks of a scope, a group or a map.
    Tasks,
    /// A free worker that is about to take a task which the caller would otherwise run inline.
    FreeWorker,
    /// Room in the queue.
    Room,
    /// A spawn in flight.
    Spawn,
    /// The exit of a worker that was replaced earlier.
    Replacement,
    /// The pool to be idle.
    Idle,
    /// The pool to terminate.
    Termination,
    /// An interrupt, or the end of a sleep.
    Sleep,
    /// The next timer. Only the timer's own thread waits for this.
    Timer,
    /// The end of a callback on another thread.
    Callback,
}

/// One step of the protocol.
///
/// **Unstable:** it mirrors the implementation, so any release may add, change or remove a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Step {
    /// `execute` queued a task.
    Queued(TaskId),
    /// `execute` chose to add a worker with this first task, if the count is below this limit.
    Grow(TaskId, u32),
    /// `execute` waits for a spawn in flight.
    AwaitSpawn,
    /// `execute` found no room.
    Full,
    /// `execute` found the pool shut down.
    RefusedShutDown,
    /// `execute` found no worker and can start none.
    RefusedNoThread,
    /// A waiting task was evicted to make room.
    Evicted(TaskId),
    /// A waiting task was taken back, to be cancelled or run inline.
    Withdrawn(TaskId),
    /// A task was accepted, to wait outside the queue until it is due.
    Deferred(TaskId),
    /// A deferred task is due. `Queued` follows, under a new number, whatever the capacity.
    Released,
    /// A deferred task will never be queued.
    Forgot,
    /// A compare-and-swap on `ctl` lost a race.
    CasFailed,
    /// `add_worker` raised the count to this.
    Reserved(u32),
    /// `add_worker` found the count at its limit, or the state too far on.
    NotReserved,
    /// A worker was registered under the main lock.
    Registered(WorkerId),
    /// The pool had stopped by the time that `add_worker` held the main lock.
    NotRegistered,
    /// A worker's first task, if any, was laid out for it.
    Enrolled(WorkerId),
    /// A worker's thread could not be started.
    SpawnRefused(WorkerId),
    /// `add_worker` gave its slot back.
    RolledBack,
    /// A worker counts as started from here on.
    Started(WorkerId),
    /// A worker took its lock.
    Locked(WorkerId),
    /// A worker gave up its lock.
    Unlocked(WorkerId),
    /// A worker took a task: its first, or the head of the queue.
    Took(WorkerId, TaskId),
    /// A worker found the queue's lock crowded, and let the next tasks be taken without it.
    OpenedWindow(WorkerId),
    /// A task begins to run inline.
    Inline(TaskId),
    /// A task was counted and, unless it ran inline, its worker freed for admission.
    Finished(TaskId),
    /// A worker found no task and waits on the idle stack.
    Idle(WorkerId),
    /// An idle worker was picked to search for work.
    Woke(WorkerId),
    /// A worker lowered the count and leaves.
    Left(WorkerId, Leave),
    /// A worker whose task panicked handed its slot to a new one.
    Replaced(WorkerId),
    /// A worker's record was removed under the main lock.
    Unregistered(WorkerId),
    /// `interrupt_idle_workers` won a worker's lock and interrupted it.
    TryLockWon(WorkerId),
    /// `interrupt_idle_workers` found a worker busy or not started.
    TryLockLost(WorkerId),
    /// `shutdown_now` interrupted a worker.
    Interrupted(WorkerId),
    /// A setter changed the settings; these are now the core size and max.
    Configured(u32, u32),
    /// The run state is now at least this.
    Advanced(RunState),
    /// A caller parks.
    Waits(Wait),
}
