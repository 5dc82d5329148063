//! An elastic, bounded thread pool with the protocol of Java's `ThreadPoolExecutor`, on a small
//! model-checked core.

#![no_std]
#![warn(missing_docs, missing_debug_implementations)]

extern crate alloc;
#[cfg(feature = "std")]
#[macro_use(thread_local)]
extern crate std;

#[cfg(all(feature = "std", any(loom, feature = "shuttle")))]
mod checkers;
mod closure;
mod core;
mod error;
mod group;
#[cfg(feature = "std")]
mod names;
pub mod platform;
mod pool;
mod scope;
mod stats;
#[cfg(feature = "std")]
mod std_platform;
mod task;

/// The names that depend on a [`Platform`](platform::Platform), for ports and for code that runs
/// on several. The crate's root has them for the standard one.
pub mod generic {
    pub use crate::group::{Group, Map};
    pub use crate::pool::{Builder, PoolHandle, Submission, ThreadPool};
    pub use crate::scope::{Scope, ScopedJoinHandle};
    pub use crate::task::{JoinHandle, interrupted, on_interrupt, sleep};
}

pub use crate::core::{Growth, Outcome, Priority, RunState, TaskId, TaskInfo};
#[cfg(all(feature = "std", loom))]
pub use checkers::loom;
#[cfg(feature = "shuttle")]
pub use checkers::shuttle;
pub use error::{
    ConfigError, Interrupted, JoinError, RejectReason, Rejected, TaskError, WaitError,
};
pub use pool::{ShutdownOutcome, ShutdownReport, TaskBuilder, WhenFull};
pub use stats::Stats;
pub use task::Job;

#[cfg(feature = "std")]
names::names_for!(platform::Std);
