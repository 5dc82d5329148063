//! What threadwell's models share. `README.md` tells how to add one.
//!
//! This crate has the names of `threadwell::loom` under `--cfg loom`, and otherwise those of
//! `threadwell::shuttle`. So each model is written once, and runs on both platforms.

mod audit;
mod plans;
mod props;

pub use std::time::Duration;

#[cfg(loom)]
pub use threadwell::loom::*;
pub use threadwell::platform::{Leave, Step, WorkerId};
#[cfg(not(loom))]
pub use threadwell::shuttle::*;
pub use threadwell::{Growth, RejectReason, RunState, WaitError, WhenFull};

pub use audit::assert_workers_ended;
pub use plans::{Covers, Guarantee, Guarantee::*, bounded, exhaustive, faults, kernel, within};
pub use props::{
    FOREVER, Gate, Mark, OnDrop, Probe, against, blow_up, either_shutdown, occupy,
    occupy_then_blow_up, sized, submit_as_a_worker_is_freed, warm,
};
