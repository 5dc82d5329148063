//! What the model does with a new task, and when it adds a worker.

use std::time::Duration;

use threadwell::{Growth, RejectReason, RunState, WhenFull};

use super::{FollowUps, Model};
use crate::pool::ops::{Ending, Request, TaskNo};
use crate::pool::view::TaskView;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Submitter {
    Outsider,
    Worker,
}

impl Model {
    pub(super) fn submit(&mut self, request: Request, submitter: Submitter) -> TaskNo {
        let task = self.requests.len();
        self.requests.push((request, self.now));
        self.view.tasks.push(TaskView::default());
        self.admit(task, submitter);
        task
    }

    /// G13.
    fn is_open_to(&self, task: TaskNo, submitter: Submitter) -> bool {
        let allowed = self.follow_ups == FollowUps::All || self.is_scoped(task);
        match self.view.pool.state {
            RunState::Running => true,
            RunState::Shutdown => submitter == Submitter::Worker && allowed,
            _ => false,
        }
    }

    pub(super) fn admit(&mut self, task: TaskNo, submitter: Submitter) {
        self.view.tasks[task].admission = Some(Ok(()));
        let workers = self.workers();
        let wants_worker = workers < self.settings.core.max(1)
            || (workers < self.eager_limit() && self.queue.len() >= self.takers())
            || (workers < self.settings.max && !self.has_room());
        if !self.is_open_to(task, submitter) {
            return self.refuse(task, RejectReason::ShutDown);
        }
        self.took_follow_up |= self.view.pool.state == RunState::Shutdown;
        if wants_worker && self.add_worker() {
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
        let policy = match request.policy(self.settings.when_full) {
            // G1: a scope loses no task.
            WhenFull::Discard | WhenFull::DiscardOldest if self.is_scoped(task) => {
                WhenFull::CallerRuns
            }
            policy => policy,
        };
        match policy {
            WhenFull::Block | WhenFull::CallerRuns if submitter == Submitter::Worker => {
                self.run_inline(task);
            }
            WhenFull::Block if self.now - made_at < request.wait.unwrap_or(Duration::MAX) => {
                self.view.tasks[task].admission = None;
                self.blocked
                    .insert(self.place_among(self.blocked.iter(), task), task);
            }
            WhenFull::CallerRuns => self.end(task, Ending::Return),
            WhenFull::Discard => self.discard(task),
            WhenFull::DiscardOldest if self.settings.capacity != Some(0) => self.evict_for(task),
            _ => self.refuse(task, RejectReason::Full),
        }
    }

    /// Where `task` goes in a list that is ordered by priority, and then by age.
    fn place_among<'a>(&self, others: impl Iterator<Item = &'a TaskNo>, task: TaskNo) -> usize {
        let priority = |task| self.request(task).priority;
        others
            .filter(|&&other| priority(other) >= priority(task))
            .count()
    }

    fn enqueue(&mut self, task: TaskNo) {
        self.queue
            .insert(self.place_among(self.queue.iter(), task), task);
    }

    /// G2: discards the oldest of the lowest priority among the tasks that must wait, but none that
    /// outranks the newcomer. If that would not make room, it discards the newcomer.
    fn evict_for(&mut self, task: TaskNo) {
        let priority = |task| self.request(task).priority;
        let mut victims: Vec<_> = self.queue.iter().copied().skip(self.takers()).collect();
        let limit = self.settings.capacity.expect("the queue is full") + self.takers();
        // Whatever places are free are promised to blocked submitters.
        let needed = self.queue.len().saturating_sub(limit) + 1;
        victims.retain(|&other| priority(other) <= priority(task) && !self.is_scoped(other));
        victims.sort_by_key(|&other| priority(other));
        let Some(victims) = victims.get(..needed) else {
            return self.discard(task);
        };
        self.queue.retain(|other| !victims.contains(other));
        victims.iter().for_each(|&victim| self.discard(victim));
        self.enqueue(task);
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
    pub(super) fn takers(&self) -> usize {
        let staying = self.workers().min(self.settings.max);
        staying.saturating_sub(self.busy.len())
    }

    /// G8: capacity counts only the tasks that must wait, and blocked submitters come first.
    fn has_room(&self) -> bool {
        self.has_room_for(self.blocked.len() + 1)
    }

    fn has_room_for(&self, tasks: usize) -> bool {
        let must_wait = (self.queue.len() + tasks).saturating_sub(self.takers());
        self.settings.capacity.is_none_or(|most| must_wait <= most)
    }

    /// The size up to which the pool would rather grow than let a task wait.
    fn eager_limit(&self) -> usize {
        let unset = match self.settings.capacity {
            Some(_) => Growth::QueueFirst,
            None => Growth::ThreadsFirst,
        };
        if self.settings.growth.unwrap_or(unset) == Growth::QueueFirst {
            self.settings.core
        } else {
            self.settings.max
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
        while (self.view.pool.state == RunState::Running || self.queue.len() > self.takers())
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
