//! A group's tasks take times, and can be retried.

use core::time::Duration;

use super::Group;
use crate::platform::{Platform, TaskId};
use crate::pool::{Rejected, TakesTimes, TaskBuilder, attempts};
use crate::task::{Recurrence, Runnable};

impl<T, P: Platform> TakesTimes for &mut Group<T, P> {}

impl<T: Send + 'static, E: Send + 'static, P: Platform> TaskBuilder<&mut Group<Result<T, E>, P>> {
    /// Adds a task that is retried as on a pool. Its result is the first `Ok`, or the last `Err`.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    pub fn retry(
        mut self,
        delays: impl IntoIterator<Item = Duration, IntoIter: Send + 'static>,
        task: impl FnMut() -> Result<T, E> + Send + 'static,
    ) -> Result<TaskId, Rejected> {
        let tasks = &mut self.on.tasks;
        let label = tasks.pool.label(self.options.name.take());
        let attempt = attempts(delays.into_iter(), task);
        let task = Runnable::repeating(Recurrence::Retry, attempt, label, Some(&tasks.set));
        let task = tasks.added(task);
        self.options.timing.delay.get_or_insert_default();
        self.send(task)
    }
}
