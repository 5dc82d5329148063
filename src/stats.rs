//! A pool's counters.

/// A pool's counters at one moment (G12).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Started workers.
    pub threads: usize,
    /// Workers that have a task.
    pub active: usize,
    /// The most workers that there have been at once.
    pub largest: usize,
    /// Accepted tasks that no worker has taken yet.
    pub queued: usize,
    /// Tasks that the pool has run, panicked ones included.
    pub completed: u64,
    /// Tasks that the pool ran and that panicked. Hooks do not count.
    pub panicked: u64,
    /// Submissions that gave an error.
    pub rejected: u64,
    /// Tasks that a discard policy dropped.
    pub discarded: u64,
}
