//! Every public way into the pool, each on a small and a large input, with its natural peer.
//!
//! ```text
//! cargo bench -p threadwell-benches --bench ways            # about a minute
//! cargo bench -p threadwell-benches --bench ways -- scope   # only rows with this in their path
//! ```
//!
//! Each time is for one task, or under `lifecycle` for one pool. A row's name is the size of its
//! batch, which is timed from the first submission until the last task has ended. Tasks are empty,
//! and pools are warm and have two workers unless the row says otherwise.
//!
//! Rows run one after another, so a machine whose speed drifts can favour any of them. This is for
//! finding a way in that is far slower than it should be; `peers` makes the close comparisons.

#[macro_use]
mod harness;

mod awaiting;
mod full;
mod lifecycle;
mod machine;
mod options;
mod results;
mod scaling;

fn main() {
    divan::main();
}
