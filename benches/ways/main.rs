//! Every public way into the pool, each on a small and a large input, with its natural peer.
//!
//! ```text
//! cargo bench --bench ways            # about a minute
//! cargo bench --bench ways -- scope   # only the rows whose path has this in it
//! ```
//!
//! Each time is for one task, or under `lifecycle` for one pool. A row's name is the size of its
//! batch, which is timed from the first submission until the last task has ended. Tasks are empty,
//! and pools are warm and have two workers unless the row says otherwise.
//!
//! Rows run one after another, so a machine whose speed drifts can favour any of them. This is for
//! finding a way in that is far slower than it should be; `peers` makes the close comparisons.

#[cfg(not(loom))]
#[macro_use]
mod harness;

#[cfg(not(loom))]
mod awaiting;
#[cfg(not(loom))]
mod full;
#[cfg(not(loom))]
mod lifecycle;
#[cfg(not(loom))]
mod machine;
#[cfg(not(loom))]
mod options;
#[cfg(not(loom))]
mod results;
#[cfg(not(loom))]
mod scaling;

fn main() {
    #[cfg(not(loom))]
    divan::main();
}
