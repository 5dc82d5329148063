//! Running a cell.

use alloc::sync::Arc;
use core::{mem::ManuallyDrop, ops::Deref, ptr};

use super::cell::{Body, Label, Output, RawTask, TaskRef, allocate};
use super::{Context, JobOrigin, TaskSet, header::Header, state::State};
use crate::platform::{Panic, Platform};

/// The duty to run a task, which passes between queues and jobs. Dropping it cancels the task (G7).
pub(crate) struct Runnable<P: Platform> {
    task: TaskRef<P>,
    progress: Progress,
}

// A whole word, so that a task is copied word by word.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(usize)]
enum Progress {
    Waiting,
    /// This one started the task, and so has its closure.
    Started,
    Done,
}

impl<P: Platform> Runnable<P> {
    pub(crate) fn detached(
        closure: impl FnOnce() + Send + 'static,
        label: Option<Label<P>>,
    ) -> Self {
        // SAFETY: the closure borrows nothing.
        Self::new(unsafe { allocate(Header::new(false, None), closure, label) })
    }

    #[inline]
    pub(crate) fn joinable<T: Send + 'static>(
        closure: impl FnOnce() -> T + Send + 'static,
        label: Option<Label<P>>,
    ) -> (Self, Output<T, P>) {
        // SAFETY: the task is new and borrows nothing.
        unsafe {
            let task = allocate(Header::new(true, None), closure, label);
            (Self::new(task.clone()), Output::claim(task))
        }
    }

    /// Adds a task to `set`.
    ///
    /// # Safety
    /// What `closure` and its value borrow must last until the task has left the set, and any claim
    /// on its output has been dropped or leaked.
    #[inline]
    pub(crate) unsafe fn in_set<T: Send>(
        set: &Arc<TaskSet<P>>,
        joinable: bool,
        closure: impl FnOnce() -> T + Send,
        label: Option<Label<P>>,
    ) -> Self {
        // SAFETY: a task leaves its set only after it has been run or cancelled.
        let task = unsafe { allocate(Header::new(joinable, Some(set.clone())), closure, label) };
        set.insert(task.clone());
        Self::new(task)
    }

    pub(super) fn new(task: TaskRef<P>) -> Self {
        let progress = Progress::Waiting;
        Self { task, progress }
    }

    /// The same task, word by word in a new place. A call can then point to that, and leave the
    /// [`Task`](super::Task) that it came from in registers.
    #[inline(always)]
    pub(crate) fn moved(self) -> Self {
        let this = ManuallyDrop::new(self);
        // SAFETY: `this` is not used again.
        let (task, progress) = (unsafe { ptr::read(&this.task) }, this.progress);
        Self { task, progress }
    }

    /// Makes it too late to cancel the task. False if another thread has started or cancelled it.
    #[inline(always)]
    pub(crate) fn start(&mut self) -> bool {
        if self.progress == Progress::Waiting {
            self.progress = Self::start_cell(&self.task);
        }
        self.progress == Progress::Started
    }

    /// It takes the cell, since a reference to this would force every task out of its registers.
    #[inline]
    fn start_cell(task: &RawTask<P, dyn Body<P>>) -> Progress {
        let unlimited = |state: State| state.started().filter(|_| !state.is_limited());
        match task.header.update(task.header.fresh(), unlimited) {
            Ok(_) => Progress::Started,
            Err(state) if state.is_waiting() => Self::start_in_time(task),
            Err(_) => Progress::Done,
        }
    }

    /// A task that has expired still waits, for the drop of this, which is under no lock.
    #[cold]
    fn start_in_time(task: &RawTask<P, dyn Body<P>>) -> Progress {
        task.is_overdue();
        match task.header.update(task.header.state(), State::started) {
            Ok(_) => Progress::Started,
            Err(state) if state.is_waiting() => Progress::Waiting,
            Err(_) => Progress::Done,
        }
    }

    /// Runs the task, unless another thread has started or cancelled it. `around` calls the body
    /// that it is given, and passes its panic on. The result is a panic that nobody observes.
    #[inline]
    pub(crate) fn run(
        mut self,
        context: Context<'_, P>,
        around: impl FnOnce(&TaskRef<P>, &mut dyn FnMut() -> Option<Panic>) -> Option<Panic>,
    ) -> Option<Panic> {
        if !self.start() {
            return None;
        }
        self.progress = Progress::Done;
        let (task, header) = (&self.task, &self.task.header);
        let enclosing = context.enclosing(header);
        let context = context.within(&enclosing);
        // SAFETY: this thread has started the task and not completed it.
        let mut body = || context.enter(|| P::catch_panic(|| unsafe { task.body.call() }).err());
        let hooked = || around(task, &mut body);
        let observed = || match task.label() {
            Some(label) if header.repeats => label.instruments.around_one_run(hooked),
            Some(label) => label.instruments.around(hooked),
            None => hooked(),
        };
        let panic = Context::with(|outer| outer.around(&enclosing).enter(observed));
        if header.joinable && context.pool_is_stopped() {
            // A stop interrupts the worker and not the task, whose handle is to know of it too.
            _ = header.update(header.state(), State::interrupted);
        }
        // SAFETY: as above.
        unsafe {
            match header.repeats {
                true => task.after_run(task.body.last_run(), panic),
                false => task.complete(panic),
            }
        }
    }

    /// Runs the task as the caller's own code: no hooks, not counted, and an unobserved panic is
    /// the caller's.
    pub(crate) fn run_as_caller(self) {
        let panic = Context::with(|context| self.run(context, |_, body| body()));
        if let Some(panic) = panic {
            P::resume_panic(panic);
        }
    }

    /// Notes that the task has become a job, or with `None` that it has ceased to be one.
    pub(super) fn set_job(&self, job: Option<JobOrigin>) {
        if let Ok(before) = self
            .header
            .update(self.header.fresh(), |state| state.moved(job))
        {
            if job == Some(JobOrigin::Refused) && (before.is_limited() || self.header.repeats) {
                self.clear_timing();
            }
            if let Some(set) = &self.header.set {
                set.moved(&self.header, job);
            }
            self.header.notify(before);
        }
    }
}

impl<P: Platform> RawTask<P, dyn Body<P>> {
    /// Ends a task that has run. Gives `panic` back if nobody observes it.
    ///
    /// # Safety
    /// This thread has started the task, and not completed it.
    #[inline]
    pub(super) unsafe fn complete(&self, mut panic: Option<Panic>) -> Option<Panic> {
        let header = &self.header;
        if let Some(panic) = panic.take_if(|_| header.is_observed()) {
            // SAFETY: the stage is still this thread's.
            unsafe { self.body.replace(Some(panic)) };
        }
        let running = header.fresh().started().unwrap_or(header.fresh());
        let (Ok(before) | Err(before)) = header.update(running, State::completed);
        if !before.has_handle() {
            // SAFETY: with no handle, the output is this thread's.
            unsafe { self.clear() };
        }
        self.resolved(before);
        panic
    }
}

impl<P: Platform> Deref for Runnable<P> {
    type Target = TaskRef<P>;

    fn deref(&self) -> &TaskRef<P> {
        &self.task
    }
}

impl<P: Platform> Drop for Runnable<P> {
    #[inline]
    fn drop(&mut self) {
        // G1: a scope takes back what was accepted, and runs it.
        if self.progress == Progress::Waiting
            && !self.is_left_to_scope(|| self.header.state())
            && !(self.header.repeats && self.skip_run())
        {
            _ = self.task.cancel_if_waiting();
        }
    }
}
