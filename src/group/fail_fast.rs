//! A group that stops at its first error.

use core::task::Waker;

use super::{Completion, Group};
use crate::platform::Platform;
use crate::task::{FailureTest, Task};

impl<T, E, P: Platform> Group<Result<T, E>, P> {
    /// Has the first task that gives an error, panics or is cancelled cancel the others at once,
    /// though nobody is looking at the results yet. Its result comes before theirs.
    ///
    /// Tasks that are added later never run and count as cancelled, and a wait for room ends. So
    /// `submit` does not hide the error behind one of its own:
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::builder().queue_capacity(4).build()?;
    /// let mut group = pool.group().fail_fast();
    /// for text in ["1", "two", "3"] {
    ///     group.submit(move || text.parse::<u32>())?;
    /// }
    /// assert!(matches!(group.try_join_all(), Err(threadwell::TaskError::Failed(_))));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn fail_fast(mut self) -> Self {
        let test = FailureTest::of::<T, E>();
        // SAFETY: the task has ended, and the completion has the claim on its output.
        let has_failed = |task: &Completion<_, P>| unsafe { test.has_failed(&task.output.task) };
        // After a cut-off, tasks are `ready` that may still be running. It has cancelled them all.
        let failed = self.tasks.cutoff.is_none() && self.tasks.ready.iter().any(has_failed);
        // SAFETY: each of the group's tasks returns this type.
        unsafe { self.tasks.set.fail_fast(test, failed) };
        self.fails_fast = true;
        self
    }
}

impl<T, P: Platform> Group<T, P> {
    /// Whether a failure has stopped a [`fail_fast`](Self::fail_fast) group, so that there is no
    /// point in adding more tasks.
    pub fn has_failed(&self) -> bool {
        self.fails_fast && self.tasks.set.has_failed(None)
    }

    /// The same, and otherwise has `waker` woken by a failure.
    pub(super) fn poll_failed(&self, waker: &Waker) -> bool {
        self.fails_fast && self.tasks.set.has_failed(Some(waker))
    }

    /// Whether a failure cancels this task, which the pool did not take. If not, none will, so it
    /// goes back to its submitter whole (G1).
    pub(super) fn keeps_refused(&self, task: &Task<P>) -> bool {
        let set = &self.tasks.set;
        self.fails_fast && matches!(task, Task::Cell(task) if !set.remove_unless_failed(task))
    }
}
