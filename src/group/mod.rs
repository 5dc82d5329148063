//! Many tasks with one owner: groups, and `map` on the same parts.

mod board;
mod flight;
mod map;

use alloc::vec::Vec;
use core::{fmt, time::Duration};

use crate::core::{Cause, Refusal, TaskId, countdown};
use crate::error::{Rejected, TaskError};
use crate::platform::Platform;
use crate::pool::{PoolHandle, TaskBuilder};
use flight::{Ended, Flight};
pub use map::Map;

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
/// That includes the first task of a worker that is still starting, for which there is no job.
///
/// On one of the pool's own workers, a wait runs the group's queued tasks itself, so groups nest on
/// a pool of any size. It notices the other results only between those tasks. A group with a
/// [`timeout`](Self::timeout) never does this, since a task could outlast it.
#[must_use = "dropping a group cancels its tasks"]
pub struct Group<T, P: Platform> {
    flight: Flight<T, P>,
}

impl<P: Platform> PoolHandle<P> {
    /// An empty [`Group`] of tasks on this pool.
    pub fn group<T>(&self) -> Group<T, P> {
        let flight = Flight::new(self);
        Group { flight }
    }
}

impl<T: Send + 'static, P: Platform> Group<T, P> {
    /// Adds a task. If the pool is full it waits for room, whatever the pool's policy.
    ///
    /// # Errors
    /// If the pool is shut down or cannot start a thread. The task is in the error, and is no part
    /// of the group.
    pub fn submit(
        &mut self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskId, Rejected> {
        self.task().submit(task)
    }

    /// Starts to add a task with a name, a priority, or a limit to its wait for room.
    pub fn task(&mut self) -> TaskBuilder<&mut Self> {
        TaskBuilder::new(self)
    }
}

impl<T: Send + 'static, P: Platform> TaskBuilder<&mut Group<T, P>> {
    /// [`Group::submit`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    pub fn submit(self, task: impl FnOnce() -> T + Send + 'static) -> Result<TaskId, Rejected> {
        let (flight, options) = (&mut self.on.flight, self.options);
        let (task, member) = flight.prepare(task, options.name);
        let wait = options.wait.unwrap_or(Duration::MAX);
        let Some(left) = flight.time_left() else {
            let admission = flight.pool.admit(|_| task, options.priority, wait);
            return flight.record(member, admission);
        };
        let late = match left {
            Duration::ZERO => task,
            _ => match (flight.pool).wait_for_room(task, options.priority, wait.min(left)) {
                Err(Refusal {
                    cause: Cause::Full,
                    task,
                }) if left <= wait => task,
                admission => return flight.record(member, admission),
            },
        };
        flight.collect();
        Ok(flight.time_out(late, &member))
    }
}

impl<T, P: Platform> Group<T, P> {
    /// Sets a deadline, `timeout` from now, for the whole group and its waits for room.
    ///
    /// The first call that finds it passed cancels the tasks that have not ended, and does not wait
    /// for those that it interrupts. They give [`TaskError::TimedOut`], as do tasks added later.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.flight.set_timeout(timeout);
        self
    }

    /// How many results are still to be taken.
    pub fn len(&self) -> usize {
        self.flight.len()
    }

    /// Whether every result has been taken.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Cancels each task as [`JoinHandle::cancel`](crate::generic::JoinHandle::cancel) does. Their
    /// results are still to be taken, so [`join_all`](Self::join_all) then waits until they end.
    pub fn cancel_all(&self) {
        self.flight.cancel_all();
    }

    /// Waits for at most `timeout`, and tells whether `next` would return at once. It never runs a
    /// task.
    pub fn wait_timeout(&mut self, timeout: Duration) -> bool {
        let (time_left, mut left) = (countdown::<P>(timeout), Some(timeout));
        while !self.is_ready() {
            let Some(wait) = left else { return false };
            self.flight.wait(wait, |_| false);
            left = time_left();
        }
        true
    }

    /// Like `next`, with the id that [`submit`](Self::submit) gave for the task.
    pub fn next_with_id(&mut self) -> Option<(TaskId, Result<T, TaskError>)> {
        self.next_ended().map(|ended| (ended.id, ended.result))
    }

    /// Waits for every task, and gives the results in the order of submission.
    pub fn join_all(mut self) -> Vec<Result<T, TaskError>> {
        let all = core::iter::from_fn(|| self.next_ended());
        in_order(all.map(|ended| (ended.place, ended.result)).collect())
    }

    fn is_ready(&mut self) -> bool {
        self.flight.collect();
        !self.flight.ended.is_empty() || self.is_empty()
    }

    fn next_ended(&mut self) -> Option<Ended<T>> {
        while !self.is_ready() {
            if !self.flight.help() {
                self.flight.wait(Duration::MAX, |_| false);
            }
        }
        self.flight.ended.pop_front()
    }
}

impl<T, E, P: Platform> Group<Result<T, E>, P> {
    /// Waits for every task to succeed, and gives the values in the order of submission.
    ///
    /// # Errors
    /// The first error, panic or cancellation, or the deadline. The other tasks are cancelled.
    pub fn try_join_all(mut self) -> Result<Vec<T>, TaskError<E>> {
        let mut values = Vec::with_capacity(self.len());
        while let Some(ended) = self.next_ended() {
            values.push((ended.place, TaskError::flatten(ended.result)?));
        }
        Ok(in_order(values))
    }

    /// Gives the value of the first task that succeeds, and cancels the others.
    ///
    /// # Errors
    /// If none succeeds: the error of the one that ended last, or the deadline.
    pub fn first_ok(self) -> Result<T, TaskError<E>> {
        let mut last = TaskError::NoTasks;
        for result in self {
            match TaskError::flatten(result) {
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
        self.next_ended().map(|ended| ended.result)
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
