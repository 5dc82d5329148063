//! Delays, deadlines, periodic tasks and retries, as users ask for them.

use core::time::Duration;

use super::{PoolHandle, Rejected, TaskBuilder};
use crate::platform::{Platform, TaskId};
use crate::task::{JoinHandle, Recurrence, Runnable, Task};

/// What takes tasks with a delay or a deadline. It cannot be named outside the crate.
#[diagnostic::on_unimplemented(
    message = "a scope's tasks take no delay and no deadline",
    note = "give the task that opens the scope a `timeout`: its interrupt passes down"
)]
pub trait TakesTimes {}

impl<P: Platform> TakesTimes for &PoolHandle<P> {}

/// These are for a pool, a view, a group, and each task of a map. A scope has none of them:
///
/// ```compile_fail,E0599
/// let pool = threadwell::ThreadPool::new(1);
/// pool.scope(|s| s.task().delay(std::time::Duration::from_secs(1)).execute(|| {}));
/// ```
impl<On: TakesTimes> TaskBuilder<On> {
    /// Makes the task due `delay` from its submission. It is accepted at once and needs no room,
    /// neither now nor when it is due, so no policy refuses or discards it.
    ///
    /// A graceful shutdown waits for it, and `shutdown_now` returns it. With `Duration::MAX` it is
    /// never due, and any shutdown cancels it.
    ///
    /// ```
    /// use std::time::{Duration, Instant};
    ///
    /// let (pool, start) = (threadwell::ThreadPool::new(1), Instant::now());
    /// let later = pool.task().delay(Duration::from_millis(5)).submit(Instant::now)?;
    /// assert!(later.join()? - start >= Duration::from_millis(5));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn delay(mut self, delay: Duration) -> Self {
        self.options.timing.delay = Some(delay);
        self
    }

    /// If the task has not started `limit` after it was due, it never does. It frees its place
    /// then, and its handle gives an error that [is timed out](crate::JoinError::is_timed_out).
    /// Any wait for room counts, and ends there too.
    pub fn expires_after(mut self, limit: Duration) -> Self {
        self.options.timing.limits.expires_after = limit;
        self
    }

    /// Like [`expires_after`](Self::expires_after), and if the task is running then, it is
    /// interrupted. It still gives its value, and its handle tells that it
    /// [was interrupted](crate::generic::JoinHandle::was_interrupted).
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.options.timing.limits.timeout = limit;
        self
    }
}

impl<P: Platform> TaskBuilder<&PoolHandle<P>> {
    /// Runs `task` after the [`delay`](Self::delay), or at once, and then at each multiple of
    /// `period` from that time. Runs never overlap. Those that are missed are skipped, with one late
    /// run at most.
    ///
    /// Each run has the deadlines afresh, and one that expires is skipped. A panic is hooked and
    /// counted, and the schedule goes on. It ends when the handle is cancelled or the pool shuts
    /// down, and the handle then gives *cancelled*. Dropping the handle does not end it.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(1);
    /// let (beat, beats) = std::sync::mpsc::channel();
    /// let period = std::time::Duration::from_millis(1);
    /// let heartbeat = pool.task().at_fixed_rate(period, move || _ = beat.send(()))?;
    /// assert_eq!(beats.iter().take(3).count(), 3);
    /// heartbeat.cancel();
    /// assert!(heartbeat.join().unwrap_err().is_cancelled());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the pool is shut down or cannot start a thread. The task is in the error.
    ///
    /// # Panics
    /// If `period` is zero.
    #[track_caller]
    pub fn at_fixed_rate(
        self,
        period: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<JoinHandle<(), P>, Rejected> {
        assert!(!period.is_zero(), "period is zero, but must be positive");
        self.periodic(Recurrence::FixedRate(period), task)
    }

    /// Like [`at_fixed_rate`](Self::at_fixed_rate), with `pause` from the end of one run to the
    /// start of the next.
    ///
    /// # Errors
    /// If the pool is shut down or cannot start a thread. The task is in the error.
    ///
    /// # Panics
    /// If `pause` is zero.
    #[track_caller]
    pub fn with_fixed_delay(
        self,
        pause: Duration,
        task: impl FnMut() + Send + 'static,
    ) -> Result<JoinHandle<(), P>, Rejected> {
        assert!(!pause.is_zero(), "pause is zero, but must be positive");
        self.periodic(Recurrence::FixedDelay(pause), task)
    }

    /// Runs `task` until it succeeds, with the next of `delays` after each error. The handle gives
    /// the first `Ok`, or the last `Err` when the delays are used up.
    ///
    /// It is accepted like a task with a [`delay`](Self::delay), and holds no worker between
    /// attempts. Each attempt has the deadlines afresh. One that panics or expires ends the task. A
    /// cancel or a stop during an attempt makes that the last.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(1);
    /// let delays = [1, 2, 4].map(std::time::Duration::from_millis);
    /// let mut replies = [Err("busy"), Err("busy"), Ok(7)].into_iter();
    /// let reply = pool.task().retry(delays, move || replies.next().unwrap())?;
    /// assert_eq!(reply.join()?, Ok(7));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the pool is shut down or cannot start a thread. The task is in the error.
    pub fn retry<T: Send + 'static, E: Send + 'static>(
        mut self,
        delays: impl IntoIterator<Item = Duration, IntoIter: Send + 'static>,
        task: impl FnMut() -> Result<T, E> + Send + 'static,
    ) -> Result<JoinHandle<Result<T, E>, P>, Rejected> {
        let label = self.on.label(self.options.name.take());
        let attempt = attempts(delays.into_iter(), task);
        let (task, output) = Runnable::repeating_joinable(Recurrence::Retry, attempt, label);
        let id = self.send_repeating(task)?;
        Ok(JoinHandle::new(output, id))
    }

    fn periodic(
        mut self,
        recurrence: Recurrence,
        mut task: impl FnMut() + Send + 'static,
    ) -> Result<JoinHandle<(), P>, Rejected> {
        let label = self.on.label(self.options.name.take());
        // It would keep the span open for as long as it runs.
        label.iter().for_each(|it| it.instruments.close_span());
        let run = move || (task(), None);
        let (task, output) = Runnable::repeating_joinable(recurrence, run, label);
        let id = self.send_repeating(task)?;
        Ok(JoinHandle::new(output, id))
    }

    fn send_repeating(mut self, task: Runnable<P>) -> Result<TaskId, Rejected> {
        self.options.timing.delay.get_or_insert_default();
        self.on.send(Task::Cell(task), &self.options)
    }
}

/// Each call makes one attempt, and gives the pause before the next if there is to be one.
pub(crate) fn attempts<T, E>(
    mut delays: impl Iterator<Item = Duration>,
    mut task: impl FnMut() -> Result<T, E>,
) -> impl FnMut() -> (Result<T, E>, Option<Duration>) {
    move || {
        let result = task();
        let pause = result.as_ref().err().and_then(|_| delays.next());
        (result, pause)
    }
}
