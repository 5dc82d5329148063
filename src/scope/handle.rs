//! The handle of a scoped task.

use core::{fmt, marker::PhantomData, time::Duration};

use crate::error::JoinError;
use crate::platform::{Platform, TaskId};
use crate::task::{CancelHandle, JoinHandle};

/// Gives a scoped task's result. Dropping it lets the task run on, and leaves a panic to the scope.
pub struct ScopedJoinHandle<'scope, T, P: Platform>(
    pub(super) JoinHandle<T, P>,
    // With a destructor, so that the handle cannot be dropped after `'scope` has ended.
    pub(super) PhantomData<alloc::boxed::Box<dyn Send + Sync + 'scope>>,
);

impl<T, P: Platform> ScopedJoinHandle<'_, T, P> {
    /// As [`JoinHandle::id`].
    pub fn id(&self) -> TaskId {
        self.0.id()
    }

    /// As [`JoinHandle::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// As [`JoinHandle::wait_timeout`].
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.0.wait_timeout(timeout)
    }

    /// As [`JoinHandle::cancel`].
    pub fn cancel(&self) -> bool {
        self.0.cancel()
    }

    /// As [`JoinHandle::cancel_handle`]. It may outlive the scope.
    pub fn cancel_handle(&self) -> CancelHandle<P> {
        self.0.cancel_handle()
    }

    /// As [`JoinHandle::join`], but it never waits for someone who holds the task as a job: see
    /// [`Scope`](super::Scope).
    ///
    /// # Errors
    /// If the task panicked or never ran, or the wait [could never end](JoinError::is_deadlock).
    pub fn join(self) -> Result<T, JoinError> {
        self.0.join()
    }
}

impl<T, P: Platform> fmt::Debug for ScopedJoinHandle<'_, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ScopedJoinHandle").field(&self.0).finish()
    }
}
