//! How tasks are ranked and found again.

use core::cmp::Reverse;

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

/// Finds a waiting task by its number and its slot in a chunk. Lesser tickets run first.
///
/// Places are reused, so a ticket is good only while the task in its place has its number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    pub(super) level: Reverse<Priority>,
    pub(crate) number: u64,
    pub(super) slot: u16,
}

impl Ticket {
    /// For a task that does not go through the queue.
    pub(crate) fn unqueued(priority: Priority, number: u64) -> Self {
        Self {
            level: Reverse(priority),
            number,
            ..Self::default()
        }
    }

    pub(crate) fn priority(self) -> Priority {
        self.level.0
    }
}
