//! A group's results as a stream.

use core::task::{Context, Poll};
use core::{fmt, pin::Pin};

use futures_core::Stream;

use super::{Completion, Group};
use crate::platform::Platform;
use crate::pool::{TaskError, TimerEntry};
use crate::sync::Deadline;

/// Gives a group's results in the order in which its tasks end, from [`Group::into_stream`]. It
/// gives `None` whenever no task is left, and goes on if more are added.
///
/// A poll neither blocks nor runs a task. Dropping the stream cancels the tasks that are left.
#[must_use = "dropping a group cancels its tasks"]
pub struct GroupStream<T, P: Platform> {
    group: Group<T, P>,
    /// Wakes the stream at the group's deadline.
    wake_up: Option<TimerEntry<P>>,
}

impl<T, P: Platform> Group<T, P> {
    /// Turns the group into a `futures::Stream` of its results. It needs the feature `stream`.
    ///
    /// ```
    /// # futures::executor::block_on(async {
    /// use futures::TryStreamExt;
    ///
    /// let pool = threadwell::ThreadPool::builder().queue_capacity(2).build()?;
    /// let mut group = pool.group();
    /// for n in 1..=10 {
    ///     group.submit_async(move || n * n).await?;
    /// }
    /// let squares: Vec<u32> = group.into_stream().try_collect().await?;
    /// assert_eq!(squares.iter().sum::<u32>(), 385);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    // A type of its own, or `next` and `map` would be ambiguous wherever `StreamExt` is in scope.
    pub fn into_stream(self) -> GroupStream<T, P> {
        let (group, wake_up) = (self, None);
        GroupStream { group, wake_up }
    }
}

impl<T, P: Platform> GroupStream<T, P> {
    /// The group, to add tasks to it or cancel them.
    pub fn get_mut(&mut self) -> &mut Group<T, P> {
        &mut self.group
    }
}

impl<T, P: Platform> Stream for GroupStream<T, P> {
    type Item = Result<T, TaskError>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let (Self { group, wake_up }, waker) = (Pin::get_mut(self), context.waker());
        *wake_up = None;
        while !group.is_ready() {
            let tasks = &group.tasks;
            // Whoever called `shutdown_now` may keep the jobs for ever.
            _ = tasks.set.reclaim_jobs();
            if tasks.set.poll(waker) {
                continue;
            } else if tasks.deadline != Deadline::NEVER {
                // A pool that has stopped or has no thread has no timer. Only polling is left then.
                let entry = tasks.pool.timer().wake_at(tasks.deadline, waker);
                *wake_up = entry.inspect_err(|_| waker.wake_by_ref()).ok();
            }
            return Poll::Pending;
        }
        Poll::Ready(group.tasks.ready.pop_front().map(Completion::into_result))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.group.size_hint()
    }
}

impl<T, P: Platform> fmt::Debug for GroupStream<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GroupStream").field(&self.group).finish()
    }
}
