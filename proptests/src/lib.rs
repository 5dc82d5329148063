//! Property tests: the pool and its timer against sequential models, the queue against a sorted list, and
//! the `ctl` word against a pair.
//!
//! The seed is fixed. To search further:
//!
//! ```sh
//! PROPTEST_RNG_SEED=7 PROPTEST_CASES=100000 cargo test --release -p threadwell-proptests
//! ```

#![cfg(all(test, not(loom)))]

extern crate alloc;

mod chains;
mod ctl;
mod limits;
mod pool;
mod queue;
mod time;

// Neither is public, so the shipped files are compiled a second time here.
#[path = "../../src/core/ctl.rs"]
mod shipped_ctl;
#[allow(dead_code, unused_imports)]
#[path = "../../src/queue/mod.rs"]
mod shipped_queue;

// The name under which `shipped_ctl` looks for its platform.
use ctl::platform;
use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        max_shrink_iters: 10_000,
        // The seed replays a failure, so there is nothing to keep.
        failure_persistence: None,
        ..Config::default()
    }
}
