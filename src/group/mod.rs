//! Many tasks with one owner: groups, and `map` on the same parts.

mod completions;
mod fail_fast;
mod map;
mod retry;
#[cfg(feature = "stream")]
mod stream;
mod submit_async;

use alloc::vec::Vec;
use core::{fmt, iter, time::Duration};

use crate::core::{Cause, Refusal};
use crate::platform::{Platform, RunState, TaskId};
use crate::pool::{
    Admission, NotAccepted, Options, PoolHandle, RejectReason, Rejected, TaskBuilder, TaskError,
};
use crate::queue::Priority;
use crate::sync::Deadline;
use crate::task::{Context, Task, TaskRef, TaskSet};
use completions::{Completion, CompletionQueue, Cutoff};
pub use map::Map;
#[cfg(feature = "stream")]
pub use stream::GroupStream;

/// Tasks whose results are wanted together. As an iterator it gives them in the order in which the
/// tasks end, and `None` when no task is left. Dropping it cancels the rest, without waiting.
///
/// ```
/// let pool = threadwell::ThreadPool::new(2);
/// let mut group = pool.group();
/// for text in ["1", "2", "3"] {
///     group.submit(move || text.parse::<u32>())?;
/// }
/// assert_eq!(group.try_join_all()?, [1, 2, 3]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// After `shutdown_now`, a wait cancels the tasks that have not started, whoever holds their jobs.
/// If the task that uses the group is interrupted, the group cancels its unfinished tasks, gives
/// [`TaskError::Interrupted`] for them, and refuses new ones.
///
/// On one of the pool's own workers, a wait runs those of the group's tasks for which no other
/// worker is free, so groups nest on a pool of any size. It notices the other results only between
/// those tasks. A [`timeout`](Self::timeout) interrupts such a task, and the wait ends when the task
/// does.
#[must_use = "dropping a group cancels its tasks"]
pub struct Group<T, P: Platform> {
    tasks: CompletionQueue<T, P>,
    /// No task has a priority of its own, so they start in order.
    in_order: bool,
    fails_fast: bool,
}

impl<P: Platform> PoolHandle<P> {
    /// An empty [`Group`] of tasks on this pool.
    pub fn group<T>(&self) -> Group<T, P> {
        let tasks = CompletionQueue::new(self);
        Group {
            tasks,
            in_order: true,
            fails_fast: false,
        }
    }
}

impl<T: Send + 'static, P: Platform> Group<T, P> {
    /// Adds a task. If the pool is full it waits for room, whatever the pool's policy.
    ///
    /// # Errors
    /// If the pool is shut down or cannot start a thread, or the calling task is interrupted. The
    /// task is in the error, and is no part of the group.
    pub fn submit(
        &mut self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskId, Rejected> {
        self.task().submit(task)
    }

    /// Starts to add a task with a name, a priority, times, or a limit to its wait for room.
    pub fn task(&mut self) -> TaskBuilder<&mut Self> {
        TaskBuilder::new(self)
    }
}

impl<T: Send + 'static, P: Platform> TaskBuilder<&mut Group<T, P>> {
    /// [`Group::submit`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    pub fn submit(mut self, task: impl FnOnce() -> T + Send + 'static) -> Result<TaskId, Rejected> {
        let task = self.on.tasks.add(task, self.options.name.take());
        self.send(task)
    }

    fn send(self, (cell, task): (TaskRef<P>, Task<P>)) -> Result<TaskId, Rejected> {
        let (group, options) = (self.on, &self.options);
        let verdict = group.admit(task, options);
        group.record(&cell, options, verdict)
    }
}

impl<T, P: Platform> Group<T, P> {
    /// Follows the submission of the newest task.
    fn record(
        &mut self,
        task: &TaskRef<P>,
        options: &Options,
        verdict: Result<TaskId, Rejected>,
    ) -> Result<TaskId, Rejected> {
        self.in_order &= options.priority.is_none() && options.timing.delay.is_none();
        match verdict {
            Ok(_) => self.tasks.pool.admitted(task, options.timing),
            Err(_) => self.tasks.disown(task),
        }
        verdict
    }

    fn admit(&mut self, task: Task<P>, options: &Options) -> Result<TaskId, Rejected> {
        let (priority, wait) = (options.priority(), options.wait.unwrap_or(Duration::MAX));
        let (tasks, pool) = (&self.tasks, &self.tasks.pool);
        let admission = match tasks.due_cutoff() {
            None if !self.has_failed() => pool.try_admit_timed(task, options),
            None | Some(Cutoff::TimedOut) => Err(Refusal {
                cause: Cause::Full,
                task,
            }),
            Some(Cutoff::Interrupted) if pool.state() >= RunState::Stop => {
                pool.try_admit(task, priority)
            }
            Some(Cutoff::Interrupted) if self.keeps_refused(&task) => Err(Refusal {
                cause: Cause::Full,
                task,
            }),
            Some(Cutoff::Interrupted) => {
                return Err(pool.reject_as(RejectReason::Interrupted, task, priority));
            }
        };
        let admission = match admission {
            Err(Refusal {
                cause: Cause::Full,
                task,
            }) if !wait.is_zero() && tasks.due_cutoff().is_none() && !self.has_failed() => {
                if let Some(runner) = tasks.inline_runner() {
                    let deadline = Deadline::after::<P>(wait);
                    let admission = runner.run(|| pool.run_inline(task, priority, deadline));
                    // An interrupt must take effect before the group can pass to another thread.
                    if admission.is_ok() {
                        self.tasks.collect();
                    }
                    return self.conclude(admission, priority);
                }
                pool.wait_for_room(
                    task,
                    priority,
                    tasks.deadline.min(Deadline::after::<P>(wait)),
                    |parker| self.poll_failed(parker),
                )
            }
            admission => admission,
        };
        self.conclude(admission, priority)
    }

    /// A task that came too late for the group's deadline or its failure is not refused, but has
    /// that as its result.
    fn conclude(
        &mut self,
        admission: Admission<P>,
        priority: Priority,
    ) -> Result<TaskId, Rejected> {
        let refusal = match admission {
            Ok(id) => return Ok(id),
            Err(refusal) => refusal,
        };
        let pool = &self.tasks.pool;
        let timed_out = self.tasks.due_cutoff() == Some(Cutoff::TimedOut);
        if !(timed_out && matches!(refusal.cause, Cause::Full) || self.keeps_refused(&refusal.task))
        {
            return Err(pool.reject_after_wait(refusal, priority));
        }
        let id = pool.outside_id(&refusal.task, priority, NotAccepted::Diverted);
        self.tasks.collect();
        Ok(id)
    }

    /// Sets a deadline, `timeout` from now, for the whole group and its waits for room.
    ///
    /// The first call that finds it passed cancels the tasks that have not ended, and does not wait
    /// for those that it interrupts. They give [`TaskError::TimedOut`], as do tasks added later.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.tasks.set_timeout(timeout);
        self
    }

    /// How many results are still to be taken.
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Cancels each task as [`JoinHandle::cancel`](crate::generic::JoinHandle::cancel) does. Their
    /// results are still to be taken, so [`join_all`](Self::join_all) then waits until they end.
    pub fn cancel_all(&self) {
        TaskSet::cancel_all(self.tasks.set.unfinished().iter());
    }

    /// Waits for at most `timeout`, and tells whether `next` would return at once. It never runs a
    /// task.
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        let deadline = Deadline::after::<P>(timeout);
        let mut in_time = true;
        while !self.is_ready() {
            if !in_time {
                return false;
            }
            self.tasks.wait(deadline, |_| false);
            in_time = !deadline.has_passed::<P>();
        }
        true
    }

    /// Like `next`, with the id that [`submit`](Self::submit) gave for the task.
    pub fn next_with_id(&mut self) -> Option<(TaskId, Result<T, TaskError>)> {
        self.next_completion(|_| true)
            .map(|task| (task.id(), task.into_result()))
    }

    /// Waits for every task, and gives the results in the order of submission.
    pub fn join_all(mut self) -> Vec<Result<T, TaskError>> {
        let all = iter::from_fn(|| self.next_completion(|_| true));
        in_order(all.map(|task| (task.place, task.into_result())).collect())
    }

    fn is_ready(&mut self) -> bool {
        self.tasks.collect();
        !self.tasks.ready.is_empty() || self.is_empty()
    }

    fn next_completion(&mut self, may_help: impl Fn(&Self) -> bool) -> Option<Completion<T, P>> {
        while !self.is_ready() {
            let in_task = Context::<P>::with(|context| context.is_worker());
            if !(in_task && may_help(self) && self.tasks.help()) {
                self.tasks.wait(Deadline::NEVER, |_| false);
            }
        }
        self.tasks.ready.pop_front()
    }
}

impl<T, E, P: Platform> Group<Result<T, E>, P> {
    /// Waits for every task to succeed, and gives the values in the order of submission.
    ///
    /// # Errors
    /// The first error, panic or cancellation, or the deadline. The other tasks are cancelled.
    pub fn try_join_all(mut self) -> Result<Vec<T>, TaskError<E>> {
        let mut values = Vec::with_capacity(self.len());
        while let Some(task) = self.next_completion(|_| true) {
            values.push((task.place, TaskError::flatten(task.into_result())?));
        }
        Ok(in_order(values))
    }

    /// Gives the value of the first task that succeeds, and cancels the others. On a worker, it runs
    /// a task itself only while none is running, since that one might succeed first.
    ///
    /// # Errors
    /// If none succeeds: the error of the one that ended last, or the deadline.
    pub fn first_ok(mut self) -> Result<T, TaskError<E>> {
        let mut last = TaskError::NoTasks;
        let none_runs = |group: &Self| !group.tasks.set.any_running(group.in_order);
        while let Some(task) = self.next_completion(none_runs) {
            match TaskError::flatten(task.into_result()) {
                Ok(value) => return Ok(value),
                Err(error) => last = error,
            }
        }
        Err(last)
    }
}

fn in_order<T>(mut placed: Vec<(u64, T)>) -> Vec<T> {
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, value)| value).collect()
}

impl<T, P: Platform> Iterator for Group<T, P> {
    type Item = Result<T, TaskError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_completion(|_| true).map(Completion::into_result)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len(), Some(self.len()))
    }
}

impl<T, P: Platform> fmt::Debug for Group<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Group")
            .field("len", &self.len())
            .finish_non_exhaustive()
    }
}
