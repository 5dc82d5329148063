//! Tasks that borrow from their caller.
//!
//! Soundness rests on one rule: from its making until nothing that it borrows is left in it, a
//! scoped task is in the scope's [`TaskSet`], and `scope` returns only when that is empty. Handles
//! are no part of that, so leaking one is harmless.

mod handle;

use alloc::sync::Arc;
use core::{fmt, marker::PhantomData, ops::ControlFlow, task::Waker};

use crate::platform::{Foreign, Local, Panic, Platform, TaskId, abort_on_unwind};
use crate::pool::{Options, PoolHandle, Rejected, TaskBuilder};
use crate::sync::Deadline;
use crate::task::{Arena, BareTask, Context, JoinHandle, Listener, Output, Runnable};
use crate::task::{SetKind, Task, TaskSet};
pub use handle::ScopedJoinHandle;

/// Submits tasks that may borrow whatever outlives the call to [`scope`](PoolHandle::scope).
///
/// A task from [`execute`](Self::execute) that was accepted always runs. No policy discards it, and
/// if `shutdown_now` takes it from the queue, it runs on the scope's thread, interrupted.
///
/// If the task that opened the scope is interrupted, so are the scope's tasks, at any depth.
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
    set: Arc<TaskSet<P>>,
    opener: Opener,
    /// Neither lifetime may shrink or grow.
    lifetimes: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opener {
    /// It neither runs tasks inline nor is interrupted, so they can be bare.
    Outside,
    Task,
}

impl<P: Platform> PoolHandle<P> {
    /// Calls `body` with a [`Scope`], whose tasks may borrow from the caller, and then waits for
    /// them. On a worker it runs those for which no other is free, so scopes nest on a pool of any
    /// size, and to any depth.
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
    /// # Panics
    /// After the wait, with the panic of `body`, or else with the first panic of a task that nobody
    /// joined.
    pub fn scope<'env, F, R>(&'env self, body: F) -> R
    where
        F: for<'scope> FnOnce(&'scope Scope<'scope, 'env, P>) -> R,
    {
        let (result, panic) = Listener::<P>::with(|listener| {
            let context = listener.context();
            let in_task = context.is_worker() || context.is_in_task();
            let thread = Local::<P>::thread_key();
            let (opener, set) = match in_task {
                true => (Opener::Task, TaskSet::of_cells(thread)),
                false => (Opener::Outside, TaskSet::new(SetKind::Scope(thread))),
            };
            let scope = Scope {
                pool: self,
                set,
                opener,
                lifetimes: PhantomData,
            };
            // G6: a stop reaches the tasks on the opener's own pool by itself.
            if context.is_in_task() && (self.may_spill() || !self.core().is_worker_here()) {
                let set = Waker::from(scope.set.clone());
                listener.wake_on_stop(&set).then(|| set.wake());
            }
            let run = || (P::catch_panic(|| body(&scope)), scope.wait(context));
            context.passing_down(&scope.set, || abort_on_unwind(run))
        });
        let (unwanted, panic) = match (result, panic) {
            (Ok(value), None) => return value,
            (Ok(value), Some(panic)) => (Ok(value), panic),
            (Err(panic), second) => (Err(second), panic),
        };
        drop(Foreign::<P, _>::new(unwanted));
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

    fn send(&self, task: Runnable<P>, options: &Options) -> Result<TaskId, Rejected> {
        // The opener may look for the task before it is queued, and then has to look again.
        let elsewhere = self.set.kind != SetKind::Scope(Local::<P>::thread_key());
        let cell = (elsewhere && self.opener == Opener::Task).then(|| task.clone());
        let id = self.pool.send(Task::Cell(task), options)?;
        cell.inspect(|task| task.requeued());
        Ok(id)
    }

    /// Follows the body. Returns when no task is left, with the first panic that nobody joined.
    fn wait(&self, context: Context<'_, P>) -> Option<Panic> {
        if self.opener == Opener::Outside {
            self.set.count(-1);
        }
        loop {
            if let ControlFlow::Break(panic) = self.set.reclaim_jobs() {
                return panic;
            } else if !(context.is_worker() && self.set.help()) {
                self.set
                    .park(Deadline::NEVER, |parker| self.set.poll(parker));
            }
        }
    }
}

impl<'scope, P: Platform> TaskBuilder<&'scope Scope<'scope, '_, P>> {
    /// [`Scope::execute`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn execute(mut self, task: impl FnOnce() + Send + 'scope) -> Result<(), Rejected> {
        let (Scope { pool, set, .. }, options) = (self.on, &mut self.options);
        let label = pool.label(options.name.take());
        if label.is_none() && self.on.opener == Opener::Outside {
            set.count(1);
            // SAFETY: the task borrows for `'scope`, and is counted until it has been consumed.
            let task = unsafe { Arena::store(pool.arena_for(options), Counted(task, set.clone())) };
            return pool.send(Task::Bare(task), options).map(drop);
        }
        // SAFETY: the task borrows for `'scope`, which lasts until the set is empty.
        let task = unsafe { Runnable::in_set(set, false, task, label) };
        self.on.send(task, options).map(drop)
    }

    /// [`Scope::submit`] with these options.
    ///
    /// # Errors
    /// If the task is refused. It is in the error.
    #[inline]
    pub fn submit<T, F>(mut self, task: F) -> Result<ScopedJoinHandle<'scope, T, P>, Rejected>
    where
        F: FnOnce() -> T + Send + 'scope,
        T: Send + 'scope,
    {
        let label = self.on.pool.label(self.options.name.take());
        // SAFETY: as above, and the one claim on the output goes into a handle that has `'scope`.
        let (output, task) = unsafe {
            let task = Runnable::in_set(&self.on.set, true, task, label);
            (Output::claim(task.clone()), task)
        };
        let id = self.on.send(task, &self.options)?;
        Ok(ScopedJoinHandle(JoinHandle::new(output, id), PhantomData))
    }
}

/// A bare task that its scope has counted in. Whoever runs it counts it out.
struct Counted<F, P: Platform>(F, Arc<TaskSet<P>>);

impl<F: FnOnce() + Send, P: Platform> BareTask<P> for Counted<F, P> {
    const SCOPED: bool = true;

    #[inline]
    fn run(self, scope: &mut Option<Arc<TaskSet<P>>>) {
        *scope = Some(self.1);
        self.0();
    }

    fn into_cell(self) -> Runnable<P> {
        // SAFETY: the task enters the set before it is counted out.
        let task = unsafe { Runnable::in_set(&self.1, false, self.0, None) };
        self.1.count(-1);
        task
    }
}

impl<P: Platform> fmt::Debug for Scope<'_, '_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope").finish_non_exhaustive()
    }
}
