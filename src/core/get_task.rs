//! `get_task`: find the next task, wait for one, or leave.

use core::{mem::ManuallyDrop, time::Duration};

use super::ctl::Snapshot;
use super::idle::Listing;
use super::queue_lock::{Front, QueueGuard};
use super::{Core, Event, Host, RunOutcome, TaskRun, Worker};
use crate::platform::{Leave, Lock, Platform, RunState, Step, WorkerId};
use crate::queue::HeldWindow;
use crate::sync::{park_for, wake_all};

#[must_use]
enum Next<T> {
    Run((u64, T)),
    /// For at most this long.
    Wait(Duration),
    Leave(Leave),
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    /// Counts the `last` task, and gives the next one if the workers' batch has it.
    #[inline(always)]
    pub(super) fn take_from_batch(
        &self,
        worker: &Worker<P>,
        mut last: Option<TaskRun>,
        window: &mut HeldWindow<P, H::Task>,
    ) -> Option<(u64, H::Task)> {
        if let Some(window) = window {
            last = last.map(|last| self.count_without_lock(last));
            // One task takes the place of another, so `unfinished` stays as it is.
            if last.is_some_and(|last| last.outcome == RunOutcome::Counted)
                && let Some(task) = window.claim()
            {
                return Some(self.commit(worker.id, task));
            }
        }
        *window = None;
        let mut front = self.front.lock();
        if let Some(last) = last {
            front.unfinished -= 1;
            if let Some(blocked) = self.count(&mut front, last) {
                // G9: a waker runs with no lock held, and keeps no task waiting.
                drop(front);
                wake_all::<P>([blocked]);
                front = self.front.lock();
            }
        }
        // G8: a task that is counted with no lock can wake no submitter.
        if front.batch.is_crowded_by(worker.id)
            && !front.line.has_sleepers()
            && front.batch.open_window()
        {
            P::record(Step::OpenedWindow(worker.id));
            self.close_finishes(&mut front);
            self.finishes.reopen();
            front.counts_finishes = true;
        }
        let task = front.batch.pop(window)?;
        let task = ManuallyDrop::new(self.take(&mut front, worker.id, task));
        drop(front);
        Some(ManuallyDrop::into_inner(task))
    }

    #[inline(always)]
    pub(super) fn take(
        &self,
        front: &mut Front<P, H::Task>,
        worker: WorkerId,
        task: (u64, H::Task),
    ) -> (u64, H::Task) {
        front.unfinished += 1;
        self.commit(worker, task)
    }

    #[inline(always)]
    pub(super) fn commit(
        &self,
        worker: WorkerId,
        (number, task): (u64, H::Task),
    ) -> (u64, H::Task) {
        P::record(Step::Took(worker, self.id.task(number)));
        // With no destructor to call on unwinding, the task stays in registers.
        let mut task = ManuallyDrop::new(task);
        H::commit(&mut task);
        (number, ManuallyDrop::into_inner(task))
    }

    /// Gives the next task and its number, with the worker's lock held. With `None`, the worker has
    /// left the count.
    #[inline(never)]
    pub(super) fn get_task(&self, worker: &Worker<P>) -> Option<(u64, H::Task)> {
        // G5: a shutdown that comes after the look at `ctl` finds the worker idle, and wakes it.
        worker.unlock();
        let mut listing = Listing::Off;
        let (mut idle_since, mut idle_for) = (None, Duration::ZERO);
        loop {
            let (mut queue, ctl) = (self.lock_queue(), self.ctl.load());
            queue.notify_if_idle();
            queue.notify_all(Event::Look);
            queue.back.idle.end_search(worker.id, &mut listing);
            let task = match queue.next_or_stay(ctl, idle_for) {
                Next::Wait(timeout) => {
                    queue.back.idle.enter(worker, &mut listing);
                    queue.offer_room();
                    P::record(Step::Idle(worker.id));
                    drop(queue);
                    let since = *idle_since.get_or_insert_with(P::now);
                    park_for::<P>(&worker.parker, timeout);
                    idle_for = P::now().saturating_sub(since);
                    continue;
                }
                Next::Run(task) => {
                    queue.back.counts.task_taken();
                    Some(self.take(&mut queue.front, worker.id, task))
                }
                Next::Leave(why) => {
                    // G3: under the back lock, so no task is queued for a worker that has gone.
                    self.ctl.update(ctl, Snapshot::released);
                    queue.back.counts.worker_left();
                    P::record(Step::Left(worker.id, why));
                    // Blocked submitters may add a worker now, and no task may end to tell them.
                    queue.notify_line();
                    None
                }
            };
            let back = &mut *queue.back;
            back.idle.leave(worker.id, listing);
            // G5: workers that stayed for follow-ups tell each other that the last task has ended.
            if back.counts.queued() > 0 || (back.follow_up && back.counts.load() == 0) {
                *queue.wakeups.searcher = back.idle.pick_searcher();
            }
            drop(queue);
            return task.inspect(|_| worker.lock(&self.ctl));
        }
    }
}

impl<P: Platform, T: Send> QueueGuard<'_, P, T> {
    /// G15: the last worker stays while any task is deferred, blocked or paused.
    fn next_or_stay(&mut self, ctl: Snapshot, idle_for: Duration) -> Next<T> {
        let counts = self.back.counts;
        match self.next(ctl, idle_for) {
            Next::Leave(_) if counts.started() == 1 && counts.outside() + counts.queued() > 0 => {
                self.back.last_worker_stays = true;
                Next::Wait(Duration::MAX)
            }
            next => next,
        }
    }

    /// Judges by started workers, since a reserved slot may come to nothing (G2, G3).
    fn next(&mut self, ctl: Snapshot, idle_for: Duration) -> Next<T> {
        let (back, batch) = (&mut *self.back, self.front.batch.lane());
        let keep_alive = back.settings.keep_alive;
        // Leaving between two follow-ups would cost a new thread for each.
        let expects_follow_ups = back.follow_up && back.counts.load() > 0;
        if back.has_surplus() {
            Next::Leave(Leave::AboveMax)
        } else if !back.settings.paused
            && let Some(task) = back.backlog.pop(batch)
        {
            Next::Run(task)
        } else if ctl.state()
            >= if expects_follow_ups {
                RunState::Stop
            } else {
                RunState::Shutdown
            }
        {
            Next::Leave(Leave::Closed)
        } else if back.counts.started() <= back.settings.floor() || keep_alive == Duration::MAX {
            Next::Wait(Duration::MAX)
        } else if idle_for < keep_alive {
            Next::Wait(keep_alive - idle_for)
        } else if self.front.line.expects_thread() || back.growing > 0 {
            // G8: leaving would turn its promised place into a slot that a newcomer could take.
            Next::Wait(Duration::from_millis(1))
        } else {
            Next::Leave(Leave::TimedOut)
        }
    }
}
