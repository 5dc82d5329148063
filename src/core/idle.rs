//! The idle stack: which worker to wake, and when.
//!
//! G4 rests on one rule: while a task is queued and a worker is on the stack, there is a searcher,
//! a worker that has been woken and has yet to look. Submitters wake nobody while there is one, and
//! a searcher that leaves tasks behind wakes the next.

use alloc::{sync::Arc, task::Wake, vec::Vec};

use super::worker::Worker;
use crate::platform::{Platform, Step, WorkerId};

/// Where a worker knows itself to be, which saves it a search of the stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Listing {
    OnStack,
    Off,
}

pub(super) struct IdleStack<P: Platform> {
    /// The most recently idle worker is last, and is woken first (G11).
    stack: Vec<(WorkerId, Arc<P::Parker>)>,
    searcher: Option<WorkerId>,
}

impl<P: Platform> IdleStack<P> {
    pub(super) fn new() -> Self {
        Self {
            stack: Vec::new(),
            searcher: None,
        }
    }

    /// Picks a searcher for the queued tasks, if one is needed. The caller wakes it.
    #[inline]
    #[must_use]
    pub(super) fn pick_searcher(&mut self) -> Option<Arc<P::Parker>> {
        if self.searcher.is_some() {
            return None;
        }
        let (id, parker) = self.stack.pop()?;
        self.searcher = Some(id);
        P::record(Step::Woke(id));
        Some(parker)
    }

    /// Notes that a worker is looking at the queue. If it was the searcher, it is that no more.
    pub(super) fn end_search(&mut self, id: WorkerId, listing: &mut Listing) {
        if self.searcher.take_if(|searcher| *searcher == id).is_some() {
            *listing = Listing::Off;
        }
    }

    /// A worker that only looked again keeps its place (G11).
    pub(super) fn enter(&mut self, worker: &Worker<P>, listing: &mut Listing) {
        if *listing == Listing::Off {
            self.stack.push((worker.id, worker.parker.clone()));
            *listing = Listing::OnStack;
        }
    }

    pub(super) fn leave(&mut self, id: WorkerId, listing: Listing) {
        if listing == Listing::OnStack {
            self.stack.retain(|(other, _)| *other != id);
        }
    }

    pub(super) fn has_searcher(&self) -> bool {
        self.searcher.is_some()
    }

    /// Unparks every idle worker, and leaves the stack as it is.
    pub(super) fn unpark_all(&self) {
        for (_, parker) in &self.stack {
            parker.wake_by_ref();
        }
    }
}
