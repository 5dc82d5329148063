//! What is built above the core, on real threads, a module per feature.
#![cfg(all(not(loom), feature = "std"))]

mod allocations;
mod async_groups;
mod async_submission;
mod async_waits;
mod back_pressure;
mod cancel_handles;
mod continuations;
mod draining;
mod fail_fast;
mod fairness;
mod fitting_in;
mod groups;
mod handlers;
mod keys;
mod labels;
mod limits;
mod limits_full;
mod limits_waits;
mod map;
mod map_batches;
#[cfg(feature = "metrics")]
mod meters;
mod nested;
mod passing_down;
mod pause;
mod priorities;
mod scope;
mod scope_jobs;
mod snapshots;
#[cfg(feature = "tracing")]
mod spans;
mod stopping;
#[cfg(feature = "stream")]
mod streams;
#[allow(dead_code, unused_imports)]
#[path = "../pool/support/mod.rs"]
mod support;
mod time;

use std::time::Duration;

use threadwell::{PoolHandle, TaskError, Wait};

const FOREVER: Duration = Duration::MAX;

/// Fails if `call` hangs.
#[track_caller]
fn promptly<T: Send + 'static>(
    pool: &PoolHandle,
    call: impl FnOnce(&PoolHandle) -> T + Send + 'static,
) -> T {
    support::background(pool, call).finish()
}

/// A task that ends only when it is interrupted, and tells whether it was.
fn stuck() -> bool {
    threadwell::sleep(support::PATIENCE).is_err()
}

/// Waits until this many tasks are asleep, so that an interrupt has to wake them.
fn await_sleepers(pool: &PoolHandle, tasks: usize) {
    support::eventually("they sleep", || {
        let running = pool.snapshot().running.into_iter();
        running
            .filter(|it| it.blocked_on == Some(Wait::Sleep))
            .count()
            == tasks
    });
}

/// How deep tasks nest and how long chains are. A sanitizer makes each level costly.
fn depth() -> u64 {
    std::env::var("TEST_DEPTH").map_or(100_000, |depth| depth.parse().unwrap())
}

/// A result in a form that can be compared.
fn brief<T, E>(result: Result<T, TaskError<E>>) -> Result<T, &'static str> {
    result.map_err(|error| match error {
        TaskError::Failed(_) => "failed",
        TaskError::Join(error) if error.is_panic() => "panicked",
        TaskError::Join(_) => "cancelled",
        TaskError::TimedOut => "timed out",
        TaskError::Rejected(_) => "rejected",
        TaskError::NoTasks => "no tasks",
        TaskError::Interrupted => "interrupted",
        _ => "unknown",
    })
}
