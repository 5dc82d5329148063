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
//! The pages show a parameter `P` for the platform. The names at the root have it filled in, so you
//! write `ThreadPool` and `JoinHandle<T>`.
//!
//! | To | Use |
//! |---|---|
//! | size a pool, bound its queue, add hooks | [`Builder`] |
//! | run a task, or steer and watch the pool | [`ThreadPool`], or a [`PoolHandle`] to it |
//! | give a task a name, a priority or a wait for room | [`TaskBuilder`] |
//! | run a task later, periodically or until it succeeds, or limit its time | [`delay`](TaskBuilder::delay), [`at_fixed_rate`](TaskBuilder::at_fixed_rate), [`retry`](TaskBuilder::retry), [`timeout`](TaskBuilder::timeout) |
//! | run one task after another, on any pool | [`then`](generic::JoinHandle::then) |
//! | see why a pool is stuck | [`snapshot`](generic::PoolHandle::snapshot) |
//! | submit and wait from async code | [`submit_async`](generic::PoolHandle::submit_async), [`idle`](generic::PoolHandle::idle), [`terminated`](generic::PoolHandle::terminated) |
//! | cap a kind of task, or keep tasks in order for each key | [`limited`](generic::PoolHandle::limited), [`keyed`](generic::PoolHandle::keyed) |
//! | spill to a second pool | [`on_full`](generic::Builder::on_full) |
//! | borrow from the caller | [`scope`](generic::PoolHandle::scope) |
//! | work through an iterator in bounded memory | [`map`](generic::PoolHandle::map) |
//! | wait for all, the first success, the first error or a deadline | [`Group`] |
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
//! | `stream` | `Group::into_stream`, a `futures::Stream` of a group's results. |
//! | `shuttle` | The module `shuttle`: the same names on that checker. `--cfg loom` adds `loom` likewise. |

#![no_std]
#![warn(missing_docs, missing_debug_implementations)]

extern crate alloc;
#[cfg(feature = "std")]
#[macro_use(thread_local)]
extern crate std;

#[cfg(all(feature = "std", any(loom, feature = "shuttle")))]
mod checkers;
mod contract;
mod core;
mod error;
mod group;
mod instrument;
mod limit;
#[cfg(feature = "std")]
mod names;
mod pool;
mod queue;
mod scope;
mod snapshot;
#[cfg(feature = "std")]
mod std_platform;
mod sync;
mod task;
mod timer;

#[cfg(not(target_has_atomic = "ptr"))]
compile_error!("threadwell needs a target with pointer-sized compare-and-swap");

/// What the pool needs from the system under it.
///
/// The pool reaches atomics, locks, threads and time only through
/// [`Platform`](platform::Platform). That is how one core runs on std, under the loom and shuttle
/// checkers, and on bare metal.
// It is declared here so that the folder, which is the lowest layer, names nothing above it.
pub mod platform {
    mod config_error;
    mod foreign;
    mod ids;
    mod local;
    mod run_state;
    mod step;
    mod traits;
    mod word;

    #[cfg(feature = "std")]
    pub use crate::std_platform::Std;
    pub use config_error::ConfigError;
    pub(crate) use config_error::MAX_WORKERS;
    #[cfg(all(feature = "std", any(loom, feature = "shuttle")))]
    pub(crate) use foreign::payload_message;
    pub(crate) use foreign::{Foreign, abort_on_unwind, contain, panic_message};
    pub(crate) use ids::PoolId;
    pub use ids::TaskId;
    pub use local::Local;
    pub(crate) use local::{CallbackThread, Callout, with_value};
    pub use run_state::RunState;
    pub use step::{Leave, Step, Wait, WorkerId};
    pub(crate) use traits::Guard;
    pub use traits::{Lock, Panic, Parker, Platform, SpawnError, ThreadMain, Word};

    /// A test of a [`Platform`] against its contract, for ports to run on their own target.
    ///
    /// ```
    /// # #[cfg(feature = "std")] {
    /// use std::{thread, time::Duration};
    /// use threadwell::platform::{Std, contract};
    ///
    /// assert_eq!(contract::check::<Std>(thread::sleep, Duration::from_secs(60)), Ok(()));
    /// # }
    /// ```
    ///
    /// A pass is evidence, not proof. A fault that needs a race shows only if the race happens, so run
    /// the test many times, on several cores. It does not reach a thread's last destructors, which
    /// `core` has no name for.
    pub mod contract {
        pub use crate::contract::*;
    }
}

/// The names that depend on a [`Platform`](platform::Platform), for ports and for code that runs
/// on several. The crate's root has them for the standard one.
pub mod generic {
    #[cfg(feature = "stream")]
    pub use crate::group::GroupStream;
    pub use crate::group::{Group, Map};
    #[cfg(feature = "std")]
    pub use crate::pool::Keyed;
    pub use crate::pool::View;
    pub use crate::pool::{Builder, PoolHandle, Submission, ThreadPool};
    pub use crate::pool::{PoolWait, ThenError};
    pub use crate::scope::{Scope, ScopedJoinHandle};
    pub use crate::task::{CancelHandle, CancelOnDrop};
    pub use crate::task::{JoinHandle, interrupted, on_interrupt, sleep};
}

pub use crate::core::Growth;
#[cfg(all(feature = "std", loom))]
pub use checkers::loom;
#[cfg(feature = "shuttle")]
pub use checkers::shuttle;
pub use error::{Interrupted, JoinError, WaitError};
pub use platform::Wait;
pub use platform::{ConfigError, RunState, TaskId};
pub use pool::TaskBuilder;
pub use pool::{Outcome, ShutdownOutcome, ShutdownReport, Stats, TaskInfo, WhenFull};
pub use pool::{RejectReason, Rejected, TaskError};
pub use queue::Priority;
pub use snapshot::{Settings, Snapshot, TaskSnapshot, ViewSnapshot};
pub use task::Job;

#[cfg(feature = "std")]
names::names_for!(platform::Std);

/// Compiles and runs the examples in the manual.
#[cfg(all(doctest, feature = "std"))]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/service.md")]
#[doc = include_str!("../docs/limits.md")]
#[doc = include_str!("../docs/time.md")]
struct Manual;
