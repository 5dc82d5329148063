//! A parker that spins first, for as long as spinning pays.
//!
//! It is not `thread::park`, whose token belongs to the user's code.

use std::hint::spin_loop;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Wake;
use std::time::{Duration, Instant};
use std::{mem, thread};

use crate::platform::Parker;

const EMPTY: u32 = 0;
const TOKEN: u32 = 1;
const ASLEEP: u32 = 2;

/// Longer than waking a thread takes, even on a virtual machine. Otherwise two threads that have
/// both fallen asleep would never get back to spinning for each other.
const SPIN_TIME: Duration = Duration::from_micros(50);
/// After `n` fruitless spins in a row, only one park in 2^n spins, up to this `n`.
const MAX_MISSES: u32 = 7;
/// How long a spin polls between yields. That covers a reply from another core.
const POLL_TIME: Duration = Duration::from_nanos(800);
/// A yield that takes longer than this has let another thread run on this core.
const SWITCH: Duration = Duration::from_nanos(1500);
/// Two threads that yield to each other stay on one core, though another may be free. Only waking
/// moves a thread promptly, so one park sleeps after this many tokens in a row that came by a
/// switch, and again each time that their number doubles.
const SWITCHES_TO_SLEEP: u32 = 8;

/// The standard platform's parker.
#[derive(Debug, Default)]
pub struct SpinParker {
    state: AtomicU32,
    misses: AtomicU32,
    parks: AtomicU32,
    switches: AtomicU32,
    sleep: Mutex<()>,
    wake: Condvar,
}

impl SpinParker {
    /// Counts a park, and tells whether it begins with a spin.
    fn spin_is_due(&self) -> bool {
        let (misses, parks) = (self.misses.load(Relaxed), self.parks.load(Relaxed));
        self.parks.store((parks + 1) % (1 << MAX_MISSES), Relaxed);
        let switches = self.switches.load(Relaxed);
        if switches >= SWITCHES_TO_SLEEP && switches.is_power_of_two() {
            self.switches.store(switches + 1, Relaxed);
            return false;
        }
        parks % (1 << misses) == 0
    }

    fn spin(&self, limit: Duration) {
        let switches = self.switches.load(Relaxed);
        // A waker that shares this core cannot run while this thread polls.
        let poll_time = if switches == 0 {
            POLL_TIME
        } else {
            Duration::ZERO
        };
        let (began, mut spun) = (Instant::now(), Duration::ZERO);
        let (mut next_yield, mut switches_then) = (poll_time, switches);
        while spun < limit {
            if self.state.load(Relaxed) == TOKEN {
                self.switches.store(switches_then, Relaxed);
                return self.misses.store(0, Relaxed);
            }
            spin_loop();
            spun = began.elapsed();
            if spun >= next_yield {
                thread::yield_now();
                let before = mem::replace(&mut spun, began.elapsed());
                let switched = spun - before > SWITCH;
                switches_then = if switched {
                    switches.wrapping_add(1)
                } else {
                    0
                };
                next_yield = spun + poll_time;
            }
        }
        let misses = self.misses.load(Relaxed);
        self.misses.store(MAX_MISSES.min(misses + 1), Relaxed);
    }

    fn sleep(&self, timeout: Option<Duration>) {
        let guard = self.sleep.lock().unwrap_or_else(PoisonError::into_inner);
        if self
            .state
            .compare_exchange(EMPTY, ASLEEP, SeqCst, SeqCst)
            .is_ok()
        {
            match timeout {
                Some(timeout) => drop(self.wake.wait_timeout(guard, timeout)),
                None => drop(self.wake.wait(guard)),
            }
        }
    }
}

impl Parker for SpinParker {
    fn park(&self, timeout: Option<Duration>) {
        if self.spin_is_due() {
            self.spin(timeout.map_or(SPIN_TIME, |timeout| timeout.min(SPIN_TIME)));
        }
        if self.state.load(Relaxed) != TOKEN {
            self.sleep(timeout);
        }
        self.state.swap(EMPTY, SeqCst);
    }
}

impl Wake for SpinParker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if self.state.swap(TOKEN, SeqCst) == ASLEEP {
            // The sleeper holds the mutex until it waits, so the signal cannot come too early.
            drop(self.sleep.lock());
            self.wake.notify_one();
        }
    }
}
