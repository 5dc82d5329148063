//! The names of pools and tasks.

use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use core::{fmt, num::NonZeroUsize};

/// Tells pools apart where an address would not, since a thread or a task can outlive its pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct PoolId(NonZeroUsize);

impl PoolId {
    pub(crate) fn fresh() -> Self {
        // Only a source of distinct numbers, so the checkers need not see it.
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        Self(NonZeroUsize::new(NEXT.fetch_add(1, Relaxed)).unwrap_or(NonZeroUsize::MAX))
    }

    #[inline]
    pub(crate) fn task(self, number: u64) -> TaskId {
        TaskId { pool: self, number }
    }
}

/// Names a task, also after it has moved to another pool. Of two tasks that one pool queued, the
/// later has the greater id.
///
/// It prints and converts as its number in the pool that it was first submitted to. Ids from two
/// pools are never equal, though their numbers may be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId {
    pool: PoolId,
    number: u64,
}

impl TaskId {
    /// The pool that it was first submitted to.
    pub(crate) fn pool(self) -> PoolId {
        self.pool
    }
}

impl Default for TaskId {
    fn default() -> Self {
        PoolId(NonZeroUsize::MAX).task(0)
    }
}

impl From<TaskId> for u64 {
    fn from(id: TaskId) -> Self {
        id.number
    }
}

impl fmt::Debug for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TaskId").field(&self.number).finish()
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.number.fmt(f)
    }
}
