//! The head of the queue, and how many workers take from it at once.
//!
//! A lock is the cheapest way for a few workers to take turns, but many would spend their time
//! waiting for it. So when they crowd it, the batch opens a [`Window`] on its first tasks, from
//! which a worker claims the next with one atomic increment, in the same order. Whoever needs the
//! batch for anything else closes the window first.

#![allow(unsafe_code)]

use alloc::{boxed::Box, sync::Arc, vec::Vec};
use core::mem::{self, MaybeUninit};
use core::ptr;

use super::{Counter, Lane};
use crate::platform::{Platform, WorkerId};

/// Each worker takes the lock once for a window, and all wait while it is copied.
const LONGEST_WINDOW: usize = 2048;

/// Bitwise copies of a lane's first tasks, with their numbers. The lane owns a task until it is
/// claimed, and from then on the claimer owns the copy.
pub(crate) struct Window<P: Platform, T> {
    /// Only a worker that got a task from this window tries again, so this stays small.
    claims: Counter<P>,
    tasks: Box<[(u64, MaybeUninit<T>)]>,
}

// SAFETY: a task is never shared. Only the one thread that claims it reads it.
unsafe impl<P: Platform, T: Send> Sync for Window<P, T> {}

impl<P: Platform, T> Window<P, T> {
    /// Takes the next task, unless the window is closed or has run out.
    #[inline]
    pub(crate) fn claim(&self) -> Option<(u64, T)> {
        let (number, task) = self.tasks.get(self.claims.increment()?)?;
        // SAFETY: no other claim gets this index, and the lane forgets its copy unread.
        Some((*number, unsafe { task.assume_init_read() }))
    }
}

/// A worker holds the window that its task came from, and otherwise none.
pub(crate) type HeldWindow<P, T> = Option<Arc<Window<P, T>>>;

// What changes with each task comes first, to share a cache line with the lock around it.
#[repr(C)]
pub(crate) struct Batch<P: Platform, T> {
    /// Tasks that were popped or claimed since [`settle`](Self::settle), but for the open window's.
    taken: usize,
    /// A bit for each worker of the latest run of pops in which none came twice.
    takers: u64,
    /// Nothing touches it while a window is open.
    lane: Lane<T>,
    open: HeldWindow<P, T>,
    /// Closed windows that a worker may still hold, each with how many tasks were claimed.
    closed: Vec<(Arc<Window<P, T>>, usize)>,
    /// How many were claimed from the last. The next is twice that long, so that copying tasks
    /// costs constant time for each, however often windows are closed early.
    last_claimed: usize,
}

impl<P: Platform, T> Batch<P, T> {
    /// So many workers in a row are a crowd. On tiny tasks there is none, since one worker is back
    /// before the next gets the lock, and is faster alone.
    const CROWD: usize = if P::SMALL_THRESHOLDS { 2 } else { 4 };

    pub(crate) fn new() -> Self {
        Self {
            taken: 0,
            takers: 0,
            lane: Lane::default(),
            open: None,
            closed: Vec::new(),
            last_claimed: 0,
        }
    }

    /// Notes that `worker` is about to pop, and tells whether it is time for a window.
    #[inline]
    pub(crate) fn is_crowded_by(&mut self, worker: WorkerId) -> bool {
        let bit = 1 << (worker.0 % u64::from(u64::BITS));
        if self.takers & bit != 0 {
            self.takers = bit;
            return false;
        }
        self.takers |= bit;
        self.open.is_none() && self.takers.count_ones() as usize >= Self::CROWD
    }

    /// False if there are too few tasks for one.
    #[cold]
    pub(crate) fn open_window(&mut self) -> bool {
        self.takers = 0;
        let length = LONGEST_WINDOW.min(2 * self.last_claimed.max(Self::CROWD));
        let lane = self.lane();
        if lane.values().nth(Self::CROWD - 1).is_none() {
            return false;
        }
        let mut tasks = Vec::with_capacity(length);
        lane.values().take(length).for_each(|(number, task)| {
            // SAFETY: `MaybeUninit<T>` has the layout of `T`, and owns nothing.
            tasks.push((number, unsafe {
                ptr::from_ref(task).cast::<MaybeUninit<T>>().read()
            }));
        });
        let (claims, tasks) = (Counter::open(), tasks.into());
        self.open = Some(Arc::new(Window { claims, tasks }));
        true
    }

    /// Takes the next task. If that came from a window, `held` is given the window.
    #[inline(always)]
    pub(crate) fn pop(&mut self, held: &mut HeldWindow<P, T>) -> Option<(u64, T)> {
        if let Some(window) = &self.open {
            if let Some(task) = window.claim() {
                *held = Some(window.clone());
                return Some(task);
            }
            self.close_window();
        }
        let task = self.lane.pop()?;
        self.taken += 1;
        Some(task)
    }

    /// The tasks that still wait.
    #[inline]
    pub(crate) fn lane(&mut self) -> &mut Lane<T> {
        if self.open.is_some() || !self.closed.is_empty() {
            self.close_window();
        }
        &mut self.lane
    }

    /// Closes the window, and gives how many tasks were popped or claimed since the last call.
    #[inline]
    pub(crate) fn settle(&mut self) -> usize {
        self.lane();
        mem::take(&mut self.taken)
    }

    /// Whether a worker claimed this task. Once that worker has let go of the window, the answer
    /// may be no.
    pub(crate) fn was_claimed(&mut self, number: u64) -> bool {
        self.lane();
        self.closed.iter().any(|(window, claimed)| {
            let claimed = &window.tasks[..*claimed];
            claimed.binary_search_by_key(&number, |it| it.0).is_ok()
        })
    }

    #[cold]
    fn close_window(&mut self) {
        if let Some(window) = &self.open {
            let claimed = window.claims.close().min(window.tasks.len());
            self.lane.forget(claimed);
            self.closed.extend(self.open.take().zip(Some(claimed)));
            (self.takers, self.last_claimed) = (0, claimed);
            self.taken += claimed;
        }
        self.closed.retain(|(it, _)| Arc::strong_count(it) > 1);
    }
}

impl<P: Platform, T> Drop for Batch<P, T> {
    fn drop(&mut self) {
        // Every worker closes the window before it leaves, unless a model checker tears it down.
        if self.open.is_some() {
            mem::forget(mem::take(&mut self.lane));
        }
    }
}
