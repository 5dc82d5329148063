//! What a thread knows about itself. These are plain values, which the layers above interpret.

use core::{cell::Cell, fmt, marker::PhantomData, mem::DropGuard, ptr};

use alloc::vec::Vec;

use super::{Platform, PoolId};

/// Foreign code that a pool calls on a thread which need not be one of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callout {
    TerminatedHook,
    Spawn,
}

/// Where an interrupt that this thread sends runs the `on_interrupt` callbacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum CallbackThread {
    This,
    /// The sender has a deadline to keep.
    New,
}

/// The pool's state for one thread. A [`Platform`] keeps it, and never looks inside.
pub struct Local<P: Platform> {
    /// The pool that started this thread. It stays set through the thread's last destructors.
    pub(crate) home: Cell<Option<PoolId>>,
    /// The same, but only while this thread is a worker.
    pub(crate) worker_of: Cell<Option<PoolId>>,
    pub(crate) callouts: Cell<Vec<(PoolId, Callout)>>,
    /// How many inline submissions and `on_full` handlers are on the stack.
    pub(crate) nesting: Cell<u32>,
    /// The stack address of the outermost inline run.
    pub(crate) inline_base: Cell<Option<usize>>,
    /// The worker whose inline run goes on here, on a new stack.
    pub(crate) stands_in_for: Cell<Option<usize>>,
    /// Whether a wait further up the stack has the thread's own parker.
    pub(crate) parker_in_use: Cell<bool>,
    pub(crate) callback_thread: Cell<CallbackThread>,
    /// The innermost `task::Context`, or null.
    pub(crate) context: Cell<*const ()>,
    /// The `sync::Activity` of the worker that this thread is or stands in for, or null.
    pub(crate) activity: Cell<*const ()>,
    platform: PhantomData<P>,
}

// SAFETY: the pointers are null whenever the value is not borrowed, and only then can it move.
unsafe impl<P: Platform> Send for Local<P> {}

impl<P: Platform> Local<P> {
    /// The state of a thread that has had nothing to do with a pool.
    pub const fn new() -> Self {
        Self {
            home: Cell::new(None),
            worker_of: Cell::new(None),
            callouts: Cell::new(Vec::new()),
            nesting: Cell::new(0),
            inline_base: Cell::new(None),
            stands_in_for: Cell::new(None),
            parker_in_use: Cell::new(false),
            callback_thread: Cell::new(CallbackThread::This),
            context: Cell::new(ptr::null()),
            activity: Cell::new(ptr::null()),
            platform: PhantomData,
        }
    }

    /// Tells this thread from every other that is alive.
    pub(crate) fn thread_key() -> usize {
        P::with_local(|local| ptr::from_ref(local).addr())
    }

    /// The same, but a stand-in has the key of its worker.
    #[inline]
    pub(crate) fn worker_key() -> usize {
        P::with_local(|local| local.stands_in_for.get()).unwrap_or_else(Self::thread_key)
    }

    /// The callouts that are on the stack.
    pub(crate) fn callouts(&self) -> Vec<(PoolId, Callout)> {
        let callouts = self.callouts.take();
        self.callouts.set(callouts.clone());
        callouts
    }
}

/// Runs `f` with `value` in `cell`, and puts the old value back, also if `f` unwinds.
#[inline(always)]
pub(crate) fn with_value<T, R>(cell: &Cell<T>, value: T, f: impl FnOnce() -> R) -> R {
    let _restore = DropGuard::new(cell.replace(value), |old| cell.set(old));
    f()
}

impl<P: Platform> Default for Local<P> {
    fn default() -> Self {
        Self::new()
    }
}

impl<P: Platform> fmt::Debug for Local<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Local").finish_non_exhaustive()
    }
}
