//! What becomes of the model's tasks: the orders that they obey, their waits and their ends.

use threadwell::RunState;

use super::{Model, Submitter};
use crate::pool::ops::{Call, Ending, Order, TaskNo};
use crate::pool::view::{Joined, Life};

impl Model {
    pub(super) fn cancel(&mut self, task: TaskNo) -> bool {
        if self.view.tasks[task].life == Life::Waiting {
            self.queue.retain(|&other| other != task);
            // It may be the first task of a thread that has yet to run.
            self.free_worker_of(task);
            self.drop_unrun(task);
        } else {
            self.interrupt(task);
        }
        self.view.tasks[task].life == Life::Dropped
    }

    /// G6: it passes down through scopes, and not through joins.
    fn interrupt(&mut self, task: TaskNo) {
        let Some(busy) = self.worker_of(task) else {
            return;
        };
        busy.interrupted = true;
        let awaited = busy.awaits;
        if let Some(child) = awaited.filter(|&child| self.is_scoped(child)) {
            self.interrupt(child);
        }
    }

    pub(super) fn obey(&mut self, task: TaskNo, order: Order) {
        match order {
            Order::End(ending) => {
                let ends_thread =
                    ending == Ending::Panic && self.request(task).call == Call::Execute;
                self.end_counted(task, ending);
                let has_work = self.view.pool.state == RunState::Running || !self.queue.is_empty();
                let needed = has_work && self.workers() <= self.settings.max;
                // G3: a worker that cannot be replaced stays.
                if ends_thread && needed && !self.refusing_threads {
                    self.unborn += 1;
                    self.view.pool.hooks.thread_stop += 1;
                }
                self.free_worker_of(task);
            }
            Order::Sleep(time) => {
                let until = self.now.saturating_add(time);
                self.worker_of(task).expect("it runs").asleep_until = Some(until);
                self.view.tasks[task].slept = None;
            }
            Order::Submit(request) => {
                let child = self.submit(request, Submitter::Worker);
                if self.is_scoped(child) {
                    let interrupted = self.worker_of(task).expect("it runs").interrupted;
                    let view = &mut self.view.tasks[child];
                    if view.life != Life::Dropped {
                        view.interrupted = interrupted;
                    }
                    if view.life == Life::Waiting {
                        self.wait_for(task, child);
                        if interrupted {
                            self.interrupt(child);
                        }
                    }
                }
            }
            Order::Join(other) => {
                self.joined.push(other);
                self.wait_for(task, other);
            }
        }
    }

    /// G10: the worker runs `other` itself only if no worker is free for it, or can be added.
    fn wait_for(&mut self, task: TaskNo, other: TaskNo) {
        if self.queue.contains(&other) {
            self.grow_for_backlog();
            if self.queue.len() > self.takers() {
                self.queue.retain(|&queued| queued != other);
                return self.run_inline(other);
            }
        }
        self.worker_of(task).expect("it runs").awaits = Some(other);
    }

    /// G10: it is hooked and counted like any other task.
    pub(super) fn run_inline(&mut self, task: TaskNo) {
        self.view.pool.hooks.before += 1;
        self.end_counted(task, Ending::Return);
    }

    fn end_counted(&mut self, task: TaskNo, ending: Ending) {
        let (pool, panics) = (&mut self.view.pool, u64::from(ending == Ending::Panic));
        pool.stats.completed += 1;
        pool.stats.panicked += panics;
        pool.hooks.after += 1;
        pool.hooks.after_panic += panics;
        self.end(task, ending);
    }

    pub(super) fn end(&mut self, task: TaskNo, ending: Ending) {
        let joined = match ending {
            Ending::Return => Joined::Value(task),
            Ending::Panic => Joined::Panic(task),
        };
        self.conclude(task, Life::Ran, joined);
    }

    pub(super) fn drop_unrun(&mut self, task: TaskNo) {
        self.conclude(task, Life::Dropped, Joined::Cancelled);
    }

    /// G7: however a task goes, its handle resolves, and whoever waits for it goes on.
    fn conclude(&mut self, task: TaskNo, life: Life, joined: Joined) {
        let is_scoped = self.is_scoped(task);
        let is_told = self.had_handle(task) || (is_scoped && joined == Joined::Panic(task));
        let view = &mut self.view.tasks[task];
        (view.life, view.joined, view.scope_ended) = (life, is_told.then_some(joined), is_scoped);
        for busy in &mut self.busy {
            busy.awaits.take_if(|&mut awaited| awaited == task);
        }
    }
}
