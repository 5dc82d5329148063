//! What the two queue locks guard, and holding both.

use alloc::{sync::Arc, task::Wake, vec::Vec};
use core::mem::{self, ManuallyDrop};
use core::task::Waker;

use super::add_worker::{Phase, StartingWorker};
use super::counts::Counts;
use super::{Core, Event, Host, Settings, idle::IdleStack, line::Line};
use crate::platform::{Guard, Lock, Platform, Step};
use crate::queue::{Backlog, Batch, Ticket};
use crate::sync::{Waiters, wake_all};

pub(super) struct Back<P: Platform, T> {
    pub(super) settings: Settings,
    pub(super) counts: Counts,
    /// How many submitters have a turn in [`Front::line`].
    pub(super) in_line: usize,
    /// How many submitters are starting a worker that has no first task. None times out meanwhile.
    pub(super) growing: usize,
    next_number: u64,
    pub(super) idle: IdleStack<P>,
    pub(super) backlog: Backlog<T>,
    /// Workers that have yet to collect their first task.
    pub(super) starting: Vec<StartingWorker<T>>,
    /// A task was let in after the shutdown, so more may follow for as long as any is left (G13).
    pub(super) follow_up: bool,
    /// A worker waits with no time-out because it is the last, and tasks are deferred (G15).
    pub(super) last_worker_stays: bool,
}

impl<P: Platform, T> Back<P, T> {
    pub(super) fn new(settings: Settings) -> Self {
        Self {
            settings,
            counts: Counts::default(),
            in_line: 0,
            growing: 0,
            next_number: 0,
            idle: IdleStack::new(),
            backlog: Backlog::default(),
            starting: Vec::new(),
            follow_up: false,
            last_worker_stays: false,
        }
    }

    #[inline]
    pub(super) fn next_number(&mut self) -> u64 {
        self.next_number += 1;
        self.next_number - 1
    }

    pub(super) fn has_surplus(&self) -> bool {
        self.counts.started() > self.settings.max
    }
}

// What changes with each task comes first, to share a cache line with the lock.
#[repr(C)]
pub(super) struct Front<P: Platform, T> {
    /// Tasks that have freed their worker since the counts last caught up.
    pub(super) finished: usize,
    /// Tasks that a worker has taken and is not done with. That includes inline runs and
    /// resolving a handle, which `wait_idle` waits for and admission does not.
    pub(super) unfinished: usize,
    pub(super) completed: u64,
    /// The head of the queue.
    pub(super) batch: Batch<P, T>,
    /// Whether [`Core::finishes`] is open.
    pub(super) counts_finishes: bool,
    pub(super) panicked: u64,
    pub(super) line: Line,
    pub(super) waiters: [Waiters; Event::COUNT],
    /// For each event, whether a thread holds its [permit](Core::acquire).
    pub(super) permits: [bool; Event::COUNT],
}

impl<P: Platform, T> Front<P, T> {
    pub(super) fn new() -> Self {
        Self {
            finished: 0,
            unfinished: 0,
            completed: 0,
            batch: Batch::new(),
            counts_finishes: false,
            panicked: 0,
            line: Line::default(),
            waiters: Default::default(),
            permits: Default::default(),
        }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) enum NotQueued {
    /// A worker has taken it with no lock, and may have yet to commit it.
    Claimed,
    Gone,
}

/// Holds both queue locks, under which the counts are exact.
pub(super) struct QueueGuard<'a, P: Platform, T: Send + 'static> {
    // Dropped in this order, so wake-ups wait until the locks are released (G9).
    pub(super) front: Guard<'a, P, Front<P, T>>,
    pub(super) back: Guard<'a, P, Back<P, T>>,
    pub(super) wakeups: Wakeups<P>,
}

/// Its own drop empties the fields, so that a hold which wakes nobody ends with one test.
pub(super) struct Wakeups<P: Platform> {
    pub(super) searcher: ManuallyDrop<Option<Arc<P::Parker>>>,
    pub(super) wakers: ManuallyDrop<Vec<Waker>>,
}

impl<P: Platform> Drop for Wakeups<P> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.searcher.is_some() || self.wakers.capacity() > 0 {
            self.wake();
        }
    }
}

impl<P: Platform> Wakeups<P> {
    #[inline(never)]
    fn wake(&mut self) {
        self.searcher.take().iter().for_each(Wake::wake_by_ref);
        wake_all::<P>(mem::take(&mut *self.wakers));
    }
}

impl<P: Platform, T: Send> QueueGuard<'_, P, T> {
    #[inline]
    pub(super) fn is_idle(&self) -> bool {
        self.front.unfinished == 0 && self.back.counts.load() + self.back.counts.awaited() == 0
    }

    #[inline]
    pub(super) fn notify_if_idle(&mut self) {
        if self.is_idle() {
            self.notify_all(Event::Idle);
        }
    }

    /// Workers take from the batch without a look at the settings, so it stays empty for as long
    /// as one of them ought to leave, or the pool is paused.
    pub(super) fn recall_batch_from_surplus(&mut self) {
        if self.back.has_surplus() || self.back.settings.paused {
            self.back.backlog.recall(self.front.batch.lane());
        }
    }

    pub(super) fn is_queued(&mut self, ticket: Ticket) -> bool {
        self.front.batch.lane().holds(ticket) || self.back.backlog.holds(ticket)
    }
}

impl<P: Platform, H: Host<P>> Core<P, H> {
    #[inline(always)]
    pub(super) fn lock_queue(&self) -> QueueGuard<'_, P, H::Task> {
        self.lock_front_too(self.back.lock())
    }

    #[inline(always)]
    pub(super) fn lock_front_too<'a>(
        &'a self,
        mut back: Guard<'a, P, Back<P, H::Task>>,
    ) -> QueueGuard<'a, P, H::Task> {
        let mut front = self.front.lock();
        self.close_finishes(&mut front);
        let taken = front.batch.settle();
        back.counts.catch_up(taken, mem::take(&mut front.finished));
        let (searcher, wakers) = Default::default();
        let wakeups = Wakeups { searcher, wakers };
        QueueGuard {
            front,
            back,
            wakeups,
        }
    }

    pub(super) fn close_finishes(&self, front: &mut Front<P, H::Task>) {
        if mem::take(&mut front.counts_finishes) {
            let finished = self.finishes.close();
            front.finished += finished;
            front.completed += finished as u64;
        }
    }

    /// Takes a waiting task back for good. Its place is free when this returns (G8).
    pub(crate) fn remove(&self, ticket: Ticket) -> Result<H::Task, NotQueued> {
        let mut queue = self.lock_queue();
        match self.withdraw(&mut queue, ticket) {
            Some(task) => {
                queue.notify_if_idle();
                Ok(task)
            }
            None if queue.front.batch.was_claimed(ticket.number) => Err(NotQueued::Claimed),
            None => Err(NotQueued::Gone),
        }
    }

    /// Takes out an accepted task that no worker has taken.
    pub(super) fn withdraw(
        &self,
        queue: &mut QueueGuard<'_, P, H::Task>,
        ticket: Ticket,
    ) -> Option<H::Task> {
        let (back, batch) = (&mut *queue.back, queue.front.batch.lane());
        let queued = batch.remove(ticket).or_else(|| back.backlog.remove(ticket));
        let task = queued
            .inspect(|_| back.counts.tasks_removed(1))
            .or_else(|| {
                let is_it = |(number, _): &mut (u64, _)| *number == ticket.number;
                let mut started = back
                    .starting
                    .iter_mut()
                    .filter(|it| it.phase == Phase::Started);
                let (_, first) = started.find_map(|worker| worker.first.take_if(is_it))?;
                back.counts.first_task_withdrawn();
                Some(first)
            })?;
        P::record(Step::Withdrawn(self.id.task(ticket.number)));
        queue.offer_room();
        Some(task)
    }

    pub(crate) fn settings(&self) -> Settings {
        self.back.lock().settings
    }

    /// The counts, and how many tasks have been completed and have panicked.
    pub(crate) fn counts(&self) -> (Counts, u64, u64) {
        let queue = self.lock_queue();
        (
            queue.back.counts,
            queue.front.completed,
            queue.front.panicked,
        )
    }
}
