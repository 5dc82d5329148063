//! What the model does with a new task, and when it adds a worker.

use std::time::Duration;

use threadwell::{Growth, RejectReason, RunState, WhenFull};

use super::Model;
use crate::pool::ops::{Ending, Request, TaskNo};
use crate::pool::view::TaskView;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Submitter {
    Outsider,
    Worker,
}

impl Model {
    pub(super) fn submit(&mut self, request: Request, submitter: Submitter) {
        self.requests.push((request, self.now));
        self.view.tasks.push(TaskView::default());
        self.admit(self.requests.len() - 1, submitter);
    }

    pub(super) fn admit(&mut self, task: TaskNo, submitter: Submitter) {
        self.view.tasks[task].admission = Some(Ok(()));
        let workers = self.workers();
        let wants_worker = workers < self.settings.core.max(1)
            || (workers < self.eager_limit() && self.queue.len() >= self.takers())
            || (workers < self.settings.max && !self.has_room());
        if self.view.pool.state != RunState::Running {
            self.refuse(task, RejectReason::ShutDown);
        } else if wants_worker && self.add_worker() {
            self.looking -= 1;
            self.occupy_worker(task);
            self.grow_for_backlog();
        } else if workers == 0 {
            self.refuse(task, RejectReason::NoThread);
        } else if self.has_room() {
            self.enqueue(task);
        } else {
            self.apply_policy(task, submitter);
        }
    }

    fn apply_policy(&mut self, task: TaskNo, submitter: Submitter) {
        let (request, made_at) = self.requests[task];
        match request.policy(self.settings.when_full) {
            WhenFull::Block | WhenFull::CallerRuns if submitter == Submitter::Worker => {
                self.run_inline(task);
            }
            WhenFull::Block if self.now - made_at < request.wait.unwrap_or(Duration::MAX) => {
                self.view.tasks[task].admission = None;
                self.blocked.push(task);
            }
            WhenFull::CallerRuns => self.end(task, Ending::Return),
            WhenFull::Discard => self.discard(task),
            WhenFull::DiscardOldest if self.settings.capacity != Some(0) => {
                while !self.has_room() {
                    self.evict();
                }
                self.enqueue(task);
            }
            WhenFull::Reject | WhenFull::Block | WhenFull::DiscardOldest => {
                self.refuse(task, RejectReason::Full)
            }
        }
    }

    fn enqueue(&mut self, task: TaskNo) {
        let priority = |task| self.request(task).priority;
        let place = self
            .queue
            .partition_point(|&other| priority(other) >= priority(task));
        self.queue.insert(place, task);
    }

    /// Discards the oldest of the lowest priority, among the tasks that must wait.
    fn evict(&mut self) {
        let must_wait = self.queue.iter().copied().skip(self.takers());
        let victim = must_wait.min_by_key(|&task| self.request(task).priority);
        let victim = victim.expect("a full queue has a task that must wait");
        self.queue.retain(|&task| task != victim);
        self.discard(victim);
    }

    fn refuse(&mut self, task: TaskNo, reason: RejectReason) {
        self.view.tasks[task].admission = Some(Err(reason));
        self.view.pool.stats.rejected += 1;
        self.drop_unrun(task);
    }

    fn discard(&mut self, task: TaskNo) {
        self.view.pool.stats.discarded += 1;
        self.drop_unrun(task);
    }

    /// The workers that will take a queued task without delay.
    fn takers(&self) -> usize {
        let staying = self.workers().min(self.settings.max);
        staying.saturating_sub(self.busy.len())
    }

    /// G8: capacity counts only the tasks that must wait.
    fn has_room(&self) -> bool {
        let must_wait = (self.queue.len() + 1).saturating_sub(self.takers());
        self.settings.capacity.is_none_or(|most| must_wait <= most)
    }

    /// The size up to which the pool would rather grow than let a task wait.
    fn eager_limit(&self) -> usize {
        let unset = match self.settings.capacity {
            Some(_) => Growth::QueueFirst,
            None => Growth::ThreadsFirst,
        };
        match self.settings.growth.unwrap_or(unset) {
            Growth::QueueFirst => self.settings.core,
            Growth::ThreadsFirst => self.settings.max,
        }
    }

    /// G4.
    pub(super) fn grow_for_backlog(&mut self) {
        while self.queue.len() > self.takers()
            && self.workers() < self.eager_limit()
            && self.add_worker()
        {}
    }

    pub(super) fn prestart(&mut self) -> usize {
        let before = self.workers();
        while self.view.pool.state == RunState::Running
            && self.workers() < self.settings.core
            && self.add_worker()
        {}
        self.workers() - before
    }

    fn add_worker(&mut self) -> bool {
        if !self.refusing_threads {
            self.looking += 1;
            self.unborn += 1;
            self.view.pool.stats.largest = self.view.pool.stats.largest.max(self.workers());
        }
        !self.refusing_threads
    }
}
