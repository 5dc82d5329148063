//! An elastic, bounded thread pool with the protocol of Java's `ThreadPoolExecutor`, on a small
//! model-checked core.
//!
//! ```
//! use std::time::Duration;
//! use threadwell::ThreadPool;
//!
//! let pool = ThreadPool::builder().max_threads(4).queue_capacity(64).build()?;
//! let answer = pool.submit(|| 6 * 7)?;
//! assert_eq!(answer.join()?, 42);
//!
//! let mut sum = 0;
//! for square in pool.map(1..=1000_u64, |n| n * n).unordered() {
//!     sum += square?;
//! }
//! assert_eq!(sum, 333_833_500);
//!
//! let report = pool.shutdown_within(Duration::from_secs(10), Duration::from_secs(1))?;
//! assert!(report.never_started.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | size a pool, bound its queue, add hooks | [`Builder`](generic::Builder) |
//! | run a task, or steer and watch the pool | [`PoolHandle`](generic::PoolHandle), whose methods a pool has too |
//! | give a task a name, a priority or a wait for room | [`TaskBuilder`] |
//! | submit from async code | [`submit_async`](TaskBuilder::submit_async) |
//! | spill to a second pool | [`on_full`](generic::Builder::on_full) |
//! | borrow from the caller | [`scope`](generic::PoolHandle::scope) |
//! | work through an iterator in bounded memory | [`map`](generic::PoolHandle::map) |
//! | wait for all, the first success, the first error or a deadline | [`Group`](generic::Group) |
//! | stop a task that is stuck | [`interrupted`](generic::interrupted), [`sleep`](generic::sleep), [`on_interrupt`](generic::on_interrupt) |
//! | shut down gently and then firmly | [`shutdown_within`](generic::PoolHandle::shutdown_within) |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `std` (default) | The operating system's threads, and the names at the crate's root that use them. Without it, supply a [`Platform`](platform::Platform) and use [`generic`]. |
//! | `tracing` | The submitter's span is entered around each task and its hooks. |
//! | `metrics` | `Builder::metrics`, which reports to the `metrics` facade. |
//! | `shuttle` | The module `shuttle`: the same names on that checker. `--cfg loom` adds `loom` likewise. |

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
mod info;
#[cfg(feature = "std")]
mod names;
pub mod platform;
mod pool;
mod queue;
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

pub use crate::core::{Growth, Priority, RunState, TaskId};
#[cfg(all(feature = "std", loom))]
pub use checkers::loom;
#[cfg(feature = "shuttle")]
pub use checkers::shuttle;
pub use error::{
    ConfigError, Interrupted, JoinError, RejectReason, Rejected, TaskError, WaitError,
};
pub use info::{Outcome, TaskInfo};
pub use pool::{ShutdownOutcome, ShutdownReport, TaskBuilder, WhenFull};
pub use stats::Stats;
pub use task::Job;

#[cfg(feature = "std")]
names::names_for!(platform::Std);

/// Compiles and runs the examples in the manual.
#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
struct Manual;
