//! The handle of a submitted task.

use alloc::sync::Arc;
use core::task::{Context, Poll};
use core::{fmt, pin::Pin, time::Duration};

use super::cell::{Cell, Observed, Shared, Stage};
use crate::core::{Core, Task, TaskId, Ticket, block_on};
use crate::error::JoinError;
use crate::platform::Platform;

/// Gives a task's result, by [`join`](Self::join) or by `.await`. Dropping it lets the task run on.
pub struct JoinHandle<T, P: Platform> {
    cell: Arc<dyn Shared<T>>,
    core: Arc<Core<P>>,
    ticket: Ticket,
}

/// A task's half of a handle that does not know its pool yet.
pub(crate) struct Unbound<T>(Arc<dyn Shared<T>>);

impl<T> Unbound<T> {
    pub(crate) fn bind<P: Platform>(self, core: &Arc<Core<P>>, ticket: Ticket) -> JoinHandle<T, P> {
        JoinHandle {
            cell: self.0,
            core: core.clone(),
            ticket,
        }
    }
}

/// Makes a task of `body`, and the makings of its handle.
pub(crate) fn observed<P, F, T>(body: F) -> (impl Task + 'static, Unbound<T>)
where
    P: Platform,
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    let cell = Arc::new(Cell::<P, F, T>::new(body));
    (Observed(Some(cell.clone())), Unbound(cell))
}

impl<T, P: Platform> JoinHandle<T, P> {
    /// The id that hooks and a returned [`Job`](crate::Job) show for this task.
    pub fn id(&self) -> TaskId {
        self.ticket.id
    }

    /// Whether [`join`](Self::join) would return at once.
    pub fn is_finished(&self) -> bool {
        self.cell.stage().is_resolved()
    }

    /// Waits for at most `timeout`, and tells whether the task has finished. It never runs the task.
    pub fn wait_timeout(&self, timeout: Duration) -> bool {
        let mut key = None;
        let finished = block_on::<P, _>(timeout, |waker| {
            self.cell.subscribe(&mut key, waker);
            self.is_finished().then_some(())
        });
        if let Some(key) = key {
            self.cell.unsubscribe(key);
        }
        finished.is_some()
    }

    /// Cancels the task, and tells whether it will never run. If so, the handle is resolved and
    /// the task's place in the queue is free. A task that has started is interrupted instead, and
    /// still gives its value.
    pub fn cancel(&self) -> bool {
        // A task that is not in the queue now is either committed to a worker or outside the pool.
        let withdrawn = match self.cell.stage() {
            Stage::Waiting => self.core.withdraw(self.ticket),
            _ => None,
        };
        drop(withdrawn);
        self.cell.cancel()
    }

    /// Waits for the task's value. On one of the pool's own workers, a task that has not started
    /// runs right here, so a task can join its subtasks on a pool of any size.
    ///
    /// # Errors
    /// If the task panicked or never ran.
    pub fn join(self) -> Result<T, JoinError> {
        if let Some(result) = self.cell.poll(None) {
            return result;
        }
        self.core.run_inline_if_waiting(self.ticket);
        block_on::<P, _>(Duration::MAX, |waker| self.cell.poll(Some(waker)))
            .expect("a wait without a time-out ends with a value")
    }
}

impl<T, P: Platform> Future for JoinHandle<T, P> {
    type Output = Result<T, JoinError>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.cell
            .poll(Some(context.waker()))
            .map_or(Poll::Pending, Poll::Ready)
    }
}

impl<T, P: Platform> fmt::Debug for JoinHandle<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .finish_non_exhaustive()
    }
}
