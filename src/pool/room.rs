//! Waiting for room.

use core::task::{Poll, Waker};
use core::{mem, ops::ControlFlow, time::Duration};

use super::host::TaskHost;
use super::{NotAccepted, PoolHandle, RejectReason, Rejected, Timing};
use crate::core::{Cause, NoRoom, Refusal, RoomWaiter, WaiterKind};
use crate::platform::{Platform, TaskId, Wait};
use crate::queue::Priority;
use crate::sync::{Deadline, WaiterKey, block_on};
use crate::task::{Listener, Task, TaskRef, interrupted};

pub(crate) type Admission<P> = Result<TaskId, Refusal<Task<P>>>;

/// A task that has a turn in the line for room, until this is dropped.
pub(crate) struct PendingTask<'a, P: Platform> {
    pool: &'a PoolHandle<P>,
    waiter: RoomWaiter<'a, P, TaskHost<P>>,
    task: Option<Task<P>>,
    pub(super) priority: Priority,
    /// What the first poll starts.
    timing: Timing,
    expiry: Option<ExpiryWatch<P>>,
}

/// Has a submitter woken when its task expires, until it is dropped.
struct ExpiryWatch<P: Platform>(TaskRef<P>, Option<WaiterKey>);

impl<P: Platform> Drop for ExpiryWatch<P> {
    fn drop(&mut self) {
        self.0.poll_expiry(&mut self.1, None);
    }
}

impl<'a, P: Platform> PendingTask<'a, P> {
    pub(crate) fn new(
        pool: &'a PoolHandle<P>,
        task: Task<P>,
        priority: Priority,
        kind: WaiterKind,
    ) -> Self {
        let (waiter, task) = (RoomWaiter::new(pool.core(), kind), Some(task));
        Self {
            pool,
            waiter,
            task,
            priority,
            timing: Timing::default(),
            expiry: None,
        }
    }

    /// For a task whose delay and deadlines have yet to start.
    pub(crate) fn with_timing(self, timing: Timing) -> Self {
        Self { timing, ..self }
    }

    /// Submits the task, or keeps it and has `waker` woken when there may be room.
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Admission<P>> {
        self.waiter.set_waker(waker);
        let task = self.task.take().expect("the task still waits");
        let timing = mem::take(&mut self.timing);
        let task = match self
            .pool
            .start_timing(task, self.priority, timing, self.waiter.kind)
        {
            ControlFlow::Continue(task) => task,
            ControlFlow::Break(Err(Refusal {
                cause: Cause::Full,
                task,
            })) => {
                (self.task, self.timing) = (Some(task), timing);
                self.waiter.poll_first_spawn();
                return Poll::Pending;
            }
            ControlFlow::Break(admission) => return Poll::Ready(admission),
        };
        if self.has_expired(&task, waker) {
            return Poll::Ready(Ok(self.pool.outside_id(
                &task,
                self.priority,
                NotAccepted::Diverted,
            )));
        }
        match self
            .pool
            .offer(task, self.priority, NoRoom::Wait(&mut self.waiter))
        {
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) => self.task = Some(task),
            admission => return Poll::Ready(admission),
        }
        Poll::Pending
    }

    /// A task that has expired needs no room, and its handle tells its submitter.
    fn has_expired(&mut self, task: &Task<P>, waker: &Waker) -> bool {
        match task {
            Task::Cell(task) if task.header.state().is_limited() => {
                let watch = || ExpiryWatch(TaskRef::clone(task), None);
                task.poll_expiry(&mut self.expiry.get_or_insert_with(watch).1, Some(waker))
            }
            _ => false,
        }
    }

    /// G8: no limit on a wait for room ends a wait for a spawn in flight.
    pub(crate) fn awaits_spawn(&self) -> bool {
        self.waiter.awaits_spawn()
    }

    pub(crate) fn into_task(self) -> Task<P> {
        self.task.expect("the task still waits")
    }

    /// Leaves the line, with what the last poll came to.
    pub(crate) fn or_full(self, polled: Poll<Admission<P>>) -> Admission<P> {
        match polled {
            Poll::Ready(admission) => admission,
            Poll::Pending => Err(Refusal {
                cause: Cause::Full,
                task: self.into_task(),
            }),
        }
    }
}

impl<P: Platform> PoolHandle<P> {
    /// Gives `Full` at the deadline, once the calling task is interrupted (G6), or on `give_up`.
    pub(crate) fn wait_for_room(
        &self,
        task: Task<P>,
        priority: Priority,
        deadline: Deadline,
        give_up: impl Fn(&Waker) -> bool,
    ) -> Admission<P> {
        // G16: the room may depend on the caller's own permit.
        if self.holds_permit() {
            return self.try_admit(task, priority);
        }
        let mut pending = PendingTask::new(self, task, priority, WaiterKind::Thread);
        let mut polled = Poll::Pending;
        Listener::<P>::with(|listener| {
            block_on::<P, _>(Wait::Room, deadline, |waker| {
                polled = pending.poll(waker);
                (polled.is_ready() || listener.poll(waker) || give_up(waker)).then_some(())
            })
        });
        pending.or_full(polled)
    }

    /// For a task that has just found the pool full.
    pub(crate) fn block(
        &self,
        task: Task<P>,
        priority: Priority,
        timeout: Duration,
    ) -> Result<TaskId, Rejected> {
        if timeout.is_zero() {
            return Err(self.reject_as(RejectReason::Full, task, priority));
        } else if self.core().is_worker_here() {
            return self.nest_inline(task, priority, Deadline::after::<P>(timeout));
        }
        let admission =
            self.wait_for_room(task, priority, Deadline::after::<P>(timeout), |_| false);
        admission.map_err(|refusal| self.reject_after_wait(refusal, priority))
    }

    pub(crate) fn reject_after_wait(
        &self,
        refusal: Refusal<Task<P>>,
        priority: Priority,
    ) -> Rejected {
        match refusal.cause {
            Cause::Full if interrupted::<P>() => {
                self.reject_as(RejectReason::Interrupted, refusal.task, priority)
            }
            _ => self.reject(refusal, priority),
        }
    }
}
