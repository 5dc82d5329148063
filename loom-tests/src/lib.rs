//! What threadwell's models share. `README.md` tells how to add one.
//!
//! This crate has the names of `threadwell::loom` under `--cfg loom`, and otherwise those of
//! `threadwell::shuttle`. So each model is written once, and runs on both platforms.

mod generated;
pub mod judge;
mod plans;
mod props;
#[cfg(all(target_os = "linux", target_env = "gnu", target_pointer_width = "64"))]
mod stacks;

pub use std::time::Duration;

#[cfg(loom)]
pub use threadwell::loom::*;
pub use threadwell::platform::{Leave, Step, WorkerId};
#[cfg(not(loom))]
pub use threadwell::shuttle::*;
pub use threadwell::{Growth, RejectReason, RunState, WaitError, WhenFull};

pub use generated::{MOST_THREADS, Search, Tally, Threads};
pub use plans::{
    Covers, Guarantee, Guarantee::*, bounded, effort, exhaustive, faults, kernel, unjudged,
    unstaged, within,
};
pub use props::{
    FINITE, FOREVER, Gate, Mark, OnDrop, Probe, against, assert_workers_ended, block_on, blow_up,
    occupy, sized, warm,
};
