//! Adding a task to a group without blocking a thread.

use core::{future::poll_fn, mem::DropGuard, task::Waker};

use super::Group;
use crate::platform::{Platform, TaskId};
use crate::pool::{AsyncAdmission, Rejected, TaskBuilder};

impl<T: Send + 'static, P: Platform> Group<T, P> {
    /// Like [`submit`](Self::submit), but waits for room without blocking the thread. Dropping the
    /// future drops the task, which is then no part of the group.
    ///
    /// # Errors
    /// As for [`submit`](Self::submit).
    pub async fn submit_async(
        &mut self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskId, Rejected> {
        self.task().submit_async(task).await
    }
}

impl<T: Send + 'static, P: Platform> TaskBuilder<&mut Group<T, P>> {
    /// [`Group::submit_async`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    pub async fn submit_async(
        mut self,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> Result<TaskId, Rejected> {
        if self.on.tasks.due_cutoff().is_some() || self.on.has_failed() {
            // Such a group waits for nothing.
            return self.submit(task);
        }
        let (cell, task) = self.on.tasks.add(task, self.options.name.take());
        let (group, options) = (self.on, self.options);
        let pool = group.tasks.pool.handle();
        let mut admission = AsyncAdmission::new(&pool, task, &options, group.tasks.deadline);
        // Dropped before the task, which the group would otherwise count as cancelled.
        let mut unsent = DropGuard::new(&mut *group, |group| group.tasks.disown(&cell));
        let admission = poll_fn(|context| {
            // Borrowed mutably, so that the future is `Send` though a group is not `Sync`.
            let group = &mut **unsent;
            admission.poll(context.waker(), |waker: &Waker| group.poll_failed(waker))
        });
        let admission = admission.await;
        DropGuard::dismiss(unsent);
        let verdict = group.conclude(admission, options.priority());
        group.record(&cell, &options, verdict)
    }
}
