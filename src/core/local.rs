//! What a thread knows about itself: whose worker it is, and what it is in the middle of.

use alloc::{sync::Arc, vec::Vec};
use core::cell::{Cell, RefCell};
use core::sync::atomic::{AtomicUsize, Ordering};
use core::{fmt, task::Waker};

use super::{Core, Key, worker::Worker};
use crate::platform::Platform;

/// G10: how deep inline submissions nest.
const MAX_NESTING: u32 = 32;

/// Tells pools apart where an address would not, since a thread can outlive its pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct PoolId(usize);

impl PoolId {
    pub(super) fn fresh() -> Self {
        // Only a source of distinct numbers, so the checkers need not see it.
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// Foreign code that a pool calls on a thread which need not be one of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Visit {
    Hook,
    Spawn,
}

/// A running task's own interrupt.
pub(crate) trait CancelBit: Send + Sync {
    fn is_set(&self) -> bool;
    /// Has `waker` woken when the bit is set from now on.
    fn subscribe(&self, key: &mut Option<Key>, waker: &Waker);
    fn unsubscribe(&self, key: Key);
}

struct Seat<P: Platform> {
    core: Arc<Core<P>>,
    worker: Arc<Worker<P>>,
}

/// The pool's state for one thread. A [`Platform`] keeps it, and never looks inside.
pub struct Local<P: Platform> {
    /// The pool that started this thread. It stays set through the thread's last destructors.
    home: Cell<Option<PoolId>>,
    /// Set while this thread is a worker.
    seat: RefCell<Option<Seat<P>>>,
    visits: RefCell<Vec<(PoolId, Visit)>>,
    /// How many task bodies are on the stack.
    tasks: Cell<u32>,
    /// How many inline submissions are on the stack.
    nesting: Cell<u32>,
    cancel_bit: Cell<Option<&'static dyn CancelBit>>,
}

// No closure that these methods take unwinds: foreign code is caught further in.
impl<P: Platform> Local<P> {
    /// The state of a thread that has had nothing to do with a pool.
    pub const fn new() -> Self {
        Self {
            home: Cell::new(None),
            seat: RefCell::new(None),
            visits: RefCell::new(Vec::new()),
            tasks: Cell::new(0),
            nesting: Cell::new(0),
            cancel_bit: Cell::new(None),
        }
    }

    pub(super) fn as_worker<R>(
        &self,
        core: &Arc<Core<P>>,
        worker: &Arc<Worker<P>>,
        f: impl FnOnce() -> R,
    ) -> R {
        self.home.set(Some(core.id));
        self.seat.replace(Some(Seat {
            core: core.clone(),
            worker: worker.clone(),
        }));
        let result = f();
        self.seat.take();
        result
    }

    #[inline]
    pub(super) fn as_task<R>(&self, f: impl FnOnce() -> R) -> R {
        deeper(&self.tasks, f)
    }

    /// G6: an inline task and its hooks are no part of the task around them.
    pub(super) fn apart<R>(&self, f: impl FnOnce() -> R) -> R {
        let outer = self.tasks.take();
        let result = self.with_cancel_bit(None, f);
        self.tasks.set(outer);
        result
    }

    pub(crate) fn may_nest(&self) -> bool {
        self.nesting.get() < MAX_NESTING
    }

    pub(crate) fn nested(&self, f: impl FnOnce()) {
        deeper(&self.nesting, f);
    }

    #[inline]
    pub(crate) fn with_cancel_bit<R>(
        &self,
        bit: Option<&'static dyn CancelBit>,
        f: impl FnOnce() -> R,
    ) -> R {
        let outer = self.cancel_bit.replace(bit);
        let result = f();
        self.cancel_bit.set(outer);
        result
    }

    /// A task's body gets `self` only for a call of its own, so it cannot keep the bit.
    pub(crate) fn cancel_bit(&self) -> Option<&dyn CancelBit> {
        self.cancel_bit.get()
    }

    /// The pool whose task this thread is running.
    pub(crate) fn running_for(&self) -> Option<Arc<Core<P>>> {
        let seat = self.seat.borrow();
        seat.as_ref()
            .filter(|_| self.tasks.get() > 0)
            .map(|seat| seat.core.clone())
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        let stopped = |seat: &Seat<P>| self.tasks.get() > 0 && seat.worker.is_interrupted();
        self.seat.borrow().as_ref().is_some_and(stopped)
            || self.cancel_bit().is_some_and(CancelBit::is_set)
    }
}

#[inline]
fn deeper<R>(depth: &Cell<u32>, f: impl FnOnce() -> R) -> R {
    let outer = depth.replace(depth.get() + 1);
    let result = f();
    depth.set(outer);
    result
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

impl<P: Platform> Core<P> {
    pub(super) fn visit<R>(&self, visit: Visit, f: impl FnOnce() -> R) -> R {
        P::with_local(|local| {
            let mut visits = local.visits.borrow().clone();
            visits.push((self.id, visit));
            // Putting the outer list back leaves nothing to free when the thread ends.
            let outer = local.visits.replace(visits);
            let result = f();
            local.visits.replace(outer);
            result
        })
    }

    pub(crate) fn is_worker_here(&self) -> bool {
        P::with_local(|local| local.home.get() == Some(self.id) && local.seat.borrow().is_some())
    }

    pub(super) fn is_spawning_here(&self) -> bool {
        P::with_local(|local| local.visits.borrow().contains(&(self.id, Visit::Spawn)))
    }

    /// Whether a wait for the whole pool would wait for this very thread (G10).
    pub(super) fn is_inside_here(&self) -> bool {
        P::with_local(|local| {
            local.home.get() == Some(self.id)
                || local
                    .visits
                    .borrow()
                    .iter()
                    .any(|(pool, _)| *pool == self.id)
        })
    }
}
