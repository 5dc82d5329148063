//! How a task gets into a view's line (G16).

use super::host::TaskHost;
use super::limits::{Aftermath, Queue};
use super::{Admission, PoolHandle};
use crate::core::{Deferral, Gate, NoRoom, Released, Start};
use crate::limit::Limits;
use crate::platform::Platform;
use crate::queue::{Priority, Ticket};
use crate::task::{Runnable, Task, Turn, ViewId};

impl<P: Platform> PoolHandle<P> {
    #[inline(never)]
    pub(super) fn offer_to_view(
        &self,
        view: ViewId,
        task: Task<P>,
        priority: Priority,
        no_room: NoRoom<'_, '_, P, TaskHost<P>>,
    ) -> Admission<P> {
        let (core, place) = (self.core(), (view, priority));
        let at_once = core.with_queue(|queue| {
            let mut limits = core.host.views.lock();
            if !queue.admits(start_in(&limits, view)) {
                return Err(task);
            }
            Ok(self.accept(&mut limits, queue, place, task))
        });
        let (number, aftermath) = at_once.or_else(|task| {
            let (handle, aftermath) = (self, None);
            #[rustfmt::skip]
            let mut gate = ViewGate { handle, view, priority, aftermath };
            let number = core.execute_gated(task, priority, no_room, &mut gate)?;
            Ok((number, gate.aftermath))
        })?;
        core.finish_change(aftermath);
        Ok(core.id.task(number))
    }

    /// Puts a deferred task in the view's line, whatever the capacity. It runs no foreign code.
    pub(super) fn release_to_view(
        &self,
        view: ViewId,
        deferral: Deferral,
        task: Runnable<P>,
    ) -> Result<Released, Runnable<P>> {
        self.core().with_queue(|queue| {
            if queue.is_stopped() {
                return Err(task);
            }
            let (mut limits, priority) = (self.core().host.views.lock(), task.header.pin());
            let task = Task::Cell(task);
            let turn = self.next_turn(queue, (view, priority), &task);
            self.join_line(&mut limits, queue, turn, task);
            queue.set_blocked(limits.blocked());
            queue.undefer(deferral);
            queue.wake(limits.end_waits());
            queue.notify_worker();
            Ok(queue.released())
        })
    }

    /// Gives the task's number, and what is left to do.
    #[inline(always)]
    fn accept(
        &self,
        limits: &mut Limits<P>,
        queue: &mut Queue<'_, '_, P>,
        (view, priority): (ViewId, Priority),
        task: Task<P>,
    ) -> (u64, Option<Aftermath<P>>) {
        let turn = self.next_turn(queue, (view, priority), &task);
        if limits.is_behind(turn) && !queue.lacks_workers() {
            limits.insert(turn, task);
            queue.set_blocked(limits.blocked());
            return (turn.rank.number, None);
        }
        self.join_line(limits, queue, turn, task);
        (turn.rank.number, queue.settle(limits))
    }

    /// From now on, the turn finds the task in this view.
    #[inline(always)]
    fn next_turn(
        &self,
        queue: &mut Queue<'_, '_, P>,
        (view, priority): (ViewId, Priority),
        task: &Task<P>,
    ) -> Turn {
        let rank = Ticket::unqueued(priority, queue.next_number());
        P::record_name(self.core().id.task(rank.number), || task.name());
        if let Task::Cell(task) = task
            && task.header.is_tracked()
        {
            task.header.place(self.0.clone(), rank);
        }
        Turn { view, rank }
    }

    #[inline(always)]
    fn join_line(
        &self,
        limits: &mut Limits<P>,
        queue: &mut Queue<'_, '_, P>,
        turn: Turn,
        task: Task<P>,
    ) {
        limits.keep(turn.view, || self.0.clone());
        limits.insert(turn, task);
        limits.balance(queue, turn.view);
    }
}

#[inline]
fn start_in<P: Platform>(limits: &Limits<P>, view: ViewId) -> Start {
    match limits.is_open(view) {
        true => Start::Now,
        false => Start::Later,
    }
}

struct ViewGate<'a, P: Platform> {
    handle: &'a PoolHandle<P>,
    view: ViewId,
    priority: Priority,
    aftermath: Option<Aftermath<P>>,
}

impl<P: Platform> Gate<P, TaskHost<P>> for ViewGate<'_, P> {
    fn start(&self) -> Start {
        start_in(&self.handle.core().host.views.lock(), self.view)
    }

    fn accept(&mut self, queue: &mut Queue<'_, '_, P>, task: Task<P>) -> u64 {
        let (mut limits, place) = (queue.core.host.views.lock(), (self.view, self.priority));
        let (number, aftermath) = self.handle.accept(&mut limits, queue, place, task);
        self.aftermath = aftermath;
        number
    }
}
