//! Waiting for room without blocking a thread.

use core::task::{Context, Poll, ready};
use core::{fmt, pin::Pin};

use super::{PoolHandle, TaskBuilder};
use crate::closure::Closure;
use crate::core::{Event, Priority, Tally, Watch};
use crate::error::Rejected;
use crate::platform::Platform;
use crate::task::{Job, JoinHandle, Origin, Stub, observed};

/// A task that waits for room, from [`submit_async`](TaskBuilder::submit_async). The future gives
/// its handle once the pool has accepted it.
///
/// Dropping it drops the task, and passes its turn to the next submitter. One that is kept but no
/// longer polled holds on to its turn.
#[must_use = "nothing is submitted until this is awaited"]
pub struct Submission<'a, T, P: Platform> {
    pool: &'a PoolHandle<P>,
    /// `None` once the future has given its output.
    waiting: Option<Waiting<'a, T, P>>,
}

struct Waiting<'a, T, P: Platform> {
    room: Watch<'a, P>,
    task: Option<Closure>,
    priority: Priority,
    stub: Stub<'static, T, ()>,
}

impl<'a, P: Platform> TaskBuilder<&'a PoolHandle<P>> {
    /// Like [`submit`](PoolHandle::submit), but waits for room without blocking the thread,
    /// whatever the pool's policy. A shutdown ends the wait with the task in the error.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// let pool = threadwell::ThreadPool::builder().queue_capacity(8).build()?;
    /// let accepted = pool.task().submit_async(|| 6 * 7).await?;
    /// assert_eq!(accepted.await?, 42);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    ///
    /// # Panics
    /// After [`wait_for_room`](Self::wait_for_room) or [`no_wait`](Self::no_wait), since the pool
    /// has no timer to end the wait with. Put the runtime's own time-out around the future, and get
    /// the task back with [`Submission::into_job`].
    #[track_caller]
    pub fn submit_async<T, F>(self, task: F) -> Submission<'a, T, P>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let Self { on: pool, options } = self;
        assert!(
            options.wait.is_none(),
            "submit_async cannot limit its wait for room: put the runtime's time-out around it"
        );
        let (task, stub) = observed::<P, F, T, ()>(task, ());
        let waiting = Some(Waiting {
            room: Watch::new(pool.core(), Event::Room),
            task: Some(pool.wrap(task, options.name)),
            priority: options.priority,
            stub,
        });
        Submission { pool, waiting }
    }
}

impl<T, P: Platform> Submission<'_, T, P> {
    /// Gives up, and takes the task back. `None` if the future has given its output already.
    pub fn into_job(self) -> Option<Job> {
        let task = self.waiting?.task?;
        let ticket = self.pool.core().tally(Tally::Diverted);
        Some(Job::new((ticket.id, task), Origin::Refused))
    }
}

impl<T, P: Platform> Future for Submission<'_, T, P> {
    type Output = Result<JoinHandle<T, P>, Rejected>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        const SPENT: &str = "a Submission was polled after it gave its output";
        let pool = self.pool;
        let Waiting {
            room,
            task,
            priority,
            ..
        } = self.waiting.as_mut().expect(SPENT);
        let settled = ready!(pool.poll_room(task, *priority, room, context.waker()));
        // The watch goes now, since the future itself may be kept for long.
        let Waiting { stub, .. } = self.waiting.take().expect(SPENT);
        Poll::Ready(match settled {
            Ok(ticket) => Ok(JoinHandle::new(stub.with_ticket(ticket), pool.core())),
            Err(refusal) => Err(pool.reject(refusal)),
        })
    }
}

impl<T, P: Platform> fmt::Debug for Submission<'_, T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Submission")
            .field("waiting", &self.waiting.is_some())
            .finish_non_exhaustive()
    }
}
