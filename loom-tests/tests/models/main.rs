//! Models that are written by hand: the three named races, and what no generated program does.
//! They run on loom under `--cfg loom`, and otherwise on shuttle.

mod containment;
mod continuations;
mod first_use;
mod groups;
mod interrupts;
mod kernels;
mod limits;
mod maps;
mod permits;
mod room;
mod scope;
mod storage;
mod time;
mod window;

use threadwell_loom_tests::*;

/// A pool of one with room for this many tasks, whose worker waits at the gate.
fn busy(capacity: usize) -> (ThreadPool, Gate) {
    let pool = sized(1, 1).queue_capacity(capacity).build().unwrap();
    let gate = occupy(&pool);
    (pool, gate)
}

/// A goal: some execution notes this.
fn noted(what: &'static str) -> impl Fn(&Timeline) -> bool {
    move |timeline| timeline.notes::<&str>().any(|note| *note == what)
}
