//! Cells that run more than once: periodic tasks and retries.

use alloc::sync::Arc;
use core::{cell::UnsafeCell, time::Duration};

use super::cell::{Body, Label, Output, RawTask, TaskRef, Typed};
use super::{Runnable, TaskSet, header::Header, state::State};
use crate::platform::{Lock, Panic, Platform, contain};

/// When a task runs again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recurrence {
    FixedRate(Duration),
    FixedDelay(Duration),
    /// After the pause that the run gives, if it gives one.
    Retry,
}

/// What the next run's time depends on.
#[derive(Clone, Copy, Default)]
pub(crate) struct LastRun {
    pub(crate) began: Duration,
    pub(crate) pause: Option<Duration>,
}

/// Puts a task back on a timer.
pub(crate) trait Schedule<P: Platform>: Send + Sync {
    /// For a task whose run has ended. It calls [`Runnable::wait_again`] as it takes the task.
    fn reschedule(&self, task: &TaskRef<P>, last: LastRun) -> Rescheduled;
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub(crate) enum Rescheduled {
    Yes,
    /// The last run's value is the task's.
    Finished,
    /// It resolves as cancelled.
    Abandoned,
}

struct Repeating<P: Platform, F, T> {
    closure: UnsafeCell<Option<F>>,
    last: UnsafeCell<LastRun>,
    recurrence: Recurrence,
    label: Option<Label<P>>,
    /// The last run's value or panic.
    output: Typed<P, fn() -> T, T, 0>,
}

// SAFETY: the state word gives the closure and the output to one thread at a time.
unsafe impl<P: Platform, F: Send, T: Send> Sync for Repeating<P, F, T> {}

impl<P: Platform, F, T: Send> Body<P> for Repeating<P, F, T>
where
    F: FnMut() -> (T, Option<Duration>) + Send,
{
    fn label(&self) -> Option<&Label<P>> {
        self.label.as_ref()
    }

    fn recurrence(&self) -> Option<Recurrence> {
        Some(self.recurrence)
    }

    unsafe fn call(&self) {
        // SAFETY: the caller has the whole body to itself.
        unsafe {
            let (began, pause) = (P::now(), None);
            *self.last.get() = LastRun { began, pause };
            contain::<P>(|| drop(self.output.replace(None)));
            if let Some(closure) = &mut *self.closure.get() {
                let (value, pause) = closure();
                (*self.last.get()).pause = pause;
                self.output.keep(value);
            }
        }
    }

    unsafe fn last_run(&self) -> LastRun {
        // SAFETY: the caller has the whole body to itself.
        unsafe { *self.last.get() }
    }

    unsafe fn drop_closure(&self) {
        // SAFETY: the caller has the whole body to itself.
        contain::<P>(|| drop(unsafe { self.closure.get().replace(None) }));
    }

    unsafe fn value(&self) -> Option<*const ()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.output.value() }
    }

    unsafe fn replace(&self, panic: Option<Panic>) -> Option<Panic> {
        // SAFETY: the caller's promise is the same.
        unsafe {
            self.drop_closure();
            self.output.replace(panic)
        }
    }

    unsafe fn take_output(&self, to: *mut ()) {
        // SAFETY: the caller's promise is the same.
        unsafe { self.output.take_output(to) }
    }
}

impl<P: Platform> Runnable<P> {
    /// A task whose closure gives a value and, for a retry, the pause before the next attempt. It
    /// joins `set`, if there is one.
    pub(crate) fn repeating<T: Send + 'static>(
        recurrence: Recurrence,
        closure: impl FnMut() -> (T, Option<Duration>) + Send + 'static,
        label: Option<Label<P>>,
        set: Option<&Arc<TaskSet<P>>>,
    ) -> Self {
        let mut header = Header::new(true, set.cloned());
        header.repeats = true;
        let body = Repeating {
            closure: UnsafeCell::new(Some(closure)),
            last: UnsafeCell::default(),
            recurrence,
            label,
            output: Typed::empty(),
        };
        let task: TaskRef<P> = Arc::new(RawTask { header, body });
        set.inspect(|set| set.insert(task.clone()));
        Self::new(task)
    }

    /// [`repeating`](Self::repeating), with the claim on its output.
    pub(crate) fn repeating_joinable<T: Send + 'static>(
        recurrence: Recurrence,
        closure: impl FnMut() -> (T, Option<Duration>) + Send + 'static,
        label: Option<Label<P>>,
    ) -> (Self, Output<T, P>) {
        let task = Self::repeating(recurrence, closure, label, None);
        // SAFETY: the task is new, and returns a `T`.
        let output = unsafe { Output::claim(task.clone()) };
        (task, output)
    }

    /// Makes a task whose run has ended a waiting one, unless it was cancelled meanwhile. Only
    /// [`Schedule::reschedule`] calls this, once.
    pub(crate) fn wait_again(task: &TaskRef<P>) -> Option<Self> {
        let waits = task.header.update(task.header.state(), State::rescheduled);
        waits.ok().map(|_| Self::new(task.clone()))
    }
}

impl<P: Platform> RawTask<P, dyn Body<P>> {
    pub(crate) fn recurrence(&self) -> Option<Recurrence> {
        self.body.recurrence()
    }

    pub(crate) fn is_periodic(&self) -> bool {
        self.recurrence().is_some_and(|it| it != Recurrence::Retry)
    }

    /// The result is the schedule that the task had, or else this one if it waits no more. It is
    /// dropped with no lock held.
    pub(crate) fn set_schedule(&self, new: Arc<dyn Schedule<P>>) -> Option<Arc<dyn Schedule<P>>> {
        let mut links = self.header.links.lock();
        match self.header.state().is_waiting() {
            true => links.watchers().schedule.replace(new),
            false => Some(new),
        }
    }

    /// Follows a run: schedules the next one, or ends the task. Gives a panic that nobody observes.
    ///
    /// # Safety
    /// This thread has started the task, and not completed it.
    #[cold]
    pub(super) unsafe fn after_run(
        self: &Arc<Self>,
        last: LastRun,
        mut panic: Option<Panic>,
    ) -> Option<Panic> {
        let mut links = self.header.links.lock();
        let (limit, schedule) = (links.watchers().limit.take(), &links.watchers().schedule);
        let schedule = schedule.clone();
        // Its old queue could tell a cancel that a worker is about to start it.
        let location = links.location.take();
        drop(links);
        drop((limit, location));
        let next = schedule.map_or(Rescheduled::Finished, |it| it.reschedule(self, last));
        if next == Rescheduled::Yes {
            return panic;
        }
        if next == Rescheduled::Abandoned || self.is_periodic() {
            let (Ok(before) | Err(before)) =
                self.header.update(self.header.state(), State::abandoned);
            // SAFETY: this thread has cancelled the task.
            unsafe { self.after_cancel(before) };
        } else {
            // SAFETY: the caller's promise is the same.
            unsafe {
                self.body.drop_closure();
                self.label().inspect(|it| it.instruments.close_span());
                panic = self.complete(panic);
            }
        }
        panic
    }

    /// Lets a periodic task go on after a run that expired. False if it is no such task.
    #[cold]
    pub(super) fn skip_run(self: &Arc<Self>) -> bool {
        let skips = self.is_periodic()
            && (self.header)
                .update(self.header.state(), State::skipped)
                .is_ok();
        if skips {
            let (began, pause) = (P::now(), None);
            // SAFETY: this thread has just started the task.
            unsafe { self.after_run(LastRun { began, pause }, None) };
        }
        skips
    }
}
