//! A task that has come back from the pool.

use alloc::borrow::Cow;
use core::fmt;

use sync_wrapper::SyncWrapper;

use crate::closure::Closure;
use crate::core::{Entry, Runner, TaskId};

/// A task that was refused, or that `shutdown_now` returned. If it has a handle, running or
/// dropping the job resolves that.
pub struct Job {
    id: TaskId,
    name: Option<Cow<'static, str>>,
    task: SyncWrapper<Closure>,
}

impl Job {
    pub(crate) fn new((ticket, task): Entry) -> Self {
        Self {
            id: ticket.id,
            name: task.label().name.clone(),
            task: SyncWrapper::new(task),
        }
    }

    /// The id that the task's handle has too.
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// The name that the task was submitted with.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// Runs the task here, as the caller's own code: no hook runs and nothing is counted.
    ///
    /// # Panics
    /// If a task from `execute` does. The panic of a task from `submit` goes to its handle.
    pub fn run(self) {
        self.task.into_inner().run(Runner::Caller);
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("id", &self.id)
            .field("name", &self.name)
            .finish()
    }
}
