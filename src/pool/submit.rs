//! Submitting.

use alloc::sync::Arc;

use super::{Name, Options, PoolHandle, TaskBuilder};
use crate::closure::Closure;
use crate::core::{Label, Priority, Task, Ticket};
use crate::error::Rejected;
use crate::platform::Platform;
use crate::task::{Baggage, Job, JoinHandle, Labelled, Plain, Tether, observed};

impl<P: Platform> PoolHandle<P> {
    /// Runs `task` on the pool. If it panics, its worker is replaced.
    ///
    /// # Errors
    /// If the pool is full, is shut down, or cannot start a thread. The task is in the error.
    #[inline]
    pub fn execute(&self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        self.execute_stored(self.store(Plain(task), Priority::NORMAL))
    }

    /// [`send`](Self::send), with nothing in the way of a task that can have no label.
    #[inline(always)]
    fn execute_stored(&self, task: Closure) -> Result<(), Rejected> {
        task.out_of_line(|task| {
            if self.policy().time_tasks || Baggage::<P>::MAY_BE_DUE {
                return self.send(task, &mut Options::default()).map(drop);
            }
            self.dispatch(task, Priority::NORMAL).map(drop)
        })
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

    /// Submits a job that this pool or another gave back. It keeps its name and its handle, and
    /// gets a new id, which the handle does not learn. So `join` never runs it inline, and `cancel`
    /// keeps it from running but does not free its place in the queue.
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

    #[inline]
    pub(crate) fn store(&self, task: impl Task + 'static, priority: Priority) -> Closure {
        // SAFETY: the task borrows nothing.
        unsafe { Closure::new(task, self.arena(priority)) }
    }

    /// Gives a task a label only if it has a use for one.
    #[inline(always)]
    pub(crate) fn label(&self, task: Closure, name: Name, priority: Priority) -> Closure {
        let baggage = Baggage::<P>::of_this_thread();
        #[cfg(feature = "metrics")]
        let baggage = self.meter(baggage);
        if name.is_none() && !self.policy().time_tasks && baggage.is_empty() {
            return task;
        }
        task.out_of_line(move |task| {
            let submitted_at = self.policy().time_tasks.then(P::now);
            let labelled = Labelled {
                label: Label { name, submitted_at },
                baggage,
                task,
            };
            self.store(labelled, priority)
        })
    }

    /// Labels a new task and submits it.
    #[inline(always)]
    pub(crate) fn send(&self, task: Closure, options: &mut Options) -> Result<Ticket, Rejected> {
        task.out_of_line(|task| {
            let task = self.label(task, options.name.take(), options.priority);
            self.offer(task, options)
        })
    }

    #[inline(always)]
    fn offer(&self, task: Closure, options: &Options) -> Result<Ticket, Rejected> {
        match options.wait {
            None => self.dispatch(task, options.priority),
            Some(timeout) => self
                .admit(task, options.priority, timeout)
                .map_err(|refusal| self.reject(refusal)),
        }
    }

    pub(crate) fn address(&self) -> usize {
        Arc::as_ptr(self.core()).addr()
    }
}

impl<P: Platform> TaskBuilder<&PoolHandle<P>> {
    /// [`PoolHandle::execute`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn execute(mut self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        let task = self.on.store(Plain(task), self.options.priority);
        self.on.send(task, &mut self.options).map(drop)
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
        let (task, stub) = observed::<P, F, T, ()>(task, ());
        let task = self.on.store(task, self.options.priority);
        let ticket = self.on.send(task, &mut self.options)?;
        Ok(JoinHandle::new(stub.with_ticket(ticket), self.on.core()))
    }

    /// [`PoolHandle::resubmit`] with this priority and this wait. The job keeps its own name.
    ///
    /// # Errors
    /// If the job is refused. It is in the error.
    pub fn resubmit(self, job: Job) -> Result<(), Rejected> {
        let Some(task) = job.into_task() else {
            return Ok(());
        };
        let tether = Tether::of(&task);
        let ticket = self.on.offer(task, &self.options)?;
        if let Some(tether) = tether {
            tether.lender.queued(self.on.address(), ticket);
        }
        Ok(())
    }
}
