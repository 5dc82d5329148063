//! Delayed tasks, from their acceptance until they are enqueued (G15).

use alloc::{sync::Arc, vec::Vec};
use core::task::Waker;

use super::entries::{Delayed, Entry, Key};
use super::thread::TimerGuard;
use super::{Destination, Limits, Timer};
use crate::core::{Cause, Deferral, Host, Refusal, WaiterKind};
use crate::platform::{Foreign, Lock, Platform, RunState, TaskId};
use crate::queue::{Priority, Ticket};
use crate::sync::Deadline;
use crate::task::{Bare, InlineRun, Location, Task, TaskRef};

/// A task's place on the timer.
struct Slot<P: Platform, D: Destination<P>> {
    timer: Arc<Timer<P, D>>,
    key: Key,
}

impl<P: Platform, D: Destination<P>> Location<P> for Slot<P, D> {
    fn id(&self, ticket: Ticket) -> TaskId {
        self.timer.core.id.task(ticket.number)
    }

    fn remove(&self, _: Ticket) -> bool {
        let Some(Entry::Delayed(delayed)) = self.timer.remove(self.key) else {
            return false;
        };
        self.timer.core.forget_deferred(delayed.deferral);
        true
    }

    /// G14: not before it is due.
    fn run_inline(self: Arc<Self>, _: Ticket, _: &mut dyn FnMut(&Waker) -> bool) -> InlineRun {
        InlineRun::Done
    }
}

/// The core has counted a task, and the timer is locked and has a thread for it.
pub(super) struct Accepted<'a, P: Platform, D: Destination<P>> {
    pub(super) state: TimerGuard<'a, P, D>,
    pub(super) key: Key,
    pub(super) deferral: Deferral,
}

impl<P: Platform, D: Destination<P>> Timer<P, D> {
    /// Accepts a task that is due at `due`. Its `limits` run from then.
    pub(crate) fn delay(
        self: &Arc<Self>,
        task: Task<P>,
        priority: Priority,
        due: Deadline,
        limits: Limits,
        destination: &D,
        caller: WaiterKind,
    ) -> Result<TaskId, Refusal<Task<P>>> {
        let periodic = matches!(&task, Task::Cell(task) if task.is_periodic());
        let is_follow_up = || D::Host::is_follow_up(&self.core, &task);
        let mut accepted = match self.accept(due, periodic, caller, is_follow_up) {
            Ok(accepted) => accepted,
            Err(cause) => return Err(Refusal { cause, task }),
        };
        let (key, deferral) = (accepted.key, accepted.deferral);
        let id = self.core.id.task(key.number);
        let is_plain =
            priority == Priority::NORMAL && !limits.are_set() && deferral == Deferral::Awaited;
        let task = match task {
            Task::Bare(task) if is_plain && destination.takes_bare_tasks() => {
                accepted.state.insert(key, Entry::Bare(task));
                return Ok(id);
            }
            task => task.into_cell(),
        };
        let id = task.header.keep_id(id, priority);
        self.place(&task, key, priority);
        let _unused = self.begin_series(&mut accepted.state, &task, key, limits, destination);
        let destination = Foreign::new(destination.clone());
        let delayed = Delayed {
            task,
            deferral,
            destination,
            limits,
        };
        accepted.state.insert(key, Entry::Delayed(delayed));
        drop(accepted);
        Ok(id)
    }

    /// A task that is periodic or never due ends at a shutdown, so none is accepted after one.
    pub(super) fn accept(
        self: &Arc<Self>,
        due: Deadline,
        periodic: bool,
        caller: WaiterKind,
        is_follow_up: impl FnOnce() -> bool,
    ) -> Result<Accepted<'_, P, D>, Cause> {
        let (deferral, closed) = match periodic || due == Deadline::NEVER {
            true => (Deferral::Background, RunState::Shutdown),
            false => (Deferral::Awaited, RunState::Stop),
        };
        let is_follow_up = || deferral == Deferral::Awaited && is_follow_up();
        let number = self.core.defer(deferral, caller, is_follow_up)?;
        let state = self
            .lock_running(closed)
            .inspect_err(|_| self.core.forget_deferred(deferral))?;
        Ok(Accepted {
            state,
            key: Key { due, number },
            deferral,
        })
    }

    /// Up to `limit` tasks that are due soon, earliest first. A bare task has only its id.
    pub(crate) fn tasks(&self, limit: usize) -> Vec<(Deadline, TaskId, Option<TaskRef<P>>)> {
        let state = self.state.lock();
        let copy = |(key, task): (Key, Option<&_>)| {
            (key.due, self.core.id.task(key.number), task.cloned())
        };
        let mut tasks: Vec<_> = state.entries.tasks(limit).map(copy).collect();
        drop(state);
        tasks.sort_by_key(|(due, id, _)| (*due, *id));
        tasks.truncate(limit);
        tasks
    }

    pub(super) fn place(self: &Arc<Self>, task: &TaskRef<P>, key: Key, priority: Priority) {
        let timer = self.clone();
        let ticket = Ticket::unqueued(priority, key.number);
        task.header.place(Arc::new(Slot { timer, key }), ticket);
    }

    /// The task moves under the timer's lock, so a cancel or a stop finds it here or in the queue.
    pub(super) fn release(
        self: &Arc<Self>,
        mut state: TimerGuard<'_, P, D>,
        key: Key,
        delayed: Delayed<P, D>,
    ) {
        let (cell, destination) = (TaskRef::clone(&delayed.task), &delayed.destination);
        cell.label().inspect(|label| label.due_at(key.due));
        let _unused = self.add_limits(&mut state, &cell, key.due, delayed.limits);
        match destination.release(delayed.deferral, delayed.task) {
            Ok(released) => {
                drop(state);
                cell.requeued();
                destination.finish_release(released);
            }
            Err(task) => {
                state.insert(key, Entry::Delayed(Delayed { task, ..delayed }));
                drop(state);
            }
        }
    }

    pub(super) fn release_bare(&self, mut state: TimerGuard<'_, P, D>, key: Key, task: Bare<P>) {
        let task = Task::Bare(task);
        match (self.core).release_deferred(Deferral::Awaited, task, Priority::NORMAL) {
            Ok(released) => {
                drop(state);
                self.core.finish_release(released);
            }
            Err(Task::Bare(task)) => state.insert(key, Entry::Bare(task)),
            Err(Task::Cell(_)) => unreachable!("the core gives back the task that it was given"),
        }
    }
}
