//! Submitting.

use super::host::TaskHost;
use super::room::Admission;
use super::stats::NotAccepted;
use super::{Name, Options, PoolHandle, Rejected, TaskBuilder};
use crate::core::{Cause, NoRoom};
use crate::instrument::Instruments;
use crate::platform::{Lock, Platform, TaskId};
use crate::queue::Priority;
use crate::task::{Arena, Bare, BareTask, Job, JobOrigin, JoinHandle, Label, Named};
use crate::task::{Runnable, Task, TaskName, TaskRef};

impl<P: Platform> PoolHandle<P> {
    /// Runs `task` on the pool. If it panics, its worker is replaced.
    ///
    /// # Errors
    /// If the pool is full, is shut down, or cannot start a thread. The task is in the error.
    #[inline]
    pub fn execute(&self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        let task = self.bare(task, &Options::default());
        task.out_of_line(|task| match self.label(None) {
            None => self.dispatch(Task::Bare(task), Priority::NORMAL).map(drop),
            label => {
                let task = Runnable::detached(|| task.run(&mut None), label);
                self.send(Task::Cell(task), &Options::default()).map(drop)
            }
        })
    }

    #[inline]
    fn bare(&self, task: impl BareTask<P> + 'static, options: &Options) -> Bare<P> {
        // SAFETY: the task borrows nothing.
        unsafe { Arena::store(self.arena_for(options), task) }
    }

    /// Runs `task` on the pool, and gives a handle for its value or its panic.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(2);
    /// assert_eq!(pool.submit(|| 6 * 7)?.join()?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`execute`](Self::execute).
    #[inline]
    pub fn submit<T, F>(&self, task: F) -> Result<JoinHandle<T, P>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().submit(task)
    }

    /// Submits a job that this pool or another gave back. It keeps its id, name, priority and
    /// handle.
    ///
    /// # Errors
    /// As for [`execute`](Self::execute).
    pub fn resubmit(&self, job: Job) -> Result<(), Rejected> {
        self.task().resubmit(job)
    }

    /// Starts a submission with a name, a priority, or its own way to wait for room.
    #[inline]
    pub fn task(&self) -> TaskBuilder<&Self> {
        TaskBuilder::new(self)
    }

    /// `None` for a task that has no use for one.
    #[inline(always)]
    pub(crate) fn label(&self, name: Name) -> Option<Label<P>> {
        let (instruments, policy) = (Instruments::of_this_thread(), self.policy());
        let needed = policy.time_tasks || instruments.has_span() || policy.is_metered();
        let label = needed.then(|| {
            let created_at = policy.time_tasks.then(P::now);
            Label {
                name: None,
                due: created_at.map(Lock::new),
                created_at,
                instruments,
            }
        });
        Label::named(label, name)
    }

    #[inline(always)]
    pub(crate) fn send(&self, task: Task<P>, options: &Options) -> Result<TaskId, Rejected> {
        match options.timing.is_set() {
            true => self.send_timed(task, options),
            false => self.send_now(task, options),
        }
    }

    /// Submits with the wait in `options`, or else under the pool's policy.
    #[inline(never)]
    pub(super) fn send_now(&self, task: Task<P>, options: &Options) -> Result<TaskId, Rejected> {
        let metered = match &task {
            Task::Cell(task) if self.policy().is_metered() => Some(TaskRef::clone(task)),
            _ => None,
        };
        let priority = options.priority();
        let verdict = match options.wait {
            None => self.dispatch(task, priority),
            Some(timeout) => {
                self.try_admit(task, priority)
                    .or_else(|refusal| match refusal.cause {
                        Cause::Full => self.block(refusal.task, priority, timeout),
                        _ => Err(self.reject(refusal, priority)),
                    })
            }
        };
        verdict.inspect(|_| metered.iter().for_each(|task| self.accepted(task)))
    }

    /// Follows the acceptance of a task.
    #[inline(always)]
    pub(crate) fn accepted(&self, _task: &TaskRef<P>) {
        #[cfg(feature = "metrics")]
        if let Some((meters, label)) = self.policy().meters.as_ref().zip(_task.label()) {
            label.instruments.meter.accepted(meters);
        }
    }

    /// Submits if there is room now, whatever the pool's policy.
    #[inline(never)]
    pub(crate) fn try_admit(&self, task: Task<P>, priority: Priority) -> Admission<P> {
        self.offer(task, priority, NoRoom::Refuse)
    }

    #[inline(always)]
    pub(super) fn offer(
        &self,
        task: Task<P>,
        priority: Priority,
        no_room: NoRoom<'_, '_, P, TaskHost<P>>,
    ) -> Admission<P> {
        if let Some(view) = self.view_id() {
            return self.offer_to_view(view, task, priority, no_room);
        }
        let core = self.core();
        core.execute(task, priority, no_room)
            .map(|number| core.id.task(number))
    }

    /// Counts a task that does not go through the queue, and gives its id.
    pub(crate) fn outside_id(
        &self,
        task: &Task<P>,
        priority: Priority,
        why: NotAccepted,
    ) -> TaskId {
        let id = self.count(why);
        match task {
            Task::Bare(_) => id,
            Task::Cell(task) => task.header.keep_id(id, priority),
        }
    }

    pub(super) fn outside_job(&self, task: Task<P>, priority: Priority, origin: JobOrigin) -> Job {
        let task = task.into_cell();
        let id = task
            .header
            .keep_id(self.count(NotAccepted::Diverted), priority);
        Job::new(id, task, origin)
    }
}

impl<P: Platform> TaskBuilder<&PoolHandle<P>> {
    /// [`PoolHandle::execute`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn execute(mut self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        let (pool, name) = (self.on, self.options.name.take());
        let options = &self.options;
        let task = match (name, pool.label(None)) {
            (None, None) => Task::Bare(pool.bare(task, options)),
            // The timer lists a bare task without its name.
            (Some(text), None) if !options.timing.is_set() => {
                let created_at = P::now();
                Task::Bare(pool.bare(Named(TaskName { text, created_at }, task), options))
            }
            (name, label) => Task::Cell(Runnable::detached(task, Label::named(label, name))),
        };
        pool.send(task, options).map(drop)
    }

    /// [`PoolHandle::submit`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn submit<T, F>(mut self, task: F) -> Result<JoinHandle<T, P>, Rejected>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (task, output) = Runnable::joinable(task, self.on.label(self.options.name.take()));
        let id = self.on.send(Task::Cell(task), &self.options)?;
        Ok(JoinHandle::new(output, id))
    }

    /// [`PoolHandle::resubmit`] with this wait and these times, and with this priority if one is set. The job keeps
    /// its own name.
    ///
    /// # Errors
    /// If the job is refused. It is in the error.
    pub fn resubmit(mut self, job: Job) -> Result<(), Rejected> {
        let (task, cell) = match job.into_task::<P>() {
            Task::Cell(task) if !task.header.state().is_waiting() => return Ok(()),
            Task::Cell(task) => {
                self.options.priority.get_or_insert(task.header.priority());
                if task.recurrence().is_some() {
                    self.options.timing.delay.get_or_insert_default();
                }
                let cell = task.clone();
                (Task::Cell(task), Some(cell))
            }
            bare => (bare, None),
        };
        self.on.send(task, &self.options)?;
        cell.inspect(|task| task.requeued());
        Ok(())
    }
}
