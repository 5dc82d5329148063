//! Submitting, and the policies for a full pool.

use core::time::Duration;

use super::PoolHandle;
use crate::closure::Closure;
use crate::core::{
    Cause, Event, Label, Local, NoRoom, Priority, Refusal, Runner, Tally, Task, Ticket, Watch,
    block_on,
};
use crate::error::Rejected;
use crate::platform::Platform;
use crate::task::{Job, JoinHandle, Labelled, Plain, observed};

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

/// How a pool treats every submission.
#[derive(Clone, Default)]
pub(super) struct Policy {
    pub(super) when_full: WhenFull,
    pub(super) time_tasks: bool,
}

impl<P: Platform> PoolHandle<P> {
    /// Runs `task` on the pool. If it panics, its worker is replaced.
    ///
    /// # Errors
    /// If the pool is full, is shut down, or cannot start a thread. The task is in the error.
    #[inline]
    pub fn execute(&self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        self.dispatch(self.wrap(Plain(task)), Priority::NORMAL)
            .map(drop)
    }

    /// Runs `task` on the pool, and gives a handle for its value or its panic.
    ///
    /// # Errors
    /// As for [`execute`](Self::execute).
    #[inline]
    pub fn submit<T, F>(&self, task: F) -> Result<JoinHandle<T, P>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (task, handle) = observed::<P, F, T>(task);
        let ticket = self.dispatch(self.wrap(task), Priority::NORMAL)?;
        Ok(handle.bind(&self.core, ticket))
    }

    #[inline]
    fn wrap<T: Task + 'static>(&self, task: T) -> Closure {
        if self.policy.time_tasks {
            let label = Label {
                name: None,
                submitted_at: Some(P::now()),
            };
            Closure::new::<P, _>(Labelled { label, task })
        } else {
            Closure::new::<P, _>(task)
        }
    }

    #[inline]
    fn dispatch(&self, task: Closure, priority: Priority) -> Result<Ticket, Rejected> {
        let no_room = match self.policy.when_full {
            WhenFull::DiscardOldest => NoRoom::Evict,
            _ => NoRoom::Refuse,
        };
        self.core
            .execute(task, priority, no_room)
            .or_else(|refusal| self.apply_policy(refusal, priority))
    }

    #[cold]
    fn apply_policy(&self, refusal: Refusal, priority: Priority) -> Result<Ticket, Rejected> {
        let Refusal {
            cause: Cause::Full,
            task,
        } = refusal
        else {
            return Err(self.reject(refusal));
        };
        let outcome = match self.policy.when_full {
            WhenFull::Reject | WhenFull::DiscardOldest => Err(Refusal {
                cause: Cause::Full,
                task,
            }),
            WhenFull::Discard => Ok(self.core.tally(Tally::Discarded)),
            WhenFull::Block | WhenFull::CallerRuns if self.core.is_worker_here() => {
                self.run_inline(task)
            }
            WhenFull::Block => self.wait_for_room(task, priority, Duration::MAX),
            WhenFull::CallerRuns => {
                task.run(Runner::Caller);
                Ok(self.core.tally(Tally::Diverted))
            }
        };
        outcome.map_err(|refusal| self.reject(refusal))
    }

    /// G10: a worker that waited for room might wait for itself.
    fn run_inline(&self, task: Closure) -> Result<Ticket, Refusal> {
        if !P::with_local(Local::may_nest) {
            return Err(Refusal {
                cause: Cause::Full,
                task,
            });
        }
        let ticket = self.core.tally(Tally::Diverted);
        P::with_local(|local| local.nested(|| self.core.run_inline(ticket, task)));
        Ok(ticket)
    }

    fn wait_for_room(
        &self,
        task: Closure,
        priority: Priority,
        timeout: Duration,
    ) -> Result<Ticket, Refusal> {
        let mut watch = Watch::new(&self.core, Event::Room);
        let mut waiting = Some(task);
        let settled = block_on::<P, _>(timeout, |waker| {
            watch.set_waker(waker);
            match self
                .core
                .execute(waiting.take()?, priority, NoRoom::Watch(&mut watch))
            {
                Err(Refusal {
                    cause: Cause::Full,
                    task,
                }) => waiting = Some(task),
                settled => return Some(settled),
            }
            None
        });
        settled.unwrap_or_else(|| {
            Err(Refusal {
                cause: Cause::Full,
                task: waiting.expect("the task still waits"),
            })
        })
    }

    fn reject(&self, Refusal { cause, task }: Refusal) -> Rejected {
        Rejected::new(cause, Job::new((self.core.tally(Tally::Rejected), task)))
    }
}
