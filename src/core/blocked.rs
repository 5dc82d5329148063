//! Blocked tasks: accepted and using capacity, but kept outside the queue by the layer above (G16).
//!
//! The core only counts them. As for deferred tasks, the last worker stays while there is one.

use alloc::{sync::Arc, vec::Vec};
use core::mem::{self, ManuallyDrop};
use core::task::Waker;

use super::add_worker::Need;
use super::ctl::Snapshot;
use super::execute::{Attempt, Verdict};
use super::queue_lock::{Back, QueueGuard};
use super::{Core, Deferral, Host, Released, TaskRun};
use crate::platform::{Platform, RunState, Step, WorkerId};
use crate::queue::{Priority, Ticket};

/// Whether a free worker could take a task as soon as it is accepted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Start {
    Now,
    Later,
}

/// Takes a task in the queue's place. Both are called under the queue locks.
pub(crate) trait Gate<P: Platform, H: Host<P>> {
    fn start(&self) -> Start;

    /// Gives the task's number.
    fn accept(&mut self, queue: &mut LockedQueue<'_, '_, P, H>, task: H::Task) -> u64;
}

/// The queue under both its locks, for the layer above.
pub(crate) struct LockedQueue<'q, 'a, P: Platform, H: Host<P>> {
    pub(crate) core: &'q Core<P, H>,
    pub(super) queue: &'q mut QueueGuard<'a, P, H::Task>,
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    #[inline(always)]
    pub(crate) fn with_queue<R>(&self, f: impl FnOnce(&mut LockedQueue<'_, '_, P, H>) -> R) -> R {
        let (core, queue) = (self, &mut self.lock_queue());
        f(&mut LockedQueue { core, queue })
    }

    /// Follows a hold of the queue in which it came to [lack workers](LockedQueue::lacks_workers).
    pub(crate) fn serve_backlog(self: &Arc<Self>) {
        self.add_spare_workers(Need::Backlog);
    }
}

impl<P: Platform, H: Host<P>> LockedQueue<'_, '_, P, H> {
    pub(crate) fn next_number(&mut self) -> u64 {
        self.queue.back.next_number()
    }

    /// Whether a gated task is accepted as things stand. If not, [`Core::execute_gated`] decides.
    #[inline]
    pub(crate) fn admits(&self, start: Start) -> bool {
        let (back, ctl) = (&*self.queue.back, self.core.ctl.load());
        ctl.state() == RunState::Running
            && back.gated_verdict(ctl, Attempt::NotYet, back.in_line, start) == Verdict::Queue
    }

    /// [`Core::finish`], under these locks.
    #[inline]
    pub(crate) fn finish(&mut self, run: TaskRun) {
        let QueueGuard { back, front, .. } = self.queue;
        let blocked = self.core.count(front, run);
        back.counts.catch_up(0, mem::take(&mut front.finished));
        if let Some(waker) = blocked {
            self.queue.wakeups.wakers.push(waker);
        }
    }

    /// Whether a worker whose task this hold has [finished](Self::finish) may take another in it.
    /// Not if a waker is to run first, since that must keep no task waiting (G9).
    #[inline]
    fn may_go_on(&self) -> bool {
        let QueueGuard { back, wakeups, .. } = &*self.queue;
        !back.has_surplus() && !back.settings.paused && wakeups.wakers.is_empty()
    }

    /// What `get_task` would give such a worker. One task takes the place of another, so
    /// `unfinished` stays as it is.
    #[inline]
    pub(crate) fn take_next(&mut self, worker: WorkerId) -> Option<(u64, H::Task)> {
        let may_go_on = self.may_go_on();
        let QueueGuard { back, front, .. } = self.queue;
        let task = may_go_on.then(|| back.backlog.pop(front.batch.lane()))??;
        back.counts.task_taken();
        Some(self.core.commit(worker, task))
    }

    /// The same for the blocked task that `unblock` gives, if it would be alone in the queue
    /// and nobody waits for its place.
    #[inline]
    pub(crate) fn take_blocked<T>(
        &mut self,
        worker: WorkerId,
        unblock: impl FnOnce() -> Option<T>,
    ) -> Option<(u64, T)> {
        let back = &*self.queue.back;
        // From a stop on, none counts as blocked.
        let blocked = back.counts.blocked().checked_sub(1)?;
        let is_alone = back.counts.queued() + back.in_line == 0 && self.may_go_on();
        let task = is_alone.then(unblock)??;
        let number = self.next_number();
        P::record(Step::Queued(self.core.id.task(number)));
        P::record(Step::Took(worker, self.core.id.task(number)));
        self.set_blocked(blocked);
        self.queue.back.counts.task_bypassed_queue();
        Some((number, task))
    }

    /// Enqueues an accepted task whatever the capacity, and wakes nobody.
    #[inline]
    pub(crate) fn push(&mut self, task: H::Task, priority: Priority) -> Ticket {
        let QueueGuard { back, front, .. } = self.queue;
        if back.backlog.overtakes_batch(priority) {
            back.backlog.recall(front.batch.lane());
        }
        let number = back.next_number();
        back.counts.task_queued();
        P::record(Step::Queued(self.core.id.task(number)));
        back.backlog
            .push(priority, number, ManuallyDrop::new(task))
            .0
    }

    /// Takes a task out, and offers its place to nobody.
    pub(crate) fn remove(&mut self, ticket: Ticket) -> Option<H::Task> {
        let QueueGuard { back, front, .. } = self.queue;
        let task = (front.batch.lane().remove(ticket)).or_else(|| back.backlog.remove(ticket))?;
        back.counts.tasks_removed(1);
        P::record(Step::Withdrawn(self.core.id.task(ticket.number)));
        Some(task)
    }

    pub(crate) fn holds(&mut self, ticket: Ticket) -> bool {
        self.queue.is_queued(ticket)
    }

    /// Whether there are more tasks in the queue than free workers.
    pub(crate) fn has_waiting(&self) -> bool {
        self.queue.back.has_waiting()
    }

    /// The pool must not be stopped.
    #[inline]
    pub(crate) fn set_blocked(&mut self, tasks: usize) {
        let back = &mut *self.queue.back;
        back.counts.set_blocked(tasks);
        if back.counts.outside() == 0 {
            back.dismiss_last_worker();
        }
    }

    /// A deferred task is about to be blocked or queued. The pool must not be stopped.
    pub(crate) fn undefer(&mut self, deferral: Deferral) {
        P::record(Step::Released);
        self.queue.back.follow_up |= self.core.state() == RunState::Shutdown;
        self.queue.back.undefer(deferral);
    }

    /// G4: has a worker look at the queue, if a task is there.
    pub(crate) fn notify_worker(&mut self) {
        let QueueGuard { back, wakeups, .. } = self.queue;
        if back.counts.queued() > 0 && wakeups.searcher.is_none() {
            *wakeups.searcher = back.idle.pick_searcher();
        }
    }

    /// Tells those who wait for room or for an idle pool. With [`Start::Now`], submitters whose tasks
    /// would have been blocked take their verdict again.
    #[inline]
    pub(crate) fn notify_submitters(&mut self, start: Start) {
        self.queue.offer_room();
        if start == Start::Now && self.queue.back.in_line > 0 {
            self.queue.notify_blocked();
        }
        self.queue.notify_if_idle();
    }

    /// Wakes them once the locks are released.
    #[inline]
    pub(crate) fn wake(&mut self, wakers: Vec<Waker>) {
        if !wakers.is_empty() {
            self.queue.wakeups.wakers.extend(wakers);
        }
    }

    pub(crate) fn lacks_workers(&self) -> bool {
        let back = &*self.queue.back;
        let may_grow = back.counts.started() < back.settings.eager_limit();
        may_grow && back.has_waiting() && !back.settings.paused
    }

    pub(crate) fn released(&self) -> Released {
        let limit = self.queue.back.settings.eager_limit();
        let limit = self.lacks_workers().then_some(limit);
        Released { limit }
    }
}

impl<P: Platform, T> Back<P, T> {
    fn has_waiting(&self) -> bool {
        self.counts.queued() > self.counts.free_workers(&self.settings)
    }

    /// The verdict on a task that cannot be a worker's first, since it must pass a gate or the pool
    /// is paused. A worker is added only where that helps.
    #[inline]
    pub(super) fn gated_verdict(
        &self,
        ctl: Snapshot,
        attempt: Attempt,
        promised: usize,
        start: Start,
    ) -> Verdict {
        let (counts, settings) = (&self.counts, &self.settings);
        let has_worker = counts.free_workers(settings) > counts.queued() + promised;
        let may_grow = attempt == Attempt::NotYet && ctl.count() < settings.max;
        let has_place = counts.waiting_places(settings) > promised;
        // No worker could make room, and one that left would wake the submitter to add the next.
        let is_hopeless = || {
            let needs_queue = start == Start::Later && !self.has_waiting();
            settings.paused || needs_queue && settings.capacity == Some(0)
        };
        match start {
            _ if !has_place && attempt == Attempt::NotYet && is_hopeless() => Verdict::Full,
            _ if counts.started() == 0 => self.verdict(ctl, attempt, promised),
            Start::Now if has_worker => Verdict::Queue,
            Start::Now if !settings.paused => self.verdict(ctl, attempt, promised),
            _ if has_place => Verdict::Queue,
            _ if may_grow && self.has_waiting() => Verdict::AddWorker {
                limit: settings.max,
            },
            _ => Verdict::Full,
        }
    }
}
