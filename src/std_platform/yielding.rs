//! Yielding the core, for as long as that is cheap.
//!
//! A thread that spins should let a thread with a little work have its core. But beside a busy
//! thread a yield gives away a whole time slice, and no wake-up cuts that short. So the process
//! has a budget for slow yields, and while that is spent nobody yields.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// Each whole millisecond that a yield takes is a debt of this many, which passing time pays off.
const PRICE: u32 = 200;
/// How many milliseconds may be owed. A quiet machine has a slow yield now and then too.
const CREDIT: u32 = 2000;

/// The nanoseconds that the quickest yield took. It starts low, in case each one lets a thread run.
static QUICKEST: AtomicU32 = AtomicU32::new(1000);

/// Times are milliseconds on a clock that wraps. A race can only lose a charge.
struct Budget {
    paid_at: AtomicU32,
}

impl Budget {
    fn debt(&self, now: u32) -> u32 {
        let debt = self.paid_at.load(Relaxed).wrapping_sub(now);
        // Nobody owes more than this, so such a time is in the past.
        if debt > 2 * CREDIT { 0 } else { debt }
    }

    /// Calls `yield_now` if there is credit. It gives the milliseconds that it took.
    fn spend(&self, now: u32, yield_now: impl FnOnce() -> u32) {
        let debt = self.debt(now);
        if debt < CREDIT {
            let charge = yield_now().saturating_mul(PRICE).min(CREDIT);
            if charge > 0 {
                self.paid_at.store(now.wrapping_add(debt + charge), Relaxed);
            }
        }
    }
}

pub(super) fn yield_if_cheap() {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    static BUDGET: Budget = Budget {
        paid_at: AtomicU32::new(0),
    };
    let before = ORIGIN.elapsed();
    BUDGET.spend(before.as_millis() as u32, || {
        thread::yield_now();
        let took = ORIGIN.elapsed() - before;
        if took.as_nanos() < QUICKEST.load(Relaxed).into() {
            QUICKEST.store(took.subsec_nanos(), Relaxed);
        }
        took.as_millis() as u32
    });
}

/// A yield that takes longer than this has let another thread run, which makes a system call of its
/// own. On some machines a yield that lets nobody run takes a microsecond, so no constant will do.
pub(super) fn switch_time() -> Duration {
    Duration::from_nanos((2 * QUICKEST.load(Relaxed)).max(1000).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a thread yields that tries each millisecond for a minute.
    fn yields_in_a_minute(start: u32, each_takes: u32) -> u32 {
        let budget = Budget {
            paid_at: AtomicU32::new(0),
        };
        let mut yields = 0;
        for passed in 0..60_000 {
            budget.spend(start.wrapping_add(passed), || {
                yields += 1;
                each_takes
            });
        }
        yields
    }

    #[test]
    fn quick_yields_are_free() {
        assert_eq!(yields_in_a_minute(0, 0), 60_000);
    }

    #[test]
    fn slow_yields_take_half_a_percent_of_the_time_also_as_the_clock_wraps() {
        for start in [0, u32::MAX / 2, u32::MAX - 30_000] {
            assert_eq!(yields_in_a_minute(start, 4), 78);
        }
    }

    #[test]
    fn yields_resume_soon_after_a_suspension() {
        assert_eq!(yields_in_a_minute(0, u32::MAX), 31);
    }
}
