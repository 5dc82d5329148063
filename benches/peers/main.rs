//! threadwell beside other thread pools: `cargo bench --bench peers -- --help`.
//!
//! For each workload, every pool gets a process of its own, so that none inherits another's heap
//! or threads. The driver asks them for one sample each in turn, round after round, so that a
//! machine whose speed drifts treats all alike, and compares the medians.

#[cfg(not(loom))]
mod catalog;
#[cfg(not(loom))]
mod chart;
#[cfg(not(loom))]
mod cli;
#[cfg(not(loom))]
mod contestant;
#[cfg(not(loom))]
mod pools;
#[cfg(not(loom))]
mod request;
#[cfg(not(loom))]
mod results;
#[cfg(not(loom))]
mod rounds;
#[cfg(not(loom))]
mod table;
#[cfg(not(loom))]
mod tally;
#[cfg(not(loom))]
mod work;
#[cfg(not(loom))]
mod workloads;

#[cfg(not(loom))]
fn main() -> anyhow::Result<()> {
    cli::run()
}

#[cfg(loom)]
fn main() {}
