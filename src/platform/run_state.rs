//! The states of a pool.

/// Where a pool is in its life. States only advance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RunState {
    /// It accepts tasks.
    Running,
    /// It runs the tasks that it has, and refuses new ones but for their follow-ups (G13).
    Shutdown,
    /// It has also given up its queue and interrupted its running tasks.
    Stop,
    /// No worker is left, and the terminated hook runs.
    Tidying,
    /// The terminated hook has run.
    Terminated,
}
