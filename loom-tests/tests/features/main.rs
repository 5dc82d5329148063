//! Models of what is built above the core. They run on loom under `--cfg loom`, and otherwise on
//! shuttle.

mod groups;
mod interrupts;
mod room;
mod scope;

use threadwell_loom_tests::*;

/// Any finite wait may run out at once in a model, so its length says nothing.
const FINITE: Duration = Duration::from_secs(1);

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
