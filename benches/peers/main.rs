//! threadwell beside other pools: `cargo bench -p threadwell-benches --bench peers -- --help`.
//!
//! For each workload, every pool gets a process of its own, so that none inherits another's heap
//! or threads. The driver asks them for one sample each in turn, round after round, so that a
//! machine whose speed drifts treats all alike, and compares the medians.

mod catalog;
mod chart;
mod cli;
mod contestant;
mod latency;
mod mutex_pool;
mod pools;
mod request;
mod results;
mod rounds;
mod system;
mod table;
mod tally;
mod work;
mod workloads;

fn main() -> anyhow::Result<()> {
    cli::run()
}
