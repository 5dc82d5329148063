//! Cancelling a task from elsewhere, or when its handle goes.

use core::task::{Context, Poll};
use core::{fmt, ops::Deref, pin::Pin};

use super::{JoinHandle, TaskRef};
use crate::error::JoinError;
use crate::platform::{Platform, TaskId};

/// Cancels a task while someone else joins it, from [`JoinHandle::cancel_handle`]. It keeps neither
/// the task's closure nor its value alive, and dropping it does nothing.
pub struct CancelHandle<P: Platform> {
    task: TaskRef<P>,
    id: TaskId,
}

impl<P: Platform> CancelHandle<P> {
    /// As [`JoinHandle::id`].
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// Whether the task has ended, or will never run.
    pub fn is_finished(&self) -> bool {
        self.task.header.state().is_resolved()
    }

    /// As [`JoinHandle::was_interrupted`].
    pub fn was_interrupted(&self) -> bool {
        self.task.header.state().is_interrupted()
    }

    /// As [`JoinHandle::cancel`].
    pub fn cancel(&self) -> bool {
        self.task.cancel()
    }
}

impl<P: Platform> Clone for CancelHandle<P> {
    fn clone(&self) -> Self {
        let (task, id) = (self.task.clone(), self.id);
        Self { task, id }
    }
}

impl<P: Platform> fmt::Debug for CancelHandle<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task.describe("CancelHandle", self.id, f)
    }
}

/// A [`JoinHandle`] that cancels its task when it is dropped, from
/// [`JoinHandle::cancel_on_drop`]. The drop interrupts a running task, and does not wait for it.
#[must_use = "dropping this cancels the task"]
pub struct CancelOnDrop<T, P: Platform>(Option<JoinHandle<T, P>>);

const ARMED: &str = "the guard has its handle until it is consumed";

impl<T, P: Platform> JoinHandle<T, P> {
    /// A way to cancel the task that can be cloned and sent, and that outlives this handle.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(1);
    /// let task = pool.submit(|| threadwell::sleep(std::time::Duration::MAX))?;
    /// let stop = task.cancel_handle();
    /// std::thread::spawn(move || stop.cancel());
    /// assert!(!matches!(task.join(), Ok(Ok(()))));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn cancel_handle(&self) -> CancelHandle<P> {
        let (task, id) = (self.task().clone(), self.id());
        CancelHandle { task, id }
    }

    /// Ties the task to this handle, so that an early return or a dropped future cancels it.
    pub fn cancel_on_drop(self) -> CancelOnDrop<T, P> {
        CancelOnDrop(Some(self))
    }
}

impl<T, P: Platform> CancelOnDrop<T, P> {
    /// Gives the plain handle back, whose drop lets the task run on.
    pub fn into_handle(mut self) -> JoinHandle<T, P> {
        self.0.take().expect(ARMED)
    }

    /// As [`JoinHandle::join`].
    ///
    /// # Errors
    /// If the task panicked or never ran, or the wait [could never end](JoinError::is_deadlock).
    pub fn join(self) -> Result<T, JoinError> {
        self.into_handle().join()
    }
}

impl<T, P: Platform> Deref for CancelOnDrop<T, P> {
    type Target = JoinHandle<T, P>;

    fn deref(&self) -> &JoinHandle<T, P> {
        self.0.as_ref().expect(ARMED)
    }
}

impl<T, P: Platform> Future for CancelOnDrop<T, P> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        Pin::new(self.0.as_mut().expect(ARMED)).poll(context)
    }
}

impl<T, P: Platform> Drop for CancelOnDrop<T, P> {
    fn drop(&mut self) {
        if let Some(handle) = &self.0 {
            handle.cancel();
        }
    }
}

impl<T, P: Platform> fmt::Debug for CancelOnDrop<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.task().describe("CancelOnDrop", self.id(), f)
    }
}
