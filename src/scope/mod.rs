//! Tasks that borrow from their caller.
//!
//! Soundness rests on one rule: from its making until nothing that it borrows is left in it, a
//! scoped task is either counted in [`Crew`] or lies in the crew's own ledger. `scope` returns only
//! when the count is 0 and the ledger is empty. Handles are no part of that, so leaking one is
//! harmless: the task's end of a cell goes before its count, and the other end has `'scope`.

mod crew;
mod handle;
mod tethered;

use alloc::sync::Arc;
use core::{fmt, marker::PhantomData};

use crate::closure::{Parcel, with_borrowing_parcel};
use crate::core::Ticket;
use crate::error::Rejected;
use crate::platform::{Foreign, Platform};
use crate::pool::{Leaves, Options, PoolHandle, TaskBuilder};
use crate::task::{Lender, observed};
use crew::Crew;
pub use handle::ScopedJoinHandle;
use tethered::{Errand, Joined, Tethered, Unjoined};

/// Submits tasks that may borrow whatever outlives the call to [`scope`](PoolHandle::scope).
///
/// # Tasks that leave the pool
/// A scoped task can become a [`Job`](crate::Job) like any other, to be run, dropped or resubmitted
/// for a time. The scope never waits for whoever holds one, but takes the task back and leaves the
/// job empty: when the task's handle is joined; when the scope's closure has returned, if that
/// submitted it or `shutdown_now` returned it; and otherwise when no other task is left. A task that
/// was refused or that `shutdown_now` returned is then dropped. One that an `on_full` handler
/// accepted and kept is run on the spot.
///
/// # Lifetimes
/// A task cannot borrow what the scope's own closure owns:
///
/// ```compile_fail,E0373
/// let pool = threadwell::ThreadPool::new(1);
/// pool.scope(|s| {
///     let local = 1;
///     s.execute(|| assert_eq!(local, 1))
/// });
/// ```
///
/// Nor can a task's subtask borrow what that task owns:
///
/// ```compile_fail,E0373
/// let pool = threadwell::ThreadPool::new(1);
/// pool.scope(|s| {
///     s.execute(|| {
///         let local = 1;
///         s.execute(|| assert_eq!(local, 1)).unwrap();
///     })
/// });
/// ```
///
/// A borrow lasts to the end of the scope, even if the handle is leaked:
///
/// ```compile_fail,E0506
/// let pool = threadwell::ThreadPool::new(1);
/// let mut count = 0;
/// pool.scope(|s| {
///     std::mem::forget(s.submit(|| count += 1));
///     count = 2;
/// });
/// ```
///
/// Neither a handle nor the scope itself gets out:
///
/// ```compile_fail
/// let pool = threadwell::ThreadPool::new(1);
/// let handle = pool.scope(|s| s.submit(|| 1));
/// ```
///
/// ```compile_fail,E0521
/// let pool = threadwell::ThreadPool::new(1);
/// pool.scope(|s| pool.execute(move || s.execute(|| {}).unwrap()));
/// ```
///
/// A result that borrows keeps its source borrowed:
///
/// ```compile_fail,E0505
/// let pool = threadwell::ThreadPool::new(1);
/// let text = String::from("text");
/// let part = pool.scope(|s| s.submit(|| &text[1..]).unwrap().join().unwrap());
/// drop(text);
/// assert_eq!(part, "ext");
/// ```
///
/// And what a task shares must be `Sync`:
///
/// ```compile_fail,E0277
/// let pool = threadwell::ThreadPool::new(1);
/// let cell = std::cell::Cell::new(0);
/// pool.scope(|s| s.execute(|| cell.set(1)));
/// ```
pub struct Scope<'scope, 'env: 'scope, P: Platform> {
    pool: &'env PoolHandle<P>,
    crew: Arc<Crew<P>>,
    /// Neither lifetime may shrink or grow.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<P: Platform> PoolHandle<P> {
    /// Calls `body` with a [`Scope`], whose tasks may borrow from the caller, and then waits until
    /// each of them has run or been dropped. On one of the pool's own workers it runs those that
    /// are still queued, so scopes nest on a pool of any size.
    ///
    /// ```
    /// let pool = threadwell::ThreadPool::new(2);
    /// let mut numbers = [1, 2, 3, 4];
    /// pool.scope(|s| {
    ///     numbers
    ///         .chunks_mut(2)
    ///         .try_for_each(|pair| s.execute(|| pair.reverse()))
    /// })?;
    /// assert_eq!(numbers, [2, 1, 4, 3]);
    /// # Ok::<(), threadwell::Rejected>(())
    /// ```
    ///
    /// A discard policy or `shutdown_now` can keep an accepted task from running, here as anywhere.
    /// Only a handle tells of that.
    ///
    /// # Panics
    /// After the wait, with the panic of `body`, or else with the first panic of a task that nobody
    /// joined.
    pub fn scope<'env, F, R>(&'env self, body: F) -> R
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env, P>) -> R,
    {
        let scope = Scope {
            pool: self,
            crew: Arc::new(Crew::new(self)),
            lifetimes: PhantomData,
        };
        let result = P::catch_panic(|| body(&scope));
        let panic = match (result, scope.crew.finish()) {
            (Ok(value), None) => return value,
            (Ok(value), Some(panic)) => {
                drop(Foreign::<P, _>::new(value));
                panic
            }
            (Err(panic), second) => {
                drop(Foreign::<P, _>::new(second));
                panic
            }
        };
        P::resume_panic(panic)
    }
}

impl<'scope, 'env, P: Platform> Scope<'scope, 'env, P> {
    /// Runs `task` on the pool. If it panics, so does the scope as it ends.
    ///
    /// # Errors
    /// As for [`PoolHandle::execute`], under the same policy.
    #[inline]
    pub fn execute(&'scope self, task: impl FnOnce() + Send + 'scope) -> Result<(), Rejected> {
        self.task().execute(task)
    }

    /// Runs `task` on the pool, and gives a handle for its value, which may borrow too.
    ///
    /// # Errors
    /// As for [`PoolHandle::execute`], under the same policy.
    #[inline]
    pub fn submit<T, F>(&'scope self, task: F) -> Result<ScopedJoinHandle<'scope, T, P>, Rejected>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        self.task().submit(task)
    }

    /// Starts a submission with a name, a priority, or its own way to wait for room.
    #[inline]
    pub fn task(&'scope self) -> TaskBuilder<&'scope Self> {
        TaskBuilder::new(self)
    }

    #[inline]
    fn send<E: Errand + 'scope>(
        &self,
        errand: E,
        mut options: Options,
    ) -> Result<Ticket, Rejected> {
        if E::CANCELLABLE || self.crew.runs_tasks_inline() {
            options.leaves = Leaves::AnyTime;
        }
        let task = Tethered::new(errand, &self.crew);
        let send = |task: Parcel<'_>| self.pool.send(task, options);
        // SAFETY: the task borrows for `'scope`, which lasts until `Crew::finish` has returned.
        // That waits for the task's pass, which goes only after the errand.
        let ticket = unsafe { with_borrowing_parcel::<P, _, _>(task, send) }?;
        self.crew.queued(self.pool.address(), ticket);
        Ok(ticket)
    }
}

impl<'scope, P: Platform> TaskBuilder<&'scope Scope<'scope, '_, P>> {
    /// [`Scope::execute`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn execute(self, task: impl FnOnce() + Send + 'scope) -> Result<(), Rejected> {
        self.on.send(Unjoined(task), self.options).map(drop)
    }

    /// [`Scope::submit`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn submit<T, F>(self, task: F) -> Result<ScopedJoinHandle<'scope, T, P>, Rejected>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let (task, stub) = observed::<P, F, T, _>(task, &*self.on.crew);
        let handle = stub.address();
        let ticket = self.on.send(Joined { task, handle }, self.options)?;
        let stub = stub.with_ticket(ticket);
        Ok(ScopedJoinHandle::new(stub, self.on.pool.core()))
    }
}

impl<P: Platform> fmt::Debug for Scope<'_, '_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
