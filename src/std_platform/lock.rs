//! A lock for short holds that stays out of the way when it is fought over.
//!
//! Releasing it is a plain store, which halves the cost of `std::sync::Mutex`. The price is that
//! nobody wakes a waiter, so one that has waited long takes naps.
//!
//! Two threads that take turns at a lock pass its cache line back and forth, and are slower than
//! one. So a thread that keeps colliding stays away for longer and longer, and lets the other one
//! work through a batch. One that seldom collides comes back at once.

use std::cell::Cell;
use std::hint::spin_loop;
use std::thread;
use std::time::{Duration, Instant};

use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::platform::Lock;

const SHORTEST_PAUSE: Duration = Duration::from_nanos(100);
/// A pause this long yields, since the holder may be waiting for this core.
const YIELDING_PAUSE: Duration = Duration::from_micros(1);
/// A pause this long sleeps, which also lets a holder of lower priority run.
const SLEEPING_PAUSE: Duration = Duration::from_micros(25);
const LONGEST_PAUSE: Duration = Duration::from_micros(100);
/// Collisions closer together than this are a fight.
const FIGHT: Duration = Duration::from_micros(2);

/// The standard platform's lock.
#[derive(Debug)]
pub struct PatientLock<T>(SpinMutex<T>);

impl<T: Send> Lock<T> for PatientLock<T> {
    type Guard<'a>
        = SpinMutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    #[inline]
    fn lock(&self) -> SpinMutexGuard<'_, T> {
        self.0.try_lock().unwrap_or_else(|| self.lock_contended())
    }

    fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

thread_local! {
    /// When this thread last came out of a collision, and the pause that it had begun with.
    static LAST_COLLISION: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
}

impl<T> PatientLock<T> {
    #[cold]
    fn lock_contended(&self) -> SpinMutexGuard<'_, T> {
        let mut now = Instant::now();
        let first_pause = match LAST_COLLISION.get() {
            Some((at, pause)) if now - at < FIGHT => LONGEST_PAUSE.min(pause * 2),
            Some((_, pause)) => SHORTEST_PAUSE.max(pause / 2),
            None => SHORTEST_PAUSE,
        };
        let mut pause = first_pause;
        loop {
            now = stay_away(now, pause);
            if let Some(guard) = self.0.try_lock() {
                LAST_COLLISION.set(Some((now, first_pause)));
                return guard;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Lets `pause` pass from `began`, and gives the time then.
fn stay_away(began: Instant, pause: Duration) -> Instant {
    loop {
        if pause >= SLEEPING_PAUSE {
            thread::sleep(pause);
        } else if pause >= YIELDING_PAUSE {
            thread::yield_now();
        } else {
            spin_loop();
        }
        let now = Instant::now();
        if now - began >= pause {
            return now;
        }
    }
}
