//! Generated models: each scene, with each pair of operations, and no mishap or one.
//!
//! No program has an assertion of its own. All of them report to one judge.

mod actor;
#[cfg(not(loom))]
mod large;
mod operations;
mod program;
mod scenes;
mod search;
mod world;
