//! What becomes of a task for which there is no room.

use alloc::boxed::Box;
use core::task::{Poll, Waker};
use core::time::Duration;

use super::PoolHandle;
use crate::closure::{Closure, Pack};
use crate::core::{
    Cause, Event, Local, NoRoom, Priority, Refusal, Runner, Tally, Ticket, Watch, block_on,
};
use crate::error::Rejected;
use crate::platform::Platform;
use crate::task::{Job, Origin};

/// What becomes of a task when the queue is full and the pool is at max.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum WhenFull {
    /// It comes back in the error.
    #[default]
    Reject,
    /// The submitter waits for room. One of the pool's own workers runs the task instead.
    Block,
    /// The submitter runs it.
    CallerRuns,
    /// It is dropped, and its handle resolves as cancelled.
    Discard,
    /// The oldest waiting task of the lowest priority is dropped in its favour. With a capacity of
    /// 0 no task waits, and the new one is refused.
    DiscardOldest,
}

pub(super) type Handler = Box<dyn Fn(Job) -> Result<(), Rejected> + Send + Sync>;

/// How a pool treats every submission.
#[derive(Default)]
pub(super) struct Policy {
    pub(super) when_full: WhenFull,
    /// Takes the place of `WhenFull::Reject`.
    pub(super) handler: Option<Handler>,
    pub(super) time_tasks: bool,
    #[cfg(feature = "metrics")]
    pub(super) meters: Option<alloc::sync::Arc<crate::task::Meters>>,
}

impl<P: Platform> PoolHandle<P> {
    /// Submits under the pool's policy.
    #[inline(always)]
    pub(super) fn dispatch(&self, task: impl Pack, priority: Priority) -> Result<Ticket, Rejected> {
        let no_room = match self.policy().when_full {
            WhenFull::DiscardOldest => NoRoom::Evict,
            _ => NoRoom::Refuse,
        };
        self.core()
            .execute(task, priority, no_room)
            .or_else(|refusal| self.apply_policy(refusal, priority))
    }

    #[cold]
    fn apply_policy(&self, refusal: Refusal, priority: Priority) -> Result<Ticket, Rejected> {
        let Cause::Full = refusal.cause else {
            return Err(self.reject(refusal));
        };
        let outcome = match (self.policy().when_full, &self.policy().handler) {
            (_, Some(handler)) if P::with_local(Local::may_nest) => {
                return self.hand_over(refusal.task, handler);
            }
            (WhenFull::Reject | WhenFull::DiscardOldest, _) => Err(refusal),
            (WhenFull::Discard, _) => Ok(self.core().tally(Tally::Discarded)),
            (WhenFull::Block | WhenFull::CallerRuns, _) if self.core().is_worker_here() => {
                self.run_inline(refusal.task)
            }
            (WhenFull::Block, _) => self.wait_for_room(refusal.task, priority, Duration::MAX),
            (WhenFull::CallerRuns, _) => {
                refusal.task.run(Runner::Caller);
                Ok(self.core().tally(Tally::Diverted))
            }
        };
        outcome.map_err(|refusal| self.reject(refusal))
    }

    /// A handler counts as nesting, so that pools which spill to each other end in `Full`.
    fn hand_over(&self, task: Closure, handler: &Handler) -> Result<Ticket, Rejected> {
        let ticket = self.core().tally(Tally::Diverted);
        let job = Job::new((ticket.id, task), Origin::Handed);
        let mut verdict = Ok(Ok(()));
        P::with_local(|local| local.nested(|| verdict = P::catch_panic(|| handler(job))));
        let verdict = verdict.unwrap_or_else(|panic| P::resume_panic(panic));
        verdict.map(|()| ticket).inspect_err(|_| {
            self.count_rejection();
        })
    }

    /// Submits whatever the pool's policy, waiting for room for at most `timeout`.
    #[inline]
    pub(crate) fn admit(
        &self,
        task: impl Pack,
        priority: Priority,
        timeout: Duration,
    ) -> Result<Ticket, Refusal> {
        match self.core().execute(task, priority, NoRoom::Refuse) {
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) if !timeout.is_zero() => {
                if self.core().is_worker_here() {
                    self.run_inline(task)
                } else {
                    self.wait_for_room(task, priority, timeout)
                }
            }
            settled => settled,
        }
    }

    /// G10: a worker that waited for room might wait for itself.
    fn run_inline(&self, task: Closure) -> Result<Ticket, Refusal> {
        if !P::with_local(Local::may_nest) {
            return Err(full(task));
        }
        let ticket = self.core().tally(Tally::Diverted);
        P::with_local(|local| local.nested(|| self.core().run_inline(ticket.id, task)));
        Ok(ticket)
    }

    pub(crate) fn wait_for_room(
        &self,
        task: Closure,
        priority: Priority,
        timeout: Duration,
    ) -> Result<Ticket, Refusal> {
        let mut room = Watch::new(self.core(), Event::Room);
        let mut waiting = Some(task);
        let poll = |waker: &_| match self.poll_room(&mut waiting, priority, &mut room, waker) {
            Poll::Ready(settled) => Some(settled),
            Poll::Pending => None,
        };
        block_on::<P, _>(timeout, poll)
            .unwrap_or_else(|| Err(full(waiting.expect("the task still waits"))))
    }

    /// Submits the `waiting` task, or leaves it there and has `waker` woken when there may be room.
    ///
    /// A freed place wakes one waiter, and dropping `room` passes that on. So the caller must drop
    /// it as soon as it stops polling.
    pub(crate) fn poll_room(
        &self,
        waiting: &mut Option<Closure>,
        priority: Priority,
        room: &mut Watch<'_, P>,
        waker: &Waker,
    ) -> Poll<Result<Ticket, Refusal>> {
        room.set_waker(waker);
        let task = waiting.take().expect("a task waits for room");
        match self.core().execute(|_| task, priority, NoRoom::Watch(room)) {
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) => {
                *waiting = Some(task);
                Poll::Pending
            }
            settled => Poll::Ready(settled),
        }
    }

    pub(crate) fn reject(&self, Refusal { cause, task }: Refusal) -> Rejected {
        let job = Job::new((self.count_rejection().id, task), Origin::Refused);
        Rejected::new(cause, job)
    }

    fn count_rejection(&self) -> Ticket {
        #[cfg(feature = "metrics")]
        if let Some(meters) = &self.policy().meters {
            crate::platform::contain::<P>(|| meters.rejected.increment(1));
        }
        self.core().tally(Tally::Rejected)
    }
}

pub(super) fn full(task: Closure) -> Refusal {
    let cause = Cause::Full;
    Refusal { cause, task }
}
