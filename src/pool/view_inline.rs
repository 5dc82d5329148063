//! Running a view's tasks on a thread that waits for them, in order and within the limit (G16).

use alloc::sync::Arc;
use core::task::{Poll, Waker};

use super::handle::PoolState;
use super::{Admission, NotAccepted, PendingTask, PoolHandle, inline::run_nested};
use crate::core::{Cause, Refusal, WaiterKind};
use crate::limit::Advice;
use crate::platform::{Local, Platform, TaskId, Wait};
use crate::queue::{Priority, Ticket};
use crate::sync::{Deadline, WaiterKey, park_once};
use crate::task::{
    Context, InlineRun, Listener, Location, StopSignal, Task, TaskRef, Turn, ViewId,
};

impl<P: Platform> PoolState<P> {
    fn turn(&self, rank: Ticket) -> Turn {
        let view = self.view.as_ref().expect("only a view holds tasks").id;
        Turn { view, rank }
    }
}

/// What a thread does about a task that it waits for.
enum Plan {
    Help(Ticket),
    Park,
    Return(InlineRun),
}

impl<P: Platform> Location<P> for PoolState<P> {
    fn id(&self, ticket: Ticket) -> TaskId {
        self.core.id.task(ticket.number)
    }

    fn remove(&self, ticket: Ticket) -> bool {
        self.core.remove_from_view(self.turn(ticket)).is_some()
    }

    /// It runs whichever task of the view is next, which need not be this one.
    fn run_inline(
        self: Arc<Self>,
        ticket: Ticket,
        ready: &mut dyn FnMut(&Waker) -> bool,
    ) -> InlineRun {
        let (thread, mut plan) = (Local::<P>::worker_key(), Plan::Return(InlineRun::TryAgain));
        let task = match self.core.host.views.lock().task(self.turn(ticket)) {
            Some(Task::Cell(task)) => TaskRef::clone(task),
            _ => return InlineRun::Done,
        };
        let wait = Wait::Task(task.header.id().unwrap_or_default());
        park_once::<P>(wait, Deadline::NEVER, |parker| {
            if !ready(parker) {
                plan = self.plan(self.turn(ticket), thread, parker);
            }
            !matches!(plan, Plan::Park)
        });
        match plan {
            Plan::Help(turn) => _ = Location::run_inline(self.core.clone(), turn, ready),
            Plan::Park => self.core.host.views.lock().stop_waiting(thread),
            Plan::Return(outcome) => return outcome,
        }
        InlineRun::TryAgain
    }
}

impl<P: Platform> PoolState<P> {
    fn plan(&self, turn: Turn, thread: usize, parker: &Waker) -> Plan {
        let is_worker = self.core.is_worker_here();
        self.core.with_queue(|queue| {
            let mut limits = self.core.host.views.lock();
            if queue.is_stopped() || !(is_worker || limits.has_permits(thread)) {
                return Plan::Return(InlineRun::Done);
            }
            let needed = match limits.advise(queue, turn.view) {
                _ if limits.task(turn).is_none() => return Plan::Return(InlineRun::Done),
                Advice::Help(ticket) if is_worker => return Plan::Help(ticket),
                Advice::Help(_) | Advice::Open => None,
                Advice::Blocked(view) => Some(view),
            };
            limits.wait(thread, needed, parker);
            if !limits.is_deadlocked(thread) {
                return Plan::Park;
            }
            limits.stop_waiting(thread);
            Plan::Return(InlineRun::Deadlock)
        })
    }
}

impl<P: Platform> PoolHandle<P> {
    /// Gives a task that found no room its permits, if it is next. The turn is for `start_turn`.
    fn pass_directly(
        &self,
        view: ViewId,
        task: Task<P>,
        priority: Priority,
    ) -> Result<(TaskId, Turn), Task<P>> {
        let (core, mut task) = (self.core(), Some(task));
        let id = self.count(NotAccepted::Diverted);
        // A look that changes nothing is not settled, or the waiters would wake each other for ever.
        let passed = core.with_queue(|queue| {
            let mut limits = core.host.views.lock();
            let is_next = !queue.is_stopped() && limits.advise(queue, view) == Advice::Open;
            let task = task.take_if(|_| is_next)?;
            let rank = Ticket::unqueued(priority, id.into());
            limits.keep(view, || self.0.clone());
            let id = match &task {
                Task::Cell(task) => task.header.keep_id(id, priority),
                Task::Bare(_) => id,
            };
            let turn = limits.pass_directly(Turn { view, rank }, task);
            Some(((id, turn), queue.settle(&mut limits)))
        });
        let (passed, aftermath) = passed.ok_or_else(|| task.expect("the task was not passed"))?;
        core.finish_change(aftermath);
        Ok(passed)
    }

    /// `CallerRuns`, for a thread that is none of this pool's workers.
    pub(super) fn run_as_caller_in_view(
        &self,
        task: Task<P>,
        priority: Priority,
    ) -> Result<TaskId, Task<P>> {
        let view = self.view_id().expect("this is a view");
        let (id, turn) = self.pass_directly(view, task, priority)?;
        if let Some((task, _permit)) = self.core().start_turn(turn) {
            self.core().leave_view(&task, turn.rank);
            // As on a worker, its waits must ask the view whether they can end.
            Context::<P>::with(|context| {
                let context = context.or_worker(&NeverStopped);
                context.enter(|| task.into_cell().run_as_caller());
            });
        }
        Ok(id)
    }

    /// Whether this is a view, and the calling thread runs a task of any view of its pool.
    pub(crate) fn holds_permit(&self) -> bool {
        let views = &self.core().host.views;
        self.view_id().is_some() && views.lock().has_permits(Local::<P>::worker_key())
    }

    /// For a worker whose task found no room. It makes room by running the tasks that are ahead, and
    /// waits only for a permit. G10: it does not do even that if others may need its own.
    pub(super) fn run_inline_in_view(
        &self,
        view: ViewId,
        mut task: Task<P>,
        priority: Priority,
        deadline: Deadline,
    ) -> Admission<P> {
        let (core, thread) = (self.core(), Local::<P>::worker_key());
        loop {
            task = match self.pass_directly(view, task, priority) {
                Ok((id, turn)) => {
                    core.accept_inline();
                    run_nested(core, turn.rank.number, turn.into());
                    return Ok(id);
                }
                Err(task) => task,
            };
            let mut pending = PendingTask::new(self, task, priority, WaiterKind::Thread);
            let (mut plan, mut polled) = (Plan::Park, Poll::Pending);
            Listener::<P>::with(|listener| {
                park_once::<P>(Wait::Room, deadline, |parker| {
                    polled = pending.poll(parker);
                    if polled.is_pending() && !listener.poll(parker) {
                        plan = self.plan_for_room(view, thread, parker);
                    } else {
                        plan = Plan::Return(InlineRun::Done);
                    }
                    !matches!(plan, Plan::Park)
                });
            });
            core.host.views.lock().stop_waiting(thread);
            let goes_on = !matches!(plan, Plan::Return(InlineRun::Done));
            task = match pending.or_full(polled) {
                Err(Refusal {
                    cause: Cause::Full,
                    task,
                }) if goes_on && !deadline.has_passed::<P>() => task,
                admission => return admission,
            };
            if let Plan::Help(turn) = plan {
                Location::run_inline(core.clone(), turn, &mut |_| false);
            }
        }
    }

    fn plan_for_room(&self, view: ViewId, thread: usize, parker: &Waker) -> Plan {
        self.core().with_queue(|queue| {
            let mut limits = self.core().host.views.lock();
            match (!queue.is_stopped()).then(|| limits.advise(queue, view)) {
                Some(Advice::Help(ticket)) => Plan::Help(ticket),
                Some(Advice::Open) | None => Plan::Return(InlineRun::TryAgain),
                Some(Advice::Blocked(_)) if limits.has_permits(thread) => {
                    Plan::Return(InlineRun::Done)
                }
                Some(Advice::Blocked(_)) => {
                    limits.wait(thread, None, parker);
                    Plan::Park
                }
            }
        })
    }
}

struct NeverStopped;

impl StopSignal for NeverStopped {
    fn is_set(&self) -> bool {
        false
    }

    fn pool_is_stopped(&self) -> bool {
        false
    }

    fn subscribe(&self, _: &mut Option<WaiterKey>, _: Option<&Waker>) {}
}
