//! A lock for short holds, which threads that fight over it take in long turns.
//!
//! Two threads that alternate at a lock pass its cache line back and forth, and are several times
//! slower than one. So while others take the lock briskly, a waiter stays away for a while, and
//! only one waiter stays awake for that. A waiter that spins in vain sleeps until an unlock wakes it.
//!
//! Exclusion is `SpinMutex`'s alone. This file only decides when to try it.

#![allow(missing_debug_implementations, reason = "only the pool holds these")]

use std::hint::spin_loop;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU16, AtomicU32, compiler_fence, fence};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use spin::mutex::{SpinMutex, SpinMutexGuard};

use super::yielding::yield_if_cheap;
use crate::platform::Lock;

/// About what it costs to move a cache line there and back. Threads that take the lock more often than this do so
/// little in between that another thread would only slow them.
const BRISK: Duration = Duration::from_nanos(160);
/// The longest pause between two looks at the lock. Each look costs the holder a cache miss.
const LONGEST_PAUSE: Duration = Duration::from_micros(3);
/// About what it costs to sleep and be woken. A waiter stays away for at most half of it.
const SPIN_TIME: Duration = Duration::from_micros(50);
/// A sleeper that gets no wake-up looks again after this long, for each sleeper ahead of it too. The
/// thread that was to pass the wake-up on may have lost its core.
const RECHECK: Duration = Duration::from_millis(2);

/// In `waiters`: one of them is awake, or has been woken, and will clear this. Unlocks wake nobody
/// until then.
const AWAKE: u32 = 1;
/// The rest of `waiters` counts the sleepers.
const SLEEPER: u32 = 2;

/// The standard platform's lock.
// What every holder touches comes first, to share a cache line with the mutex's flag.
#[repr(C)]
pub struct PatientLock<T> {
    waiters: AtomicU32,
    /// How often the lock has been taken. It wraps, which at worst misjudges one wait.
    turns: AtomicU16,
    /// How many nanoseconds the next waiter stays away, if the others are brisk.
    patience: AtomicU16,
    mutex: SpinMutex<T>,
    sleep: Mutex<()>,
    wake: Condvar,
}

/// Holds a [`PatientLock`].
pub struct Guard<'a, T> {
    // Dropped in this order.
    value: SpinMutexGuard<'a, T>,
    _unlocked: Unlocked<'a, T>,
}

/// Wakes a sleeper once the mutex is free.
struct Unlocked<'a, T>(&'a PatientLock<T>);

impl<T> Drop for Unlocked<'_, T> {
    #[inline]
    fn drop(&mut self) {
        // A real fence would double the lock's cost. Without one, this load can pass the unlock's
        // store, and miss a waiter that falls asleep in those nanoseconds. `RECHECK` covers that.
        compiler_fence(SeqCst);
        if needs_wake_up(self.0.waiters.load(Relaxed)) {
            self.0.wake_one();
        }
    }
}

#[inline]
fn needs_wake_up(waiters: u32) -> bool {
    waiters >= SLEEPER && waiters & AWAKE == 0
}

/// Whether it is this waiter that must clear `AWAKE`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Newcomer,
    Successor,
}

impl<T: Send> Lock<T> for PatientLock<T> {
    type Guard<'a>
        = Guard<'a, T>
    where
        T: 'a;

    fn new(value: T) -> Self {
        Self {
            waiters: AtomicU32::new(0),
            turns: AtomicU16::new(0),
            patience: AtomicU16::new(0),
            mutex: SpinMutex::new(value),
            sleep: Mutex::new(()),
            wake: Condvar::new(),
        }
    }

    #[inline]
    fn lock(&self) -> Guard<'_, T> {
        let value = self.mutex.try_lock().unwrap_or_else(|| self.wait());
        let turns = self.turns.load(Relaxed);
        self.turns.store(turns.wrapping_add(1), Relaxed);
        Guard {
            value,
            _unlocked: Unlocked(self),
        }
    }

    fn get_mut(&mut self) -> &mut T {
        self.mutex.get_mut()
    }
}

impl<T> PatientLock<T> {
    #[cold]
    fn wait(&self) -> SpinMutexGuard<'_, T> {
        let mut role = Role::Newcomer;
        loop {
            if let Some(guard) = self.spin(&mut role) {
                if role == Role::Successor {
                    self.waiters.fetch_and(!AWAKE, SeqCst);
                }
                return guard;
            }
            self.sleep(role);
            role = Role::Successor;
        }
    }

    /// With `None`, the caller is to sleep.
    fn spin(&self, role: &mut Role) -> Option<SpinMutexGuard<'_, T>> {
        let patience = Duration::from_nanos(self.patience.load(Relaxed).into()).max(BRISK);
        let (began, mut turns) = (Instant::now(), self.turns.load(Relaxed));
        let (mut waited, mut pause) = (Duration::ZERO, BRISK);
        let mut taken = 0;
        while waited < SPIN_TIME {
            let (before, turns_before) = (waited, turns);
            if pause == LONGEST_PAUSE {
                // The holder may be waiting for this core.
                yield_if_cheap();
            }
            while waited < before + pause {
                spin_loop();
                waited = began.elapsed();
            }
            turns = self.turns.load(Relaxed);
            taken = u32::from(turns.wrapping_sub(turns_before));
            // A short pause may miss a turn or two, and then says nothing of the others' pace.
            let brisk = taken > 0 && waited - before <= BRISK * (taken + 2);
            if !brisk || waited >= patience {
                // A try that fails would take the cache line from the holder.
                if !self.mutex.is_locked()
                    && let Some(guard) = self.mutex.try_lock()
                {
                    let next = match (brisk, taken) {
                        (true, _) => patience * 2,
                        // One hold says nothing of the pace.
                        (false, 0) => patience,
                        (false, _) => patience / 2,
                    };
                    self.patience
                        .store(next.min(SPIN_TIME / 2).as_nanos() as u16, Relaxed);
                    return Some(guard);
                }
            } else if *role == Role::Newcomer {
                if self.waiters.fetch_or(AWAKE, SeqCst) & AWAKE != 0 {
                    return None;
                }
                *role = Role::Successor;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        if taken == 0 {
            // The holder has lost its core, and the waiter that is awake may have too. So do not
            // count on that one, but have the next unlock wake a sleeper.
            *role = Role::Successor;
        }
        None
    }

    fn sleep(&self, role: Role) {
        let guard = self.sleep.lock().unwrap_or_else(PoisonError::into_inner);
        if role == Role::Successor {
            self.waiters.fetch_and(!AWAKE, SeqCst);
        }
        let waiters = self.waiters.fetch_add(SLEEPER, SeqCst);
        fence(SeqCst);
        if waiters & AWAKE != 0 || self.mutex.is_locked() {
            let timeout = RECHECK * (waiters / SLEEPER + 1);
            drop(self.wake.wait_timeout(guard, timeout));
        }
        self.waiters.fetch_sub(SLEEPER, SeqCst);
    }

    #[cold]
    fn wake_one(&self) {
        let claim = |waiters| needs_wake_up(waiters).then_some(waiters | AWAKE);
        if self.waiters.try_update(SeqCst, SeqCst, claim).is_ok() {
            // A sleeper holds the mutex until it waits, so the signal cannot come too early.
            drop(self.sleep.lock());
            self.wake.notify_one();
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}
