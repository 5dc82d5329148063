//! A job runner: it applies each file under `INBOX/TENANT/CUSTOMER/` to that customer's stock, and
//! writes the stock after each file to the same path under `OUTBOX`.
//!
//! ```text
//! cargo run --release --example service -- INBOX OUTBOX
//! ```
//!
//! A file has a change and an item on each line, such as `+12 bolts` or `-3 wing nuts`. `SIGUSR1`
//! prints a snapshot of both pools, and Ctrl-C shuts down gracefully and lists what was left.
//!
//! `runner` is the part that uses the pools. It has no queue, timer or promise of its own.

#[cfg(not(loom))]
mod files;
#[cfg(not(loom))]
mod runner;

#[cfg(not(loom))]
fn main() -> anyhow::Result<std::process::ExitCode> {
    runner::run(clap::Parser::parse())
}

#[cfg(loom)]
fn main() {}
