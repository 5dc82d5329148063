//! How tasks are named, ranked and found again.

use core::{cmp::Reverse, fmt};

/// Names a task within its pool. Of two tasks that were queued, the later has the greater id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub(crate) u64);

impl From<TaskId> for u64 {
    fn from(id: TaskId) -> Self {
        id.0
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How soon a waiting task runs: higher levels first, and oldest first within a level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Priority(pub i8);

impl Priority {
    /// After the tasks that state no priority.
    pub const LOW: Self = Self(-1);
    /// The level of tasks that state none.
    pub const NORMAL: Self = Self(0);
    /// Before the tasks that state no priority.
    pub const HIGH: Self = Self(1);
}

/// Finds a waiting task without a search. Lesser tickets run first.
///
/// Places are reused, so a ticket is good only while the task in its place has its id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub(super) level: Reverse<Priority>,
    pub(crate) id: TaskId,
    pub(super) chunk: u32,
    pub(super) slot: u16,
}

impl Ticket {
    /// For a task that does not go through the queue.
    pub(crate) fn unqueued(priority: Priority, id: TaskId) -> Self {
        Self {
            level: Reverse(priority),
            id,
            ..Self::default()
        }
    }
}
