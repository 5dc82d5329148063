//! Hashes every regular file under a folder, and prints the lines that `sha256sum` would.
//!
//! ```text
//! cargo run --release --example checksum -- DIR --deadline 30s
//! ```
//!
//! `job` is the part that uses the pool.

#[cfg(not(loom))]
mod files;
#[cfg(not(loom))]
mod job;

#[cfg(not(loom))]
fn main() -> anyhow::Result<std::process::ExitCode> {
    job::run(clap::Parser::parse())
}

#[cfg(loom)]
fn main() {}
