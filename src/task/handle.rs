//! The handle of a submitted task.

use core::task::{Context, Poll};
use core::{fmt, pin::Pin, time::Duration};

use super::cell::{Body, Output, RawTask, TaskRef};
use crate::error::JoinError;
use crate::platform::{Platform, TaskId};

/// Gives a task's result, by [`join`](Self::join) or by `.await`. Dropping it lets the task run on.
///
/// It follows its task from pool to pool. On a worker whose pool was stopped, it gives *cancelled*
/// at once for a task that someone holds as a [`Job`](crate::Job), and leaves that job as it is.
pub struct JoinHandle<T, P: Platform> {
    output: Output<T, P>,
    id: TaskId,
}

impl<T, P: Platform> JoinHandle<T, P> {
    pub(crate) fn new(output: Output<T, P>, id: TaskId) -> Self {
        Self { output, id }
    }

    pub(crate) fn task(&self) -> &TaskRef<P> {
        &self.output.task
    }

    /// The id that hooks and a returned [`Job`](crate::Job) show for this task.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// Whether [`join`](Self::join) would return at once. On a worker of a stopped pool that holds
    /// of a job too, but only until its holder runs or resubmits it.
    pub fn is_finished(&self) -> bool {
        RawTask::<P, _>::is_joinable_now(self.output.task.header.state())
    }

    /// Waits for at most `timeout`, and tells whether the task has finished. It never runs the task.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.output.task.wait_timeout(self.id, timeout)
    }

    /// Cancels the task, and tells whether it will never run. If so, the handle is resolved and
    /// the task's place in the queue is free. A task that has started is interrupted instead, and
    /// still gives its value.
    pub fn cancel(&self) -> bool {
        self.output.task.cancel()
    }

    /// Whether the task's run was interrupted: by a cancel, its `timeout` or a stop. Its value may
    /// then be a partial one. The answer is final once the task has finished, and a
    /// [`cancel_handle`](Self::cancel_handle) gives it after a `join` too.
    pub fn was_interrupted(&self) -> bool {
        self.task().header.state().is_interrupted()
    }

    /// Waits for the task's value. An interrupt does not end the wait.
    ///
    /// On a worker of the pool that has the task, it runs the task right here if no other worker is
    /// free for it. So tasks can join their subtasks on a pool of any size, and to any depth.
    ///
    /// # Errors
    /// If the task panicked or never ran, or the wait [could never end](JoinError::is_deadlock).
    pub fn join(mut self) -> Result<T, JoinError> {
        if self.task().encloses_caller() {
            return Err(JoinError::DEADLOCK);
        }
        self.output.task.join(self.id);
        self.output.take()
    }
}

impl<T, P: Platform> Future for JoinHandle<T, P> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match RawTask::<P, _>::is_joinable_now(self.output.task.poll(context.waker())) {
            true => Poll::Ready(self.output.take()),
            false => Poll::Pending,
        }
    }
}

impl<T, P: Platform> fmt::Debug for JoinHandle<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task().describe("JoinHandle", self.id, f)
    }
}

impl<P: Platform> RawTask<P, dyn Body<P>> {
    pub(super) fn describe(&self, of: &str, id: TaskId, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct(of);
        fields.field("id", &id);
        if let Some(name) = self.label().and_then(|label| label.name.as_ref()) {
            fields.field("name", name);
        }
        let state = self.header.state().name();
        fields.field("state", &format_args!("{state}")).finish()
    }
}
