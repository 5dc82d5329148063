//! A lock for short holds that stays out of the way when it is fought over.
//!
//! Releasing it is a plain store, which halves the cost of `std::sync::Mutex`. The price is that
//! nobody wakes a waiter, so one that has waited long takes naps.
//!
//! Two threads that take turns at a lock pass its cache line back and forth, and are slower than
//! one. So a thread that keeps colliding grows patient, and lets the other one work through a
//! batch. It comes back when its patience ends or the others slow down. None of that bears on
//! exclusion, which is `SpinMutex`'s.

use std::cell::Cell;
use std::hint::spin_loop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::platform::Lock;

const SHORTEST_PAUSE: Duration = Duration::from_nanos(50);
/// A pause this long yields, since the holder may be waiting for this core.
const YIELDING_PAUSE: Duration = Duration::from_nanos(400);
/// Each look at the lock costs its holder a cache miss.
const LONGEST_PAUSE: Duration = Duration::from_micros(3);
/// Collisions closer together than this are a fight, and double a thread's patience.
const FIGHT: Duration = Duration::from_micros(2);
const MOST_PATIENCE: Duration = Duration::from_micros(25);
/// Threads that take the lock less often than this do work in between, which one more could share.
const BRISK: Duration = Duration::from_nanos(80);
/// After this long the holder is not running, and may have a lower priority than its waiter.
const STALL: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// The standard platform's lock.
#[derive(Debug)]
// The count comes first, to share a cache line with the mutex's flag.
#[repr(C)]
pub struct PatientLock<T> {
    /// Changes each time that the lock is taken.
    turns: AtomicU32,
    mutex: SpinMutex<T>,
}

impl<T: Send> Lock<T> for PatientLock<T> {
    type Guard<'a>
        = SpinMutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        let (turns, mutex) = (AtomicU32::new(0), SpinMutex::new(value));
        Self { turns, mutex }
    }

    #[inline]
    fn lock(&self) -> SpinMutexGuard<'_, T> {
        let guard = self.mutex.try_lock().unwrap_or_else(|| self.wait());
        let turns = self.turns.load(Relaxed);
        self.turns.store(turns.wrapping_add(1), Relaxed);
        guard
    }

    fn get_mut(&mut self) -> &mut T {
        self.mutex.get_mut()
    }
}

thread_local! {
    /// When this thread last came out of a collision, and how patient it was.
    static LAST_COLLISION: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
}

impl<T> PatientLock<T> {
    #[cold]
    fn wait(&self) -> SpinMutexGuard<'_, T> {
        let began = Instant::now();
        let patience = match LAST_COLLISION.get() {
            Some((at, patience)) if began - at < FIGHT => patience * 2,
            Some((_, patience)) => patience / 2,
            None => SHORTEST_PAUSE,
        }
        .clamp(SHORTEST_PAUSE, MOST_PATIENCE);
        let (mut now, mut pause) = (began, patience.min(LONGEST_PAUSE));
        let mut turns = self.turns.load(Relaxed);
        loop {
            if now - began > STALL {
                thread::sleep(LONGEST_NAP.min((now - began) / 8));
            }
            let (then, turns_then) = (now, turns);
            (now, turns) = (stay_away(then, pause), self.turns.load(Relaxed));
            let taken = turns.wrapping_sub(turns_then);
            // A short pause may miss a turn or two, and then says nothing of the others' pace.
            let slow = BRISK * taken.saturating_add(2) < now - then;
            if (taken == 0 || slow || now - began >= patience)
                && let Some(guard) = self.mutex.try_lock()
            {
                let patience = if slow { patience / 4 } else { patience };
                LAST_COLLISION.set(Some((now, patience)));
                return guard;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

/// Lets `pause` pass from `began`, and gives the time then.
fn stay_away(began: Instant, pause: Duration) -> Instant {
    loop {
        if pause >= YIELDING_PAUSE {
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
