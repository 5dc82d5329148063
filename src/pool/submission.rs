//! Waiting for room without blocking a thread.

use core::task::{Context, Poll, Waker, ready};
use core::{fmt, pin::Pin};

use super::{
    Admission, Options, PendingTask, PoolHandle, Rejected, TaskBuilder, TimerEntry, Timing,
};
use crate::core::{Cause, Refusal, WaiterKind};
use crate::platform::Platform;
use crate::queue::Priority;
use crate::sync::Deadline;
use crate::task::{Job, JobOrigin, JoinHandle, Output, Runnable, Task};

/// A task that waits for room, from [`submit_async`](TaskBuilder::submit_async). The future gives
/// its handle once the pool has accepted it.
///
/// Dropping it drops the task, and passes its turn to the next submitter. One that is kept but no
/// longer polled holds a place in the queue only until a worker has nothing to do.
#[must_use = "nothing is submitted until this is awaited"]
pub struct Submission<'a, T, P: Platform> {
    pool: &'a PoolHandle<P>,
    /// `None` once the future has given its output.
    pending: Option<(AsyncAdmission<'a, P>, Output<T, P>)>,
    priority: Priority,
    timing: Timing,
}

impl<P: Platform> PoolHandle<P> {
    /// Like [`submit`](Self::submit), but waits for room without blocking the thread, whatever the
    /// pool's policy. A shutdown ends the wait with the task in the error.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let pool = threadwell::ThreadPool::builder().queue_capacity(8).build()?;
    /// let accepted = pool.submit_async(|| 6 * 7).await?;
    /// assert_eq!(accepted.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    ///
    /// A poll may start a worker's thread, but never waits for one that someone else is starting.
    pub fn submit_async<T, F>(&self, task: F) -> Submission<'_, T, P>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.task().submit_async(task)
    }
}

impl<'a, P: Platform> TaskBuilder<&'a PoolHandle<P>> {
    /// [`PoolHandle::submit_async`] with these options.
    ///
    /// A [`wait_for_room`](Self::wait_for_room) runs from this call.
    pub fn submit_async<T, F>(mut self, task: F) -> Submission<'a, T, P>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let (pool, priority) = (self.on, self.options.priority());
        let (task, output) = Runnable::joinable(task, pool.label(self.options.name.take()));
        let admission = AsyncAdmission::new(pool, Task::Cell(task), &self.options, Deadline::NEVER);
        Submission {
            pool,
            pending: Some((admission, output)),
            priority,
            timing: self.options.timing,
        }
    }
}

impl<T, P: Platform> Submission<'_, T, P> {
    /// Gives up, and takes the task back. `None` if the future has given its output already.
    pub fn into_job(self) -> Option<Job> {
        let task = self.pending?.0.task?.into_task();
        Some(
            self.pool
                .outside_job(task, self.priority, JobOrigin::Refused),
        )
    }
}

impl<T, P: Platform> Future for Submission<'_, T, P> {
    type Output = Result<JoinHandle<T, P>, Rejected>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let (admission, _) = self.pending.as_mut().expect(SPENT);
        let admission = ready!(admission.poll(context.waker(), |_| false));
        let (_, output) = self.pending.take().expect(SPENT);
        let id = admission.map_err(|refusal| self.pool.reject(refusal, self.priority))?;
        self.pool.admitted(&output.task, self.timing);
        Poll::Ready(Ok(JoinHandle::new(output, id)))
    }
}

impl<T, P: Platform> fmt::Debug for Submission<'_, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission")
            .field("waiting", &self.pending.is_some())
            .finish_non_exhaustive()
    }
}

const SPENT: &str = "a Submission was polled after it gave its output";

/// A future's wait for room, up to a deadline.
pub(crate) struct AsyncAdmission<'a, P: Platform> {
    pool: &'a PoolHandle<P>,
    /// `None` once the wait is over.
    task: Option<PendingTask<'a, P>>,
    deadline: Deadline,
    /// Wakes the future at the deadline.
    wake_up: Option<TimerEntry<P>>,
}

impl<'a, P: Platform> AsyncAdmission<'a, P> {
    /// It waits for as long as `options` say, and until `latest` at most.
    pub(crate) fn new(
        pool: &'a PoolHandle<P>,
        task: Task<P>,
        options: &Options,
        latest: Deadline,
    ) -> Self {
        let task = PendingTask::new(pool, task, options.priority(), WaiterKind::Future);
        let deadline = options.wait.map_or(Deadline::NEVER, Deadline::after::<P>);
        Self {
            pool,
            task: Some(task.with_timing(options.timing)),
            deadline: deadline.min(latest),
            wake_up: None,
        }
    }

    /// Gives `Full` at the deadline, or on `give_up`.
    pub(crate) fn poll(
        &mut self,
        waker: &Waker,
        give_up: impl FnOnce(&Waker) -> bool,
    ) -> Poll<Admission<P>> {
        let task = self.task.as_mut().expect(SPENT);
        let polled = task.poll(waker);
        let mut no_timer = None;
        if polled.is_pending() && !give_up(waker) {
            if task.awaits_spawn() {
                return Poll::Pending;
            }
            match self.poll_deadline(waker) {
                Ok(false) => return Poll::Pending,
                timed_out => no_timer = timed_out.err(),
            }
        }
        // The turn goes now, since the future itself may be kept for long.
        self.wake_up = None;
        let admission = self.task.take().expect(SPENT).or_full(polled);
        Poll::Ready(admission.map_err(|refusal| match no_timer {
            Some(cause) => Refusal { cause, ..refusal },
            None => refusal,
        }))
    }

    /// Has `waker` woken at the deadline, and tells whether that has passed.
    fn poll_deadline(&mut self, waker: &Waker) -> Result<bool, Cause> {
        if self.deadline != Deadline::NEVER && !self.deadline.has_passed::<P>() {
            self.wake_up = Some(self.pool.timer().wake_at(self.deadline, waker)?);
        }
        Ok(self.deadline.has_passed::<P>())
    }
}
