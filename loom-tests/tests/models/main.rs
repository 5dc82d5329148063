//! The pool's models. They run on loom under `--cfg loom`, and otherwise on shuttle.

mod admission;
mod blocking;
mod containment;
mod counts;
mod handles;
mod interrupts;
mod keep_alive;
mod kernels;
#[cfg(not(loom))]
mod large;
mod own_worker;
mod refused_threads;
mod storage;
mod termination;
