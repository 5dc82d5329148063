//! The public API on real threads, a module per topic. G1 to G12 are the guarantees in `specs/`.
//!
//! Gates put the threads where a test needs them. The clock only ever gives a wrong pool time to
//! show itself, so a slow machine can make a test weaker but cannot make it fail.
#![cfg(all(not(loom), feature = "std"))]

mod admission;
mod closures;
mod config;
mod containment;
mod crowds;
mod errors;
mod growth;
mod handles;
mod hooks;
mod interrupts;
mod keep_alive;
mod own_worker;
mod policies;
mod refused_threads;
mod setters;
mod shutdown;
mod spawns;
mod stats;
mod support;
mod thread_locals;
