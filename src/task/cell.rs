//! The one allocation of a task that is not bare: the header, and the closure or its output.

use alloc::{borrow::Cow, sync::Arc};
use core::{cell::UnsafeCell, marker::PhantomData, mem, time::Duration};

use super::{LastRun, Recurrence, header::Header, state::State};
use crate::error::JoinError;
use crate::instrument::Instruments;
use crate::platform::{Lock, Panic, Platform, contain};
use crate::sync::Deadline;

pub(crate) type TaskRef<P> = Arc<RawTask<P, dyn Body<P>>>;

pub(crate) struct RawTask<P: Platform, B: ?Sized> {
    pub(crate) header: Header<P>,
    pub(super) body: B,
}

/// What hooks and instruments know of a task. Tasks without one pay nothing for it.
pub(crate) struct Label<P: Platform> {
    pub(crate) name: Option<Cow<'static, str>>,
    /// Set if it is to be timed or has a name.
    pub(crate) created_at: Option<Duration>,
    /// When the task was submitted or last fell due, if it is to be timed.
    pub(crate) due: Option<P::Lock<Duration>>,
    pub(crate) instruments: Instruments<P>,
}

impl<P: Platform> Label<P> {
    /// A delay is no part of the wait in the queue.
    pub(crate) fn due_at(&self, due: Deadline) {
        if let Some(at) = &self.due {
            *at.lock() = due.since_epoch();
        }
    }
}

/// A cell's closure and output, with their types erased. The caller of each unsafe method must be
/// the one thread that the [state](super::state) gives them to.
pub(crate) trait Body<P: Platform>: Send + Sync {
    fn label(&self) -> Option<&Label<P>>;

    /// Calls the closure, and keeps its value.
    unsafe fn call(&self);

    /// Drops what is there, and keeps `panic` instead. Gives the panic that was there.
    unsafe fn replace(&self, panic: Option<Panic>) -> Option<Panic>;

    /// Where the value is that the closure returned, if it is there.
    unsafe fn value(&self) -> Option<*const ()>;

    /// Moves the output to `to`, which is an `Option<Result<T, JoinError>>`.
    unsafe fn take_output(&self, to: *mut ());

    /// This and the next two are for a task that repeats, whose closure outlasts a call.
    fn recurrence(&self) -> Option<Recurrence> {
        None
    }

    unsafe fn last_run(&self) -> LastRun {
        LastRun::default()
    }

    unsafe fn drop_closure(&self) {}
}

enum Stage<F, T> {
    Closure(F),
    Returned(T),
    Panicked(Panic),
    Empty,
}

pub(super) struct Typed<P: Platform, F, T, const LABELS: usize>(
    UnsafeCell<Stage<F, T>>,
    [Label<P>; LABELS],
);

impl<P: Platform, F, T> Typed<P, F, T, 0> {
    pub(super) fn empty() -> Self {
        Self(UnsafeCell::new(Stage::Empty), [])
    }

    /// # Safety
    /// As for [`Body`].
    pub(super) unsafe fn keep(&self, value: T) {
        // SAFETY: the caller has the stage to itself.
        unsafe { *self.0.get() = Stage::Returned(value) };
    }
}

// SAFETY: the state word gives the stage to one thread at a time.
unsafe impl<P: Platform, F: Send, T: Send, const N: usize> Sync for Typed<P, F, T, N> {}

impl<P: Platform, F: FnOnce() -> T + Send, T: Send, const N: usize> Body<P> for Typed<P, F, T, N> {
    fn label(&self) -> Option<&Label<P>> {
        self.1.first()
    }

    unsafe fn call(&self) {
        // SAFETY: the caller has the stage to itself.
        let stage = unsafe { &mut *self.0.get() };
        if let Stage::Closure(closure) = mem::replace(stage, Stage::Empty) {
            *stage = Stage::Returned(closure());
        }
    }

    unsafe fn replace(&self, panic: Option<Panic>) -> Option<Panic> {
        // SAFETY: the caller has the stage to itself.
        match unsafe {
            self.0
                .get()
                .replace(panic.map_or(Stage::Empty, Stage::Panicked))
        } {
            Stage::Panicked(panic) => Some(panic),
            _ => None,
        }
    }

    unsafe fn value(&self) -> Option<*const ()> {
        // SAFETY: the caller has the stage to itself.
        match unsafe { &*self.0.get() } {
            Stage::Returned(value) => Some((&raw const *value).cast()),
            _ => None,
        }
    }

    unsafe fn take_output(&self, to: *mut ()) {
        // SAFETY: the caller has the stage to itself, and `to` has this type.
        let (stage, to) = unsafe { (self.0.get().replace(Stage::Empty), &mut *to.cast()) };
        *to = match stage {
            Stage::Returned(value) => Some(Ok(value)),
            Stage::Panicked(panic) => Some(Err(JoinError::panicked(panic))),
            Stage::Closure(_) | Stage::Empty => None,
        };
    }
}

/// # Safety
/// What `closure` and its value borrow must last until the task has been run or cancelled, and its
/// handle has been dropped or leaked. Neither is in the cell after that.
#[inline]
pub(super) unsafe fn allocate<'a, P: Platform, T: Send + 'a>(
    header: Header<P>,
    closure: impl FnOnce() -> T + Send + 'a,
    label: Option<Label<P>>,
) -> TaskRef<P> {
    let stage = UnsafeCell::new(Stage::Closure(closure));
    let task: Arc<RawTask<P, dyn Body<P> + 'a>> = match label {
        None => Arc::new(RawTask {
            header,
            body: Typed(stage, []),
        }),
        Some(label) => Arc::new(RawTask {
            header,
            body: Typed(stage, [label]),
        }),
    };
    // SAFETY: only the lifetime changes, which the caller answers for.
    unsafe { mem::transmute::<Arc<RawTask<P, dyn Body<P> + 'a>>, TaskRef<P>>(task) }
}

impl<P: Platform> RawTask<P, dyn Body<P>> {
    pub(crate) fn label(&self) -> Option<&Label<P>> {
        self.body.label()
    }

    /// Drops the closure, or an output that nobody wants. A scope hears of a panic.
    ///
    /// # Safety
    /// As for [`Body`].
    pub(super) unsafe fn clear(&self) {
        // SAFETY: the caller has the stage to itself.
        contain::<P>(
            || match (unsafe { self.body.replace(None) }, &self.header.set) {
                (Some(panic), Some(set)) => set.report(panic),
                (panic, _) => drop(panic),
            },
        );
    }

    /// Gives up the output, whether or not it is there yet.
    pub(super) fn drop_handle(&self) {
        let before = self
            .header
            .update(self.header.fresh(), State::handle_dropped);
        if before.is_ok_and(State::is_complete) {
            // SAFETY: the output was the handle's, and only one call gets here.
            unsafe { self.clear() };
        }
    }
}

/// The claim on a task's output. There is at most one.
pub(crate) struct Output<T, P: Platform> {
    pub(crate) task: TaskRef<P>,
    taken: bool,
    value: PhantomData<fn() -> T>,
}

impl<T, P: Platform> Output<T, P> {
    /// # Safety
    /// `task` is joinable, returns a `T` that is `Send`, and has no other claim.
    pub(crate) unsafe fn claim(task: TaskRef<P>) -> Self {
        Self {
            task,
            taken: false,
            value: PhantomData,
        }
    }

    /// Gives *cancelled* unless the task is complete.
    pub(crate) fn take(&mut self) -> Result<T, JoinError> {
        assert!(
            !self.taken,
            "a JoinHandle was polled after it gave its result"
        );
        let (mut output, state) = (None, self.task.header.state());
        if state.is_complete() && state.has_handle() {
            // SAFETY: the output is this claim's, and it is a `T`.
            unsafe { self.task.body.take_output((&raw mut output).cast()) };
            self.taken = true;
        }
        output.unwrap_or_else(|| match state.is_expired() {
            true => Err(JoinError::EXPIRED),
            false if state.is_deadlocked() => Err(JoinError::DEADLOCK),
            false => Err(JoinError::CANCELLED),
        })
    }
}

impl<T, P: Platform> Drop for Output<T, P> {
    fn drop(&mut self) {
        if !self.taken {
            self.task.drop_handle();
        }
    }
}
