//! The test of a platform against its contract. It builds a pool, so it sits above them both.

mod breach;
mod memory;
mod parking;
mod rig;
mod threads;

use core::time::Duration;

use crate::platform::Platform;
pub use breach::Breach;
use rig::{Clause, Rig};

/// Tests `P`, with its default [`Spawner`](Platform::Spawner), and stops at the first breach.
///
/// The test cannot wait by the means that it is testing. So `sleep` must let other threads run for
/// at least the given time, without `P`'s parker. What has not happened after `patience`, counted
/// in such sleeps, is taken never to happen. A correct platform needs a fraction of a second in all.
///
/// `P` must be able to run two threads beside the caller's. The last of them is not joined, and
/// may still be exiting when this returns. Where panics unwind, one is raised and caught.
///
/// # Errors
/// The rule that `P` broke. Threads that are stuck in `P` stay so.
pub fn check<P: Platform>(sleep: fn(Duration), patience: Duration) -> Result<(), Breach> {
    // Each relies only on what comes before it.
    let clauses: &[Clause<P>] = &[
        threads::options_are_usable,
        threads::spawn_runs_beside_its_caller,
        threads::join_waits,
        threads::spawn_runs_or_drops,
        threads::clock_advances,
        threads::panics_are_caught,
        memory::word_holds_values,
        memory::word_is_atomic,
        memory::word_is_sequentially_consistent,
        memory::lock_excludes,
        memory::locks_are_independent,
        memory::local_is_per_thread,
        parking::park_times_out,
        parking::token_is_kept,
        parking::wake_ends_a_park,
        parking::parkers_are_independent,
        parking::lock_leaves_the_token,
        threads::pool_works_and_leaves_no_local,
        threads::dropped_thread_runs_on,
    ];
    clauses
        .iter()
        .try_for_each(|clause| clause(&Rig::new(sleep, patience)))
}
