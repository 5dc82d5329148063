//! Cancelling and interrupting a cell, wherever it is.

use alloc::{sync::Arc, vec::Vec};

use super::cell::{Body, RawTask};
use super::{JobOrigin, Runnable, TaskSet, state::State};
use crate::platform::{Lock, Platform};

impl<P: Platform> RawTask<P, dyn Body<P>> {
    /// Cancels a waiting task or interrupts a running one. True if it will never run.
    pub(crate) fn cancel(&self) -> bool {
        let never_runs = self.withdraw();
        if !never_runs {
            let mut sets = Vec::new();
            self.interrupt(&mut sets);
            TaskSet::interrupt_all(sets);
        }
        never_runs
    }

    /// Cancels the task if it still waits. True if it will never run.
    pub(crate) fn withdraw(&self) -> bool {
        if self.header.repeats {
            _ = self.header.update(self.header.state(), State::last_run);
        }
        let state = self.header.state();
        if !state.is_waiting() {
            return state.is_cancelled();
        }
        // G8: the place is free before the handle resolves.
        if self.dequeue() {
            return self.header.state().is_cancelled();
        }
        match self.cancel_if_waiting() {
            // It was outside every queue, but may have entered one since.
            Ok(()) => _ = self.dequeue(),
            Err(state) => return state.is_cancelled(),
        }
        true
    }

    fn dequeue(&self) -> bool {
        let mut place = self.header.location();
        while let Some((location, ticket)) = place {
            if location.remove(ticket) {
                return true;
            }
            // G8: it may have moved on, to where a worker has taken it and has yet to commit it.
            let has_moved = |now: &(Arc<_>, _)| !Arc::ptr_eq(&now.0, &location) || now.1 != ticket;
            place = self.header.location().filter(has_moved);
        }
        false
    }

    pub(super) fn cancel_if_waiting(&self) -> Result<(), State> {
        let before = self.header.update(self.header.fresh(), State::cancelled)?;
        // SAFETY: this thread has cancelled the task.
        unsafe { self.after_cancel(before) };
        Ok(())
    }

    /// # Safety
    /// This thread has cancelled the task, which was in the state `before`.
    pub(super) unsafe fn after_cancel(&self, before: State) {
        // SAFETY: so it has the stage to itself.
        unsafe { self.clear() };
        if let Some(label) = self.label() {
            label.instruments.dropped();
        }
        self.resolved(before);
    }

    /// Follows the task's end, once nothing of it is left but the output for its handle.
    #[inline]
    pub(super) fn resolved(&self, before: State) {
        if before.is_limited() || self.header.repeats {
            self.clear_timing();
        }
        if let Some(set) = &self.header.set {
            set.finished(&self.header);
        }
        self.header.notify(before);
    }

    /// Adds the sets that the interrupt passes on to, so that no depth of them needs a stack (G6).
    pub(super) fn interrupt(&self, sets: &mut Vec<Arc<TaskSet<P>>>) {
        self.interrupt_by(State::interrupted, sets);
    }

    pub(super) fn interrupt_by(
        &self,
        transition: fn(State) -> Option<State>,
        sets: &mut Vec<Arc<TaskSet<P>>>,
    ) {
        let before = self.header.update(self.header.state(), transition);
        if let Some(before) = before.ok().filter(|before| before.is_watched()) {
            sets.extend_from_slice(&self.header.links.lock().watchers().sets);
            self.header.notify(before);
        }
    }

    /// Follows the acceptance of a task that others could already refer to: it may have been
    /// cancelled on its way in, and a worker that waits for it may now be able to run it.
    pub(crate) fn requeued(&self) {
        let state = self.header.state();
        if state.is_waiting() {
            if let Some(set) = &self.header.set {
                set.retry(&self.header);
            }
            self.header.notify(state);
        } else if !state.is_running() {
            self.dequeue();
        }
    }

    /// Whether, in `state`, it is a job that was accepted and must run.
    pub(super) fn is_left_to_scope(&self, state: impl FnOnce() -> State) -> bool {
        let state = self.header.must_run().then(state);
        state.is_some_and(|state| match state.job_origin() {
            Some(JobOrigin::Refused) => state.is_handled(),
            origin => origin.is_some(),
        })
    }

    /// Notes whether a handler has the task in its charge, and tells whether one had before.
    pub(crate) fn set_handled(&self, handled: bool) -> bool {
        let before = self
            .header
            .update(self.header.fresh(), |state| state.handled(handled));
        before.is_ok_and(State::is_handled)
    }

    /// Takes a task back from whoever holds it as a job, which is then empty. G1: it runs here if it
    /// must or a handler kept it, and is interrupted if a stop took it.
    pub(super) fn reclaim(self: &Arc<Self>) {
        let state = self.header.state();
        let origin = state.job_origin();
        if origin == Some(JobOrigin::Handler) || self.is_left_to_scope(|| state) {
            if origin == Some(JobOrigin::Stop) {
                self.interrupt(&mut Vec::new());
            }
            Runnable::new(self.clone()).run_as_caller();
        } else if origin.is_some() {
            self.withdraw();
        }
    }
}
