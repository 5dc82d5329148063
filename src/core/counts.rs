//! The counts behind admission, and each way in which they change.

use super::{Deferral, Settings};

/// They live under the back lock, and lag behind the workers until [`catch_up`](Self::catch_up).
/// Lagging errs toward less room, so a submitter needs the front lock only to grow or refuse.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    /// Accepted tasks that wait or hold a worker.
    load: usize,
    /// Tasks that hold a worker, first tasks included.
    active: usize,
    /// Workers whose thread exists (G3). `ctl` counts these and the spawns in flight.
    started: u32,
    largest: u32,
    /// Accepted tasks outside the queue, for each [`Deferral`]. They are no part of the load.
    deferred: [usize; 2],
    /// Accepted tasks outside the queue that use its capacity. They are no part of the load either.
    blocked: usize,
}

impl Counts {
    /// Takes in how many tasks the workers have taken and finished without the back lock.
    pub(super) fn catch_up(&mut self, taken: usize, finished: usize) {
        self.active = self.active + taken - finished;
        self.load -= finished;
    }

    #[inline]
    pub(super) fn task_queued(&mut self) {
        self.load += 1;
    }

    /// These tasks have left the queue, and not for a worker.
    pub(super) fn tasks_removed(&mut self, tasks: usize) {
        self.load -= tasks;
    }

    pub(super) fn task_taken(&mut self) {
        self.active += 1;
    }

    pub(super) fn task_bypassed_queue(&mut self) {
        self.task_queued();
        self.task_taken();
    }

    pub(super) fn first_task_withdrawn(&mut self) {
        self.load -= 1;
        self.active -= 1;
    }

    pub(super) fn task_deferred(&mut self, deferral: Deferral) {
        self.deferred[deferral as usize] += 1;
    }

    pub(super) fn task_undeferred(&mut self, deferral: Deferral) {
        self.deferred[deferral as usize] -= 1;
    }

    pub(super) fn deferred_tasks_stopped(&mut self) {
        (self.deferred, self.blocked) = ([0; 2], 0);
    }

    pub(super) fn set_blocked(&mut self, tasks: usize) {
        self.blocked = tasks;
    }

    pub(super) fn worker_started(&mut self) {
        self.started += 1;
        self.largest = self.largest.max(self.started);
    }

    pub(super) fn worker_left(&mut self) {
        self.started -= 1;
    }

    #[inline]
    pub(super) fn load(&self) -> usize {
        self.load
    }

    pub(crate) fn active(&self) -> usize {
        self.active
    }

    pub(crate) fn queued(&self) -> usize {
        self.load - self.active
    }

    #[inline]
    pub(crate) fn started(&self) -> u32 {
        self.started
    }

    pub(crate) fn deferred(&self) -> usize {
        self.deferred.iter().sum()
    }

    pub(super) fn has_deferred(&self, deferral: Deferral) -> bool {
        self.deferred[deferral as usize] > 0
    }

    pub(crate) fn blocked(&self) -> usize {
        self.blocked
    }

    /// Accepted tasks that have yet to enter the queue.
    #[inline]
    pub(super) fn outside(&self) -> usize {
        self.deferred() + self.blocked
    }

    pub(super) fn awaited(&self) -> usize {
        self.deferred[Deferral::Awaited as usize] + self.blocked
    }

    pub(crate) fn largest(&self) -> u32 {
        self.largest
    }

    /// Workers that hold no task and may take one. Those above max may not, nor any in a pause.
    #[inline]
    pub(super) fn free_workers(&self, settings: &Settings) -> usize {
        let serving = if settings.paused { 0 } else { settings.max };
        (self.started.min(serving) as usize).saturating_sub(self.active)
    }

    /// How many tasks may be queued. G2 and G8: capacity counts exactly those that must wait.
    #[inline]
    pub(super) fn queue_limit(&self, settings: &Settings) -> usize {
        let with_workers = |capacity: usize| {
            (capacity.saturating_sub(self.blocked)).saturating_add(self.free_workers(settings))
        };
        settings.capacity.map_or(usize::MAX, with_workers)
    }

    /// Tasks that no free worker is about to take, and so use capacity.
    #[inline]
    pub(super) fn waiting(&self, settings: &Settings) -> usize {
        self.blocked + self.queued().saturating_sub(self.free_workers(settings))
    }

    /// The places for tasks that a free worker could not take.
    #[inline]
    pub(super) fn waiting_places(&self, settings: &Settings) -> usize {
        let capacity = settings.capacity.unwrap_or(usize::MAX);
        capacity.saturating_sub(self.waiting(settings))
    }

    #[inline]
    pub(super) fn free_places(&self, settings: &Settings) -> usize {
        self.queue_limit(settings).saturating_sub(self.queued())
    }
}
