//! How a submission's delay and deadlines reach the pool's timer.

use alloc::sync::{Arc, Weak};
use alloc::vec::Vec;
use core::{ops::ControlFlow, time::Duration};

use super::deferred::Holder;
use super::{Admission, Listed, Listing, Options, PoolHandle, Rejected, Trigger, WhenFull};
use crate::core::{Deferral, Refusal, Released, WaiterKind};
use crate::platform::{Lock, Platform, TaskId};
use crate::queue::Priority;
use crate::sync::Deadline;
use crate::task::{ExpiredCount, Runnable, Task, TaskRef};
use crate::timer::{self, Destination, Limits};

pub(crate) type Timer<P> = timer::Timer<P, PoolHandle<P>>;
pub(crate) type TimerEntry<P> = timer::TimerEntry<P, PoolHandle<P>>;

/// One submission's times.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timing {
    /// With `None` the task is due at once, and needs room like any other.
    pub(crate) delay: Option<Duration>,
    pub(crate) limits: Limits,
}

impl Default for Timing {
    #[inline]
    fn default() -> Self {
        let (delay, limits) = (None, Limits::NONE);
        Self { delay, limits }
    }
}

impl Timing {
    #[inline]
    pub(crate) fn is_set(&self) -> bool {
        self.delay.is_some() || self.limits.are_set()
    }
}

/// A pool's timer while it has one, and what outlasts it.
pub(super) struct TimerSlot<P: Platform> {
    timer: Option<Weak<Timer<P>>>,
    expired: Option<ExpiredCount<P>>,
}

impl<P: Platform> Default for TimerSlot<P> {
    fn default() -> Self {
        let (timer, expired) = (None, None);
        Self { timer, expired }
    }
}

impl<P: Platform> PoolHandle<P> {
    pub(crate) fn timer(&self) -> Arc<Timer<P>> {
        let core = self.core();
        let mut slot = core.host.timer.lock();
        if let Some(timer) = slot.timer.as_ref().and_then(Weak::upgrade) {
            return timer;
        }
        let expired = slot.expired.get_or_insert_with(|| Arc::new(Lock::new(0)));
        let timer = Arc::new(Timer::new(core.clone(), Arc::clone(expired)));
        core.register_holder(Arc::<Timer<P>>::downgrade(&timer));
        slot.timer = Some(Arc::downgrade(&timer));
        timer
    }

    pub(super) fn expired(&self) -> u64 {
        let slot = self.core().host.timer.lock();
        slot.expired.as_ref().map_or(0, |count| *count.lock())
    }

    /// Breaks with the verdict if the task goes to the timer or is refused. Otherwise the task's
    /// deadlines are running, and the caller submits it and then calls [`admitted`](Self::admitted).
    #[inline]
    pub(crate) fn start_timing(
        &self,
        task: Task<P>,
        priority: Priority,
        Timing { delay, limits }: Timing,
        caller: WaiterKind,
    ) -> ControlFlow<Admission<P>, Task<P>> {
        if let Some(due) = delay.map(Deadline::after::<P>) {
            return ControlFlow::Break(
                self.timer()
                    .delay(task, priority, due, limits, self, caller),
            );
        } else if !limits.are_set() {
            return ControlFlow::Continue(task);
        }
        let task = task.into_cell();
        let (verdict, task) = (self.timer().limit(&task, limits), Task::Cell(task));
        match verdict {
            Ok(()) => ControlFlow::Continue(task),
            Err(cause) => ControlFlow::Break(Err(Refusal { cause, task })),
        }
    }

    /// [`try_admit`](Self::try_admit) with these times.
    pub(crate) fn try_admit_timed(&self, task: Task<P>, options: &Options) -> Admission<P> {
        match self.start_timing(task, options.priority(), options.timing, WaiterKind::Thread) {
            ControlFlow::Continue(task) => self.try_admit(task, options.priority()),
            ControlFlow::Break(verdict) => verdict,
        }
    }

    /// [`accepted`](Self::accepted), for a task that may have expired on its way in.
    pub(crate) fn admitted(&self, task: &TaskRef<P>, timing: Timing) {
        self.accepted(task);
        if timing.limits.are_set() {
            task.requeued();
        }
    }

    #[inline(never)]
    pub(super) fn send_timed(&self, task: Task<P>, options: &Options) -> Result<TaskId, Rejected> {
        let limited = options.timing.limits.are_set();
        let task = if limited {
            Task::Cell(task.into_cell())
        } else {
            task
        };
        let cell = match &task {
            Task::Cell(task) if limited || self.policy().is_metered() => Some(TaskRef::clone(task)),
            _ => None,
        };
        let id =
            match self.start_timing(task, options.priority(), options.timing, WaiterKind::Thread) {
                ControlFlow::Continue(task) => self.send_now(task, options),
                ControlFlow::Break(verdict) => {
                    verdict.map_err(|it| self.reject(it, options.priority()))
                }
            }?;
        cell.inspect(|task| self.admitted(task, options.timing));
        Ok(id)
    }
}

impl<P: Platform> Destination<P> for PoolHandle<P> {
    type Host = super::host::TaskHost<P>;
    type Released = Released;

    fn takes_bare_tasks(&self) -> bool {
        self.policy().when_full != WhenFull::DiscardOldest && self.view_id().is_none()
    }

    fn release(&self, deferral: Deferral, task: Runnable<P>) -> Result<Released, Runnable<P>> {
        self.release_task(deferral, task)
    }

    fn finish_release(&self, released: Released) {
        self.core().finish_release(released);
    }
}

impl<P: Platform> Holder<P> for Timer<P> {
    fn shut_down(&self) {
        self.drain();
    }

    fn stop(&self) -> Vec<(TaskId, Runnable<P>)> {
        self.take_tasks()
    }

    fn list(&self, listing: &mut Listing<P>) {
        for (due, id, task) in self.tasks(Listing::<P>::LIMIT) {
            let task = task.map_or(Listed::Bare(id, None), |task| Listed::Cell(task, id));
            listing.scheduled.push((task, Trigger::Time(due)));
        }
    }
}
