//! Telling whether a task that has ended has failed, for a group that stops at its first error.

use super::TaskRef;
use crate::platform::Platform;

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
