//! What becomes of a task for which there is no room.

use alloc::{boxed::Box, vec::Vec};
use core::time::Duration;

use super::stats::NotAccepted;
use super::{Admission, PoolHandle, RejectReason, Rejected, inline::run_nested};
use crate::core::{Cause, NoRoom, Refusal};
use crate::platform::{Platform, TaskId, with_value};
use crate::queue::Priority;
use crate::sync::Deadline;
use crate::task::{Job, JobOrigin, Task};

/// G10: how deep inline submissions and handlers nest.
const MAX_NESTING: u32 = 32;

/// What becomes of a task when the queue is full and the pool is at max.
///
/// Neither discard policy drops a task from [`Scope::execute`](crate::generic::Scope::execute).
/// They treat it as `CallerRuns` does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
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
    /// The oldest waiting task of the lowest priority is dropped in its favour. If all of them
    /// outrank it, it is dropped itself. With a capacity of 0 no task waits, and it is refused.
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
    pub(super) meters: Option<alloc::sync::Arc<crate::instrument::Meters>>,
}

impl Policy {
    #[inline]
    pub(super) fn is_metered(&self) -> bool {
        cfg_select! {
            feature = "metrics" => self.meters.is_some(),
            _ => false,
        }
    }
}

impl<P: Platform> PoolHandle<P> {
    /// `None` if a handler takes the policy's place.
    pub(crate) fn when_full(&self) -> Option<WhenFull> {
        let policy = self.policy();
        policy.handler.is_none().then_some(policy.when_full)
    }

    /// Submits under the pool's policy.
    #[inline(always)]
    pub(super) fn dispatch(&self, task: Task<P>, priority: Priority) -> Result<TaskId, Rejected> {
        if self.policy().when_full == WhenFull::DiscardOldest && !task.must_run() {
            return self.dispatch_evicting(task, priority);
        }
        if self.view_id().is_some() {
            return self.dispatch_to_view(task, priority);
        }
        // Not `offer`: its result would meet a view's in memory, and reading it back would stall.
        let core = self.core();
        match core.execute(task, priority, NoRoom::Refuse) {
            Ok(number) => Ok(core.id.task(number)),
            Err(refusal) => self.apply_policy(refusal, priority),
        }
    }

    #[inline(never)]
    fn dispatch_to_view(&self, task: Task<P>, priority: Priority) -> Result<TaskId, Rejected> {
        self.offer(task, priority, NoRoom::Refuse)
            .or_else(|refusal| self.apply_policy(refusal, priority))
    }

    #[inline(never)]
    fn dispatch_evicting(&self, task: Task<P>, priority: Priority) -> Result<TaskId, Rejected> {
        let mut evicted = Vec::new();
        let verdict = self.offer(task, priority, NoRoom::Evict(&mut evicted));
        if !evicted.is_empty() {
            self.count_evictions(evicted.len());
            self.core().settle_evictions(&evicted);
        }
        verdict.or_else(|refusal| match refusal.cause {
            Cause::NoVictim => Ok(self.outside_id(&refusal.task, priority, NotAccepted::Discarded)),
            _ => Err(self.reject(refusal, priority)),
        })
    }

    #[cold]
    fn apply_policy(
        &self,
        refusal: Refusal<Task<P>>,
        priority: Priority,
    ) -> Result<TaskId, Rejected> {
        let Refusal {
            cause: Cause::Full,
            task,
        } = refusal
        else {
            return Err(self.reject(refusal, priority));
        };
        let (policy, own_worker) = (self.policy(), self.core().is_worker_here());
        match (policy.when_full, &policy.handler) {
            (_, Some(handler)) if may_nest::<P>() && self.view_id().is_none() => {
                self.call_handler(handler, task, priority)
            }
            (WhenFull::Reject, _) => Err(self.reject_as(RejectReason::Full, task, priority)),
            (WhenFull::Block, _) => self.block(task, priority, Duration::MAX),
            (WhenFull::Discard, _) if !task.must_run() => {
                Ok(self.outside_id(&task, priority, NotAccepted::Discarded))
            }
            _ if own_worker => self.nest_inline(task, priority, Deadline::NEVER),
            _ if self.view_id().is_some() => (self.run_as_caller_in_view(task, priority))
                .or_else(|task| self.block(task, priority, Duration::MAX)),
            _ => {
                let id = self.outside_id(&task, priority, NotAccepted::Diverted);
                match task {
                    Task::Bare(task) if !task.is_scoped() => task.run(&mut None),
                    task => task.into_cell().run_as_caller(),
                }
                Ok(id)
            }
        }
    }

    /// A handler counts as nesting, so that pools which spill to each other end in `Full`.
    fn call_handler(
        &self,
        handler: &Handler,
        task: Task<P>,
        priority: Priority,
    ) -> Result<TaskId, Rejected> {
        let task = task.into_cell();
        // G1: a scope must run the task if the handler says `Ok`, whatever it did with the job.
        let scoped = task
            .header
            .must_run()
            .then(|| (task.clone(), task.set_handled(true)));
        let job = self.outside_job(Task::Cell(task), priority, JobOrigin::Handler);
        let id = job.id();
        let verdict = nested::<P, _>(|| handler(job));
        if verdict.is_err() {
            scoped.map(|(task, handled_before)| task.set_handled(handled_before));
            self.count(NotAccepted::Rejected);
        }
        verdict.map(|()| id)
    }

    /// G10: a worker that waited for room might wait for itself.
    pub(super) fn nest_inline(
        &self,
        task: Task<P>,
        priority: Priority,
        deadline: Deadline,
    ) -> Result<TaskId, Rejected> {
        if !may_nest::<P>() {
            return Err(self.reject_as(RejectReason::Full, task, priority));
        }
        nested::<P, _>(|| self.run_inline(task, priority, deadline))
            .map_err(|refusal| self.reject_after_wait(refusal, priority))
    }

    /// Runs a task that found no room, on one of this pool's workers. Only on a view can that fail, or
    /// wait until `deadline`.
    pub(crate) fn run_inline(
        &self,
        task: Task<P>,
        priority: Priority,
        deadline: Deadline,
    ) -> Admission<P> {
        if let Some(view) = self.view_id() {
            return self.run_inline_in_view(view, task, priority, deadline);
        }
        let id = self.outside_id(&task, priority, NotAccepted::Diverted);
        self.core().accept_inline();
        run_nested(self.core(), id.into(), task);
        Ok(id)
    }

    pub(crate) fn reject(&self, refusal: Refusal<Task<P>>, priority: Priority) -> Rejected {
        let (reason, source) = RejectReason::of(refusal.cause);
        self.reject_as(reason, refusal.task, priority)
            .with_source(source)
    }

    pub(crate) fn reject_as(
        &self,
        reason: RejectReason,
        task: Task<P>,
        priority: Priority,
    ) -> Rejected {
        let task = task.into_cell();
        let id = task
            .header
            .keep_id(self.count(NotAccepted::Rejected), priority);
        Rejected::new(reason, Job::new(id, task, JobOrigin::Refused))
    }
}

fn may_nest<P: Platform>() -> bool {
    P::with_local(|local| local.nesting.get() < MAX_NESTING)
}

fn nested<P: Platform, R>(f: impl FnOnce() -> R) -> R {
    P::with_local(|local| with_value(&local.nesting, local.nesting.get() + 1, f))
}
