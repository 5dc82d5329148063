//! What stands in a queue for a task that stays with its view.

use super::bare::OwningScope;
use super::{Bare, BareTask, Runnable, Task};
use crate::platform::Platform;
use crate::queue::Ticket;

/// Names a view within its pool. Ids are reused.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ViewId(pub(crate) usize);

/// It owns nothing, and whoever takes it from a queue looks its task up.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub(crate) view: ViewId,
    /// The task's priority and number.
    pub(crate) rank: Ticket,
}

impl<P: Platform> BareTask<P> for Turn {
    const TURN: bool = true;

    fn run(self, _: &mut OwningScope<P>) {}

    fn into_cell(self) -> Runnable<P> {
        Runnable::detached(|| {}, None)
    }
}

impl<P: Platform> From<Turn> for Task<P> {
    #[inline]
    fn from(turn: Turn) -> Self {
        // SAFETY: a turn borrows nothing.
        Self::Bare(unsafe { Bare::borrowing(turn) })
    }
}

impl<P: Platform> Task<P> {
    #[inline(always)]
    pub(crate) fn as_turn(&self) -> Option<Turn> {
        match self {
            Self::Bare(bare) => bare.as_turn(),
            Self::Cell(_) => None,
        }
    }
}
