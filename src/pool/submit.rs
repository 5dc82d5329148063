//! Submitting.

use alloc::sync::Arc;

use super::{Leaves, Name, Options, PoolHandle, TaskBuilder};
use crate::closure::{Closure, Parcel, with_parcel};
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
        if Closure::has_room_for(&task) {
            self.execute_small(Closure::new::<P, _>(Plain(task)))
        } else {
            self.task().execute(task)
        }
    }

    /// [`send`](Self::send), with nothing in the way of a task that can have no label.
    #[inline(always)]
    fn execute_small(&self, task: Closure) -> Result<(), Rejected> {
        task.out_of_line(|task| {
            if self.policy().time_tasks || Baggage::<P>::MAY_BE_DUE {
                return self
                    .send(&mut task.into_parcel(), Options::default())
                    .map(drop);
            }
            self.dispatch(|_| task, Priority::NORMAL).map(drop)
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

    /// For a task that may have to wait before it is submitted.
    #[inline]
    pub(crate) fn wrap(&self, task: impl Task + 'static, name: Name) -> Closure {
        let task = Closure::new::<P, _>(task);
        match self.label(name) {
            None => task,
            Some(attach) => Closure::new::<P, _>(attach(task)),
        }
    }

    /// Gives the function that puts a label on a task, unless the task has no use for one.
    #[inline(always)]
    fn label(&self, name: Name) -> Option<impl FnOnce(Closure) -> Labelled<P>> {
        let baggage = Baggage::<P>::of_this_thread();
        #[cfg(feature = "metrics")]
        let baggage = self.meter(baggage);
        if name.is_none() && !self.policy().time_tasks && baggage.is_empty() {
            return None;
        }
        let submitted_at = self.policy().time_tasks.then(P::now);
        let label = Label { name, submitted_at };
        Some(|task| Labelled {
            label,
            baggage,
            task,
        })
    }

    /// Labels a new task and submits it.
    #[inline(never)]
    pub(crate) fn send(&self, task: Parcel<'_>, mut options: Options) -> Result<Ticket, Rejected> {
        let Some(attach) = self.label(options.name.take()) else {
            return self.offer(task, &options);
        };
        with_parcel::<P, _, _>(attach(task(None)), |task| self.offer(task, &options))
    }

    fn offer(&self, task: Parcel<'_>, options: &Options) -> Result<Ticket, Rejected> {
        let in_turn = options.leaves == Leaves::InTurn;
        let task = |arena: Option<&mut _>| task(arena.filter(|_| in_turn));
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
    pub fn execute(self, task: impl FnOnce() + Send + 'static) -> Result<(), Rejected> {
        with_parcel::<P, _, _>(Plain(task), |task| self.on.send(task, self.options)).map(drop)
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
        self.options.leaves = Leaves::AnyTime;
        let (task, stub) = observed::<P, F, T, ()>(task, ());
        let ticket = with_parcel::<P, _, _>(task, |task| self.on.send(task, self.options))?;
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
        let ticket = self.on.offer(&mut task.into_parcel(), &self.options)?;
        if let Some(tether) = tether {
            tether.lender.queued(self.on.address(), ticket);
        }
        Ok(())
    }
}
