//! The handle of a scoped task.

use core::{fmt, time::Duration};

use super::crew::Crew;
use crate::core::{Core, TaskId};
use crate::error::JoinError;
use crate::platform::Platform;
use crate::task::Stub;

/// Gives a scoped task's result. Dropping it lets the task run on, and leaves a panic to the scope.
pub struct ScopedJoinHandle<'scope, T, P: Platform> {
    stub: Stub<'scope, T, &'scope Crew<P>>,
    core: &'scope Core<P>,
}

impl<'scope, T, P: Platform> ScopedJoinHandle<'scope, T, P> {
    pub(super) fn new(stub: Stub<'scope, T, &'scope Crew<P>>, core: &'scope Core<P>) -> Self {
        Self { stub, core }
    }

    /// As [`JoinHandle::id`](crate::generic::JoinHandle::id).
    pub fn id(&self) -> TaskId {
        self.stub.ticket.id
    }

    /// As [`JoinHandle::is_finished`](crate::generic::JoinHandle::is_finished).
    pub fn is_finished(&self) -> bool {
        self.stub.is_finished()
    }

    /// As [`JoinHandle::wait_timeout`](crate::generic::JoinHandle::wait_timeout).
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        self.stub.wait_timeout::<P>(timeout)
    }

    /// As [`JoinHandle::cancel`](crate::generic::JoinHandle::cancel).
    pub fn cancel(&self) -> bool {
        self.stub.cancel(self.core)
    }

    /// As [`JoinHandle::join`](crate::generic::JoinHandle::join), but it never waits for someone
    /// who holds the task as a job: see [`Scope`](super::Scope).
    ///
    /// # Errors
    /// If the task panicked or never ran.
    pub fn join(self) -> Result<T, JoinError> {
        let stub = &self.stub;
        stub.claim(self.core).unwrap_or_else(|| {
            let crew = stub.listener();
            crew.join(stub.address(), |waker| stub.poll(Some(waker)))
        })
    }
}

impl<T, P: Platform> fmt::Debug for ScopedJoinHandle<'_, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScopedJoinHandle")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
