//! Runs the cases and races of `specs/conformance` on this pool, each as a test of its own. The
//! README there describes the format.

#[cfg(not(loom))]
mod runner;

fn main() {
    #[cfg(not(loom))]
    runner::main();
}
