//! A task that has come back from the pool.

use alloc::borrow::Cow;
use core::fmt;

use sync_wrapper::SyncWrapper;

use super::loan::{Claim, Origin};
use crate::closure::Closure;
use crate::core::{Cause, Entry, Runner, TaskId};
use crate::error::Rejected;

/// A task that was refused, given to an `on_full` handler, or returned by `shutdown_now`. If it has
/// a handle, running or dropping the job resolves that.
///
/// A job may outlive its task: the task can still be cancelled, and a
/// [scope](crate::generic::Scope) takes its tasks back as it ends. Such a job does nothing.
pub struct Job {
    id: TaskId,
    name: Option<Cow<'static, str>>,
    task: SyncWrapper<Claim>,
}

impl Job {
    pub(crate) fn new((id, task): Entry, origin: Origin) -> Self {
        Self {
            id,
            name: task.label().name.clone(),
            task: SyncWrapper::new(Claim::new(task, origin)),
        }
    }

    pub(crate) fn into_task(self) -> Option<Closure> {
        self.task.into_inner().redeem()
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
        if let Some(task) = self.into_task() {
            task.run(Runner::Caller);
        }
    }

    /// The error with which an [`on_full`](crate::generic::Builder::on_full) handler gives the task
    /// back to its submitter. The reason is [`Full`](crate::RejectReason::Full).
    pub fn refuse(self) -> Rejected {
        let task = self.task.into_inner().redeem();
        let claim = task.map_or(Claim::Void, |task| Claim::new(task, Origin::Refused));
        let task = SyncWrapper::new(claim);
        Rejected::new(Cause::Full, Self { task, ..self })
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
