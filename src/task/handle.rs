//! The handle of a submitted task.

use alloc::sync::Arc;
use core::task::{Context, Poll};
use core::{fmt, pin::Pin, time::Duration};

use super::Stub;
use crate::core::{Core, TaskId, block_on};
use crate::error::JoinError;
use crate::platform::Platform;

/// Gives a task's result, by [`join`](Self::join) or by `.await`. Dropping it lets the task run on.
pub struct JoinHandle<T, P: Platform> {
    stub: Stub<'static, T, ()>,
    core: Arc<Core<P>>,
}

impl<T, P: Platform> JoinHandle<T, P> {
    pub(crate) fn new(stub: Stub<'static, T, ()>, core: &Arc<Core<P>>) -> Self {
        let core = core.clone();
        Self { stub, core }
    }

    /// The id that hooks and a returned [`Job`](crate::Job) show for this task.
    pub fn id(&self) -> TaskId {
        self.stub.ticket.id
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.stub.is_finished()
    }

    /// Waits for at most `timeout`, and tells whether the task has finished. It never runs the task.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.stub.wait_timeout::<P>(timeout)
    }

    /// Cancels the task, and tells whether it will never run. If so, the handle is resolved and
    /// the task's place in the queue is free. A task that has started is interrupted instead, and
    /// still gives its value.
    pub fn cancel(&self) -> bool {
        self.stub.cancel(&self.core)
    }

    /// Waits for the task's value. On one of the pool's own workers, a task that has not started
    /// runs right here, so a task can join its subtasks on a pool of any size.
    ///
    /// # Errors
    /// If the task panicked or never ran.
    pub fn join(self) -> Result<T, JoinError> {
        if let Some(result) = self.stub.claim(&self.core) {
            return result;
        }
        block_on::<P, _>(Duration::MAX, |waker| self.stub.poll(Some(waker)))
            .expect("a wait without a time-out ends with a value")
    }
}

impl<T, P: Platform> Future for JoinHandle<T, P> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.stub
            .poll(Some(context.waker()))
            .map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T, P: Platform> fmt::Debug for JoinHandle<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
