//! Stopping a group at the first task that fails.

use alloc::vec::Vec;
use core::{mem, task::Waker};

use super::{Placed, TaskRef, TaskSet, set::Members};
use crate::platform::{Guard, Lock, Platform};

/// How a group treats a task's error, panic or cancellation.
#[derive(Clone, Copy, Default)]
pub(super) enum OnFailure {
    #[default]
    GoOn,
    Stop(FailureTest),
    Stopped,
}

/// Looks at the output of a task that returns a `Result`, whose type it has erased.
#[derive(Clone, Copy)]
pub(crate) struct FailureTest(unsafe fn(*const ()) -> bool);

impl FailureTest {
    pub(crate) fn of<T, E>() -> Self {
        // SAFETY: `has_failed` passes a value of this type.
        Self(|value| unsafe { &*value.cast::<Result<T, E>>() }.is_err())
    }

    /// # Safety
    /// `task` has ended, returns the type that this was made for, and no other thread may touch its
    /// output meanwhile.
    pub(crate) unsafe fn has_failed<P: Platform>(self, task: &TaskRef<P>) -> bool {
        // SAFETY: the caller has the stage to itself, and answers for the type.
        unsafe { task.body.value().is_none_or(|value| self.0(value)) }
    }
}

impl<P: Platform> TaskSet<P> {
    /// Has the first task that fails cancel the others, or does that now if one has `failed`.
    ///
    /// # Safety
    /// This is a group whose tasks return the type that `test` was made for.
    pub(crate) unsafe fn fail_fast(&self, test: FailureTest, failed: bool) {
        let mut members = self.members.lock();
        // SAFETY: nobody has claimed these outputs.
        let has_failed = |(_, task): &Placed<P>| unsafe { test.has_failed(task) };
        if failed || members.finished.iter().any(has_failed) {
            Self::stop(members);
        } else if let OnFailure::GoOn = members.on_failure {
            members.on_failure = OnFailure::Stop(test);
        }
    }

    /// The task that failed is in `finished` already, so no cancellation can hide its error.
    pub(super) fn stop(mut members: Guard<'_, P, Members<P>>) {
        members.on_failure = OnFailure::Stopped;
        let others: Vec<_> = members.tasks().cloned().collect();
        Self::notify(members);
        Self::cancel_all(others.iter());
    }

    /// Whether a failure has stopped the group. If not, the next change wakes `parker`.
    pub(crate) fn has_failed(&self, parker: Option<&Waker>) -> bool {
        let mut owner = parker.cloned();
        let mut members = self.members.lock();
        if owner.is_some() {
            mem::swap(&mut members.owner, &mut owner);
        }
        matches!(members.on_failure, OnFailure::Stopped)
    }

    /// Puts a task out of the reach of a failure. False if that has come already.
    pub(crate) fn remove_unless_failed(&self, task: &TaskRef<P>) -> bool {
        let mut members = self.members.lock();
        let in_time = !matches!(members.on_failure, OnFailure::Stopped);
        if in_time {
            members.remove(&task.header);
        }
        in_time
    }
}
