//! How a task that borrows from a scope can be a [`Job`](super::Job), which may live for ever.
//!
//! The closure goes back to its scope, and the job holds only a claim on it. Whoever redeems the
//! claim first decides the task's fate, so the scope never has to wait for a job's holder.

use alloc::sync::Arc;

use crate::closure::Closure;
use crate::core::Ticket;

/// How a task came to be a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    Refused,
    /// It was given to the pool's `on_full` handler.
    Handed,
    /// `shutdown_now` returned it.
    Stopped,
}

/// Sorts the loans of one task together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LoanId {
    pub(crate) handle: usize,
    pub(crate) number: u64,
}

/// A scope, as its jobs see it.
pub(crate) trait Lender: Send + Sync {
    fn lend(&self, task: Closure, handle: usize, origin: Origin) -> LoanId;

    /// The task, unless the scope has recalled it. The scope then waits for it again.
    fn redeem(&self, loan: LoanId) -> Option<Closure>;

    /// One of the scope's tasks is in the queue of the pool at this address.
    fn queued(&self, pool: usize, ticket: Ticket);
}

/// What [`Task::tether`](crate::core::Task::tether) gives for a scoped task.
pub(crate) struct Tether {
    pub(crate) lender: Arc<dyn Lender>,
    /// The address that the task's handle knows it by, or 0 if it has none.
    pub(crate) handle: usize,
}

impl Tether {
    pub(crate) fn of(task: &Closure) -> Option<Self> {
        Some(*task.tether()?.downcast().ok()?)
    }
}

/// A job's hold on its task.
pub(super) enum Claim {
    Owned(Closure),
    Lent(Loan),
    /// The scope has recalled the task.
    Void,
}

impl Claim {
    pub(super) fn new(task: Closure, origin: Origin) -> Self {
        match Tether::of(&task) {
            None => Self::Owned(task),
            Some(Tether { lender, handle }) => {
                let id = lender.lend(task, handle, origin);
                Self::Lent(Loan { lender, id })
            }
        }
    }

    pub(super) fn redeem(self) -> Option<Closure> {
        match self {
            Self::Owned(task) => Some(task),
            Self::Lent(loan) => loan.lender.redeem(loan.id),
            Self::Void => None,
        }
    }
}

pub(super) struct Loan {
    lender: Arc<dyn Lender>,
    id: LoanId,
}

impl Drop for Loan {
    fn drop(&mut self) {
        drop(self.lender.redeem(self.id));
    }
}
