//! A lock for short holds that stays out of the way when it is fought over.
//!
//! Releasing it is a plain store, which halves the cost of `std::sync::Mutex`. The price is that
//! nobody wakes a waiter, so one that has waited long takes naps.
//!
//! Two threads that take turns at a lock pass its cache line back and forth, and are slower than
//! one. So the more often threads collide, the longer the loser stays away and lets the other work
//! through a batch. It comes back when its patience ends or the others slow down. The lock keeps
//! that patience, so both sides wait equally long, and a thread that polls starves nobody. None of
//! this bears on exclusion, which is `SpinMutex`'s.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicU8, AtomicU16, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use spin::mutex::{SpinMutex, SpinMutexGuard};

use crate::platform::Lock;

const SHORTEST_PAUSE: Duration = Duration::from_nanos(50);
/// A pause this long yields, since the holder may be waiting for this core.
const YIELDING_PAUSE: Duration = Duration::from_nanos(400);
/// Each look at the lock costs its holder a cache miss.
const LONGEST_PAUSE: Duration = Duration::from_micros(3);
/// Collisions at most this many turns apart are a fight.
const FIGHT: u16 = 12;
/// A patience of 25 µs.
const MOST_HEAT: u8 = 9;
/// Threads that take the lock less often than this do work in between, which one more could share.
const BRISK: Duration = Duration::from_nanos(80);
/// After this long the holder is not running, and may have a lower priority than its waiter.
const STALL: Duration = Duration::from_micros(200);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// The standard platform's lock.
#[derive(Debug)]
// The counts come first, to share a cache line with the mutex's flag. Only a holder changes them.
#[repr(C)]
pub struct PatientLock<T> {
    /// How often the lock has been taken. It wraps, which at worst misjudges one wait.
    turns: AtomicU16,
    /// The turn that ended the last wait.
    last_wait: AtomicU16,
    /// Each degree doubles a waiter's patience.
    heat: AtomicU8,
    mutex: SpinMutex<T>,
}

impl<T: Send> Lock<T> for PatientLock<T> {
    type Guard<'a>
        = SpinMutexGuard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self {
            turns: AtomicU16::new(0),
            last_wait: AtomicU16::new(0),
            heat: AtomicU8::new(0),
            mutex: SpinMutex::new(value),
        }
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

impl<T> PatientLock<T> {
    #[cold]
    fn wait(&self) -> SpinMutexGuard<'_, T> {
        let (began, mut turns) = (Instant::now(), self.turns.load(Relaxed));
        let heat = if turns.wrapping_sub(self.last_wait.load(Relaxed)) <= FIGHT {
            MOST_HEAT.min(self.heat.load(Relaxed) + 1)
        } else {
            self.heat.load(Relaxed).saturating_sub(1)
        };
        let patience = SHORTEST_PAUSE * (1 << heat);
        let (mut now, mut pause) = (began, patience.min(LONGEST_PAUSE));
        loop {
            if now - began > STALL {
                thread::sleep(LONGEST_NAP.min((now - began) / 8));
            }
            let (then, turns_then) = (now, turns);
            (now, turns) = (stay_away(then, pause), self.turns.load(Relaxed));
            let taken = u32::from(turns.wrapping_sub(turns_then));
            // A short pause may miss a turn or two, and then says nothing of the others' pace.
            let slow = BRISK * (taken + 2) < now - then;
            if (taken == 0 || slow || now - began >= patience)
                && let Some(guard) = self.mutex.try_lock()
            {
                let cooling = if slow { 2 } else { 0 };
                self.heat.store(heat.saturating_sub(cooling), Relaxed);
                self.last_wait.store(self.turns.load(Relaxed), Relaxed);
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
