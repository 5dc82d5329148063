//! A task that has come back from the pool.

use alloc::boxed::Box;
use core::{any::Any, fmt};

use super::{Bare, JobOrigin, Runnable, Task};
use crate::platform::{Platform, TaskId};

/// A task that was refused, given to an `on_full` handler, or returned by `shutdown_now`. If it has
/// a handle, running or dropping the job resolves that.
///
/// A job may outlive its task: the task can still be cancelled, and a
/// [scope](crate::generic::Scope) takes its tasks back as it ends. Such a job does nothing.
#[must_use = "dropping a job cancels its task"]
pub struct Job(TaskId, Box<dyn AnyRunnable>);

/// A [`Runnable`] of any platform.
trait AnyRunnable: Any + Send + Sync {
    fn name(&self) -> Option<&str>;
    fn mark(&self, job: Option<JobOrigin>);
    fn run_here(self: Box<Self>);
}

impl<P: Platform> AnyRunnable for Runnable<P> {
    fn name(&self) -> Option<&str> {
        self.label()?.name.as_deref()
    }

    fn mark(&self, job: Option<JobOrigin>) {
        self.set_job(job);
    }

    fn run_here(self: Box<Self>) {
        self.set_job(None);
        self.run_as_caller();
    }
}

impl Job {
    pub(crate) fn new<P: Platform>(id: TaskId, task: Runnable<P>, origin: JobOrigin) -> Self {
        task.set_job(Some(origin));
        Self(id, Box::new(task))
    }

    /// A pool on another platform can only call the job.
    pub(crate) fn into_task<P: Platform>(self) -> Task<P> {
        if !(&*self.1 as &dyn Any).is::<Runnable<P>>() {
            return Task::Bare(Bare::new(|| self.run()));
        }
        self.1.mark(None);
        let task = (self.1 as Box<dyn Any>).downcast();
        Task::Cell(*task.expect("the type was just checked"))
    }

    pub(crate) fn mark_refused(&self) {
        self.1.mark(Some(JobOrigin::Refused));
    }

    /// The id that the task's handle has too.
    pub fn id(&self) -> TaskId {
        self.0
    }

    /// The name that the task was submitted with.
    pub fn name(&self) -> Option<&str> {
        self.1.name()
    }

    /// Runs the task here, as the caller's own code: no hook runs and nothing is counted.
    ///
    /// # Panics
    /// If a task from `execute` does. The panic of a task from `submit` goes to its handle.
    pub fn run(self) {
        self.1.run_here();
    }
}

impl fmt::Debug for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Job")
            .field("id", &self.0)
            .field("name", &self.name())
            .finish()
    }
}
