//! Busy work of a known length, which touches no shared memory.

use std::cell::Cell;
use std::hint::black_box;
use std::time::Instant;

thread_local! {
    /// Carried from task to task, so that the processor cannot overlap one with the next.
    static STATE: Cell<u64> = const { Cell::new(1) };
}

/// Runs `steps` steps of a xorshift generator.
#[inline]
pub fn spin(steps: u64) {
    let mut x = STATE.get();
    for _ in 0..steps {
        x ^= x << 13;
        x ^= x >> 7;
        x ^= x << 17;
    }
    STATE.set(x);
}

/// Measured once, by the driver, so that every pool gets the same work.
pub fn steps_per_microsecond() -> u64 {
    const STEPS: u64 = 200_000;
    let trials = (0..20).map(|_| {
        let start = Instant::now();
        spin(black_box(STEPS));
        black_box(STATE.get());
        STEPS * 1000 / start.elapsed().as_nanos() as u64
    });
    trials.fold(1, u64::max)
}
